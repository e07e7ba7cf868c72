//! Numbers that a cell's style marks as dates, times of day or durations. All of them count days.

use std::io::Write;

use calamine::ExcelDateTime;
use jiff::Timestamp;
use jiff::tz::Offset;

const MICROSECONDS_A_DAY: i64 = 86_400_000_000;
/// The day numbers of 1 January 1970, in each of Excel's two calendars.
const DAYS_FROM_1900: i64 = 25_569;
const DAYS_FROM_1904: i64 = 24_107;
/// A smaller number is no date, but counts from the start of the run.
const FIRST_DATE: f64 = 366.0;
/// A larger number lies after the year 9994, and is left a number.
const LAST_DATE: f64 = 2_956_500.0;
/// Some programs write only 15 digits, which may be off by this share of the number.
const RELATIVE_ERROR: f64 = 2e-15;

/// A cell's time, in microseconds.
#[derive(Clone, Copy)]
pub(super) enum Serial {
    /// A date, counted from 1970.
    Date(i64),
    /// A time of day, or a time that has run on past a midnight.
    Clock(i64),
    Duration(i64),
}

/// How a column's times are written. It is settled by the first rows, because one cell does not show
/// it: a whole day may be a date alone, or the midnight in a series of times.
#[derive(Clone, Copy, Default)]
pub(super) struct Notation {
    /// Whether its dates have times of day.
    has_times: bool,
    /// Whether its clock runs on past a day.
    counts_days: bool,
    /// Whether its times of day and durations are written as seconds.
    pub is_in_seconds: bool,
    /// The column's last time of day.
    previous: i64,
}

impl Serial {
    pub fn of(time: &ExcelDateTime, is_from_1904: bool) -> Option<Serial> {
        let days = time.as_f64();
        if days.is_nan() || days.abs() > LAST_DATE {
            return None;
        }
        // The whole days are kept apart, so that the product is exact enough.
        let fraction = (days - days.floor()) * MICROSECONDS_A_DAY as f64;
        let milliseconds = (fraction / 1000.0).round() * 1000.0;
        let error = days.abs() * RELATIVE_ERROR * MICROSECONDS_A_DAY as f64;
        let rounded = if (fraction - milliseconds).abs() <= error {
            milliseconds
        } else {
            fraction.round()
        };
        let microseconds = days.floor() as i64 * MICROSECONDS_A_DAY + rounded as i64;
        Some(if days >= FIRST_DATE && !time.is_duration() {
            let epoch = if is_from_1904 {
                DAYS_FROM_1904
            } else {
                DAYS_FROM_1900
            };
            Serial::Date(microseconds - epoch * MICROSECONDS_A_DAY)
        } else if time.is_duration() {
            Serial::Duration(microseconds)
        } else {
            Serial::Clock(microseconds)
        })
    }
}

impl Notation {
    /// Takes in one of the column's first cells.
    pub fn learn(&mut self, serial: Serial) {
        match serial {
            Serial::Date(time) => self.has_times |= time % MICROSECONDS_A_DAY != 0,
            Serial::Clock(time) => self.counts_days |= !(0..MICROSECONDS_A_DAY).contains(&time),
            Serial::Duration(_) => self.counts_days = true,
        }
    }

    pub fn write(&mut self, serial: Serial, out: &mut Vec<u8>) {
        // Writing to a vector cannot fail.
        match serial {
            Serial::Date(time) => {
                let instant = Timestamp::from_microsecond(time).unwrap_or(Timestamp::MAX);
                _ = write!(out, "{}", Offset::UTC.to_datetime(instant).date());
                if self.has_times || time % MICROSECONDS_A_DAY != 0 {
                    out.push(b' ');
                    write_time_of_day(time, out);
                }
            }
            Serial::Clock(time) | Serial::Duration(time) if self.is_in_seconds => {
                _ = write!(out, "{:.6}", time as f64 / 1e6);
            }
            Serial::Clock(time) | Serial::Duration(time) => {
                // A time of day is read as carrying on past midnight, but only by a short step.
                let step = time - std::mem::replace(&mut self.previous, time);
                let is_within_a_day = (0..MICROSECONDS_A_DAY).contains(&time);
                let may_wrap = time >= 0 && step.abs() < MICROSECONDS_A_DAY / 2;
                if self.counts_days || !(is_within_a_day || may_wrap) {
                    let sign = if time < 0 { "-" } else { "" };
                    _ = write!(out, "{sign}{} days ", time.abs() / MICROSECONDS_A_DAY);
                }
                write_time_of_day(time.abs(), out);
            }
        }
    }
}

fn write_time_of_day(microseconds: i64, out: &mut Vec<u8>) {
    let seconds = microseconds.rem_euclid(MICROSECONDS_A_DAY) / 1_000_000;
    _ = write!(
        out,
        "{:02}:{:02}:{:02}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    );
    _ = match microseconds.rem_euclid(1_000_000) {
        0 => Ok(()),
        fraction if fraction % 1000 == 0 => write!(out, ".{:03}", fraction / 1000),
        fraction => write!(out, ".{fraction:06}"),
    };
}
