//! Finds a table's header. Any line could be it, and the first one that the lines below it bear out
//! is taken.

use super::candidate::{Candidate, Line};
use super::header::{Header, to_names};
use super::headerless::given_header;
use super::split::{Dialect, Ending, SPACES};
use super::stated_period::LabView;
use crate::model::InputError;
use crate::parse::InputOptions;
use crate::parse::clock::no_time_field;

/// The separators that a table may have, besides spaces. Of two that fit equally well, the later is
/// taken.
pub(super) const SEPARATORS: [u8; 4] = [b'|', b'\t', b';', b','];
pub(super) const MAX_PREAMBLE_LINES: u64 = 10_000;
const MAX_CANDIDATES: usize = 16;

/// The state of the search for a header.
struct Search<'a> {
    bytes: &'a [u8],
    line_break: u8,
    options: &'a InputOptions,
    candidates: Vec<Candidate<'a>>,
    /// The names in the line that has the most of them, for the error if no header is found.
    widest_names: Vec<String>,
    /// The number of that line.
    widest_line: u64,
}

/// Finds the header at the start of `bytes`. Returns `None` if more bytes are needed to tell.
pub(super) fn find_header(
    bytes: &[u8],
    at_end: bool,
    options: &InputOptions,
) -> Result<Option<Header>, InputError> {
    let Some(line_break) = find_line_break(bytes, at_end) else {
        return Ok(None);
    };
    if let Some(columns) = &options.columns {
        return given_header(bytes, at_end, line_break, columns, options);
    }

    let mut search = Search {
        bytes,
        line_break,
        options,
        candidates: Vec::new(),
        widest_names: Vec::new(),
        widest_line: 0,
    };
    let mut line = Line::default();
    let mut end = 0;
    let mut labview = LabView::new(bytes);
    for (text, number) in bytes
        .split_inclusive(|&byte| byte == line_break)
        .zip(1..=MAX_PREAMBLE_LINES + 1)
    {
        if !at_end && text.last() != Some(&line_break) {
            return Ok(None);
        }
        end += text.len();
        if text.trim_ascii().is_empty() {
            continue;
        }
        line = line.followed_by(text, end - text.len(), number);
        if labview.takes(text) {
            continue;
        }
        for candidate in &mut search.candidates {
            candidate.take(&line, options);
        }
        if let Some(header) = search.best(Candidate::is_confirmed) {
            return Ok(Some(header));
        }
        if search.consider(&line, &labview, at_end).is_none() {
            return Ok(None);
        }
    }

    if end == bytes.len() && !at_end {
        return Ok(None);
    }
    let header = search
        .best(Candidate::has_fitting_rows)
        .or_else(|| search.best(Candidate::is_sure_of_its_time));
    if header.is_some() || search.widest_names.is_empty() {
        Ok(header)
    } else {
        Err(search.failure(end))
    }
}

impl<'a> Search<'a> {
    /// Adds the line as a candidate, once for each separator that splits it. Returns `None` if more
    /// bytes are needed.
    fn consider(&mut self, line: &Line<'a>, labview: &LabView, at_end: bool) -> Option<()> {
        let start = line.start + line.comment_marks();
        let dialects = [SPACES]
            .into_iter()
            .chain(SEPARATORS)
            .map(|separator| Dialect {
                separator,
                line_break: self.line_break,
            });
        let records: Vec<_> = dialects
            .map(|dialect| (dialect, dialect.split(&self.bytes[start..])))
            .collect();
        if !at_end
            && records[1..]
                .iter()
                .any(|(_, record)| record.ending != Ending::LineBreak)
        {
            return None;
        }

        let splitting = || {
            records[1..]
                .iter()
                .filter(|(_, record)| record.cells.len() > 1)
        };
        let is_split = splitting().count() > 0;
        let has_punctuation = splitting().any(|(dialect, _)| dialect.separator != b'\t');
        for (dialect, record) in records {
            let names = to_names(&record.cells);
            if dialect.separator != SPACES && names.len() > self.widest_names.len() {
                self.widest_line = line.number;
                self.widest_names = names.clone();
            }
            let may_be_header = dialect.separator != SPACES
                || (record.length <= line.text.len() && !has_punctuation);
            if may_be_header && (record.cells.len() > 1 || (!is_split && dialect.separator == b','))
            {
                let text = &self.bytes[line.start..start + record.length];
                self.candidates.extend(Candidate::new(
                    Line { text, ..*line },
                    dialect,
                    names,
                    labview.period(),
                    self.options,
                ));
            }
        }

        self.candidates.retain(Candidate::may_still_fit);
        while self.candidates.len() > MAX_CANDIDATES {
            let least =
                (0..self.candidates.len()).min_by_key(|&index| self.candidates[index].promise())?;
            self.candidates.remove(least);
        }
        Some(())
    }

    /// Returns the header of the best candidate that qualifies.
    fn best(&self, qualifies: impl Fn(&Candidate<'a>) -> bool) -> Option<Header> {
        let is_outranked = |candidate: &Candidate| {
            self.candidates
                .iter()
                .any(|other| other.outranks(candidate))
        };
        let qualified = self
            .candidates
            .iter()
            .filter(|candidate| qualifies(candidate) && !is_outranked(candidate));
        let best = qualified.max_by_key(|candidate| candidate.merit())?;
        // A header whose rows a later one would hide must be a mere summary, with other columns.
        let earlier = self
            .candidates
            .iter()
            .find(|other| other.is_continued_by(best));
        Some(earlier.unwrap_or(best).header())
    }

    /// Returns the error for a search that has found no header in the first `end` bytes.
    fn failure(&self, end: usize) -> InputError {
        if self.bytes[..end].contains(&0) {
            return InputError::new(
                "this is neither text nor a format that its first bytes show",
                "name it with --input-format; if it is UTF-16 without a byte-order mark, use --encoding utf-16le",
            );
        }
        let above_rows = self
            .candidates
            .iter()
            .filter(|candidate| candidate.untimed_rows > 0);
        let likeliest = above_rows.max_by_key(|candidate| {
            // Names stand below any preamble, and above their units.
            let place = if candidate.looks_like_units() {
                -i128::from(candidate.line.number)
            } else {
                candidate.line.number.into()
            };
            (
                candidate.untimed_rows,
                place,
                candidate.dialect.separator != SPACES,
            )
        });
        let (number, names) = likeliest
            .map_or((self.widest_line, &self.widest_names), |candidate| {
                (candidate.line.number, &candidate.names)
            });
        let problem = no_time_in(names, self.options).at_line(number);
        if end < self.bytes.len() && likeliest.is_none() {
            InputError {
                message: format!(
                    "in the first {MAX_PREAMBLE_LINES} lines, {}",
                    problem.message
                ),
                ..problem
            }
        } else {
            problem
        }
    }
}

/// Returns the error for names among which there is no time, with the options that could help.
pub(super) fn no_time_in(names: &[String], options: &InputOptions) -> InputError {
    let problem = no_time_field(names, options);
    let others = "if there is no header, use --columns; if there is no time, --period; if it is \
                  not a table, --pattern";
    if options.time_field.is_some() {
        problem
    } else {
        InputError {
            remedy: format!("{}; {others}", problem.remedy),
            ..problem
        }
    }
}

/// Returns the byte that ends the lines, or `None` if more bytes are needed to tell.
fn find_line_break(bytes: &[u8], at_end: bool) -> Option<u8> {
    let Some(first) = memchr::memchr2(b'\n', b'\r', bytes) else {
        return at_end.then_some(b'\n');
    };
    match bytes[first..].iter().find(|&&byte| byte != b'\r') {
        Some(b'\n') => Some(b'\n'),
        None if !at_end => None,
        _ => Some(b'\r'),
    }
}
