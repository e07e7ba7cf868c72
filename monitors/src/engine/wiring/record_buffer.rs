//! Holds records until the series that they are judged against have caught up with them.

use invigil_ingest::{EventId, Time, Value};
use serde::{Deserialize, Serialize};

use super::{Operand, View};
use crate::engine::data::backlog::Backlog;
use crate::engine::data::error::{Cause, UnlocatedError};
use crate::engine::data::series::Series;
use crate::engine::data::term::Context;
use crate::engine::input::chunk::Record;
use crate::engine::input::sources::LOST;
use crate::limits::StateLimits;

/// The backlogs of some series that are read instant by instant. The first is [`LOST`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inputs {
    operands: Vec<Operand>,
    pub series: Vec<Backlog<Series>>,
}

impl Inputs {
    pub fn new(operands: Vec<Operand>) -> Inputs {
        Inputs {
            series: vec![Backlog::default(); operands.len()],
            operands,
        }
    }

    /// Takes in the latest chunk, and returns the lowest of the inputs' watermarks.
    pub fn receive(&mut self, view: &View) -> Time {
        for (operand, series) in self.operands.iter().zip(&mut self.series) {
            series.push(view.series(*operand));
        }
        self.reach()
    }

    pub fn reach(&self) -> Time {
        self.series
            .iter()
            .map(|series| series.reach)
            .min()
            .unwrap_or(0)
    }

    pub fn forget_before(&mut self, time: Time) {
        for series in &mut self.series {
            series.forget_before(time);
        }
    }

    pub fn waiting(&self) -> usize {
        self.series.iter().map(Backlog::waiting).sum()
    }
}

/// Buffers records and inputs, and releases them as frames.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RecordBuffer {
    inputs: Inputs,
    /// The events whose records are kept.
    events: Vec<EventId>,
    records: Vec<Record>,
    /// How many of `records` have been released. They are removed in bulk.
    released: usize,
    /// The start of the next frame.
    from: Time,
}

/// A stretch in which the records and every input are known. It may include records of other
/// events.
pub(crate) struct Frame<'a> {
    pub from: Time,
    pub until: Time,
    pub records: &'a [Record],
    pub inputs: &'a [Backlog<Series>],
}

/// Whether an instant lies in a gap.
pub(crate) struct LossState {
    pub is_lost: bool,
    /// The instant at which that changes, or the end of the frame.
    pub until: Time,
}

impl RecordBuffer {
    pub fn new(operands: Vec<Operand>, events: Vec<EventId>) -> RecordBuffer {
        RecordBuffer {
            inputs: Inputs::new(operands),
            events,
            records: Vec::new(),
            released: 0,
            from: 0,
        }
    }

    /// Takes in the latest chunk, and hands `work` a frame of all that is ready and comes before
    /// `cap`.
    pub fn release<T>(&mut self, view: &View, cap: Time, work: impl FnOnce(&Frame) -> T) -> T {
        let until = self.receive(view).min(cap);
        self.release_received(view, until, work)
    }

    /// Does the first half of [`RecordBuffer::release`], and returns the inputs' watermark.
    pub fn receive(&mut self, view: &View) -> Time {
        self.inputs.receive(view)
    }

    /// Does the second half, and hands `work` the frame that ends at `until`.
    pub fn release_received<T>(
        &mut self,
        view: &View,
        until: Time,
        work: impl FnOnce(&Frame) -> T,
    ) -> T {
        let until = until.max(self.from);
        let mut records = view.chunk.records;
        if !self.records.is_empty() || until < view.chunk.until {
            let wanted = records
                .iter()
                .filter(|record| self.events.contains(&record.name));
            self.records.extend(wanted.cloned());
            let ready = self.records.partition_point(|record| record.time < until);
            records = &self.records[self.released..ready];
            self.released = ready;
        }
        let result = work(&Frame {
            from: self.from,
            until,
            records,
            inputs: &self.inputs.series,
        });

        if self.released * 2 >= self.records.len() {
            self.records.drain(..std::mem::take(&mut self.released));
        }
        self.inputs.forget_before(until);
        self.from = until;
        result
    }

    pub fn check_size(&self, limits: StateLimits) -> Result<(), UnlocatedError> {
        if self.records.len() - self.released > limits.entries {
            Err(UnlocatedError::new(
                self.from,
                Cause::TooManyRecords(limits.entries),
            ))
        } else if self.inputs.waiting() > limits.intervals {
            Err(UnlocatedError::new(
                self.from,
                Cause::TooManyIntervals(limits.intervals),
            ))
        } else {
            Ok(())
        }
    }
}

impl<'a> Frame<'a> {
    #[inline]
    pub fn context(
        &self,
        time: Time,
        fields: &'a [Option<Value>],
        captures: &'a [Option<Value>],
    ) -> Context<'a> {
        Context {
            inputs: self.inputs,
            time,
            fields,
            captures,
            cursors: &[],
        }
    }

    /// Returns whether events are being lost at `time`.
    #[inline]
    pub fn loss_at(&self, time: Time) -> LossState {
        let lost = &self.inputs[LOST].held;
        LossState {
            is_lost: *lost.at(time) != Value::Number(0.0),
            until: lost.next_change(time).min(self.until),
        }
    }
}
