//! The notes, doubts and errors about the choice of a time field.

use super::{CellKind, Evidence, Field, Ranked};
use crate::model::time::THIS_CENTURY;
use crate::model::{DoubtScope, InputError, TimeUnit, parse_decimal_time};
use crate::parse::clock::describes_a_time;
use crate::parse::options::InputOptions;
use crate::wording::did_you_mean;

/// Returns a doubt if the field states a unit that is not known. Numbers under `Time (frames)` or
/// `time_100ms` are not seconds, unless they are a date as such.
pub(super) fn unknown_unit(field: &Field) -> Option<InputError> {
    let bracketed = field
        .written
        .strip_suffix([')', ']'])
        .and_then(|name| name.rsplit_once(['(', '[']))
        .map(|(_, unit)| unit);
    let stated = Some(field.unit)
        .filter(|unit| unit.contains(char::is_alphabetic))
        .or(bracketed)
        .filter(|unit| !describes_a_time(unit));
    let stated = stated.or(field.name.has_scaled_unit().then_some(field.written))?;
    parse_decimal_time(field.cell, TimeUnit::Seconds)
        .filter(|time| !THIS_CENTURY.contains(time))?;
    let message =
        format!("its times are read as seconds, since `{stated}` is no known unit of time");
    Some(
        InputError::new(
            message,
            "say which unit they have with --time-unit, or space the records with --period",
        )
        .concerning(DoubtScope::Durations),
    )
}

/// Returns a note on which field is read as the time, unless that is obvious. The note is a doubt
/// if the field may as well be something else.
pub(super) fn note_on_the_choice(
    fields: &[Field],
    chosen: Ranked,
    rival: Option<Ranked>,
) -> Option<InputError> {
    let Ranked { evidence, index } = chosen;
    let field = &fields[index];
    let is_obvious =
        field.name.is_short() || field.name.is_date() || field.name.usual_rank().is_some();
    // Beside a clear name, a `T` is more likely a temperature than a second clock.
    let is_serious = |other: &Ranked| {
        matches!(other.evidence, Evidence::UsualName(_))
            || !matches!(evidence, Evidence::UsualName(_))
    };
    let rival = rival.filter(is_serious);
    // `convert` writes `time_ns` first, whatever other clocks the log has.
    if evidence == Evidence::Given || fields[0].written == crate::model::reserved::TIME_FIELD {
        return None;
    }

    let shown = |index: usize| match fields[index].written {
        "" => format!("column {}", index + 1),
        name => format!("`{name}`"),
    };
    let is_doubtful = match (evidence, rival) {
        (Evidence::CapitalT, _) => field.kind != CellKind::Other,
        (Evidence::DateAlone, _) if fields.iter().any(|field| field.name.is_calendar_part(3)) => {
            true
        }
        // `Exposure (ms)` has a unit of time too.
        (Evidence::Unit, _) => {
            field.name.is_of_an_event() || (field.name.unit.is_some() && field.name.is_a_word())
        }
        (Evidence::DateAlone, Some(other)) => {
            field.kind == CellKind::Date && other.evidence == Evidence::TimeWord
        }
        (Evidence::TimeWord, Some(other)) => other.evidence == evidence && index > 0,
        (Evidence::UsualName(_), Some(other)) => may_keep_another_pace(field, &fields[other.index]),
        (Evidence::ShortNameOrInstant, Some(other)) => {
            other.evidence == evidence && may_keep_another_pace(field, &fields[other.index])
        }
        _ => false,
    };

    let message = match rival {
        Some(rival) => format!(
            "the time is read from {}, not from {}",
            shown(index),
            shown(rival.index)
        ),
        None if is_doubtful => format!(
            "the time is read from {}, which may as well be something else",
            shown(index)
        ),
        None if is_obvious => return None,
        None => format!("the time is read from {}", shown(index)),
    };
    let note = InputError::new(message, "choose with --time-field");
    Some(if is_doubtful {
        note.concerning(DoubtScope::Durations)
    } else {
        note
    })
}

/// Returns true if two clocks may differ in more than their origin, as a simulation's and a wall
/// clock do. Two that both tell the date, or the time of day, keep the same pace.
fn may_keep_another_pace(chosen: &Field, rival: &Field) -> bool {
    let tells_real_time = |field: &Field| {
        let is_date_in = |unit: TimeUnit| {
            parse_decimal_time(field.cell, unit).is_some_and(|time| THIS_CENTURY.contains(&time))
        };
        let units = [
            TimeUnit::Seconds,
            TimeUnit::Milliseconds,
            TimeUnit::Microseconds,
            TimeUnit::Nanoseconds,
        ];
        field.kind.is_date_or_time_of_day() || units.into_iter().any(is_date_in)
    };
    rival.kind != CellKind::Other && !(tells_real_time(chosen) && tells_real_time(rival))
}

/// Returns the error for a log in which no field holds the time.
pub(crate) fn no_time_field(names: &[impl AsRef<str>], options: &InputOptions) -> InputError {
    const LISTED: usize = 12;
    let listed: Vec<String> = names
        .iter()
        .take(LISTED)
        .map(|name| crate::model::error::excerpt(name.as_ref().as_bytes()))
        .collect();
    let listed = format!(
        "{}{}",
        listed.join(", "),
        if names.len() > LISTED { ", …" } else { "" }
    );
    match &options.time_field {
        None => InputError::new(
            format!("no time field was found among {listed}"),
            "name it with --time-field",
        ),
        Some(wanted) => InputError::new(
            format!("the time field `{wanted}` is not among {listed}"),
            did_you_mean(wanted, names.iter().map(AsRef::as_ref))
                .unwrap_or_else(|| "give --time-field one of those".to_owned()),
        ),
    }
}
