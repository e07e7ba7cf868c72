//! Names the columns that lie under a merged cell of the header.

use calamine::Dimensions;
use compact_str::{CompactString, format_compact};

use super::rows::{Cell, Content, Row};

/// A merged cell that starts in the row of names.
struct Span {
    first: usize,
    last: usize,
    /// Whether it also covers the row below.
    is_tall: bool,
}

/// Returns the rows to read in place of the header's own. `below` is the row under the names, if
/// that belongs to the header.
///
/// A merged name holds for each of its columns. Where some names are two rows tall, the others are
/// headings over names of their own, and the two are joined, as in `Motor.speed`.
pub(super) fn rename(names: &Row, below: Option<&Row>, merges: &[Dimensions]) -> Vec<Row> {
    let starts_here = |merge: &&Dimensions| u64::from(merge.start.0) + 1 == names.number;
    let mut spans: Vec<Span> = (merges.iter().filter(starts_here))
        .map(|merge| Span {
            first: merge.start.1 as usize,
            last: merge.end.1 as usize,
            is_tall: merge.end.0 > merge.start.0,
        })
        .collect();
    spans.sort_by_key(|span| span.first);
    let is_heading = |span: &Span| span.last > span.first && !span.is_tall;
    let has_two_tiers = spans.iter().any(|span| span.is_tall) && spans.iter().any(is_heading);
    let lower = below.filter(|below| has_two_tiers && below.number == names.number + 1);

    let mut cells = Vec::new();
    let end = spans
        .iter()
        .map(|span| span.last + 1)
        .chain([names.end()])
        .max();
    for column in 0..end.unwrap_or(0).max(lower.map_or(0, Row::end)) {
        let span = spans[..spans.partition_point(|span| span.first <= column)].last();
        let source = span
            .filter(|span| column <= span.last)
            .map_or(column, |span| span.first);
        let content = match (names.get(source), lower.and_then(|lower| lower.get(column))) {
            (Some(upper), Some(lower)) => {
                Content::Text(format_compact!("{}.{}", text_of(upper), text_of(lower)))
            }
            (Some(only), None) | (None, Some(only)) => only.content.clone(),
            (None, None) => continue,
        };
        cells.push(Cell {
            column,
            content,
            is_formula: false,
        });
    }

    let renamed = Row {
        number: names.number,
        cells,
    };
    let emptied = lower.map(|lower| Row {
        number: lower.number,
        cells: Vec::new(),
    });
    [renamed].into_iter().chain(emptied).collect()
}

fn text_of(cell: &Cell) -> CompactString {
    match &cell.content {
        Content::Text(text) => text.clone(),
        Content::Number(number) => format_compact!("{number}"),
        _ => CompactString::default(),
    }
}
