//! Python's `datetime` and `timedelta`.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use minijinja::value::{Object, ObjectRepr};

use super::{Python, Type};
use crate::template::Val;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError};

const SECONDS_PER_DAY: i64 = 86_400;
const MICROSECONDS: i128 = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    clock: DateTime,
    /// Without one the moment is naive, and counts as local time.
    offset: Option<Offset>,
}

#[derive(Clone, Copy, Debug)]
struct Interval(SignedDuration);

impl Moment {
    pub fn at(instant: Timestamp, utc: bool) -> Self {
        Self { clock: zone(utc).to_datetime(instant), offset: None }
    }

    pub fn parse(text: &str, format: &str) -> Result<Self> {
        let parsed = jiff::fmt::strtime::parse(format, text).map_err(TemplateError::new)?;
        let date = parsed.to_date().or_else(|_| {
            jiff::civil::Date::new(
                parsed.year().unwrap_or(1900),
                parsed.month().unwrap_or(1),
                parsed.day().unwrap_or(1),
            )
        });
        let clock = date
            .and_then(|date| Ok(date.to_datetime(parsed.to_time()?)))
            .map_err(TemplateError::new)?;
        Ok(Self { clock, offset: parsed.offset() })
    }

    fn zoned(self) -> Result<jiff::ZonedDateTime> {
        self.clock
            .to_zoned_datetime(self.offset.map_or_else(TimeZone::system, TimeZone::fixed))
            .map_err(TemplateError::new)
    }

    fn format(self, format: &str) -> Result<String> {
        let naive = || format.replace("%z", "").replace("%Z", "");
        strftime(&self.offset.map_or_else(naive, |_| format.to_owned()), &self.zoned()?)
    }

    fn iso(self, separator: &str) -> String {
        let microsecond = self.clock.subsec_nanosecond() / 1000;
        let fraction = if microsecond == 0 { String::new() } else { format!(".{microsecond:06}") };
        let offset = self.offset.map(|offset| {
            let minutes = offset.seconds().abs() / 60;
            format!(
                "{}{:02}:{:02}",
                if offset.is_negative() { '-' } else { '+' },
                minutes / 60,
                minutes % 60
            )
        });
        format!(
            "{}{separator}{}{fraction}{}",
            self.clock.date(),
            self.clock.strftime("%H:%M:%S"),
            offset.unwrap_or_default()
        )
    }

    fn since(self, earlier: Self) -> SignedDuration {
        let [ahead, behind] = [self, earlier].map(|moment| moment.offset.unwrap_or(Offset::UTC));
        self.clock.duration_since(earlier.clock) - ahead.duration_since(behind)
    }
}

pub fn zone(utc: bool) -> TimeZone {
    if utc { TimeZone::UTC } else { TimeZone::system() }
}

/// C's `strftime` in the C locale, with Python's `%f`.
pub fn strftime(format: &str, moment: &jiff::ZonedDateTime) -> Result<String> {
    let spellings =
        [("%f", "%6f"), ("%c", "%a %b %e %H:%M:%S %Y"), ("%x", "%m/%d/%y"), ("%X", "%H:%M:%S")];
    let respell = |part: &str| {
        spellings.iter().fold(part.to_owned(), |part, (python, ours)| part.replace(python, ours))
    };
    let format = format.split("%%").map(respell).collect::<Vec<_>>().join("%%");
    jiff::fmt::strtime::format(format, moment).map_err(TemplateError::new)
}

pub fn now(mut given: Arguments) -> Result<Val> {
    let utc = given.flag_or("utc", false)?;
    let moment = Moment::at(Timestamp::now(), utc);
    let format = given.optional_text("fmt")?;
    given.finish()?;
    format.map_or(Ok(Val::from_object(moment)), |format| Ok(moment.format(&format)?.into()))
}

pub fn local_text(time: SystemTime) -> String {
    Moment::at(time.try_into().unwrap_or_default(), false).iso(" ")
}

fn moment(value: &Val) -> Option<Moment> {
    value.downcast_object_ref().copied()
}

fn interval(value: &Val) -> Option<SignedDuration> {
    value.downcast_object_ref::<Interval>().map(|interval| interval.0)
}

pub fn type_of(value: &Val) -> Option<Type> {
    moment(value).map(|_| Type::DateTime).or(interval(value).map(|_| Type::TimeDelta))
}

pub fn order(left: &Val, right: &Val) -> Option<Ordering> {
    let moments = moment(left)
        .zip(moment(right))
        .map(|(left, right)| left.since(right).cmp(&SignedDuration::ZERO));
    moments.or(interval(left).zip(interval(right)).map(|(left, right)| left.cmp(&right)))
}

pub fn arithmetic(left: &Val, symbol: &str, right: &Val) -> Result<Option<Val>> {
    if let (Some(left), "-", Some(right)) = (moment(left), symbol, moment(right)) {
        return Ok(Some(Val::from_object(Interval(left.since(right)))));
    }
    let step = match (symbol, interval(right)) {
        ("+", Some(step)) => step,
        ("-", Some(step)) => step.checked_neg().unwrap_or_default(),
        _ => return Ok(None),
    };
    if let Some(start) = moment(left) {
        let clock = start.clock.checked_add(step).map_err(TemplateError::new)?;
        return Ok(Some(Val::from_object(Moment { clock, ..start })));
    }
    Ok(interval(left)
        .and_then(|left| left.checked_add(step))
        .map(|sum| Val::from_object(Interval(sum))))
}

pub fn method(owner: &Val, name: &str, given: &mut Arguments) -> Result<Option<Val>> {
    let Some(moment) = moment(owner) else {
        return Ok(interval(owner)
            .filter(|_| name == "total_seconds")
            .map(|length| length.as_secs_f64().into()));
    };
    Ok(Some(match name {
        "strftime" => moment.format(given.required("format")?.string()?)?.into(),
        "isoformat" => moment.iso(&given.text_or("sep", "T")?).into(),
        "timestamp" => (moment.zoned()?.timestamp().as_microsecond() as f64 / 1e6).into(),
        "weekday" => moment.clock.weekday().to_monday_zero_offset().into(),
        "isoweekday" => moment.clock.weekday().to_monday_one_offset().into(),
        "date" => moment.clock.date().to_string().into(),
        _ => return Ok(None),
    }))
}

impl Object for Moment {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Val) -> Option<Val> {
        Some(match key.as_str()? {
            "year" => self.clock.year().into(),
            "month" => self.clock.month().into(),
            "day" => self.clock.day().into(),
            "hour" => self.clock.hour().into(),
            "minute" => self.clock.minute().into(),
            "second" => self.clock.second().into(),
            "microsecond" => (self.clock.subsec_nanosecond() / 1000).into(),
            _ => return None,
        })
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iso(" "))
    }
}

impl Interval {
    /// Days, seconds and microseconds, of which only the days can be negative.
    fn parts(self) -> [i64; 3] {
        let microseconds = self.0.as_micros();
        let seconds = microseconds.div_euclid(MICROSECONDS) as i64;
        let rest = microseconds.rem_euclid(MICROSECONDS) as i64;
        [seconds.div_euclid(SECONDS_PER_DAY), seconds.rem_euclid(SECONDS_PER_DAY), rest]
    }
}

impl Object for Interval {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Val) -> Option<Val> {
        let index = ["days", "seconds", "microseconds"]
            .iter()
            .position(|name| key.as_str() == Some(name))?;
        Some(self.parts()[index].into())
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [days, seconds, microseconds] = self.parts();
        if days != 0 {
            write!(f, "{days} day{}, ", if days.abs() == 1 { "" } else { "s" })?;
        }
        write!(f, "{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        if microseconds == 0 { Ok(()) } else { write!(f, ".{microseconds:06}") }
    }
}
