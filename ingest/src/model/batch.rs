//! Consecutive records of a run, held by column.

use std::borrow::Cow;
use std::ops::Range;

use compact_str::CompactString;
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, EventId, SignalId};
use super::description::Description;
use super::error::InputError;
use super::time::Time;
use super::value::Value;

/// Records in time order. A record is a *row*: an index into `times`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    pub times: Vec<Time>,
    /// The samples of each signal, indexed by [`SignalId`]. Signals past the end have none.
    pub columns: Vec<Column>,
    /// The named records, in row order.
    pub events: Vec<Event>,
    /// The gaps that the log reports, in row order.
    pub gaps: Vec<Gap>,
    /// The rows whose record had no time of its own and took that of the record before, in order.
    pub untimed: Vec<u32>,
    /// Whether the untimed records may also be out of order. This holds for the whole run, so
    /// `clear` keeps it.
    pub is_order_open: bool,
    /// What the decoder has assumed about the timestamps. Only an input's first batch has this.
    pub clock_guess: Option<ClockGuess>,
    /// The number of further records that hold nothing wanted, and so have no row.
    pub unlisted: u64,
    /// Data that is missing to an unknown extent, such as a line that could not be read.
    pub losses: Vec<InputError>,
    /// Choices that the decoder made, which the user should hear of.
    pub notes: Vec<InputError>,
}

/// A record that has a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub row: u32,
    pub name: EventId,
}

/// A stretch of lost data, from this row's time up to, and not including, `until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub row: u32,
    pub until: Time,
}

/// One signal's samples: `values[i]` belongs to row `rows[i]`, and rows never decrease.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Column {
    pub rows: Vec<u32>,
    pub values: Values,
}

/// A list of values that stays a plain array of floats for as long as it can.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Values {
    Numbers(Vec<f64>),
    Mixed(Vec<Value>),
}

/// What a reader has assumed of a clock that says too little of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockGuess {
    /// Numbers with no unit were taken for seconds.
    pub(crate) is_in_seconds: bool,
    /// Dates with no offset were taken for UTC.
    pub(crate) is_in_utc: bool,
    /// Dates with no year were read without summer time.
    pub(crate) is_yearless: bool,
    /// The first time is before this century, as on a clock that has yet to be set.
    pub(crate) may_be_unset: bool,
    /// A field of dates was chosen by its first cell, and may be the same in every record.
    pub(crate) may_stand_still: bool,
}

impl Batch {
    /// Empties the batch and keeps its memory.
    pub fn clear(&mut self) {
        self.times.clear();
        for column in &mut self.columns {
            column.clear();
        }
        self.events.clear();
        self.gaps.clear();
        self.untimed.clear();
        self.clock_guess = None;
        self.unlisted = 0;
        self.losses.clear();
        self.notes.clear();
    }

    /// Returns how many times and values it has.
    pub fn samples(&self) -> usize {
        let values = self.columns.iter().map(|column| column.rows.len());
        self.times.len() + values.sum::<usize>()
    }

    pub fn is_in_time_order(&self) -> bool {
        is_sorted(&self.times)
    }

    /// Starts a record, and returns its row.
    #[inline]
    pub fn push_row(&mut self, time: Time) -> u32 {
        self.times.push(time);
        (self.times.len() - 1) as u32
    }

    /// Returns the signal's column, and adds it if the batch has none yet.
    #[inline]
    pub fn column_mut(&mut self, signal: SignalId) -> &mut Column {
        if self.columns.len() <= signal.index() {
            self.columns
                .resize_with(signal.index() + 1, Column::default);
        }
        &mut self.columns[signal.index()]
    }

    /// Copies what the rows of `other` hold to the rows that `new_row` gives, leaving out those for
    /// which it gives none. The caller sets the times, and calls [`Batch::restore_order`] if the
    /// rows may have come out of order.
    pub(crate) fn copy_fields(&mut self, other: &Batch, new_row: impl Fn(u32) -> Option<u32>) {
        self.events.extend(other.events.iter().filter_map(|event| {
            Some(Event {
                row: new_row(event.row)?,
                ..*event
            })
        }));
        self.gaps.extend(other.gaps.iter().filter_map(|gap| {
            Some(Gap {
                row: new_row(gap.row)?,
                ..*gap
            })
        }));
        self.untimed
            .extend(other.untimed.iter().filter_map(|&row| new_row(row)));

        for (signal, column) in other.columns.iter().enumerate() {
            if column.rows.is_empty() {
                continue;
            }
            let copy = self.column_mut(SignalId::from_index(signal));
            if let (Values::Numbers(own), Values::Numbers(numbers)) =
                (&mut copy.values, &column.values)
            {
                copy_samples(&column.rows, numbers, &new_row, &mut copy.rows, own);
            } else if let (Values::Mixed(own), Values::Mixed(values)) =
                (&mut copy.values, &column.values)
            {
                copy_samples(&column.rows, values, &new_row, &mut copy.rows, own);
            } else {
                for (row, value) in column.samples() {
                    if let Some(row) = new_row(row) {
                        copy.push(row, value);
                    }
                }
            }
        }
    }

    pub(crate) fn drop_first_rows(&mut self, count: usize) {
        self.keep_rows(count..self.times.len());
    }

    /// Appends a copy of some of another batch's rows.
    pub(crate) fn append_rows(&mut self, other: &Batch, rows: Range<usize>) {
        let first = self.times.len() as u32;
        self.times.extend_from_slice(&other.times[rows.clone()]);
        let rows = rows.start as u32..rows.end as u32;
        self.copy_fields(other, |row| {
            rows.contains(&row).then(|| first + (row - rows.start))
        });
    }

    /// Drops all other rows, and keeps the losses and the notes.
    pub(crate) fn keep_rows(&mut self, rows: Range<usize>) {
        if rows.len() < self.times.len() {
            let mut kept = Batch {
                is_order_open: self.is_order_open,
                ..Batch::default()
            };
            kept.append_rows(self, rows);
            kept.take_remarks(self);
            *self = kept;
        }
    }

    /// Takes the first rows of `other` in place of its own, which must be none. Nothing is copied,
    /// and `other` is left with no rows. Everything in it must be in the order of its rows.
    pub(crate) fn take_first_rows(&mut self, other: &mut Batch, count: usize) {
        std::mem::swap(&mut self.times, &mut other.times);
        std::mem::swap(&mut self.columns, &mut other.columns);
        std::mem::swap(&mut self.events, &mut other.events);
        std::mem::swap(&mut self.gaps, &mut other.gaps);
        std::mem::swap(&mut self.untimed, &mut other.untimed);

        let is_kept = |row: u32| (row as usize) < count;
        self.times.truncate(count);
        let events = self.events.partition_point(|event| is_kept(event.row));
        self.events.truncate(events);
        self.gaps.retain(|gap| is_kept(gap.row));
        self.untimed.retain(|&row| is_kept(row));
        for Column { rows, values } in &mut self.columns {
            rows.truncate(rows.partition_point(|&row| is_kept(row)));
            match values {
                Values::Numbers(numbers) => numbers.truncate(rows.len()),
                Values::Mixed(values) => values.truncate(rows.len()),
            }
        }
    }

    /// Sorts the events, the gaps and each column by row.
    pub(crate) fn restore_order(&mut self) {
        if !self.events.is_sorted_by_key(|event| event.row) {
            // A row has at most one event, so each can go straight to its place.
            let mut names = vec![None; self.times.len()];
            for event in self.events.drain(..) {
                names[event.row as usize] = Some(event.name);
            }
            self.events.extend(
                names
                    .into_iter()
                    .zip(0..)
                    .filter_map(|(name, row)| Some(Event { row, name: name? })),
            );
        }
        self.gaps.sort_by_key(|gap| gap.row);
        self.untimed.sort_unstable();

        for column in self
            .columns
            .iter_mut()
            .filter(|column| !is_sorted(&column.rows))
        {
            let unsorted = std::mem::take(column);
            let mut order: Vec<usize> = (0..unsorted.rows.len()).collect();
            order.sort_by_key(|&index| unsorted.rows[index]);
            for index in order {
                column.push(unsorted.rows[index], unsorted.values.get(index));
            }
        }
    }

    /// Marks a row as having no time of its own. `mark` is the value of the record's `$untimed`.
    pub(crate) fn mark_untimed(&mut self, row: u32, mark: &[u8]) {
        self.untimed.push(row);
        self.is_order_open |= mark == super::reserved::UNORDERED.as_bytes();
    }

    /// Applies a record's `$log` to the catalog. `is_first_row` is true if only a table's header
    /// has come before the record.
    pub(crate) fn take_description(
        &mut self,
        json: &[u8],
        is_first_row: bool,
        catalog: &mut Catalog,
    ) -> Result<(), InputError> {
        let mut description = Description::parse(json)?;
        self.notes.append(&mut description.doubts);
        if is_first_row {
            catalog.describe_table(description)
        } else {
            catalog.describe(description)
        }
        Ok(())
    }

    /// Moves over all that `other` holds besides its rows, such as its losses and notes.
    pub(crate) fn take_remarks(&mut self, other: &mut Batch) {
        self.unlisted += std::mem::take(&mut other.unlisted);
        self.is_order_open |= other.is_order_open;
        self.clock_guess = other.clock_guess.take().or(self.clock_guess);
        self.losses.append(&mut other.losses);
        self.notes.append(&mut other.notes);
    }

    /// Returns a field of the record in `row`, which must be a record of `event`.
    pub fn field(&self, catalog: &Catalog, row: u32, event: &str, field: &str) -> Option<Value> {
        let name: CompactString = [event, ".", field].into_iter().collect();
        let column = self.column(catalog.signal(&name)?);
        column
            .rows
            .binary_search(&row)
            .ok()
            .map(|index| column.values.get(index))
    }

    /// Returns the time of each sample in one of the batch's columns.
    pub fn times_of(&self, column: &Column) -> Cow<'_, [Time]> {
        let rows = column.rows.iter().zip(0..);
        if column.rows.len() == self.times.len()
            && rows.fold(true, |all, (&row, own)| all & (row == own))
        {
            return Cow::Borrowed(&self.times);
        }
        column
            .rows
            .iter()
            .map(|&row| self.times[row as usize])
            .collect()
    }

    /// Returns the signal's column, which is empty if the batch has no sample of it.
    pub fn column(&self, signal: SignalId) -> &Column {
        static EMPTY: Column = Column {
            rows: Vec::new(),
            values: Values::Numbers(Vec::new()),
        };
        self.columns.get(signal.index()).unwrap_or(&EMPTY)
    }
}

/// Unlike the standard `is_sorted`, this is vectorised.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn is_sorted<T: Ord>(items: &[T]) -> bool {
    let pairs = items.iter().zip(items.get(1..).unwrap_or_default());
    pairs.fold(true, |all, (item, next)| all & (item <= next))
}

/// Appends the samples for which `new_row` gives a row.
#[inline(always)]
fn copy_samples<T: Clone>(
    rows: &[u32],
    values: &[T],
    new_row: impl Fn(u32) -> Option<u32>,
    new_rows: &mut Vec<u32>,
    new_values: &mut Vec<T>,
) {
    // The samples that are kept mostly come in a few runs, and the values of a run are copied at
    // once.
    let mut start = 0;
    while start < rows.len() {
        let before = new_rows.len();
        new_rows.extend(rows[start..].iter().map_while(|&row| new_row(row)));
        let end = start + new_rows.len() - before;
        new_values.extend_from_slice(&values[start..end]);
        let dropped = rows[end..]
            .iter()
            .take_while(|&&row| new_row(row).is_none());
        start = end + dropped.count();
    }
}

impl Column {
    #[inline]
    pub fn push_number(&mut self, row: u32, number: f64) {
        self.rows.push(row);
        match &mut self.values {
            Values::Numbers(numbers) => numbers.push(number),
            Values::Mixed(values) => values.push(Value::Number(number)),
        }
    }

    #[inline(always)]
    pub(crate) fn push_word(&mut self, row: u32, word: &CompactString) {
        let Values::Mixed(values) = &mut self.values else {
            return self.push(row, Value::Text(word.clone()));
        };
        self.rows.push(row);
        // The value is built in place, because moving one that was just written stalls the
        // processor.
        values.extend(std::iter::once_with(|| Value::Text(word.clone())));
    }

    #[inline]
    pub fn push(&mut self, row: u32, value: Value) {
        self.values.push(value);
        self.rows.push(row);
    }

    /// Appends another column's samples, whose rows count from `first_row`.
    pub fn append(&mut self, other: &Column, first_row: u32) {
        if let (Values::Numbers(own), Values::Numbers(numbers)) = (&mut self.values, &other.values)
        {
            own.extend_from_slice(numbers);
            self.rows
                .extend(other.rows.iter().map(|row| first_row + row));
            return;
        }
        for (row, value) in other.samples() {
            self.push(first_row + row, value);
        }
    }

    /// Returns each sample's row and value.
    pub fn samples(&self) -> impl Iterator<Item = (u32, Value)> {
        self.rows
            .iter()
            .enumerate()
            .map(|(index, &row)| (row, self.values.get(index)))
    }

    /// Replaces each value by what `replace` gives for its row and that value.
    pub(crate) fn replace_values(&mut self, mut replace: impl FnMut(u32, Value) -> Value) {
        let old = std::mem::take(self);
        for (index, &row) in old.rows.iter().enumerate() {
            self.push(row, replace(row, old.values.get(index)));
        }
    }

    fn clear(&mut self) {
        self.rows.clear();
        match &mut self.values {
            Values::Numbers(numbers) => numbers.clear(),
            // One odd value must not keep a numeric column on the slow path.
            Values::Mixed(values) if matches!(values.last(), Some(Value::Number(_))) => {
                self.values = Values::default()
            }
            Values::Mixed(values) => values.clear(),
        }
    }
}

impl Values {
    /// Appends a value. The first that is not a float turns the list into a mixed one.
    #[inline]
    pub fn push(&mut self, value: Value) {
        match (&mut *self, value) {
            (Values::Mixed(values), value) => values.push(value),
            (Values::Numbers(numbers), Value::Number(number)) => numbers.push(number),
            (Values::Numbers(_), value) => self.make_mixed().push(value),
        }
    }

    /// Replaces the value at an index.
    pub fn set(&mut self, index: usize, value: Value) {
        match (&mut *self, value) {
            (Values::Numbers(numbers), Value::Number(number)) => numbers[index] = number,
            (_, value) => self.make_mixed()[index] = value,
        }
    }

    /// Turns the list into a mixed one, if it is not yet.
    pub(crate) fn make_mixed(&mut self) -> &mut Vec<Value> {
        if let Values::Numbers(numbers) = self {
            *self = Values::Mixed(numbers.iter().copied().map(Value::Number).collect());
        }
        let Values::Mixed(values) = self else {
            unreachable!("it was just made so")
        };
        values
    }

    pub fn count(&self) -> usize {
        match self {
            Values::Numbers(numbers) => numbers.len(),
            Values::Mixed(values) => values.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Value {
        match self {
            Values::Numbers(numbers) => Value::Number(numbers[index]),
            Values::Mixed(values) => values[index].clone(),
        }
    }
}

impl Default for Values {
    fn default() -> Values {
        Values::Numbers(Vec::new())
    }
}
