//! Reads the times of a block's rows.

use super::block::{Block, Cells, Span};
use super::cell::with_decimal_point;
use crate::model::Time;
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
                if !take(time, clock, times) {
                    break;
                }
            }
        }
        Some(field) if field.is_joined() => push_joined(block, field, clock, times),
        Some(field) => push_column(block.column(field.index), mark, clock, times),
        None => {}
    }
    times.len() - before
}

/// Appends the time and returns true, if there is one and the clock accepts it.
#[inline(always)]
fn take(time: Option<Time>, clock: &mut Clock, times: &mut Vec<Time>) -> bool {
    // The line's number is only for an error, which the careful reading will give.
    let time = time.filter(|&time| clock.advance(time, 0).is_ok());
    times.extend(time);
    time.is_some()
}

fn push_column(mut cells: Cells, mark: u8, clock: &mut Clock, times: &mut Vec<Time>) {
    if let Some((unit, latest)) = clock.counting() {
        let point = if mark == b',' { mark } else { b'.' };
        let count = cells.extend_times(point, unit, latest, times);
        if count > 0 {
            clock.skip_to(times[times.len() - 1]);
        }
        cells = cells.after(count);
    }
    for text in cells.texts() {
        let time = clock
            .parse(text)
            .or_else(|| clock.parse(&with_decimal_point(text)));
        if !take(time, clock, times) {
            break;
        }
    }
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
        if !take(time, clock, times) {
            break;
        }
    }
}
