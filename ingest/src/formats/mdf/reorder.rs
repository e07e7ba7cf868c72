//! Decides how long records that are out of time order wait in the [`Sorter`].

use std::collections::VecDeque;

use super::clock::too_late;
use crate::model::{Batch, InputError, Time};
use crate::order::Sorter;

pub(super) struct Reorder {
    sorter: Sorter,
    lateness: Time,
    /// A record may be later than `lateness` if it comes within this many batches of its place.
    held_batches: usize,
    /// The latest time after each of the last batches.
    milestones: VecDeque<Time>,
    /// The time up to which records may have been given out.
    watermark: Time,
    /// A time before which the source knows that no more records can come.
    pub complete_until: Time,
}

impl Reorder {
    /// `watermark` is the time of the last record that has gone out before.
    pub fn new(lateness: Time, held_batches: usize, watermark: Time) -> Reorder {
        Reorder {
            sorter: Sorter::default(),
            lateness,
            held_batches,
            milestones: VecDeque::new(),
            watermark,
            complete_until: Time::MIN,
        }
    }

    /// Replaces a batch's rows by those whose turn has come. `outcome` is what reading the batch
    /// gave, and is passed on unless a row comes too late.
    pub fn pass(
        &mut self,
        batch: &mut Batch,
        mut outcome: Result<bool, InputError>,
    ) -> Result<bool, InputError> {
        let earliest = batch.times.iter().copied().min();
        if let Some(time) = earliest.filter(|&time| time < self.watermark) {
            outcome = Err(too_late("", time, self.sorter.latest().max(self.watermark)));
        }
        (self.sorter).push(batch, |row| batch.times[row] >= self.watermark);
        let mut remarks = Batch::default();
        remarks.take_remarks(batch);
        batch.clear();
        batch.take_remarks(&mut remarks);

        let latest = self.sorter.latest();
        self.milestones.push_back(latest);
        if self.milestones.len() > self.held_batches
            && let Some(milestone) = self.milestones.pop_front()
        {
            let by_time = latest.saturating_sub(self.lateness);
            self.watermark = self.watermark.max(by_time.min(milestone));
        }
        let complete_until = if outcome == Ok(true) {
            self.complete_until
        } else {
            Time::MAX
        };
        self.watermark = self.watermark.max(complete_until);
        self.sorter.release(self.watermark, batch).and(outcome)
    }
}
