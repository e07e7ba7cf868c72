//! Reads the times of a block's rows.

use super::block::Block;
use crate::model::Time;
use crate::parse::cells::{Cells, Span};
use crate::parse::clock::{Clock, TimeField};

/// Appends the times of the block's rows up to the first that needs care, and returns their count.
/// `mark` is the decimal mark of the table's numbers.
pub(super) fn push(
    block: &mut Block,
    field: Option<&TimeField>,
    mark: u8,
    clock: &mut Clock,
    times: &mut Vec<Time>,
) -> usize {
    let before = times.len();
    match field {
        _ if clock.has_period() => {
            for _ in 0..block.rows() {
                let time = clock.next_period();
                if !clock.take(time, times) {
                    break;
                }
            }
        }
        Some(field) if field.is_joined() => push_joined(block, field, clock, times),
        Some(field) => {
            let point = if mark == b',' { mark } else { b'.' };
            clock.read_column(block.column(field.index), point, times);
        }
        None => {}
    }
    times.len() - before
}

/// Reads times that are spread over several cells.
fn push_joined(block: &mut Block, field: &TimeField, clock: &mut Clock, times: &mut Vec<Time>) {
    let columns: Vec<usize> = field.columns().collect();
    let spans: Vec<Vec<Span>> = columns
        .iter()
        .map(|&column| block.column(column).spans.to_vec())
        .collect();
    let bytes = block.column(field.index).bytes;
    let mut written = Vec::new();
    for row in 0..spans[0].len() {
        let part = |index: usize| {
            Cells {
                bytes,
                spans: &spans[index],
            }
            .text(row)
        };
        written.clear();
        for index in 0..columns.len() {
            written.extend_from_slice(part(index));
            written.push(0);
        }
        let time = clock.in_same_minute(&written).or_else(|| {
            let cell = |column| {
                columns
                    .iter()
                    .position(|&own| own == column)
                    .map_or(&[][..], part)
            };
            let text = field.join(clock, cell);
            let time = clock.parse(&text)?;
            clock.remember_minute(&written, time);
            Some(time)
        });
        if !clock.take(time, times) {
            break;
        }
    }
}
