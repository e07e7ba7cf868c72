//! Chooses the types of a field's columns, and converts its values to them.

use std::borrow::Cow;

use super::blocks::Samples;
use crate::formats::Storage;
use crate::model::{Value, Values};

/// One column's cells in a block.
pub struct TypedCells<'a> {
    /// The rows that are not null, or `None` if none is.
    pub rows: Option<Cow<'a, [u32]>>,
    pub values: TypedValues<'a>,
}

/// The values of the cells that are not null.
pub enum TypedValues<'a> {
    Integers(Cow<'a, [i64]>),
    Unsigned(Vec<u64>),
    Floats(Cow<'a, [f64]>),
    Bools(Vec<bool>),
    Texts(Vec<&'a str>),
}

/// What a field's values have been, which decides the types of its columns.
#[derive(Default)]
pub(super) struct FieldStatistics {
    /// The number of values for each [`Storage`], without the unknown ones.
    counts: [u64; Storage::ALL.len()],
    unknown: u64,
    /// Whether any integer is too large for a float to hold exactly.
    has_wide: bool,
    /// The least and the greatest of the integers.
    integer_range: Option<(i64, i64)>,
}

impl FieldStatistics {
    pub fn add(&mut self, values: &Values) {
        match values {
            Values::Numbers(numbers) => numbers.iter().for_each(|&number| self.add_number(number)),
            Values::Mixed(values) => values.iter().for_each(|value| self.add_value(value)),
        }
    }

    #[inline(always)]
    fn add_number(&mut self, number: f64) {
        match Storage::integer_in(number) {
            Some(integer) => self.add_integer(integer),
            None if number.is_nan() => self.unknown += 1,
            None => self.counts[Storage::Float as usize] += 1,
        }
    }

    #[inline(always)]
    fn add_integer(&mut self, integer: i64) {
        self.counts[Storage::Integer as usize] += 1;
        let (least, greatest) = self.integer_range.unwrap_or((integer, integer));
        self.integer_range = Some((least.min(integer), greatest.max(integer)));
    }

    fn add_value(&mut self, value: &Value) {
        self.has_wide |= matches!(value, Value::Wide { .. });
        match (value, Storage::of(value)) {
            (&Value::Number(number), _) => self.add_number(number),
            (_, Storage::Integer) => self.add_integer(value.to_integer().unwrap_or(0) as i64),
            (_, storage) => self.counts[storage as usize] += 1,
        }
    }

    pub fn samples(&self) -> u64 {
        self.counts.iter().sum::<u64>() + self.unknown
    }

    /// Returns how far apart the integers lie at most.
    pub fn integer_span(&self) -> Option<u64> {
        self.integer_range
            .map(|(least, greatest)| greatest.abs_diff(least))
    }

    /// Lists the field's columns. The one that most known values need comes first. With
    /// `keeps_unknown`, an unknown value is a float, and otherwise a null.
    pub fn column_types(&self, keeps_unknown: bool) -> Vec<ColumnType> {
        let mut counts = self.counts;
        let has_floats = counts[Storage::Float as usize] > 0 || (keeps_unknown && self.unknown > 0);
        let has_integers_as_floats = has_floats && !self.has_wide;
        if has_integers_as_floats {
            counts[Storage::Float as usize] += counts[Storage::Integer as usize];
            counts[Storage::Integer as usize] = 0;
        }
        let mut used = Storage::ALL.to_vec();
        used.retain(|&storage| {
            counts[storage as usize] > 0 || (storage == Storage::Float && has_floats)
        });
        if used.is_empty() && self.unknown > 0 {
            used.push(Storage::Float);
        }
        used.sort_by_key(|&storage| std::cmp::Reverse(counts[storage as usize]));

        let holds_all = used.len() == 1 && (keeps_unknown || self.unknown == 0);
        let column_type = |storage| ColumnType {
            storage,
            has_integers_as_floats,
            keeps_unknown,
            holds_all,
        };
        used.into_iter().map(column_type).collect()
    }
}

/// Which of a field's values a column holds, and as what.
#[derive(Clone, Copy)]
pub(super) struct ColumnType {
    pub storage: Storage,
    /// Integers share the column of any fractions, unless a float would round some of them.
    has_integers_as_floats: bool,
    keeps_unknown: bool,
    /// Whether no value of the field is left to another column, or left out.
    holds_all: bool,
}

impl ColumnType {
    fn holds(self, value: &Value) -> bool {
        let storage = match Storage::of(value) {
            Storage::Integer if self.has_integers_as_floats => Storage::Float,
            storage => storage,
        };
        storage == self.storage && (self.keeps_unknown || !value.is_unknown())
    }

    /// Picks out the samples that belong in this column.
    pub fn cells(self, samples: &Samples) -> TypedCells<'_> {
        let all_rows = samples.rows.as_deref().map(Cow::Borrowed);
        if self.holds_all {
            let values = self.convert(&samples.values, None);
            return TypedCells {
                rows: all_rows,
                values,
            };
        }
        let mut held: Vec<usize> = (0..samples.values.count()).collect();
        held.retain(|&index| self.holds(&samples.values.get(index)));
        let row_of = |&index: &usize| all_rows.as_ref().map_or(index as u32, |rows| rows[index]);
        TypedCells {
            rows: Some(held.iter().map(row_of).collect()),
            values: self.convert(&samples.values, Some(&held)),
        }
    }

    /// Converts the values at the `chosen` indices, or else all of them.
    fn convert<'a>(self, values: &'a Values, chosen: Option<&[usize]>) -> TypedValues<'a> {
        let count = chosen.map_or(values.count(), <[usize]>::len);
        let indices = (0..count).map(|place| chosen.map_or(place, |chosen| chosen[place]));
        let each = indices.clone().map(|index| values.get(index));
        let whole = |value: Value| value.to_integer().unwrap_or(0);
        match (self.storage, values) {
            (Storage::Float, Values::Numbers(numbers)) if chosen.is_none() => {
                TypedValues::Floats(numbers.into())
            }
            (Storage::Float, _) => TypedValues::Floats(
                each.map(|value| value.to_f64().unwrap_or(f64::NAN))
                    .collect(),
            ),
            (Storage::Integer, Values::Numbers(numbers)) => {
                TypedValues::Integers(indices.map(|index| numbers[index] as i64).collect())
            }
            (Storage::Integer, _) => {
                TypedValues::Integers(each.map(|value| whole(value) as i64).collect())
            }
            (Storage::Unsigned, _) => {
                TypedValues::Unsigned(each.map(|value| whole(value) as u64).collect())
            }
            (Storage::Bool, _) => {
                TypedValues::Bools(each.map(|value| value == Value::Bool(true)).collect())
            }
            (Storage::Text, Values::Numbers(_)) => TypedValues::Texts(Vec::new()),
            (Storage::Text, Values::Mixed(values)) => {
                let text = |index: usize| match &values[index] {
                    Value::Text(text) => text.as_str(),
                    _ => "",
                };
                TypedValues::Texts(indices.map(text).collect())
            }
        }
    }
}
