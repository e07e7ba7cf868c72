//! Suggests how to read a table that has one series after another, each from the start of the run,
//! as dashboards and databases export them.

use std::borrow::Cow;

use super::header::Header;
use super::header_rows::is_number;
use crate::model::error::as_argument;
use crate::model::{Time, TimeUnit, format_duration};
use crate::parse::InputOptions;
use crate::parse::clock::CellKind;

/// Under these names, numbers are labels too.
const LABEL_NAMES: [&str; 6] = ["ch", "channel", "id", "series", "sensor", "device"];
const VALUE_NAMES: [&str; 3] = ["value", "_value", "state"];
/// Beside a column of values, these say which quantity each row has.
const QUANTITY_NAMES: [&str; 4] = ["_field", "field", "metric", "quantity"];

/// Returns the options with which to read the table, if this row, in which time goes `back`, has
/// another label than the first row.
pub(super) fn remedy(
    header: &Header,
    row: &[Cow<[u8]>],
    back: Time,
    options: &InputOptions,
) -> Option<String> {
    let names = &header.cells;
    let is_label = |cell: &[u8]| {
        CellKind::of(cell, None) == CellKind::Other && !is_number(cell) && cell != b"null"
    };
    let is_value = |column: usize| VALUE_NAMES.contains(&&*names[column].to_lowercase());
    let pairs = header
        .first_row
        .iter()
        .zip(row)
        .take(names.len())
        .enumerate();
    let mut changed = pairs.filter(|&(column, (first, now))| {
        ((is_label(first) && is_label(now))
            || LABEL_NAMES.contains(&&*names[column].to_lowercase()))
            && **first != **now
            && !is_value(column)
    });
    let (label, _) = changed.next()?;
    let name = &names[label];

    let is_named = options.event_column.as_ref() == Some(name)
        || options
            .long
            .as_ref()
            .is_some_and(|[known, _]| known == name);
    let quantity = names
        .iter()
        .find(|&other| other != name && QUANTITY_NAMES.contains(&&*other.to_lowercase()));
    let naming = match (0..names.len()).find(|&column| is_value(column)) {
        _ if is_named => String::new(),
        // By the label alone, several quantities would become one signal.
        Some(value) if let Some(quantity) = quantity.filter(|_| options.long.is_none()) => format!(
            "--event-column {} --long {} ",
            as_argument(name),
            as_argument(&format!("{quantity},{}", names[value]))
        ),
        Some(value) if options.long.is_none() => format!(
            "--long {} ",
            as_argument(&format!("{name},{}", names[value]))
        ),
        // A stopwatch that starts again with each step of a test is likelier.
        _ if header.time.as_ref()?.rival.is_some() => return None,
        _ => format!("--event-column {} ", as_argument(name)),
    };

    // Later series may be longer.
    let day = TimeUnit::Days.nanoseconds();
    let lateness = format_duration(
        (back / day)
            .saturating_mul(2)
            .saturating_add(2)
            .saturating_mul(day),
    );
    Some(format!(
        "if `{name}` names one series after another, read them with {naming}--max-lateness \
         {lateness}"
    ))
}
