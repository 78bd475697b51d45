//! What a whole run used: the peaks and plots of `distgl jobs RUN`.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{MEASURES, Measure, Reading, Series, Subject, Unit};
use crate::jobs::runs::record::{Run, RunNode};
use crate::report;

const PLOT_WIDTH: usize = 40;

impl Series {
    fn subjects(&self) -> BTreeSet<Subject> {
        self.readings.iter().flat_map(Reading::subjects).collect()
    }

    fn peak(&self, subject: Subject, measure: &Measure) -> Option<f64> {
        let name = format!("peak_{}", measure.name);
        let values = self
            .readings
            .iter()
            .filter_map(|it| it.value(subject, &name).or(it.value(subject, measure.name)));
        values.reduce(f64::max)
    }

    fn mean(&self, subject: Subject, measure: &Measure) -> f64 {
        let known = self
            .readings
            .iter()
            .filter_map(|it| Some((it.value(subject, measure.name)?, it.seconds)));
        let (sum, time) = known.fold((0.0, 0.0), |(sum, time), (value, seconds)| {
            (sum + value * seconds, time + seconds)
        });
        sum / f64::max(time, 0.001)
    }
}

/// `all` has the series of each slot.
pub fn print(run: &Run, all: &[Series]) {
    let readings = || all.iter().flat_map(|series| &series.readings);
    let Some(end) = readings().map(|it| it.time).reduce(f64::max) else {
        return report::print("\nno readings: they begin 2 s into a run");
    };
    let start = readings().map(|it| it.time - it.seconds).fold(end, f64::min);
    let mut rows =
        vec![["NODE", "PART", "OF", "MEAN", "PEAK", "FROM START TO END"].map(str::to_owned)];
    for (node, series) in run.nodes.iter().zip(all) {
        let Some(last) = series.readings.last() else {
            report::eprint(&format!("note: {} has no readings", node.name));
            continue;
        };
        for subject in series.subjects() {
            let part = subject.name(Some(run));
            for measure in &MEASURES {
                let is_telling = |peak: &f64| *peak > 0.0 || measure.unit != Unit::Bytes;
                let Some(peak) = series.peak(subject, measure).filter(is_telling) else { continue };
                rows.push([
                    node.name.clone(),
                    part.clone(),
                    measure.title.to_lowercase(),
                    measure.unit.spell(series.mean(subject, measure)),
                    measure.spell(peak, last, subject),
                    measure.plot(&series.readings, subject, (start, end), PLOT_WIDTH),
                ]);
            }
        }
    }
    report::print("");
    report::print_columns(&rows);
}

/// For each slot, the peaks and the readings themselves.
pub fn to_json(run: &Run, all: &[Series]) -> Json {
    let of_node = |(node, series): (&RunNode, &Series)| {
        let peaks = series.subjects().into_iter().map(|subject| {
            let known = MEASURES
                .iter()
                .filter_map(|it| Some((it.name.to_owned(), json!(series.peak(subject, it)?))));
            let name = subject.name(Some(run));
            (name, Json::Object(known.collect()))
        });
        json!({"node": node.name, "peaks": Json::Object(peaks.collect()), "readings": series.readings})
    };
    run.nodes.iter().zip(all).map(of_node).collect()
}
