//! Where a channel's values lie in the file, and a cursor that reads them.

use std::cell::RefCell;
use std::io;

use serde::{Deserialize, Serialize};

use super::input::{Input, Strided};
use super::spool::{List, ListReader, Spool};
use super::types::{self, DataType, Timestamps};
use crate::model::{Value, Values};
use crate::parse::damage::MAX_LINE_BYTES;

/// The size of the offset at which a text ends.
pub(super) const TEXT_OFFSET_BYTES: u64 = 4;

/// The values that one chunk has of a channel.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Piece {
    pub data_type: DataType,
    pub is_big_endian: bool,
    /// How many values there are, which is at least one.
    pub count: u64,
    /// The distance from one value to the next. For texts, it is the length of all, after their
    /// offsets.
    pub stride: u64,
}

/// Pieces that are alike, and lie evenly apart. In a regular file, a channel has only one run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Run {
    pub piece: Piece,
    pub offset: u64,
    pub pieces: u64,
    /// The distance from one piece to the next.
    pub step: u64,
}

/// What all cursors read from.
pub(super) struct Store {
    pub input: RefCell<Input>,
    pub spool: Spool,
    /// Room for values on their way from the file.
    pub packed: RefCell<Vec<u8>>,
}

/// A place among the values of a list of runs.
pub(super) struct Cursor {
    runs: ListReader<Run>,
    /// What is left of the current run, from the start of the current piece.
    run: Option<Run>,
    /// How many values of that piece have been read.
    taken: u64,
}

impl Run {
    /// Takes in the run that follows it and returns true, if that carries on its pattern.
    pub fn absorb(&mut self, next: &Run) -> bool {
        let step = match self.pieces {
            1 => next.offset - self.offset,
            _ => self.step,
        };
        let carries_on = self.piece == next.piece
            && next.offset == self.offset + self.pieces * step
            && (next.pieces == 1 || next.step == step);
        if carries_on {
            self.pieces += next.pieces;
            self.step = step;
        }
        carries_on
    }

    /// Turns pieces of one value each into one piece, which is quicker to read.
    fn joined(mut self) -> Run {
        if self.piece.count == 1 && self.pieces > 1 && self.piece.data_type != DataType::Text {
            self.piece.count = self.pieces;
            self.piece.stride = self.step;
            self.pieces = 1;
        }
        self
    }
}

impl Cursor {
    pub fn new(runs: &List<Run>) -> Cursor {
        Cursor {
            runs: runs.reader(),
            run: None,
            taken: 0,
        }
    }

    /// Appends the next values, and fewer than `count` only at the end.
    pub fn read(
        &mut self,
        store: &Store,
        mut count: usize,
        timestamps: Timestamps,
        values: &mut Values,
    ) -> io::Result<()> {
        let input = &mut *store.input.borrow_mut();
        let packed = &mut *store.packed.borrow_mut();
        while count > 0 {
            if self.run.is_none() {
                self.run = self.runs.next(&store.spool)?.map(Run::joined);
            }
            let Some(run) = &mut self.run else { break };
            let piece = run.piece;
            let taken = (piece.count - self.taken).min(count as u64) as usize;
            if let Some(size) = piece.data_type.size() {
                let strided = Strided {
                    offset: run.offset + self.taken * piece.stride,
                    size,
                    stride: piece.stride,
                    count: taken,
                };
                let bytes = room(packed, taken * size);
                input.gather(strided, bytes)?;
                if piece.is_big_endian {
                    types::swap_bytes(bytes, size);
                }
                piece.data_type.decode(bytes, timestamps, values);
            } else {
                read_texts(
                    input,
                    run,
                    self.taken..self.taken + taken as u64,
                    packed,
                    values,
                )?;
            }

            count -= taken;
            self.taken += taken as u64;
            if self.taken == piece.count {
                self.taken = 0;
                run.offset += run.step;
                run.pieces -= 1;
                self.run.take_if(|run| run.pieces == 0);
            }
        }
        Ok(())
    }
}

fn room(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    if buffer.len() < length {
        buffer.resize(length, 0);
    }
    &mut buffer[..length]
}

/// Appends some texts of a run's first piece. From one whose offset is impossible, they are unknown.
fn read_texts(
    input: &mut Input,
    run: &Run,
    indices: std::ops::Range<u64>,
    buffer: &mut Vec<u8>,
    values: &mut Values,
) -> io::Result<()> {
    let end_of = |input: &mut Input, index: u64| -> io::Result<u64> {
        let mut raw = [0; TEXT_OFFSET_BYTES as usize];
        input.read(run.offset + index * TEXT_OFFSET_BYTES, &mut raw)?;
        if run.piece.is_big_endian {
            raw.reverse();
        }
        Ok(u32::from_le_bytes(raw).into())
    };
    let texts = run.offset + run.piece.count * TEXT_OFFSET_BYTES;
    let mut start = match indices.start {
        0 => 0,
        first => end_of(input, first - 1)?,
    };
    let mut is_sound = true;
    for index in indices {
        let end = end_of(input, index)?;
        is_sound &= (start..=run.piece.stride).contains(&end);
        if is_sound && end - start <= MAX_LINE_BYTES as u64 {
            let bytes = room(buffer, (end - start) as usize);
            input.read(texts + start, bytes)?;
            values.push(Value::Text(types::text(bytes)));
        } else {
            values.push(Value::UNKNOWN);
        }
        start = end;
    }
    Ok(())
}
