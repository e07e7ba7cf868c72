//! JSON in any of the layouts in which logs are saved.
//!
//! The first line that is not a comment decides the layout:
//!
//! - If it is one whole record, the file is JSON Lines, and goes straight to that decoder.
//! - If it opens a list, leaves an object open, or has several objects, `structure` finds where
//!   each object ends. Each is then rewritten as one line.
//! - An object with no time of its own may hold the whole log, as a list of records or as columns.
//!   `document` finds that table, and writes a line for each of its rows.
//!
//! So the decoder of JSON Lines reads the records of every layout.

mod document;
mod structure;

use document::Table;
use structure::{Scanned, Scanner};

use super::jsonl::{JsonLinesDecoder, is_comment};
use super::sequence::starts_seq_json;
use crate::model::decoder::Forkable;
use crate::model::error::excerpt;
use crate::model::{Batch, Catalog, Decoder, InputError};
use crate::parse::InputOptions;
use crate::parse::damage::{MAX_LINE_BYTES, cut_short, find_zero_bytes, line_too_long, zero_bytes};

/// An object with a whole log is held in memory.
const MAX_DOCUMENT_BYTES: usize = 256 << 20;

/// Rewritten records are decoded together once they have this many bytes.
const REWRITTEN_BYTES: usize = 32 << 10;

/// How a file's records are delimited.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Lines,
    /// Lines that end in a carriage return alone.
    OldMacLines,
    /// Only their brackets show where the values end.
    Values,
}

/// Decodes JSON of any layout.
pub(crate) struct JsonDecoder {
    options: InputOptions,
    layout: Option<Layout>,
    lines: JsonLinesDecoder,
    scanner: Scanner,
    is_in_list: bool,
    /// Whether an object outside any list has been a record, so that the later ones are too.
    has_had_record: bool,
    line: u64,
    /// A buffer for one or more records that have been rewritten as lines.
    rewritten: Vec<u8>,
    /// The line of the file on which each of those records starts.
    first_lines: Vec<u64>,
}

/// Returns true if the text starts as JSON records do: as a list, or as an object that is not a
/// command sequence. Returns `None` if more bytes are needed.
pub(crate) fn starts_json_records(bytes: &[u8], at_end: bool) -> Option<bool> {
    if is_list(bytes, at_end)? {
        return Some(true);
    }
    Some(*bytes.trim_ascii_start().first()? == b'{' && !starts_seq_json(bytes, at_end)?)
}

/// Returns whether the text starts as a list of records does, and not as `[INFO]` does, or `None`
/// if more bytes are needed.
fn is_list(bytes: &[u8], at_end: bool) -> Option<bool> {
    let Some(inside) = bytes.trim_ascii_start().strip_prefix(b"[") else {
        return Some(false);
    };
    inside
        .trim_ascii_start()
        .first()
        .map(|next| b"{[]".contains(next))
        .or(at_end.then_some(false))
}

/// Returns the layout that the first line shows, or `None` if more bytes are needed to tell.
fn layout_of(bytes: &[u8], at_end: bool, options: &InputOptions) -> Option<Layout> {
    let mut bytes = bytes.trim_ascii_start();
    while is_comment(bytes) {
        bytes = bytes[memchr::memchr(b'\n', bytes).or(at_end.then_some(bytes.len()))?..]
            .trim_ascii_start();
    }
    if is_list(bytes, at_end)? {
        return Some(Layout::Values);
    }

    let (line, rest) =
        bytes.split_at(memchr::memchr2(b'\n', b'\r', bytes).or(at_end.then_some(bytes.len()))?);
    let line = line.trim_ascii_end();
    let is_value = match line
        .starts_with(b"{")
        .then(|| Scanner::default().scan(line))
    {
        Some(Scanned::Whole(length)) => {
            matches!(line[length..].trim_ascii(), [b',' | b'{', ..])
                || !document::tables(&line[..length], &bytes[length..], at_end, options)?.is_empty()
        }
        // A line that was cut off is followed by a whole record.
        Some(Scanned::Unfinished) if line.ends_with(b",") || line.ends_with(b"{") => {
            rest.trim_ascii_start()
                .first()
                .or(at_end.then_some(&b'{'))?
                == &b'"'
        }
        Some(Scanned::Unfinished) => line.ends_with(b"["),
        _ => false,
    };

    Some(match rest.iter().find(|&&byte| byte != b'\r') {
        _ if is_value => Layout::Values,
        None if !at_end => return None,
        None | Some(b'\n') => Layout::Lines,
        Some(_) => Layout::OldMacLines,
    })
}

impl JsonDecoder {
    pub fn new(options: &InputOptions) -> JsonDecoder {
        JsonDecoder {
            options: options.clone(),
            layout: None,
            lines: JsonLinesDecoder::new(options),
            scanner: Scanner::default(),
            is_in_list: false,
            has_had_record: false,
            line: 1,
            rewritten: Vec::new(),
            first_lines: Vec::new(),
        }
    }

    /// Decodes the whole objects at the start of `bytes`, which may be the elements of a list.
    fn decode_values(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let used = self.push_values(bytes, at_end, catalog, batch);
        // The records before an error still count.
        self.decode_rewritten(catalog, batch)?;
        let used = used?;
        if at_end && (self.is_in_list || used < bytes.len()) {
            self.lines.lose(cut_short().at_line(self.line), batch);
        } else if self.is_in_list && bytes.len() - used > MAX_LINE_BYTES {
            return Err(line_too_long(self.line));
        }
        self.lines.decode(&[], at_end, catalog, batch)?;
        Ok(used)
    }

    /// Finds the whole objects, and returns how many bytes they took. The last of their records may
    /// be left in `rewritten`.
    fn push_values(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let mut used = 0;
        while let Some(&byte) = bytes.get(used) {
            let rest = &bytes[used..];
            let length = match (byte, self.is_in_list) {
                (b' ' | b'\t' | b'\r' | b'\n' | b',', _) => {
                    self.line += u64::from(byte == b'\n');
                    used += 1;
                    continue;
                }
                (b'[', false) | (b']', true) => {
                    self.is_in_list = !self.is_in_list;
                    1
                }
                (b'{', _) => match self.scanner.scan(rest) {
                    Scanned::Whole(length) => {
                        let (object, following) = rest.split_at(length);
                        let tables = if self.is_in_list || self.has_had_record {
                            Some(Vec::new())
                        } else {
                            document::tables(object, following, at_end, &self.options)
                        };
                        let Some(tables) = tables else { break };
                        self.push_object(object, tables, catalog, batch)?;
                        length
                    }
                    Scanned::Unfinished => break,
                    Scanned::Broken => {
                        return Err(InputError::new(
                            "in the object that starts here, a quote is never closed",
                            "mend it",
                        ));
                    }
                },
                (0, _) => return Err(zero_bytes(self.line)),
                (b'#' | b'/', _) => {
                    match memchr::memchr(b'\n', rest).or(at_end.then_some(rest.len())) {
                        Some(length) if is_comment(rest) && !rest[..length].contains(&0) => length,
                        Some(_) => return Err(not_a_record(byte)),
                        None => break,
                    }
                }
                _ => return Err(not_a_record(byte)),
            };
            self.line += memchr::memchr_iter(b'\n', &rest[..length]).count() as u64;
            used += length;
        }
        Ok(used)
    }

    /// Decodes an object as one record or, if it holds a whole log, as that log's records.
    fn push_object(
        &mut self,
        object: &[u8],
        mut tables: Vec<(String, Table)>,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        if let [(one, _), (other, _), ..] = &tables[..] {
            let [one, other] = [one, other].map(|path| excerpt(path.as_bytes()));
            return Err(InputError::new(
                format!("it holds several logs, such as {one} and {other}"),
                "take out one with jq, or each and --merge them",
            ));
        }
        let Some((path, table)) = tables.pop() else {
            self.has_had_record |= !self.is_in_list;
            return self.push_record(object, catalog, batch);
        };

        self.decode_rewritten(catalog, batch)?;
        if find_zero_bytes(object).is_some() {
            self.lines.lose(zero_bytes(self.line), batch);
        }
        if !path.is_empty() {
            batch.notes.push(InputError::new(
                format!("the records are read from {}", excerpt(path.as_bytes())),
                "",
            ));
        }
        let misfits = table.each_record(|record| self.push_record(record, catalog, batch))?;
        self.decode_rewritten(catalog, batch)?;
        batch.notes.extend(misfits);
        Ok(())
    }

    fn push_record(
        &mut self,
        record: &[u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let one_line = |&byte: &u8| if byte == b'\n' { b' ' } else { byte };
        self.rewritten.extend(record.iter().map(one_line));
        self.rewritten.push(b'\n');
        self.first_lines.push(self.line);
        // Until the clock is known, the decoder may keep an error for later, with its line.
        if self.rewritten.len() >= REWRITTEN_BYTES || !self.lines.knows_its_clock() {
            self.decode_rewritten(catalog, batch)?;
        }
        Ok(())
    }

    /// Decodes the rewritten records, and gives each problem the line that its record is on in the
    /// file.
    fn decode_rewritten(
        &mut self,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let Some(&first) = self.first_lines.first() else {
            return Ok(());
        };
        let losses = batch.losses.len();
        let notes = batch.notes.len();
        self.lines.set_line(first);
        let mut result = self.lines.decode(&self.rewritten, false, catalog, batch);

        let problems = batch.losses[losses..]
            .iter_mut()
            .chain(&mut batch.notes[notes..])
            .chain(result.as_mut().err());
        for line in problems.filter_map(|problem| problem.line.as_mut()) {
            if let Some(index) = line.checked_sub(first) {
                *line = *self.first_lines.get(index as usize).unwrap_or(line);
            }
        }
        self.rewritten.clear();
        self.first_lines.clear();
        result.map(|_| ())
    }
}

fn not_a_record(byte: u8) -> InputError {
    match byte {
        b'[' => InputError::new(
            "this is a list of lists, whose values have no names",
            "write each record as an object, or save it as CSV",
        ),
        _ => InputError::new(
            format!("expected an object, found {}", excerpt(&[byte])),
            "each record must be one JSON object",
        ),
    }
}

impl Decoder for JsonDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        self.layout = self
            .layout
            .or_else(|| layout_of(bytes, at_end, &self.options));
        let used = match self.layout {
            None => 0,
            Some(Layout::Lines) => self.lines.decode(bytes, at_end, catalog, batch)?,
            Some(Layout::OldMacLines) => {
                self.rewritten.clear();
                self.rewritten.extend(
                    bytes
                        .iter()
                        .map(|&byte| if byte == b'\r' { b'\n' } else { byte }),
                );
                self.lines.decode(&self.rewritten, at_end, catalog, batch)?
            }
            Some(Layout::Values) => self
                .decode_values(bytes, at_end, catalog, batch)
                .map_err(|problem| problem.or_at_line(self.line))?,
        };
        if bytes.len() - used > MAX_DOCUMENT_BYTES {
            let message = format!("the object is longer than {} MiB", MAX_DOCUMENT_BYTES >> 20);
            return Err(InputError::new(
                message,
                "save the log as a list of records, or with one on each line",
            )
            .at_line(self.line));
        }
        Ok(used)
    }

    fn as_forkable(&mut self) -> Option<&mut dyn Forkable> {
        self.lines
            .as_forkable()
            .filter(|_| self.layout == Some(Layout::Lines))
    }
}
