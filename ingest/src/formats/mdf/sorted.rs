//! The sources that read sorted groups.

use super::clock::MASTER_LATENESS;
use super::frames::{FrameReader, QueuedFrame, SharedBus};
use super::payloads::Payloads;
use super::reorder::Reorder;
use super::signals::{SAMPLE_BYTES, Signals};
use super::table::Table;
use crate::model::batch::is_sorted;
use crate::model::{Batch, Catalog, InputError, Source, Time};
use crate::parse::InputOptions;

/// The wanted signals of one table.
pub(super) struct SignalSource {
    table: Table,
    /// The signals of each of the table's parts.
    signals: Vec<Signals>,
    payloads: Payloads,
    /// How many rows make a batch.
    batch_rows: usize,
    lateness: Time,
    /// Whether a loss makes the signals unknown.
    marks_losses: bool,
    /// The time of the last row that went out without `reorder`.
    given_until: Time,
    /// It is there once the times have been seen to step back.
    reorder: Option<Box<Reorder>>,
}

/// A table, and what is wanted of each of its parts.
pub(super) struct WantedTable {
    pub table: Table,
    pub signals: Vec<Signals>,
    pub payloads: Payloads,
}

/// Returns about how much memory a row of these signals takes in a batch.
pub(super) fn row_bytes(signals: &[Signals]) -> usize {
    SAMPLE_BYTES + signals.iter().map(Signals::sample_bytes).sum::<usize>()
}

impl SignalSource {
    pub fn new(wanted: WantedTable, chunk_bytes: usize, options: &InputOptions) -> SignalSource {
        let WantedTable {
            mut table,
            signals,
            payloads,
        } = wanted;
        for (part, signals) in signals.iter().enumerate() {
            table.read_only(part, signals.channels());
        }
        let row_bytes = row_bytes(&signals);
        table.set_chunk_bytes(chunk_bytes, row_bytes);
        let lateness = options.max_lateness.unwrap_or(MASTER_LATENESS);
        let is_disorder_expected = options.max_lateness.is_some_and(|lateness| lateness > 0);
        SignalSource {
            table,
            signals,
            payloads,
            batch_rows: (chunk_bytes / row_bytes).max(1),
            lateness,
            marks_losses: !options.keeps_misplaced_values,
            given_until: Time::MIN,
            reorder: is_disorder_expected.then(|| Box::new(Reorder::new(lateness, 0, Time::MIN))),
        }
    }

    /// Appends a chunk of records to the batch, and returns true if more follow.
    fn decode(&mut self, batch: &mut Batch) -> Result<bool, InputError> {
        let count = self.table.fill();
        let times = &self.table.times;
        let last = batch.times.last().copied().unwrap_or(self.given_until);
        if self.reorder.is_none()
            && !(is_sorted(times) && times.first().is_none_or(|&first| first >= last))
        {
            self.reorder = Some(Box::new(Reorder::new(self.lateness, 0, self.given_until)));
        }
        let first_row = batch.times.len();
        batch.times.extend_from_slice(&times[..count]);
        for (part, signals) in self.signals.iter().enumerate() {
            let records = self.table.records(part, count);
            signals.decode(&records, first_row, &mut self.payloads, batch);
        }
        let missing = self.payloads.take_loss();
        (batch.losses).extend(missing.map(|loss| loss.after(times.first().copied())));

        let sequel = self.table.consume(count)?;
        if let Some(loss) = sequel.loss {
            // Other groups go on, and must not be compared with values that have gone stale.
            if let Some(time) = loss.after.filter(|_| self.marks_losses) {
                let row = batch.push_row(time);
                (self.signals.iter()).for_each(|signals| signals.forget(row, batch));
            }
            batch.losses.push(loss);
        }
        Ok(sequel.has_more)
    }
}

impl Source for SignalSource {
    fn read(&mut self, _: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let mut outcome = Ok(true);
        while outcome == Ok(true) && 2 * batch.times.len() < self.batch_rows {
            outcome = self.decode(batch);
        }
        if let Some(reorder) = &mut self.reorder {
            return reorder.pass(batch, outcome);
        }
        self.given_until = batch.times.last().copied().unwrap_or(self.given_until);
        outcome
    }
}

/// The CAN frames of all sorted groups.
pub(super) struct FrameSource {
    /// The groups that have not ended.
    pub groups: Vec<FrameGroup>,
    pub payloads: Payloads,
    pub bus: SharedBus,
    pub queue: Vec<QueuedFrame>,
    pub reorder: Reorder,
}

pub(super) struct FrameGroup {
    pub table: Table,
    pub reader: FrameReader,
}

impl FrameSource {
    /// Queues more frames from the groups that are furthest behind.
    fn fill_queue(&mut self, batch: &mut Batch) -> Result<(), InputError> {
        // The queue is sorted each time, so it has to grow by enough to pay for that.
        let enough = self.queue.len() * 3 / 2;
        while self.queue.len() <= enough
            && let Some(index) =
                (0..self.groups.len()).min_by_key(|&index| self.groups[index].table.clock.latest)
        {
            let FrameGroup { table, reader } = &mut self.groups[index];
            let count = table.fill();
            let (records, times) = (table.records(0, count), &table.times[..count]);
            reader.read(
                &records,
                times,
                &mut self.payloads,
                &mut self.queue,
                &mut batch.losses,
            );
            let sequel = table.consume(count)?;
            if let Some(loss) = sequel.loss {
                self.bus.borrow_mut().decoder.lose_frames();
                batch.losses.push(loss);
            }
            if !sequel.has_more {
                self.groups.remove(index);
            }
        }
        Ok(())
    }
}

impl Source for FrameSource {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let filled = self.fill_queue(batch);
        let next_times = self.groups.iter().map(|FrameGroup { table, .. }| {
            (table.times.first().copied().or(table.clock.latest)).unwrap_or(Time::MIN)
        });
        let through = next_times
            .min()
            .filter(|_| filled.is_ok())
            .unwrap_or(Time::MAX);
        let decoded = (self.bus.borrow_mut()).decode(&mut self.queue, through, catalog, batch);
        let outcome = filled.and(decoded).map(|()| !self.groups.is_empty());
        self.reorder.pass(batch, outcome)
    }
}
