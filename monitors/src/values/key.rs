//! Hashes and compares values as keys. Two keys are equal exactly when the language's `==` says so.

use std::cmp::Ordering;
use std::hash::Hasher;

use invigil_ingest::Value;
use serde::{Deserialize, Serialize};

/// Writes bytes that identify a value, even when several keys follow one another.
#[inline]
pub(crate) fn write_key(value: &Value, mut write: impl FnMut(&[u8])) {
    if let Value::Text(text) = value {
        write(&((text.len() as u64) << 8).to_le_bytes());
        return write(text.as_bytes());
    }
    match (value, value.to_integer()) {
        (_, Some(integer)) => write(&(integer << 8 | 1).to_le_bytes()[..10]),
        (Value::Number(number), _) if !number.is_nan() => {
            write(&(u128::from(number.to_bits()) << 8 | 2).to_le_bytes()[..9])
        }
        _ => write(&[3]),
    }
}

/// Hashes equal values alike, in fewer steps than [`write_key`].
#[inline(always)]
pub(crate) fn hash_value(value: &Value, hasher: &mut impl Hasher) {
    match value {
        Value::Text(text) => hasher.write(text.as_bytes()),
        // Adding zero takes the sign off a zero.
        Value::Number(number) if number.abs() <= Value::EXACT_LIMIT => {
            hasher.write_u64((number + 0.0).to_bits())
        }
        _ => hash_rare_value(value, hasher),
    }
}

#[inline(never)]
fn hash_rare_value(value: &Value, hasher: &mut impl Hasher) {
    match value {
        Value::Bool(flag) => hasher.write_u64(f64::from(*flag).to_bits()),
        _ => write_key(value, |bytes| hasher.write(bytes)),
    }
}

/// Returns true if both keys are present and equal.
#[inline(always)]
pub(crate) fn is_same_key(left: &Option<Value>, right: &Option<Value>) -> bool {
    match (left, right) {
        (Some(left @ Value::Text(_)), Some(right)) => left == right,
        (Some(left), Some(right)) => left.order(right).is_some_and(Ordering::is_eq),
        _ => false,
    }
}

/// The types of the keys in an index. A hash look-up skips the comparisons that would show text
/// meeting a number, so this finds such type errors instead.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct KeyTypes {
    /// For each part of the key, one number and one text that it has held.
    examples: Vec<[Option<Value>; 2]>,
}

impl KeyTypes {
    /// Records a value of one part of a key.
    #[inline]
    pub fn add(&mut self, part: usize, value: &Value) {
        if self.examples.len() <= part {
            self.examples.resize(part + 1, [None, None]);
        }
        self.examples[part][usize::from(matches!(value, Value::Text(_)))]
            .get_or_insert_with(|| value.clone());
    }

    /// Returns a key in the index that cannot be compared with `value`, if there is one.
    #[inline]
    pub fn clash(&self, part: usize, value: &Value) -> Option<&Value> {
        self.examples.get(part)?[usize::from(!matches!(value, Value::Text(_)))].as_ref()
    }
}
