//! Turns each packet into a record, and says what is wrong with it.
//!
//! `counts` follows the sequence count of each APID, and `remarks` words the notes and doubts.

mod counts;
mod remarks;

use counts::{Continuity, Stream};
use remarks::{Remark, Remarks};

use super::clock::{Clock, TimePart};
use super::dictionary::{ContainerId, Dictionary, Obstacle};
use super::framing::{Header, STREAMS, apid_of};
use super::queue::Queue;
use super::signals::Signals;
use super::walk::{Match, Walker};
use crate::model::{Catalog, InputError, Time};
use crate::parse::InputOptions;
use crate::wording::{counted, first_and_more};

/// How many APIDs a message lists.
const LISTED_APIDS: usize = 10;

pub(super) struct Recorder {
    pub queue: Queue,
    pub clock: Clock,
    /// What is known of each container of which a packet has come.
    kinds: Vec<Option<Box<Kind>>>,
    streams: Vec<Stream>,
    remarks: Remarks,
    /// How far the time of one container's packets may go back on one APID.
    allowed_step_back: Time,
    /// A jump in a count is no gap if the packets around it are at most this far apart.
    max_gap: Option<Time>,
    /// Whether the run is only summarised, so that nothing need be made unknown.
    is_summary: bool,
    /// How the present packet's count follows the last, until that has been dealt with.
    continuity: Continuity,
}

/// The packets of one container.
struct Kind {
    signals: Signals,
    /// The fields of its time, if it has them.
    time_parts: Option<Vec<TimePart>>,
}

/// The packet that is being read, and what it is read with.
struct Context<'a> {
    header: Header,
    dictionary: &'a Dictionary,
    catalog: &'a mut Catalog,
}

impl Recorder {
    pub fn new(options: &InputOptions, dictionary: &Dictionary) -> Result<Recorder, InputError> {
        let clock = Clock::new(options, dictionary)?;
        Ok(Recorder {
            queue: Queue::new(options),
            kinds: dictionary.containers.iter().map(|_| None).collect(),
            streams: vec![Stream::default(); STREAMS],
            remarks: Remarks::new(clock.field_names()),
            clock,
            max_gap: options.max_gap,
            allowed_step_back: options.max_lateness.unwrap_or(0),
            is_summary: options.keeps_misplaced_values,
            continuity: Continuity::InOrder,
        })
    }

    /// Reads the packet at this offset, and returns true if the dictionary describes it.
    #[inline]
    pub fn read(
        &mut self,
        header: Header,
        packet: &[u8],
        offset: u64,
        walker: &mut Walker,
        dictionary: &Dictionary,
        catalog: &mut Catalog,
    ) -> Result<bool, InputError> {
        let mut context = Context {
            header,
            dictionary,
            catalog,
        };
        let stream = header.stream();
        self.remarks.offset = offset;
        self.continuity = self.streams[stream].follow(header.count());
        let mut is_described = false;
        walker.walk(dictionary, packet, stream, &mut |found: &Match| {
            is_described = true;
            self.record(found, &mut context)
        })?;
        if !is_described {
            self.streams[stream].undescribed += 1;
            self.settle_count(None, &context);
        }
        for (container, obstacle) in &walker.undecided {
            if self.remarks.is_first_undecided(*container, stream) {
                for possible in dictionary.packets_under(&[*container]) {
                    self.remark(possible, Remark::Undecided(obstacle.clone()), &context);
                }
            }
        }
        if self.queue.has_waited_in_vain() {
            self.check_for_times()?;
        }
        Ok(is_described)
    }

    #[inline]
    fn record(&mut self, found: &Match, context: &mut Context) -> Result<(), InputError> {
        let (id, dictionary) = (found.container, context.dictionary);
        let new_kind = match self.kinds[id] {
            Some(_) => None,
            None => Some(self.new_kind(id, context)?),
        };
        let kind = new_kind.as_ref().or(self.kinds[id].as_ref());
        let parts = kind.and_then(|kind| kind.time_parts.as_ref());
        let time = parts.and_then(|parts| self.clock.read(parts, found, dictionary));
        // A gap comes before its packet, so a new kind still counts as one that has yet to come.
        self.settle_count(time.map(|time| (id, time)), context);
        if new_kind.is_some() {
            self.kinds[id] = new_kind;
        }
        let placed_at = self.place(id, time, context);
        self.check_size(found, context);

        let Some(kind) = &mut self.kinds[id] else {
            return Ok(());
        };
        let signals = &mut kind.signals;
        signals.see(
            found,
            dictionary,
            context.catalog,
            &mut self.queue.incoming.notes,
        )?;
        let row_time = placed_at.unwrap_or(self.queue.watermark);
        if let Some(row) = self.queue.push(row_time, signals.event, signals.is_wanted) {
            let batch = &mut self.queue.incoming;
            match placed_at {
                Some(_) => signals.write(found, dictionary, context.catalog, row, batch),
                None => signals.write_unknowns(row, batch),
            }
        }
        for &lender in found.variables.lenders().iter() {
            self.note_lender(id, lender, context);
        }
        Ok(())
    }

    #[cold]
    fn new_kind(
        &mut self,
        id: ContainerId,
        context: &mut Context,
    ) -> Result<Box<Kind>, InputError> {
        let dictionary = context.dictionary;
        let lineage = dictionary.lineage(id);
        if let Some(refusal) = lineage
            .iter()
            .find_map(|container| container.time_association.as_ref())
        {
            self.remark(
                id,
                Remark::TimeAssociation(Obstacle::Refused(refusal.clone())),
                context,
            );
        }
        Ok(Box::new(Kind {
            time_parts: self.clock.parts_in(id, dictionary)?,
            signals: Signals::new(id, dictionary, self.is_summary, context.catalog)?,
        }))
    }

    /// Returns the time of the packet's record, or `None` if it has come too late for that.
    #[inline]
    fn place(&mut self, id: ContainerId, time: Option<Time>, context: &Context) -> Option<Time> {
        let Some(time) = time else {
            self.streams[context.header.stream()].forget_time(id);
            self.remark(id, Remark::NoTime, context);
            return Some(self.queue.borrowed_time());
        };
        let previous = self.streams[context.header.stream()].see_time(id, time);
        if time < self.queue.watermark {
            self.remark(id, Remark::TooLate(self.queue.lateness_of(time)), context);
            return None;
        }
        if let Some(from) = previous.filter(|&from| from - time > self.allowed_step_back) {
            self.remark(id, Remark::TimeGoesBack { from, to: time }, context);
        }
        self.queue.see_time(time);
        Some(time)
    }

    #[inline]
    fn check_size(&mut self, found: &Match, context: &Context) {
        let (bytes, described) = (found.packet.len(), found.bits.div_ceil(8));
        let remark = match found.obstacle {
            None if bytes == described => return,
            Some(Obstacle::Misfit) | None if context.header.is_segment() => Remark::Segment,
            Some(obstacle) => Remark::Hidden(obstacle.clone()),
            None if bytes < described => Remark::Short { bytes, described },
            None if is_padding_or_crc(found.packet, described) => return,
            None => Remark::Long {
                spare_bits: 8 * bytes - found.bits,
            },
        };
        self.remark(found.container, remark, context);
    }

    /// Adds the remark about a container's packets, unless it has been made.
    fn remark(&mut self, id: ContainerId, remark: Remark, context: &Context) {
        if let Some(note) =
            self.remarks
                .make(id, &remark, context.header.apid(), context.dictionary)
        {
            self.queue.incoming.notes.push(note);
        }
    }

    /// Returns an error if records have come, but none with a time.
    fn check_for_times(&self) -> Result<(), InputError> {
        if self.queue.last.is_some() || self.kinds.iter().all(Option::is_none) {
            return Ok(());
        }
        let fields = self.clock.field_names();
        Err(InputError::new(
            format!("no packet has a time in {fields}"),
            "check --time-field, and the unit of each field",
        ))
    }

    /// Reports what only the whole input shows.
    pub fn finish(&mut self) -> Result<(), InputError> {
        self.check_for_times()?;
        let streams = self
            .streams
            .iter()
            .enumerate()
            .filter(|(_, stream)| stream.undescribed > 0);
        let count: u64 = streams.clone().map(|(_, stream)| stream.undescribed).sum();
        if count == 0 {
            return Ok(());
        }
        let apids = first_and_more(streams.map(|(stream, _)| apid_of(stream)), LISTED_APIDS);
        let packets = format!("{} of APID {}", counted(count, "packet"), apids.join(", "));
        if self.queue.last.is_none() {
            return Err(InputError::new(
                format!("the dictionary describes none of its {packets}"),
                "check --xtce, and --packet-prefix if the file has bytes before each packet",
            ));
        }
        let message = format!("{packets} had no container in the dictionary, and gave no record");
        self.queue.incoming.notes.push(InputError::new(message, ""));
        Ok(())
    }
}

/// Returns true if all that follows the first `described` bytes is zeros, or the packet's CRC.
fn is_padding_or_crc(packet: &[u8], described: usize) -> bool {
    let rest = &packet[described..];
    let is_zero = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
    let ends_in_crc = || {
        rest.split_last_chunk::<2>()
            .is_some_and(|(padding, _)| is_zero(padding) && crc(packet) == 0)
    };
    is_zero(rest) || ends_in_crc()
}

/// Returns the CRC-16 of CCSDS and PUS. It is 0 for bytes that end in their own.
fn crc(bytes: &[u8]) -> u16 {
    const POLYNOMIAL: u16 = 0x1021;
    bytes.iter().fold(u16::MAX, |crc, &byte| {
        (0..8).fold(crc ^ u16::from(byte) << 8, |crc, _| {
            (crc << 1) ^ (POLYNOMIAL * (crc >> 15))
        })
    })
}
