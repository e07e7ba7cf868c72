//! Vector's BLF: a header, and then containers. Joined together, what those hold is a stream of
//! objects, so an object may start in one container and end in the next.
//!
//! `framing` finds the objects at both levels, `container` unpacks, and `objects` reads those that
//! bear on CAN. After damage, reading resumes at the next object's signature.

mod container;
mod framing;
mod objects;

use container::{CONTAINER, Unpacker};
use framing::{Object, Step, is_padding, next_object};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use objects::Objects;

use super::recording::Recording;
use crate::model::{Batch, Catalog, Decoder, InputError, Time};
use crate::parse::InputOptions;
use crate::parse::bytes::Bytes;
use crate::parse::damage::cut_short;

const MAGIC: &[u8] = b"LOGG";
/// The sizes that the file's header may state for itself. It usually has 144 bytes.
const HEADER_BYTES: std::ops::RangeInclusive<usize> = 72..=4096;

pub(super) struct BlfDecoder {
    recording: Recording,
    objects: Objects,
    unpacker: Unpacker,
    /// What the containers have held that is not yet a whole object.
    unpacked: Vec<u8>,
    /// The offset of the next byte in the file.
    offset: u64,
    /// The file's size, which its writer puts in the header as it closes it.
    stated_size: Option<u64>,
}

/// Reads a Windows `SYSTEMTIME`, which is all zeros in a log without a date.
fn parse_date(mut bytes: Bytes) -> Option<Time> {
    let mut next = || bytes.u16().map(u16::cast_signed);
    let (year, month, _weekday, day) = (next()?, next()?, next()?, next()?);
    let (hour, minute, second, millisecond) = (next()?, next()?, next()?, next()?);
    let [month, day, hour, minute, second] =
        [month, day, hour, minute, second].map(|part| i8::try_from(part).unwrap_or(-1));
    let nanosecond = i32::from(millisecond).checked_mul(1_000_000)?;
    let date = DateTime::new(year, month, day, hour, minute, second, nanosecond).ok()?;
    let instant = Offset::UTC.to_timestamp(date).ok()?;
    instant.as_nanosecond().try_into().ok()
}

fn damaged() -> InputError {
    InputError::new(
        "the file is damaged; reading resumes at the next sound object",
        "",
    )
}

impl BlfDecoder {
    pub fn new(options: &InputOptions) -> Result<BlfDecoder, InputError> {
        Ok(BlfDecoder {
            recording: Recording::new(options)?,
            objects: Objects::default(),
            unpacker: Unpacker::new(),
            unpacked: Vec::new(),
            offset: 0,
            stated_size: None,
        })
    }

    /// Reads the file's header, and returns its size if it is all there.
    fn read_header(&mut self, bytes: &[u8]) -> Result<Option<usize>, InputError> {
        const FILE_SIZE_AT: usize = 16;
        const START_AT: usize = 40;
        let size = bytes.get(MAGIC.len()..).and_then(|rest| Bytes(rest).u32());
        let size = size.map(|size| size as usize);
        if !bytes.starts_with(&MAGIC[..bytes.len().min(MAGIC.len())])
            || size.is_some_and(|size| !HEADER_BYTES.contains(&size))
        {
            let remedy = "check its name, or --input-format";
            return Err(InputError::new("this is not a BLF file", remedy));
        }
        let Some(header) = size.and_then(|size| bytes.get(..size)) else {
            return Ok(None);
        };
        let stated_size = Bytes(&header[FILE_SIZE_AT..]).u64();
        self.stated_size = stated_size.filter(|&size| size > header.len() as u64);
        if let Some(start) = parse_date(Bytes(&header[START_AT..])) {
            self.recording.start_at(start)?;
        }
        Ok(Some(header.len()))
    }

    fn lose(
        &mut self,
        loss: InputError,
        catalog: &Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        self.recording
            .lose(loss.at_byte(self.offset), catalog, batch)
    }

    #[inline]
    fn read_object(
        &mut self,
        object: &Object,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let Some(entry) = self.objects.read(object, &mut self.recording) else {
            return self.lose(damaged(), catalog, batch);
        };
        self.recording.add(&entry, catalog)?;
        if self.objects.is_losing {
            self.recording.begin_gap(None);
        }
        if let Some(loss) = self.objects.earlier_loss.take() {
            // It may lie any time back, so it has no time before which records are sound.
            batch.losses.push(loss.at_byte(self.offset));
        }
        Ok(())
    }

    /// Unpacks a container, and reads the objects that are then whole.
    fn read_container(
        &mut self,
        body: &[u8],
        is_cut: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let mut unpacked = std::mem::take(&mut self.unpacked);
        if let Err(loss) = self.unpacker.unpack(body, is_cut, &mut unpacked) {
            return self.lose(if is_cut { cut_short() } else { loss }, catalog, batch);
        }
        let mut used = 0;
        loop {
            used += match next_object(&unpacked[used..]) {
                Step::Whole(object, length) => {
                    self.read_object(&object, catalog, batch)?;
                    length
                }
                Step::Damaged(length) => {
                    self.lose(damaged(), catalog, batch)?;
                    length
                }
                Step::Partial(_) => break,
            };
        }
        unpacked.drain(..used);
        self.unpacked = unpacked;
        self.recording.settle(false, catalog, batch)
    }

    fn decode_objects(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let mut used = 0;
        if self.offset == 0 {
            match self.read_header(bytes)? {
                Some(size) => used = size,
                None if at_end => return self.lose(cut_short(), catalog, batch).map(|()| 0),
                None => return Ok(0),
            }
            self.offset = used as u64;
        }
        loop {
            let start = self.offset;
            let length = match next_object(&bytes[used..]) {
                Step::Whole(object, length) => {
                    self.offset += (length - object.size()) as u64;
                    if object.kind == CONTAINER {
                        self.read_container(object.body, false, catalog, batch)?;
                    } else {
                        // The oldest files have no containers.
                        self.read_object(&object, catalog, batch)?;
                    }
                    length
                }
                Step::Damaged(length) => {
                    self.unpacked.clear();
                    self.lose(damaged(), catalog, batch)?;
                    length
                }
                Step::Partial(_) if !at_end => return Ok(used),
                Step::Partial(object) => {
                    if let Some(object) = object.filter(|object| object.kind == CONTAINER) {
                        self.read_container(object.body, true, catalog, batch)?;
                    }
                    self.finish(&bytes[used..], catalog, batch)?;
                    return Ok(bytes.len());
                }
            };
            used += length;
            self.offset = start + length as u64;
        }
    }

    /// Reports a loss unless the file ends as it should. `rest` follows its last whole object.
    fn finish(
        &mut self,
        rest: &[u8],
        catalog: &Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        self.offset += rest.len() as u64;
        let is_shorter = self.stated_size.is_some_and(|size| self.offset < size);
        if is_shorter || !is_padding(rest) || !is_padding(&self.unpacked) {
            return self.lose(cut_short(), catalog, batch);
        }
        // A file that is followed as it grows has no size yet when its header is read.
        if self.stated_size.is_none() && !self.objects.is_closed {
            let loss = InputError::new(
                "the file was never closed, so its last frames may be missing",
                "to judge just an earlier part, use --until",
            );
            return self.lose(loss, catalog, batch);
        }
        Ok(())
    }
}

impl Decoder for BlfDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let used = self.decode_objects(bytes, at_end, catalog, batch);
        let is_over = at_end || used.is_err();
        self.recording.settle(is_over, catalog, batch)?;
        used
    }
}
