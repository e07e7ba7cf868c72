//! The CRC-16/MCRF4XX of packets and of message definitions.

const POLYNOMIAL: u16 = 0x8408;
/// How many bytes one step takes.
const STRIDE: usize = 8;

/// `TABLES[n][byte]` is what a byte adds to the CRC when `n` more follow it.
static TABLES: [[u16; 256]; STRIDE] = {
    let mut tables = [[0; 256]; STRIDE];
    let mut byte = 0;
    while byte < 256 {
        let mut crc = byte as u16;
        let mut bit = 0;
        while bit < 8 * STRIDE {
            crc = (crc >> 1) ^ ((crc & 1) * POLYNOMIAL);
            tables[bit / 8][byte] = crc;
            bit += 1;
        }
        byte += 1;
    }
    tables
};

/// The CRC of the bytes so far.
#[derive(Clone, Copy)]
pub(super) struct Crc(pub u16);

impl Crc {
    pub const START: Crc = Crc(u16::MAX);

    #[inline]
    pub fn with(self, bytes: &[u8]) -> Crc {
        let (strides, rest) = bytes.as_chunks::<STRIDE>();
        let mut crc = self.0;
        for stride in strides {
            let mixed = (u64::from_le_bytes(*stride) ^ u64::from(crc)).to_le_bytes();
            let parts = mixed.iter().zip(TABLES.iter().rev());
            crc = parts.fold(0, |sum, (&byte, table)| sum ^ table[usize::from(byte)]);
        }
        for &byte in rest {
            crc = (crc >> 8) ^ TABLES[0][usize::from(crc as u8 ^ byte)];
        }
        Crc(crc)
    }

    /// Returns true if some one further byte gives the `expected` CRC. For random data, the chance
    /// of that is 1 in 256.
    pub fn can_reach(self, expected: u16) -> bool {
        TABLES[0].contains(&(expected ^ (self.0 >> 8)))
    }
}
