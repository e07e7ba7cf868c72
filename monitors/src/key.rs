//! Values as keys, equal exactly when `==` says that they are.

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
        (Value::Number(number), _) if !number.is_nan() => write(&(u128::from(number.to_bits()) << 8 | 2).to_le_bytes()[..9]),
        _ => write(&[3]),
    }
}

/// A sample of the keys in an index. Looking a key up skips the comparisons that would show text meeting a number.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct KeyTypes {
    /// For each part of the key, a number and a text that it has been.
    examples: Vec<[Option<Value>; 2]>,
}

impl KeyTypes {
    #[inline]
    pub fn add(&mut self, part: usize, value: &Value) {
        if self.examples.len() <= part {
            self.examples.resize(part + 1, [None, None]);
        }
        self.examples[part][usize::from(matches!(value, Value::Text(_)))].get_or_insert_with(|| value.clone());
    }

    /// A key in the index that cannot be compared with this value.
    #[inline]
    pub fn clash(&self, part: usize, value: &Value) -> Option<&Value> {
        self.examples.get(part)?[usize::from(!matches!(value, Value::Text(_)))].as_ref()
    }
}
