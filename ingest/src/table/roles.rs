//! Which columns of a table hold its times, name its records and mark its gaps. The rest are fields.

use super::{Field, FieldKind, Request, Storage};
use crate::clock::{TimeField, no_time_field};
use crate::decoder::{GAP_FIELD, LOG_FIELD, UNTIMED_FIELD, field_of_key};
use crate::naming::{Naming, find_column, may_name_events_by_chance};
use crate::{Catalog, InputOptions, Problem, TimeUnit};

pub(super) struct Roles {
    pub time: Option<String>,
    pub unit: Option<TimeUnit>,
    /// A column of dates, in case the times are times of day.
    pub date: Option<String>,
    pub gap: Option<String>,
    pub untimed: Option<String>,
    pub log: Option<String>,
    /// Whether the column that names the records may only hold remarks.
    pub may_name_by_chance: bool,
    /// Those that may name a record, in order of preference.
    pub naming: Vec<String>,
    /// Those of a signal's name and its value, if a row is one sample.
    pub long: Option<[String; 2]>,
}

/// The field whose samples a column holds, and whether that is a signal's whole name.
pub(super) fn field_of(column: &str) -> (&str, bool) {
    field_of_key(Storage::ALL.iter().find_map(|storage| column.strip_prefix(storage.prefix())).unwrap_or(column))
}

impl Roles {
    pub fn find(fields: &[Field], options: &InputOptions, notes: &mut Vec<Problem>) -> Result<Roles, Problem> {
        let names: Vec<&str> = fields.iter().filter(|field| field.is_single()).map(|field| &*field.name).collect();
        let name_of = |column: usize| names[column].to_owned();
        let find = |wanted: &str| find_column(&names, wanted).map(name_of);
        let Naming { records, long } = Naming::find(&names, options)?;
        let (naming, long) = (records.into_iter().map(name_of).collect(), long.map(|long| long.map(name_of)));
        let (time, unit) = if options.period.is_some() { (None, None) } else { time_of(fields, &names, options, notes)? };
        let date = find("date").filter(|date| Some(date) != time.as_ref());
        let [gap, untimed, log] = [GAP_FIELD, UNTIMED_FIELD, LOG_FIELD].map(find);
        let may_name_by_chance = may_name_events_by_chance(&names, options);
        Ok(Roles { time, unit, date, gap, untimed, log, may_name_by_chance, naming, long })
    }

    /// Whether the column holds samples under its own name.
    pub fn is_field(&self, column: &str) -> bool {
        let taken = [self.time.as_ref(), self.gap.as_ref(), self.untimed.as_ref(), self.log.as_ref(), self.naming.first()];
        self.long.is_none() && !taken.into_iter().flatten().any(|name| name == column)
    }

    pub fn request(&self, fields: &[Field], catalog: &Catalog) -> Request {
        let with_roles = [&self.time, &self.date, &self.gap, &self.untimed, &self.log].into_iter().flatten();
        let with_roles: Vec<_> = with_roles.chain(&self.naming).chain(self.long.iter().flatten()).collect();
        let is_wanted = |name| with_roles.contains(&name) || (self.is_field(name) && catalog.may_want_field(field_of(name).0));
        Request {
            is_wanted: fields.iter().map(|field| field.kind != FieldKind::Unreadable && is_wanted(&field.name)).collect(),
            time: self.time.clone(),
            last_element: catalog.last_wanted_element(),
        }
    }
}

/// Goes by the names, and then by the types: a data frame's index has no name of its own.
fn time_of(
    fields: &[Field],
    names: &[&str],
    options: &InputOptions,
    notes: &mut Vec<Problem>,
) -> Result<(Option<String>, Option<TimeUnit>), Problem> {
    let only = |kind| {
        let mut of_kind = fields.iter().filter(move |field| field.kind == kind && options.time_field.is_none());
        of_kind.next().filter(|_| of_kind.next().is_none())
    };
    let (field, unit) = match TimeField::find(names, options) {
        Some(found) => {
            notes.extend(found.note);
            (fields.iter().find(|field| field.name == names[found.index]), found.unit)
        }
        None => {
            let field =
                only(FieldKind::Timestamp).or_else(|| only(FieldKind::Duration).filter(|it| it.name.starts_with("__index")));
            notes
                .extend(field.map(|it| Problem::new(format!("the time is read from `{}`", it.name), "choose with --time-field")));
            (field, None)
        }
    };
    let field = field.ok_or_else(|| no_time_field(names, options))?;
    Ok((Some(field.name.clone()), if field.kind == FieldKind::Plain { unit } else { Some(TimeUnit::Nanoseconds) }))
}
