//! What the checks found, and how that reads as a table and as JSON.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use console::style;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::base::exit::Exit;
use crate::nodes::gpus::Gpus;
use crate::report::{self, counted};

const JSON_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Login,
    Names,
    Tcp,
    Workspace,
    Packages,
    Graph,
    Gpu,
    SharedMemory,
    Disk,
    Memory,
    OpenFiles,
    Clock,
    Ports,
    Bandwidth,
    Train,
}

/// The table's columns. Those from `Bandwidth` on need `--train`, and `Gpu` needs a node with cards.
const COLUMNS: [(Check, &str); 15] = [
    (Check::Login, "login"),
    (Check::Names, "names"),
    (Check::Tcp, "tcp"),
    (Check::Workspace, "workspace"),
    (Check::Packages, "packages"),
    (Check::Graph, "graph"),
    (Check::Gpu, "gpu"),
    (Check::SharedMemory, "shm"),
    (Check::Disk, "disk"),
    (Check::Memory, "memory"),
    (Check::OpenFiles, "files"),
    (Check::Clock, "clock"),
    (Check::Ports, "ports"),
    (Check::Bandwidth, "bandwidth"),
    (Check::Train, "train"),
];

/// From the mildest to the gravest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    #[default]
    Skipped,
    Ok,
    Warning,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    status: Status,
    detail: Option<String>,
    fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bits_per_second: Option<u64>,
    #[serde(flatten)]
    gpus: Option<Json>,
}

impl Finding {
    pub fn ok(detail: impl Into<String>) -> Self {
        Self { status: Status::Ok, detail: Some(detail.into()), ..Self::default() }
    }

    pub fn warning(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Warning, fix: Some(fix.into()), ..Self::ok(detail) }
    }

    pub fn failed(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Failed, ..Self::warning(detail, fix) }
    }

    pub fn with_bandwidth(self, bits_per_second: u64) -> Self {
        Self { bits_per_second: Some(bits_per_second), ..self }
    }

    pub fn with_gpus(self, gpus: &Gpus) -> Self {
        Self { gpus: Some(json!(gpus)), ..self }
    }

    /// Tells both, and is as grave as the graver.
    pub fn and(self, other: Self) -> Self {
        let both = |first: Option<String>, second| {
            first.into_iter().chain(second).reduce(|all, next| format!("{all}; {next}"))
        };
        Self {
            status: self.status.max(other.status),
            detail: both(self.detail, other.detail),
            fix: both(self.fix, other.fix),
            ..self
        }
    }

    fn cell(&self) -> String {
        match (self.status, self.bits_per_second) {
            (_, Some(bits @ 1_000_000_000..)) => format!("{:.1} Gbit/s", bits as f64 / 1e9),
            (_, Some(bits)) => format!("{:.0} Mbit/s", bits as f64 / 1e6),
            (Status::Skipped, _) => "-".to_owned(),
            (Status::Ok, _) => "ok".to_owned(),
            (Status::Warning, _) => "warn".to_owned(),
            (Status::Failed, _) => "FAIL".to_owned(),
        }
    }
}

/// One node's findings. A check that has none was skipped.
pub struct Chart {
    pub name: String,
    pub address: Cell<Option<Ipv4Addr>>,
    findings: RefCell<BTreeMap<Check, Finding>>,
}

impl Chart {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), address: Cell::new(None), findings: RefCell::default() }
    }

    /// Of several findings of one check, the first of the gravest stays.
    pub fn note(&self, check: Check, finding: Finding) {
        if finding.status > self.finding(check).status {
            self.findings.borrow_mut().insert(check, finding);
        }
    }

    pub fn has_failed(&self, check: Check) -> bool {
        self.finding(check).status == Status::Failed
    }

    /// Whether a job could tell more than the checks already have.
    pub fn allows_training(&self) -> bool {
        let needed = [Check::Login, Check::Tcp, Check::Workspace, Check::Graph];
        !needed.into_iter().any(|check| self.has_failed(check))
    }

    fn finding(&self, check: Check) -> Finding {
        self.findings.borrow().get(&check).cloned().unwrap_or_default()
    }
}

pub struct Report {
    charts: Vec<Chart>,
    columns: Vec<(Check, &'static str)>,
}

impl Report {
    pub(super) fn new(charts: Vec<Chart>, with_training: bool) -> Self {
        let has_gpus = charts.iter().any(|it| it.finding(Check::Gpu).status != Status::Skipped);
        let is_shown = |(check, _): &(Check, _)| match check {
            Check::Gpu => has_gpus,
            _ => with_training || *check < Check::Bandwidth,
        };
        Self { charts, columns: COLUMNS.into_iter().filter(is_shown).collect() }
    }

    pub fn exit_code(&self) -> Exit {
        match self.count(Status::Failed) {
            0 => Exit::SUCCESS,
            _ if self.charts.iter().any(|chart| chart.has_failed(Check::Login)) => {
                Exit::UNREACHABLE
            }
            _ => Exit::FAILED,
        }
    }

    fn count(&self, status: Status) -> usize {
        let on = |chart: &Chart| {
            chart.findings.borrow().values().filter(|found| found.status == status).count()
        };
        self.charts.iter().map(on).sum()
    }

    pub fn print_json(&self) {
        let node = |chart: &Chart| {
            let checks = (self.columns.iter())
                .map(|&(check, name)| (name.to_owned(), json!(chart.finding(check))));
            let checks = serde_json::Map::from_iter(checks);
            json!({"name": chart.name, "address": chart.address.get(), "checks": checks})
        };
        let (nodes, healthy) =
            (Vec::from_iter(self.charts.iter().map(node)), self.exit_code() == Exit::SUCCESS);
        let all = json!({"version": JSON_VERSION, "healthy": healthy, "nodes": nodes});
        report::print(&format!("{all:#}"));
    }

    pub fn print(&self) {
        self.print_table();
        let mut remarks: IndexMap<_, Vec<&str>> = IndexMap::new();
        for &(check, name) in &self.columns {
            for chart in &self.charts {
                // Without the cards' UUIDs, equal nodes share a line.
                let finding = Finding { gpus: None, ..chart.finding(check) };
                let least = if check == Check::Gpu { Status::Ok } else { Status::Warning };
                if finding.status >= least {
                    remarks.entry((name, finding)).or_default().push(&chart.name);
                }
            }
        }
        for ((check, finding), nodes) in remarks {
            let (word, nodes) = (finding.cell(), nodes.join(", "));
            let fix = finding.fix.map(|fix| format!("\n  fix: {fix}"));
            let [detail, fix] = [finding.detail, fix].map(Option::unwrap_or_default);
            report::print(&format!("\n{word} {check} on {nodes}: {detail}{fix}"));
        }
        report::print(&format!(
            "\n{}: {}, {}",
            counted(self.charts.len(), "node"),
            counted(self.count(Status::Failed), "failure"),
            counted(self.count(Status::Warning), "warning")
        ));
    }

    fn print_table(&self) {
        let names = self.charts.iter().map(|chart| report::printable(&chart.name).into_owned());
        let mut columns = vec![Vec::from_iter(["node".to_owned()].into_iter().chain(names))];
        for &(check, name) in &self.columns {
            let cells = self.charts.iter().map(|chart| chart.finding(check).cell());
            columns.push([name.to_owned()].into_iter().chain(cells).collect());
        }
        let mut lines = vec![String::new(); self.charts.len() + 1];
        for column in columns {
            let width = column.iter().map(|cell| cell.chars().count()).fold(0, usize::max);
            for (line, cell) in lines.iter_mut().zip(&column) {
                let shown = match cell.as_str() {
                    "ok" => style(cell).green(),
                    "warn" => style(cell).yellow(),
                    "FAIL" => style(cell).red().bold(),
                    _ => style(cell),
                };
                *line += &format!("{shown}{}", " ".repeat(width + 2 - cell.chars().count()));
            }
        }
        lines.iter().for_each(|line| report::print_unmasked(line.trim_end()));
    }
}
