//! Unpacks a container, which holds the next piece of a BLF file's stream of objects.

use flate2::{Decompress, FlushDecompress, Status};

use super::framing::MAX_OBJECT_BYTES;
use crate::model::InputError;
use crate::parse::bytes::Bytes;

pub(super) const CONTAINER: u32 = 10;
const STORED: u16 = 0;
const ZLIB: u16 = 2;
/// How much room is added at a time for what is unpacked.
const STEP_BYTES: usize = 160 << 10;

/// Unpacks one container after another, and reuses its state.
pub(super) struct Unpacker(Decompress);

impl Unpacker {
    pub fn new() -> Unpacker {
        Unpacker(Decompress::new(true))
    }

    /// Appends what the container holds to `objects`, or else returns the loss. One that `is_cut`
    /// gives as much as it has.
    pub fn unpack(
        &mut self,
        body: &[u8],
        is_cut: bool,
        objects: &mut Vec<u8>,
    ) -> Result<(), InputError> {
        let mut body = Bytes(body);
        let (Some(method), Some(_), Some(size), Some(_)) =
            (body.u16(), body.take(6), body.u32(), body.take(4))
        else {
            return Err(damaged());
        };
        let start = objects.len();
        match method {
            STORED => objects.extend_from_slice(body.0),
            ZLIB => {
                let has_ended = self.inflate(body.0, objects)?;
                // Some writers flush the stream and never end it.
                if !has_ended && !is_cut && objects.len() - start != size as usize {
                    return Err(damaged());
                }
            }
            _ => {
                return Err(InputError::new(
                    format!("a container has the compression {method}, which is not read"),
                    "save the log again with zlib or without compression",
                ));
            }
        }
        Ok(())
    }

    /// Returns true if the stream has come to its end, where its checksum is tested.
    fn inflate(&mut self, packed: &[u8], objects: &mut Vec<u8>) -> Result<bool, InputError> {
        let stream = &mut self.0;
        stream.reset(true);
        while stream.total_out() <= MAX_OBJECT_BYTES as u64 {
            let (read, written) = (stream.total_in(), stream.total_out());
            let filled = objects.len();
            objects.resize(filled + STEP_BYTES, 0);
            let (input, room) = (&packed[read as usize..], &mut objects[filled..]);
            let status = stream.decompress(input, room, FlushDecompress::None);
            objects.truncate(filled + (stream.total_out() - written) as usize);
            let is_stuck = (stream.total_in(), stream.total_out()) == (read, written);
            match status.map_err(|_| damaged())? {
                Status::StreamEnd => return Ok(true),
                _ if is_stuck => return Ok(false),
                _ => {}
            }
        }
        let limit = MAX_OBJECT_BYTES >> 20;
        Err(InputError::new(
            format!("a container unpacks to over {limit} MiB"),
            "save the log again with smaller containers",
        ))
    }
}

fn damaged() -> InputError {
    InputError::new(
        "a container is damaged; reading resumes at the next one",
        "",
    )
}
