//! The columns by which a decoder says that a record lacks a signal.

use invigil_ingest::{Batch, SignalId};
use serde::{Deserialize, Serialize};

/// A column whose samples say that a record lacks some signal.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Marker {
    /// A column that has a sample wherever the signal, or what it is a part of, is absent.
    Absent(SignalId),
    /// The length of a list, and the index of the element that the signal is, or is in.
    Length(SignalId, usize),
}

impl Marker {
    pub fn column(self) -> SignalId {
        let (Marker::Absent(column) | Marker::Length(column, _)) = self;
        column
    }

    /// Returns the rows that lack the signal.
    pub fn absences(self, batch: &Batch) -> impl Iterator<Item = u32> {
        let samples = batch.column(self.column()).samples();
        samples.filter_map(move |(row, value)| match self {
            Marker::Absent(_) => Some(row),
            Marker::Length(_, index) => {
                (value.is_unknown() || value.to_f64()? <= index as f64).then_some(row)
            }
        })
    }
}
