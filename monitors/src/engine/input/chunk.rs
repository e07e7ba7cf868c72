//! One stretch of the run, as the operators see it.

use invigil_ingest::{EventId, SignalId, Time, Value};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::progress::Ending;
use super::sources::{FirstSamples, LOST};
use super::ties::Tie;
use crate::engine::data::series::Series;
use crate::engine::data::time_span::TimeSpan;
use crate::engine::data::trace::Piecewise;
use crate::limits::StateLimits;

/// Values that may be absent: a record's fields, or what an instance has bound.
pub(crate) type Slots = SmallVec<[Option<Value>; 2]>;

/// Returns this many absent values.
#[inline(always)]
pub(crate) fn empty_slots(count: usize) -> Slots {
    if count <= 2 {
        Slots::from_buf_and_len([None, None], count)
    } else {
        Slots::from_elem(None, count)
    }
}

/// A record of an event, with the fields that the rules read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub time: Time,
    /// The record's position in the run, counted from 1.
    pub order: u64,
    pub name: EventId,
    pub fields: Slots,
}

/// The series and the records from `from` up to `until`. No further record can change them.
#[derive(Clone, Copy)]
pub(crate) struct Chunk<'a> {
    /// The time on the log's own clock that the instants count from.
    pub origin: Time,
    pub from: Time,
    pub until: Time,
    /// This is set in the last chunk, where every operator must bring its output up to `until`.
    pub ending: Option<Ending>,
    /// The length of the run, if it is complete. The chunk is then its last instant.
    pub length: Option<Time>,
    /// A series for each source.
    pub sources: &'a [Series],
    pub records: &'a [Record],
    /// The ties, in the order of their signals and then of their times.
    pub ties: &'a [Tie],
    /// The bound values of the instance that a slice is run for. It is empty for any other graph.
    pub captures: &'a [Option<Value>],
    pub first_samples: &'a FirstSamples,
    pub limits: StateLimits,
}

impl<'a> Chunk<'a> {
    pub fn ties_of(&self, signal: SignalId) -> &'a [Tie] {
        let later = &self.ties[self.ties.partition_point(|tie| tie.signal < signal)..];
        &later[..later.partition_point(|tie| tie.signal == signal)]
    }

    /// Returns a span that covers the gaps in this chunk.
    pub fn gaps(&self) -> TimeSpan {
        let lost = &self.sources[LOST];
        let mut gaps = TimeSpan::default();
        let mut start = self.from;
        for (index, &end) in lost.ends().iter().enumerate() {
            if *lost.get(index) != Value::Number(0.0) {
                gaps.cover(TimeSpan::of(start, end));
            }
            start = end;
        }
        gaps
    }
}
