//! What the text of one cell means.

use std::borrow::Cow;

use compact_str::CompactString;

use super::hex;
use super::mark::{NumberStyle, looks_numeric, two_readings};
use super::split::undoubled;
use crate::model::decimal::PlainDecimal;
use crate::model::{Batch, Catalog, Column, DoubtScope, InputError, SignalId, Value, Values};
use crate::parse::DecimalMark;
use crate::parse::cells::{Cells, Span};
use crate::parse::name_cache::NameCache;
use crate::parse::number::parse_reading;

/// What loggers and spreadsheets put in a numeric column where there was no reading.
const NO_READING: [&str; 15] = [
    "-", "--", "---", "–", "—", "n/a", "na", "#n/a", "#nv", "#value!", "#div/0!", "#num!", "#ref!",
    "#name?", "#null!",
];

/// Turns cells into values, and learns each column's type as it goes.
#[derive(Clone)]
pub(super) struct CellReader {
    pub style: NumberStyle,
    /// The signals that have had a number with two readings.
    doubted: Vec<SignalId>,
    /// Such numbers, until they are reported.
    new_doubts: Vec<(SignalId, String)>,
    /// Room for the cells of a column that are not empty, and for their rows.
    filled_spans: Vec<Span>,
    filled_rows: Vec<u32>,
    /// Whether each column has held text.
    has_text: Vec<bool>,
    /// The cells that have turned out to be text. Modes and keys come again and again.
    words: NameCache<CompactString>,
    /// How many digits each column's hexadecimal ids have, or 0.
    hex_widths: Vec<usize>,
    /// The length of each column's first cell if that has only digits, or 0.
    first_digits: Vec<usize>,
}

/// A column, and the signal that its cells are samples of.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub column: usize,
    pub signal: SignalId,
}

fn is_no_reading(cell: &[u8]) -> bool {
    NO_READING
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Returns true if text needs an apostrophe before it to stay the same text, here or in a
/// spreadsheet.
pub(crate) fn needs_apostrophe(text: &[u8]) -> bool {
    let text = &text[text.iter().take_while(|&&byte| byte == b'\'').count()..];
    let is_word = ["null", "true", "false"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    let is_number = parse_reading(text).is_some() || str::from_utf8(text).is_ok_and(looks_numeric);
    text.first().is_none_or(|first| b"=+-@".contains(first))
        || text.trim_ascii() != text
        || is_word
        || is_number
        || is_no_reading(text)
}

/// Removes the apostrophe that [`needs_apostrophe`] calls for.
pub(super) fn unescaped(cell: &[u8]) -> &[u8] {
    cell.strip_prefix(b"'")
        .filter(|text| needs_apostrophe(text))
        .unwrap_or(cell)
}

/// Returns a time's cell with a point as its decimal mark. A time has no thousands, so any comma in
/// it is a decimal one.
pub(super) fn with_decimal_point(cell: &[u8]) -> Cow<'_, [u8]> {
    match str::from_utf8(cell) {
        Ok(text) if looks_numeric(text) && !text.contains(['.', ' ']) => {
            text.replace(',', ".").replace('−', "-").into_bytes().into()
        }
        _ => cell.into(),
    }
}

impl CellReader {
    pub fn new(separator: u8, stated_mark: Option<DecimalMark>, columns: usize) -> CellReader {
        CellReader {
            style: NumberStyle::new(separator, stated_mark),
            doubted: Vec::new(),
            new_doubts: Vec::new(),
            filled_spans: Vec::new(),
            filled_rows: Vec::new(),
            has_text: vec![false; columns],
            words: NameCache::default(),
            hex_widths: vec![0; columns],
            first_digits: vec![0; columns],
        }
    }

    pub fn set_hex_widths(&mut self, widths: &[usize], first_row: &[Vec<u8>]) {
        for (digits, cell) in self.first_digits.iter_mut().zip(first_row) {
            *digits = if cell.iter().all(u8::is_ascii_digit) {
                cell.len()
            } else {
                0
            };
        }
        for (own, &width) in self.hex_widths.iter_mut().zip(widths) {
            *own = width;
        }
    }

    /// Returns, as bytes to compare, all that has been learnt and that bears on what a cell means.
    pub fn learnt_settings(&self) -> Vec<u8> {
        let mut settings: Vec<u8> = self.has_text.iter().map(|&flag| flag.into()).collect();
        self.style.write_settings(&mut settings);
        settings.extend(self.doubted.len().to_le_bytes());
        settings
    }

    /// Adds a doubt for each signal that has had its first number with two readings.
    pub fn report_doubts(&mut self, catalog: &Catalog, batch: &mut Batch) {
        for (signal, number) in self.new_doubts.drain(..) {
            let name = catalog.signal_name(signal);
            let mut doubt = two_readings(&number);
            doubt.message = format!("in `{name}`, {}, and is read as the first", doubt.message);
            batch
                .notes
                .push(doubt.concerning(DoubtScope::Values(name.to_owned())));
        }
    }

    /// Appends the cell's value to `samples`, if it has one.
    #[inline(always)]
    pub fn push(
        &mut self,
        text: &[u8],
        target: Target,
        row: u32,
        samples: &mut Column,
    ) -> Result<(), InputError> {
        if text.is_empty() {
            return Ok(());
        }
        let plain = PlainDecimal::parse(text, self.style.point()).and_then(PlainDecimal::to_f64);
        if let Some(number) = plain.filter(|_| self.hex_widths[target.column] == 0) {
            samples.push_number(row, number);
        } else if let Some(value) = self.read(text, target)? {
            samples.push(row, value);
        }
        Ok(())
    }

    /// Appends the values of a block's column, whose first row is `first_row`. An error comes with
    /// its row.
    pub fn push_all(
        &mut self,
        cells: Cells,
        target: Target,
        first_row: u32,
        samples: &mut Column,
    ) -> Result<(), (u32, InputError)> {
        let plain = self.extend_plain(cells, target, samples) as u32;
        samples.rows.extend(first_row..first_row + plain);
        let rest = cells.after(plain as usize);
        if rest.spans.is_empty() {
            return Ok(());
        }

        // Empty cells are left out first, without a branch, so that the others come in runs.
        let mut spans = std::mem::take(&mut self.filled_spans);
        let mut rows = std::mem::take(&mut self.filled_rows);
        rest.spans.clone_into(&mut spans);
        rows.resize(spans.len(), 0);
        let mut count = 0;
        for (&span, row) in rest.spans.iter().zip(first_row + plain..) {
            spans[count] = span;
            rows[count] = row;
            count += usize::from(span.start < span.end);
        }
        let filled = Cells {
            spans: &spans[..count],
            ..cells
        };
        let result = self.push_runs(filled, &rows[..count], target, samples);
        self.filled_spans = spans;
        self.filled_rows = rows;
        result
    }

    /// Takes each run of plain numbers at once, and the cell after it by itself.
    fn push_runs(
        &mut self,
        cells: Cells,
        rows: &[u32],
        target: Target,
        samples: &mut Column,
    ) -> Result<(), (u32, InputError)> {
        let mut done = 0;
        loop {
            done += self.push_known_words(cells.after(done), &rows[done..], target, samples);
            let plain = self.extend_plain(cells.after(done), target, samples);
            samples.rows.extend_from_slice(&rows[done..done + plain]);
            done += plain;
            let Some(&row) = rows.get(done) else {
                return Ok(());
            };
            let text = cells.text(done);
            let pushed = if text.contains(&b'"') {
                self.push(&undoubled(text), target, row, samples)
            } else {
                self.push(text, target, row, samples)
            };
            pushed.map_err(|problem| (row, problem))?;
            done += 1;
        }
    }

    /// Appends the leading cells that are known to be text, and returns their count.
    fn push_known_words(
        &mut self,
        cells: Cells,
        rows: &[u32],
        target: Target,
        samples: &mut Column,
    ) -> usize {
        let (Values::Mixed(values), true) = (&mut samples.values, self.has_text[target.column])
        else {
            return 0;
        };
        let before = values.len();
        // Looking a group up first lets its values be written without a test between them.
        let mut indices = [0; 32];
        for spans in cells.spans.chunks(indices.len()) {
            let found = self
                .words
                .find_all(Cells { spans, ..cells }.texts(), &mut indices);
            let word = |&index: &usize| Value::Text(self.words.value(index).clone());
            values.extend(indices[..found].iter().map(word));
            if found < spans.len() {
                break;
            }
        }
        let count = values.len() - before;
        samples.rows.extend_from_slice(&rows[..count]);
        count
    }

    /// Appends the values of the leading plain numbers, but not their rows. Returns their count.
    #[inline(always)]
    fn extend_plain(&self, cells: Cells, target: Target, samples: &mut Column) -> usize {
        match &mut samples.values {
            Values::Numbers(numbers) if self.hex_widths[target.column] == 0 => {
                cells.extend_numbers(self.style.point(), numbers)
            }
            _ => 0,
        }
    }

    pub fn forget_text(&mut self, column: usize) {
        self.has_text[column] = false;
    }

    /// Reads a cell that is not a plain number. Returns `None` if it is no sample.
    fn read(&mut self, cell: &[u8], target: Target) -> Result<Option<Value>, InputError> {
        let Target { column, signal } = target;
        let trusts_points = self.style.point() == b'.';
        let known = self.words.get(cell).cloned();
        if self.has_text[column] && known.is_some() {
            return Ok(known.map(Value::Text));
        }
        let is = |word: &str| cell.eq_ignore_ascii_case(word.as_bytes());
        let number = match str::from_utf8(cell) {
            _ if cell.is_empty() || is("null") => return Ok(None),
            _ if is("true") || is("false") => return Ok(Some(Value::Bool(is("true")))),
            _ if hex::has_width(cell, self.hex_widths[column]) || hex::is_surely_hex(cell) => None,
            _ if hex::is_like_first(cell, self.first_digits[column]) => None,
            _ if !self.has_text[column] && is_no_reading(cell) => Some(Value::UNKNOWN),
            _ if trusts_points && let Some(number) = parse_reading(cell) => Some(number),
            Ok(text) if looks_numeric(text) => self.number(text, signal)?,
            _ if trusts_points => None,
            _ => parse_reading(cell),
        };

        self.has_text[column] |= number.is_none();
        let value = number.unwrap_or_else(|| Value::text(unescaped(cell)));
        // Without a letter other than `e`, a text may be a number in another column, or once more
        // is known of the file. One with a quote is spelt differently in a block.
        let is_letter = |byte: &u8| byte.is_ascii_alphabetic() && !byte.eq_ignore_ascii_case(&b'e');
        if let (Value::Text(text), None) = (&value, known)
            && cell.iter().any(is_letter)
            && !cell.contains(&b'"')
        {
            self.words.insert(cell, text.clone());
        }
        Ok(Some(value))
    }

    /// Reads a cell that has only the characters of a number.
    fn number(&mut self, text: &str, signal: SignalId) -> Result<Option<Value>, InputError> {
        let text = text.replace('−', "-");
        if self.style.is_in_doubt(&text) && !self.doubted.contains(&signal) {
            self.doubted.push(signal);
            self.new_doubts.push((signal, text.clone()));
        }
        self.style.read(&text)
    }
}
