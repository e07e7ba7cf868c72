//! Converts consecutive lines of known shapes, a column at a time where it can.

use super::shapes::{KnownLine, Shape, Shapes};
use crate::model::{Batch, Column, Event, Value, Values};
use crate::parse::cells::{Cells, Span};
use crate::parse::clock::Clock;
use crate::parse::json::line::{Kind, Leaf};
use crate::parse::number::parse_reading;
use crate::parse::utf8::Texts;

/// Fewer lines than this are not worth taking by column.
const FEW_LINES: usize = 8;

/// The memory that a run needs.
#[derive(Clone, Default)]
pub(super) struct RunBuffers {
    pub lines: Vec<KnownLine>,
    /// Where the lines have their times. It is then used for their other values.
    pub spans: Vec<Span>,
    /// The indices of the lines of unnamed records, and then of each event's.
    by_event: Vec<Vec<u32>>,
}

/// Some lines, with what is known of them.
#[derive(Clone, Copy)]
struct Run<'a> {
    bytes: &'a [u8],
    shapes: &'a Shapes,
    lines: &'a [KnownLine],
    /// The first line's row in the batch.
    first_row: u32,
}

impl RunBuffers {
    /// Appends the lines' records, up to the first whose time needs care. Returns their count.
    pub fn push(
        &mut self,
        bytes: &[u8],
        shapes: &Shapes,
        clock: &mut Clock,
        batch: &mut Batch,
    ) -> usize {
        let first_row = batch.times.len();
        let mut run = Run {
            bytes,
            shapes,
            lines: &self.lines,
            first_row: first_row as u32,
        };
        let spans = &self.spans;
        clock.read_column(Cells { bytes, spans }, b'.', &mut batch.times);
        run.lines = &run.lines[..batch.times.len() - first_row];

        run.push_events(batch);

        let is_mixed = run.lines.len() >= FEW_LINES
            && run
                .lines
                .iter()
                .any(|line| line.shape != run.lines[0].shape)
            && run.lines.iter().any(|line| line.event.is_some());
        let mut is_in_order = true;
        if is_mixed {
            let mut events = Vec::new();
            for (line, index) in run.lines.iter().zip(0..) {
                let place = line.event.map_or(0, |event| event.index() + 1);
                if self.by_event.len() <= place {
                    self.by_event.resize_with(place + 1, Vec::new);
                }
                if self.by_event[place].is_empty() {
                    events.push(place);
                }
                self.by_event[place].push(index);
            }
            for place in events {
                let indices = &mut self.by_event[place];
                is_in_order &= run.push_samples(indices.iter().copied(), &mut self.spans, batch);
                indices.clear();
            }
        } else {
            is_in_order = run.push_samples(0..run.lines.len() as u32, &mut self.spans, batch);
        }
        if !is_in_order {
            batch.restore_order();
        }
        run.lines.len()
    }
}

impl Run<'_> {
    #[inline(always)]
    fn span(&self, line: &KnownLine, place: usize) -> Span {
        let leaf = self.shapes.leaf(line, place);
        Span {
            start: line.start + leaf.start,
            end: line.start + leaf.end,
        }
    }

    fn push_events(&self, batch: &mut Batch) {
        let rows = self.lines.iter().zip(self.first_row..);
        let event = |(line, row): (&KnownLine, u32)| line.event.map(|name| Event { row, name });
        // Where the count is known, no line needs a test for room.
        if self.lines.iter().all(|line| line.event.is_some()) {
            let events = rows.map(|line| event(line).expect("every line has one"));
            batch.events.extend(events);
        } else {
            batch.events.extend(rows.filter_map(event));
        }
    }

    /// Appends the samples of the lines with these indices. Returns false if that has put some
    /// column out of order.
    fn push_samples(
        &self,
        indices: impl ExactSizeIterator<Item = u32> + Clone,
        spans: &mut Vec<Span>,
        batch: &mut Batch,
    ) -> bool {
        let lines = indices.clone().map(|index| &self.lines[index as usize]);
        let rows = indices.clone().map(|index| self.first_row + index);
        let Some((first, first_row)) = lines.clone().zip(rows.clone()).next() else {
            return true;
        };
        let Shape {
            wanted, markers, ..
        } = self.shapes.of(first);
        let mut is_in_order = true;
        let mut note_order =
            |column: &Column, row: u32| is_in_order &= column.rows.last() <= Some(&row);

        if indices.len() < FEW_LINES || lines.clone().any(|line| line.shape != first.shape) {
            for (line, row) in lines.zip(rows) {
                let shape = self.shapes.of(line);
                for &(place, signal) in &shape.wanted {
                    let column = batch.column_mut(signal);
                    note_order(column, row);
                    self.shapes.leaf(line, place).push(
                        &self.bytes[line.start as usize..],
                        row,
                        column,
                    );
                }
                for (signal, value) in &shape.markers {
                    let column = batch.column_mut(*signal);
                    note_order(column, row);
                    column.push(row, value.clone());
                }
            }
            return is_in_order;
        }

        // A key that comes twice in a line, or a renamed signal in several events, spoils the
        // order.
        for &(place, signal) in wanted {
            let column = batch.column_mut(signal);
            note_order(column, first_row);
            column.rows.extend(rows.clone());
            spans.clear();
            spans.extend(lines.clone().map(|line| self.span(line, place)));
            self.extend_values(self.shapes.leaf(first, place), spans, &mut column.values);
        }
        for (signal, value) in markers {
            let column = batch.column_mut(*signal);
            note_order(column, first_row);
            rows.clone().for_each(|row| column.push(row, value.clone()));
        }
        is_in_order
    }

    /// Appends the values in one place of a shape. They are all text if the first is, and otherwise
    /// none is.
    fn extend_values(&self, first: &Leaf, spans: &[Span], values: &mut Values) {
        let bytes = self.bytes;
        let range = |span: &Span| span.start as usize..span.end as usize;
        if first.kind == Kind::Text {
            let mut texts = Texts::new(bytes);
            let text = |span| match texts.get(range(span)) {
                Some(text) => Value::Text(text.into()),
                None => Value::text(&bytes[range(span)]),
            };
            return values.make_mixed().extend(spans.iter().map(text));
        }

        // Of the values that are not text, only a boolean starts with a letter in lower case.
        let initial = |span: &Span| bytes[span.start as usize];
        if spans.iter().all(|span| initial(span).is_ascii_lowercase()) {
            let flags = spans.iter().map(|span| Value::Bool(initial(span) == b't'));
            return values.make_mixed().extend(flags);
        }
        let mut rest = spans;
        loop {
            if let Values::Numbers(numbers) = values {
                rest = &rest[Cells { bytes, spans: rest }.extend_numbers(b'.', numbers)..];
            }
            let Some(span) = rest.split_off_first() else {
                return;
            };
            values.push(match initial(span) {
                letter @ (b't' | b'f') => Value::Bool(letter == b't'),
                _ => parse_reading(&bytes[range(span)]).unwrap_or(Value::UNKNOWN),
            });
        }
    }
}
