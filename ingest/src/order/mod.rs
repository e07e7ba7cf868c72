//! Puts records that were written out of time order back in it, in bounded memory.
//!
//! A [`Sorter`] holds records until the *watermark*, below which no more can come, has passed them.
//! [`Reordered`] serves text logs, whose watermark trails the latest time by a fixed lateness.
//! [`Timeline`] serves binary logs, in which it must first decide which times to believe.
//! [`Interleaved`] serves files that keep each group of signals apart, and in order.

mod interleaved;
mod sorter;
mod timeline;

pub(crate) use interleaved::Interleaved;
pub(crate) use sorter::Sorter;
pub(crate) use timeline::{LATENESS, NO_TIME, TimeOrigin, Timeline};

use crate::model::{Batch, Catalog, Decoder, InputError, Time};

/// Wraps a decoder whose clock lets records be at most `lateness` late.
pub(crate) struct Reordered {
    decoder: Box<dyn Decoder>,
    lateness: Time,
    unsorted: Batch,
    sorter: Sorter,
}

impl Reordered {
    pub fn new(decoder: Box<dyn Decoder>, lateness: Time) -> Reordered {
        Reordered {
            decoder,
            lateness,
            unsorted: Batch::default(),
            sorter: Sorter::default(),
        }
    }
}

impl Decoder for Reordered {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        self.unsorted.clear();
        let result = self
            .decoder
            .decode(bytes, at_end, catalog, &mut self.unsorted);
        batch.take_remarks(&mut self.unsorted);
        self.sorter.push(&self.unsorted, |_| true);
        let through = if at_end || result.is_err() {
            Time::MAX
        } else {
            self.sorter.latest().saturating_sub(self.lateness)
        };
        self.sorter.release(through, batch)?;
        result
    }
}
