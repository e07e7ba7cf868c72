//! The loop that reads bytes and offers them to a decoder.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};
use std::rc::Rc;

use super::parallel::ReadAhead;
use crate::model::{Batch, Catalog, Decoder, InputError, Source, Time};
use crate::parse::clock::ClockValidator;
use crate::parse::damage::cut_short;

/// The usual size of a read. It is small enough that a batch, and what is computed from it, stay in
/// the processor's cache.
const READ_BYTES: usize = 64 << 10;
/// How many records should share a batch's fixed costs. For long records, a read grows to at most
/// four times its usual size to get that many.
const WANTED_RECORDS: usize = 400;
/// Each signal that is read has a cost in every batch, so thousands of them need larger batches to
/// share it.
const BYTES_PER_SIGNAL: usize = 512;
/// While reads stay below [`AMPLE_READ_BYTES`], each signal gets this many bytes instead.
const AMPLE_BYTES_PER_SIGNAL: usize = 2048;
const AMPLE_READ_BYTES: usize = 1 << 20;
const MAX_READ_BYTES: usize = 16 << 20;

/// Where a stream's bytes come from.
pub(super) enum StreamBytes<'a> {
    Serial(Box<dyn Read + 'a>),
    /// Other threads read ahead, and may have decoded the bytes already.
    Parallel(Box<ReadAhead>),
}

/// The source for any format that has a decoder.
pub(super) struct StreamSource<'a> {
    name: String,
    input: StreamBytes<'a>,
    decoder: Box<dyn Decoder>,
    is_text: bool,
    buffer: Vec<u8>,
    /// How much of the buffer holds bytes that the decoder has yet to use.
    filled: usize,
    /// How many bytes the next read asks for.
    read_bytes: usize,
    /// The time of the last record so far.
    latest: Option<Time>,
    clock_watch: ClockValidator,
    /// Whether the input may have ended while its writer was in the middle of a line.
    may_be_cut: Rc<Cell<bool>>,
}

pub(super) fn read_error(error: &io::Error) -> InputError {
    InputError::new(format!("cannot read it: {error}"), "")
}

impl<'a> StreamSource<'a> {
    pub fn new(
        name: &str,
        input: StreamBytes<'a>,
        decoder: Box<dyn Decoder>,
        is_text: bool,
        may_be_cut: Rc<Cell<bool>>,
    ) -> StreamSource<'a> {
        StreamSource {
            name: name.to_owned(),
            input,
            decoder,
            is_text,
            buffer: Vec::new(),
            filled: 0,
            read_bytes: READ_BYTES,
            latest: None,
            clock_watch: ClockValidator::default(),
            may_be_cut,
        }
    }

    /// Does the work of [`Source::read`], but leaves the input's name out of errors and notes.
    fn read_batch(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        if self.filled == 0
            && let StreamBytes::Parallel(parallel) = &mut self.input
            && parallel.take_records(&mut *self.decoder, catalog, batch)
        {
            self.latest = batch.times.last().copied();
            return Ok(true);
        }

        let (count, failure) = match self.fill_buffer() {
            Ok(count) => (count, None),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(true),
            Err(error) => (0, Some(error)),
        };
        let at_end = count == 0;
        let may_end_in_a_line = failure.is_some() || (at_end && self.may_be_cut.get());
        let has_partial_line = self.is_text && may_end_in_a_line && self.drop_partial_line();

        let used = self
            .decoder
            .decode(&self.buffer[..self.filled], at_end, catalog, batch)?;
        self.buffer.copy_within(used..self.filled, 0);
        self.filled -= used;
        self.adapt_read_size(used, batch);
        self.latest = batch.times.last().copied().or(self.latest);

        match failure {
            Some(error) if error.kind() != ErrorKind::UnexpectedEof => {
                return Err(read_error(&error));
            }
            Some(_) => batch.losses.push(cut_short().after(self.latest)),
            None if has_partial_line => {
                let loss = InputError::new(
                    "the last line has no line break, so it may be half written and is left out",
                    "if the log is complete, check it without --follow",
                );
                batch.losses.push(loss.after(self.latest));
            }
            None => {}
        }
        Ok(!at_end)
    }

    /// Reads once, and returns how many bytes that added to the buffer.
    fn fill_buffer(&mut self) -> io::Result<usize> {
        // Doubling keeps the rescans of one very long record linear in its length.
        let end = self.filled + self.filled.max(self.read_bytes);
        self.buffer.resize(end.max(self.buffer.len()), 0);
        let room = &mut self.buffer[self.filled..end];
        let count = match &mut self.input {
            StreamBytes::Serial(input) => input.read(room)?,
            StreamBytes::Parallel(input) => input.read(room)?,
        };
        self.filled += count;
        Ok(count)
    }

    /// Removes a last line that has no line break, and returns true if there was one. Half a number
    /// is still a number, so such a line must not be read. A JSON object stays, as it shows its
    /// end.
    fn drop_partial_line(&mut self) -> bool {
        let text = &self.buffer[..self.filled];
        let line_start = memchr::memrchr2(b'\n', b'\r', text).map_or(0, |last| last + 1);
        let is_partial = !matches!(text[line_start..].trim_ascii(), [] | [b'{', .., b'}']);
        if is_partial {
            self.filled = line_start;
        }
        is_partial
    }

    /// Sizes the next read by the last batch, which took `used` bytes.
    fn adapt_read_size(&mut self, used: usize, batch: &Batch) {
        let record_bytes = used / batch.times.len().max(1);
        let for_records = (record_bytes * WANTED_RECORDS).clamp(READ_BYTES, 4 * READ_BYTES);
        let signals = batch.columns.len();
        let ample = (signals * AMPLE_BYTES_PER_SIGNAL).min(AMPLE_READ_BYTES);
        let for_signals = (signals * BYTES_PER_SIGNAL).clamp(ample, MAX_READ_BYTES);
        self.read_bytes = for_records.max(for_signals);
        if let StreamBytes::Parallel(parallel) = &self.input {
            parallel.grow_pieces_to(for_signals);
        }
    }
}

impl Source for StreamSource<'_> {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let result = self.read_batch(catalog, batch);
        self.clock_watch.watch(batch, result != Ok(true));
        for problem in batch.losses.iter_mut().chain(&mut batch.notes) {
            problem.input.clone_from(&self.name);
        }
        result.map_err(|problem| problem.in_input(&self.name))
    }

    fn uses_other_cores(&self) -> bool {
        matches!(&self.input, StreamBytes::Parallel(parallel) if parallel.is_helpful())
    }
}
