//! Notices a file that holds several tables at once. Each row starts with its kind, and each kind
//! has a header of its own in a comment. Android's GnssLogger writes such files.

use super::header::Header;
use super::header_rows::is_number;
use crate::model::InputError;
use crate::model::error::as_argument;

/// Fails if the first row names its kind, and the lines above it have headers for several kinds.
/// Under any one of those headers, the rows of other kinds would be misread.
pub(super) fn refuse_several_kinds(header: &Header, preamble: &[u8]) -> Result<(), InputError> {
    let dialect = header.dialect;
    let Some(kind) = header.first_row.first() else {
        return Ok(());
    };
    if kind.is_empty() || !kind.iter().all(u8::is_ascii_alphanumeric) || is_number(kind) {
        return Ok(());
    }

    let declared_kinds: Vec<_> = preamble
        .split(|&byte| byte == dialect.line_break)
        .filter_map(|line| line.strip_prefix(b"#"))
        .map(|line| dialect.split(line.trim_ascii()).cells)
        .filter(|names| names.len() > 2)
        .map(|mut names| names.swap_remove(0))
        .collect();
    let is_own = |declared: &[u8]| declared == kind;
    if !declared_kinds.iter().any(|declared| is_own(declared))
        || declared_kinds.iter().all(|declared| is_own(declared))
    {
        return Ok(());
    }

    let kind = String::from_utf8_lossy(kind);
    let pattern = as_argument(&format!(r"^#? *{kind}\b"));
    Err(InputError::new(
        format!("its rows are of several kinds, such as `{kind}`, each with its own header"),
        format!("read one kind at a time, as from `grep -E {pattern}`"),
    ))
}
