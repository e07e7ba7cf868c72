//! Integers that start at any bit of a frame, a packet or a record.

/// Returns `width` bits, from 1 to 64, with the least significant first. Bit 0 is the lowest of the
/// first byte. Returns `None` if the bytes end too soon.
#[inline]
pub(crate) fn little_endian(bytes: &[u8], start: usize, width: u32) -> Option<u64> {
    let word = u128::from_le_bytes(window(bytes, start, width)?);
    Some((word >> (start % 8)) as u64 & (u64::MAX >> (64 - width)))
}

/// Returns `width` bits, from 1 to 64, with the most significant first. Bit 0 is the highest of the
/// first byte. Returns `None` if the bytes end too soon.
#[inline]
pub(crate) fn big_endian(bytes: &[u8], start: usize, width: u32) -> Option<u64> {
    let word = u128::from_be_bytes(window(bytes, start, width)?);
    Some(((word << (start % 8)) >> (128 - width)) as u64)
}

/// Reads the low `width` bits, from 1 to 64, as a number in two's complement.
#[inline]
pub(crate) fn signed(raw: u64, width: u32) -> i64 {
    ((raw << (64 - width)) as i64) >> (64 - width)
}

/// Returns sixteen bytes, from the one that has the first bit. Those past the end are 0.
#[inline]
fn window(bytes: &[u8], start: usize, width: u32) -> Option<[u8; 16]> {
    let rest = bytes.get(start / 8..)?;
    if let Some(whole) = rest.first_chunk() {
        return Some(*whole);
    }
    if start % 8 + width as usize > rest.len() * 8 {
        return None;
    }
    let mut padded = [0; 16];
    padded[..rest.len()].copy_from_slice(rest);
    Some(padded)
}
