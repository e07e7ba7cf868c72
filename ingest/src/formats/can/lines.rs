//! The loop over the lines of a CAN log in text, whatever their grammar.

use super::recording::{Entry, Recording};
use super::words::Words;
use crate::formats::text::lines::{has_escape, is_line_break, split_lines, without_colours};
use crate::model::error::excerpt;
use crate::model::{Batch, Catalog, Decoder, InputError};
use crate::parse::InputOptions;
use crate::parse::damage::{MAX_LINE_BYTES, cut_off, find_zero_bytes, line_too_long, zero_bytes};

/// How much of a text may be looked at before its first line is read.
const MAX_PREVIEW_BYTES: usize = 16 << 10;

/// Why a line has no entry.
pub(super) enum LineError {
    /// It does not fit the grammar, and is a loss.
    Unreadable,
    /// It is a loss, for a reason of its own.
    Lost(Box<InputError>),
    /// The log cannot be read any further.
    Refused(Box<InputError>),
}

impl From<InputError> for LineError {
    fn from(error: InputError) -> LineError {
        LineError::Refused(error.into())
    }
}

/// The lines of one format.
pub(super) trait Grammar: Send {
    /// What a message calls a line of this format.
    const LINE: &'static str;

    /// Looks at the first lines before any is read. Returns `None` if it needs more of them.
    fn preview(&mut self, _lines: Preview) -> Option<()> {
        Some(())
    }

    /// Reads a line that is not blank. `data` is an empty buffer for a frame's bytes.
    fn read<'a>(
        &mut self,
        words: Words<'a>,
        data: &'a mut Vec<u8>,
        recording: &mut Recording,
    ) -> Result<Entry<'a>, LineError>;

    /// Returns the loss, if the lines so far cannot be those of a whole log.
    fn finish(&mut self, _recording: &mut Recording) -> Option<InputError> {
        None
    }
}

/// The first lines of a text that are whole and not blank.
pub(super) struct Preview<'a> {
    rest: &'a [u8],
    /// Whether further bytes could not add a line.
    is_final: bool,
}

impl<'a> Preview<'a> {
    pub fn new(bytes: &'a [u8], at_end: bool) -> Preview<'a> {
        let is_full = bytes.len() >= MAX_PREVIEW_BYTES;
        let bytes = &bytes[..bytes.len().min(MAX_PREVIEW_BYTES)];
        Preview {
            rest: whole_lines(bytes, at_end && !is_full),
            is_final: at_end || is_full,
        }
    }

    /// Returns the next line without the white space around it, an empty one if there are no more,
    /// or `None` if more bytes are needed.
    pub fn next_line(&mut self) -> Option<&'a [u8]> {
        while let Some(line) = split_lines(self.rest).next() {
            self.rest = &self.rest[line.len()..];
            if !line.trim_ascii().is_empty() {
                return Some(line.trim_ascii());
            }
        }
        self.is_final.then_some(&[])
    }
}

/// Returns the text up to its last line break, or all of it at the end of the input.
fn whole_lines(bytes: &[u8], at_end: bool) -> &[u8] {
    if at_end {
        return bytes;
    }
    &bytes[..memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |last| last + 1)]
}

/// The decoder of any of the text formats.
pub(super) struct LineDecoder<G> {
    grammar: G,
    recording: Recording,
    data: Vec<u8>,
    /// The number of the last line that was read.
    line: u64,
    /// Whether the last byte was a CR, so that an LF would be a part of the same line break.
    is_after_return: bool,
}

impl<G: Grammar> LineDecoder<G> {
    pub fn new(grammar: G, options: &InputOptions) -> Result<LineDecoder<G>, InputError> {
        Ok(LineDecoder {
            grammar,
            recording: Recording::new(options)?,
            data: Vec::new(),
            line: 0,
            is_after_return: false,
        })
    }

    /// Reads a line, and returns the loss if it cannot be read.
    #[inline]
    fn read_line(
        &mut self,
        line: &[u8],
        may_be_cut: bool,
        catalog: &mut Catalog,
    ) -> Result<Option<InputError>, InputError> {
        let mut words = Words::new(line);
        words.may_be_cut = may_be_cut;
        if line.trim_ascii_end().is_empty() {
            return Ok(None);
        }
        self.data.clear();
        let recording = &mut self.recording;
        let loss = match self.grammar.read(words, &mut self.data, recording) {
            Ok(entry) => return recording.add(&entry, catalog).map(|()| None),
            Err(LineError::Refused(error)) => return Err(*error),
            Err(LineError::Lost(loss)) => *loss,
            Err(LineError::Unreadable) if may_be_cut => cut_off(self.line),
            Err(LineError::Unreadable) => InputError::new(
                format!("{} is not {}", excerpt(line.trim_ascii()), G::LINE),
                "mend or remove the line",
            ),
        };
        Ok(Some(loss))
    }

    fn decode_lines(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        if self.line == 0 && self.grammar.preview(Preview::new(bytes, at_end)).is_none() {
            return Ok(0);
        }
        let whole = whole_lines(bytes, at_end);
        let text = match whole {
            [b'\n', rest @ ..] if self.is_after_return => rest,
            _ => whole,
        };
        if let Some(&last) = whole.last() {
            self.is_after_return = last == b'\r';
        }

        let is_plain = !has_escape(text) && find_zero_bytes(text).is_none();
        for line in split_lines(text) {
            self.line += 1;
            if line.len() > MAX_LINE_BYTES {
                return Err(line_too_long(self.line));
            }
            let may_be_cut = !line.last().is_some_and(is_line_break);
            let loss = if is_plain {
                self.read_line(line, may_be_cut, catalog)
            } else if find_zero_bytes(line).is_some() {
                Ok(Some(zero_bytes(self.line)))
            } else if has_escape(line) {
                self.read_line(&without_colours(line), may_be_cut, catalog)
            } else {
                self.read_line(line, may_be_cut, catalog)
            };
            if let Some(loss) = loss.map_err(|error| error.or_at_line(self.line))? {
                self.recording
                    .lose(loss.at_line(self.line), catalog, batch)?;
            }
        }
        if bytes.len() - whole.len() > MAX_LINE_BYTES {
            return Err(line_too_long(self.line + 1));
        }
        if at_end && let Some(loss) = self.grammar.finish(&mut self.recording) {
            self.recording
                .lose(loss.at_line(self.line), catalog, batch)?;
        }
        Ok(whole.len())
    }
}

impl<G: Grammar> Decoder for LineDecoder<G> {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let used = self.decode_lines(bytes, at_end, catalog, batch);
        let is_over = at_end || used.is_err();
        self.recording.settle(is_over, catalog, batch)?;
        used
    }
}
