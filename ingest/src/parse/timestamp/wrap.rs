//! Clocks that start again from 0: counters, and times of day.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::time::SECOND;
use crate::model::{Time, TimeUnit, format_duration, parse_decimal_time, parse_duration};

/// The usual widths of a counter, in bits.
const BITS: [u32; 4] = [32, 31, 24, 16];
/// A counter has wrapped, and was not reset, if it has then moved on by no more than its range
/// divided by this.
const LONGEST_STEP: Time = 8;

/// Where a clock starts again.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Wrap {
    /// A count in the clock's own unit.
    Count(Time),
    Duration(Time),
}

impl FromStr for Wrap {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Wrap, Self::Err> {
        let power = || (2 as Time).checked_pow(text.strip_prefix("2^")?.parse().ok()?);
        let count = power()
            .or_else(|| text.parse().ok())
            .filter(|&count| count > 0)
            .map(Wrap::Count);
        let duration = || {
            parse_duration(text)
                .ok()
                .filter(|&duration| duration > 0)
                .map(Wrap::Duration)
        };
        count
            .or_else(duration)
            .ok_or("write a count such as 2^32, or a duration such as 24h")
    }
}

impl Wrap {
    /// Returns the duration after which the clock starts again.
    pub(in crate::parse) fn cycle(self, unit: TimeUnit) -> Time {
        match self {
            Wrap::Count(count) => count.saturating_mul(unit.nanoseconds()),
            Wrap::Duration(duration) => duration,
        }
    }

    /// Does what [`unwrap_counter`] does, for a time that is already a number.
    pub(crate) fn unwrap_time(
        self,
        shown: Time,
        unit: TimeUnit,
        latest: Time,
        lateness: Time,
    ) -> Option<Time> {
        let cycle = self.cycle(unit);
        if shown >= cycle {
            return Some(shown);
        }
        unwrap(shown, cycle, latest, cycle / LONGEST_STEP, lateness)
    }
}

/// Returns the true time of a clock that shows `shown`, had got to `latest`, and starts again after
/// each `cycle`. The clock has started again only if it has then moved on by at most
/// `longest_step`. Otherwise it has gone back.
pub(in crate::parse) fn unwrap(
    shown: Time,
    cycle: Time,
    latest: Time,
    longest_step: Time,
    lateness: Time,
) -> Option<Time> {
    let time = (latest - latest.rem_euclid(cycle)).checked_add(shown.rem_euclid(cycle))?;
    if time < latest && cycle - (latest - time) <= longest_step {
        time.checked_add(cycle)
    } else if latest >= cycle
        && time - cycle >= latest.saturating_sub(lateness)
        && cycle - (time - latest) <= longest_step
    {
        // It is a late record from just before the wrap.
        Some(time - cycle)
    } else {
        Some(time)
    }
}

/// Does what [`unwrap`] does, for a counter's cell. A counter that has gone beyond its range does
/// not wrap there.
pub(in crate::parse) fn unwrap_counter(
    text: &[u8],
    unit: TimeUnit,
    cycle: Time,
    latest: Option<Time>,
    lateness: Time,
) -> Option<Time> {
    let shown = parse_decimal_time(text, unit)?;
    match latest {
        _ if shown >= cycle => Some(shown),
        Some(latest) => unwrap(shown, cycle, latest, cycle / LONGEST_STEP, lateness),
        None => Some(shown),
    }
}

/// A usual range that a step back would be the wrap of.
pub(in crate::parse) struct LikelyWrap {
    /// A description of the clock, such as "a 32-bit counter".
    pub clock: String,
    /// The range, as `--time-wrap` takes it.
    pub option: String,
    /// Whether a log is most unlikely to get that near to the range's end, and start again, by
    /// chance.
    pub is_certain: bool,
}

/// Finds a usual counter, or else a time of day or of week, whose wrap would explain a step back.
pub(in crate::parse) fn likely_wrap(from: Time, to: Time, unit: TimeUnit) -> Option<LikelyWrap> {
    let fits = |cycle: Time| {
        from < cycle
            && (0..=cycle / (2 * LONGEST_STEP)).contains(&(cycle - from.saturating_sub(to)))
    };
    let ticks = [
        unit,
        TimeUnit::Microseconds,
        TimeUnit::Milliseconds,
        TimeUnit::Nanoseconds,
    ];
    let counters = ticks
        .into_iter()
        .flat_map(|tick| BITS.map(|bits| (tick, bits)));
    let counter = counters
        .filter(|(tick, _)| tick.nanoseconds() <= unit.nanoseconds())
        .find_map(|(tick, bits)| {
            tick.nanoseconds()
                .checked_mul(1 << bits)
                .filter(|&cycle| fits(cycle))?;
            let option = if tick == unit {
                format!("2^{bits}")
            } else {
                format!("{}{tick}", 1u64 << bits)
            };
            Some(LikelyWrap {
                clock: format!("a {bits}-bit counter"),
                option,
                is_certain: bits > 30 && tick == unit,
            })
        });
    counter.or_else(|| {
        let (name, seconds) = [("day", 86_400), ("week", 604_800)]
            .into_iter()
            .find(|&(_, seconds)| fits(seconds * SECOND))?;
        Some(LikelyWrap {
            clock: format!("a time of {name}"),
            option: format_duration(seconds * SECOND),
            is_certain: false,
        })
    })
}
