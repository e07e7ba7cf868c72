//! The columns that checks with `per` read, and which kinds of record those have come in.

use invigil_ingest::{EventId, SignalId};
use serde::{Deserialize, Serialize};

/// The owner of a row that has no key.
pub(super) const EVERY_SUBSTREAM: u32 = u32::MAX;

/// The owner of a row whose key is broken.
pub(super) const NO_SUBSTREAM: u32 = EVERY_SUBSTREAM - 1;

/// The columns and the events that one `per` needs.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// For each part of the key, the columns that may hold it.
    pub key: Vec<Vec<SignalId>>,
    /// The columns that the substreams read.
    pub columns: Vec<SignalId>,
    pub events: Vec<EventId>,
    /// The columns of lists whose elements are each a record of their own.
    pub per_element: Vec<SignalId>,
}

/// The kinds of record that one column or event has come in.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub with_key: bool,
    pub without_key: bool,
    /// Whether a record had a NaN in its key, or only some of the key's parts.
    pub with_broken_key: bool,
}

impl Seen {
    #[inline]
    pub(super) fn add(&mut self, substream: u32) {
        self.without_key |= substream == EVERY_SUBSTREAM;
        self.with_broken_key |= substream == NO_SUBSTREAM;
        self.with_key |= substream < NO_SUBSTREAM;
    }

    /// Returns true if some record may belong to a key that it does not name.
    pub fn is_mixed(self) -> bool {
        self.with_broken_key || (self.with_key && self.without_key)
    }
}
