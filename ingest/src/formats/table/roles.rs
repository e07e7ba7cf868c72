//! Decides which columns of a table hold its times, name its records and mark its gaps. The rest
//! are fields.

use super::{Field, FieldKind, Request, Storage};
use crate::model::reserved::{GAP_FIELD, LOG_FIELD, UNTIMED_FIELD, field_of_key};
use crate::model::{Catalog, InputError, TimeUnit};
use crate::parse::InputOptions;
use crate::parse::clock::{Clock, TimeField, no_time_field};
use crate::parse::name_columns::{NameColumns, find_column, may_name_events_by_chance};

/// The names of the columns that have a role.
#[derive(Default)]
pub(super) struct Roles {
    /// The column of times. A table that is read with a period has none.
    pub time: Option<String>,
    /// The columns whose cells stand before the time's own, where a time is split over several.
    pub earlier_parts: Vec<String>,
    /// A column of dates, in case the times are times of day.
    pub date: Option<String>,
    /// The column `$gap`, which has the end of a gap that starts at its row.
    pub gap: Option<String>,
    /// The column `$untimed`, which marks a record that had no time of its own.
    pub untimed: Option<String>,
    /// The column `$log`, which has the run's description.
    pub log: Option<String>,
    /// The columns that may name a record's event, in order of preference.
    pub naming: Vec<String>,
    /// Whether the column that names the events was only guessed, and may hold mere remarks.
    pub may_name_by_chance: bool,
    /// The columns of a table in long form, where a row is one sample.
    pub long: Option<LongColumns>,
}

/// The columns that hold a signal's name and its value.
pub(super) struct LongColumns {
    pub name: String,
    pub value: String,
}

/// Returns the field whose samples a column holds, and whether that is a signal's whole name.
pub(super) fn field_of(column: &str) -> (&str, bool) {
    let mut prefixes = Storage::ALL.into_iter().map(Storage::prefix);
    let key = prefixes.find_map(|prefix| column.strip_prefix(prefix));
    field_of_key(key.unwrap_or(column))
}

impl Roles {
    /// Chooses the roles, tells the clock how the times are written, and adds any note on that.
    pub fn find(
        fields: &[Field],
        options: &InputOptions,
        clock: &mut Clock,
        notes: &mut Vec<InputError>,
    ) -> Result<Roles, InputError> {
        let fields: Vec<_> = fields.iter().filter(|field| field.is_single()).collect();
        let names: Vec<&str> = fields.iter().map(|field| &*field.name).collect();
        let name_of = |column: usize| names[column].to_owned();
        let find = |wanted: &str| find_column(&names, wanted).map(name_of);

        let NameColumns { records, long } = NameColumns::find(&names, options)?;
        let may_name_by_chance = may_name_events_by_chance(&names, options);
        let naming = records
            .into_iter()
            .filter(|&column| !(may_name_by_chance && fields[column].kind == FieldKind::Number))
            .map(name_of)
            .collect();
        let mut roles = Roles {
            gap: find(GAP_FIELD),
            untimed: find(UNTIMED_FIELD),
            log: find(LOG_FIELD),
            naming,
            may_name_by_chance,
            long: long.map(|[name, value]| LongColumns {
                name: name_of(name),
                value: name_of(value),
            }),
            ..Roles::default()
        };

        if options.period.is_none() {
            let mut time = find_time_field(&fields, &names, options)?;
            if let Some(note) = time.note.take() {
                notes.push(note);
            }
            clock.read_from(&time);
            roles.time = Some(name_of(time.index));
            roles.date = time.date.map(name_of);
            roles.earlier_parts = time.earlier_parts.into_iter().map(name_of).collect();
        }
        Ok(roles)
    }

    /// Returns true if the column of times is all that is needed to make a record of a row.
    pub fn has_only_time(&self) -> bool {
        self.earlier_parts.is_empty()
            && self.naming.is_empty()
            && self.date.is_none()
            && self.gap.is_none()
            && self.untimed.is_none()
    }

    /// Returns true if the column holds samples under its own name.
    pub fn is_field(&self, column: &str) -> bool {
        let taken = [
            self.time.as_ref(),
            self.gap.as_ref(),
            self.untimed.as_ref(),
            self.log.as_ref(),
            self.naming.first(),
        ];
        self.long.is_none() && !taken.into_iter().flatten().any(|name| name == column)
    }

    /// Asks for the columns that have a role, and for the fields that the catalog may want.
    pub fn request(&self, fields: &[Field], catalog: &Catalog) -> Request {
        let optional = [&self.time, &self.date, &self.gap, &self.untimed, &self.log];
        let mut with_roles: Vec<_> = optional.into_iter().flatten().collect();
        with_roles.extend(&self.earlier_parts);
        with_roles.extend(&self.naming);
        if let Some(long) = &self.long {
            with_roles.extend([&long.name, &long.value]);
        }

        let is_wanted = |Field { name, kind }: &Field| {
            *kind != FieldKind::Unreadable
                && (with_roles.contains(&name)
                    || (self.is_field(name) && catalog.may_want_field(field_of(name).0)))
        };
        let listed = catalog.listed_fields();
        let has_list = |field: &Field| {
            let name = field_of(&field.name).0;
            listed.iter().any(|list| list.is_reached_by(name))
        };
        let last_element = if fields.iter().any(has_list) {
            usize::MAX
        } else {
            catalog.last_wanted_element()
        };
        Request {
            is_wanted: fields.iter().map(is_wanted).collect(),
            time: self.time.clone(),
            last_element,
        }
    }
}

/// Chooses the column of times by the rules for CSV.
///
/// No cell has been read yet, so an example of a column's type stands in for its first cell. A
/// duration counts only if it is a data frame's index, which has no name of its own.
fn find_time_field(
    fields: &[&Field],
    names: &[&str],
    options: &InputOptions,
) -> Result<TimeField, InputError> {
    let example = |field: &&Field| match field.kind {
        FieldKind::Timestamp => "2000-01-01T12:00:01Z",
        FieldKind::Duration if field.name.starts_with("__index") => "0 days 12:00:01",
        _ => "",
    };
    let cells: Vec<_> = fields.iter().map(example).collect();
    let mut time = TimeField::find(names, &[], &cells, options)
        .ok_or_else(|| no_time_field(names, options))?;

    if let FieldKind::Timestamp | FieldKind::Duration = fields[time.index].kind {
        time.unit = Some(TimeUnit::Nanoseconds);
    }
    if time.date.is_none() && time.earlier_parts.is_empty() {
        time.date = find_column(names, "date").filter(|&date| date != time.index);
    }
    Ok(time)
}
