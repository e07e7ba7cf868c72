//! Evaluates the operators and numeric functions on single values.
//!
//! Each has a fast form for floats, which the engine's loops inline, and a general form for any
//! [`Value`], which keeps large integers exact and reports text that meets a number.

use std::cmp::Ordering;

use invigil_ingest::Value;
use serde::{Deserialize, Serialize};

use crate::values::robustness::Robustness;

/// The NaN that stands for one in the log, in a run whose rules ask for those. Any other NaN is
/// data that is missing.
pub(crate) const LOGGED_NAN: f64 = f64::from_bits(f64::NAN.to_bits() | 2);

/// Returns true for [`LOGGED_NAN`].
#[inline(always)]
pub(crate) fn is_logged_nan(number: f64) -> bool {
    number.to_bits() == LOGGED_NAN.to_bits()
}

/// A numeric function of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Unary {
    Negate,
    Abs,
    Sqrt,
    Sign,
    Floor,
    Ceil,
    Round,
    Exp,
    Ln,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    /// A bit field, counted from the least significant bit in two's complement. The result is NaN
    /// unless the operand is a whole number.
    Bits {
        lowest: u8,
        count: u8,
    },
    /// Gives 1 for a NaN that was logged, and 0 for a known value.
    IsNan,
    /// Gives the number of elements in a list, and unknown for anything else.
    Length,
    /// Gives unknown for a list, and anything else as it is.
    Scalar,
}

/// A function of two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    Power,
    Atan2,
    /// Gives the left operand where the right one is true, and unknown elsewhere.
    Keep,
    /// Gives the left operand, or the right one where the left is unknown.
    Either,
}

/// A comparison operator. `>=`, `>` and `!=` are the negations of these three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Comparison {
    Less,
    AtMost,
    Equal,
}

/// A type error at run time: text or a number was used where it has no meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum TypeClash {
    Compared(Value, Value),
    InArithmetic(Value),
    AsCondition(Value),
    AsText(Value),
}

/// Returns the value as an operand of arithmetic.
pub(crate) fn number(value: &Value) -> Result<f64, TypeClash> {
    value
        .to_f64()
        .ok_or_else(|| TypeClash::InArithmetic(value.clone()))
}

/// Returns the value as an exact integer. A float beyond the exact range only happens to be whole,
/// so it does not count.
fn integer(value: &Value) -> Option<i128> {
    match value {
        Value::Number(number) if number.abs() > Value::EXACT_LIMIT => None,
        _ => value.to_integer(),
    }
}

fn bits(value: &Value, lowest: u8, count: u8) -> Value {
    integer(value).map_or(Value::UNKNOWN, |whole| {
        Value::from_integer((whole >> lowest) & ((1 << count) - 1))
    })
}

impl Unary {
    #[inline(always)]
    pub fn of_float(self, operand: f64) -> f64 {
        match self {
            Unary::Negate => -operand,
            Unary::Abs => operand.abs(),
            Unary::Sqrt => operand.sqrt(),
            Unary::Sign if operand == 0.0 => 0.0,
            Unary::Sign => operand.signum(),
            Unary::Floor => operand.floor(),
            Unary::Ceil => operand.ceil(),
            Unary::Round => operand.round(),
            Unary::Exp => operand.exp(),
            Unary::Ln => operand.ln(),
            Unary::Log10 => operand.log10(),
            Unary::Sin => operand.sin(),
            Unary::Cos => operand.cos(),
            Unary::Tan => operand.tan(),
            Unary::Asin => operand.asin(),
            Unary::Acos => operand.acos(),
            Unary::Atan => operand.atan(),
            Unary::IsNan if is_logged_nan(operand) => 1.0,
            Unary::IsNan if !operand.is_nan() => 0.0,
            Unary::IsNan | Unary::Length => f64::NAN,
            Unary::Scalar => operand,
            Unary::Bits { lowest, count } => bits(&Value::Number(operand), lowest, count)
                .to_f64()
                .unwrap_or(f64::NAN),
        }
    }

    /// Applies the function, and keeps an integer exact even if it is too large for a float.
    pub fn of(self, operand: &Value) -> Result<Value, TypeClash> {
        Ok(match (self, operand) {
            (
                Unary::Negate,
                &Value::Wide {
                    negative,
                    magnitude,
                },
            ) => Value::Wide {
                negative: !negative,
                magnitude,
            },
            (Unary::Abs, &Value::Wide { magnitude, .. }) => Value::Wide {
                negative: false,
                magnitude,
            },
            (Unary::Floor | Unary::Ceil | Unary::Round, Value::Wide { .. }) => operand.clone(),
            (Unary::Bits { lowest, count }, Value::Number(_) | Value::Wide { .. }) => {
                bits(operand, lowest, count)
            }
            (Unary::Length, Value::List(elements)) => Value::Number(elements.count() as f64),
            (Unary::Length, _) | (Unary::Scalar, Value::List(_)) => Value::UNKNOWN,
            (Unary::Scalar, _) => operand.clone(),
            (Unary::IsNan, Value::Text(_)) => Value::Number(0.0),
            _ => Value::Number(self.of_float(number(operand)?)),
        })
    }
}

impl Binary {
    /// Applies the function to floats. Integers are exact only while the result is below
    /// [`Value::EXACT_LIMIT`].
    #[inline(always)]
    pub fn of_floats(self, left: f64, right: f64) -> f64 {
        match self {
            Binary::Add => left + right,
            Binary::Subtract => left - right,
            Binary::Multiply => left * right,
            Binary::Divide if right == 0.0 => f64::NAN,
            Binary::Divide => left / right,
            Binary::Remainder => left % right,
            Binary::Min | Binary::Max | Binary::Power if left.is_nan() || right.is_nan() => {
                f64::NAN
            }
            Binary::Min => left.min(right),
            Binary::Max => left.max(right),
            Binary::Power => left.powf(right),
            Binary::Atan2 => left.atan2(right),
            Binary::Keep if right.abs() > 0.0 => left,
            Binary::Keep => f64::NAN,
            Binary::Either if left.is_nan() => right,
            Binary::Either => left,
        }
    }

    /// Applies the function, and falls back on integer arithmetic where a float would round.
    pub fn of(self, left: &Value, right: &Value) -> Result<Value, TypeClash> {
        let rounded = match (self, left, right) {
            (Binary::Keep, ..) => {
                return Ok(if truth_of(right)?.is_true() {
                    left.clone()
                } else {
                    Value::UNKNOWN
                });
            }
            (Binary::Either, ..) => return Ok(if left.is_unknown() { right } else { left }.clone()),
            _ => self.of_floats(number(left)?, number(right)?),
        };
        if matches!((left, right), (Value::Number(_), Value::Number(_)))
            && rounded.abs() < Value::EXACT_LIMIT
        {
            return Ok(Value::Number(rounded));
        }

        let exact = integer(left)
            .zip(integer(right))
            .and_then(|(left, right)| match self {
                Binary::Add => Some(left + right),
                Binary::Subtract => Some(left - right),
                Binary::Multiply => left.checked_mul(right),
                Binary::Divide => (left.checked_rem(right)? == 0).then(|| left / right),
                Binary::Remainder => left.checked_rem(right),
                Binary::Min => Some(left.min(right)),
                Binary::Max => Some(left.max(right)),
                Binary::Power => left.checked_pow(right.try_into().ok()?),
                Binary::Atan2 | Binary::Keep | Binary::Either => None,
            });
        Ok(exact.map_or(Value::Number(rounded), Value::from_integer))
    }
}

impl Comparison {
    /// Compares floats. Without `with_margin`, the result only says true, false or unknown.
    #[inline(always)]
    pub fn of_floats(self, left: f64, right: f64, graded: bool) -> Robustness {
        let holds = match self {
            Comparison::Less => left < right,
            Comparison::AtMost => left <= right,
            Comparison::Equal => left == right,
        };
        let robustness = if !graded || (holds && self == Comparison::Equal) {
            Robustness::of(holds)
        } else {
            // Equal infinities are no distance apart, though their difference is NaN.
            Robustness::graded(holds, if left == right { 0.0 } else { left - right })
        };
        if left.is_nan() || right.is_nan() {
            Robustness::UNKNOWN
        } else {
            robustness
        }
    }

    /// Compares any two values. Only numbers have a margin.
    pub fn of(self, left: &Value, right: &Value, graded: bool) -> Result<Robustness, TypeClash> {
        match (left, right) {
            (&Value::Number(left), &Value::Number(right)) => {
                return Ok(self.of_floats(left, right, graded));
            }
            (Value::Text(left), Value::Text(right)) if self == Comparison::Equal => {
                return Ok(Robustness::of(left == right));
            }
            _ if left.is_unknown() || right.is_unknown() => return Ok(Robustness::UNKNOWN),
            _ => {}
        }

        let holds = match left
            .order(right)
            .ok_or_else(|| TypeClash::Compared(left.clone(), right.clone()))?
        {
            Ordering::Less => self != Comparison::Equal,
            Ordering::Equal => self != Comparison::Less,
            Ordering::Greater => false,
        };

        let has_distance = |value: &Value| matches!(value, Value::Number(_) | Value::Wide { .. });
        if !graded
            || !has_distance(left)
            || !has_distance(right)
            || (holds && self == Comparison::Equal)
        {
            return Ok(Robustness::of(holds));
        }
        Ok(Robustness::graded(
            holds,
            number(&Binary::Subtract.of(left, right)?)?,
        ))
    }
}

/// Returns the truth of a value that is used as a condition.
#[inline]
pub(crate) fn truth_of(value: &Value) -> Result<Robustness, TypeClash> {
    value
        .to_f64()
        .map(Robustness::of_number)
        .ok_or_else(|| TypeClash::AsCondition(value.clone()))
}
