//! Finds the fields over which a time is spread.

use std::ops::Range;

use super::{CellKind, Field};
use crate::model::TimeUnit;
use crate::parse::clock::calendar::is_compact_date;
use crate::parse::timestamp::TimeFormat;

/// Finds the neighbouring fields for the year, the month, the day, and perhaps the hour, the minute
/// and the second.
pub(super) fn calendar_parts(fields: &[Field]) -> Option<Range<usize>> {
    let year = fields
        .iter()
        .position(|field| field.name.is_calendar_part(0))?;
    let count = fields[year..]
        .iter()
        .zip(0..)
        .take_while(|(field, part)| field.name.is_calendar_part(*part))
        .count();
    (count >= 3).then_some(year..year + count)
}

/// Finds the field that holds the date of the times of day in `time`, by its name or else by its
/// cell.
pub(super) fn date_beside(fields: &[Field], time: usize) -> Option<usize> {
    let could_be_date = |field: &Field| match field.kind {
        CellKind::Date | CellKind::Unknown => true,
        CellKind::DateAndTime => field.cell.ends_with(b"00:00"),
        _ => is_compact_date(field.cell),
    };
    let others =
        || (0..fields.len()).filter(|&index| index != time && could_be_date(&fields[index]));
    let by_cell = || others().find(|&index| fields[index].kind == CellKind::Date);
    let by_word = || others().find(|&index| fields[index].name.mentions_date());
    others()
        .find(|&index| fields[index].name.is_date())
        .or_else(by_word)
        .or_else(by_cell)
}

/// Returns true if the field holds `hhmmss`. Six digits beside a date do, since a day has fewer
/// seconds than that.
pub(super) fn is_compact_time(fields: &[Field], time: usize) -> bool {
    let cell = fields[time].cell;
    let has_date = || date_beside(fields, time).is_some_and(|date| !fields[date].cell.is_empty());
    cell.iter().take_while(|byte| byte.is_ascii_digit()).count() == 6
        && has_date()
        && TimeFormat::hhmmss().respell(cell).is_some()
}

/// Returns true if a field holds the milliseconds of the time before it, as some data loggers write
/// them. They start at 0, and the channels follow. A latency under the same name does neither.
pub(super) fn holds_milliseconds(fields: &[Field], index: usize) -> bool {
    let Some([time, field, _]) = fields.get(index - 1..index + 2) else {
        return false;
    };
    matches!(time.kind, CellKind::DateAndTime | CellKind::TimeOfDay)
        && matches!(time.cell, [.., b':', _, _, b':', _, _])
        && field.name.bare_unit() == Some(TimeUnit::Milliseconds)
        && matches!(field.cell, b"0" | b"000")
}
