//! Turns a batch's events into records, with the fields that the rules read.

use invigil_ingest::{Batch, Event, SignalId, Time, Value, Values};

use super::chunk::{Record, Slots, empty_slots};

/// Appends the records of the events that the rules name. `fields` has those that are read of each,
/// `start` is the run's, and `first_order` is that of the batch's first row.
///
/// Events come in no set order, so the fields are filled in a column at a time.
pub(super) fn append_records(
    batch: &Batch,
    fields: &[Vec<SignalId>],
    start: Time,
    first_order: u64,
    records: &mut Vec<Record>,
) {
    let is_named = |event: &Event| event.name.index() < fields.len();
    let named: Vec<Event>;
    let events = if batch.events.iter().all(is_named) {
        &batch.events
    } else {
        named = batch.events.iter().copied().filter(is_named).collect();
        &named
    };

    let before = records.len();
    records.extend(events.iter().map(|&Event { row, name }| Record {
        time: batch.times[row as usize] - start,
        order: first_order + u64::from(row),
        name,
        // A constant is written in place, where any other value would stall the processor.
        fields: Slots::from_buf([None, None]),
    }));
    let records = &mut records[before..];
    if fields.iter().any(|signals| signals.len() > 2) {
        for record in &mut *records {
            record.fields = empty_slots(fields[record.name.index()].len());
        }
    }
    let mut places = vec![u32::MAX; batch.times.len()];
    for (event, place) in events.iter().zip(0..) {
        places[event.row as usize] = place;
    }

    for (event, signals) in fields.iter().enumerate() {
        for (slot, &signal) in signals.iter().enumerate() {
            let column = batch.column(signal);
            let mut set = |row: u32, value: Value| {
                let mut place = places[row as usize] as usize;
                // A record of `topic` has a second one before it, where it stands for `topic[0]`.
                if place > 0
                    && events
                        .get(place)
                        .is_some_and(|own| own.name.index() != event)
                    && events[place - 1].row == row
                {
                    place -= 1;
                }
                if let Some(record) = records
                    .get_mut(place)
                    .filter(|record| record.name.index() == event)
                {
                    record.fields[slot] = Some(value);
                }
            };
            match &column.values {
                Values::Numbers(numbers) => {
                    for (&row, &number) in column.rows.iter().zip(numbers) {
                        set(row, Value::Number(number));
                    }
                }
                Values::Mixed(values) => {
                    for (&row, value) in column.rows.iter().zip(values) {
                        set(row, value.clone());
                    }
                }
            }
        }
    }
}
