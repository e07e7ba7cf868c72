//! Reads a data group in which the records of several groups are mixed, in one pass.

use std::rc::Rc;

use super::clock::Clock;
use super::file::damaged;
use super::frames::{FrameReader, QueuedFrame, SharedBus};
use super::layout::{DataGroup, Group, MAX_RECORD_BYTES};
use super::payloads::Payloads;
use super::records::Records;
use super::reorder::Reorder;
use super::signals::Signals;
use super::stream::{Storage, Stream};
use crate::model::{Batch, Catalog, InputError, Source, Time};
use crate::parse::bytes::Bytes;
use crate::parse::damage::cut_short;

/// Ids below this are looked up in a list, and not in a map.
const LISTED_IDS: u64 = 1024;

/// What is made of one group's records.
pub(super) struct GroupReader {
    pub clock: Clock,
    pub signals: Signals,
    pub frames: Option<FrameReader>,
    /// Whether each record needs a row, even if it gives no sample.
    pub lists_all: bool,
}

/// One group's records, once they are apart from the others.
struct Lane {
    group: Group,
    reader: Option<GroupReader>,
    /// The window that takes the records, if they are variable-length values that are wanted.
    window: Option<usize>,
    /// The records that wait to be decoded, without their ids.
    bytes: Vec<u8>,
    /// How many records have been met, how many of those came before the last chunk, and how many
    /// have been decoded.
    met: u64,
    met_earlier: u64,
    decoded: u64,
}

pub(super) struct UnsortedSource {
    stream: Stream,
    id_bytes: usize,
    repeats_id: bool,
    lanes: Vec<Lane>,
    /// The index of the lane of each id, for small ids and for all.
    listed_ids: Vec<Option<u32>>,
    ids: foldhash::HashMap<u64, u32>,
    payloads: Payloads,
    /// Whether records wait for one more chunk, since their variable-length values may follow them.
    awaits_payloads: bool,
    chunk_bytes: usize,
    /// The bytes that have been read and not split, and the offset in the stream after them.
    unsplit: Vec<u8>,
    offset: u64,
    bus: Option<SharedBus>,
    queue: Vec<QueuedFrame>,
    times: Vec<Time>,
    reorder: Reorder,
}

/// What an [`UnsortedSource`] is made of, besides its data group.
pub(super) struct Parts {
    /// A reader for each group that has times.
    pub readers: Vec<Option<GroupReader>>,
    pub payloads: Payloads,
    pub bus: Option<SharedBus>,
    pub reorder: Reorder,
    pub chunk_bytes: usize,
}

impl UnsortedSource {
    pub fn new(data_group: DataGroup, parts: Parts, storage: &Rc<Storage>) -> UnsortedSource {
        let groups = data_group.groups.iter();
        let ids: foldhash::HashMap<u64, u32> =
            groups.map(|group| group.record_id).zip(0..).collect();
        let id_count = ids.keys().max().map_or(0, |&id| id.min(LISTED_IDS - 1) + 1);
        let lanes =
            (data_group.groups.into_iter().zip(parts.readers)).map(|(group, reader)| Lane {
                window: parts.payloads.window_of(group.address),
                group: Group {
                    channels: Vec::new(),
                    ..group
                },
                reader,
                bytes: Vec::new(),
                met: 0,
                met_earlier: 0,
                decoded: 0,
            });
        let lanes: Vec<Lane> = lanes.collect();
        UnsortedSource {
            stream: Stream::new(storage, &data_group.data),
            id_bytes: data_group.id_bytes,
            repeats_id: data_group.repeats_id,
            awaits_payloads: lanes.iter().any(|lane| lane.window.is_some()),
            lanes,
            listed_ids: (0..id_count).map(|id| ids.get(&id).copied()).collect(),
            ids,
            payloads: parts.payloads,
            chunk_bytes: parts.chunk_bytes,
            unsplit: Vec::new(),
            offset: 0,
            bus: parts.bus,
            queue: Vec::new(),
            times: Vec::new(),
            reorder: parts.reorder,
        }
    }

    /// Reads at least one record, and returns true if more may follow. Nothing marks where a record
    /// starts, so damage ends the data group.
    fn read_chunk(&mut self) -> Result<bool, InputError> {
        let list = self.stream.list.clone();
        loop {
            let held = self.unsplit.len();
            let count = (list.length() - self.offset).min(self.chunk_bytes.max(held) as u64);
            self.unsplit.resize(held + count as usize, 0);
            let read = self.stream.read(self.offset, &mut self.unsplit[held..]);
            if let Err(damage) = &read {
                self.unsplit.truncate(held + damage.sound_bytes);
            }
            self.offset += (self.unsplit.len() - held) as u64;
            let split_bytes = self.split()?;
            read.map_err(|damage| *damage.error)?;
            if self.offset == list.length() {
                let is_whole = list.is_padding(self.unsplit.len() as u64);
                let damage = list.damage.clone().or_else(|| (!is_whole).then(cut_short));
                return damage.map_or(Ok(false), Err);
            }
            if split_bytes > 0 {
                return Ok(true);
            }
        }
    }

    /// Moves the whole records that have been read to their lanes, and returns their size.
    fn split(&mut self) -> Result<usize, InputError> {
        let mut rest = &self.unsplit[..];
        let mut fault = None;
        while let Some((id, body)) = rest.split_at_checked(self.id_bytes) {
            let id = match id {
                [id] => u64::from(*id),
                _ => id
                    .iter()
                    .rev()
                    .fold(0, |id, &byte| id << 8 | u64::from(byte)),
            };
            let listed = usize::try_from(id)
                .ok()
                .and_then(|id| self.listed_ids.get(id));
            let Some(index) = listed.map_or_else(|| self.ids.get(&id).copied(), |index| *index)
            else {
                fault = Some(format!("has the id {id}, which no group has"));
                break;
            };
            let lane = &mut self.lanes[index as usize];
            let size = match Bytes(body).u32() {
                _ if !lane.group.holds_payloads => lane.group.record_bytes(),
                Some(length) if length as usize <= MAX_RECORD_BYTES => 4 + length as usize,
                Some(length) => {
                    fault = Some(format!("has a length of {length} bytes"));
                    break;
                }
                None => break,
            };
            let Some((record, after)) = body.split_at_checked(size + usize::from(self.repeats_id))
            else {
                break;
            };
            if self.repeats_id && u64::from(record[size]) != id {
                fault = Some("does not end in its id".to_owned());
                break;
            }
            if lane.reader.is_some() {
                lane.bytes.extend_from_slice(&record[..size]);
            } else if let Some(window) = lane.window {
                self.payloads.append(window, record);
            }
            lane.met += 1;
            rest = after;
        }
        let split_bytes = self.unsplit.len() - rest.len();
        self.unsplit.drain(..split_bytes);
        let left = self.stream.list.length() - self.offset + self.unsplit.len() as u64;
        match fault.filter(|_| !self.stream.list.is_padding(left)) {
            Some(fault) => {
                let number = 1 + self.lanes.iter().map(|lane| lane.met).sum::<u64>();
                let address = self
                    .stream
                    .list
                    .blocks
                    .first()
                    .map_or(0, |block| block.address);
                Err(damaged(
                    address,
                    format!("record {number} of the data {fault}, so the rest is lost"),
                ))
            }
            None => Ok(split_bytes),
        }
    }

    /// Returns what is lost at the end. Once every group has all its records, what follows is only
    /// space that the writer set aside.
    fn end_loss(&self, damage: Option<InputError>) -> Option<InputError> {
        let mut lanes = self.lanes.iter().filter(|lane| !lane.group.holds_payloads);
        if lanes.clone().all(|lane| lane.group.count == Some(lane.met)) {
            return None;
        }
        let loss = damage.or_else(|| lanes.find_map(|lane| lane.group.shortfall(lane.met)))?;
        let readers = self.lanes.iter().filter_map(|lane| lane.reader.as_ref());
        Some(loss.after(readers.filter_map(|reader| reader.clock.latest).max()))
    }

    /// Decodes the waiting records into the batch, group by group.
    fn decode(
        &mut self,
        is_last: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let mut outcome = Ok(());
        for lane in &mut self.lanes {
            let ready = if self.awaits_payloads && !is_last {
                lane.met_earlier
            } else {
                lane.met
            };
            lane.met_earlier = lane.met;
            let Some(reader) = lane.reader.as_mut().filter(|_| ready > lane.decoded) else {
                continue;
            };
            let size = lane.group.record_bytes();
            let count = (ready - lane.decoded) as usize;
            let records = Records {
                bytes: &lane.bytes[..count * size],
                size,
                invalidation: &lane.bytes[lane.group.data_bytes..],
                invalidation_step: size,
                count,
                first_index: lane.decoded,
            };
            self.times.clear();
            let timed = reader.clock.extend(&records, &mut self.times);
            outcome = outcome
                .and(reader.clock.advance(&mut self.times, 0))
                .and(timed);
            let records = records.slice(0..self.times.len());
            reader.decode(
                &records,
                &self.times,
                &mut self.payloads,
                &mut self.queue,
                batch,
            );

            lane.decoded = ready;
            lane.bytes.drain(..count * size);
            // Thousands of groups must not each keep the memory of their busiest chunk.
            lane.bytes.shrink_to(2 * count * size);
        }
        self.payloads.forget_old_values();
        if let Some(bus) = &self.bus {
            (bus.borrow_mut()).decode(&mut self.queue, Time::MAX, catalog, batch)?;
        }
        outcome
    }
}

impl GroupReader {
    fn decode(
        &mut self,
        records: &Records,
        times: &[Time],
        payloads: &mut Payloads,
        queue: &mut Vec<QueuedFrame>,
        batch: &mut Batch,
    ) {
        if let Some(frames) = &mut self.frames {
            frames.read(records, times, payloads, queue, &mut batch.losses);
        }
        if self.signals.count() > 0 || (self.lists_all && self.frames.is_none()) {
            (self.signals).decode(records, batch.times.len(), payloads, batch);
            batch.times.extend_from_slice(times);
            let missing = payloads.take_loss();
            (batch.losses).extend(missing.map(|loss| loss.after(times.first().copied())));
        } else if self.frames.is_none() {
            // Any record may be the run's first or last, and must move its clock.
            let bounds = [times.iter().min(), times.iter().max()];
            let kept = times.len().min(2);
            batch.times.extend(bounds.into_iter().flatten().take(kept));
            batch.unlisted += (times.len() - kept) as u64;
        }
    }
}

impl Source for UnsortedSource {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let chunk = self.read_chunk();
        let has_more = chunk == Ok(true);
        let decoded = self.decode(!has_more, catalog, batch);
        if !has_more {
            batch.losses.extend(self.end_loss(chunk.err()));
        }
        let unfinished = (self.lanes.iter()).filter(|lane| lane.group.count != Some(lane.decoded));
        let watermarks =
            unfinished.filter_map(|lane| Some(lane.reader.as_ref()?.clock.watermark()));
        self.reorder.complete_until = watermarks.min().unwrap_or(Time::MIN);
        self.reorder.pass(batch, decoded.map(|()| has_more))
    }
}
