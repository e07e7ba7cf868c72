//! What an abstraction makes of each name in a run. It is worked out once for each name.

use foldhash::HashMap;
use invigil_ingest::{Batch, Catalog, EventId, SignalId, Value};
use regex::Regex;

use super::{Abstraction, MASK};
use crate::lines::Names;

#[derive(Clone, Debug)]
pub(super) enum Role {
    Ignored,
    Signal,
    /// With its name as it starts a JSON member.
    Field {
        label: String,
        is_exact: bool,
    },
    Masked {
        label: String,
    },
}

#[derive(Clone, Debug)]
pub(super) struct EventKind {
    pub is_compared: bool,
    /// The `stream` lines that name it.
    pub streams: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Roles {
    events: HashMap<EventId, EventKind>,
    /// By the column, and the event in whose records it is.
    columns: HashMap<(SignalId, Option<EventId>), Role>,
    by_name: Vec<SignalId>,
}

fn is_among(lines: &[Names], is_event: bool, names: &[&str]) -> bool {
    lines.iter().any(|line| line.is_event == is_event && names.iter().any(|name| line.fit(name)))
}

fn is_compared(abstraction: &Abstraction, event: &str) -> bool {
    (abstraction.only.is_empty() || is_among(&abstraction.only, true, &[event]))
        && !is_among(&abstraction.ignored, true, &[event])
}

pub(super) fn mask_text(value: Value, mask: &Regex) -> Value {
    match &value {
        Value::Text(text) if mask.is_match(text) => Value::Text(mask.replace_all(text, MASK).into()),
        _ => value,
    }
}

impl Roles {
    pub fn of_event(&mut self, abstraction: &Abstraction, event: EventId, catalog: &Catalog) -> &EventKind {
        self.events.entry(event).or_insert_with(|| {
            let (name, rules) = (catalog.event_name(event), &abstraction.streams);
            let takes_it =
                |&rule: &usize| rules[rule].events.is_empty() || rules[rule].events.iter().any(|names| names.fit(name));
            EventKind { is_compared: is_compared(abstraction, name), streams: (0..rules.len()).filter(takes_it).collect() }
        })
    }

    pub fn of_column(&mut self, abstraction: &Abstraction, signal: SignalId, event: Option<EventId>, catalog: &Catalog) -> &Role {
        self.columns.entry((signal, event)).or_insert_with(|| {
            let (name, event) = (catalog.signal_name(signal), event.map(|event| catalog.event_name(event)));
            let field = event.and_then(|event| name.strip_prefix(event)?.strip_prefix('.'));
            let names = [name, field.unwrap_or(name)];
            let label = || format!(",{}:", serde_json::Value::from(names[1]));
            let is_masked = is_among(&abstraction.masked, false, &names);
            match event.filter(|_| field.is_some()) {
                _ if is_among(&abstraction.ignored, false, &names) => Role::Ignored,
                Some(event) if is_compared(abstraction, event) && is_masked => Role::Masked { label: label() },
                Some(event) if is_compared(abstraction, event) => {
                    Role::Field { label: label(), is_exact: abstraction.tolerance(&names).is_exact() }
                }
                Some(event) if is_among(&abstraction.ignored, true, &[event]) => Role::Ignored,
                _ if !is_masked && (abstraction.only.is_empty() || is_among(&abstraction.only, false, &[name])) => Role::Signal,
                _ => Role::Ignored,
            }
        })
    }

    /// The batch's columns that have samples.
    pub fn in_name_order(&mut self, batch: &Batch, catalog: &Catalog) -> Vec<SignalId> {
        if self.by_name.len() < batch.columns.len() {
            self.by_name.extend((self.by_name.len()..batch.columns.len()).map(SignalId::from_index));
            self.by_name.sort_by_key(|&signal| catalog.signal_name(signal));
        }
        self.by_name.iter().copied().filter(|&signal| !batch.column(signal).rows.is_empty()).collect()
    }
}
