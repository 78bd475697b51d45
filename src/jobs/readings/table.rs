//! The table of `distgl top`.

use super::top::Entry;
use super::{MEASURES, Measure, Subject};
use crate::report;

/// How far back the plots reach.
const PLOT_SECONDS: f64 = 60.0;
/// The measures that get a plot, each set for a narrower terminal than the one before, and the plots' width.
const LAYOUTS: [(&[&str], usize); 5] = [
    (&["cpu", "memory", "shm", "received", "sent", "gpu", "gpu_memory"], 10),
    (&["cpu", "memory", "received", "gpu"], 10),
    (&["cpu", "memory", "gpu"], 6),
    (&["cpu", "memory"], 5),
    (&["cpu"], 5),
];

/// With no plots.
pub fn plain(entries: &[Entry<'_>]) -> Vec<String> {
    lines(entries, (&[], 0), true)
}

/// With as many plots as there is room for. A screen that is too low shows the nodes alone.
pub fn fitted(entries: &[Entry<'_>], (height, width): (usize, usize)) -> Vec<String> {
    let has_parts = plain(entries).len() < height;
    let fits = |lines: &Vec<String>| lines.iter().all(|line| line.chars().count() <= width);
    let mut all = (LAYOUTS.into_iter().map(|layout| lines(entries, layout, has_parts)).find(fits))
        .unwrap_or_else(|| lines(entries, (&[], 0), has_parts));
    if !has_parts {
        all.truncate(height.saturating_sub(2));
        all.push("this screen is too low for all rows: `distgl top | less` has them".to_owned());
    }
    all.iter()
        .map(|line| console::truncate_str(&report::printable(line), width, "").into_owned())
        .collect()
}

fn lines(
    entries: &[Entry<'_>],
    (plotted, width): (&[&str], usize),
    has_parts: bool,
) -> Vec<String> {
    let latest = || entries.iter().filter_map(|entry| entry.series.readings.last());
    let is_known =
        |measure: &&Measure| latest().any(|it| it.value(Subject::Node, measure.name).is_some());
    let measures = Vec::from_iter(MEASURES.iter().filter(is_known));
    let titles = ["RUN", "NODE", "PART"].into_iter().chain(measures.iter().map(|it| it.title));
    let (mut rows, mut notes) = (vec![Vec::from_iter(titles.map(str::to_owned))], Vec::new());
    for Entry { run, node, series, problem } in entries {
        let number = run.map_or_else(|| "-".to_owned(), |run| run.number.to_string());
        let of_run = run.map_or_else(String::new, |run| format!(" in run {}", run.number));
        notes.extend(problem.iter().map(|problem| format!("{node}{of_run}: {problem}")));
        // Old figures would pass for present ones.
        let Some(last) = series.readings.last().filter(|_| problem.is_none()) else {
            let blanks = measures.iter().map(|_| "?".to_owned());
            rows.push(
                [number, node.to_string(), "all".to_owned()].into_iter().chain(blanks).collect(),
            );
            continue;
        };
        for subject in last.subjects().filter(|it| has_parts || *it == Subject::Node) {
            let cell = |measure: &&Measure| {
                let Some(value) = last.value(subject, measure.name) else { return "-".to_owned() };
                let (span, figure) =
                    ((last.time - PLOT_SECONDS, last.time), measure.spell(value, last, subject));
                match plotted.contains(&measure.name) {
                    true => format!(
                        "{} {figure}",
                        measure.plot(&series.readings, subject, span, width).replace(' ', "·")
                    ),
                    false => figure,
                }
            };
            let part = subject.name(*run);
            rows.push(
                [number.clone(), node.to_string(), part]
                    .into_iter()
                    .chain(measures.iter().map(cell))
                    .collect(),
            );
        }
    }
    [report::columns(&Vec::from_iter(rows.iter().map(Vec::as_slice))), notes].concat()
}

#[cfg(test)]
mod tests {
    use super::super::Series;
    use super::*;

    #[test]
    fn the_table_gives_up_plots_and_then_rows_to_fit() {
        let line = r#"{"time": 60, "seconds": 60, "node": {"cpu": 2, "cpus": 4, "memory": 1024}, "cards": {},
            "processes": {"0": {"cpu": 0}, "1": {"cpu": 1}}}"#;
        let series = Series { readings: vec![serde_json::from_str(line).unwrap()], age: 0.0 };
        let entries = [Entry { run: None, node: "a", series, problem: None }];
        assert_eq!(plain(&entries)[1], "-    a     all        2.00/4  1.0K");
        assert_eq!(
            fitted(&entries, (9, 80))[1],
            "-    a     all        ██████████ 2.00/4  ▁▁▁▁▁▁▁▁▁▁ 1.0K"
        );
        assert_eq!(fitted(&entries, (9, 42))[1], "-    a     all        █████ 2.00/4  1.0K");
        assert!(fitted(&entries, (4, 80))[2].starts_with("this screen is too low"));
    }
}
