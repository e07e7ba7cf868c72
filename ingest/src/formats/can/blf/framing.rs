//! Finds the objects in a BLF file, or in what its containers hold. Both are framed alike.

use crate::parse::bytes::Bytes;

const SIGNATURE: &[u8] = b"LOBJ";
/// The size of the signature, the header's size and version, and the object's size and type.
const BASE_HEADER_BYTES: usize = 16;
/// The longest header that is plausible. The known ones have at most 40 bytes.
const MAX_HEADER_BYTES: usize = 256;
/// The largest object, and the most that a container may unpack to. Containers usually hold 128 KiB.
pub(super) const MAX_OBJECT_BYTES: usize = 32 << 20;
/// Writers disagree on how to pad an object, but none adds more than this.
const MAX_PADDING_BYTES: usize = 4;

/// An object, which may lack its end.
pub(super) struct Object<'a> {
    pub kind: u32,
    /// The part of the header that follows the base header.
    pub header: &'a [u8],
    pub body: &'a [u8],
}

impl Object<'_> {
    pub fn size(&self) -> usize {
        BASE_HEADER_BYTES + self.header.len() + self.body.len()
    }
}

/// What is at the start of some bytes.
pub(super) enum Step<'a> {
    /// A whole object, which ends after this many bytes.
    Whole(Object<'a>, usize),
    /// The start of an object, if its header is there.
    Partial(Option<Object<'a>>),
    /// No object, nor any within this many bytes.
    Damaged(usize),
}

#[inline]
pub(super) fn next_object(bytes: &[u8]) -> Step<'_> {
    let Some(window) = bytes.get(..MAX_PADDING_BYTES + SIGNATURE.len()) else {
        return Step::Partial(None);
    };
    let mut places = window.windows(SIGNATURE.len());
    let Some(padding) = places.position(|place| place == SIGNATURE) else {
        // The last bytes may be the first of a signature.
        let found = memchr::memmem::find(bytes, SIGNATURE);
        return Step::Damaged(found.unwrap_or(bytes.len() - (SIGNATURE.len() - 1)));
    };
    let object = &bytes[padding..];
    let mut fields = Bytes(&object[SIGNATURE.len()..]);
    let (Some(header_size), Some(_version), Some(size), Some(kind)) =
        (fields.u16(), fields.u16(), fields.u32(), fields.u32())
    else {
        return Step::Partial(None);
    };
    let (header_size, size) = (usize::from(header_size), size as usize);
    if !(BASE_HEADER_BYTES..=MAX_HEADER_BYTES).contains(&header_size)
        || !(header_size..=MAX_OBJECT_BYTES).contains(&size)
    {
        return Step::Damaged(padding + SIGNATURE.len());
    }

    let parts = object[..size.min(object.len())].split_at_checked(header_size);
    let found = parts.map(|(header, body)| Object {
        kind,
        header: &header[BASE_HEADER_BYTES..],
        body,
    });
    match found {
        Some(found) if size <= object.len() => Step::Whole(found, padding + size),
        found => Step::Partial(found),
    }
}

/// Returns true if the bytes that are left at the end can be the last object's padding.
pub(super) fn is_padding(bytes: &[u8]) -> bool {
    bytes.len() <= MAX_PADDING_BYTES && !bytes.contains(&SIGNATURE[0])
}
