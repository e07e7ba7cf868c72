//! Turns the packets of all senders on a link into records.
//!
//! Plain names belong to the first autopilot, and only a heartbeat says what a sender is. So a new
//! sender's first packet waits for its heartbeat, and all later packets wait behind that one.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use indexmap::IndexMap;

use super::builtin::is_occasional;
use super::dialect::Dialect;
use super::doubts::Reach;
use super::packet::{Address, Integrity, Packet};
use super::rows::{Output, Rows};
use super::sender::{Identity, Sender};
use crate::model::time::SECOND;
use crate::model::{Batch, Catalog, InputError, SignalId, Time};
use crate::parse::InputOptions;
use crate::wording::{counted, first_and_more};

/// How long a sender's first heartbeat is waited for, in time and in packets.
const HEARTBEAT_WAIT: Time = 10 * SECOND;
const MAX_WAITING_PACKETS: usize = 20_000;
const MAX_SENDERS: usize = 2000;
/// The limit on the instances of all messages of all senders together.
const MAX_INSTANCES: usize = 20_000;
/// How many unknown ids, and how many messages with a bad CRC, are told apart.
const MAX_TALLIED: usize = 1000;
/// How many of those a note names.
const NAMED_IN_A_NOTE: usize = 8;

/// What all senders use.
pub(super) struct Shared {
    pub rows: Rows,
    /// Whether the run is only summarised, and not judged.
    pub is_summary: bool,
    /// The signals that the catalog had before the first record, in alphabetical order.
    asked_signals: Vec<String>,
    instances: usize,
}

/// The packets of one sender and one message that have a bad CRC.
struct BadPackets {
    count: u64,
    /// What the first one's CRC showed.
    integrity: Integrity,
}

pub(crate) struct Link {
    dialect: Dialect,
    shared: Shared,
    senders: IndexMap<Address, Sender, foldhash::fast::RandomState>,
    /// The autopilot of each system that has one. The first has the plain names.
    vehicles: Vec<Address>,
    waiting: VecDeque<(Time, Packet<'static>)>,
    /// What the heartbeats among the waiting packets say of new senders.
    introduced: HashMap<Address, Identity>,
    /// The number of packets with each id that the dialect lacks.
    unknown_ids: BTreeMap<u32, u64>,
    bad_packets: IndexMap<(Address, u32), BadPackets>,
}

impl Shared {
    /// Returns true if the rules name the event or one of its fields.
    pub fn is_asked_for(&self, event: &str, catalog: &Catalog) -> bool {
        let prefix = format!("{event}.");
        let place = self.asked_signals.partition_point(|name| *name < prefix);
        let next = self.asked_signals.get(place);
        next.is_some_and(|name| name.starts_with(&prefix))
            || catalog.event(event).is_some()
            || (!catalog.wants_everything() && catalog.wants_within(event))
    }

    pub fn count_instance(&mut self) -> Result<(), InputError> {
        self.instances += 1;
        if self.instances > MAX_INSTANCES {
            let message = format!("its senders have over {MAX_INSTANCES} messages and instances");
            return Err(InputError::new(message, "split the log by sender"));
        }
        Ok(())
    }
}

impl Link {
    /// Its rows will be at most `lateness` out of order, if the packets' times are.
    pub fn new(dialect: Dialect, lateness: Time, options: &InputOptions) -> Link {
        Link {
            dialect,
            shared: Shared {
                rows: Rows::new(lateness, options.may_leave_unlisted),
                is_summary: options.keeps_misplaced_values,
                asked_signals: Vec::new(),
                instances: 0,
            },
            senders: IndexMap::default(),
            vehicles: Vec::new(),
            waiting: VecDeque::new(),
            introduced: HashMap::default(),
            unknown_ids: BTreeMap::new(),
            bad_packets: IndexMap::new(),
        }
    }

    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    /// Takes the next packet, and adds the records of those that need wait no longer.
    #[inline]
    pub fn receive(
        &mut self,
        time: Time,
        packet: Packet,
        out: &mut Output,
    ) -> Result<(), InputError> {
        let sender = self.senders.get_index_of(&packet.sender);
        if self.waiting.is_empty() && sender.is_some() {
            return self.deliver(time, &packet, sender, out);
        }
        if let Some(identity) = Identity::in_heartbeat(&packet) {
            self.introduced.entry(packet.sender).or_insert(identity);
        }
        self.waiting.push_back((time, packet.into_owned()));
        self.release(Some(time), out)
    }

    /// Delivers the waiting packets, up to one whose sender may yet say what it is. `now` is `None`
    /// if no further packet will come.
    fn release(&mut self, now: Option<Time>, out: &mut Output) -> Result<(), InputError> {
        while let Some((time, packet)) = self.waiting.pop_front() {
            let address = packet.sender;
            if packet.integrity == Integrity::Intact && !self.senders.contains_key(&address) {
                let identity = self.introduced.remove(&address);
                let may_wait = now.is_some_and(|now| now - time < HEARTBEAT_WAIT)
                    && self.waiting.len() < MAX_WAITING_PACKETS;
                if identity.is_none() && may_wait {
                    self.waiting.push_front((time, packet));
                    break;
                }
                self.admit(
                    address,
                    identity.unwrap_or(Identity::of_address(address)),
                    out,
                )?;
            }
            self.deliver(time, &packet, self.senders.get_index_of(&address), out)?;
        }
        Ok(())
    }

    fn admit(
        &mut self,
        address: Address,
        identity: Identity,
        out: &mut Output,
    ) -> Result<(), InputError> {
        if self.senders.len() == MAX_SENDERS {
            let message = format!("it has over {MAX_SENDERS} senders");
            return Err(InputError::new(message, "split the log by sender"));
        }
        if self.senders.is_empty() {
            let signals = (0..out.catalog.signal_count()).map(SignalId::from_index);
            let names = signals.map(|signal| out.catalog.signal_name(signal).to_owned());
            self.shared.asked_signals = names.collect();
            self.shared.asked_signals.sort_unstable();
        }

        let has_plain_names = identity.is_autopilot && self.vehicles.is_empty();
        let mut sender = Sender::new(address, identity, has_plain_names, &self.shared);
        sender.watch_asked_events(&self.dialect, &self.shared, out);
        for (&(from, id), bad) in &self.bad_packets {
            if let Some(message) = self.dialect.message(id).filter(|_| from == address) {
                sender.doubt_message(
                    Reach::Message(message.name.clone()),
                    bad.integrity,
                    out.batch,
                );
            }
        }
        self.senders.insert(address, sender);
        if identity.is_autopilot {
            self.add_vehicle(address, out.batch);
        }
        Ok(())
    }

    /// Takes note of an autopilot. If it is a second vehicle's, plain names are in doubt.
    fn add_vehicle(&mut self, address: Address, batch: &mut Batch) {
        if (self.vehicles.iter()).any(|known| known.system == address.system) {
            return;
        }
        self.vehicles.push(address);
        let first = self.vehicles[0];
        let note = || {
            InputError::new(
                format!("is only that of `{first}`, and the log has a second vehicle, `{address}`"),
                format!("say whose is meant, with `{first}.` or `{address}.` before the name"),
            )
        };
        if address != first {
            (self.senders[&first].doubts).raise(Reach::PlainNames, note, batch);
        }
    }

    /// Adds what a packet makes. `sender` is the index of its sender, if that has ever sent an
    /// intact one.
    #[inline]
    fn deliver(
        &mut self,
        time: Time,
        packet: &Packet,
        sender: Option<usize>,
        out: &mut Output,
    ) -> Result<(), InputError> {
        if let Some(index) = sender
            && packet.integrity != Integrity::Corrupt
            && let Some(start) =
                self.senders[index].follow_sequence(time, packet.sequence, out.batch)
        {
            self.mark_outage(index, start, time, out.batch);
        }
        match (packet.integrity, sender) {
            (Integrity::Intact, Some(index)) => {
                if Identity::in_heartbeat(packet).is_some_and(|said| said.is_autopilot)
                    && !self.vehicles.is_empty()
                {
                    self.add_vehicle(packet.sender, out.batch);
                }
                self.senders[index].record(time, packet, &self.dialect, &mut self.shared, out)?;
            }
            (Integrity::UnknownMessage, _) => {
                let id = packet.id;
                if self.unknown_ids.len() < MAX_TALLIED || self.unknown_ids.contains_key(&id) {
                    *self.unknown_ids.entry(id).or_default() += 1;
                }
            }
            _ => self.reject(time, packet, sender, out.batch),
        }
        Ok(())
    }

    /// Marks the time for which an autopilot was out of reach. A gap applies to every signal, so it
    /// suits only a log of one vehicle.
    fn mark_outage(&mut self, sender: usize, from: Time, until: Time, batch: &mut Batch) {
        if self.vehicles.len() == 1 {
            self.shared.rows.add_gap(from, until, batch);
        } else {
            self.make_unknown(sender, None, from..until, batch);
        }
    }

    /// Makes a sender's signals unknown from the start of `during`: those of one message, or all.
    fn make_unknown(
        &mut self,
        sender: usize,
        id: Option<u32>,
        during: std::ops::Range<Time>,
        batch: &mut Batch,
    ) {
        let streams = self.senders[sender].wanted_streams(id);
        if !self.shared.is_summary
            && !streams.is_empty()
            && let Some(row) = self.shared.rows.add_mark(during.start, during.end, batch)
        {
            for stream in streams {
                stream.make_unknown(row, batch);
            }
        }
    }

    /// Leaves out a packet with a bad CRC, and marks what it may have held.
    #[cold]
    fn reject(&mut self, time: Time, packet: &Packet, sender: Option<usize>, batch: &mut Batch) {
        let integrity = packet.integrity;
        let key = (packet.sender, packet.id);
        if self.bad_packets.len() < MAX_TALLIED || self.bad_packets.contains_key(&key) {
            let first = BadPackets {
                count: 0,
                integrity,
            };
            self.bad_packets.entry(key).or_insert(first).count += 1;
        }
        let (Some(index), Some(message)) = (sender, self.dialect.message(packet.id)) else {
            return;
        };
        // A signal is known again from its next sample. If none can show the loss, a doubt must.
        let sender = &mut self.senders[index];
        let streams = sender.wanted_streams(Some(packet.id));
        let shows_in_signals = !streams.is_empty() && streams.iter().all(|one| one.has_signals());
        if integrity == Integrity::OtherDefinition
            || is_occasional(&message.name)
            || !shows_in_signals
        {
            sender.doubt_message(Reach::Message(message.name.clone()), integrity, batch);
        } else {
            sender.doubt_message(Reach::Occurrences(message.name.clone()), integrity, batch);
            self.make_unknown(index, Some(packet.id), time..Time::MAX, batch);
        }
    }

    /// Adds the records that are still waiting, and the notes on the whole run.
    pub fn finish(&mut self, out: &mut Output) -> Result<(), InputError> {
        let released = self.release(None, out);
        self.shared.rows.finish(out.batch);
        for sender in self.senders.values_mut() {
            sender.finish(&self.dialect, self.shared.rows.duration(), out);
        }
        let notes = [
            self.note_on_vehicles(),
            self.note_on_jumps(),
            self.note_on_bad_packets(),
            self.note_on_unknown_ids(),
        ];
        out.batch.notes.extend(notes.into_iter().flatten());
        released
    }

    fn note_on_vehicles(&self) -> Option<InputError> {
        let message = match &self.vehicles[..] {
            [] => format!(
                "no sender is an autopilot, so each name starts with its sender, as in `{}.`",
                self.senders.keys().next()?
            ),
            [_] => return None,
            [first, ..] => format!(
                "it has the vehicles {}, and plain names are those of `{first}`",
                listed(self.vehicles.iter().map(|address| format!("`{address}`")))
            ),
        };
        Some(InputError::new(message, ""))
    }

    fn note_on_jumps(&self) -> Option<InputError> {
        let mut jumping = self
            .senders
            .iter()
            .filter(|(_, sender)| sender.jumps > 0)
            .peekable();
        jumping.peek()?;
        let counts = jumping
            .map(|(address, sender)| format!("`{address}` at {}", counted(sender.jumps, "place")));
        let message = format!("packets are missing from {}", listed(counts));
        Some(InputError::new(message, ""))
    }

    fn note_on_bad_packets(&self) -> Option<InputError> {
        self.bad_packets.first()?;
        let counts = self.bad_packets.iter().map(|(&(address, id), bad)| {
            let name = match self.dialect.message(id) {
                Some(message) => format!("`{}`", message.name),
                None => format!("id {id}"),
            };
            format!("{} of {name} from `{address}`", bad.count)
        });
        let message = format!("packets with a bad CRC are left out: {}", listed(counts));
        Some(InputError::new(message, ""))
    }

    fn note_on_unknown_ids(&self) -> Option<InputError> {
        self.unknown_ids.first_key_value()?;
        let counts = (self.unknown_ids.iter()).map(|(id, count)| format!("{count} of id {id}"));
        Some(InputError::new(
            format!(
                "messages of no known dialect are left out: {}",
                listed(counts)
            ),
            "to read them, give their XML with --dialect",
        ))
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    first_and_more(items, NAMED_IN_A_NOTE).join(", ")
}
