//! A tube holds the values that one signal may have at each time.
//!
//! It is built in three steps:
//!
//! 1. `changes` keeps each good run's signal as a list of its changes.
//! 2. Between one change of any run and the next, the runs' numbers give a *band*: from the lowest
//!    to the highest, or some standard deviations around their mean, widened by the tolerance on
//!    values. The bands in order are the *envelope*.
//! 3. The tolerance on time lets each band come into force `lead` early and go out of force `lag`
//!    late. The tube at an instant reaches from the lowest to the highest of the bands in force.
//!
//! The tube is never stored, as it would take more memory than the good runs. A cursor works it
//! out as the judged run moves along, with a sliding minimum and maximum (see `envelope`).
//!
//! Text and NaN cannot be measured, so they match only themselves. The tube lists the intervals in
//! which some good run has each such value, widened by `lead` and `lag` too.

mod changes;
mod envelope;

use std::sync::Arc;

pub(crate) use changes::Changes;
use envelope::{EMPTY, Envelope, Sweep};
use foldhash::HashMap;
use invigil_ingest::{Time, Value};

use crate::gold::abstraction::Tolerance;
use crate::quality::cadence;

/// The values that one signal may have at each time, counted from the origin.
#[derive(Debug)]
pub(crate) struct Tube {
    envelope: Envelope,
    /// For each value that is no number to measure from, such as text or NaN, the intervals in
    /// which it is allowed.
    symbols: HashMap<String, Vec<(Time, Time)>>,
    pub tolerance: Tolerance,
    /// For how long a sample of the run holds, if the abstraction says.
    pub max_age: Option<Time>,
    /// The earliest and the latest of the runs' first samples.
    pub first_samples: (Time, Time),
    /// The runs' samples that another replaced at the same instant, in order.
    pub tied: Vec<(Time, Value)>,
}

/// A position in a tube. A new one finds its position by itself, so it need not be saved.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cursor(Option<Sweep>);

/// Whether one value is inside the tube, which holds at least up to `until`.
pub(crate) struct Stretch {
    pub until: Time,
    pub is_inside: bool,
    /// The lowest and the highest number that are allowed, if any is.
    pub range: Option<(f64, f64)>,
}

impl Tube {
    /// Returns the range of numbers that is allowed from each time on.
    pub fn ranges(&self) -> impl Iterator<Item = (Time, Option<(f64, f64)>)> {
        let mut sweep = Sweep::new(&self.envelope, &self.tolerance);
        let later = std::iter::from_fn(move || {
            if sweep.until == Time::MAX {
                return None;
            }
            sweep.advance(&self.envelope, &self.tolerance);
            Some(sweep.current)
        });
        std::iter::once(EMPTY)
            .chain(later)
            .map(|band| (band.start, band.range()))
    }

    /// Builds the tube from the signal's changes in each good run.
    pub fn new(runs: Vec<Arc<Changes>>, tolerance: Tolerance, max_age: Option<Time>) -> Tube {
        let firsts = || runs.iter().filter_map(|changes| changes.time(0));
        let first_samples = (firsts().min().unwrap_or(0), firsts().max().unwrap_or(0));
        Tube {
            symbols: symbol_intervals(&runs, &tolerance),
            envelope: Envelope::new(runs, &tolerance),
            tolerance,
            max_age,
            first_samples,
            tied: Vec::new(),
        }
    }

    /// Returns the first instant at which a sample is older than the signal's `max_age`.
    pub fn stale_at(&self, sampled: Time) -> Time {
        self.max_age
            .map_or(Time::MAX, |max_age| cadence::stale_at(sampled, max_age))
    }

    /// Returns true if a sample that another replaces at its instant is like those that the good
    /// runs have around then. The cursor must not be ahead of that instant.
    pub fn admits_tied(&self, value: &Value, time: Time, cursor: &mut Cursor) -> bool {
        let just_before = self.judge(value, time.saturating_sub(1), cursor);
        let now = self.judge(value, time, cursor);
        if just_before.is_inside || now.is_inside {
            return true;
        }

        let earliest = time.saturating_sub(self.tolerance.lag);
        let latest = time.saturating_add(self.tolerance.lead);
        let first = self.tied.partition_point(|&(other, _)| other < earliest);
        let mut nearby = self.tied[first..]
            .iter()
            .take_while(|&&(other, _)| other <= latest);
        let Some(number) = self.tolerance.number(value) else {
            return nearby.any(|(_, other)| is_same(other, value));
        };
        let (mut low, mut high) = now.range.unwrap_or((EMPTY.low, EMPTY.high));
        for other in nearby.filter_map(|(_, other)| self.tolerance.number(other)) {
            let room = self.tolerance.around(other);
            low = low.min(other - room);
            high = high.max(other + room);
        }
        (low..=high).contains(&number)
    }

    /// Follows samples for as long as they are inside, each until the next one's time, which must
    /// be later. Returns how many were, and up to when all is inside. The cursor must not be ahead
    /// of the first time.
    pub fn follow_inside(
        &self,
        times: &[Time],
        numbers: &[f64],
        cursor: &mut Cursor,
    ) -> (usize, Time) {
        let sweep = cursor
            .0
            .get_or_insert_with(|| Sweep::new(&self.envelope, &self.tolerance));
        if times[0] < sweep.current.start {
            return (0, times[0]);
        }
        for (index, (&[start, end], &number)) in times.array_windows().zip(numbers).enumerate() {
            if start == end || !number.is_finite() {
                return (index, start);
            }
            while sweep.until <= start {
                sweep.advance(&self.envelope, &self.tolerance);
            }
            loop {
                if !(sweep.current.low <= number && number <= sweep.current.high) {
                    return (index, start.max(sweep.current.start));
                }
                if sweep.until >= end {
                    break;
                }
                sweep.advance(&self.envelope, &self.tolerance);
            }
        }
        (times.len() - 1, times[times.len() - 1])
    }

    /// Says whether a value is allowed at a time, and for how long that holds. The time must not be
    /// more than one instant before the latest that the cursor has been given.
    #[inline]
    pub fn judge(&self, value: &Value, time: Time, cursor: &mut Cursor) -> Stretch {
        let sweep = cursor
            .0
            .get_or_insert_with(|| Sweep::new(&self.envelope, &self.tolerance));
        while sweep.until <= time && sweep.until < Time::MAX {
            sweep.advance(&self.envelope, &self.tolerance);
        }
        let (band, until) = if time < sweep.current.start {
            (sweep.previous, sweep.current.start)
        } else {
            (sweep.current, sweep.until)
        };
        let range = band.range();
        if let Some(number) = self.tolerance.number(value) {
            return Stretch {
                until,
                is_inside: (band.low..=band.high).contains(&number),
                range,
            };
        }
        let intervals = self
            .symbols
            .get(&value.to_string())
            .map_or(&[][..], Vec::as_slice);
        match intervals.get(intervals.partition_point(|&(_, end)| end <= time)) {
            Some(&(start, end)) if start <= time => Stretch {
                until: end,
                is_inside: true,
                range,
            },
            next => Stretch {
                until: next.map_or(until, |&(start, _)| start.min(until)),
                is_inside: false,
                range,
            },
        }
    }
}

/// Returns true if two values are equal, or are both NaN.
pub(crate) fn is_same(one: &Value, other: &Value) -> bool {
    one == other || (one.is_unknown() && other.is_unknown())
}

/// For each value that is no number, finds the intervals in which it is allowed. They are in order,
/// and do not touch.
fn symbol_intervals(
    runs: &[Arc<Changes>],
    tolerance: &Tolerance,
) -> HashMap<String, Vec<(Time, Time)>> {
    let mut symbols = HashMap::<String, Vec<(Time, Time)>>::default();
    for changes in runs.iter().filter(|changes| !changes.are_finite()) {
        for (index, (start, value)) in changes.iter().enumerate() {
            if tolerance.number(&value).is_none() {
                let start = start.saturating_sub(tolerance.lead);
                let end = changes
                    .time(index + 1)
                    .map_or(Time::MAX, |end| end.saturating_add(tolerance.lag));
                symbols
                    .entry(value.to_string())
                    .or_default()
                    .push((start, end));
            }
        }
    }
    for intervals in symbols.values_mut() {
        intervals.sort_unstable();
        intervals.dedup_by(|(start, end), (_, kept_end)| {
            let touches = start <= kept_end;
            if touches {
                *kept_end = Time::max(*kept_end, *end);
            }
            touches
        });
    }
    symbols
}
