//! Notices a signal that starts late or falls silent. Its last value holds meanwhile, which can hide a dead sensor.

use invigil_ingest::{Time, format_duration, format_time};
use serde::{Deserialize, Serialize};

/// Fewer samples than this show no usual interval.
const ENOUGH_SAMPLES: u64 = 5;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cadence {
    /// Those at one instant count once.
    samples: u64,
    first: Time,
    last: Time,
    /// The longest interval between samples, and its start.
    longest: (Time, Time),
}

impl Cadence {
    pub fn add(&mut self, mut times: impl Iterator<Item = Time>) {
        if self.samples == 0 {
            let Some(first) = times.next() else { return };
            *self = Cadence { samples: 1, first, last: first, longest: (0, first) };
        }
        let Cadence { mut samples, mut last, mut longest, .. } = *self;
        for time in times {
            if time - last > longest.0 {
                longest = (time - last, last);
            }
            samples += u64::from(time > last);
            last = time;
        }
        (self.samples, self.last, self.longest) = (samples, last, longest);
    }

    pub fn has_begun(&self) -> bool {
        self.samples > 0
    }

    /// The mean interval, leaving out the longest.
    fn usual_interval(&self) -> Option<Time> {
        (self.samples >= ENOUGH_SAMPLES).then(|| (self.last - self.first - self.longest.0) / (self.samples as Time - 2))
    }

    /// With a `max_age`, the rules say themselves how long a silence may be.
    pub fn warnings(&self, name: &str, has_max_age: bool, (start, end): (Time, Time)) -> Vec<String> {
        let usual = self.usual_interval();
        // Among n intervals of a signal that comes at random, the longest is about ln n times the mean.
        let unusual = usual.map(|usual| usual.saturating_mul(self.samples.ilog2().max(10).into()));
        let (delay, mut warnings) = (self.first - start, Vec::new());
        let is_late = (delay > (end - start) / 10 && Some(delay / 2) >= usual) || unusual.is_some_and(|unusual| delay > unusual);
        if self.samples > 0 && is_late {
            warnings.push(format!("`{name}` starts late: its first sample comes {} into the run", format_duration(delay)));
        }
        let (silence, since) = self.longest.max((end - self.last, self.last));
        if let Some(usual) = usual.filter(|_| Some(silence) > unusual && !has_max_age) {
            let step = 10i64.pow(usual.max(1).ilog10().saturating_sub(1));
            warnings.push(format!(
                "`{name}` is silent for {} from {}, though it usually comes every {}; its last value is held meanwhile",
                format_duration(silence),
                format_time(since),
                format_duration((usual + step / 2) / step * step),
            ));
        }
        warnings
    }
}
