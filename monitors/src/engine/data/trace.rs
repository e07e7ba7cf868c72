//! A value over a stretch of time, as the intervals in which it is constant.

use invigil_ingest::{Time, Value};
use serde::{Deserialize, Serialize};

use crate::values::arithmetic::is_logged_nan;
use crate::values::robustness::Robustness;

/// A piecewise constant function of time. `values[i]` holds from `ends[i - 1]` up to `ends[i]`. The
/// first interval starts where the previous chunk's trace stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trace<T> {
    pub ends: Vec<Time>,
    pub values: Vec<T>,
}

/// The truth and the margin of a condition over time.
pub(crate) type RobustnessTrace = Trace<Robustness>;

/// A value that a trace can hold.
pub(crate) trait Sample: Clone {
    /// Compares as `==` does, except that NaN is the same as itself.
    fn same(&self, other: &Self) -> bool;
}

impl Sample for Robustness {
    #[inline(always)]
    fn same(&self, other: &Robustness) -> bool {
        self == other
    }
}

impl Sample for i64 {
    #[inline(always)]
    fn same(&self, other: &i64) -> bool {
        self == other
    }
}

impl Sample for f64 {
    #[inline(always)]
    fn same(&self, other: &f64) -> bool {
        self.to_bits() == other.to_bits()
    }
}

impl Sample for Value {
    #[inline]
    fn same(&self, other: &Value) -> bool {
        match (self, other) {
            (&Value::Number(ours), &Value::Number(theirs)) if ours.is_nan() && theirs.is_nan() => {
                is_logged_nan(ours) == is_logged_nan(theirs)
            }
            _ => self == other,
        }
    }
}

/// What traces and series have in common, so that a backlog can hold either.
pub(crate) trait Piecewise: Default {
    fn ends(&self) -> &[Time];
    fn append(&mut self, later: &Self);
    /// Replaces `out` with the part from `from` up to `until`.
    fn copy_span(&self, from: Time, until: Time, out: &mut Self);
    /// Removes this many intervals from the front.
    fn drop_first(&mut self, count: usize);

    fn len(&self) -> usize {
        self.ends().len()
    }

    /// Returns the end of the last interval, if there is one.
    fn reach(&self) -> Option<Time> {
        self.ends().last().copied()
    }

    /// Returns the index of the interval that `time` lies in.
    #[inline]
    fn index_at(&self, time: Time) -> usize {
        self.ends().partition_point(|&end| end <= time)
    }

    /// Drops the intervals that end by `time`, but only once there are enough of them to pay for
    /// moving the rest.
    fn forget_before(&mut self, time: Time) {
        let stale = self.index_at(time);
        if stale * 2 >= self.len() {
            self.drop_first(stale);
        }
    }
}

impl<T> Default for Trace<T> {
    fn default() -> Trace<T> {
        Trace {
            ends: Vec::new(),
            values: Vec::new(),
        }
    }
}

impl<T> Trace<T> {
    pub fn clear(&mut self) {
        self.ends.clear();
        self.values.clear();
    }

    /// Returns the end and the value of each interval.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Time, &T)> {
        self.ends.iter().copied().zip(&self.values)
    }

    /// Appends the same intervals to `out`, with the function applied to each value.
    #[inline(always)]
    pub fn map<U: Copy + Default>(&self, out: &mut Trace<U>, mut function: impl FnMut(&T) -> U) {
        for (result, value) in out.make_room(&self.ends).iter_mut().zip(&self.values) {
            *result = function(value);
        }
    }

    /// Maps with a function whose result seldom changes, and joins equal neighbours. Nothing is
    /// written for a stride in which the result stays the same.
    #[inline(always)]
    pub fn map_coalesced<U: Sample + Copy>(&self, out: &mut Trace<U>, function: impl Fn(&T) -> U) {
        const STRIDE: usize = 32;
        for (ends, values) in self.ends.chunks(STRIDE).zip(self.values.chunks(STRIDE)) {
            let first = function(&values[0]);
            // The fold does not stop early, so that it is vectorised.
            let is_constant = values
                .iter()
                .fold(true, |all, value| all & function(value).same(&first));
            if is_constant {
                out.push(ends[ends.len() - 1], first);
            } else {
                for (&end, value) in ends.iter().zip(values) {
                    out.push(end, function(value));
                }
            }
        }
    }

    /// Combines two traces of the same stretch. The usual cases are plain loops that the compiler
    /// vectorises.
    #[inline(always)]
    pub fn zip_map<U: Copy, V: Copy + Default>(
        &self,
        other: &Trace<U>,
        out: &mut Trace<V>,
        mut function: impl FnMut(&T, &U) -> V,
    ) where
        T: Copy,
    {
        match (&self.values[..], &other.values[..]) {
            (_, &[right]) => self.map(out, |left| function(left, &right)),
            (&[left], _) => other.map(out, |right| function(&left, right)),
            _ if self.ends == other.ends => {
                let results = out.make_room(&self.ends).iter_mut();
                for ((result, left), right) in results.zip(&self.values).zip(&other.values) {
                    *result = function(left, right);
                }
            }
            _ => {
                // Writing by index keeps the lengths in registers, as pushing would not.
                let mut count = out.ends.len();
                let most = count + self.ends.len() + other.ends.len();
                out.ends.resize(most, 0);
                out.values.resize(most, V::default());
                let (ends, values) = (&mut out.ends[..most], &mut out.values[..most]);
                self.zip_each(other, |end, left, right| {
                    ends[count] = end;
                    values[count] = function(left, right);
                    count += 1;
                });
                out.ends.truncate(count);
                out.values.truncate(count);
            }
        }
    }

    /// Visits each interval in which two traces of the same stretch are both constant.
    #[inline(always)]
    pub fn zip_each<U>(&self, other: &Trace<U>, mut visit: impl FnMut(Time, &T, &U)) {
        let left_values = &self.values[..self.ends.len()];
        let right_values = &other.values[..other.ends.len()];
        let mut left = 0;
        let mut right = 0;
        while let (Some(&left_end), Some(&right_end)) = (self.ends.get(left), other.ends.get(right))
        {
            visit(
                left_end.min(right_end),
                &left_values[left],
                &right_values[right],
            );
            // Each side advances without a branch, which would be hard to predict.
            left += usize::from(left_end <= right_end);
            right += usize::from(right_end <= left_end);
        }
    }
}

impl<T: Copy + Default> Trace<T> {
    /// Appends intervals, and returns their values to be filled in. A loop inside `extend` would
    /// not be inlined, and so would not be specialised.
    #[inline(always)]
    fn make_room(&mut self, ends: &[Time]) -> &mut [T] {
        let before = self.values.len();
        self.ends.extend_from_slice(ends);
        self.values.resize(before + ends.len(), T::default());
        &mut self.values[before..]
    }
}

impl Trace<f64> {
    /// Returns true if any value is NaN. It does not stop early, so that it is vectorised.
    #[inline]
    pub fn has_nan(&self) -> bool {
        self.values
            .iter()
            .fold(false, |any, number| any | number.is_nan())
    }
}

impl<T: Sample> Trace<T> {
    /// Extends the trace up to `end`, which must lie after its watermark.
    #[inline(always)]
    pub fn push(&mut self, end: Time, value: T) {
        match (self.ends.last_mut(), self.values.last()) {
            (Some(last_end), Some(last)) if last.same(&value) => *last_end = end,
            _ => {
                self.ends.push(end);
                self.values.push(value);
            }
        }
    }

    /// Extends a trace that starts at `from` up to `end`, unless it reaches that far already.
    #[inline(always)]
    pub fn fill(&mut self, from: Time, end: Time, value: T) {
        if end > self.reach().unwrap_or(from) {
            self.push(end, value);
        }
    }
}

impl<T: Sample + Copy> Trace<T> {
    /// Joins neighbours that are the same, with no branch to mispredict.
    #[inline(always)]
    pub fn coalesce(&mut self) {
        let Some(&(mut previous)) = self.values.first() else {
            return;
        };
        // Counting is vectorised, and mostly finds that all are the same, or that none are.
        let changes = self
            .values
            .iter()
            .zip(&self.values[1..])
            .filter(|(value, next)| !value.same(next))
            .count();
        if changes == 0 {
            self.ends.drain(..self.ends.len() - 1);
            self.values.truncate(1);
            return;
        }
        if changes + 1 == self.values.len() {
            return;
        }

        let ends = &mut self.ends[..];
        let values = &mut self.values[..];
        let mut last = 0;
        for index in 1..ends.len().min(values.len()) {
            let value = values[index];
            last += usize::from(!value.same(&previous));
            ends[last] = ends[index];
            values[last] = value;
            previous = value;
        }
        self.ends.truncate(last + 1);
        self.values.truncate(last + 1);
    }
}

impl<T: Sample> Piecewise for Trace<T> {
    #[inline]
    fn ends(&self) -> &[Time] {
        &self.ends
    }

    fn append(&mut self, later: &Trace<T>) {
        if let Some((end, value)) = later.iter().next() {
            self.push(end, value.clone());
            self.ends.extend_from_slice(&later.ends[1..]);
            self.values.extend_from_slice(&later.values[1..]);
        }
    }

    fn copy_span(&self, from: Time, until: Time, out: &mut Trace<T>) {
        out.clear();
        if from < until {
            let first = self.index_at(from);
            let last = self.index_at(until - 1);
            out.ends.extend_from_slice(&self.ends[first..last]);
            out.ends.push(until);
            out.values.extend_from_slice(&self.values[first..=last]);
        }
    }

    fn drop_first(&mut self, count: usize) {
        self.ends.drain(..count);
        self.values.drain(..count);
    }
}
