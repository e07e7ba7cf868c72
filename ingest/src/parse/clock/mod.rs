//! Finds a log's time field, and reads each record's time from it.
//!
//! A time is chosen and read in four steps, and the user's options override each guess.
//!
//! **The field.** `field` ranks every field by its name (`names`), its unit and its first cell. A
//! usual name such as `time` or `timestamp` wins. Next come cells that spell a date or a time of
//! day, then names that mention a time, and last a first column with a unit of time.
//!
//! **The notation.** The first readable cell decides whether times are numbers, dates or times of
//! day (`notation`). `parse::timestamp` reads the usual spellings, and the user's own. A later
//! cell that is written in another way is a loss, so damage cannot change the scale.
//!
//! **The unit.** A number's unit comes from `--time-unit`, else from the field's name, as in
//! `time_ms`, else from a row of units. With none of those, a number that is a date of this century
//! in milliseconds, microseconds or nanoseconds since 1970 is read so. Any other is read as
//! seconds.
//!
//! **The instant.** `calendar` supplies what a date leaves out, such as its year or the order of
//! day and month. A time zone is applied, counters and midnights are unwrapped, and `period`
//! spaces the records of a log that has no times.
//!
//! A guess that could be wrong becomes a doubt, so no check that measures time passes on it.
//! `validation` raises such doubts from the later times, as when supposed seconds step like ticks.
//! Time that goes back by more than the allowed lateness is an error, which `backwards` explains.

mod backwards;
mod calendar;
mod field;
mod minute;
mod names;
mod notation;
mod period;
mod validation;

pub use calendar::parse_full_date;
pub(crate) use calendar::parse_local_date;
pub(crate) use field::{CellKind, Evidence, TimeField, no_time_field};
use minute::Minute;
pub(crate) use names::describes_a_time;
use notation::Notation;
pub(crate) use period::Period;
use serde::{Deserialize, Serialize};
pub(crate) use validation::ClockValidator;

use super::cells::Cells;
use super::options::{DateOrder, InputOptions};
use crate::model::decoder::DecoderState;
use crate::model::error::excerpt;
use crate::model::time::THIS_CENTURY;
use crate::model::{Batch, InputError, Time, TimeUnit, parse_decimal_time};
use crate::parse::timestamp::dates::{self, DateForm, ParsedDate};
use crate::parse::timestamp::format::TimeFormat;
use crate::parse::timestamp::wrap::{self, Wrap};
use crate::parse::timestamp::zone::Zone;

/// The most records that get a note of their place. A clock that is stuck could have them all.
const MAX_LOCATED: usize = 10_000;

/// Reads the times of one input's records, and keeps them from going back further than is allowed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub stated_unit: Option<TimeUnit>,
    pub date_order: Option<DateOrder>,
    pub format: Option<TimeFormat>,
    /// Whether the user has given the order of day and month.
    has_stated_order: bool,
    zone: Option<Zone>,
    wrap: Option<Wrap>,
    /// How far a record's time may lie before the latest one.
    lateness: Time,
    period: Option<Period>,
    /// The last time of the log that this one continues, as after a rotation.
    continues_from: Option<Time>,
    /// Another field that could be the time.
    rival: Option<String>,
    /// Whether the field was chosen without a usual name.
    is_guessed: bool,

    notation: Option<Notation>,
    /// Whether dates have no offset and no zone, and so are read as UTC.
    has_unzoned_dates: bool,
    first: Option<Time>,
    /// The step between the first two different times of day, or 0.
    first_step: Time,
    /// The first six-digit date, read in each [`DateOrder`].
    first_compact_date: Option<[Option<Time>; 3]>,
    /// A made-up year in which the log has had a 29 February.
    leap_year: Option<i16>,
    #[serde(skip)]
    minute: Minute,
    latest: Option<Time>,
    /// The times, in order, whose records get a note of their place.
    #[serde(skip)]
    to_locate: Vec<Time>,
    /// How many such notes there have been.
    #[serde(skip)]
    located: usize,
}

impl Clock {
    pub fn new(options: &InputOptions) -> Clock {
        let InputOptions {
            time_unit,
            date_order,
            period,
            max_lateness,
            continues_from,
            time_wrap,
            ..
        } = *options;
        Clock {
            stated_unit: time_unit,
            date_order,
            format: options.time_format.clone(),
            has_stated_order: date_order.is_some(),
            zone: options.time_zone.clone(),
            wrap: time_wrap,
            lateness: max_lateness.unwrap_or(0),
            period: period.map(|step| Period::new(step, continues_from)),
            continues_from,
            rival: None,
            is_guessed: false,
            notation: None,
            has_unzoned_dates: false,
            first: None,
            first_step: 0,
            first_compact_date: None,
            leap_year: None,
            minute: Minute::default(),
            to_locate: options.times_to_locate.clone(),
            located: 0,
            latest: if period.is_some() {
                continues_from
            } else {
                None
            },
        }
    }

    /// Takes the unit, the zone and the format that the log states for its time field.
    pub fn read_from(&mut self, field: &TimeField) {
        self.stated_unit = field.unit;
        self.zone = field.zone.clone().or(self.zone.take());
        self.format = self.format.take().or(field.format.clone());
        self.rival.clone_from(&field.rival);
        self.is_guessed = !field.is_named;
    }

    /// Sets the period of a log that has no times, but states how far apart its records are. The
    /// user's period takes precedence.
    pub fn keep_period(&mut self, period: Period) {
        self.period.get_or_insert(period);
    }

    /// Returns true if the text is a time in some spelling, which need not be that of the earlier
    /// ones.
    pub fn looks_like_time(&self, text: &[u8]) -> bool {
        CellKind::of(text, self.format.as_ref()).is_time()
    }

    pub fn is_time_of_day(text: &[u8]) -> bool {
        text.contains(&b':')
            && matches!(
                dates::parse(text),
                Some(ParsedDate {
                    written: DateForm::Cyclic { .. },
                    ..
                })
            )
    }

    pub fn latest(&self) -> Option<Time> {
        self.latest
    }

    /// Returns the state that a parallel decoder must start from, with the clock's own appended to
    /// `learnt_settings`. Returns `None` if the times cannot be read in parallel. The notation is
    /// settled by then, and only the order of dates may still be learnt.
    pub fn decoder_state(&self, line: u64, mut learnt_settings: Vec<u8>) -> Option<DecoderState> {
        if self.period.is_some() || self.lateness != 0 {
            return None;
        }
        let latest = self.latest?;
        learnt_settings.extend([
            self.date_order.map_or(0, |order| order as u8 + 1),
            self.leap_year.is_some().into(),
        ]);
        learnt_settings.extend(self.first_step.to_le_bytes());
        Some(DecoderState {
            learnt_settings,
            line,
            latest,
        })
    }

    /// Moves on to a time that was read without this clock.
    pub fn skip_to(&mut self, time: Time) {
        self.latest = Some(time);
    }

    pub fn has_period(&self) -> bool {
        self.period.is_some()
    }

    /// Returns the time in a cell, if it is written as the earlier ones were.
    #[inline(always)]
    pub fn parse(&mut self, text: &[u8]) -> Option<Time> {
        match self.notation? {
            Notation::Decimal(unit) => parse_decimal_time(text, unit),
            Notation::Counter(unit, cycle) => wrap::unwrap_counter(
                text,
                unit,
                cycle,
                self.latest.or(self.continues_from),
                self.lateness,
            ),
            notation => self.in_same_minute(text).or_else(|| {
                let time = self.parse_date(notation, text)?;
                self.remember_minute(text, time);
                Some(time)
            }),
        }
    }

    /// Returns the time of a date that differs from the last one only in its seconds. A step back
    /// is left to the full reading, as it may cross midnight or a change of summer time.
    #[inline(always)]
    pub fn in_same_minute(&self, text: &[u8]) -> Option<Time> {
        self.minute
            .read(text)
            .filter(|&time| Some(time) >= self.latest)
    }

    /// Remembers how a date was written. In the user's own format, any digits may be the seconds.
    pub fn remember_minute(&mut self, text: &[u8], time: Time) {
        if self.format.is_none() {
            self.minute.remember(text, time);
        }
    }

    /// Returns the time of the next record in a log that has a period.
    pub fn next_period(&mut self) -> Option<Time> {
        self.period.as_mut()?.take()
    }

    /// Returns the unit and the latest time, once times are known to be plain numbers.
    pub fn counting(&self) -> Option<(TimeUnit, Time)> {
        if let Notation::Decimal(unit) = self.notation? {
            Some((unit, self.latest?))
        } else {
            None
        }
    }

    /// Appends the times of the leading cells that need no care, and moves on to the last. `point`
    /// is the decimal mark of plain numbers.
    pub fn read_column(&mut self, mut cells: Cells, point: u8, times: &mut Vec<Time>) {
        if let Some((unit, latest)) = self.counting() {
            let before = times.len();
            cells.extend_times(point, unit, latest, times);
            let count = self.count_unlocated(&times[before..]);
            times.truncate(before + count);
            if count > 0 {
                self.skip_to(times[times.len() - 1]);
            }
            cells = cells.after(count);
        }
        for text in cells.texts() {
            let time = self.parse(text);
            if !self.take(time, times) {
                break;
            }
        }
    }

    #[inline(always)]
    fn must_locate(&self, time: Time) -> bool {
        !self.to_locate.is_empty() && self.to_locate.binary_search(&time).is_ok()
    }

    /// Returns how many of these times, which are in order, come before one that must be located.
    fn count_unlocated(&self, times: &[Time]) -> usize {
        let place = |time: &Time| {
            let place = times.partition_point(|other| other < time);
            (times.get(place) == Some(time)).then_some(place)
        };
        let earlier = |time: &Time| Some(time) < times.first();
        let later = self.to_locate[self.to_locate.partition_point(earlier)..].iter();
        let mut within = later.take_while(|&time| Some(time) <= times.last());
        within.find_map(place).unwrap_or(times.len())
    }

    #[cold]
    fn locate(&mut self, time: Time, text: &[u8], line: u64, batch: &mut Batch) {
        batch.notes.push(InputError::locating(time, text, line));
        self.located += 1;
        if self.located == MAX_LOCATED {
            self.to_locate.clear();
        }
    }

    /// Appends the time, moves on to it and returns true, if there is one that needs no care.
    #[inline(always)]
    pub fn take(&mut self, time: Option<Time>, times: &mut Vec<Time>) -> bool {
        // The line's number is only for an error, which the careful reading will give.
        let time = time.filter(|&time| !self.must_locate(time) && self.advance(time, 0).is_ok());
        times.extend(time);
        time.is_some()
    }

    /// Reads the next record's time and moves on to it. Returns `None` if the record is lost
    /// because it has no readable time.
    #[inline(always)]
    pub fn read(
        &mut self,
        text: &[u8],
        line: u64,
        batch: &mut Batch,
    ) -> Result<Option<Time>, InputError> {
        let time = match self.parse(text) {
            Some(time) => time,
            None => match self.read_with_care(text, line, batch)? {
                Some(time) => time,
                None => return Ok(None),
            },
        };
        self.advance(time, line)?;
        if self.must_locate(time) {
            self.locate(time, text, line, batch);
        }
        Ok(Some(time))
    }

    /// Handles what [`Clock::parse`] cannot: a fixed period, a first time, a first date that shows
    /// its order, a leap day, and a cell that is not a time.
    fn read_with_care(
        &mut self,
        text: &[u8],
        line: u64,
        batch: &mut Batch,
    ) -> Result<Option<Time>, InputError> {
        if let Some(period) = &mut self.period {
            return period.take().map(Some).ok_or_else(|| {
                InputError::new(
                    "the run is too long for its period",
                    "use a shorter --period",
                )
            });
        }

        if self.notation.is_none() && self.looks_like_time(text) {
            self.notation = self.choose_notation(text, batch);
        }
        let needs_order =
            self.date_order.is_none() && matches!(self.notation, Some(Notation::Date));
        let shown_order = if needs_order {
            self.date_order_in(text)
        } else {
            None
        };
        if let Some(shown) = shown_order {
            self.date_order = shown.or_else(|| self.continuing_order(text));
        }
        self.allow_leap_day(text);

        if let Some(time) = self.parse(text) {
            if self.first.is_none() {
                self.first = Some(time);
                batch.clock_guess.get_or_insert_default().may_be_unset = time < THIS_CENTURY.start;
            }
            return Ok(Some(time));
        }

        if shown_order == Some(None) {
            let message = format!(
                "in {}, either the day or the month could come first",
                excerpt(text)
            );
            return Err(InputError::new(
                message,
                "say which with --date-order dmy or --date-order mdy",
            )
            .at_line(line));
        }
        self.lose(self.why_unreadable(text).at_line(line), batch);
        Ok(None)
    }

    /// Moves on to a record's time. Fails if that goes back further than is allowed.
    #[inline(always)]
    pub fn advance(&mut self, time: Time, line: u64) -> Result<(), InputError> {
        match self.latest {
            Some(latest) if time < latest => return self.fall_behind(latest, time, line),
            Some(latest)
                if self.first_step == 0 && matches!(self.notation, Some(Notation::TimeOfDay)) =>
            {
                self.first_step = time - latest;
            }
            _ => {}
        }
        self.latest = Some(time);
        Ok(())
    }

    #[inline(never)]
    fn fall_behind(&self, latest: Time, time: Time, line: u64) -> Result<(), InputError> {
        if time < latest.saturating_sub(self.lateness) || self.is_surely_a_wrap(latest, time) {
            return Err(self.backwards(latest, time).at_line(line));
        }
        Ok(())
    }

    /// Reports a line that gave no record. In a log without times, the line still takes up one
    /// period.
    pub fn lose(&mut self, problem: InputError, batch: &mut Batch) {
        let after = self
            .latest
            .map(|latest| latest.saturating_sub(self.lateness));
        batch.losses.push(problem.after(after));
        if let Some(period) = &mut self.period {
            self.latest = period.take().or(self.latest);
        }
    }
}
