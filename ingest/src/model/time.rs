//! Time as whole nanoseconds, read and written as decimals so that no float rounds it.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::decimal::PlainDecimal;

/// An instant or a duration, in nanoseconds.
pub type Time = i64;

pub(crate) const SECOND: Time = 1_000_000_000;

/// The years 2000 to 2100, as Unix time.
pub(crate) const THIS_CENTURY: Range<Time> = 946_684_800 * SECOND..4_133_980_800 * SECOND;

/// A unit in which a log or a user counts time. Tables are indexed by the order of the variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeUnit {
    Nanoseconds,
    Microseconds,
    Milliseconds,
    Seconds,
    Minutes,
    Hours,
    Days,
}

impl TimeUnit {
    /// Each unit with its symbol, then the other ways in which headers spell it.
    const NAMES: [(TimeUnit, &[&str]); 7] = [
        (
            TimeUnit::Nanoseconds,
            &[
                "ns",
                "nsec",
                "nsecs",
                "nano",
                "nanos",
                "nanosec",
                "nanosecond",
                "nanoseconds",
            ],
        ),
        (
            TimeUnit::Microseconds,
            &[
                "us",
                "µs",
                "μs",
                "usec",
                "usecs",
                "micro",
                "micros",
                "microsec",
                "microsecond",
                "microseconds",
            ],
        ),
        (
            TimeUnit::Milliseconds,
            &[
                "ms",
                "msec",
                "msecs",
                "milli",
                "millis",
                "millisec",
                "millisecond",
                "milliseconds",
            ],
        ),
        (
            TimeUnit::Seconds,
            &["s", "sec", "secs", "second", "seconds"],
        ),
        (TimeUnit::Minutes, &["min", "mins", "minute", "minutes"]),
        (TimeUnit::Hours, &["h", "hr", "hrs", "hour", "hours"]),
        (TimeUnit::Days, &["d", "day", "days"]),
    ];

    pub fn from_symbol(symbol: &str) -> Option<TimeUnit> {
        Self::NAMES
            .iter()
            .find(|(_, names)| names[0] == symbol)
            .map(|&(unit, _)| unit)
    }

    pub fn symbol(self) -> &'static str {
        Self::NAMES[self as usize].1[0]
    }

    pub fn nanoseconds(self) -> Time {
        [
            1,
            1_000,
            1_000_000,
            SECOND,
            60 * SECOND,
            3_600 * SECOND,
            86_400 * SECOND,
        ][self as usize]
    }
}

impl FromStr for TimeUnit {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<TimeUnit, Self::Err> {
        let name = name.to_lowercase();
        let found = Self::NAMES
            .iter()
            .find(|(_, names)| names.contains(&name.as_str()));
        found
            .map(|&(unit, _)| unit)
            .ok_or("the units are ns, us, ms, s, min, h and d")
    }
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.symbol())
    }
}

/// Reads a decimal number of `unit`s, to the nearest nanosecond. Returns `None` if the text is not
/// a number, or the time needs more than 64 bits.
#[inline(always)]
pub fn parse_decimal_time(text: &[u8], unit: TimeUnit) -> Option<Time> {
    match PlainDecimal::parse(text, b'.') {
        Some(plain) if let Some(time) = plain_time(plain, unit) => Some(time),
        _ => parse_any_decimal(str::from_utf8(text).ok()?, unit),
    }
}

/// Converts a plain decimal to the nearest nanosecond. Returns `None` if it is too large or too
/// small, or is in a unit above seconds.
#[inline(always)]
pub(crate) fn plain_time(plain: PlainDecimal, unit: TimeUnit) -> Option<Time> {
    const POWERS_OF_TEN: [Time; 19] = {
        let mut powers = [1; 19];
        let mut zeros = 1;
        while zeros < powers.len() {
            powers[zeros] = 10 * powers[zeros - 1];
            zeros += 1;
        }
        powers
    };
    if unit as u32 > TimeUnit::Seconds as u32 {
        return None;
    }
    let zeros = 3 * unit as i32 + plain.exponent;
    let power = *POWERS_OF_TEN.get(zeros.unsigned_abs() as usize)?;
    let digits = Time::try_from(plain.digits).ok()?;
    let magnitude = if zeros >= 0 {
        digits.checked_mul(power)?
    } else {
        digits.checked_add(power / 2)? / power
    };
    Some(if plain.negative {
        -magnitude
    } else {
        magnitude
    })
}

/// The slow path of [`parse_decimal_time`], which takes exponents and any number of digits.
fn parse_any_decimal(text: &str, unit: TimeUnit) -> Option<Time> {
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
        None => (text, 0),
    };
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }

    let mut digits = 0i128;
    let mut exponent = i64::from(exponent) - fraction.len() as i64;
    for symbol in whole.chars().chain(fraction.chars()) {
        let digit = symbol.to_digit(10)?;
        // Further digits cannot move a 64-bit result, and would overflow the product below.
        if digits < 10i128.pow(22) {
            digits = digits * 10 + i128::from(digit);
        } else {
            exponent += 1;
        }
    }

    let scaled = digits * i128::from(unit.nanoseconds());
    let power = 10i128.pow(exponent.unsigned_abs().min(38) as u32);
    let magnitude = if exponent >= 0 {
        scaled.checked_mul(power)?
    } else {
        (scaled + power / 2) / power
    };
    let time = if mantissa.starts_with('-') {
        -magnitude
    } else {
        magnitude
    };
    Time::try_from(time).ok()
}

/// Parses a number and its unit, such as `250ms` or `-1.5s`, or a bare `0`.
pub fn parse_duration(text: &str) -> Result<Time, &'static str> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let unit = if number == "0" && unit.is_empty() {
        Ok(TimeUnit::Seconds)
    } else {
        unit.parse()
    };
    let duration = unit
        .ok()
        .and_then(|unit| parse_decimal_time(number.trim().as_bytes(), unit));
    duration.ok_or(
        "write a number and its unit, such as 500ms; the units are ns, us, ms, s, min, h and d",
    )
}

/// Formats an instant for people: as a UTC date if it is a Unix time of this century, and as
/// seconds otherwise.
pub fn format_time(time: Time) -> String {
    match jiff::Timestamp::from_nanosecond(time.into()) {
        Ok(date) if THIS_CENTURY.contains(&time) => date.to_string(),
        _ => format!("{} s", decimal(time, SECOND)),
    }
}

/// Formats a time as an exact decimal number of seconds, with no unit.
pub fn format_seconds(time: Time) -> String {
    decimal(time, SECOND)
}

/// Formats a duration as a rules file would spell it. The odd nanosecond that closed bounds add or
/// take away is left out.
pub fn format_duration(duration: Time) -> String {
    let duration = match duration % 1_000 {
        1 | 999 if duration > 100_000 => duration.saturating_add(1) / 1_000 * 1_000,
        _ => duration,
    };
    let whole = [TimeUnit::Days, TimeUnit::Hours, TimeUnit::Minutes]
        .into_iter()
        .find(|unit| duration % unit.nanoseconds() == 0);
    let fitting = [
        TimeUnit::Seconds,
        TimeUnit::Milliseconds,
        TimeUnit::Microseconds,
    ]
    .into_iter();
    let unit = whole
        .into_iter()
        .chain(fitting)
        .find(|unit| duration.unsigned_abs() >= unit.nanoseconds().unsigned_abs());
    let unit = unit.unwrap_or(if duration == 0 {
        TimeUnit::Seconds
    } else {
        TimeUnit::Nanoseconds
    });
    format!("{}{unit}", decimal(duration, unit.nanoseconds()))
}

/// Returns how long a stretch of a run takes when it is replayed `speed` times as fast.
pub fn at_speed(nanoseconds: f64, speed: f64) -> std::time::Duration {
    std::time::Duration::try_from_secs_f64(nanoseconds / 1e9 / speed)
        .unwrap_or(std::time::Duration::MAX)
}

/// Formats a time exactly, in a unit of `per_unit` nanoseconds, with no trailing zeros.
fn decimal(time: Time, per_unit: Time) -> String {
    let whole = (time / per_unit).unsigned_abs();
    let rest = (time % per_unit).unsigned_abs();
    let text = format!(
        "{}{whole}.{rest:0width$}",
        if time < 0 { "-" } else { "" },
        width = per_unit.ilog10() as usize
    );
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_read_exactly() {
        for (text, unit, expected) in [
            ("1798217775.3", "s", Some(1_798_217_775_300_000_000)),
            ("-0.30", "s", Some(-300_000_000)),
            ("0.29999999999999999", "s", Some(300_000_000)),
            ("0.30000000000000004440892098500626", "s", Some(300_000_000)),
            ("1.5E+03", "ms", Some(1_500_000_000)),
            ("1e-9", "s", Some(1)),
            ("1e-300", "s", Some(0)),
            ("0e300", "s", Some(0)),
            ("+.5", "min", Some(30_000_000_000)),
            ("9223372036854775807", "ns", Some(i64::MAX)),
            ("9223372036854775808", "ns", None),
            ("1e300", "d", None),
            (".", "s", None),
            ("1.2.3", "s", None),
            ("NaN", "s", None),
        ] {
            assert_eq!(
                parse_decimal_time(text.as_bytes(), unit.parse().unwrap()),
                expected,
                "{text} {unit}"
            );
        }
    }

    #[test]
    fn durations_are_written_as_rules_spell_them() {
        let written = [
            0,
            1,
            1_500,
            20_000_000,
            2_500_000_001,
            100 * SECOND,
            600 * SECOND,
            86_400 * SECOND,
        ]
        .map(format_duration);
        assert_eq!(
            written,
            ["0s", "1ns", "1.5us", "20ms", "2.5s", "100s", "10min", "1d"]
        );
        assert_eq!(
            [-300_000_000, 1_798_217_775_100_000_000].map(format_time),
            ["-0.3 s", "2026-12-25T16:56:15.1Z"]
        );
    }
}
