//! Where batches come from.

use std::io::{ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Batch, Catalog, Decoder, Problem};

/// Small enough that a batch and what is computed from it stay in the processor's cache.
const READ_BYTES: usize = 64 << 10;

pub trait Source {
    /// Replaces `batch` with the next records, which may be none, and says whether more may follow.
    /// After an error, `batch` holds the records before it.
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, Problem>;
}

/// Feeds a decoder from a file or a pipe.
pub struct Reader<'a> {
    name: String,
    input: Box<dyn Read + 'a>,
    decoder: Box<dyn Decoder>,
    buffer: Vec<u8>,
    /// How much of the buffer holds bytes that the decoder has yet to use.
    filled: usize,
}

impl<'a> Reader<'a> {
    /// `name` is what messages call the input.
    pub fn new(name: &str, input: impl Read + 'a, decoder: Box<dyn Decoder>) -> Reader<'a> {
        let input = Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input));
        Reader { name: name.to_owned(), input, decoder, buffer: Vec::new(), filled: 0 }
    }

    fn read_unnamed(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, Problem> {
        // Doubling keeps the rescans of one very long record linear in its length.
        let room = self.filled + self.filled.max(READ_BYTES);
        self.buffer.resize(room.max(self.buffer.len()), 0);
        let count = match self.input.read(&mut self.buffer[self.filled..room]) {
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(true),
            Err(error) => return Err(Problem::new(format!("cannot read it: {error}"), "")),
        };
        self.filled += count;
        let used = self.decoder.decode(&self.buffer[..self.filled], count == 0, catalog, batch)?;
        self.buffer.copy_within(used..self.filled, 0);
        self.filled -= used;
        Ok(count > 0)
    }
}

impl Source for Reader<'_> {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, Problem> {
        batch.clear();
        let result = self.read_unnamed(catalog, batch);
        for problem in batch.losses.iter_mut().chain(&mut batch.notes) {
            problem.input.clone_from(&self.name);
        }
        result.map_err(|problem| problem.in_input(&self.name))
    }
}
