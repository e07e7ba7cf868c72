//! Sample and hold: turns a signal's samples into a series in which each value lasts until the
//! next.

use invigil_ingest::{Column, Time, Value};
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::sources::Source;
use crate::engine::data::series::Series;
use crate::engine::data::trace::{Sample, Trace};
use crate::model::formula::FOREVER;

/// A source's value at the latest instant, which a further record may still replace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Held {
    pub value: Value,
    /// The first instant at which the value is too old.
    pub stale_at: Time,
    /// The time of the latest sample, even one in a gap.
    pub last_sampled: Option<Time>,
}

/// A gap in a batch, with the row at which it starts. Its times count from the run's start.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    pub row: u32,
    pub from: Time,
    pub until: Time,
}

/// The data that is lost in one batch.
pub(super) struct Losses {
    pub gaps: Vec<Gap>,
    /// The end of the gaps of earlier batches, which may reach into this one.
    pub earlier_until: Time,
}

impl Held {
    /// Brings the series up to `time`. If a value is given, it holds from then on.
    #[inline]
    pub fn set(&mut self, time: Time, value: Option<Value>, from: Time, out: &mut Series) {
        if self.stale_at <= time {
            out.fill(from, self.stale_at, &self.value);
            self.value = Value::UNKNOWN;
            self.stale_at = FOREVER;
        }
        if value.as_ref().is_none_or(|value| !value.same(&self.value)) {
            out.fill(from, time, &self.value);
        }
        if let Some(value) = value {
            self.value = value;
        }
    }

    /// Holds any column's samples, without a fast path. A gap may hide any change, so a signal is
    /// unknown from the start of a gap until the first sample after it.
    pub fn follow(
        &mut self,
        source: Source,
        column: &Column,
        time_of: impl Fn(u32) -> Time,
        losses: &Losses,
        from: Time,
        out: &mut Series,
    ) {
        let mut gaps = losses.gaps.iter().peekable();
        let mut lost_until = losses.earlier_until;
        for (index, &row) in column.rows.iter().enumerate() {
            while let Some(gap) = gaps.next_if(|gap| gap.row <= row) {
                self.set(gap.from, Some(Value::UNKNOWN), from, out);
                lost_until = lost_until.max(gap.until);
            }
            let time = time_of(row);
            if time < lost_until {
                continue;
            }
            let (value, max_age) = match source {
                Source::Values(_, max_age) => (column.values.get(index), max_age),
                _ => (Value::from_integer(time.into()), FOREVER),
            };
            self.set(time, Some(value), from, out);
            self.stale_at = (time + 1).saturating_add(max_age);
        }
        for gap in gaps {
            self.set(gap.from, Some(Value::UNKNOWN), from, out);
        }
    }
}

/// Holds samples that neither go stale nor meet a gap. Flags and modes mostly repeat, so it only
/// looks for their changes.
pub(super) fn hold_changes(
    rows: &[u32],
    values: &[Value],
    time_of: impl Fn(u32) -> Time,
    held: &mut Held,
    from: Time,
    out: &mut Series,
) {
    let mut previous = None;
    for (&row, value) in rows.iter().zip(values) {
        let is_repeat = match (previous, value) {
            (Some(&Value::Bool(before)), &Value::Bool(flag)) => before == flag,
            (previous, value) => previous == Some(value),
        };
        if !is_repeat {
            held.set(time_of(row), Some(value.clone()), from, out);
            previous = Some(value);
        }
    }
}

/// Returns the index of each value that differs from the one before, if all are booleans. The loop
/// has no branch to mispredict.
pub(super) fn changes_of_flags(values: &[Value]) -> Option<Vec<u32>> {
    let &Value::Bool(mut previous) = values.first()? else {
        return None;
    };
    let mut changes = vec![0; values.len()];
    let mut count = 0;
    for (value, index) in values.iter().zip(0..) {
        let &Value::Bool(flag) = value else {
            return None;
        };
        changes[count] = index;
        count += usize::from(flag != previous);
        previous = flag;
    }
    changes.truncate(count);
    Some(changes)
}

/// Holds booleans that have distinct times, given the indices at which they change.
pub(super) fn hold_flags(
    times: &[Time],
    values: &[Value],
    changes: &[u32],
    held: &mut Held,
    from: Time,
    out: &mut Series,
) {
    // The first interval may join the one before it, or be empty.
    for &index in [0].iter().chain(changes.first()) {
        let index = index as usize;
        held.set(times[index], Some(values[index].clone()), from, out);
    }
    let (Series::Mixed(trace), [_, later @ ..]) = (out, changes) else {
        return;
    };
    let is_true = |index: u32| matches!(values[index as usize], Value::Bool(true));
    let ends = later.iter().map(|&index| times[index as usize]);
    trace.ends.extend(ends);
    let flags = later.iter().map(|&index| Value::Bool(!is_true(index)));
    trace.values.extend(flags);
    held.value = values[values.len() - 1].clone();
}

/// Returns true if few values equal the one before. A few repeats are cheaper kept than dropped,
/// because signals then change at the same instants and combine without a merge.
#[multiversion(targets("x86_64+avx2+bmi2"))]
pub(super) fn seldom_repeats(values: &[f64]) -> bool {
    let later = values.get(1..).unwrap_or_default();
    let pairs = values.iter().zip(later);
    let repeats = pairs.filter(|(value, next)| value.same(next)).count();
    repeats * 8 < later.len()
}

/// Holds samples that have distinct times. Each ends an interval, whatever its value.
#[inline]
pub(super) fn hold_each(
    times: &[Time],
    values: impl Iterator<Item = f64>,
    held: &mut f64,
    from: Time,
    out: &mut Trace<f64>,
) {
    // A sample at the very start replaces the held value, which then lasts for no time.
    if times.first() == Some(&from) {
        out.ends.extend_from_slice(&times[1..]);
    } else {
        out.ends.extend_from_slice(times);
        out.values.push(*held);
    }
    out.values.extend(values);
    *held = out.values.pop().unwrap_or(*held);
}

/// Holds samples, and drops those that repeat a value. The loop writes every sample but moves on
/// only at a change, so that it has no branch to mispredict.
pub(crate) fn hold_numbers(
    samples: impl ExactSizeIterator<Item = (Time, f64)>,
    held: &mut f64,
    from: Time,
    out: &mut Trace<f64>,
) {
    out.ends.resize(samples.len(), 0);
    out.values.resize(samples.len(), 0.0);
    let mut count = 0;
    let mut reach = from;
    let mut previous = *held;
    for (time, value) in samples {
        out.ends[count] = time;
        out.values[count] = previous;
        let is_change = !value.same(&previous) & (time > reach);
        count += usize::from(is_change);
        reach = std::hint::select_unpredictable(is_change, time, reach);
        previous = value;
    }
    *held = previous;
    out.ends.truncate(count);
    out.values.truncate(count);
}
