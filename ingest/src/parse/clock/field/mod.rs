//! Chooses the field that holds the time, by its name, its unit and its first cell.
//!
//! Each field is ranked by its [`Evidence`], and the best is taken. A time may also be spread over
//! several fields: a date beside a time of day, `AM` or `PM` after one, or columns from the year to
//! the second, which `parts` finds. `notes` tells the user of a choice that may be wrong.

mod notes;
mod parts;

use std::borrow::Cow;

pub(crate) use notes::no_time_field;
use notes::{note_on_the_choice, unknown_unit};
use parts::{calendar_parts, date_beside, holds_milliseconds, is_compact_time};

use super::Clock;
use super::names::Name;
use crate::model::{InputError, TimeUnit, parse_decimal_time};
use crate::parse::name_columns::find_column;
use crate::parse::number::parse_number;
use crate::parse::options::InputOptions;
use crate::parse::timestamp::dates::{self, DateForm};
use crate::parse::timestamp::{TimeFormat, Zone, with_fraction};

/// What a field's first cell could be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CellKind {
    /// The cell is empty, or has not been read.
    Unknown,
    Number,
    Date,
    DateAndTime,
    TimeOfDay,
    Other,
}

impl CellKind {
    pub fn of(text: &[u8], format: Option<&TimeFormat>) -> CellKind {
        let respelt = format.and_then(|format| format.respell(text));
        let text = respelt.as_deref().unwrap_or(text);
        if text.is_empty() {
            return CellKind::Unknown;
        } else if parse_decimal_time(text, TimeUnit::Nanoseconds).is_some() {
            return CellKind::Number;
        }
        if !text.iter().any(u8::is_ascii_digit) {
            return CellKind::Other;
        }
        match dates::parse(text).map(|reading| reading.written) {
            None => CellKind::Other,
            Some(DateForm::Cyclic { .. }) => CellKind::TimeOfDay,
            Some(_) if text.contains(&b':') || text.get(8) == Some(&b'T') => CellKind::DateAndTime,
            Some(_) => CellKind::Date,
        }
    }

    pub fn is_time(self) -> bool {
        !matches!(self, CellKind::Unknown | CellKind::Other)
    }

    pub fn is_date_or_time_of_day(self) -> bool {
        self.is_time() && self != CellKind::Number
    }
}

/// Why a field could be the time, best first. Of two with the same evidence, the first is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// The user has named the field.
    Given,
    /// The field has a usual name, of this rank.
    UsualName(usize),
    /// The cell has a time of day, and the name mentions a time or a date.
    NamedInstant,
    /// A name such as `t`, or else a cell with a time of day.
    ShortNameOrInstant,
    /// A date with no time of day, or a field called `date`.
    DateAlone,
    /// A number under a name such as `Test Time`.
    TimeWord,
    /// A number in the first field, which has a unit of time, or a time of day in a later one.
    Unit,
    /// A `T` that may well be a temperature.
    CapitalT,
}

/// The field that holds a log's time, and what the log says about it.
#[derive(Clone)]
pub(crate) struct TimeField {
    /// The field's index among the names given.
    pub index: usize,
    /// The fields whose cells stand before its own in the time, as `--time-field year,month,day`
    /// has them.
    pub earlier_parts: Vec<usize>,
    /// A field of dates, in case this one has only times of day.
    pub date: Option<usize>,
    /// A field with the milliseconds of a time in whole seconds.
    milliseconds: Option<usize>,
    pub evidence: Evidence,
    /// Whether the user has named the field, or its name is one that the time usually has.
    pub is_named: bool,
    pub unit: Option<TimeUnit>,
    pub(super) zone: Option<Zone>,
    pub format: Option<TimeFormat>,
    /// Another field that could be the time.
    pub rival: Option<String>,
    /// A note or a doubt that tells the user of a choice that may be wrong.
    pub note: Option<InputError>,
}

/// A field that could be the time.
struct Field<'a> {
    /// The name as the log has it.
    written: &'a str,
    name: Name,
    /// The field's cell in a row of units, or else empty.
    unit: &'a str,
    /// The field's cell in the first record.
    cell: &'a [u8],
    kind: CellKind,
}

impl<'a> Field<'a> {
    fn new(written: &'a str, unit: &'a str, cell: &'a [u8], options: &InputOptions) -> Field<'a> {
        Field {
            written,
            name: Name::new(written),
            unit,
            cell,
            kind: CellKind::of(cell, options.time_format.as_ref()),
        }
    }

    /// Returns the unit of time that the field's name or the row of units states.
    fn stated_unit(&self) -> Option<TimeUnit> {
        let unit = self.name.unit.or_else(|| self.unit.parse().ok());
        unit.or(self.name.bare_unit())
    }

    /// Returns true if the field holds the nanoseconds of `time`, as `stamp.nsec` does.
    fn is_fraction_of(&self, time: &Field) -> bool {
        self.written
            .strip_prefix(time.written)
            .is_some_and(|rest| rest.starts_with(".n"))
    }

    fn is_am_or_pm(&self) -> bool {
        self.cell.eq_ignore_ascii_case(b"am") || self.cell.eq_ignore_ascii_case(b"pm")
    }
}

/// A field's index, with its evidence. The best field sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked {
    evidence: Evidence,
    index: usize,
}

/// The field or fields that have been chosen as the time.
struct Choice {
    /// The time field, or the last of its parts.
    best: Ranked,
    earlier_parts: Vec<usize>,
    /// The format of the parts, if they run from the year to the day or beyond.
    format: Option<TimeFormat>,
    /// All the fields that could be the time by themselves, best first.
    ranked: Vec<Ranked>,
}

impl Choice {
    /// Takes the user's field, else calendar parts unless a field is clearly better, else the best
    /// field.
    fn make(fields: &[Field], names: &[impl AsRef<str>], options: &InputOptions) -> Option<Choice> {
        let mut ranked: Vec<_> = (0..fields.len())
            .filter_map(|index| {
                Some(Ranked {
                    evidence: evidence(fields, index)?,
                    index,
                })
            })
            .collect();
        ranked.sort_unstable();
        let is_best_weak = ranked
            .first()
            .is_none_or(|best| best.evidence >= Evidence::DateAlone);

        let mut earlier_parts = Vec::new();
        let mut format = None;
        let best = if let Some(wanted) = &options.time_field {
            earlier_parts = given_parts(names, wanted)?;
            Ranked {
                evidence: Evidence::Given,
                index: earlier_parts.pop()?,
            }
        } else if is_best_weak && let Some(parts) = calendar_parts(fields) {
            format = Some(TimeFormat::of_parts(parts.len()));
            earlier_parts = parts.collect();
            ranked.clear();
            Ranked {
                evidence: Evidence::NamedInstant,
                index: earlier_parts.pop()?,
            }
        } else {
            *ranked.first()?
        };
        Some(Choice {
            best,
            earlier_parts,
            format,
            ranked,
        })
    }
}

impl TimeField {
    /// Chooses the time field before any cell has been read.
    pub fn by_name(names: &[impl AsRef<str>], options: &InputOptions) -> Option<TimeField> {
        TimeField::find(names, &[], &[] as &[&[u8]], options)
    }

    /// Chooses the time field from the names, their units and the first record's cells. `units` and
    /// `cells` may be shorter than `names`.
    pub fn find(
        names: &[impl AsRef<str>],
        units: &[String],
        cells: &[impl AsRef<[u8]>],
        options: &InputOptions,
    ) -> Option<TimeField> {
        let fields = names.iter().enumerate().map(|(index, name)| {
            let unit = units.get(index).map_or("", String::as_str);
            let cell = cells.get(index).map_or(&[][..], AsRef::as_ref);
            Field::new(name.as_ref(), unit, cell, options)
        });
        let fields: Vec<_> = fields.collect();
        let choice = Choice::make(&fields, names, options)?;
        Some(TimeField::from_choice(&fields, choice, options))
    }

    /// Works out the chosen field's unit, zone and format, and the fields that go with it.
    fn from_choice(fields: &[Field], choice: Choice, options: &InputOptions) -> TimeField {
        let Choice {
            best,
            mut earlier_parts,
            format,
            ranked,
        } = choice;
        let Ranked {
            evidence,
            mut index,
        } = best;
        let field = &fields[index];
        let is_one_field = earlier_parts.is_empty();

        let stated_unit = if is_one_field {
            field.stated_unit()
        } else {
            None
        };
        let unit = options.time_unit.or(stated_unit);
        let has_no_scale = unit.is_none() && options.time_format.is_none();
        let is_compact = has_no_scale && is_compact_time(fields, index);
        let may_lack_date =
            is_compact || matches!(field.kind, CellKind::TimeOfDay | CellKind::Unknown);
        let mut date = if is_one_field && may_lack_date {
            date_beside(fields, index)
        } else {
            None
        };

        let rival = ranked.into_iter().find(|other| {
            other.index != index
                && Some(other.index) != date
                && !fields[other.index].is_fraction_of(field)
        });
        let note = if !is_one_field {
            None
        } else if has_no_scale && let Some(doubt) = unknown_unit(field) {
            Some(doubt)
        } else {
            note_on_the_choice(fields, best, rival)
        };

        if field.kind == CellKind::TimeOfDay
            && fields.get(index + 1).is_some_and(Field::is_am_or_pm)
        {
            if let Some(date) = date.take() {
                earlier_parts.push(date);
            }
            earlier_parts.push(index);
            index += 1;
        }

        TimeField {
            index,
            earlier_parts,
            date,
            milliseconds: Some(index + 1).filter(|&next| holds_milliseconds(fields, next)),
            evidence,
            is_named: evidence <= Evidence::UsualName(usize::MAX)
                || field.name.is_short()
                || field.name.is_date(),
            unit,
            zone: Zone::named_in(field.written).or_else(|| Zone::named_in(field.unit)),
            format: format.or(is_compact.then(TimeFormat::hhmmss)).or_else(|| {
                [field.written, field.unit]
                    .into_iter()
                    .find_map(TimeFormat::named_in)
            }),
            rival: rival
                .map(|rival| &fields[rival.index])
                .filter(|rival| rival.name.mentions_time())
                .map(|rival| rival.written.to_owned()),
            note,
        }
    }

    /// Returns true if that field holds the time, or a part of it.
    pub fn has_column(&self, column: usize) -> bool {
        self.columns().any(|own| own == column)
    }

    /// Returns the fields that hold the time, in the order of its parts.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let earlier = self.date.iter().chain(&self.earlier_parts);
        earlier
            .copied()
            .chain([self.index])
            .chain(self.milliseconds)
    }

    /// Returns true if the time is made of several cells.
    pub fn is_joined(&self) -> bool {
        self.columns().count() > 1
    }

    /// Returns the text of a record's time, from all the cells that hold a part of it.
    pub fn join<'a>(&self, clock: &mut Clock, cell: impl Fn(usize) -> &'a [u8]) -> Cow<'a, [u8]> {
        let whole = if let Some(date) = self.date.map(&cell) {
            clock.note_date(date);
            clock.with_date(date, cell(self.index))
        } else {
            let parts = self.earlier_parts.iter().chain([&self.index]);
            let parts: Vec<_> = parts.map(|&part| cell(part)).collect();
            parts.join(&b' ').into()
        };
        match self.milliseconds.map(cell) {
            None => whole,
            Some(fraction) if fraction.len() <= 3 => with_fraction(&whole, fraction, 3).into(),
            Some(fraction) => [&whole, &b" and "[..], fraction, b" ms"].concat().into(),
        }
    }
}

/// Finds the field of that name, or else each of several that have commas between their names.
fn given_parts(names: &[impl AsRef<str>], wanted: &str) -> Option<Vec<usize>> {
    let find = |wanted: &str| {
        find_column(names, wanted)
            .or_else(|| find_column(names, wanted.trim_start_matches('#').trim()))
    };
    find(wanted)
        .map(|index| vec![index])
        .or_else(|| wanted.split(',').map(find).collect())
}

/// Returns the reason to take a field for the time, or `None` if there is none.
fn evidence(fields: &[Field], index: usize) -> Option<Evidence> {
    let Field {
        written,
        name,
        unit,
        kind,
        cell,
    } = &fields[index];
    if let Some(rank) = name.usual_rank() {
        return Some(Evidence::UsualName(rank));
    }

    let is_named = name.is_short() || name.is_date() || name.mentions_time();
    let has_a_day = || {
        fields
            .iter()
            .any(|field| field.kind == CellKind::Date || field.name.is_date())
    };
    let has_dates = || {
        fields
            .iter()
            .any(|field| field.kind.is_date_or_time_of_day())
    };
    // `hour,minute,second` are the parts of one time.
    let is_only_unit = || {
        fields[1..]
            .iter()
            .all(|field| field.name.bare_unit().is_none())
    };
    let has_unit = || {
        let is_in_name =
            name.bare_unit().is_some() || (name.unit.is_some() && written.ends_with([')', ']']));
        unit.parse::<TimeUnit>().is_ok() || (is_in_name && is_only_unit())
    };

    Some(match kind {
        _ if name.is_stopwatch() || is_element(written) => return None,
        CellKind::Date | CellKind::DateAndTime if name.is_of_an_event() => Evidence::Unit,
        CellKind::DateAndTime if is_named || name.mentions_date() => Evidence::NamedInstant,
        CellKind::TimeOfDay if is_named => Evidence::NamedInstant,
        CellKind::DateAndTime => Evidence::ShortNameOrInstant,
        CellKind::TimeOfDay if index == 0 || has_a_day() => Evidence::ShortNameOrInstant,
        CellKind::Date => Evidence::DateAlone,
        CellKind::Other if name.is_short() || name.is_date() => Evidence::CapitalT,
        CellKind::TimeOfDay => Evidence::Unit,
        CellKind::Other => return None,
        _ if *written == "T"
            && !has_unit()
            && (index > 0 || has_dates() || could_be_a_temperature(cell)) =>
        {
            Evidence::CapitalT
        }
        _ if name.is_short() => Evidence::ShortNameOrInstant,
        _ if name.is_date() => Evidence::DateAlone,
        _ if name.mentions_time() => Evidence::TimeWord,
        _ if index == 0 && has_unit() => Evidence::Unit,
        _ => return None,
    })
}

fn could_be_a_temperature(cell: &[u8]) -> bool {
    parse_number(cell)
        .and_then(|value| value.to_f64())
        .is_some_and(|number| (1.0..2000.0).contains(&number.abs()))
}

/// Returns true for the name of a list's element, such as `times[0]`.
fn is_element(name: &str) -> bool {
    name.strip_suffix(']')
        .is_some_and(|name| name.ends_with(|last: char| last.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_names_are_found_with_their_units() {
        for (name, unit) in [
            ("time", None),
            ("%time", None),
            ("__time", None),
            ("@timestamp", None),
            ("TimeStamp", None),
            ("Date/Time", None),
            ("time_ns", Some("ns")),
            ("Time (ms)", Some("ms")),
            ("Time [mS]", Some("ms")),
            ("time [µs]", Some("us")),
            ("TimeUS", Some("us")),
            ("t/s", Some("s")),
            ("Time in minutes", Some("min")),
        ] {
            let found = TimeField::by_name(&["x", name], &InputOptions::default()).expect(name);
            assert_eq!(
                (found.index, found.unit.map(TimeUnit::symbol)),
                (1, unit),
                "{name}"
            );
        }
        assert!(
            TimeField::by_name(&["timeout", "lap_time_left", "s"], &InputOptions::default())
                .is_none()
        );
    }
}
