//! Adds records and gaps to a batch, and only counts the records that hold nothing wanted.

use crate::model::time::SECOND;
use crate::model::{Batch, Catalog, Event, EventId, Gap, Time};

/// Even unwanted records get a row this often, so that the run's clock moves.
const CLOCK_STEP: Time = SECOND / 10;

/// Where names and records go.
pub(crate) struct Output<'a> {
    pub catalog: &'a mut Catalog,
    pub batch: &'a mut Batch,
}

pub(super) struct Rows {
    may_leave_unlisted: bool,
    /// How far a row may lie before the latest.
    lateness: Time,
    /// The time of the earliest record.
    earliest: Time,
    /// The time of the latest record, with a row or without.
    latest: Time,
    /// The time of the latest row.
    latest_listed: Time,
    /// The event of the latest record, if that has neither been listed nor counted. It gets a row
    /// if it turns out to be the run's last.
    pending: Option<EventId>,
}

impl Rows {
    pub fn new(lateness: Time, may_leave_unlisted: bool) -> Rows {
        Rows {
            may_leave_unlisted,
            lateness,
            earliest: Time::MAX,
            latest: Time::MIN,
            latest_listed: Time::MIN,
            pending: None,
        }
    }

    /// Adds a record, and returns its row if it gets one. A wanted record always does.
    #[inline]
    pub fn add(
        &mut self,
        time: Time,
        event: EventId,
        is_wanted: bool,
        batch: &mut Batch,
    ) -> Option<u32> {
        let is_latest = time > self.latest;
        if is_latest {
            self.latest = time;
            batch.unlisted += u64::from(self.pending.take().is_some());
        }
        let moves_clock = time < self.earliest || time - CLOCK_STEP >= self.latest_listed;
        if is_wanted || moves_clock || !self.may_leave_unlisted {
            self.earliest = self.earliest.min(time);
            self.latest_listed = self.latest_listed.max(time);
            return Some(list(time, event, batch));
        }
        if is_latest {
            self.pending = Some(event);
        } else {
            batch.unlisted += 1;
        }
        None
    }

    /// Starts a row that is no record, at `time` or as soon after it as a row can still be sorted.
    /// Returns `None` if that is not before `until`.
    pub fn add_mark(&mut self, time: Time, until: Time, batch: &mut Batch) -> Option<u32> {
        let time = time.max(self.latest.saturating_sub(self.lateness));
        (time < until).then(|| batch.push_row(time))
    }

    pub fn add_gap(&mut self, from: Time, until: Time, batch: &mut Batch) {
        if let Some(row) = self.add_mark(from, until, batch) {
            batch.gaps.push(Gap { row, until });
        }
    }

    /// Returns the time from the earliest record to the latest.
    pub fn duration(&self) -> Time {
        self.latest.saturating_sub(self.earliest)
    }

    pub fn finish(&mut self, batch: &mut Batch) {
        if let Some(event) = self.pending.take() {
            list(self.latest, event, batch);
        }
    }
}

#[inline]
fn list(time: Time, name: EventId, batch: &mut Batch) -> u32 {
    let row = batch.push_row(time);
    batch.events.push(Event { row, name });
    row
}
