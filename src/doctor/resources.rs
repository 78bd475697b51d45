//! The checks that need only the vitals: /dev/shm, memory, open files, clocks and ports.

use indicatif::HumanBytes;

use super::Examination;
use super::findings::{Check, Finding};
use super::visit::{Clock, Room, Visit, Vitals};

/// A container's default of 64 MiB is the usual cause of `Bus error`.
const LEAST_SHARED_MEMORY: u64 = 256 << 20;
/// One server and one trainer take about 250 MB each.
const LEAST_MEMORY: u64 = 512 << 20;
const LEAST_OPEN_FILES: u64 = 1024;
/// A server holds two sockets for each client, and a node often has eight.
const OPEN_FILES_PER_NODE: u64 = 16;
const MOST_SKEW_SECONDS: f64 = 2.0;

pub fn check(visits: &[Visit<'_>], examination: &Examination) {
    let reference = reference_clock(visits);
    for visit in visits {
        let vitals = &visit.vitals;
        visit.note(Check::SharedMemory, shared_memory(&vitals.shared_memory, examination));
        visit.note(Check::Memory, memory(vitals));
        visit.note(Check::OpenFiles, open_files(visit, visits.len() as u64));
        visit.note(Check::Clock, clock(visit, reference.unwrap_or(visit)));
        visit.note(Check::Ports, ports(visit, examination));
    }
}

fn shared_memory(room: &Room, examination: &Examination) -> Finding {
    let free = HumanBytes(room.free);
    match &room.error {
        _ if room.is_there && room.free < LEAST_SHARED_MEMORY => Finding::failed(
            format!("/dev/shm has {free} free, so DGL would die with `Bus error`"),
            format!(
                "enlarge it with `sudo mount -o remount,size=SIZE /dev/shm` (in Docker, --shm-size); \
                 {} removes what dead jobs left there",
                examination.command("clean", "")
            ),
        ),
        Some(error) => Finding::failed(
            format!("/dev/shm cannot be written: {error}"),
            "mount it with `sudo mount -t tmpfs -o mode=1777 tmpfs /dev/shm`",
        ),
        None => Finding::ok(format!("{free} free")),
    }
}

fn memory(vitals: &Vitals) -> Finding {
    let Some((bytes, bound)) = &vitals.memory else { return Finding::default() };
    let (shown, least) = (HumanBytes(*bytes), HumanBytes(LEAST_MEMORY));
    let (cause, fix) = match bound.as_str() {
        _ if *bytes >= LEAST_MEMORY => return Finding::ok(format!("{shown} available")),
        "ulimit" => ("a ulimit allows", "raise `as` and `data` in /etc/security/limits.conf"),
        "cgroup" => ("a control group allows", "raise the container's or the user's memory limit"),
        _ => ("the machine has", "end what uses it (see `ps aux --sort=-rss`), or add memory"),
    };
    Finding::failed(
        format!("{cause} only {shown} of memory, and a job needs at least {least}"),
        fix,
    )
}

fn open_files(visit: &Visit<'_>, nodes: u64) -> Finding {
    let (limit, least) =
        (visit.vitals.open_files, LEAST_OPEN_FILES.max(OPEN_FILES_PER_NODE * nodes));
    if limit >= least {
        return Finding::ok(format!("{limit} open files"));
    }
    Finding::failed(
        format!("a process may open only {limit} files, and a job needs at least {least}"),
        format!(
            "add the line `{} - nofile 65536` to /etc/security/limits.conf",
            visit.node.survey.user
        ),
    )
}

/// The node with the median clock. Between two, the controller's clock decides.
fn reference_clock<'a>(visits: &'a [Visit<'a>]) -> Option<&'a Visit<'a>> {
    let mut sorted: Vec<_> = visits.iter().collect();
    sorted.sort_by(|a, b| a.clock.offset.total_cmp(&b.clock.offset));
    let middle = sorted.get(sorted.len().saturating_sub(1) / 2..=sorted.len() / 2)?;
    middle.iter().copied().min_by(|a, b| a.clock.offset.abs().total_cmp(&b.clock.offset.abs()))
}

fn clock(visit: &Visit<'_>, reference: &Visit<'_>) -> Finding {
    let Clock { offset, uncertainty } = visit.clock;
    let skew = offset - reference.clock.offset;
    let side = if skew < 0.0 { "behind" } else { "ahead of" };
    let detail = format!("its clock is {:.1} s {side} that of {}", skew.abs(), reference.name());
    match skew.abs() - uncertainty - reference.clock.uncertainty > MOST_SKEW_SECONDS {
        true => Finding::failed(detail, "turn on NTP: `sudo timedatectl set-ntp true`"),
        false => Finding::ok(detail),
    }
}

fn ports(visit: &Visit<'_>, examination: &Examination) -> Finding {
    let (vitals, jobs) = (&visit.vitals, &visit.node.survey.jobs);
    let held = vitals.held_ports.iter().map(|(port, who)| format!("port {port} is held by {who}"));
    let running = jobs.iter().map(|job| format!("run {} of {} is running", job.number, job.user));
    let detail = running.chain(held).collect::<Vec<_>>().join("; ");
    if !jobs.is_empty() {
        Finding::warning(
            detail,
            format!("wait for it, or end it with {}", examination.command("stop", "")),
        )
    } else if vitals.held_ports.is_empty() {
        Finding::ok("free")
    } else {
        let clean = examination.command("clean", "");
        Finding::failed(detail, format!("end that process; {clean} does, if a dead job left it"))
    }
}
