//! Where each channel's values lie in a chunk, and in a last chunk that is not whole.

use super::metadata::{Contents, Index, Storage};
use super::runs::{Piece, Run, TEXT_OFFSET_BYTES};
use super::types::DataType;

/// The arrangement of the chunks of one segment, and of the later ones that do not change it.
#[derive(Default)]
pub(super) struct Layout {
    slots: Vec<Slot>,
    chunk_bytes: u64,
    /// Whether each channel's values lie together. Otherwise a chunk is made of rows.
    is_contiguous: bool,
    /// The length of a row, if all of a chunk is rows of one kind.
    row_bytes: Option<u64>,
}

/// Where a chunk has the values of a channel, or of one of its scalers.
#[derive(Clone, Copy)]
struct Slot {
    target: Target,
    piece: Piece,
    offset: u64,
    /// The start of the row that has its first value, or else its own offset.
    row_offset: u64,
}

/// What a run's values belong to.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub channel: usize,
    /// The id of the scaler, for DAQmx data.
    pub scaler: Option<u32>,
}

/// The bytes of a segment that follow its metadata.
#[derive(Clone, Copy)]
pub(super) struct RawData {
    pub offset: u64,
    pub length: u64,
    /// Whether the writer meant to write more.
    pub is_cut: bool,
}

/// A channel's number, with its index.
pub(super) type Member<'a> = (usize, &'a Index);

const TOO_LARGE: &str = "a channel with an impossible number of values";

impl Layout {
    /// Lays out the channels that have values. The error says what keeps that from being done.
    pub fn new(members: &[Member], contents: Contents) -> Result<Layout, String> {
        let mut layout = Layout::default();
        match members {
            [] => {}
            [
                (
                    _,
                    Index {
                        storage: Storage::Daqmx { widths, .. },
                        ..
                    },
                ),
                ..,
            ] => {
                layout.place_buffers(members, widths, contents)?;
            }
            // Writers also set the flag for a single channel of texts, which have no rows.
            [_, _, ..] if contents.is_interleaved() => layout.place_rows(members, contents)?,
            _ => layout.place_in_turn(members, contents)?,
        }
        Ok(layout)
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    fn place_in_turn(&mut self, members: &[Member], contents: Contents) -> Result<(), String> {
        self.is_contiguous = true;
        for &(channel, index) in members {
            let (piece, length) = plain_piece(index, contents)?;
            self.slots.push(Slot {
                target: Target {
                    channel,
                    scaler: None,
                },
                piece,
                offset: self.chunk_bytes,
                row_offset: self.chunk_bytes,
            });
            self.chunk_bytes = self.chunk_bytes.checked_add(length).ok_or(TOO_LARGE)?;
        }
        Ok(())
    }

    fn place_rows(&mut self, members: &[Member], contents: Contents) -> Result<(), String> {
        self.place_in_turn(members, contents)?;
        self.is_contiguous = false;
        let rows = self.slots[0].piece.count;
        let row_bytes = self.chunk_bytes / rows;
        let mut offset = 0;
        for slot in &mut self.slots {
            if slot.piece.data_type == DataType::Text {
                return Err("interleaved texts".to_owned());
            } else if slot.piece.count != rows {
                return Err("interleaved channels of different lengths".to_owned());
            }
            slot.offset = offset;
            slot.row_offset = 0;
            offset += std::mem::replace(&mut slot.piece.stride, row_bytes);
        }
        self.row_bytes = Some(row_bytes);
        Ok(())
    }

    /// Lays out DAQmx data, whose chunks have all the rows of one raw buffer after those of another.
    fn place_buffers(
        &mut self,
        members: &[Member],
        widths: &[u32],
        contents: Contents,
    ) -> Result<(), String> {
        let mut rows = vec![0; widths.len()];
        let mut buffers = Vec::new();
        for &(channel, index) in members {
            let scalers = match &index.storage {
                Storage::Daqmx {
                    scalers,
                    widths: own,
                    ..
                } if own == widths => scalers,
                _ => return Err("both raw DAQmx data and other data".to_owned()),
            };
            for scaler in scalers {
                let buffer = scaler.buffer as usize;
                let size = size_of_value(scaler.data_type)?;
                let width = widths.get(buffer).map_or(0, |&width| u64::from(width));
                if u64::from(scaler.offset) + size > width {
                    return Err("a DAQmx scaler that lies outside its buffer".to_owned());
                } else if ![0, index.count].contains(&rows[buffer]) {
                    return Err("DAQmx channels of different lengths in one buffer".to_owned());
                }
                rows[buffer] = index.count;
                buffers.push(buffer);
                self.slots.push(Slot {
                    target: Target {
                        channel,
                        scaler: Some(scaler.id),
                    },
                    piece: Piece {
                        data_type: scaler.data_type,
                        is_big_endian: contents.is_big_endian(),
                        count: index.count,
                        stride: width,
                    },
                    offset: scaler.offset.into(),
                    row_offset: 0,
                });
            }
        }

        let mut starts = Vec::new();
        for (&rows, &width) in rows.iter().zip(widths) {
            starts.push(self.chunk_bytes);
            let end = (rows.checked_mul(width.into()))
                .and_then(|length| length.checked_add(self.chunk_bytes));
            self.chunk_bytes = end.ok_or(TOO_LARGE)?;
        }
        for (slot, &buffer) in self.slots.iter_mut().zip(&buffers) {
            slot.row_offset = starts[buffer];
            slot.offset += starts[buffer];
        }
        if buffers.iter().all(|&buffer| buffer == buffers[0]) {
            self.row_bytes = Some(self.slots[0].piece.stride);
        }
        Ok(())
    }

    /// Hands `add` the runs of a segment. Returns false if the data does not end where it can.
    pub fn runs(&self, data: RawData, mut add: impl FnMut(Target, Run)) -> bool {
        let mut add = |slot: &Slot, offset: u64, piece: Piece, pieces: u64| {
            let run = Run {
                piece,
                offset,
                pieces,
                step: self.chunk_bytes,
            };
            if piece.count > 0 && pieces > 0 {
                add(slot.target, run);
            }
        };
        // Rows follow each other evenly from chunk to chunk, and the last chunk may have fewer.
        if let Some(row_bytes) = self.row_bytes {
            let count = data.length / row_bytes;
            for slot in &self.slots {
                add(
                    slot,
                    data.offset + slot.offset,
                    Piece {
                        count,
                        ..slot.piece
                    },
                    1,
                );
            }
            return data.length.is_multiple_of(row_bytes);
        }

        let chunks = data.length / self.chunk_bytes;
        let rest = data.length % self.chunk_bytes;
        let last = data.offset + data.length - rest;
        let is_shrunk = rest > 0 && !data.is_cut && self.shrinks_evenly_to(rest);
        for slot in &self.slots {
            add(
                slot,
                data.offset.saturating_add(slot.offset),
                slot.piece,
                chunks,
            );
            if is_shrunk {
                let count = self.share(slot.piece.count, rest).unwrap_or(0);
                let offset = self.share(slot.offset, rest).unwrap_or(0);
                add(
                    slot,
                    last + offset,
                    Piece {
                        count,
                        ..slot.piece
                    },
                    1,
                );
            } else if rest > slot.row_offset && (data.is_cut || !self.is_contiguous) {
                add(
                    slot,
                    last + slot.offset,
                    slot.cut_to(rest - slot.row_offset),
                    1,
                );
            }
        }
        rest == 0 || is_shrunk
    }

    /// Returns true if a chunk of this length can have the same share of each channel's values. A
    /// writer that runs out of values ends a segment so.
    fn shrinks_evenly_to(&self, length: u64) -> bool {
        let shrinks = |slot: &Slot| {
            slot.piece.data_type != DataType::Text && self.share(slot.piece.count, length).is_some()
        };
        self.is_contiguous && self.slots.iter().all(shrinks)
    }

    /// Scales an amount from a whole chunk to one of this length, if that gives a whole number.
    fn share(&self, amount: u64, length: u64) -> Option<u64> {
        let product = u128::from(amount) * u128::from(length);
        let whole = u128::from(self.chunk_bytes);
        product
            .is_multiple_of(whole)
            .then_some((product / whole) as u64)
    }
}

impl Slot {
    /// Returns what is whole of its values, if only so many of their bytes are there.
    fn cut_to(&self, length: u64) -> Piece {
        let mut piece = self.piece;
        if piece.data_type != DataType::Text {
            piece.count = piece.count.min(length / piece.stride);
        } else if let Some(texts) = length.checked_sub(piece.count * TEXT_OFFSET_BYTES) {
            piece.stride = piece.stride.min(texts);
        } else {
            piece.count = 0;
        }
        piece
    }
}

fn size_of_value(data_type: DataType) -> Result<u64, String> {
    let size = data_type.size().map(|size| size as u64);
    size.ok_or_else(|| data_type.unreadable_kind().unwrap_or_default())
}

/// Returns a channel's piece and its length in bytes, in a chunk that is not interleaved.
fn plain_piece(index: &Index, contents: Contents) -> Result<(Piece, u64), String> {
    let piece = |data_type, stride| Piece {
        data_type,
        is_big_endian: contents.is_big_endian(),
        count: index.count,
        stride,
    };
    match index.storage {
        Storage::Plain(data_type) => {
            let size = size_of_value(data_type)?;
            let length = index.count.checked_mul(size).ok_or(TOO_LARGE)?;
            Ok((piece(data_type, size), length))
        }
        Storage::Texts(length) => {
            let offsets = index.count.checked_mul(TEXT_OFFSET_BYTES);
            let texts = offsets.and_then(|offsets| length.checked_sub(offsets));
            Ok((piece(DataType::Text, texts.ok_or(TOO_LARGE)?), length))
        }
        Storage::Daqmx { .. } => Err("both raw DAQmx data and other data".to_owned()),
    }
}
