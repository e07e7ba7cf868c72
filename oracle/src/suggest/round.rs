//! Rounds limits to what a person would write.

use invigil_ingest::{Time, to_digits};

/// Returns the least of 1, 2, 3, 5, 10, 20 and so on that is not below a positive number.
pub(super) fn number_above(number: f64) -> f64 {
    let power = 10f64.powf(number.log10().floor());
    let steps = [1.0, 2.0, 3.0, 5.0].map(|step| to_digits(step * power, 1));
    steps
        .into_iter()
        .find(|&step| step >= to_digits(number, 9))
        .unwrap_or(to_digits(10.0 * power, 1))
}

/// Rounds a duration up likewise. One of over half a minute or half an hour is rounded in that
/// unit.
pub(super) fn duration_above(duration: Time) -> Time {
    const MINUTE: f64 = 60e9;
    let duration = duration.max(1) as f64;
    let unit = [60.0 * MINUTE, MINUTE]
        .into_iter()
        .find(|&unit| duration > unit / 2.0)
        .unwrap_or(1.0);
    (number_above((duration / unit).max(1.0)) * unit) as Time
}

/// Rounds a duration up to two digits, for where any more room would leave data unjudged.
pub(super) fn duration_just_above(duration: Time) -> Time {
    let step = Time::pow(10, duration.max(10).ilog10() - 1);
    duration.saturating_add(step - 1) / step * step
}

/// Rounds a positive number down to two digits.
pub(super) fn number_below(number: f64) -> f64 {
    let step = 10f64.powf(number.log10().floor() - 1.0);
    to_digits((to_digits(number / step, 9)).floor() * step, 2)
}

/// Returns true if something could measure this. A number beyond these sizes stands for "no
/// value", or is memory that was never set.
pub(super) fn is_plausible(number: f64) -> bool {
    number == 0.0 || (1e-20..1e18).contains(&number.abs())
}

/// Returns a range that is wider by a fifth on each side, or by a little more. Returns `None` if
/// the numbers give it no sensible width.
pub(super) fn range_around(least: f64, greatest: f64) -> Option<(f64, f64)> {
    let size = least.abs().max(greatest.abs());
    if size == 0.0 || !is_plausible(size) {
        return None;
    }
    let spread = if greatest > least {
        // A narrower range would hold only the noise of rounding.
        (greatest - least).max(size * 1e-12)
    } else {
        size / 2.0
    };
    let room = spread / 5.0;
    let step = 10f64.powf(room.log10().floor());
    // Adding 0 takes the sign off a zero.
    let tidy = |steps: f64| to_digits(steps * step, 15) + 0.0;
    Some((
        tidy(((least - room) / step).floor()),
        tidy(((greatest + room) / step).ceil()),
    ))
}
