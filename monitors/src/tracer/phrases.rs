//! Puts a comparison into words, such as "speed passed 120 km/h".

use invigil_ingest::downsample::Curve;
use invigil_ingest::{Time, Value, to_digits};

use crate::tracer::breakdown::{Bound, Side, Threshold};
use crate::values::arithmetic::Comparison;

/// What to say of a condition's truth.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aspect {
    /// It was so at an instant.
    Was,
    /// It came to be so at an instant.
    Became,
    /// It stayed so from an instant until this time.
    Stayed(Time),
}

/// Says how a comparison had this truth at `time`. `curve_of` gives the recording of a value.
pub(super) fn describe_comparison<'a>(
    threshold: &Threshold,
    truth: bool,
    time: Time,
    aspect: Aspect,
    curve_of: impl Fn(&Side) -> Option<&'a Curve>,
) -> Option<String> {
    let Threshold {
        comparison,
        side,
        bound,
        ..
    } = threshold;
    let curve = curve_of(side)?;
    let name = named(side);
    let has_stayed = matches!(aspect, Aspect::Stayed(_));
    let limit = match bound {
        Bound::Fixed(limit) => limit.clone(),
        Bound::Moving(other) => curve_of(other)?.value_at(time)?,
    };
    let value = match curve.value_at(time) {
        None if has_stayed => Value::UNKNOWN,
        value => value?,
    };
    let value_text = shown(&value, &limit, side);
    let limit_text = shown(&limit, &value, side);
    let limit_text = match bound {
        Bound::Moving(other) if has_stayed => named(other),
        Bound::Moving(other) => format!("{} ({limit_text})", named(other)),
        Bound::Fixed(_) => limit_text,
    };

    let is_under = truth != threshold.is_on_the_right;
    let side_word = if is_under { "under" } else { "above" };
    Some(match (*comparison, aspect) {
        (Comparison::Equal, Aspect::Stayed(_)) if truth => {
            format!("{name} stayed at {limit_text}")
        }
        (Comparison::Equal, Aspect::Stayed(_)) => format!("{name} was not {limit_text}"),
        (Comparison::Equal, Aspect::Became) if truth => format!("{name} became {limit_text}"),
        (Comparison::Equal, _) if truth => format!("{name} was {limit_text}"),
        (Comparison::Equal, _) => format!("{name} was {value_text}, not {limit_text},"),
        (_, Aspect::Stayed(until)) => {
            let mut stretches = curve
                .stretches_from(time)
                .take_while(|stretch| stretch.start <= until);
            let may_be_equal = (*comparison == Comparison::AtMost) == truth;
            let is_moving = matches!(bound, Bound::Moving(_));
            let touches = may_be_equal
                && (is_moving
                    || stretches.any(|stretch| {
                        [stretch.low, stretch.high]
                            .map(Some)
                            .contains(&limit.to_f64())
                    }));
            format!(
                "{name} stayed {}{side_word} {limit_text}",
                if touches { "at or " } else { "" }
            )
        }
        (_, Aspect::Became) if value == limit => format!("{name} reached {limit_text}"),
        (Comparison::Less, _) if value == limit => {
            format!(
                "{name} was {value_text}, not {} {limit_text},",
                if is_under { "above" } else { "under" }
            )
        }
        (_, _) if value == limit => format!("{name} was {limit_text}"),
        (_, Aspect::Became) if matches!(bound, Bound::Fixed(_)) => {
            format!(
                "{name} {} {limit_text}",
                if is_under { "fell under" } else { "passed" }
            )
        }
        (_, _) => format!("{name}, at {value_text}, was {side_word} {limit_text}"),
    })
}

/// Formats `value` with its unit, to six significant digits unless it would then seem to be
/// `other`, or on the wrong side of it.
fn shown(value: &Value, other: &Value, side: &Side) -> String {
    let round = |value: &Value| match value {
        &Value::Number(number) if number.fract() != 0.0 => Value::Number(to_digits(number, 6)),
        exact => exact.clone(),
    };
    let keeps_its_side = round(value).order(&round(other)) == value.order(other)
        && round(value).order(other) == value.order(other);
    let value = if !keeps_its_side && value != other {
        value.clone()
    } else {
        round(value)
    };
    side.unit
        .as_ref()
        .map_or(value.to_string(), |unit| format!("{value} {unit}"))
}

/// Returns a value's name, in backticks if it has a space.
fn named(side: &Side) -> String {
    if side.name.contains(' ') && !side.name.starts_with('`') {
        format!("`{}`", side.name)
    } else {
        side.name.clone()
    }
}
