//! The text form, as old firmware prints it and Mission Planner converts it: each line is a type's
//! name and its values, which are already scaled, with commas between them.

use std::ops::Range;

use super::definitions::Definitions;
use super::framing::{Damage, Frame, Framing};
use super::layout::{Definition, Field, Kind, Layout};
use super::vehicle::Vehicle;
use crate::model::{InputError, Value};
use crate::parse::damage::find_zero_bytes;
use crate::parse::number::{parse_number, parse_reading};

/// A longer line is damaged. The longest real ones, with three arrays, have about 700 bytes.
const MAX_LINE_BYTES: usize = 16 << 10;
/// The limits on what is taken for a preamble when the format is being guessed. A CRLF counts
/// as two lines.
const MAX_PREAMBLE_LINES: usize = 32;
const MAX_PREAMBLE_LINE_BYTES: usize = 128;
/// The type whose messages carry pieces of a file, which may have line breaks of their own.
const FILE_TYPE: &str = "FILE";

#[derive(Default)]
pub(super) struct Text {
    /// The number of the latest line.
    line: u64,
    /// The last byte of the latest frame, if there has been one.
    last_byte: Option<u8>,
    has_definition: bool,
    is_after_file: bool,
    /// Where the latest message has the value of each format letter.
    cells: Vec<Range<usize>>,
}

/// Returns whether the text starts as a log does, or `None` if more of it is needed to tell.
///
/// Before the first `FMT` there may be the log's number, and the firmware's name with a few lines
/// about the board. Anything else rules the format out at once.
pub(in crate::formats) fn starts_text(bytes: &[u8], at_end: bool) -> Option<bool> {
    let mut has_number = false;
    let mut has_banner = false;
    for (index, line) in bytes.split_inclusive(is_line_break).enumerate() {
        let text = line.trim_ascii();
        if let Some([b'0'..=b'9', ..]) = text.strip_prefix(b"FMT,").map(<[u8]>::trim_ascii_start) {
            return Some(true);
        }
        if line.len() > MAX_PREAMBLE_LINE_BYTES || index == MAX_PREAMBLE_LINES {
            return Some(false);
        }
        if !line.last().is_some_and(is_line_break) {
            let may_fit = has_banner || matches!(text, [] | [b'0'..=b'9' | b'A' | b'B' | b'F', ..]);
            return (at_end || !may_fit).then_some(false);
        }
        if text.is_empty() || (has_banner && !text.contains(&b',')) {
            continue;
        } else if Vehicle::of_banner(text).is_some() {
            has_banner = true;
        } else if !has_number && text.iter().all(u8::is_ascii_digit) {
            has_number = true;
        } else {
            return Some(false);
        }
    }
    at_end.then_some(false)
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Parses what follows the `FMT,` of a line.
fn definition(text: &[u8]) -> Option<Layout> {
    let mut cells = text.splitn(5, |&byte| byte == b',').map(<[u8]>::trim_ascii);
    let id = str::from_utf8(cells.next()?).ok()?.parse().ok()?;
    parse_number(cells.next()?)?;
    Layout::new(&Definition {
        id,
        size: None,
        name: cells.next()?,
        letters: cells.next()?,
        names: cells.next().unwrap_or_default(),
    })
}

/// Reads one element of an array such as `[1 2 3]`.
fn element(cell: &[u8], index: u8) -> Option<Value> {
    let elements = cell.strip_prefix(b"[")?.strip_suffix(b"]")?;
    parse_number(elements.split(|&byte| byte == b' ').nth(index.into())?)
}

impl Text {
    /// Returns what a line holds. It has no line break.
    #[inline]
    fn frame(&mut self, line: &[u8], definitions: &Definitions) -> Frame {
        let name_end = line.iter().position(|&byte| byte == b',');
        let (name, values) = line.split_at(name_end.unwrap_or(line.len()));
        let name = name.trim_ascii();
        if name == b"FMT" {
            self.has_definition = true;
            return match values.get(1..).and_then(definition) {
                Some(layout) => Frame::Definition(layout.into()),
                None => Frame::Damage(Damage::Noise),
            };
        }
        let Some(index) = definitions.with_name(name) else {
            return match name {
                [] if values.is_empty() => Frame::Filler,
                _ if !self.has_definition => Frame::Preamble,
                _ if self.is_after_file => Frame::Filler,
                _ if values.is_empty() => Frame::Damage(Damage::Noise),
                _ => Frame::Damage(Damage::Undefined),
            };
        };
        let layout = definitions.layout(index);
        self.is_after_file = layout.name == FILE_TYPE;
        if !self.is_after_file && find_zero_bytes(line).is_some() {
            Frame::Damage(Damage::Noise)
        } else if self.split(line, layout) {
            Frame::Message(index)
        } else {
            Frame::Damage(Damage::WrongFieldCount)
        }
    }

    /// Finds the line's cells, and returns false if they do not fit the layout.
    #[inline]
    fn split(&mut self, line: &[u8], layout: &Layout) -> bool {
        self.cells.clear();
        for comma in memchr::memchr_iter(b',', line) {
            if let Some(cell) = self.cells.last_mut() {
                cell.end = comma;
            }
            self.cells.push(comma + 1..line.len());
        }
        match self.cells.len().checked_sub(layout.columns) {
            None => false,
            Some(0) => true,
            Some(surplus) => self.join_text(line, surplus, layout),
        }
    }

    /// Gives the surplus cells to the last long text, as nothing quotes the commas in it.
    #[cold]
    fn join_text(&mut self, line: &[u8], surplus: usize, layout: &Layout) -> bool {
        let mut fields = layout.fields.iter();
        let Some((_, text)) = fields.rfind(|(_, field)| field.kind == Kind::Text(64)) else {
            // Some writers end each line with a comma.
            return surplus == 1 && line.trim_ascii_end().ends_with(b",");
        };
        let column = usize::from(text.column);
        self.cells[column].end = self.cells[column + surplus].end;
        self.cells.drain(column + 1..=column + surplus);
        true
    }
}

impl Framing for Text {
    #[inline]
    fn next(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        definitions: &Definitions,
    ) -> Option<(Frame, usize)> {
        let searched = &bytes[..bytes.len().min(MAX_LINE_BYTES)];
        let line_break = memchr::memchr2(b'\n', b'\r', searched);
        let is_too_long = line_break.is_none() && searched.len() == MAX_LINE_BYTES;
        if line_break.is_none() && !is_too_long && !at_end {
            return None;
        }
        let length = line_break.map_or(searched.len(), |end| end + 1);
        let before = self.last_byte.replace(bytes[length - 1]);
        let starts_line = before.as_ref().is_none_or(is_line_break);
        if starts_line && (before, bytes[0]) != (Some(b'\r'), b'\n') {
            self.line += 1;
        }
        let frame = match line_break {
            _ if is_too_long || !starts_line => Frame::Damage(Damage::Noise),
            Some(end) => self.frame(&bytes[..end], definitions),
            None if bytes.trim_ascii().is_empty() => Frame::Filler,
            // Half a number is still a number, so a line counts only once it has its break.
            None => Frame::Cut {
                is_at_block_end: false,
            },
        };
        Some((frame, length))
    }

    #[inline]
    fn read(&self, message: &[u8], field: Field) -> Value {
        let cell = message[self.cells[usize::from(field.column)].clone()].trim_ascii();
        let value = match field.kind {
            Kind::Text(_) => Some(Value::text(cell)),
            Kind::Mode => parse_number(cell).or_else(|| Some(Value::text(cell))),
            Kind::Element(index) => element(cell, index),
            Kind::Unreadable => None,
            _ => parse_reading(cell),
        };
        value.unwrap_or(Value::UNKNOWN)
    }

    fn locate(&self, error: InputError) -> InputError {
        error.at_line(self.line)
    }
}
