//! Moves the values of a row block to the batch's columns, once its rows have become records.

use super::RowBlock;
use super::cells::Cells;
use super::roles::{LongColumns, Roles, field_of};
use super::rows::Record;
use crate::model::{Batch, Catalog, Column, EventId, InputError, SignalId, Value, Values};
use crate::parse::parse_number;

/// Copies the samples of a table that has a column for each field.
#[derive(Default)]
pub(super) struct WideCopier {
    /// The fields of which the user has been told that an event takes their samples.
    renamed: foldhash::HashSet<String>,
}

impl WideCopier {
    /// Moves each field's samples to the batch. `records` has what each row became, and may end
    /// early.
    pub fn copy(
        &mut self,
        row_block: RowBlock,
        roles: &Roles,
        records: &[Option<Record>],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let has_unnamed_rows = batch.events.len() < records.len();
        let rows_are_unchanged = batch.times.len() == row_block.rows as usize
            && records.len() == batch.times.len()
            && batch.events.is_empty()
            && batch.gaps.is_empty()
            && batch.losses.is_empty();

        for (name, column) in row_block.columns {
            if !roles.is_field(&name) {
                continue;
            }
            let (field, is_whole_name) = field_of(&name);
            let unnamed = if is_whole_name || has_unnamed_rows {
                catalog.see_field(None, field)?
            } else {
                catalog.signal(field)
            };
            match unnamed {
                None if rows_are_unchanged => continue,
                Some(signal) if rows_are_unchanged && batch.column(signal).rows.is_empty() => {
                    *batch.column_mut(signal) = column;
                    continue;
                }
                _ => {}
            }

            let mut signals_by_event = foldhash::HashMap::<EventId, Option<SignalId>>::default();
            copy_column(&column, records, batch, |event, batch| {
                let event = match event {
                    Some(event) if !is_whole_name => event,
                    _ => return Ok(unnamed),
                };
                if let Some(&signal) = signals_by_event.get(&event) {
                    return Ok(signal);
                }
                if roles.may_name_by_chance {
                    self.note_renaming(event, field, catalog, batch);
                }
                let signal = catalog.see_field(Some(event), field)?;
                signals_by_event.insert(event, signal);
                Ok(signal)
            })?;
        }
        Ok(())
    }

    /// Tells the user, once for each wanted field, that an event has taken one of its samples.
    fn note_renaming(&mut self, event: EventId, field: &str, catalog: &Catalog, batch: &mut Batch) {
        if catalog.wants_within(field) && self.renamed.insert(field.to_owned()) {
            let note = InputError::renamed_by_event(catalog.event_name(event), field);
            batch.notes.push(note);
        }
    }
}

/// Copies each sample to the signal that `signal_of` gives for its record's event.
fn copy_column(
    column: &Column,
    records: &[Option<Record>],
    batch: &mut Batch,
    mut signal_of: impl FnMut(Option<EventId>, &mut Batch) -> Result<Option<SignalId>, InputError>,
) -> Result<(), InputError> {
    for (index, &row) in column.rows.iter().enumerate() {
        let Some(Some(record)) = records.get(row as usize) else {
            continue;
        };
        let Some(signal) = signal_of(record.event, batch)? else {
            continue;
        };
        let samples = batch.column_mut(signal);
        match &column.values {
            Values::Numbers(numbers) => samples.push_number(record.row, numbers[index]),
            Values::Mixed(values) => samples.push(record.row, values[index].clone()),
        }
    }
    Ok(())
}

/// Copies the samples of a table in which each row names a signal and gives its value.
pub(super) fn copy_long(
    row_block: &RowBlock,
    columns: &LongColumns,
    records: &[Option<Record>],
    catalog: &mut Catalog,
    batch: &mut Batch,
) -> Result<(), InputError> {
    let mut names = Cells::of(row_block, Some(&columns.name));
    let mut values = Cells::of(row_block, Some(&columns.value));
    for (index, record) in (0..).zip(records) {
        let Some(record) = record else {
            continue;
        };
        let name = names.text(index);
        if name.is_empty() {
            continue;
        }
        let signal = catalog.see_field(record.event, &String::from_utf8_lossy(name))?;
        let (Some(signal), Some(mut value)) = (signal, values.value(index)) else {
            continue;
        };
        // Signals of every type share this column, so numbers may have had to be text.
        if let Value::Text(text) = &value
            && let Some(number) = parse_number(text.trim().as_bytes())
        {
            value = number;
        }
        batch.column_mut(signal).push(record.row, value);
    }
    Ok(())
}
