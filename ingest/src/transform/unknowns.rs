//! Tells a NaN that was logged from a value that could not be read, in a copy of a run.
//!
//! A copy has NaN for both, as other programs expect. A marker beside it says which is which.

use crate::model::{Batch, Catalog, InputError, SignalId, UNKNOWN_MARKER, Value, Values};

/// Makes each sample unknown that a copy has marked so.
pub(super) fn restore(catalog: &Catalog, batch: &mut Batch) {
    for &(marker, signal) in catalog.unknown_markers() {
        let rows = batch.column(marker).rows.clone();
        if !rows.is_empty() {
            batch.column_mut(signal).replace_values(|row, value| {
                let is_marked = rows.binary_search(&row).is_ok();
                if is_marked { Value::UNKNOWN } else { value }
            });
        }
    }
}

/// Marks each unknown sample that was not logged as NaN, for a copy.
pub(super) fn mark(catalog: &mut Catalog, batch: &mut Batch) -> Result<(), InputError> {
    for signal in (0..batch.columns.len()).map(SignalId::from_index) {
        let column = batch.column(signal);
        if let Values::Numbers(numbers) = &column.values
            && !numbers.iter().fold(false, |any, own| any | own.is_nan())
        {
            continue;
        }
        let unread = column
            .rows
            .iter()
            .enumerate()
            .filter(|&(index, _)| match &column.values {
                Values::Numbers(numbers) => Value::Number(numbers[index]).is_unread(),
                Values::Mixed(values) => values[index].is_unread(),
            });
        let mut rows: Vec<u32> = unread.map(|(_, &row)| row).collect();
        rows.dedup();
        if rows.is_empty() || catalog.is_marker(signal) {
            continue;
        }
        let name = format!("{}.{UNKNOWN_MARKER}", catalog.signal_name(signal));
        if let Some(marker) = catalog.see_field(None, &name)? {
            let marks = batch.column_mut(marker);
            *marks = Default::default();
            for row in rows {
                marks.push(row, Value::Bool(true));
            }
        }
    }
    Ok(())
}
