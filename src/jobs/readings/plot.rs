//! Numbers and small plots, as text.

use super::{Measure, Reading, Subject, Unit};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

impl Unit {
    pub fn spell(self, value: f64) -> String {
        match self {
            Self::Cores => format!("{value:.2}"),
            Self::Percent => format!("{value:.0}%"),
            Self::Bytes => size(value),
            Self::BytesPerSecond => size(value) + "/s",
        }
    }

    /// The least that a plot's full height stands for, so that noise stays flat.
    fn least_height(self) -> f64 {
        match self {
            Self::Cores => 1.0,
            Self::Percent => 100.0,
            Self::Bytes | Self::BytesPerSecond => f64::from(1 << 20),
        }
    }
}

/// As `free -h` and `df -h` give sizes.
fn size(bytes: f64) -> String {
    let steps = (1..=4).take_while(|&step| bytes >= 1000.0 * 1024f64.powi(step - 1)).count();
    let value = bytes / 1024f64.powi(steps as i32);
    let digits = usize::from(steps > 0 && value < 9.95);
    format!("{value:.digits$}{}", ["B", "K", "M", "G", "T"][steps])
}

impl Measure {
    /// Such as `1.2G/16G`, where `reading` has the total.
    pub fn spell(&self, value: f64, reading: &Reading, subject: Subject) -> String {
        match reading.value(subject, self.total) {
            Some(total) if self.unit == Unit::Cores => {
                format!("{}/{total}", self.unit.spell(value))
            }
            Some(total) => format!("{}/{}", self.unit.spell(value), size(total)),
            None => self.unit.spell(value),
        }
    }

    /// `width` columns for the time from `start` to `end`, each with its highest value. The height runs
    /// from zero to the highest of all, and a column with no reading is blank.
    pub fn plot(
        &self,
        readings: &[Reading],
        subject: Subject,
        (start, end): (f64, f64),
        width: usize,
    ) -> String {
        let step = (end - start).max(0.001) / width as f64;
        let highest = |column: usize| {
            let (from, to) = (start + step * column as f64, start + step * (column + 1) as f64);
            let within = readings.iter().filter(|it| it.time > from && it.time - it.seconds < to);
            within.filter_map(|it| it.value(subject, self.name)).reduce(f64::max)
        };
        let columns = Vec::from_iter((0..width).map(highest));
        let height = columns.iter().flatten().copied().fold(self.unit.least_height(), f64::max);
        let bar = |value: f64| BARS[((value / height * 7.0).round() as usize).min(7)];
        columns.into_iter().map(|value| value.map_or(' ', bar)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::MEASURES;
    use super::*;

    #[test]
    fn sizes_are_short() {
        let sizes = [0.0, 999.0, 1000.0, 1536.0, 10_200.0, 5e8, 17e9, 3e15].map(size);
        assert_eq!(sizes, ["0B", "999B", "1.0K", "1.5K", "10K", "477M", "16G", "2728T"]);
    }

    #[test]
    fn a_plot_follows_the_time_and_leaves_a_gap_blank() {
        let reading = |(time, seconds, cpu)| Reading {
            time,
            seconds,
            node: [("cpu".to_owned(), Some(cpu))].into(),
            ..Reading::default()
        };
        let readings = [(3.0, 3.0, 0.0), (4.0, 1.0, 7.0), (6.0, 1.0, 3.0)].map(reading);
        assert_eq!(MEASURES[0].plot(&readings, Subject::Node, (0.0, 6.0), 6), "▁▁▁█ ▄");
        assert_eq!(MEASURES[0].plot(&readings, Subject::Node, (0.0, 6.0), 2), "▁█");
    }
}
