//! Keeps only a part of a run.

use std::str::FromStr;

use crate::clock::parse_full_date;
use crate::{Batch, Catalog, Gap, Problem, SignalId, Source, Time, TimeUnit, Value, parse_decimal_time, parse_duration};

#[derive(Clone, Copy, Debug)]
pub enum Bound {
    /// On the run's own clock.
    At(Time),
    AfterStart(Time),
}

impl FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Bound, Self::Err> {
        let time = parse_duration(text).ok().or_else(|| parse_decimal_time(text.as_bytes(), TimeUnit::Seconds));
        let bound = time.map(if text.starts_with('+') { Bound::AfterStart } else { Bound::At });
        bound
            .or_else(|| parse_full_date(text).map(Bound::At))
            .ok_or("write a time such as 12.5s or 2026-03-01T12:00:00Z, or +10s from the start")
    }
}

/// Signals start with the values that they had at `from`. Where the log goes beyond a bound, the run lasts up to it.
pub struct Trimmed<'a> {
    source: Box<dyn Source + 'a>,
    from: Option<Bound>,
    to: Option<Bound>,
    start: Option<Time>,
    whole: Batch,
    /// What the records before `from` leave behind, if there were any: each signal's value, and the end of the last gap.
    carried: Option<(Vec<Option<Value>>, Time)>,
}

impl<'a> Trimmed<'a> {
    pub fn new(source: Box<dyn Source + 'a>, from: Option<Bound>, to: Option<Bound>) -> Trimmed<'a> {
        Trimmed { source, from, to, start: None, whole: Batch::default(), carried: None }
    }

    fn resolve(&self, bound: Option<Bound>) -> Option<Time> {
        match bound? {
            Bound::At(time) => Some(time),
            Bound::AfterStart(delay) => Some(self.start?.saturating_add(delay)),
        }
    }

    fn carry(&mut self, rows: u32) {
        let (values, lost_until) = self.carried.get_or_insert((Vec::new(), Time::MIN));
        values.resize(values.len().max(self.whole.columns.len()), None);
        for gap in self.whole.gaps.iter().filter(|gap| gap.row < rows) {
            values.iter_mut().flatten().for_each(|value| *value = Value::UNKNOWN);
            *lost_until = gap.until.max(*lost_until);
        }
        for (value, column) in values.iter_mut().zip(&self.whole.columns) {
            if let Some(last) = column.rows.partition_point(|&row| row < rows).checked_sub(1) {
                let is_lost = self.whole.times[column.rows[last] as usize] < *lost_until;
                *value = Some(if is_lost { Value::UNKNOWN } else { column.values.get(last) });
            }
        }
    }

    fn open_with_carried(&mut self, from: Time, batch: &mut Batch) {
        let Some((values, lost_until)) = self.carried.take() else { return };
        let row = batch.push_row(from);
        for (signal, value) in values.into_iter().enumerate() {
            value.into_iter().for_each(|value| batch.column_mut(SignalId::from_index(signal)).push(row, value));
        }
        if lost_until > from {
            let row = batch.push_row(from);
            batch.gaps.push(Gap { row, until: lost_until });
        }
    }
}

impl Source for Trimmed<'_> {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, Problem> {
        batch.clear();
        let result = self.source.read(catalog, &mut self.whole);
        let had_started = self.start.is_some();
        self.start = self.start.or(self.whole.times.first().copied());
        let (from, to) = (self.resolve(self.from).unwrap_or(Time::MIN), self.resolve(self.to).unwrap_or(Time::MAX));
        batch.take_remarks(&mut self.whole);
        batch.losses.retain(|loss| loss.after <= Some(to));
        if from > to {
            return Ok(false);
        }
        let (first, end) =
            (self.whole.times.partition_point(|&time| time < from), self.whole.times.partition_point(|&time| time <= to));
        if first > 0 {
            self.carry(first as u32);
        }
        if first < self.whole.times.len() {
            self.open_with_carried(from, batch);
        }
        let base = batch.times.len() as u32;
        batch.times.extend_from_slice(&self.whole.times[first..end]);
        batch.copy_fields(&self.whole, |row| (first..end).contains(&(row as usize)).then(|| base + row - first as u32));
        if end == self.whole.times.len() {
            return result;
        }
        if had_started || end > 0 {
            batch.push_row(to);
        }
        Ok(false)
    }
}
