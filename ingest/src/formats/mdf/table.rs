//! Reads the records of a sorted group with their times, a chunk at a time.

use std::rc::Rc;

use super::clock::Clock;
use super::file::over_limit;
use super::layout::{Channel, DataGroup};
use super::records::Records;
use super::signals::mark_bytes;
use super::stream::{Damage, Storage, Stream};
use crate::model::{InputError, Time};
use crate::parse::damage::cut_short;

/// How many records are read beyond those that are given out, to see if their times step back.
const LOOKAHEAD: usize = 64;
/// The most records in a group whose channels are all virtual, so that its records take no bytes.
const MAX_EMPTY_RECORDS: u64 = 1_000_000;

/// A group, and the groups that are stored as further columns of it.
pub(super) struct Table {
    pub clock: Clock,
    /// The group that has the master, and then the others.
    parts: Vec<Part>,
    /// How many records there are.
    pub count: u64,
    /// What is missing after the last of them.
    end_loss: Option<InputError>,
    /// The index of the first record that is held.
    first: u64,
    /// The times of the records that are held.
    pub times: Vec<Time>,
    /// How many records can be held.
    capacity: usize,
    /// What comes after the held records, unless that is more records.
    stop: Option<Stop>,
}

enum Stop {
    End,
    /// Records are lost, up to the one with this index.
    Loss(InputError, u64),
    Error(InputError),
}

/// What follows a chunk.
pub(super) struct Sequel {
    pub has_more: bool,
    pub loss: Option<InputError>,
}

struct Part {
    records: Buffer,
    /// The invalidation bytes, if they are not in the records.
    invalidation: Option<Buffer>,
    data_bytes: usize,
}

/// A stream of items of one size, and those of them that are held.
struct Buffer {
    stream: Stream,
    size: usize,
    bytes: Vec<u8>,
}

impl Part {
    fn new(data_group: &DataGroup, storage: &Rc<Storage>) -> Part {
        let group = &data_group.groups[0];
        let buffer = |list, size| Buffer {
            stream: Stream::new(storage, list),
            size,
            bytes: Vec::new(),
        };
        let invalidation = data_group.invalidation.as_ref();
        let size = invalidation.map_or(group.record_bytes(), |_| group.data_bytes);
        Part {
            records: buffer(&data_group.data, size),
            invalidation: invalidation.map(|list| buffer(list, group.invalidation_bytes)),
            data_bytes: group.data_bytes,
        }
    }

    fn buffers(&mut self) -> impl Iterator<Item = &mut Buffer> {
        std::iter::once(&mut self.records).chain(&mut self.invalidation)
    }

    fn records(&self, first_index: u64, count: usize) -> Records<'_> {
        let Buffer { bytes, size, .. } = &self.records;
        let (invalidation, invalidation_step) = match &self.invalidation {
            Some(own) => (&own.bytes[..], own.size),
            None => (bytes.get(self.data_bytes..).unwrap_or_default(), *size),
        };
        Records {
            bytes: &bytes[..count * size],
            size: *size,
            invalidation,
            invalidation_step,
            count,
            first_index,
        }
    }
}

impl Table {
    /// Opens a sorted data group. It holds one record until [`Table::set_chunk_bytes`] is called.
    pub fn new(
        data_group: &DataGroup,
        clock: Clock,
        storage: &Rc<Storage>,
    ) -> Result<Table, InputError> {
        let group = &data_group.groups[0];
        let list = &data_group.data;
        let part = Part::new(data_group, storage);
        let size = part.records.size as u64;
        let stored = list.length().checked_div(size);
        let count = match (stored, group.count) {
            (Some(stored), stated) => stated.unwrap_or(stored).min(stored),
            (None, Some(stated @ ..=MAX_EMPTY_RECORDS)) => stated,
            (None, None) => 0,
            (None, Some(_)) => {
                let title = group.title();
                return Err(over_limit(format!(
                    "{title} has more than {MAX_EMPTY_RECORDS} empty records"
                )));
            }
        };
        let rest = list.length() - count * size;
        let end_loss = match group.count {
            Some(stated) if stated > count => {
                list.damage.clone().or_else(|| group.shortfall(count))
            }
            Some(_) if size > 0 && rest >= size => surplus(data_group, count * size, size, storage),
            Some(_) => None,
            None => (list.damage.clone()).or_else(|| (!list.is_padding(rest)).then(cut_short)),
        };
        Ok(Table {
            clock,
            parts: vec![part],
            count,
            end_loss,
            first: 0,
            times: Vec::new(),
            capacity: 1,
            stop: None,
        })
    }

    /// Adds a group whose records go with this one's, one for one.
    pub fn add_part(&mut self, data_group: &DataGroup, storage: &Rc<Storage>) {
        self.parts.push(Part::new(data_group, storage));
    }

    /// Says that nothing else is read from a part's records than these channels and the master.
    pub fn read_only<'a>(&mut self, part: usize, channels: impl Iterator<Item = &'a Channel>) {
        let Part {
            records,
            data_bytes,
            ..
        } = &mut self.parts[part];
        let needed = &mut records.stream.needed_bytes;
        needed.resize(*data_bytes, false);
        needed.resize(records.size, true);
        channels.for_each(|channel| mark_bytes(channel, needed));
        if part == 0 {
            mark_bytes(&self.clock.master, needed);
        }
    }

    /// Sets about how much memory a chunk takes, when `row_bytes` are made of each record.
    pub fn set_chunk_bytes(&mut self, chunk_bytes: usize, row_bytes: usize) {
        self.capacity = (chunk_bytes / self.record_bytes().max(row_bytes)).max(2);
    }

    /// Returns the size of a record in all the parts together.
    pub fn record_bytes(&self) -> usize {
        let buffers =
            (self.parts.iter()).flat_map(|part| part.invalidation.iter().chain([&part.records]));
        buffers.map(|buffer| buffer.size).sum()
    }

    /// Goes on at another record. None may be held.
    pub fn seek(&mut self, index: u64) {
        self.first = index;
    }

    /// Reads on, and returns how many of the held records are ready to be taken.
    pub fn fill(&mut self) -> usize {
        let held = self.times.len();
        let next = self.first + held as u64;
        let asked = (self.count - next).min((self.capacity - held) as u64) as usize;
        let mut count = asked;
        let mut resume_at = 0;
        for buffer in self.parts.iter_mut().flat_map(Part::buffers) {
            if let Err(damage) = buffer.read(next, held, asked) {
                count = count.min(damage.sound_bytes / buffer.size);
                resume_at = resume_at.max(damage.resume_at.div_ceil(buffer.size as u64));
                self.stop = Some(Stop::Loss(*damage.error, resume_at.min(self.count)));
            }
        }
        if next + count as u64 == self.count {
            self.stop = Some(Stop::End);
        }
        let records = self.parts[0].records(self.first, held + count);
        let timed = (self.clock).extend(&records.slice(held..held + count), &mut self.times);
        if let Err(error) = self.clock.advance(&mut self.times, held).and(timed) {
            self.stop = Some(Stop::Error(error));
        }
        match self.stop {
            Some(_) => self.times.len(),
            None => self.times.len() - LOOKAHEAD.min(self.capacity / 2),
        }
    }

    /// Returns the first records that are held of one part.
    pub fn records(&self, part: usize, count: usize) -> Records<'_> {
        self.parts[part].records(self.first, count)
    }

    /// Drops the records that [`Table::fill`] called ready.
    pub fn consume(&mut self, count: usize) -> Result<Sequel, InputError> {
        let held = self.times.len();
        for Buffer { bytes, size, .. } in self.parts.iter_mut().flat_map(Part::buffers) {
            bytes.copy_within(count * *size..held * *size, 0);
        }
        self.times.drain(..count);
        self.first += count as u64;
        let (has_more, loss) = match self.stop.take() {
            None => (true, None),
            Some(Stop::End) => (false, self.end_loss.clone()),
            Some(Stop::Loss(loss, resume_at)) => {
                self.first = resume_at;
                (true, Some(loss))
            }
            Some(Stop::Error(error)) => return Err(error),
        };
        let loss = loss.map(|loss| loss.after(self.clock.latest));
        Ok(Sequel { has_more, loss })
    }
}

impl Buffer {
    /// Reads `count` items from the one with an index on, and puts them after the `held` ones.
    fn read(&mut self, index: u64, held: usize, count: usize) -> Result<(), Damage> {
        let end = (held + count) * self.size;
        self.bytes.resize(self.bytes.len().max(end), 0);
        let offset = index.saturating_mul(self.size as u64);
        (self.stream).read(offset, &mut self.bytes[held * self.size..end])
    }
}

/// Returns a loss if a record follows those that the group counts. Zeros are only space that the
/// writer set aside.
fn surplus(
    data_group: &DataGroup,
    offset: u64,
    size: u64,
    storage: &Rc<Storage>,
) -> Option<InputError> {
    let mut record = vec![0; size as usize];
    Stream::new(storage, &data_group.data)
        .read(offset, &mut record)
        .ok()?;
    record.iter().any(|&byte| byte != 0).then(|| {
        let group = &data_group.groups[0];
        InputError::new(
            format!(
                "{} has more data than the {} records that it counts",
                group.title(),
                offset / size
            ),
            "finalise the file with the tool that wrote it",
        )
    })
}
