//! Cuts the bytes into packets by the length in each primary header.
//!
//! Packets have no sync word, so a wrong length shows only in that no header follows. Reading then
//! resumes at two headers in a row that are like earlier ones.

pub(super) const HEADER_BYTES: usize = 6;
/// How many values the packet id can have in version 0.
const PACKET_IDS: usize = 1 << 13;
/// How many sequence counts are kept: one for each APID's telemetry, and one for its commands.
pub(super) const STREAMS: usize = 1 << 12;
const IDLE_APID: u16 = 0x7ff;

/// The primary header of a space packet.
#[derive(Clone, Copy)]
pub(super) struct Header {
    /// The version, the type, the flag of the secondary header, and the APID.
    id: u16,
    /// The flags of segmentation, and the count.
    sequence: u16,
    /// The bytes of the whole packet.
    length: usize,
}

pub(super) enum Frame<'a> {
    Packet(Header, &'a [u8]),
    NeedsMore,
    Damaged,
}

pub(super) struct Framer {
    /// The bytes that an archive has put before each packet.
    pub prefix: usize,
    /// Whether each packet id has come.
    known_ids: Vec<bool>,
    /// Whether it is looking for the next packet after damage.
    pub is_lost: bool,
}

impl Header {
    #[inline]
    fn at(bytes: &[u8], start: usize) -> Option<Header> {
        let header: &[u8; HEADER_BYTES] = bytes.get(start..)?.first_chunk()?;
        let word = |index: usize| u16::from_be_bytes([header[index], header[index + 1]]);
        Some(Header {
            id: word(0),
            sequence: word(2),
            length: HEADER_BYTES + usize::from(word(4)) + 1,
        })
    }

    /// A header of all zeros is padding, or what a power cut leaves.
    fn is_possible(self) -> bool {
        let is_zeros = self.id == 0 && self.sequence == 0 && self.length == HEADER_BYTES + 1;
        usize::from(self.id) < PACKET_IDS && !is_zeros
    }

    /// Returns the bytes that say what kind of packet this is.
    pub fn id_bytes(self) -> [u8; 2] {
        self.id.to_be_bytes()
    }

    pub fn apid(self) -> u16 {
        self.id & 0x7ff
    }

    pub fn is_idle(self) -> bool {
        self.apid() == IDLE_APID
    }

    /// Returns which of the [`STREAMS`] its count belongs to.
    pub fn stream(self) -> usize {
        usize::from(self.apid() | (self.id >> 12 << 11))
    }

    pub fn count(self) -> u16 {
        self.sequence & 0x3fff
    }

    pub fn is_segment(self) -> bool {
        self.sequence >> 14 != 3
    }
}

pub(super) fn apid_of(stream: usize) -> usize {
    stream & 0x7ff
}

impl Framer {
    pub fn new(prefix: usize) -> Framer {
        Framer {
            prefix,
            known_ids: vec![false; PACKET_IDS],
            is_lost: false,
        }
    }

    /// Returns the packet after the prefix at the start of `bytes`.
    #[inline]
    pub fn next<'a>(&mut self, bytes: &'a [u8], at_end: bool) -> Frame<'a> {
        let Some(header) = Header::at(bytes, self.prefix) else {
            return Frame::NeedsMore;
        };
        if !header.is_possible() || (self.is_lost && !self.is_known(header)) {
            return Frame::Damaged;
        }
        let end = self.prefix + header.length;
        if self.is_lost {
            match Header::at(bytes, end + self.prefix) {
                None if !at_end => return Frame::NeedsMore,
                None if end == bytes.len() => {}
                Some(next) if self.is_known(next) => {}
                _ => return Frame::Damaged,
            }
        }
        let Some(packet) = bytes.get(self.prefix..end) else {
            return Frame::NeedsMore;
        };
        Frame::Packet(header, packet)
    }

    /// Notes that packets with this one's id are real, so that reading may resume at one.
    #[inline]
    pub fn trust(&mut self, header: Header) {
        self.known_ids[usize::from(header.id)] = true;
    }

    fn is_known(&self, header: Header) -> bool {
        header.is_possible() && self.known_ids[usize::from(header.id)]
    }
}
