//! Turns a batch's columns into series that hold each value until the next, and into records.

use invigil_ingest::{Batch, Column, SignalId, Time, Value, Values};
use serde::{Deserialize, Serialize};

use super::feed::{LOST, Record, Slots};
use super::series::Series;
use super::trace::{Sample, Trace};

/// When each signal first had a sample.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Onsets {
    pub first_samples: Vec<Option<Time>>,
    pub first_gap: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sampler {
    /// Each signal, with its value at the latest instant, which a further record may still replace.
    signals: Vec<(SignalId, Value)>,
    /// For each event, the fields that are read from its records.
    fields: Vec<Vec<SignalId>>,
    pub onsets: Onsets,
    lost_until: Time,
    records_read: u64,
}

impl Sampler {
    pub fn new(signals: Vec<SignalId>, fields: Vec<Vec<SignalId>>) -> Sampler {
        let onsets = Onsets { first_samples: vec![None; signals.len()], first_gap: None };
        let signals = signals.into_iter().map(|signal| (signal, Value::UNKNOWN)).collect();
        Sampler { signals, fields, onsets, lost_until: 0, records_read: 0 }
    }

    /// Fills `sources` from `from` up to `until`, which no record of the batch comes after. `start` is the run's.
    pub fn sample(&mut self, batch: &Batch, start: Time, from: Time, until: Time, sources: &mut Vec<Series>) {
        sources.resize_with(self.signals.len() + 1, Series::default);
        let time_of = |row: u32| batch.times[row as usize] - start;
        let gaps: Vec<_> = batch.gaps.iter().map(|gap| (gap.row, time_of(gap.row), gap.until.saturating_sub(start))).collect();
        for (slot, ((signal, held), out)) in self.signals.iter_mut().zip(&mut sources[LOST + 1..]).enumerate() {
            let column = batch.column(*signal);
            let first_sample = &mut self.onsets.first_samples[slot];
            *first_sample = first_sample.or(column.rows.first().map(|&row| time_of(row)));
            let numbers = out.reset();
            match (&column.values, &mut *held) {
                (Values::Numbers(values), Value::Number(held)) if gaps.is_empty() && self.lost_until <= from => {
                    hold_numbers(column.rows.iter().map(|&row| time_of(row)), values, held, from, numbers);
                }
                _ => hold_values(column, time_of, &gaps, self.lost_until, held, from, out),
            }
            out.fill(from, until, held);
        }
        let lost = sources[LOST].reset();
        for (time, gap_end) in gaps.iter().map(|&(_, time, gap_end)| (time, gap_end)).chain([(until, 0)]) {
            lost.fill(from, self.lost_until.min(time), 1.0);
            lost.fill(from, time, 0.0);
            self.lost_until = self.lost_until.max(gap_end);
        }
        self.onsets.first_gap = self.onsets.first_gap.or(gaps.first().map(|&(_, time, _)| time));
    }

    /// Appends the batch's records of the events that the rules name.
    pub fn collect_records(&mut self, batch: &Batch, start: Time, records: &mut Vec<Record>) {
        if !self.fields.is_empty() && !batch.events.is_empty() {
            // For each column, the first sample that no record has passed yet.
            let mut cursors = vec![0; batch.columns.len()];
            for event in &batch.events {
                let Some(wanted) = self.fields.get(event.name.index()) else { continue };
                let mut fields = Slots::new();
                for &field in wanted {
                    fields.push(
                        cursors.get_mut(field.index()).and_then(|cursor| sample_in_row(batch.column(field), event.row, cursor)),
                    );
                }
                let order = self.records_read + u64::from(event.row) + 1;
                records.push(Record { time: batch.times[event.row as usize] - start, order, name: event.name, fields });
            }
        }
        self.records_read += batch.times.len() as u64;
    }
}

#[inline]
fn sample_in_row(column: &Column, row: u32, cursor: &mut usize) -> Option<Value> {
    while column.rows.get(*cursor).is_some_and(|&next| next <= row) {
        *cursor += 1;
    }
    cursor.checked_sub(1).filter(|&last| column.rows[last] == row).map(|last| column.values.get(last))
}

/// Writes every sample, and keeps it only if it ends a different value, so that there is no branch to mispredict.
fn hold_numbers(times: impl Iterator<Item = Time>, values: &[f64], held: &mut f64, from: Time, out: &mut Trace<f64>) {
    out.ends.resize(values.len(), 0);
    out.values.resize(values.len(), 0.0);
    let (mut count, mut reach, mut previous) = (0, from, *held);
    for (time, &value) in times.zip(values) {
        (out.ends[count], out.values[count]) = (time, previous);
        let is_change = !value.same(&previous) & (time > reach);
        count += usize::from(is_change);
        reach = std::hint::select_unpredictable(is_change, time, reach);
        previous = value;
    }
    *held = previous;
    out.ends.truncate(count);
    out.values.truncate(count);
}

/// A gap may hide any change, so a signal is unknown from its start until the first sample after it.
fn hold_values(
    column: &Column,
    time_of: impl Fn(u32) -> Time,
    gaps: &[(u32, Time, Time)],
    mut lost_until: Time,
    held: &mut Value,
    from: Time,
    out: &mut Series,
) {
    let mut gaps = gaps.iter().peekable();
    let mut set = |time: Time, value: Value| {
        if !value.same(held) {
            out.fill(from, time, held);
            *held = value;
        }
    };
    for (index, &row) in column.rows.iter().enumerate() {
        while let Some(&(_, time, until)) = gaps.next_if(|&&(gap_row, ..)| gap_row <= row) {
            set(time, Value::UNKNOWN);
            lost_until = lost_until.max(until);
        }
        if time_of(row) >= lost_until {
            set(time_of(row), column.values.get(index));
        }
    }
    gaps.for_each(|&(_, time, _)| set(time, Value::UNKNOWN));
}
