//! Makes a record of each row of a row block, from the columns that have a role: its time, its
//! event, and the marks that `convert` writes.
//!
//! A time is in general turned into text and read by the clock, as that of a CSV row is. Where the
//! times are numbers and no other column has a role, most rows skip the text.

use std::borrow::Cow;

use super::RowBlock;
use super::cells::Cells;
use super::roles::Roles;
use crate::model::{
    Batch, Catalog, Event, EventId, Gap, InputError, Time, TimeUnit, Value, Values,
};
use crate::parse::clock::Clock;

/// A float tells apart all decimals whose digits, as an integer, are below this.
const DISTINCT_DECIMALS: f64 = 1e15;

/// This many times are converted at once, without a branch.
const GROUP: usize = 16;

/// The record that a row of a row block became.
#[derive(Clone, Copy)]
pub(super) struct Record {
    /// The record's row in the batch.
    pub row: u32,
    pub event: Option<EventId>,
}

/// Cursors over the columns of one row block that have a role.
pub(super) struct RowReader<'a> {
    rows: u32,
    /// The number of the row block's first row in the table, counting from 1.
    first_number: u64,
    times: Cells<'a>,
    earlier_parts: Vec<Cells<'a>>,
    dates: Cells<'a>,
    gaps: Cells<'a>,
    untimed: Cells<'a>,
    naming: Vec<Cells<'a>>,
    /// All the times, if every row has one and no other column has a role.
    bare_times: Option<&'a Values>,
}

impl<'a> RowReader<'a> {
    pub fn new(row_block: &'a RowBlock, roles: &Roles, first_number: u64) -> RowReader<'a> {
        let cells_of_each = |names: &[String]| {
            let cells = names.iter().map(|name| Cells::of(row_block, Some(name)));
            cells.collect()
        };
        let times = Cells::of(row_block, roles.time.as_ref());
        let bare_times = match times.column {
            Some(column)
                if roles.has_only_time() && column.rows.len() == row_block.rows as usize =>
            {
                Some(&column.values)
            }
            _ => None,
        };
        RowReader {
            rows: row_block.rows,
            first_number,
            times,
            earlier_parts: cells_of_each(&roles.earlier_parts),
            dates: Cells::of(row_block, roles.date.as_ref()),
            gaps: Cells::of(row_block, roles.gap.as_ref()),
            untimed: Cells::of(row_block, roles.untimed.as_ref()),
            naming: cells_of_each(&roles.naming),
            bare_times,
        }
    }

    /// Adds the rows to the batch, and pushes what each became to `records`: `None` for a row that
    /// is lost or marks a gap. `see_event` is called with each record's event. On an error,
    /// `records` has the rows before it.
    pub fn read(
        &mut self,
        clock: &mut Clock,
        catalog: &mut Catalog,
        batch: &mut Batch,
        records: &mut Vec<Option<Record>>,
        mut see_event: impl FnMut(EventId, &mut Catalog) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        loop {
            self.read_numeric_times(clock, batch, records);
            let index = records.len() as u32;
            if index == self.rows {
                return Ok(());
            }
            let record = self.read_row(index, clock, catalog, batch)?;
            if let Some(event) = record.and_then(|record| record.event) {
                see_event(event, catalog)?;
            }
            records.push(record);
        }
    }

    /// Reads rows for as long as their times are in order, and can be converted without text.
    fn read_numeric_times(
        &self,
        clock: &mut Clock,
        batch: &mut Batch,
        records: &mut Vec<Option<Record>>,
    ) {
        let (Some(times), Some((unit, mut latest))) = (self.bare_times, clock.counting()) else {
            return;
        };
        let first_row = batch.times.len() as u32;
        match times {
            Values::Numbers(numbers) => {
                let numbers = &numbers[records.len()..];
                let scale = DecimalScale::new(unit, numbers.last().copied().unwrap_or(0.0));
                let (groups, _) = numbers.as_chunks();
                let mut done = 0;
                for times in groups.iter().map_while(|group| scale.times_of(group)) {
                    let is_after = |all, (time, next): (&Time, &Time)| all & (time <= next);
                    if !times
                        .iter()
                        .zip(&times[1..])
                        .fold(latest <= times[0], is_after)
                    {
                        break;
                    }
                    latest = times[GROUP - 1];
                    batch.times.extend_from_slice(&times);
                    done += GROUP;
                }
                let times = numbers[done..]
                    .iter()
                    .map_while(|&number| scale.time_of(number));
                batch
                    .times
                    .extend(times.take_while(|&time| advances(&mut latest, time)));
            }
            Values::Mixed(values) => {
                let values = &values[records.len()..];
                let times = values.iter().map_while(|value| time_of_wide(value, unit));
                batch
                    .times
                    .extend(times.take_while(|&time| advances(&mut latest, time)));
            }
        }
        clock.skip_to(latest);
        let rows = first_row..batch.times.len() as u32;
        records.extend(rows.map(|row| Some(Record { row, event: None })));
    }

    /// Reads a row through the clock, and returns its record unless it is lost or marks a gap.
    fn read_row(
        &mut self,
        index: u32,
        clock: &mut Clock,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Option<Record>, InputError> {
        let number = self.first_number + u64::from(index);
        let text = self.time_text(index, clock);
        let Some(time) = clock.read(&text, number, batch)? else {
            return Ok(None);
        };
        let row = batch.push_row(time);

        let mark = self.untimed.text(index);
        if !mark.is_empty() {
            batch.mark_untimed(row, mark);
        }

        let gap_end = self.gaps.text(index);
        if !gap_end.is_empty() {
            match clock.parse(gap_end) {
                Some(until) if until > time => batch.gaps.push(Gap { row, until }),
                _ => {
                    let loss = InputError::new("the log reports a loss of unknown extent", "");
                    clock.lose(loss.at_line(number), batch);
                }
            }
            return Ok(None);
        }

        let mut names = self.naming.iter_mut().map(|cells| cells.text(index));
        let mut event = None;
        if let Some(name) = names.find(|name| !name.is_empty()) {
            let name = catalog.see_event(name)?;
            batch.events.push(Event { row, name });
            event = Some(name);
        }
        Ok(Some(Record { row, event }))
    }

    /// Returns a row's time as text, joined with its earlier parts or its date.
    fn time_text(&mut self, index: u32, clock: &mut Clock) -> Cow<'_, [u8]> {
        let text = self.times.text(index);
        if !self.earlier_parts.is_empty() {
            let earlier = self.earlier_parts.iter_mut().map(|cells| cells.text(index));
            let parts: Vec<_> = earlier.chain([text]).collect();
            return parts.join(&b' ').into();
        }
        if self.dates.column.is_some() && (text.contains(&b':') || clock.format.is_some()) {
            let mut words = self.dates.text(index).split(|&byte| byte == b' ');
            let date = words.next().unwrap_or_default();
            clock.note_date(date);
            let dated = clock.with_date(date, text).into_owned();
            if clock.looks_like_time(&dated) {
                return dated.into();
            }
        }
        text.into()
    }
}

/// Moves `latest` on to the time and returns true, unless that is a step back.
fn advances(latest: &mut Time, time: Time) -> bool {
    *latest = time.max(*latest);
    time == *latest
}

/// Converts floats to the times that their shortest decimal texts would be read as.
///
/// If dividing an integer of up to 15 digits by a power of ten gives the float back, that quotient
/// is the float's shortest decimal, since no two such decimals round to the same float.
struct DecimalScale {
    /// The power of ten.
    steps_per_unit: f64,
    step_ns: Time,
    /// The integers must be smaller than this.
    limit: f64,
}

impl DecimalScale {
    /// Chooses the finest steps that suit numbers up to about `largest`.
    fn new(unit: TimeUnit, largest: f64) -> DecimalScale {
        // A whole number is written with all its digits, so it may have more than 15.
        let mut scale = DecimalScale {
            steps_per_unit: 1.0,
            step_ns: unit.nanoseconds(),
            limit: Value::EXACT_LIMIT,
        };
        while scale.step_ns % 10 == 0
            && largest.abs() * scale.steps_per_unit * 10.0 < DISTINCT_DECIMALS
        {
            scale.steps_per_unit *= 10.0;
            scale.step_ns /= 10;
            scale.limit = DISTINCT_DECIMALS;
        }
        scale
    }

    /// Does what [`DecimalScale::time_of`] does for several numbers, in a way that is vectorised.
    #[inline]
    fn times_of(&self, numbers: &[f64; GROUP]) -> Option<[Time; GROUP]> {
        /// Adding this rounds a float to a whole number, which the lowest bits then hold.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let limit = DISTINCT_DECIMALS.min((Time::MAX / self.step_ns / 2) as f64);
        let mut are_whole = true;
        let mut times = [0; GROUP];
        for (time, &number) in times.iter_mut().zip(numbers) {
            let rounded = number * self.steps_per_unit + ROUNDER;
            let steps = rounded - ROUNDER;
            are_whole &= (steps.abs() < limit) & (steps / self.steps_per_unit == number);
            let steps = rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as Time;
            *time = steps.wrapping_mul(self.step_ns);
        }
        are_whole.then_some(times)
    }

    /// Returns `None` if the number is not a whole number of steps.
    #[inline]
    fn time_of(&self, number: f64) -> Option<Time> {
        let scaled = number * self.steps_per_unit;
        let steps = (scaled + 0.25f64.copysign(scaled)) as i64;
        if scaled.abs() < self.limit && steps as f64 / self.steps_per_unit == number {
            steps.checked_mul(self.step_ns)
        } else {
            None
        }
    }
}

/// Converts an integer that is too large for a float, such as a timestamp in nanoseconds.
#[inline]
fn time_of_wide(value: &Value, unit: TimeUnit) -> Option<Time> {
    match value {
        Value::Wide { .. } => Time::try_from(value.to_integer()?)
            .ok()?
            .checked_mul(unit.nanoseconds()),
        _ => None,
    }
}
