//! Learns a table's decimal mark, and reads the numbers that have a comma or grouped digits.
//!
//! The first number that can be read in only one way decides. Until then, `1,500` between
//! semicolons has a decimal comma, since that is why such tables have semicolons. `1.500` between
//! them may have a decimal point or grouped thousands, so it is read with a doubt.

use std::borrow::Cow;
use std::net::Ipv4Addr;

use super::split::Dialect;
use crate::model::error::excerpt;
use crate::model::{InputError, Value};
use crate::parse::DecimalMark;
use crate::parse::number::parse_reading;

/// How many rows are searched for a number that shows the decimal mark.
const ROWS_SEARCHED: u32 = 1000;
/// How many later rows are searched before a number with two readings is read.
const ROWS_AHEAD: usize = 64;
/// Stands for the decimal mark where only whole numbers are beyond doubt. No cell has this byte.
const NO_MARK: u8 = 0;
const SAY_WHICH: &str = "say which with --decimal-mark point or --decimal-mark comma";

/// What a table has shown of how it writes numbers.
#[derive(Clone)]
pub(super) struct NumberStyle {
    separator: u8,
    mark: Option<DecimalMark>,
    /// Whether the other mark is known to group thousands.
    groups_thousands: bool,
    rows_searched: u32,
    /// The first number that had two readings while the mark was unknown.
    first_unclear: Option<String>,
}

/// Returns true if the mark could be grouping thousands, as in `-12,345`.
fn is_grouped(number: &str, mark: char) -> bool {
    let mut groups = number.trim_start_matches(['-', '+']).split(mark);
    let is_digits = |group: &str, lengths: std::ops::RangeInclusive<usize>| {
        lengths.contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    number.contains(mark)
        && groups
            .next()
            .is_some_and(|first| is_digits(first, 1..=3) && !first.starts_with('0'))
        && groups.all(|group| is_digits(group, 3..=3))
}

/// Returns true if groups of digits are likelier a list or an IPv4 address than one large number.
fn is_list(number: &str) -> bool {
    let has_leading_zero = |group: &str| group.starts_with('0');
    let is_address = number.parse::<Ipv4Addr>().is_ok();
    let groups = || number.split(',');
    let are_readings = is_grouped(number, ',')
        && groups().count() >= 4
        && groups().all(|group| group.len() == 3 && !has_leading_zero(group));
    is_address || are_readings
}

/// Reads a number that has `decimal` as its mark, and may group its thousands.
fn parse_with_mark(number: &str, decimal: char) -> Option<Value> {
    let (whole, fraction) = number
        .split_once(decimal)
        .map_or((number, None), |(whole, fraction)| (whole, Some(fraction)));
    let grouping = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'']
        .into_iter()
        .find(|&mark| is_grouped(whole, mark));
    let whole = grouping.map_or(whole.to_owned(), |mark| whole.replace(mark, ""));
    let plain = fraction.map_or(whole.clone(), |fraction| format!("{whole}.{fraction}"));
    if whole.contains('.') {
        return None;
    }
    parse_reading(plain.as_bytes())
}

/// Returns a number's values with a decimal point and with a decimal comma.
fn readings(number: &str) -> (Option<Value>, Option<Value>) {
    (parse_with_mark(number, '.'), parse_with_mark(number, ','))
}

/// Returns true if a cell has a digit, and only characters that numbers have in some locale.
pub(super) fn looks_numeric(cell: &str) -> bool {
    cell.contains(|symbol: char| symbol.is_ascii_digit())
        && cell
            .chars()
            .all(|symbol| symbol.is_ascii_digit() || "+-−.,' \u{a0}\u{202f}eE".contains(symbol))
}

/// Returns the error, or the doubt, that a number has two readings.
pub(super) fn two_readings(number: &str) -> InputError {
    let (with_point, with_comma) = readings(number);
    let [with_point, with_comma] =
        [with_point, with_comma].map(|value| value.unwrap_or(Value::UNKNOWN));
    let shown = excerpt(number.as_bytes());
    InputError::new(
        format!("{shown} could be {with_point} or {with_comma}"),
        SAY_WHICH,
    )
}

impl NumberStyle {
    pub fn new(separator: u8, stated_mark: Option<DecimalMark>) -> NumberStyle {
        NumberStyle {
            separator,
            mark: stated_mark,
            groups_thousands: stated_mark.is_some(),
            rows_searched: 0,
            first_unclear: None,
        }
    }

    /// Returns the byte that is surely a decimal mark between digits.
    #[inline(always)]
    pub fn point(&self) -> u8 {
        match self.mark {
            Some(DecimalMark::Comma) => b',',
            None if self.separator == b';' => NO_MARK,
            _ => b'.',
        }
    }

    fn is_searching(&self) -> bool {
        self.rows_searched < ROWS_SEARCHED
    }

    /// Returns true if every row should still be shown to [`NumberStyle::learn`].
    pub fn learns_from_every_row(&self) -> bool {
        self.separator != b',' && self.mark.is_none() && self.is_searching()
    }

    /// Returns the byte that marks a row from which more can be learnt, or else 0. Where commas
    /// separate cells, only a quoted cell can have a decimal comma.
    pub fn telling_byte(&self) -> u8 {
        match self.mark {
            None if self.is_searching() => b'"',
            Some(DecimalMark::Comma) if self.is_searching() && !self.groups_thousands => b'.',
            _ => 0,
        }
    }

    /// Learns from a row, and from `later` rows if this is the first with a number that has two
    /// readings. Returns `Ok(false)`, and learns nothing, if that takes more bytes. It looks at
    /// every cell, wanted or not, so that the mark does not depend on what the rules read.
    pub fn learn(
        &mut self,
        cells: &[Cow<[u8]>],
        later: &[u8],
        dialect: Dialect,
        at_end: bool,
    ) -> Result<bool, InputError> {
        if !self.is_searching() {
            return Ok(true);
        }
        let unclear = self.learn_from_row(cells);
        if self.mark.is_none() && self.first_unclear.is_none() && unclear.is_some() {
            let mut lines = later
                .split_inclusive(|&byte| byte == dialect.line_break)
                .filter(|line| at_end || line.last() == Some(&dialect.line_break));
            for _ in 0..ROWS_AHEAD {
                match lines.next() {
                    _ if self.mark.is_some() => break,
                    Some(line) => _ = self.learn_from_row(&dialect.split(line).cells),
                    None if at_end => break,
                    None => return Ok(false),
                }
            }
            self.first_unclear = unclear.clone().filter(|_| self.mark.is_none());
        }
        self.rows_searched += 1;

        let has_comma = unclear.is_some_and(|number| number.contains(','));
        if self.mark.is_none() && self.separator == b';' && has_comma {
            self.mark = Some(DecimalMark::Comma);
        }
        match (&self.first_unclear, self.mark) {
            (Some(number), Some(DecimalMark::Comma)) if number.contains('.') => {
                Err(two_readings(number))
            }
            _ => Ok(true),
        }
    }

    /// Returns the row's first number that has two readings, unless commas separate the cells.
    fn learn_from_row(&mut self, cells: &[Cow<[u8]>]) -> Option<String> {
        let mut unclear = None;
        let numbers = cells
            .iter()
            .filter_map(|cell| str::from_utf8(cell).ok())
            .filter(|cell| cell.contains([',', '.']) && looks_numeric(cell) && !is_list(cell));
        for number in numbers {
            let mark = match readings(number) {
                (Some(_), None) => DecimalMark::Point,
                (None, Some(_)) => DecimalMark::Comma,
                (Some(_), Some(_)) => {
                    unclear = unclear.or(Some(number));
                    continue;
                }
                (None, None) => continue,
            };
            self.groups_thousands |= *self.mark.get_or_insert(mark) == mark
                && number.contains(',')
                && number.contains('.');
        }
        unclear
            .filter(|_| self.separator != b',')
            .map(str::to_owned)
    }

    /// Appends, as bytes to compare, all that has been learnt.
    pub fn write_settings(&self, out: &mut Vec<u8>) {
        out.push(self.mark.map_or(0, |mark| mark as u8 + 1));
        out.push(self.groups_thousands.into());
        out.extend(self.rows_searched.to_le_bytes());
    }

    /// Returns true if a number is read with a decimal point that may as well group thousands.
    pub fn is_in_doubt(&self, number: &str) -> bool {
        self.point() == NO_MARK && is_grouped(number, '.') && number.matches('.').count() == 1
    }

    /// Reads a number that is not plain. Fails if it could have two values.
    pub fn read(&mut self, text: &str) -> Result<Option<Value>, InputError> {
        let grouping_mark = if self.point() == b',' { '.' } else { ',' };
        let is_known_grouping = self.groups_thousands && text.contains(grouping_mark);
        if is_list(text) && !is_known_grouping {
            return Ok(None);
        }
        let number = match readings(text) {
            (Some(with_point), Some(with_comma)) if with_point != with_comma => {
                match (self.mark, text.contains(',')) {
                    (Some(DecimalMark::Point), _) | (None, false) => Some(with_point),
                    (Some(DecimalMark::Comma), true) => Some(with_comma),
                    (Some(DecimalMark::Comma), false) if self.groups_thousands => Some(with_comma),
                    (None, true) if self.separator == b';' => Some(with_comma),
                    _ => return Err(two_readings(text)),
                }
            }
            // Beside decimal points, a quoted `1,5` is a list.
            (None, Some(_)) if self.separator == b',' && self.mark == Some(DecimalMark::Point) => {
                None
            }
            // A table whose first rows had only whole numbers shows its mark at last.
            (Some(number), None) if self.point() == NO_MARK && text.contains('.') => {
                self.mark = Some(DecimalMark::Point);
                Some(number)
            }
            (None, Some(number)) if self.point() == NO_MARK && text.contains(',') => {
                self.mark = Some(DecimalMark::Comma);
                Some(number)
            }
            (with_point, with_comma) => with_point.or(with_comma),
        };
        Ok(number)
    }
}
