//! The values that a signal may have at each time: the good runs' envelope, widened by the tolerances.

use std::collections::VecDeque;

use foldhash::HashMap;
use invigil_ingest::{Time, Value};

use super::abstraction::Tolerance;
use super::is_same;
use crate::cadence;

#[derive(Debug)]
pub(crate) struct Tube {
    /// Each holds until the next. The first starts at the least time.
    bands: Vec<Band>,
    /// For each value that is no number to measure from, such as text or NaN, the intervals in which it is allowed.
    symbols: HashMap<String, Vec<(Time, Time)>>,
    pub tolerance: Tolerance,
    /// For how long a sample of the run holds, if the abstraction says.
    pub max_age: Option<Time>,
    /// The earliest and the latest of the runs' first samples.
    pub first_samples: (Time, Time),
    /// The runs' samples that another replaced at the same instant, in order.
    pub tied: Vec<(Time, Value)>,
}

/// It is empty if `low` is above `high`.
#[derive(Clone, Copy, Debug)]
struct Band {
    start: Time,
    low: f64,
    high: f64,
}

const EMPTY: Band = Band { start: Time::MIN, low: f64::INFINITY, high: f64::NEG_INFINITY };

/// What the tube says of one value, for a while.
pub(crate) struct Stretch {
    pub until: Time,
    pub is_inside: bool,
    /// The numbers allowed, if there are any.
    pub range: Option<(f64, f64)>,
}

impl Tube {
    /// The numbers that are allowed from each time on.
    pub fn ranges(&self) -> impl Iterator<Item = (Time, Option<(f64, f64)>)> {
        self.bands.iter().map(|band| (band.start, (band.low <= band.high).then_some((band.low, band.high))))
    }

    /// Takes each run's changes.
    pub fn new(runs: &[&[(Time, Value)]], tolerance: Tolerance, max_age: Option<Time>) -> Tube {
        let firsts = || runs.iter().map(|changes| changes[0].0);
        let first_samples = (firsts().min().unwrap_or(0), firsts().max().unwrap_or(0));
        let mut tube =
            Tube { bands: Vec::new(), symbols: HashMap::default(), tolerance, max_age, first_samples, tied: Vec::new() };
        tube.bands = tube.widened(&tube.envelope(runs));
        for changes in runs {
            for (index, (start, value)) in
                changes.iter().enumerate().filter(|(_, (_, value))| tube.number(value).is_none()).collect::<Vec<_>>()
            {
                let end = changes.get(index + 1).map_or(Time::MAX, |(end, _)| end.saturating_add(tolerance.lag));
                tube.symbols.entry(value.to_string()).or_default().push((start.saturating_sub(tolerance.lead), end));
            }
        }
        for intervals in tube.symbols.values_mut() {
            intervals.sort_unstable();
            intervals.dedup_by(|next, kept| {
                kept.1 = if next.0 <= kept.1 { kept.1.max(next.1) } else { kept.1 };
                next.0 <= kept.1
            });
        }
        tube
    }

    pub fn stale_at(&self, sampled: Time) -> Time {
        self.max_age.map_or(Time::MAX, |max_age| cadence::stale_at(sampled, max_age))
    }

    /// A float would blur a 64-bit integer that must match exactly.
    fn number(&self, value: &Value) -> Option<f64> {
        value.to_f64().filter(|number| number.is_finite() && !(self.tolerance.is_exact() && matches!(value, Value::Wide { .. })))
    }

    fn envelope(&self, runs: &[&[(Time, Value)]]) -> Vec<Band> {
        let (mut bands, mut taken, mut numbers) = (Vec::new(), vec![0; runs.len()], Vec::new());
        while let Some(start) = runs.iter().zip(&taken).filter_map(|(changes, &taken)| Some(changes.get(taken)?.0)).min() {
            numbers.clear();
            for (changes, taken) in runs.iter().zip(&mut taken) {
                *taken += usize::from(changes.get(*taken).is_some_and(|(time, _)| *time == start));
                numbers.extend(changes[..*taken].last().and_then(|(_, value)| self.number(value)));
            }
            let (low, high) = numbers.iter().fold((EMPTY.low, EMPTY.high), |(low, high), &it| (it.min(low), it.max(high)));
            bands.push(match self.tolerance.sigmas {
                _ if numbers.is_empty() => Band { start, ..EMPTY },
                Some(sigmas) if numbers.len() > 1 => {
                    let mean = (numbers.iter().sum::<f64>() / numbers.len() as f64).clamp(low, high);
                    let variance = numbers.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (numbers.len() - 1) as f64;
                    let half = self.tolerance.around(mean).max(sigmas * variance.sqrt());
                    Band { start, low: mean - half, high: mean + half }
                }
                _ => Band { start, low: low - self.tolerance.around(low), high: high + self.tolerance.around(high) },
            });
        }
        bands
    }

    /// Each band comes into force `lead` early, and goes out of force `lag` late.
    fn widened(&self, bands: &[Band]) -> Vec<Band> {
        let enters = |index: usize| bands.get(index).map_or(Time::MAX, |band| band.start.saturating_sub(self.tolerance.lead));
        let leaves = |index: usize| bands.get(index + 1).map_or(Time::MAX, |next| next.start.saturating_add(self.tolerance.lag));
        let (mut widened, mut entered, mut left) = (vec![EMPTY], 0, 0);
        let (mut lowest, mut highest) = (VecDeque::<usize>::new(), VecDeque::<usize>::new());
        while let Some(start) = Some(enters(entered).min(leaves(left))).filter(|&start| start < Time::MAX) {
            if enters(entered) == start {
                while lowest.pop_back_if(|other| bands[*other].low >= bands[entered].low).is_some() {}
                while highest.pop_back_if(|other| bands[*other].high <= bands[entered].high).is_some() {}
                lowest.push_back(entered);
                highest.push_back(entered);
                entered += 1;
            }
            if leaves(left) == start {
                lowest.pop_front_if(|oldest| *oldest == left);
                highest.pop_front_if(|oldest| *oldest == left);
                left += 1;
            }
            widened.push(Band { start, low: bands[lowest[0]].low, high: bands[highest[0]].high });
        }
        widened
    }

    /// Whether a sample that another replaces at its instant is like those that the good runs have around then.
    /// `band` must not be ahead of the instant before.
    pub fn admits_tied(&self, value: &Value, time: Time, band: usize) -> bool {
        let stretches = [time.saturating_sub(1), time].map(|time| self.judge(value, time, &mut { band }));
        if stretches.iter().any(|stretch| stretch.is_inside) {
            return true;
        }
        let first = self.tied.partition_point(|&(other, _)| other < time.saturating_sub(self.tolerance.lag));
        let near = self.tied[first..].iter().take_while(|&&(other, _)| other <= time.saturating_add(self.tolerance.lead));
        let Some(number) = self.number(value) else { return near.into_iter().any(|(_, other)| is_same(other, value)) };
        let ranges = near
            .filter_map(|(_, other)| self.number(other))
            .map(|it| (it - self.tolerance.around(it), it + self.tolerance.around(it)));
        let (low, high) =
            ranges.chain(stretches[1].range).fold((EMPTY.low, EMPTY.high), |all, it| (it.0.min(all.0), it.1.max(all.1)));
        (low..=high).contains(&number)
    }

    /// `band` remembers the place from one call to the next, whose time must not be earlier.
    #[inline]
    pub fn judge(&self, value: &Value, time: Time, band: &mut usize) -> Stretch {
        while self.bands.get(*band + 1).is_some_and(|next| next.start <= time) {
            *band += 1;
        }
        let (Band { low, high, .. }, until) = (self.bands[*band], self.bands.get(*band + 1).map_or(Time::MAX, |next| next.start));
        let range = (low <= high).then_some((low, high));
        if let Some(number) = self.number(value) {
            return Stretch { until, is_inside: (low..=high).contains(&number), range };
        }
        let intervals = self.symbols.get(&value.to_string()).map_or(&[][..], Vec::as_slice);
        match intervals.get(intervals.partition_point(|&(_, end)| end <= time)) {
            Some(&(start, end)) if start <= time => Stretch { until: end, is_inside: true, range },
            next => Stretch { until: next.map_or(until, |&(start, _)| start.min(until)), is_inside: false, range },
        }
    }
}
