//! When a formula is ready, and when it is starting up.

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use crate::engine::feed::{Feed, LOST};
use crate::engine::trace::{Levels, Piecewise};
use crate::formula::FOREVER;
use crate::level::Level;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Readiness {
    pub after_start: Time,
    /// Each signal, and how long after its first sample the formula is ready.
    pub after_signals: Vec<(usize, Time)>,
}

impl Readiness {
    /// When it becomes ready, or the end of the stretch if that comes first.
    fn ready_at(&self, feed: &Feed) -> Time {
        let first_samples = &feed.onsets.first_samples;
        let signals =
            self.after_signals.iter().map(|&(slot, delay)| first_samples[slot].unwrap_or(FOREVER).saturating_add(delay));
        signals.fold(self.after_start, Time::max).min(feed.until)
    }

    pub(super) fn ready(&self, feed: &Feed, out: &mut Levels) {
        out.fill(feed.from, self.ready_at(feed), Level::FALSE);
        out.fill(feed.from, feed.until, Level::TRUE);
    }

    /// True before it is ready, except where one of its signals is NaN or lost.
    pub(super) fn starting_up(&self, feed: &Feed, out: &mut Levels) {
        let ready_at = self.ready_at(feed);
        let mut exceptions = vec![(ready_at, feed.until)];
        for &(slot, _) in self.after_signals.iter().filter(|_| ready_at > feed.from) {
            let expected_from = feed.onsets.first_samples[slot].into_iter().chain(feed.onsets.first_gap).min().unwrap_or(FOREVER);
            let (series, mut start) = (&feed.sources[LOST + 1 + slot], feed.from);
            for (index, &end) in series.ends().iter().enumerate() {
                if end > expected_from && series.get(index).is_unknown() {
                    exceptions.push((start.max(expected_from), end));
                }
                start = end;
            }
        }
        exceptions.sort_unstable();
        for (start, end) in exceptions {
            out.fill(feed.from, start, Level::TRUE);
            out.fill(feed.from, end, Level::FALSE);
        }
    }
}
