//! A difference between a run and its gold standard.

use std::fmt;

use invigil_ingest::{Time, Value, counted, format_duration, to_digits};
use invigil_monitors::quote_name;
use serde::{Deserialize, Serialize};

use crate::gold::abstraction::DeviationKind;
use crate::gold::projection::Event;

/// How many events are shown on either side of a place.
pub(super) const CONTEXT: usize = 2;

/// A difference, and where it is in each run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deviation {
    /// The event's name, or the signal's.
    pub name: String,
    pub difference: Difference,
    pub gold: Place,
    pub run: Place,
    /// The event's stream. A signal has none, and nor has an event that no `stream` line takes.
    pub stream: Option<String>,
    /// Whether an `expect` line took it.
    pub is_expected: bool,
}

/// How the run differs from the gold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Difference {
    /// Only the gold has the event.
    Missing,
    /// Only the run has the event.
    Extra,
    /// These fields of the event differ.
    Changed(Vec<String>),
    /// The event comes so many events later, or earlier if that is negative.
    Reordered(i64),
    /// The event comes so much later, or earlier if that is negative.
    Timing(Time),
    Signal(Excursion),
    /// Only the gold has the signal.
    SignalLacking,
    /// Only the run has the signal.
    SignalAdded,
}

/// An interval in which a signal is outside its tolerance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excursion {
    pub duration: Time,
    /// When it is furthest out, on the run's clock. The rest describes that instant.
    pub worst_time: Time,
    pub value: Value,
    /// The value in the first of the gold's runs.
    pub gold_value: Option<Value>,
    /// The lowest and the highest number that are allowed, if any is.
    pub allowed: Option<(f64, f64)>,
}

/// Where a deviation is in one run, on that run's clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The event's time or, if this run lacks the event, when it would have come.
    pub time: Time,
    pub event: Option<Event>,
    /// The events just before it in its stream.
    pub before: Vec<Event>,
    /// The events just after it.
    pub after: Vec<Event>,
}

impl Place {
    /// Returns a place that has only a time.
    pub(super) fn at(time: Time) -> Place {
        Place {
            time,
            ..Place::default()
        }
    }
}

impl Deviation {
    pub(super) fn new(name: &str, difference: Difference, gold: Place, run: Place) -> Deviation {
        Deviation {
            name: name.to_owned(),
            difference,
            gold,
            run,
            stream: None,
            is_expected: false,
        }
    }

    pub fn kind(&self) -> DeviationKind {
        match self.difference {
            Difference::Missing => DeviationKind::Missing,
            Difference::Extra => DeviationKind::Extra,
            Difference::Changed(_) => DeviationKind::Changed,
            Difference::Reordered(_) => DeviationKind::Reordered,
            Difference::Timing(_) => DeviationKind::Timing,
            Difference::Signal(_) | Difference::SignalLacking | Difference::SignalAdded => {
                DeviationKind::Signal
            }
        }
    }

    /// Returns the run's event, or else the gold's.
    pub fn event(&self) -> Option<&Event> {
        self.run.event.as_ref().or(self.gold.event.as_ref())
    }

    /// Returns the first instant after it, in the run.
    pub fn end(&self) -> Time {
        let duration = match &self.difference {
            Difference::Signal(excursion) => excursion.duration,
            _ => 1,
        };
        self.run.time.saturating_add(duration)
    }

    /// Says how each of these fields has changed.
    fn describe_changes(&self, fields: &[String]) -> String {
        let [gold, run] = [&self.gold, &self.run]
            .map(|place| place.event.as_ref().map(Event::fields).unwrap_or_default());
        let describe = |name: &String| {
            let field = quote_name(name);
            match (run.get(name), gold.get(name)) {
                (Some(run), Some(gold)) => format!("{field} = {run} instead of {gold}"),
                (Some(run), None) => format!("an extra {field} = {run}"),
                (None, _) => format!("no {field}"),
            }
        };
        fields.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}

/// Writes one sentence, which leaves out the time.
impl fmt::Display for Deviation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = quote_name(&self.name);
        let event = self.event().map_or(self.name.clone(), Event::to_string);
        let side = |by: i64| if by < 0 { "early" } else { "late" };
        match &self.difference {
            Difference::Missing => write!(out, "{event} is missing"),
            Difference::Extra => write!(out, "{event} is extra"),
            Difference::Changed(fields) => {
                write!(out, "@{name} has {}", self.describe_changes(fields))
            }
            &Difference::Reordered(by) => {
                let events = counted(by.unsigned_abs(), "event");
                write!(out, "{event} comes {events} too {}", side(by))
            }
            &Difference::Timing(by) => {
                let duration = format_duration(by.saturating_abs());
                write!(out, "{event} comes {duration} {}", side(by))
            }
            Difference::Signal(Excursion {
                value,
                gold_value,
                allowed,
                ..
            }) => {
                // A bound stays exact if rounding would move it to the value, or past it.
                let rounded = |bound: f64| {
                    let (exact, short) =
                        (Value::Number(bound), Value::Number(to_digits(bound, 10)));
                    if short.order(value) == exact.order(value) {
                        short
                    } else {
                        exact
                    }
                };
                match (allowed, gold_value) {
                    (&Some((low, high)), _) if low < high => {
                        write!(
                            out,
                            "{name} is {value}, outside {} to {}",
                            rounded(low),
                            rounded(high)
                        )
                    }
                    (_, Some(gold)) => write!(out, "{name} is {value} instead of {gold}"),
                    (_, None) => write!(out, "{name} is {value}, which no good run has then"),
                }
            }
            Difference::SignalLacking => write!(out, "the run has no signal {name}"),
            Difference::SignalAdded => write!(out, "the gold has no signal {name}"),
        }
    }
}
