//! When a formula is ready, and when it is starting up.

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use super::Wire;
use crate::engine::feed::Feed;
use crate::engine::series::Series;
use crate::engine::trace::{Levels, Piecewise};
use crate::formula::FOREVER;
use crate::level::Level;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Readiness {
    pub after_start: Time,
    /// Each source, and how long after its first sample the formula is ready.
    pub after_signals: Vec<(usize, Time)>,
}

impl Readiness {
    /// When it becomes ready, or the end of the stretch if that comes first.
    fn ready_at(&self, feed: &Feed) -> Time {
        let sources = &feed.onsets.sources;
        let signals = self.after_signals.iter().map(|&(place, delay)| sources[place].1.unwrap_or(FOREVER).saturating_add(delay));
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
        for &(place, _) in self.after_signals.iter().filter(|_| ready_at > feed.from) {
            let expected_from = feed.onsets.sources[place].1.into_iter().chain(feed.onsets.first_gap).min().unwrap_or(FOREVER);
            let (series, mut start) = (&feed.sources[place], feed.from);
            if matches!(series, Series::Numbers(numbers) if !numbers.values.iter().fold(false, |any, number| any | number.is_nan()))
            {
                continue;
            }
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

/// True from `delay` after the first instant at which a condition is not false.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Latch {
    pub wire: Wire,
    pub delay: Time,
    pub true_from: Option<Time>,
}

impl Latch {
    pub(super) fn step(&mut self, operand: &Levels, from: Time, out: &mut Levels) {
        let Some(until) = operand.reach() else { return };
        if self.true_from.is_none() {
            let first = operand.values.iter().position(|&level| !self.wire.read(level).is_false());
            let start = first.map(|first| first.checked_sub(1).map_or(from, |before| operand.ends[before]));
            self.true_from = start.map(|start| start.saturating_add(self.delay));
        }
        out.fill(from, self.true_from.unwrap_or(until).min(until), Level::FALSE);
        out.fill(from, until, Level::TRUE);
    }
}
