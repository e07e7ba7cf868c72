//! The functions that turn a raw number into a physical one.

use smallvec::SmallVec;

use super::{Reference, Variables};

pub(in super::super) enum Calibrator {
    Polynomial(Vec<Term>),
    /// At least two points, in the order of their raw values.
    Spline {
        points: Vec<SplinePoint>,
        extrapolates: bool,
    },
    /// A formula in postfix order.
    Math(Vec<MathStep>),
}

pub(in super::super) struct Term {
    pub coefficient: f64,
    pub exponent: f64,
}

pub(in super::super) struct SplinePoint {
    pub raw: f64,
    pub calibrated: f64,
    /// Whether the value stays the same up to the next point.
    pub is_flat: bool,
}

pub(in super::super) enum MathStep {
    Constant(f64),
    Raw,
    Variable(Reference),
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    Swap,
    Drop,
    /// Pushes a copy of the number that has this many above it.
    Copy(usize),
}

impl Calibrator {
    /// Returns `None` where the function has no value.
    #[inline]
    pub fn apply(&self, raw: f64, variables: &Variables) -> Option<f64> {
        let value = match self {
            Calibrator::Polynomial(terms) => terms.iter().fold(0.0, |sum, term| sum + term.at(raw)),
            Calibrator::Spline {
                points,
                extrapolates,
            } => spline(points, *extrapolates, raw)?,
            Calibrator::Math(steps) => evaluate(steps, raw, |reference| {
                variables.get(reference).ok()?.to_f64()
            })?,
        };
        (!value.is_nan()).then_some(value)
    }

    pub fn reads_variables(&self) -> bool {
        matches!(self, Calibrator::Math(steps)
            if steps.iter().any(|step| matches!(step, MathStep::Variable(_))))
    }
}

impl Term {
    #[inline]
    fn at(&self, raw: f64) -> f64 {
        let power = if self.exponent == 0.0 {
            1.0
        } else if self.exponent == 1.0 {
            raw
        } else {
            raw.powf(self.exponent)
        };
        self.coefficient * power
    }
}

fn spline(points: &[SplinePoint], extrapolates: bool, raw: f64) -> Option<f64> {
    let is_inside = (points.first()?.raw..=points.last()?.raw).contains(&raw);
    if raw.is_nan() || !(is_inside || extrapolates) {
        return None;
    }
    let next = points.partition_point(|point| point.raw <= raw);
    let next = next.clamp(1, points.len() - 1);
    let (from, to) = (&points[next - 1], &points[next]);
    Some(if raw == to.raw || (from.is_flat && raw > to.raw) {
        to.calibrated
    } else if from.is_flat {
        from.calibrated
    } else {
        let slope = (to.calibrated - from.calibrated) / (to.raw - from.raw);
        from.calibrated + slope * (raw - from.raw)
    })
}

/// Returns `None` if a variable has no value, or unless the steps leave exactly one number.
fn evaluate(steps: &[MathStep], raw: f64, read: impl Fn(Reference) -> Option<f64>) -> Option<f64> {
    let mut stack = SmallVec::<[f64; 8]>::new();
    for step in steps {
        let top = match *step {
            MathStep::Constant(number) => number,
            MathStep::Raw => raw,
            MathStep::Variable(reference) => read(reference)?,
            MathStep::Unary(function) => function(stack.pop()?),
            MathStep::Binary(function) => {
                let right = stack.pop()?;
                function(stack.pop()?, right)
            }
            MathStep::Swap => stack.remove(stack.len().checked_sub(2)?),
            MathStep::Drop => {
                stack.pop()?;
                continue;
            }
            MathStep::Copy(above) => *stack.iter().rev().nth(above)?,
        };
        stack.push(top);
    }
    stack.pop().filter(|_| stack.is_empty())
}

impl MathStep {
    /// Returns true if each step finds its operands, and one number is left.
    pub fn are_balanced(steps: &[MathStep]) -> bool {
        evaluate(steps, 0.0, |_| Some(0.0)).is_some()
    }

    /// Returns the operator that XTCE spells so.
    pub fn operator(symbol: &str) -> Option<MathStep> {
        match symbol {
            "swap" => Some(MathStep::Swap),
            "drop" => Some(MathStep::Drop),
            "dup" => Some(MathStep::Copy(0)),
            "over" => Some(MathStep::Copy(1)),
            _ => unary(symbol)
                .map(MathStep::Unary)
                .or(binary(symbol).map(MathStep::Binary)),
        }
    }
}

fn unary(symbol: &str) -> Option<fn(f64) -> f64> {
    Some(match symbol {
        "ln" => f64::ln,
        "log" => f64::log10,
        "e^x" => f64::exp,
        "1/x" => f64::recip,
        "x!" => factorial,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        "asinh" => f64::asinh,
        "acosh" => f64::acosh,
        "atanh" => f64::atanh,
        "abs" => f64::abs,
        "int" => f64::trunc,
        "!" => |x| if x.is_nan() { x } else { f64::from(x == 0.0) },
        _ => return None,
    })
}

fn binary(symbol: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match symbol {
        "+" => |x, y| x + y,
        "-" => |x, y| x - y,
        "*" => |x, y| x * y,
        "/" => |x, y| if y == 0.0 { f64::NAN } else { x / y },
        "%" => |x, y| x % y,
        "div" => |x, y| if y == 0.0 { f64::NAN } else { x.div_euclid(y) },
        "^" => f64::powf,
        "y^x" => |x, y| y.powf(x),
        "atan2" => |x, y| y.atan2(x),
        "min" => |x, y| if_defined(x, y, x.min(y)),
        "max" => |x, y| if_defined(x, y, x.max(y)),
        "<" => |x, y| if_defined(x, y, x < y),
        "<=" => |x, y| if_defined(x, y, x <= y),
        ">" => |x, y| if_defined(x, y, x > y),
        ">=" => |x, y| if_defined(x, y, x >= y),
        "==" => |x, y| if_defined(x, y, x == y),
        "!=" => |x, y| if_defined(x, y, x != y),
        "&&" => |x, y| if_defined(x, y, x != 0.0 && y != 0.0),
        "||" => |x, y| if_defined(x, y, x != 0.0 || y != 0.0),
        "&" => |x, y| if_defined(x, y, (x as i64 & y as i64) as f64),
        "|" => |x, y| if_defined(x, y, (x as i64 | y as i64) as f64),
        "xor" => |x, y| if_defined(x, y, (x as i64 ^ y as i64) as f64),
        "<<" => |x, y| x.trunc() * y.trunc().exp2(),
        ">>" => |x, y| (x.trunc() / y.trunc().exp2()).floor(),
        _ => return None,
    })
}

/// Returns the result of an operation that would otherwise hide an undefined operand.
fn if_defined(x: f64, y: f64, result: impl Into<f64>) -> f64 {
    if x.is_nan() || y.is_nan() {
        f64::NAN
    } else {
        result.into()
    }
}

fn factorial(x: f64) -> f64 {
    // Any larger factorial is beyond a float.
    if !(0.0..=170.0).contains(&x) || x.fract() != 0.0 {
        return f64::NAN;
    }
    (1..=x as u32).map(f64::from).product()
}
