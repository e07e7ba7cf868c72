//! Finds the columns that show percentages under a name that says so.
//!
//! A cell that shows `95%` holds 0.95. That is its value, unless its column's unit is `%`.

use super::rows::{Content, Row};
use super::{Workbook, unreadable};
use crate::model::InputError;

/// Returns the columns whose numbers are to be multiplied by 100. `header` and `body` are the
/// sheet's first rows.
pub(super) fn columns_to_scale(
    workbook: &mut Workbook,
    sheet: &str,
    header: &[Row],
    body: &[Row],
) -> Result<Vec<usize>, InputError> {
    let says_percent = |text: &str| text.contains('%') || text.to_lowercase().contains("percent");
    let mut named: Vec<usize> = header
        .iter()
        .flat_map(|row| &row.cells)
        .filter(|cell| matches!(&cell.content, Content::Text(text) if says_percent(text)))
        .map(|cell| cell.column)
        .collect();
    let mut scaled = Vec::new();
    let (Some(first), Some(last), false) = (body.first(), body.last(), named.is_empty()) else {
        return Ok(scaled);
    };

    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
    while let Some((row, column, style)) = cells.next_style_id().map_err(unreadable)? {
        let (number, column) = (u64::from(row) + 1, column as usize);
        if number > last.number {
            break;
        }
        let format = cells.styles()[style].number_format.as_ref();
        let is_percentage = format.is_some_and(|format| multiplies_by_100(&format.format_code));
        if number >= first.number && is_percentage && named.contains(&column) {
            named.retain(|&other| other != column);
            scaled.push(column);
        }
    }
    Ok(scaled)
}

/// Returns true if a number format has a `%` that is neither quoted nor escaped.
fn multiplies_by_100(format: &str) -> bool {
    let mut unquoted = format.split('"').step_by(2);
    unquoted.any(|part| part.replace("\\%", "").contains('%'))
}
