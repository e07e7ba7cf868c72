//! Reads one large log on several cores, by speculation.
//!
//! `pieces` cuts the input into pieces of whole lines. Each thread takes the next piece, and
//! decodes it with a copy of the decoder, as `speculation` describes. Those records are used only
//! if the decoder itself would have given the same. Otherwise the decoder reads the piece, so the
//! result never depends on the threads.

mod pieces;
mod speculation;

use std::io::{self, Read};
use std::sync::Arc;

use pieces::{Piece, Pieces};
use speculation::{DecoderTemplate, SpeculativeDecoder};

use crate::model::{Batch, Catalog, Decoder};

/// Copying one name of a catalog takes about as long as decoding this many bytes.
const BYTES_FOR_A_NAME: u64 = 256;

/// An input that helper threads read ahead. It gives each piece either as decoded records, through
/// [`ReadAhead::take_records`], or as bytes, through [`Read`].
pub(crate) struct ReadAhead {
    pieces: Arc<Pieces>,
    speculator: SpeculativeDecoder,
    current: Piece,
    /// How much of the current piece has been given out.
    given: usize,
    /// How many bytes the decoder has had to read itself since it was last copied.
    uncopied_bytes: u64,
    is_helpful: bool,
}

impl ReadAhead {
    pub fn new(input: Box<dyn Read + Send>, helpers: usize, is_compressed: bool) -> ReadAhead {
        let pieces = Arc::new(Pieces::new(input, helpers + 1, is_compressed));
        for _ in 0..helpers {
            let pieces = Arc::clone(&pieces);
            // If a helper cannot be started, this thread does its work.
            let _ = std::thread::Builder::new()
                .name("decoder".to_owned())
                .spawn(move || pieces.help());
        }
        ReadAhead {
            pieces,
            speculator: SpeculativeDecoder::default(),
            current: Piece::default(),
            given: 0,
            uncopied_bytes: 0,
            is_helpful: is_compressed,
        }
    }

    /// Puts the next piece's records in `batch` and returns true, if they are decoded already. The
    /// decoder must have used all the bytes so far.
    pub fn take_records(
        &mut self,
        decoder: &mut dyn Decoder,
        catalog: &Catalog,
        batch: &mut Batch,
    ) -> bool {
        let Some(decoder) = decoder.as_forkable() else {
            return false;
        };
        if !self.move_on() {
            return false;
        }
        let Some(state) = decoder.decoder_state() else {
            return false;
        };

        self.is_helpful = true;
        let piece = &mut self.current;
        if let Some(speculation) = piece.speculation.take()
            && speculation.holds_from(&state, &piece.batch)
        {
            speculation.apply(decoder);
            piece.batch.is_order_open = batch.is_order_open;
            std::mem::swap(batch, &mut piece.batch);
            self.given = piece.length;
            return true;
        }

        // The helpers' copies are out of date. They get new ones as soon as that is worth its cost.
        self.uncopied_bytes += piece.length as u64;
        if self.uncopied_bytes >= BYTES_FOR_A_NAME * catalog.names_seen() {
            self.pieces.offer(DecoderTemplate {
                decoder: decoder.fork(),
                catalog: catalog.clone(),
            });
            self.uncopied_bytes = 0;
        }
        false
    }

    /// Returns true if the helpers decompress or decode, and do not merely read.
    pub fn is_helpful(&self) -> bool {
        self.is_helpful
    }

    pub fn grow_pieces_to(&self, bytes: usize) {
        self.pieces.grow_to(bytes);
    }

    /// Goes to the next piece and returns true, if there is one and the current piece is used up.
    fn move_on(&mut self) -> bool {
        let is_spent = self.given == self.current.length && self.current.end.is_none();
        if is_spent {
            let spent = std::mem::take(&mut self.current);
            self.current = self.pieces.next(spent, &mut self.speculator);
            self.given = 0;
        }
        is_spent
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.move_on();
        if self.given == self.current.length {
            // An error is returned once, and later reads find the end of the input.
            return match self.current.end.replace(Ok(())) {
                Some(Err(error)) => Err(error),
                _ => Ok(0),
            };
        }
        let count = (&self.current.bytes[self.given..self.current.length]).read(buffer)?;
        self.given += count;
        Ok(count)
    }
}

impl Drop for ReadAhead {
    fn drop(&mut self) {
        self.pieces.close();
    }
}
