//! The values that a field can hold.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::batch::Values;

/// How many elements of a list are shown.
const SHOWN_ELEMENTS: usize = 4;

/// A number, a boolean, text or a list. NaN is the unknown value.
#[derive(Debug, Serialize, Deserialize)]
pub enum Value {
    /// Any float, and any integer up to [`Value::EXACT_LIMIT`].
    Number(f64),
    /// A 64-bit integer, signed or not, that is too large for `Number` to hold exactly.
    Wide {
        negative: bool,
        magnitude: u64,
    },
    Bool(bool),
    Text(CompactString),
    /// The elements of an array in one record. No decoder gives this: it is gathered from the
    /// members of a composite, for the engine.
    List(Arc<Values>),
}

impl Value {
    /// What stands for a value that is missing, or could not be read. No logger writes this NaN.
    pub const UNKNOWN: Value = Value::Number(Value::UNKNOWN_NUMBER);
    pub const UNKNOWN_NUMBER: f64 = f64::from_bits(f64::NAN.to_bits() | 1);
    /// A float holds every integer up to this one.
    pub const EXACT_LIMIT: f64 = (1u64 << 53) as f64;

    /// Converts an integer exactly up to 64 bits, and to the nearest float beyond that.
    pub fn from_integer(integer: i128) -> Value {
        match u64::try_from(integer.unsigned_abs()) {
            Ok(magnitude) if magnitude > 1 << 53 => Value::Wide {
                negative: integer < 0,
                magnitude,
            },
            _ => Value::Number(integer as f64),
        }
    }

    /// Converts bytes to text, and replaces any that are not UTF-8.
    #[inline]
    pub fn text(bytes: &[u8]) -> Value {
        Value::Text(
            CompactString::from_utf8(bytes)
                .unwrap_or_else(|_| CompactString::from_utf8_lossy(bytes)),
        )
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Value::Number(number) if number.is_nan())
    }

    /// Returns true for [`Value::UNKNOWN`], and false for a NaN that was logged.
    pub fn is_unread(&self) -> bool {
        matches!(self, Value::Number(number) if number.to_bits() == Value::UNKNOWN_NUMBER.to_bits())
    }

    /// Returns the nearest float, with a boolean as 0 or 1. Text and lists have none.
    pub fn to_f64(&self) -> Option<f64> {
        match *self {
            Value::Number(number) => Some(number),
            Value::Wide {
                negative,
                magnitude,
            } => Some(if negative {
                -(magnitude as f64)
            } else {
                magnitude as f64
            }),
            Value::Bool(flag) => Some(f64::from(u8::from(flag))),
            Value::Text(_) | Value::List(_) => None,
        }
    }

    /// Returns the value as a whole number, if it is one within reach of 64 bits.
    pub fn to_integer(&self) -> Option<i128> {
        match *self {
            Value::Number(number) if number.abs() <= Value::EXACT_LIMIT => Some(number as i64)
                .filter(|&whole| whole as f64 == number)
                .map(i128::from),
            Value::Number(number) => (number.abs() <= u64::MAX as f64).then_some(number as i128),
            Value::Wide {
                negative,
                magnitude,
            } => Some(if negative {
                -i128::from(magnitude)
            } else {
                magnitude.into()
            }),
            Value::Bool(flag) => Some(flag.into()),
            Value::Text(_) | Value::List(_) => None,
        }
    }

    /// Compares two numbers or two texts exactly. Returns `None` for NaN, and for text beside a
    /// number.
    pub fn order(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Value::Number(left), Value::Number(right)) => left.partial_cmp(right),
            (Value::Text(left), Value::Text(right)) => Some(left.cmp(right)),
            _ => match (self.to_integer(), other.to_integer()) {
                (Some(left), Some(right)) => Some(left.cmp(&right)),
                _ => self.to_f64()?.partial_cmp(&other.to_f64()?),
            },
        }
    }

    /// Converts a JSON scalar. Returns `None` for `null`, a list or an object.
    pub fn from_json(json: &serde_json::Value) -> Option<Value> {
        match json {
            serde_json::Value::Bool(flag) => Some(Value::Bool(*flag)),
            serde_json::Value::String(text) => Some(Value::Text(text.into())),
            serde_json::Value::Number(number) => number
                .as_i128()
                .map(Value::from_integer)
                .or(number.as_f64().map(Value::Number)),
            _ => None,
        }
    }

    /// Formats the value for a line of JSON Lines, where `NaN` and `Infinity` stand bare.
    pub fn to_json_lines(&self) -> impl fmt::Display {
        fmt::from_fn(move |out| match self {
            Value::Text(text) => write!(out, "{}", serde_json::Value::from(text.as_str())),
            Value::Number(number) if number.is_infinite() => {
                write!(out, "{}Infinity", if *number < 0.0 { "-" } else { "" })
            }
            _ => write!(out, "{self}"),
        })
    }

    /// Converts the value to JSON. JSON has no NaN or infinity, so those become the text that names
    /// them.
    pub fn to_json(&self) -> serde_json::Value {
        match (self, self.to_integer()) {
            (Value::Bool(flag), _) => (*flag).into(),
            (Value::Text(text), _) => text.as_str().into(),
            (Value::Number(number), _) if !number.is_finite() => self.to_string().into(),
            (_, integer) => integer
                .and_then(serde_json::Number::from_i128)
                .map_or_else(|| self.to_f64().into(), Into::into),
        }
    }
}

// The derived `clone` and `eq` are not inlined, and jump through a table. With the rare wide
// integers and lists left to a call, the rest is a few tests that the processor predicts.
impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Value {
        match *self {
            Value::Text(ref text) => Value::Text(text.clone()),
            Value::Number(number) => Value::Number(number),
            Value::Bool(flag) => Value::Bool(flag),
            _ => self.clone_rare(),
        }
    }
}

impl PartialEq for Value {
    #[inline(always)]
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Text(left), Value::Text(right)) => are_equal(left.as_bytes(), right.as_bytes()),
            (Value::Number(left), Value::Number(right)) => left == right,
            (Value::Bool(left), Value::Bool(right)) => left == right,
            _ => self.equals_rare(other),
        }
    }
}

impl Value {
    #[cold]
    #[inline(never)]
    fn clone_rare(&self) -> Value {
        if let Value::List(elements) = self {
            return Value::List(Arc::clone(elements));
        }
        let integer = self.to_integer().unwrap_or(0);
        Value::Wide {
            negative: integer < 0,
            magnitude: integer.unsigned_abs() as u64,
        }
    }

    #[inline(never)]
    fn equals_rare(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Wide { .. }, Value::Wide { .. }) => self.to_integer() == other.to_integer(),
            (Value::List(ours), Value::List(theirs)) => {
                let is_same = |index| match (ours.get(index), theirs.get(index)) {
                    (Value::Number(one), Value::Number(other)) => one.to_bits() == other.to_bits(),
                    (one, other) => one == other,
                };
                Arc::ptr_eq(ours, theirs)
                    || (ours.count() == theirs.count() && (0..ours.count()).all(is_same))
            }
            _ => false,
        }
    }
}

/// Compares short texts by two overlapping words, which is quicker than a call of `memcmp`.
#[inline(always)]
fn are_equal(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(text: &[u8]) -> [Option<&[u8; N]>; 2] {
        [text.first_chunk(), text.last_chunk()]
    }
    match one.len() {
        length if length != other.len() => false,
        2..4 => ends::<2>(one) == ends(other),
        4..8 => ends::<4>(one) == ends(other),
        8..=16 => ends::<8>(one) == ends(other),
        _ => one == other,
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Number(number) if *number != 0.0 && !(1e-6..1e16).contains(&number.abs()) => {
                write!(out, "{number:e}")
            }
            Value::Number(number) => write!(out, "{number}"),
            Value::Wide {
                negative,
                magnitude,
            } => write!(out, "{}{magnitude}", if *negative { "-" } else { "" }),
            Value::Bool(flag) => write!(out, "{flag}"),
            Value::Text(text) => write!(out, "{:?}", text.as_str()),
            Value::List(elements) => {
                let first = (0..elements.count()).take(SHOWN_ELEMENTS);
                let mut shown: Vec<_> = first.map(|at| elements.get(at).to_string()).collect();
                if elements.count() > SHOWN_ELEMENTS {
                    shown.push("…".to_owned());
                }
                write!(out, "[{}]", shown.join(", "))
            }
        }
    }
}
