//! The comments at the start of a TRC file, which say what its columns are and when it starts.

use crate::model::error::excerpt;
use crate::model::time::{SECOND, parse_decimal_time};
use crate::model::{InputError, Time, TimeUnit};
use crate::parse::parse_full_date;

/// The columns of each version, in the letters of `$COLUMNS`. From 2.0 on, a file states its own.
const VERSIONS: [(&str, &str); 7] = [
    ("1.0", "NOILD"),
    ("1.1", "NOTILD"),
    ("1.2", "NOBTILD"),
    ("1.3", "NOBTIRLD"),
    ("2.0", "NOTIdlD"),
    ("2.1", "NOTBIdRLD"),
    ("3.0", "NOTBIdRVSArsLD"),
];
/// Every letter that names a column. Those from `R` on are reserved, or are for CAN XL.
const KNOWN_COLUMNS: &[u8] = b"NOTBIdlLDRVSArs";

/// What the header has said so far.
pub(super) struct Header {
    /// A letter for each column before the data.
    pub columns: Vec<u8>,
    has_start: bool,
}

impl Default for Header {
    /// Version 1.0 does not state its number.
    fn default() -> Header {
        Header {
            columns: before_data(VERSIONS[0].1.as_bytes()),
            has_start: false,
        }
    }
}

fn before_data(columns: &[u8]) -> Vec<u8> {
    columns.strip_suffix(b"D").unwrap_or(columns).to_vec()
}

impl Header {
    /// Reads what follows the `;` of a comment. Returns the local time of the start, if it has that.
    pub fn read(&mut self, comment: &[u8]) -> Result<Option<Time>, InputError> {
        let comment = String::from_utf8_lossy(comment);
        let comment = comment.trim().trim_end_matches(';');
        let (key, value) = comment.split_once('=').unwrap_or((comment, ""));
        let value = value.trim();
        let refusal = |what: &str, remedy: &str| {
            let value = excerpt(value.as_bytes());
            InputError::new(format!("{what} {value} cannot be read"), remedy)
        };
        match key.trim_end() {
            "$FILEVERSION" => {
                let known = VERSIONS.iter().find(|(version, _)| *version == value);
                let remedy = "convert the trace to one of 1.0 to 1.3, 2.0, 2.1 and 3.0";
                let (_, columns) = known.ok_or_else(|| refusal("the version", remedy))?;
                self.columns = before_data(columns.as_bytes());
            }
            "$COLUMNS" => {
                let remedy = "they must have O, T, I, and l or L, and end with D";
                self.columns =
                    parse_columns(value).ok_or_else(|| refusal("the columns", remedy))?;
            }
            "$STARTTIME" => {
                self.has_start = true;
                let remedy = "it must be a number of days since 30 December 1899";
                let start = parse_days(value).ok_or_else(|| refusal("the start", remedy))?;
                return Ok(Some(start));
            }
            _ if self.has_start => {}
            _ => {
                let date = comment.strip_prefix("Start time:");
                return Ok(date.and_then(|date| parse_full_date(date.trim())));
            }
        }
        Ok(None)
    }
}

fn parse_columns(list: &str) -> Option<Vec<u8>> {
    let mut columns = Vec::new();
    for name in list.split(',') {
        match name.trim().as_bytes() {
            [letter] if KNOWN_COLUMNS.contains(letter) && !columns.contains(letter) => {
                columns.push(*letter);
            }
            _ => return None,
        }
    }
    let has = |letter: &u8| columns.contains(letter);
    let is_complete = b"OTI".iter().all(has) && b"lL".iter().any(has) && columns.ends_with(b"D");
    is_complete.then(|| before_data(&columns))
}

/// Reads a spreadsheet's date, which counts days, to the nearest microsecond. A day before 1970
/// gives 0, which stands for no date.
fn parse_days(text: &str) -> Option<Time> {
    const DAYS_BEFORE_1970: Time = 25_569;
    const MICROSECOND: Time = SECOND / 1_000_000;
    let text = text.replace(',', ".");
    let (days, fraction) = text.split_once('.').unwrap_or((&text, "0"));
    let days = days.parse::<Time>().ok()?.checked_sub(DAYS_BEFORE_1970)?;
    if days < 0 {
        return Some(0);
    }
    let fraction = parse_decimal_time(format!("0.{fraction}").as_bytes(), TimeUnit::Days)?;
    let rounded = fraction.checked_add(MICROSECOND / 2)? / MICROSECOND * MICROSECOND;
    days.checked_mul(86_400 * SECOND)?.checked_add(rounded)
}
