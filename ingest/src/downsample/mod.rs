//! Downsamples a long run until it is small enough to draw.
//!
//! Downsampling loses only when exactly something happened, never that it did, and loses less the
//! nearer it comes to a *focus*, which is an instant of interest. A [`Curve`] holds a signal's
//! values, and [`Spans`] the intervals in which a condition holds. A [`Resolution`] says how much
//! time either may merge at each place, and [`distribute_budget`] divides a budget among them.

mod curve;
mod intervals;

pub use curve::{Curve, Scale, Stretch};
pub use intervals::Spans;

use crate::model::Time;

/// The most entries that a downsampled series keeps, which is several for each pixel even after
/// zooming in.
const MOST_ENTRIES: usize = 48_000;
/// The entries that one focus costs, for each unit of sharpness: both its sides, over some twenty
/// doublings of the distance.
const COST_OF_SHARPNESS: usize = 14;
const MOST_SHARPNESS: usize = 512;

/// How much time may be merged into one entry, at each place.
#[derive(Clone, Debug, Default)]
pub struct Resolution {
    /// The longest time that is merged anywhere, or 0 if nothing is merged.
    coarsest: Time,
    /// An entry is at least this many times shorter than its distance from a focus. So that many
    /// samples on each side stay exact.
    sharpness: Time,
    foci: Vec<Time>,
}

/// What downsampling has to go by.
#[derive(Clone, Copy)]
pub struct DownsampleHints<'a> {
    /// The length of the run.
    pub length: Time,
    /// The instants of interest, the most important first.
    pub foci: &'a [Time],
    /// The least sharpness, which is at least 2. Foci are left out rather than made less sharp.
    pub least_sharpness: usize,
    /// Whether more foci may come. If not, later samples can be downsampled as they come.
    pub is_open: bool,
}

/// A series that can be downsampled.
pub trait Downsample {
    /// Returns the number of entries.
    fn size(&self) -> usize;

    /// Downsamples the series to about `target` entries.
    fn downsample(&mut self, target: usize, interest: DownsampleHints);
}

/// A series with its weight in a shared budget.
pub struct Claim<'a> {
    pub item: &'a mut dyn Downsample,
    pub weight: usize,
    pub interest: DownsampleHints<'a>,
}

impl Resolution {
    /// Returns the resolution that gives about `target` entries. Half of them go to the run as a
    /// whole, and half to the foci.
    pub fn new(target: usize, interest: DownsampleHints) -> Resolution {
        let half = target.clamp(16, MOST_ENTRIES) / 2;
        let least = interest.least_sharpness;
        let most_foci = (half / (COST_OF_SHARPNESS * least)).max(1);
        let mut foci = interest.foci[..interest.foci.len().min(most_foci)].to_vec();
        let sharpness =
            (half / (COST_OF_SHARPNESS * foci.len().max(1))).clamp(least, MOST_SHARPNESS) as Time;
        foci.sort_unstable();
        Resolution {
            coarsest: interest.length / (half / 2) as Time + 1,
            sharpness,
            foci,
        }
    }

    /// Returns how much time may be merged into one entry at `time`.
    #[inline]
    pub fn at(&self, time: Time) -> Time {
        if self.coarsest == 0 {
            return 0;
        }
        let next = self.foci.partition_point(|&focus| focus < time);
        let neighbours = &self.foci[next.saturating_sub(1)..self.foci.len().min(next + 1)];
        neighbours
            .iter()
            .map(|focus| focus.saturating_sub(time).saturating_abs() / self.sharpness)
            .fold(self.coarsest, Time::min)
    }

    /// Returns the resolution for the samples that have yet to come.
    pub fn hereafter(self, interest: DownsampleHints) -> Resolution {
        if interest.is_open {
            Resolution::default()
        } else {
            self
        }
    }
}

/// Downsamples the largest series, in proportion to their weights, until all fit the budget. One
/// that takes less than its share stays exact. Each is expected to grow by the factor `growth`.
pub fn distribute_budget(mut claims: Vec<Claim>, budget: usize, growth: usize) {
    claims.sort_by_key(|claim| claim.item.size() / claim.weight);
    let mut left = budget;
    let mut weights = claims.iter().map(|claim| claim.weight).sum::<usize>();
    for Claim {
        item,
        weight,
        interest,
    } in claims
    {
        let share = left * weight / weights;
        let size = item.size().saturating_mul(growth);
        let taken = size.min(share);
        if size > share {
            item.downsample(share, interest);
        }
        left -= taken;
        weights -= weight;
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::model::Value;

    #[test]
    fn samples_in_bulk_give_the_curve_that_single_ones_do() {
        let random = &mut StdRng::seed_from_u64(1);
        let values = [1.0, 1.0, 1.0, 2.0, -3.0, f64::NAN];
        let times: Vec<Time> = (0..20_000).map(|index| index / 2 * 7).collect();
        let numbers: Vec<f64> = times
            .iter()
            .map(|_| *values.choose(random).unwrap())
            .collect();
        let interest = DownsampleHints {
            length: 70_000,
            foci: &[30_000],
            least_sharpness: 2,
            is_open: false,
        };
        let mut single = Curve::of_every_sample();
        single.downsample(500, interest);
        let mut bulk = single.clone();
        for (times, numbers) in times.chunks(333).zip(numbers.chunks(333)) {
            bulk.sample_numbers(times, 5, numbers);
            for (time, &number) in times.iter().zip(numbers) {
                single.sample(time + 5, &Value::Number(number));
            }
        }
        assert_eq!(format!("{bulk:?}"), format!("{single:?}"));
        assert!((100..1000).contains(&bulk.size()));
    }

    #[test]
    fn thinning_hides_no_value_and_no_interval_and_is_exact_at_a_focus() {
        for seed in 0..30 {
            let random = &mut StdRng::seed_from_u64(seed);
            let mut clock = 0;
            let mut sample = || {
                clock += random.random_range(900..1100);
                (
                    clock,
                    if random.random_ratio(1, 5000) {
                        1e6
                    } else {
                        random.random_range(0.0..1.0)
                    },
                )
            };
            let samples: Vec<(Time, f64)> = (0..40_000).map(|_| sample()).collect();
            let focus = random.random_range(20..39_980);
            let target = 2000;
            let foci = [samples[focus].0];
            let interest = DownsampleHints {
                length: clock,
                foci: &foci,
                least_sharpness: 16,
                is_open: seed % 2 == 0,
            };
            let mut curve = Curve::default();
            let mut spans = Spans::default();
            for pair in samples.windows(2) {
                curve.sample(pair[0].0, &Value::Number(pair[0].1));
                if pair[0].1 > 0.7 {
                    spans.add(pair[0].0, pair[1].0);
                }
                for item in [&mut curve as &mut dyn Downsample, &mut spans]
                    .into_iter()
                    .filter(|item| item.size() > 2 * target)
                {
                    item.downsample(target, interest);
                }
            }
            assert!(
                curve.size() <= 2 * target && spans.size() <= 2 * target,
                "seed {seed}"
            );
            for (place, &(time, value)) in samples.iter().enumerate().take(samples.len() - 1) {
                let Stretch { low, high, .. } = curve.at(time).unwrap();
                assert!(
                    low <= value && value <= high && (value <= 0.7 || spans.contains(time)),
                    "seed {seed}, at {time}"
                );
                let is_exact = low == high && spans.contains(time) == (value > 0.7);
                assert!(
                    is_exact || place.abs_diff(focus) > 12,
                    "seed {seed}, at {time}"
                );
            }
        }
    }
}
