//! Finds each message's time.
//!
//! Firmware since 3.4 gives every message `TimeUS`, and that before it gives most of them `TimeMS`.
//! Both count from the boot. The oldest logs have only the GPS's time of the week, or none.

use super::definitions::TypeIndex;
use super::framing::{Framing, Message};
use super::layout::{Field, Layout};
use crate::model::{Time, TimeUnit};
use crate::order::NO_TIME;
use crate::parse::InputOptions;

/// The least `GPS.Status` at which the receiver knows the time.
const FIRST_FIX: f64 = 2.0;

/// The clock that a log is read by.
#[derive(Clone, Copy)]
pub(super) enum Clock {
    Boot,
    Gps,
    /// The log has no times, and the messages of this type come at this period.
    Periodic(TypeIndex, Time),
}

/// Where the messages of one type get their time.
pub(super) enum TimeSource {
    /// A field counts ticks of this length.
    Counter(Field, Time),
    /// A field has the milliseconds of the week, if the other shows a fix.
    GpsWeek { time: Field, status: Field },
    /// Each message comes one period after the last.
    Period { period: Time, next: Time },
    /// They take the time of the messages before them.
    Borrowed,
}

/// Converts a count, and caps it so that a damaged one cannot overflow a sum.
#[inline]
fn in_nanoseconds(count: f64, tick: Time) -> Time {
    (count as Time).saturating_mul(tick).clamp(0, Time::MAX / 2)
}

fn counter(layout: &Layout, name: &str) -> Option<Field> {
    layout.field(name).filter(|field| field.is_counter())
}

impl TimeSource {
    /// Returns the field that `--time-field` names, if the type has it.
    pub fn chosen(layout: &Layout, options: &InputOptions) -> Option<TimeSource> {
        let name = options.time_field.as_ref()?;
        let by_name = if name.ends_with("MS") || name == "T" || name == "Time" {
            TimeUnit::Milliseconds
        } else {
            TimeUnit::Microseconds
        };
        let tick = options.time_unit.unwrap_or(by_name).nanoseconds();
        Some(TimeSource::Counter(counter(layout, name)?, tick))
    }

    /// Returns the field that has the time since boot.
    pub fn since_boot(layout: &Layout) -> Option<TimeSource> {
        // Beside a week, `TimeMS` is the time in that week.
        let in_milliseconds = match layout.field("Week") {
            Some(_) => "T",
            None => "TimeMS",
        };
        let (field, unit) = match counter(layout, "TimeUS") {
            Some(field) => (field, TimeUnit::Microseconds),
            None => (counter(layout, in_milliseconds)?, TimeUnit::Milliseconds),
        };
        Some(TimeSource::Counter(field, unit.nanoseconds()))
    }

    /// Returns the field that has the first receiver's time of the week.
    pub fn of_gps(layout: &Layout) -> Option<TimeSource> {
        let time = counter(layout, "Time").or_else(|| counter(layout, "TimeMS"))?;
        let status = layout.field("Status")?;
        (layout.name == "GPS").then_some(TimeSource::GpsWeek { time, status })
    }

    pub fn new(index: TypeIndex, layout: &Layout, clock: Clock) -> TimeSource {
        let source = match clock {
            Clock::Boot => TimeSource::since_boot(layout),
            Clock::Gps => TimeSource::of_gps(layout),
            Clock::Periodic(paced, period) => {
                (paced == index).then_some(TimeSource::Period { period, next: 0 })
            }
        };
        source.unwrap_or(TimeSource::Borrowed)
    }

    /// Returns the message's time, or [`NO_TIME`] if it has none. Returns `None` if it is damaged.
    #[inline]
    pub fn time_of<F: Framing>(&mut self, message: &Message<F>) -> Option<Time> {
        Some(match self {
            TimeSource::Counter(field, tick) => in_nanoseconds(message.read_number(*field)?, *tick),
            TimeSource::GpsWeek { time, status } if message.read_number(*status)? >= FIRST_FIX => {
                let tick = TimeUnit::Milliseconds.nanoseconds();
                in_nanoseconds(message.read_number(*time)?, tick)
            }
            TimeSource::Period { period, next } => {
                let later = next.saturating_add(*period).min(Time::MAX / 2);
                std::mem::replace(next, later)
            }
            TimeSource::GpsWeek { .. } | TimeSource::Borrowed => NO_TIME,
        })
    }
}
