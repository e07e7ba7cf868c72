//! Writes a float as [`Value`] displays it, but quickly.

use crate::model::Value;

#[inline(always)]
pub(super) fn write_number(number: f64, out: &mut Vec<u8>) {
    // In this range, the quick way spells a number as the general one does.
    if number == 0.0 || (1e-4..1e15).contains(&number.abs()) {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format_finite(number).as_bytes();
        out.extend(text.strip_suffix(b".0").unwrap_or(text));
    } else {
        out.extend(Value::Number(number).to_string().as_bytes());
    }
}
