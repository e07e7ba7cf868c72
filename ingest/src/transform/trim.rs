//! Keeps only a part of a run.

use std::str::FromStr;

use crate::model::{
    ABSENT_MARKER, Batch, Catalog, Gap, InputError, SignalId, Source, Time, TimeUnit, Value,
    Values, parse_decimal_time, parse_duration,
};
use crate::parse::Zone;
use crate::parse::clock::parse_local_date;

/// One end of the part of a run that is kept.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    /// A time on the run's own clock.
    At(Time),
    /// A date with no offset, as if it were in UTC.
    Local(Time),
    /// A delay after the run's first record.
    AfterStart(Time),
}

impl Bound {
    /// Puts a date with no offset in the zone of the log's own dates.
    pub fn in_zone(self, zone: Option<&Zone>) -> Bound {
        match (self, zone) {
            (Bound::Local(time), Some(zone)) => zone.instant(time, None).map_or(self, Bound::At),
            _ => self,
        }
    }
}

impl FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Bound, Self::Err> {
        let time = parse_duration(text)
            .ok()
            .or_else(|| parse_decimal_time(text.as_bytes(), TimeUnit::Seconds));
        let bound = match time {
            Some(delay) if text.starts_with('+') => Some(Bound::AfterStart(delay)),
            Some(time) => Some(Bound::At(time)),
            None => parse_local_date(text).map(|(time, is_local)| {
                if is_local {
                    Bound::Local(time)
                } else {
                    Bound::At(time)
                }
            }),
        };
        bound.ok_or("write a time such as 12.5s or 2026-03-01T12:00:00Z, or +10s from the start")
    }
}

/// A source that is cut to two bounds. Signals start with the values that they had at `from`. Where
/// the log goes beyond a bound, the run lasts up to that bound.
pub struct Trimmed<'a> {
    source: Box<dyn Source + 'a>,
    from: Option<Bound>,
    to: Option<Bound>,
    /// The time of the log's first record.
    start: Option<Time>,
    /// The source's latest batch, before it is cut.
    whole: Batch,
    /// What the records before `from` leave behind, if there were any: each signal's value, and the
    /// end of the last gap.
    carried: Option<(Vec<Option<Carried>>, Time)>,
    /// How many rows have come before `from`.
    rows_carried: u64,
}

/// A signal's last sample before the kept part.
struct Carried {
    value: Value,
    /// The index of the sample's record in the log.
    order: u64,
}

impl<'a> Trimmed<'a> {
    pub fn new(
        source: Box<dyn Source + 'a>,
        from: Option<Bound>,
        to: Option<Bound>,
    ) -> Trimmed<'a> {
        Trimmed {
            source,
            from,
            to,
            start: None,
            whole: Batch::default(),
            carried: None,
            rows_carried: 0,
        }
    }

    fn resolve(&self, bound: Option<Bound>) -> Option<Time> {
        match bound? {
            Bound::At(time) | Bound::Local(time) => Some(time),
            Bound::AfterStart(delay) => Some(self.start?.saturating_add(delay)),
        }
    }

    /// Remembers the values that the first `rows` of the batch leave behind.
    fn carry(&mut self, rows: u32) {
        let (values, lost_until) = self.carried.get_or_insert((Vec::new(), Time::MIN));
        values.resize_with(values.len().max(self.whole.columns.len()), || None);
        for gap in self.whole.gaps.iter().filter(|gap| gap.row < rows) {
            for carried in values.iter_mut().flatten() {
                carried.value = Value::UNKNOWN;
            }
            *lost_until = gap.until.max(*lost_until);
        }
        for (value, column) in values.iter_mut().zip(&self.whole.columns) {
            if let Some(last) = column
                .rows
                .partition_point(|&row| row < rows)
                .checked_sub(1)
            {
                let is_lost = self.whole.times[column.rows[last] as usize] < *lost_until;
                let order = self.rows_carried + u64::from(column.rows[last]);
                *value = Some(Carried {
                    value: if is_lost {
                        Value::UNKNOWN
                    } else {
                        column.values.get(last)
                    },
                    order,
                });
            }
        }
        self.rows_carried += u64::from(rows);
    }

    /// Starts the run with a row of the carried values. Returns false if there are none.
    fn open_with_carried(&mut self, from: Time, catalog: &Catalog, batch: &mut Batch) -> bool {
        let Some((values, lost_until)) = self.carried.take() else {
            return false;
        };
        let row = batch.push_row(from);
        let all = || {
            values
                .iter()
                .enumerate()
                .filter_map(|(index, sample)| Some((SignalId::from_index(index), sample.as_ref()?)))
        };
        for (signal, carried) in all() {
            // An absence is over once the signal, or a part of it, has had another sample.
            let absent = catalog
                .signal_name(signal)
                .strip_suffix(ABSENT_MARKER)
                .map(|name| name.trim_end_matches('.'));
            let is_back = |name| {
                all().any(|(other, sample)| {
                    sample.order > carried.order && catalog.signal_name(other).starts_with(name)
                })
            };
            if !absent.is_some_and(is_back) {
                batch.column_mut(signal).push(row, carried.value.clone());
            }
        }
        if lost_until > from {
            let row = batch.push_row(from);
            batch.gaps.push(Gap {
                row,
                until: lost_until,
            });
        }
        true
    }

    /// Appends the next records that lie between the bounds, and sets `has_opened` if it starts
    /// with the carried values.
    fn read_more(
        &mut self,
        catalog: &mut Catalog,
        batch: &mut Batch,
        has_opened: &mut bool,
    ) -> Result<bool, InputError> {
        let result = self.source.read(catalog, &mut self.whole);
        let had_started = self.start.is_some();
        self.start = self.start.or(self.whole.times.first().copied());
        let from = self.resolve(self.from).unwrap_or(Time::MIN);
        let to = self.resolve(self.to).unwrap_or(Time::MAX);
        batch.take_remarks(&mut self.whole);
        batch.losses.retain(|loss| loss.after <= Some(to));
        if from > to {
            return Ok(false);
        }

        let first = self.whole.times.partition_point(|&time| time < from);
        let end = self.whole.times.partition_point(|&time| time <= to);
        if first > 0 {
            self.carry(first as u32);
        }
        if first < self.whole.times.len() {
            *has_opened |= self.open_with_carried(from, catalog, batch);
        }

        let base = batch.times.len() as u32;
        batch.times.extend_from_slice(&self.whole.times[first..end]);
        batch.copy_fields(&self.whole, |row| {
            (first..end)
                .contains(&(row as usize))
                .then(|| base + row - first as u32)
        });
        if end == self.whole.times.len() {
            return result;
        }
        if had_started || end > 0 {
            batch.push_row(to);
        }
        Ok(false)
    }
}

impl Source for Trimmed<'_> {
    fn uses_other_cores(&self) -> bool {
        self.source.uses_other_cores()
    }

    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let mut has_opened = false;
        let mut result = self.read_more(catalog, batch, &mut has_opened);
        while has_opened && result == Ok(true) && batch.times.first() == batch.times.last() {
            result = self.read_more(catalog, batch, &mut has_opened);
        }
        if !has_opened {
            return result;
        }

        // A sample at the first instant replaces the carried value, which must not be judged beside
        // it.
        let at_the_start = batch
            .times
            .partition_point(|time| Some(time) == batch.times.first())
            as u32;
        for column in &mut batch.columns {
            if matches!(column.rows[..], [0, next, ..] if next < at_the_start) {
                column.rows.remove(0);
                match &mut column.values {
                    Values::Numbers(numbers) => {
                        numbers.remove(0);
                    }
                    Values::Mixed(values) => {
                        values.remove(0);
                    }
                }
            }
        }
        result
    }
}
