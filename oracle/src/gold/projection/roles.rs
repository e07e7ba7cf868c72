//! What an abstraction makes of each name in a run. It is worked out once for each name.

use foldhash::HashMap;
use invigil_ingest::{Batch, Catalog, EventId, SignalId, Value};
use regex::Regex;

use super::StreamName;
use super::event::MASK;
use crate::gold::abstraction::{Abstraction, Tolerance};
use crate::syntax::Names;

/// What becomes of a column's values in the records of one event, or in unnamed records.
#[derive(Clone, Debug)]
pub(super) enum Role {
    Ignored,
    Signal,
    /// A field that is compared. `label` is its name as that starts a JSON member.
    Field {
        label: String,
        tolerance: Option<Tolerance>,
        /// The first `stream` line that sorts the event by this field.
        key_of: Option<usize>,
    },
    /// A field that must be there, with any value.
    Masked {
        label: String,
    },
}

/// What becomes of the events with one name.
#[derive(Clone, Debug)]
pub(super) struct EventKind {
    pub is_compared: bool,
    /// Its stream, unless an earlier line sorts it by a field that it has.
    pub stream: StreamAssignment,
}

/// An event's stream, and the `stream` line that put it there.
#[derive(Clone, Debug)]
pub(crate) struct StreamAssignment {
    /// The line's index, or `usize::MAX` if no line takes the event.
    pub(super) rule: usize,
    pub name: StreamName,
}

/// The roles that have been worked out so far.
#[derive(Clone, Debug, Default)]
pub(super) struct Roles {
    events: HashMap<EventId, EventKind>,
    /// The roles by column, and by the event in whose records the column is.
    columns: HashMap<(SignalId, Option<EventId>), Role>,
    /// The columns in the order of their names.
    by_name: Vec<SignalId>,
}

/// Returns true if a pattern for events, or else one for signals and fields, matches one of the
/// names.
fn is_among(lines: &[Names], is_event: bool, names: &[&str]) -> bool {
    lines
        .iter()
        .any(|line| line.is_event == is_event && names.iter().any(|name| line.fit(name)))
}

fn is_compared(abstraction: &Abstraction, event: &str) -> bool {
    (abstraction.only.is_empty() || is_among(&abstraction.only, true, &[event]))
        && !is_among(&abstraction.ignored, true, &[event])
}

/// Returns true if the event is compared, or if some of its fields may be.
pub(crate) fn reads_records_of(abstraction: &Abstraction, event: &str) -> bool {
    let may_be_a_field = |names: &Names| {
        !names.is_event && (names.written.starts_with(event) || names.written.starts_with('*'))
    };
    let is_wanted = is_compared(abstraction, event) || abstraction.only.iter().any(may_be_a_field);
    is_wanted
        && !is_among(&abstraction.ignored, true, &[event])
        && !is_among(&abstraction.ignored, false, &[&format!("{event}.*")])
}

/// Returns true if the values of that signal may be compared.
pub(crate) fn reads_values_of(abstraction: &Abstraction, signal: &str) -> bool {
    let is_read = |event| {
        matches!(
            column_role(abstraction, signal, event),
            Role::Signal | Role::Field { .. }
        )
    };
    match signal.split_once('.') {
        Some((event, _)) => is_read(Some(event)),
        None => is_read(None),
    }
}

/// Returns the index of the first `stream` line that names the event, and whose key is accepted.
fn first_rule(
    abstraction: &Abstraction,
    event: &str,
    accepts_key: impl Fn(Option<&str>) -> bool,
) -> Option<usize> {
    let names_event =
        |events: &[Names]| events.is_empty() || events.iter().any(|names| names.fit(event));
    abstraction
        .streams
        .iter()
        .position(|rule| accepts_key(rule.key.as_deref()) && names_event(&rule.events))
}

/// Replaces each part of a text that the mask matches.
pub(super) fn mask_text(value: Value, mask: &Regex) -> Value {
    match &value {
        Value::Text(text) if mask.is_match(text) => {
            Value::Text(mask.replace_all(text, MASK).into())
        }
        _ => value,
    }
}

/// Works out the role of the column `name` in the records of `event`.
fn column_role(abstraction: &Abstraction, name: &str, event: Option<&str>) -> Role {
    let event_and_field =
        event.and_then(|event| Some((event, name.strip_prefix(event)?.strip_prefix('.')?)));
    let field = event_and_field.map_or(name, |(_, field)| field);
    if abstraction.is_bookkeeping(&[name, field]) {
        return Role::Ignored;
    }
    if let Some((event, field)) = event_and_field {
        if is_compared(abstraction, event) {
            return field_role(abstraction, name, event, field);
        }
        if is_among(&abstraction.ignored, true, &[event]) {
            return Role::Ignored;
        }
    }
    // The fields of events that `only` leaves out can be named as signals.
    let is_named = |patterns: &[Names]| is_among(patterns, false, &[name]);
    let is_wanted = abstraction.only.is_empty() || is_named(&abstraction.only);
    if is_wanted && !is_named(&abstraction.ignored) && !is_named(&abstraction.masked) {
        Role::Signal
    } else {
        Role::Ignored
    }
}

/// Works out the role of a field of an event that is compared. `name` joins the two.
fn field_role(abstraction: &Abstraction, name: &str, event: &str, field: &str) -> Role {
    let names = [name, field];
    if is_among(&abstraction.ignored, false, &names) {
        return Role::Ignored;
    }
    let label = format!(",{}:", serde_json::Value::from(field));
    if is_among(&abstraction.masked, false, &names) {
        return Role::Masked { label };
    }
    Role::Field {
        label,
        tolerance: Some(abstraction.tolerance(&names)).filter(|tolerance| !tolerance.is_exact()),
        key_of: first_rule(abstraction, event, |key| key == Some(field)),
    }
}

impl Roles {
    pub fn of_event(
        &mut self,
        abstraction: &Abstraction,
        event: EventId,
        catalog: &Catalog,
    ) -> &EventKind {
        self.events.entry(event).or_insert_with(|| {
            let name = catalog.event_name(event);
            let stream =
                match first_rule(abstraction, name, |key| matches!(key, None | Some("event"))) {
                    Some(rule) if abstraction.streams[rule].key.is_some() => StreamAssignment {
                        rule,
                        name: ["@", name].into_iter().collect(),
                    },
                    Some(rule) => StreamAssignment {
                        rule,
                        name: abstraction.streams[rule].written.as_str().into(),
                    },
                    None => StreamAssignment {
                        rule: usize::MAX,
                        name: StreamName::default(),
                    },
                };
            EventKind {
                is_compared: is_compared(abstraction, name),
                stream,
            }
        })
    }

    pub fn of_column(
        &mut self,
        abstraction: &Abstraction,
        signal: SignalId,
        event: Option<EventId>,
        catalog: &Catalog,
    ) -> &Role {
        self.columns.entry((signal, event)).or_insert_with(|| {
            let event = event.map(|event| catalog.event_name(event));
            column_role(abstraction, catalog.signal_name(signal), event)
        })
    }

    /// Returns the batch's columns that have samples, in the order of their names.
    pub fn in_name_order(&mut self, batch: &Batch, catalog: &Catalog) -> Vec<SignalId> {
        if self.by_name.len() < batch.columns.len() {
            self.by_name
                .extend((self.by_name.len()..batch.columns.len()).map(SignalId::from_index));
            self.by_name
                .sort_by_key(|&signal| catalog.signal_name(signal));
        }
        self.by_name
            .iter()
            .copied()
            .filter(|&signal| !batch.column(signal).rows.is_empty())
            .collect()
    }
}
