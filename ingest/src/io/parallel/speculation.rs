//! Decodes a piece before its turn, and says on what conditions the result holds.

use std::sync::Arc;

use crate::model::decoder::{DecoderState, Forkable};
use crate::model::{Batch, Catalog};

/// A copy of the decoder and of its catalog, from which each thread makes its own.
pub(super) struct DecoderTemplate {
    pub decoder: Box<dyn Forkable>,
    pub catalog: Catalog,
}

/// The states of a copy of the decoder before and after it decoded a piece.
pub(super) struct Speculation {
    before: DecoderState,
    after: DecoderState,
}

impl Speculation {
    /// Returns true if a decoder in that state would have given the same records.
    pub fn holds_from(&self, state: &DecoderState, records: &Batch) -> bool {
        // A time of day is read as near to the latest time, so the copy must not have been beyond
        // the decoder.
        self.before.learnt_settings == state.learnt_settings
            && self.before.latest <= state.latest
            && records
                .times
                .first()
                .is_some_and(|&first| state.latest <= first)
    }

    /// Moves the decoder past the piece.
    pub fn apply(&self, decoder: &mut dyn Forkable) {
        decoder.skip(self.after.line - self.before.line, self.after.latest);
    }
}

/// One thread's copy of the decoder.
#[derive(Default)]
pub(super) struct SpeculativeDecoder {
    /// The template that the copy was made from.
    origin: Option<Arc<DecoderTemplate>>,
    /// The copy, until it meets anything new, which the decoder itself must learn or report.
    copy: Option<DecoderTemplate>,
}

impl SpeculativeDecoder {
    /// Decodes `bytes` into `batch`. Returns `None` if the decoder itself must read them.
    pub fn speculation(
        &mut self,
        template: Arc<DecoderTemplate>,
        bytes: &[u8],
        batch: &mut Batch,
    ) -> Option<Speculation> {
        let is_current = self
            .origin
            .as_ref()
            .is_some_and(|origin| Arc::ptr_eq(origin, &template));
        if !is_current {
            self.copy = Some(DecoderTemplate {
                decoder: template.decoder.fork(),
                catalog: template.catalog.clone(),
            });
            self.origin = Some(template);
        }

        let mut copy = self.copy.take()?;
        let before = copy.decoder.decoder_state()?;
        let revision = copy.catalog.revision();
        batch.clear();
        let used = copy
            .decoder
            .decode(bytes, false, &mut copy.catalog, batch)
            .ok()?;
        let after = copy.decoder.decoder_state()?;

        let has_learnt =
            after.learnt_settings != before.learnt_settings || copy.catalog.revision() != revision;
        let is_ordinary = used == bytes.len()
            && batch.losses.is_empty()
            && batch.notes.is_empty()
            && batch.untimed.is_empty();
        if has_learnt || !is_ordinary {
            return None;
        }
        self.copy = Some(copy);
        Some(Speculation { before, after })
    }
}
