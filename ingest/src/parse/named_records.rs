//! Fills batches with records that a program gives by name, and that no decoder has read.

use super::name_cache::NameCache;
use crate::model::{Batch, Catalog, Event, EventId, InputError, SignalId, Time, Value};

/// Remembers what the names of one run's records stand for in its catalog.
#[derive(Default)]
pub struct NamedRecords {
    events: NameCache<EventId>,
    /// The wanted signal of each field of unnamed records, and then of each event's.
    fields: Vec<NameCache<Option<SignalId>>>,
}

impl NamedRecords {
    /// Appends a record, which is an event if it has a name.
    #[inline]
    pub fn push<'a>(
        &mut self,
        time: Time,
        name: Option<&str>,
        fields: impl Iterator<Item = (&'a str, Value)>,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let row = batch.push_row(time);
        let see = |name| self.events.get_or(name, || catalog.see_event(name));
        let event = name.map(str::as_bytes).map(see).transpose()?;
        if let Some(name) = event {
            batch.events.push(Event { row, name });
        }

        let place = event.map_or(0, |event| event.index() + 1);
        if self.fields.len() <= place {
            self.fields.resize_with(place + 1, NameCache::default);
        }
        for (field, value) in fields {
            let see = || catalog.see_field(event, field);
            match (self.fields[place].get_or(field.as_bytes(), see)?, value) {
                (Some(signal), Value::Number(number)) => {
                    batch.column_mut(signal).push_number(row, number)
                }
                (Some(signal), value) => batch.column_mut(signal).push(row, value),
                (None, _) => {}
            }
        }
        Ok(())
    }
}
