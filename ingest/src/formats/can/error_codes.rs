//! Names the kinds of error frame, from the codes that CAN controllers give them.

/// Names an error that a controller calls "other" by the part of the frame that it was in. The
/// SJA1000's numbers for those parts are also SocketCAN's and PEAK's.
pub(super) fn kind_in_segment(segment: u8) -> &'static str {
    match segment {
        0x08 | 0x18 => "crc",
        0x19 | 0x1b => "ack",
        _ => "other",
    }
}

/// Names the error in a mask that has one bit for each kind, as SocketCAN's and PEAK's have.
pub(super) fn kind_in_mask(mask: u8, segment: u8) -> &'static str {
    let kinds = [(1, "bit"), (2, "form"), (4, "stuff")];
    let found = kinds.into_iter().find(|(bit, _)| mask & bit != 0);
    found.map_or_else(|| kind_in_segment(segment), |(_, kind)| kind)
}

/// Names the error in the code of a Vector interface, whose flags say which controller gave it.
pub(super) fn vector_kind(flags: u32, code: u8) -> &'static str {
    const CAN_CORE: u32 = 2;
    if flags & SJA1000 != 0 {
        // The top two bits count through the same kinds as a mask's bits do.
        return kind_in_mask(1 << (code >> 6), code & 0x1f);
    }
    match code & 0x3f {
        _ if flags & CAN_CORE == 0 => "",
        0 => "bit",
        1 => "form",
        2 => "stuff",
        4 => "crc",
        5 | 7 => "ack",
        _ => "other",
    }
}

/// Vector's flag for a code from the SJA1000's error code capture register.
pub(super) const SJA1000: u32 = 1;
