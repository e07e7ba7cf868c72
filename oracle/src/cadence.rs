//! Notices a signal that starts late or falls silent. Its last value holds meanwhile, which can hide a dead sensor.

use invigil_ingest::{Time, format_duration, format_time};
use serde::{Deserialize, Serialize};

/// Fewer samples than this show a usual interval only if they are evenly spaced, and two never do.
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

/// The first instant at which a sample no longer holds.
pub(crate) fn stale_at(sampled: Time, max_age: Time) -> Time {
    sampled.saturating_add(1).saturating_add(max_age)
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

    pub fn latest(&self) -> Option<Time> {
        self.has_begun().then_some(self.last)
    }

    /// The mean interval, leaving out the longest.
    fn usual_interval(&self) -> Option<Time> {
        let usual = (self.samples > 2).then(|| (self.last - self.first - self.longest.0) / (self.samples as Time - 2))?;
        (self.samples >= ENOUGH_SAMPLES || self.longest.0 - usual <= usual / 4).then_some(usual)
    }

    /// The longest interval that is no surprise.
    fn unusual_interval(&self) -> Option<Time> {
        // Among n intervals of a signal that comes at random, the longest is about ln n times the mean.
        self.usual_interval().map(|usual| usual.saturating_mul(self.samples.ilog2().max(10).into()))
    }

    /// Its length and its start, in a run that goes on until `end`.
    fn longest_silence(&self, end: Time) -> (Time, Time) {
        self.longest.max((end - self.last, self.last))
    }

    /// The longest interval in which the signal was older than `max_age`, up to and including `end`.
    pub fn longest_staleness(&self, max_age: Time, end: Time) -> Option<(Time, Time)> {
        let (silence, since) = self.longest_silence(end.saturating_add(1));
        Some((stale_at(since, max_age), since + silence)).filter(|(from, until)| self.has_begun() && from < until)
    }

    pub fn late_start_warning(&self, name: &str, (start, end): (Time, Time)) -> Option<String> {
        let delay = self.first - start;
        let is_late = (delay > (end - start) / 10 && Some(delay / 2) >= self.usual_interval())
            || self.unusual_interval().is_some_and(|unusual| delay > unusual);
        (self.has_begun() && is_late)
            .then(|| format!("`{name}` starts late: its first sample comes {} into the run", format_duration(delay)))
    }

    /// Its times, and `end`, count from `origin`.
    pub fn silence_warning(&self, name: &str, origin: Time, end: Time) -> Option<String> {
        let (silence, since) = self.longest_silence(end);
        let usual = self.usual_interval().filter(|_| Some(silence) > self.unusual_interval())?;
        let step = 10i64.pow(usual.max(1).ilog10().saturating_sub(1));
        Some(format!(
            "`{name}` is silent for {} from {}, though it usually comes every {}; its last value is held meanwhile",
            format_duration(silence),
            format_time(origin.saturating_add(since)),
            format_duration((usual + step / 2) / step * step),
        ))
    }
}
