//! The table of `distgl jobs`.

use super::record::Record;
use super::state::State;
use super::view::{duration, shell_words};
use crate::report;

const LABEL_COLUMN: usize = 7;

pub(super) fn local_time(seconds: f64, format: &str) -> String {
    let time = jiff::Timestamp::from_second(seconds as i64).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

/// Owners are shown once any run is not `viewer`'s.
pub fn print_table(records: &[Record], viewer: &str) {
    let mut rows = vec![
        ["RUN", "STATE", "EXIT", "STARTED", "TIME", "KIND", "NODES", "LABEL", "COMMAND"]
            .map(str::to_owned),
    ];
    for record in records {
        let run = &record.run;
        let has_start = run.started > 0.0;
        let has_time = has_start && (record.state == State::Running || record.ended().is_some());
        rows.push([
            run.number.to_string(),
            record.state.word().to_owned(),
            record.verdict().map_or_else(|| "-".to_owned(), |verdict| verdict.code.0.to_string()),
            if has_start { local_time(run.started, "%F %H:%M") } else { "-".to_owned() },
            if has_time { duration(record) } else { "-".to_owned() },
            run.kind.clone(),
            record.queue.as_ref().map_or(run.nodes.len(), |queue| queue.slots).to_string(),
            run.label
                .as_deref()
                .map_or_else(|| "-".to_owned(), |it| it.replace(char::is_control, " ")),
            console::truncate_str(&shell_words(&run.command).replace('\n', " "), 100, "...").into(),
        ]);
    }
    let mut rows = Vec::from_iter(rows.into_iter().map(Vec::from));
    if records.iter().all(|record| record.run.label.is_none()) {
        rows.iter_mut().for_each(|row| drop(row.remove(LABEL_COLUMN)));
    }
    if records.iter().any(|record| !["", viewer].contains(&record.run.user.as_str())) {
        let owners = records.iter().map(|record| record.run.user.replace(char::is_control, " "));
        let cells = ["USER".to_owned()].into_iter().chain(owners);
        rows.iter_mut().zip(cells).for_each(|(row, cell)| row.insert(1, cell));
    }
    report::print_columns(&rows);
    let remark = |record: &Record| record.queue.as_ref()?.standing.remark(record.run.number);
    records.iter().filter_map(remark).for_each(|remark| report::print(&remark));
}
