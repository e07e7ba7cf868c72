//! Arithmetic and comparison over whole series. Each has a vectorised path for floats, and an exact
//! one for the rest. Wider vectors are used where the processor has them.

use invigil_ingest::{Time, Value};
use multiversion::multiversion;

use crate::engine::data::error::{UnlocatedError, clash_at};
use crate::engine::data::series::Series;
use crate::engine::data::specialised::{for_binary, specialised};
use crate::engine::data::trace::{Piecewise, RobustnessTrace, Sample, Trace};
use crate::values::arithmetic::Comparison::{AtMost, Equal, Less};
use crate::values::arithmetic::{Binary, Comparison, TypeClash, Unary, truth_of};
use crate::values::mapping::Mapping;
use crate::values::robustness::Robustness;

#[multiversion(targets("x86_64+avx2+bmi2"))]
pub(super) fn unary(
    function: Unary,
    operand: &Series,
    from: Time,
    out: &mut Series,
) -> Result<(), UnlocatedError> {
    if let (Unary::Length, Series::Numbers(numbers)) = (function, operand) {
        out.reset()
            .fill(from, numbers.reach().unwrap_or(from), f64::NAN);
        return Ok(());
    }
    if let Series::Numbers(numbers) = operand {
        specialised!(function in [Unary::Negate, Unary::Abs, Unary::Sqrt, Unary::Scalar] => {
            numbers.map(out.reset(), |&number| function.of_float(number))
        });
        return Ok(());
    }
    *out = Series::Mixed(exactly([operand, operand], from, |value, _| {
        function.of(value)
    })?);
    Ok(())
}

#[multiversion(targets("x86_64+avx2+bmi2"))]
pub(super) fn binary(
    function: Binary,
    operands: [&Series; 2],
    from: Time,
    out: &mut Series,
) -> Result<(), UnlocatedError> {
    if let [Series::Numbers(left), Series::Numbers(right)] = operands {
        let numbers = out.reset();
        for_binary!(function => {
            left.zip_map(right, numbers, |&left, &right| function.of_floats(left, right))
        });
        // A float may have rounded a huge integer, and the exact path must then redo the work.
        let is_huge = |number: &f64| number.abs() >= Value::EXACT_LIMIT;
        if !numbers
            .values
            .iter()
            .fold(false, |any, number| any | is_huge(number))
        {
            return Ok(());
        }
    }
    *out = Series::Mixed(exactly(operands, from, |left, right| {
        function.of(left, right)
    })?);
    Ok(())
}

pub(super) fn map(
    mapping: &Mapping,
    operand: &Series,
    from: Time,
    out: &mut Series,
) -> Result<(), UnlocatedError> {
    let operands = [operand, operand];
    *out = match mapping {
        // A text may spell an integer that no float holds exactly.
        Mapping::Number(_) | Mapping::Hexadecimal | Mapping::Extract(_) => {
            Series::Mixed(exactly(operands, from, |value, _| mapping.of(value))?)
        }
        _ => Series::Numbers(exactly(operands, from, |value, _| {
            Ok(mapping.of(value)?.to_f64().unwrap_or(f64::NAN))
        })?),
    };
    Ok(())
}

/// Compares two series. Margins are worked out only if `graded` is set.
#[multiversion(targets("x86_64+avx2+bmi2"))]
pub(super) fn compare(
    comparison: Comparison,
    graded: bool,
    operands: [&Series; 2],
    from: Time,
    out: &mut RobustnessTrace,
) -> Result<(), UnlocatedError> {
    let [Series::Numbers(left), Series::Numbers(right)] = operands else {
        *out = exactly(operands, from, |left, right| {
            comparison.of(left, right, graded)
        })?;
        return Ok(());
    };
    // `x == x` asks whether a value is known, which it nearly always is.
    if std::ptr::eq(left, right) && comparison == Equal && !left.has_nan() {
        out.fill(from, left.reach().unwrap_or(from), Robustness::TRUE);
        return Ok(());
    }
    specialised!(comparison in [Less, AtMost, Equal] => if graded {
        left.zip_map(right, out, |&left, &right| comparison.of_floats(left, right, true));
    } else if let &[limit] = &right.values[..] {
        left.map_coalesced(out, |&left| comparison.of_floats(left, limit, false));
    } else if let &[limit] = &left.values[..] {
        right.map_coalesced(out, |&right| comparison.of_floats(limit, right, false));
    } else {
        left.zip_map(right, out, |&left, &right| comparison.of_floats(left, right, false));
    });
    if !graded || comparison == Equal {
        out.coalesce();
    }
    Ok(())
}

/// Reads a series as a condition.
pub(super) fn truth(
    operand: &Series,
    from: Time,
    out: &mut RobustnessTrace,
) -> Result<(), UnlocatedError> {
    let is_flag_or_unknown = |value: &Value| matches!(value, Value::Bool(_)) || value.is_unknown();
    match operand {
        Series::Numbers(numbers) => {
            numbers.map(out, |&number| Robustness::of_number(number));
            out.coalesce();
        }
        Series::Mixed(values) if values.values.iter().all(is_flag_or_unknown) => {
            values.map(out, |value| match *value {
                Value::Bool(flag) => Robustness::of(flag),
                _ => Robustness::UNKNOWN,
            });
            out.coalesce();
        }
        Series::Mixed(_) => *out = exactly([operand, operand], from, |value, _| truth_of(value))?,
    }
    Ok(())
}

/// Applies a function to two aligned series of any values. This is the slow path.
fn exactly<T: Sample>(
    operands: [&Series; 2],
    from: Time,
    function: impl Fn(&Value, &Value) -> Result<T, TypeClash>,
) -> Result<Trace<T>, UnlocatedError> {
    let [left, right] = operands;
    let mut out = Trace::default();
    let mut start = from;
    let mut error = None;
    left.to_mixed()
        .zip_each(&right.to_mixed(), |end, left, right| {
            match function(left, right) {
                Ok(result) => out.push(end, result),
                Err(clash) => {
                    error.get_or_insert_with(|| clash_at(start)(clash.into()));
                }
            }
            start = end;
        });
    error.map_or(Ok(out), Err)
}
