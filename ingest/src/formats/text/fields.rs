//! Turns a matched line into an event and its samples.

use compact_str::CompactString;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::model::{Batch, Catalog, Column, Event, EventId, InputError, SignalId, Value};
use crate::parse::name_cache::NameCache;
use crate::parse::number::parse_plain;
use crate::parse::pattern::{Found, is_text_field, typed};

/// Remembers what the names in a log's lines stand for.
#[derive(Default)]
pub(super) struct Fields {
    events: NameCache<EventId>,
    /// The groups that are worth reading, by the number of a pattern and the line's event.
    groups: IndexMap<(usize, Option<EventId>), Vec<FieldGroup>, RandomState>,
    /// The index of the entry that the last line used.
    last_groups: usize,
    /// The values that have turned out to be text.
    words: NameCache<CompactString>,
}

/// A group whose field is wanted, or has yet to have its first value.
struct FieldGroup {
    /// Its index among the pattern's fields.
    field: usize,
    group: usize,
    is_text: bool,
    signal: Option<SignalId>,
}

impl Fields {
    #[inline]
    pub fn push(
        &mut self,
        found: &Found,
        row: u32,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let pattern = found.pattern();
        let last_key = self.groups.get_index(self.last_groups).map(|(key, _)| *key);
        let event = match last_key {
            Some((number, event)) if number == pattern.number && !pattern.names_events() => event,
            _ => {
                let see = |name| self.events.get_or(name, || catalog.see_event(name));
                found.event().map(see).transpose()?
            }
        };
        if let Some(name) = event {
            batch.events.push(Event { row, name });
        }

        let fields = pattern.fields();
        let key = (pattern.number, event);
        if last_key != Some(key) {
            let entry = self.groups.entry(key);
            self.last_groups = entry.index();
            entry.or_insert_with(|| {
                let groups = fields
                    .iter()
                    .enumerate()
                    .map(|(field, (group, name))| FieldGroup {
                        field,
                        group: *group,
                        is_text: is_text_field(name.as_bytes()),
                        signal: None,
                    });
                groups.collect()
            });
        }
        let groups = &mut self.groups[self.last_groups];
        let mut index = 0;
        while let Some(group) = groups.get_mut(index) {
            let text = found.group(group.group);
            if let Some(text) = text.filter(|text| group.is_text || !text.is_empty()) {
                if group.signal.is_none() {
                    group.signal = catalog.see_field(event, &fields[group.field].1)?;
                }
                let Some(signal) = group.signal else {
                    groups.remove(index);
                    continue;
                };
                push_value(
                    text,
                    group.is_text,
                    &mut self.words,
                    row,
                    batch.column_mut(signal),
                );
            }
            index += 1;
        }

        if let Some([name, text]) = found.named_value()
            && (is_text_field(name) || !text.is_empty())
            && let Some(signal) = catalog.see_field(event, &String::from_utf8_lossy(name))?
        {
            push_value(
                text,
                is_text_field(name),
                &mut self.words,
                row,
                batch.column_mut(signal),
            );
        }
        Ok(())
    }
}

#[inline(always)]
fn push_value(
    text: &[u8],
    is_text: bool,
    words: &mut NameCache<CompactString>,
    row: u32,
    column: &mut Column,
) {
    let starts_with_letter = text.first().is_some_and(u8::is_ascii_alphabetic);
    if is_text {
        column.push(row, Value::text(text));
    } else if starts_with_letter && let Some(word) = words.get(text) {
        column.push_word(row, word);
    } else if let Some(number) = parse_plain(text) {
        column.push_number(row, number);
    } else {
        let value = typed(text);
        if starts_with_letter && let Value::Text(word) = &value {
            words.insert(text, word.clone());
        }
        column.push(row, value);
    }
}
