//! What Arrow and pandas note in a file's metadata, as far as Parquet's own types do not say it.

use std::collections::{HashMap, HashSet};

use polars::io::parquet::read::infer_schema;
use polars::prelude::*;

use super::guarded;

#[derive(Default)]
pub struct Hints {
    /// The nanoseconds in a tick of each duration, which Parquet has as a bare integer. An element's index is left out, as in `lags[]`.
    durations: HashMap<String, i128>,
    /// The 16-bit floats, which Polars would give as two bytes.
    halves: HashSet<String>,
    /// pandas stores no column for an index of evenly spaced integers.
    pub index: Option<RangeIndex>,
}

pub struct RangeIndex {
    pub name: String,
    pub start: i64,
    pub step: i64,
}

impl Hints {
    /// Takes the notes away: Polars would go by Arrow's types, of which it misreads some and refuses others.
    pub fn take(metadata: &mut FileMetadata) -> PolarsResult<Hints> {
        let mut hints = Hints::default();
        guarded(|| infer_schema(metadata))?.iter_values().for_each(|field| hints.note_type(&field.name, &field.dtype));
        let notes = metadata.key_value_metadata.take().unwrap_or_default();
        let pandas = notes.into_iter().find(|note| note.key == "pandas").and_then(|note| note.value);
        hints.index = pandas.and_then(|text| {
            let index = serde_json::from_str::<serde_json::Value>(&text).ok()?.pointer_mut("/index_columns/0")?.take();
            let (name, start, step) = (index["name"].as_str()?.to_owned(), index["start"].as_i64()?, index["step"].as_i64()?);
            // A tool that has filtered the rows may have left the note as it was.
            let rows =
                (i128::from(index["stop"].as_i64()?) - i128::from(start) + i128::from(step) - 1).checked_div(step.into())?;
            (rows == metadata.num_rows as i128).then_some(RangeIndex { name, start, step })
        });
        Ok(hints)
    }

    fn note_type(&mut self, name: &str, kind: &ArrowDataType) {
        match kind {
            ArrowDataType::Duration(unit) => {
                let nanoseconds = match unit {
                    ArrowTimeUnit::Second => 1_000_000_000,
                    ArrowTimeUnit::Millisecond => 1_000_000,
                    ArrowTimeUnit::Microsecond => 1_000,
                    ArrowTimeUnit::Nanosecond => 1,
                };
                self.durations.insert(without_indices(name), nanoseconds);
            }
            ArrowDataType::Float16 => _ = self.halves.insert(without_indices(name)),
            ArrowDataType::Struct(members) => {
                members.iter().for_each(|it| self.note_type(&format!("{name}.{}", it.name), &it.dtype))
            }
            ArrowDataType::List(inner) | ArrowDataType::LargeList(inner) | ArrowDataType::FixedSizeList(inner, _) => {
                self.note_type(&format!("{name}[]"), &inner.dtype);
            }
            _ => {}
        }
    }

    pub fn is_half(&self, name: &str) -> bool {
        !self.halves.is_empty() && self.halves.contains(&without_indices(name))
    }

    pub fn tick_of(&self, name: &str) -> Option<i128> {
        self.durations.get(&Some(name).filter(|_| !self.durations.is_empty()).map(without_indices)?).copied()
    }
}

fn without_indices(name: &str) -> String {
    name.split_inclusive('[')
        .enumerate()
        .map(|(index, part)| if index > 0 { part.trim_start_matches(char::is_numeric) } else { part })
        .collect()
}
