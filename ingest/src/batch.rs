//! Consecutive records of a run, held by column.

use crate::{EventId, Problem, SignalId, Time, Value};

/// Records in time order. A record is a *row*: an index into `times`.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub times: Vec<Time>,
    /// By [`SignalId`]. Signals past the end have no samples.
    pub columns: Vec<Column>,
    /// The named records, in row order.
    pub events: Vec<Event>,
    /// In row order.
    pub gaps: Vec<Gap>,
    /// Data that is missing to an unknown extent, such as a line that could not be read.
    pub losses: Vec<Problem>,
    /// Choices that the decoder made, which the user should hear of.
    pub notes: Vec<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub row: u32,
    pub name: EventId,
}

/// Data was lost from this row's time up to, and not including, `until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub row: u32,
    pub until: Time,
}

/// One signal's samples: `values[i]` belongs to row `rows[i]`, and rows never decrease.
#[derive(Clone, Debug, Default)]
pub struct Column {
    pub rows: Vec<u32>,
    pub values: Values,
}

/// A list of values that stays a plain array of floats for as long as it can.
#[derive(Clone, Debug)]
pub enum Values {
    Numbers(Vec<f64>),
    Mixed(Vec<Value>),
}

impl Batch {
    /// Empties the batch and keeps its memory.
    pub fn clear(&mut self) {
        self.times.clear();
        self.columns.iter_mut().for_each(Column::clear);
        self.events.clear();
        self.gaps.clear();
        self.losses.clear();
        self.notes.clear();
    }

    /// Starts a record, and returns its row.
    #[inline]
    pub fn push_row(&mut self, time: Time) -> u32 {
        self.times.push(time);
        (self.times.len() - 1) as u32
    }

    #[inline]
    pub fn column_mut(&mut self, signal: SignalId) -> &mut Column {
        if self.columns.len() <= signal.index() {
            self.columns.resize_with(signal.index() + 1, Column::default);
        }
        &mut self.columns[signal.index()]
    }

    pub fn column(&self, signal: SignalId) -> &Column {
        static EMPTY: Column = Column { rows: Vec::new(), values: Values::Numbers(Vec::new()) };
        self.columns.get(signal.index()).unwrap_or(&EMPTY)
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

    #[inline]
    pub fn push(&mut self, row: u32, value: Value) {
        match (&mut self.values, value) {
            (Values::Mixed(values), value) => values.push(value),
            (Values::Numbers(numbers), Value::Number(number)) => numbers.push(number),
            (Values::Numbers(numbers), value) => {
                self.values = Values::Mixed(numbers.drain(..).map(Value::Number).chain([value]).collect());
            }
        }
        self.rows.push(row);
    }

    fn clear(&mut self) {
        self.rows.clear();
        match &mut self.values {
            Values::Numbers(numbers) => numbers.clear(),
            // One odd value must not keep a numeric column on the slow path.
            Values::Mixed(values) if matches!(values.last(), Some(Value::Number(_))) => self.values = Values::default(),
            Values::Mixed(values) => values.clear(),
        }
    }
}

impl Values {
    #[inline]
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
