//! Makes a record of each element of an array, for the checks with `per … for`.

use invigil_ingest::{Batch, Event, Gap, Value};

use super::key_layout::Layout;

/// Returns what the substreams read of a batch, with one record for each element of the layout's
/// arrays. Each also has the rest of the record that it was in.
pub(super) fn split_by_element(batch: &Batch, layout: &Layout) -> Batch {
    let mut lengths = vec![None; batch.times.len()];
    for &signal in &layout.per_element {
        for (row, value) in batch.column(signal).samples() {
            let length = if let Value::List(elements) = value {
                elements.count() as u32
            } else {
                1
            };
            lengths[row as usize] = lengths[row as usize].max(Some(length));
        }
    }

    // A record with no element still has a row, which may start a gap.
    let mut split = Batch::default();
    let mut copies = Vec::with_capacity(lengths.len());
    for (&time, length) in batch.times.iter().zip(lengths) {
        let first = split.times.len() as u32;
        let count = length.unwrap_or(1);
        split.times.resize((first + count.max(1)) as usize, time);
        copies.push(first..first + count);
    }
    let rows_of = |row: u32| copies[row as usize].clone();

    split.gaps.extend(batch.gaps.iter().map(|&gap| Gap {
        row: rows_of(gap.row).start,
        ..gap
    }));
    for events in batch.events.chunk_by(|one, other| one.row == other.row) {
        for row in rows_of(events[0].row) {
            split
                .events
                .extend(events.iter().map(|&event| Event { row, ..event }));
        }
    }
    for &signal in layout.columns.iter().chain(layout.key.iter().flatten()) {
        let is_split = layout.per_element.contains(&signal);
        let column = split.column_mut(signal);
        if !column.rows.is_empty() {
            continue;
        }
        for (row, value) in batch.column(signal).samples() {
            for (index, row) in rows_of(row).enumerate() {
                column.push(
                    row,
                    match &value {
                        Value::List(elements) if is_split && index < elements.count() => {
                            elements.get(index)
                        }
                        _ if is_split => Value::UNKNOWN,
                        shared => shared.clone(),
                    },
                );
            }
        }
    }
    split
}
