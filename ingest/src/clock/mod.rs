//! Reads each record's time, and keeps it from going further back than is allowed.

mod dates;
mod field;
mod ticks;

use dates::{DAY, Written};
pub(crate) use field::{TimeField, no_time_field};
use serde::{Deserialize, Serialize};
pub(crate) use ticks::TickWatch;

use crate::ahead::Stance;
use crate::problem::excerpt;
use crate::time::{SECOND, THIS_CENTURY};
use crate::{Batch, Concern, DateOrder, InputOptions, Problem, Time, TimeUnit, format_duration, format_time, parse_decimal_time};

/// Dates without a year are read in this one. It and the one four later have a 29 February.
const ASSUMED_YEAR: i16 = 2000;

/// How a log writes its times. The first one decides, so that a damaged cell cannot change the scale.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Notation {
    Decimal(TimeUnit),
    Date,
    TimeOfDay,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub stated_unit: Option<TimeUnit>,
    pub date_order: Option<DateOrder>,
    has_stated_order: bool,
    lateness: Time,
    period: Option<Time>,
    notation: Option<Notation>,
    latest: Option<Time>,
    continues_from: Option<Time>,
}

/// A date that means one instant whatever its reader assumes.
pub fn parse_full_date(text: &str) -> Option<Time> {
    if let Written::Date(time) = dates::parse(text.as_bytes(), ASSUMED_YEAR)? { Some(time) } else { None }
}

/// Joins whole seconds with a fraction that is written as a number of its own, of up to that many digits.
pub(crate) fn with_fraction(whole: &[u8], fraction: &[u8], digits: usize) -> Vec<u8> {
    [whole, b".", &b"000000000"[..digits.saturating_sub(fraction.len())], fraction].concat()
}

/// For a first time with no stated unit. `number` is its whole part.
fn guess_unit(text: &[u8], number: Time, batch: &mut Batch) -> TimeUnit {
    /// Days since 1900, as a spreadsheet writes the years 2009 to 2050.
    const SPREADSHEET_DAYS: std::ops::Range<Time> = 40_000..55_000;
    let is_date_in = |&unit: &TimeUnit| parse_decimal_time(text, unit).is_some_and(|time| THIS_CENTURY.contains(&time));
    if let Some(unit) = [TimeUnit::Milliseconds, TimeUnit::Microseconds, TimeUnit::Nanoseconds].into_iter().find(is_date_in) {
        let message = format!("times are read as {unit} since 1970, as {} is a date of this century only so", excerpt(text));
        batch.notes.push(Problem::new(message, "if that is wrong, use --time-unit"));
        return unit;
    }
    let is_large_fraction = text.contains(&b'.') && (1_000_000..THIS_CENTURY.start / SECOND).contains(&number);
    if SPREADSHEET_DAYS.contains(&number) || is_large_fraction {
        let message =
            format!("times such as {} have no unit, and are read as seconds, but could be days or ticks", excerpt(text));
        let remedy = "say which unit they have, with `--time-unit s`, `d`, `ms` or `us`";
        batch.notes.push(Problem::new(message, remedy).concerning(Concern::Durations));
    } else {
        batch.has_bare_times = !is_date_in(&TimeUnit::Seconds);
    }
    TimeUnit::Seconds
}

impl Clock {
    pub fn new(options: &InputOptions) -> Clock {
        let InputOptions { time_unit, date_order, period, max_lateness, continues_from, .. } = *options;
        Clock {
            stated_unit: time_unit,
            date_order,
            has_stated_order: date_order.is_some(),
            lateness: max_lateness.unwrap_or(0),
            period,
            notation: None,
            latest: continues_from.filter(|_| period.is_some()),
            continues_from,
        }
    }

    pub fn looks_like_time(text: &[u8]) -> bool {
        let has_digit = text.iter().any(u8::is_ascii_digit);
        has_digit && (parse_decimal_time(text, TimeUnit::Nanoseconds).is_some() || dates::parse(text, ASSUMED_YEAR).is_some())
    }

    pub fn is_time_of_day(text: &[u8]) -> bool {
        text.contains(&b':') && matches!(dates::parse(text, ASSUMED_YEAR), Some(Written::Cyclic { .. }))
    }

    /// `None` unless it is a date such as `03/04/2026`, and then the order that it shows, if only one fits.
    pub fn date_order_in(text: &[u8]) -> Option<Option<DateOrder>> {
        let text = Some(text).filter(|text| parse_decimal_time(text, TimeUnit::Nanoseconds).is_none())?;
        let Written::Numbered { day_first, month_first, .. } = dates::parse(text, ASSUMED_YEAR)? else { return None };
        Some(match (day_first, month_first) {
            (Some(_), Some(_)) => None,
            (Some(_), None) => Some(DateOrder::DayFirst),
            (None, Some(_)) => Some(DateOrder::MonthFirst),
            (None, None) => Some(DateOrder::YearFirst),
        })
    }

    /// Of a date's two readings, the one that is nearer to where the log before had got to.
    pub fn continuing_order(&self, text: &[u8]) -> Option<DateOrder> {
        let (from, Written::Numbered { day_first, month_first, .. }) = (self.continues_from?, dates::parse(text, ASSUMED_YEAR)?)
        else {
            return None;
        };
        let distances = [day_first?, month_first?].map(|time| time.abs_diff(from));
        (distances[0] != distances[1])
            .then(|| if distances[0] < distances[1] { DateOrder::DayFirst } else { DateOrder::MonthFirst })
    }

    pub fn latest(&self) -> Option<Time> {
        self.latest
    }

    /// Its notation is settled by then, and only the order of dates may still be learnt.
    pub fn stance(&self, line: u64, mut habits: Vec<u8>) -> Option<Stance> {
        let latest = self.latest.filter(|_| self.period.is_none() && self.lateness == 0)?;
        habits.push(self.date_order.map_or(0, |order| order as u8 + 1));
        Some(Stance { habits, line, latest })
    }

    pub fn skip_to(&mut self, time: Time) {
        self.latest = Some(time);
    }

    pub fn has_period(&self) -> bool {
        self.period.is_some()
    }

    /// The time in a cell, if it is written as the earlier ones were.
    #[inline(always)]
    pub fn parse(&self, text: &[u8]) -> Option<Time> {
        match self.notation? {
            Notation::Decimal(unit) => parse_decimal_time(text, unit),
            notation => self.parse_date(notation, text),
        }
    }

    /// The unit, and the latest time, once times are known to be numbers.
    pub fn counting(&self) -> Option<(TimeUnit, Time)> {
        if let Notation::Decimal(unit) = self.notation? { Some((unit, self.latest?)) } else { None }
    }

    fn parse_date(&self, notation: Notation, text: &[u8]) -> Option<Time> {
        match (dates::parse(text, ASSUMED_YEAR)?, notation, self.latest.or(self.continues_from)) {
            (Written::Date(time), Notation::Date, _) | (Written::Yearless(time), Notation::Date, None) => Some(time),
            (Written::Numbered { day_first, month_first, year_first }, Notation::Date, _) => match self.date_order {
                Some(DateOrder::DayFirst) => day_first,
                Some(DateOrder::MonthFirst) => month_first,
                Some(DateOrder::YearFirst) => year_first,
                None => day_first.filter(|_| day_first == month_first),
            },
            (Written::Yearless(_), Notation::Date, Some(latest)) => {
                let year = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_nanosecond(latest.into()).ok()?).year();
                let in_year = |year| if let Written::Yearless(time) = dates::parse(text, year)? { Some(time) } else { None };
                (year - 1..=year + 1).filter_map(in_year).min_by_key(|time| time.abs_diff(latest))
            }
            (Written::Cyclic { time, cycle }, Notation::TimeOfDay, Some(latest)) if time < cycle => {
                // A step back of over half a day is taken for midnight; a smaller one is a fault, or mere lateness.
                let time = latest - latest.rem_euclid(cycle) + time;
                let is_just_before_midnight = latest >= cycle && time - cycle >= latest.saturating_sub(self.lateness);
                Some(time + if time < latest - cycle / 2 { cycle } else { -cycle * Time::from(is_just_before_midnight) })
            }
            (Written::Cyclic { time, .. }, Notation::TimeOfDay, _) => Some(time),
            _ => None,
        }
    }

    /// Reads the next record's time and moves on to it. `None` if the record is lost for want of one.
    #[inline(always)]
    pub fn read(&mut self, text: &[u8], line: u64, batch: &mut Batch) -> Result<Option<Time>, Problem> {
        let Some(time) = self.parse(text).map_or_else(|| self.read_with_care(text, line, batch), |time| Ok(Some(time)))? else {
            return Ok(None);
        };
        self.advance(time, line).map(|()| Some(time))
    }

    fn read_with_care(&mut self, text: &[u8], line: u64, batch: &mut Batch) -> Result<Option<Time>, Problem> {
        if let Some(period) = self.period {
            let next = self.latest.map_or(Some(0), |latest| latest.checked_add(period));
            return next.map(Some).ok_or_else(|| Problem::new("the run is too long for its period", "use a shorter --period"));
        }
        if self.notation.is_none() && Clock::looks_like_time(text) {
            self.notation = Some(self.choose_notation(text, batch));
        }
        let shown_order =
            Clock::date_order_in(text).filter(|_| self.date_order.is_none() && matches!(self.notation, Some(Notation::Date)));
        self.date_order = self.date_order.or(shown_order.and_then(|shown| shown.or_else(|| self.continuing_order(text))));
        let problem = match (self.parse(text), self.notation) {
            (Some(time), _) => return Ok(Some(time)),
            _ if shown_order == Some(None) => {
                let message = format!("in {}, either the day or the month could come first", excerpt(text));
                return Err(Problem::new(message, "say which with --date-order dmy or --date-order mdy").at_line(line));
            }
            _ if text.is_empty() => Problem::new("the record has no time", "give it one, or remove it"),
            (_, Some(Notation::Decimal(unit))) if parse_decimal_time(text, TimeUnit::Nanoseconds).is_some() => Problem::new(
                format!("the time {} is too large to be in {unit}", excerpt(text)),
                "say which unit it has with --time-unit",
            ),
            (_, Some(_)) => {
                Problem::new(format!("{} is not a time like those before it", excerpt(text)), "mend it, or remove the line")
            }
            (_, None) => Problem::new(
                format!("{} is not a time", excerpt(text)),
                "write a number, or a date such as 2026-03-01T12:00:00.5Z",
            ),
        };
        self.lose(problem.at_line(line), batch);
        Ok(None)
    }

    fn choose_notation(&self, text: &[u8], batch: &mut Batch) -> Notation {
        let written = dates::parse(text, ASSUMED_YEAR);
        // `20240706120059` would be no date of this century in any unit.
        let is_compact = text.len() == 14
            && self.stated_unit.is_none()
            && matches!(written, Some(Written::Date(time)) if THIS_CENTURY.contains(&time));
        match parse_decimal_time(text, TimeUnit::Nanoseconds).filter(|_| !is_compact) {
            Some(number) => Notation::Decimal(self.stated_unit.unwrap_or_else(|| guess_unit(text, number, batch))),
            None => {
                batch.notes.extend(written.as_ref().and_then(|written| self.note_on_a_date(text, written)));
                if matches!(written, Some(Written::Cyclic { .. })) { Notation::TimeOfDay } else { Notation::Date }
            }
        }
    }

    fn note_on_a_date(&self, text: &[u8], written: &Written) -> Option<Problem> {
        let has_one_colon = text.iter().filter(|&&byte| byte == b':').count() == 1;
        let guess = |reading: &str, remedy: &str| {
            Some(Problem::new(format!("{} is read {reading}", excerpt(text)), remedy).concerning(Concern::Durations))
        };
        match *written {
            Written::Numbered { day_first, month_first, year_first: Some(_) }
                if !self.has_stated_order && day_first.or(month_first).is_some() =>
            {
                guess("with its year last", "say which comes first, with `--date-order dmy`, `mdy` or `ymd`")
            }
            Written::Yearless(_) => {
                Some(Problem::new(format!("its dates have no year, and are read as in {ASSUMED_YEAR}"), "--offset can move them"))
            }
            Written::Cyclic { cycle: DAY, .. } if has_one_colon && self.stated_unit != Some(TimeUnit::Minutes) => guess(
                "as hours and minutes",
                "if it is, use `--time-unit min`; if it is minutes and seconds, write `0:` before it",
            ),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn advance(&mut self, time: Time, line: u64) -> Result<(), Problem> {
        match self.latest {
            Some(latest) if time < latest && time < latest.saturating_sub(self.lateness) => {
                return Err(self.backwards(latest, time).at_line(line));
            }
            Some(latest) if time < latest => {}
            _ => self.latest = Some(time),
        }
        Ok(())
    }

    /// Reports a line that gave no record. In a log without times it still takes its turn.
    pub fn lose(&mut self, problem: Problem, batch: &mut Batch) {
        batch.losses.push(problem.after(self.latest.map(|latest| latest.saturating_sub(self.lateness))));
        if let Some(period) = self.period {
            self.latest = Some(self.latest.map_or(0, |latest| latest.saturating_add(period)));
        }
    }

    #[cold]
    fn backwards(&self, from: Time, to: Time) -> Problem {
        let lateness = format_duration(from.saturating_sub(to));
        Problem::new(
            format!("time goes backwards, from {} to {}", format_time(from), format_time(to)),
            format!(
                "if records are merely late, allow that with a --max-lateness of {lateness} or more; if the clock was reset, split the log"
            ),
        )
    }
}
