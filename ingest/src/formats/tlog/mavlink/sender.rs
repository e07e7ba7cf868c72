//! One component of one system: what it is, how its events are named, and which of its packets are
//! missing.
//!
//! Only an autopilot's sequence numbers are believed. Ground stations and companion computers share
//! one counter between links or components, so theirs jump all the time. A radio loses some of an
//! autopilot's packets too. That is no gap in a message that is sent again and again, unless the
//! autopilot also fell silent. But it is a doubt about the messages that are sent only once.

use indexmap::IndexMap;

use super::builtin::is_occasional;
use super::channel::{Channel, Instance, PARAMETER_MESSAGE, PARAMETERS};
use super::dialect::Dialect;
use super::doubts::{Doubts, Reach, Watched};
use super::link::Shared;
use super::message::Message;
use super::packet::{Address, Integrity, Packet};
use super::rows::Output;
use super::stream::{Stream, see_event};
use crate::model::time::SECOND;
use crate::model::{Batch, Catalog, Description, InputError, Time, format_time};

const HEARTBEAT_ID: u32 = 0;
const HEARTBEAT_TYPE_OFFSET: usize = 4;
const HEARTBEAT_AUTOPILOT_OFFSET: usize = 5;
/// The values of `MAV_TYPE` for an antenna tracker, a ground station, an onboard computer, a
/// gimbal, a transponder and a camera. Some of these claim to have an autopilot.
const OTHER_THAN_VEHICLES: [u64; 6] = [5, 6, 18, 26, 27, 30];
/// The values of `MAV_AUTOPILOT` for no autopilot, and for PX4.
const NO_AUTOPILOT: u64 = 8;
const PX4: u64 = 12;
const AUTOPILOT_COMPONENT: u8 = 1;
/// The ids of cameras, servos, gimbals, ground stations and onboard computers.
const PERIPHERAL_COMPONENTS: std::ops::Range<u8> = 100..200;
/// By custom, ground stations take the ids from here up.
const FIRST_GROUND_SYSTEM: u8 = 250;
/// An autopilot that loses packets and is not heard for longer has been out of reach.
const OUTAGE: Time = SECOND;
/// A message that comes less often than this, on average, is taken for an occasional one.
const SLOWEST_RHYTHM: Time = 10 * SECOND;

/// What a sender is.
#[derive(Clone, Copy)]
pub(super) struct Identity {
    pub is_autopilot: bool,
    packs_integer_parameters: bool,
}

impl Identity {
    /// Returns what a packet says of its sender, if it is a heartbeat.
    pub fn in_heartbeat(packet: &Packet) -> Option<Identity> {
        if packet.id != HEARTBEAT_ID || packet.integrity != Integrity::Intact {
            return None;
        }
        let kind = packet.bits(HEARTBEAT_TYPE_OFFSET, 1)?;
        let autopilot = packet.bits(HEARTBEAT_AUTOPILOT_OFFSET, 1)?;
        Some(Identity {
            is_autopilot: autopilot != NO_AUTOPILOT
                && !OTHER_THAN_VEHICLES.contains(&kind)
                && !PERIPHERAL_COMPONENTS.contains(&packet.sender.component),
            packs_integer_parameters: autopilot == PX4,
        })
    }

    /// Returns what is usual for a sender of whom only the address is known.
    pub fn of_address(address: Address) -> Identity {
        Identity {
            is_autopilot: address.component == AUTOPILOT_COMPONENT
                && address.system < FIRST_GROUND_SYSTEM,
            packs_integer_parameters: false,
        }
    }
}

/// A sender's latest packet whose header can be believed.
#[derive(Clone, Copy)]
struct LastHeard {
    sequence: u8,
    time: Time,
    /// When the sender was first heard, and how many packets it has sent since.
    first_time: Time,
    packets: u64,
}

impl LastHeard {
    /// Returns true if the sender, at its usual rate, would have sent so many packets by `time` that
    /// its sequence number may have come round to where it was.
    fn may_have_wrapped(&self, time: Time) -> bool {
        const HALF_A_CYCLE: f64 = 128.0;
        let (pause, span) = (time - self.time, self.time - self.first_time);
        pause > OUTAGE
            && span > OUTAGE
            && pause as f64 * self.packets as f64 > HALF_A_CYCLE * span as f64
    }
}

pub(super) struct Sender {
    address: Address,
    identity: Identity,
    /// Whether it is the vehicle whose events have plain names.
    has_plain_names: bool,
    channels: IndexMap<u32, Channel, foldhash::fast::RandomState>,
    last_heard: Option<LastHeard>,
    /// How often an autopilot's sequence number has jumped.
    pub jumps: u64,
    pub doubts: Doubts,
}

impl Sender {
    pub fn new(
        address: Address,
        identity: Identity,
        has_plain_names: bool,
        shared: &Shared,
    ) -> Sender {
        Sender {
            address,
            identity,
            has_plain_names,
            channels: IndexMap::default(),
            last_heard: None,
            jumps: 0,
            doubts: Doubts::new(shared.is_summary),
        }
    }

    /// Returns the names of one of its events. The vehicle's has its address too, if the rules ask
    /// for it so.
    fn names_for(&self, event: &str, shared: &Shared, catalog: &Catalog) -> Vec<String> {
        let qualified = format!("{}.{event}", self.address);
        if !self.has_plain_names {
            vec![qualified]
        } else if shared.is_asked_for(&qualified, catalog) {
            vec![event.to_owned(), qualified]
        } else {
            vec![event.to_owned()]
        }
    }

    fn watch(&mut self, event: &str, message: &str, is_occasional: bool, batch: &mut Batch) {
        let watched = Watched {
            message: message.to_owned(),
            is_plain: !event.contains('.'),
            is_occasional,
        };
        self.doubts.watch(event, watched, batch);
    }

    /// Lets doubts reach the events that the rules ask for, even if they never come. An occasional
    /// one would be in the log if it had come, so its absence can be relied on.
    pub fn watch_asked_events(&mut self, dialect: &Dialect, shared: &Shared, out: &mut Output) {
        let mut recorded = Vec::new();
        for message in dialect.names() {
            let mut names = self.names_for(message, shared, out.catalog);
            names.retain(|name| shared.is_asked_for(name, out.catalog));
            for name in names {
                self.watch(&name, message, is_occasional(message), out.batch);
                if is_occasional(message) {
                    recorded.push(name);
                }
            }
        }
        out.catalog.describe(Description {
            recorded_events: Some(recorded),
            ..Description::default()
        });
    }

    /// Takes note of a packet's sequence number. Returns the start of the outage that it ends, if
    /// there was one.
    #[inline]
    pub fn follow_sequence(&mut self, time: Time, sequence: u8, batch: &mut Batch) -> Option<Time> {
        let last = self.last_heard;
        self.last_heard = Some(LastHeard {
            sequence,
            time,
            first_time: last.map_or(time, |last| last.first_time),
            packets: last.map_or(0, |last| last.packets + 1),
        });
        let last = last?;
        // A packet that comes over two links is logged twice.
        let is_next = sequence.wrapping_sub(last.sequence) <= 1 && !last.may_have_wrapped(time);
        if !self.identity.is_autopilot || is_next {
            return None;
        }
        self.jumps += 1;
        let note = || {
            let message = format!(
                "may be among the packets that are missing from `{}`, first before {}",
                self.address,
                format_time(time)
            );
            InputError::new(message, "check the vehicle's own log for it")
        };
        self.doubts.raise(Reach::Occasional, note, batch);
        (time - last.time > OUTAGE).then_some(last.time + 1)
    }

    /// Adds the records that an intact packet makes.
    #[inline]
    pub fn record(
        &mut self,
        time: Time,
        packet: &Packet,
        dialect: &Dialect,
        shared: &mut Shared,
        out: &mut Output,
    ) -> Result<(), InputError> {
        let known = self.channels.get_mut(&packet.id).and_then(|channel| {
            let index = channel
                .instances
                .get_index_of(&channel.instance_of(packet))?;
            Some((channel, index))
        });
        let Some((channel, index)) = known else {
            let Some(message) = dialect.message(packet.id) else {
                return Ok(());
            };
            self.add_instance(packet, message, dialect, shared, out)?;
            return self.record(time, packet, dialect, shared, out);
        };

        let instance = &mut channel.instances[index];
        instance.packets += 1;
        let whole_text = (channel.chunks.as_mut()).and_then(|chunks| chunks.join(packet));
        for stream in &mut instance.streams {
            let row = (shared.rows).add(time, stream.event, stream.is_wanted, out.batch);
            if let Some(row) = row {
                stream.fill(row, packet, whole_text, out.batch);
            }
            if stream.has_named_instances() {
                stream.fill_named_instance(row, packet, dialect, out)?;
            }
        }

        if let Some(parameters) = &channel.parameters
            && let Some((name, value)) =
                parameters.read(packet, self.identity.packs_integer_parameters)
        {
            for &event in &parameters.events {
                let name = String::from_utf8_lossy(name);
                let signal = out.catalog.see_field(Some(event), &name)?;
                let row = shared.rows.add(time, event, true, out.batch);
                if let (Some(row), Some(signal)) = (row, signal) {
                    out.batch.column_mut(signal).push(row, value.clone());
                }
            }
        }
        Ok(())
    }

    /// Adds the events for the first packet of a message's instance.
    #[cold]
    fn add_instance(
        &mut self,
        packet: &Packet,
        message: &Message,
        dialect: &Dialect,
        shared: &mut Shared,
        out: &mut Output,
    ) -> Result<(), InputError> {
        shared.count_instance()?;
        let known = self.channels.swap_remove(&packet.id);
        let mut channel = known.unwrap_or_else(|| Channel::new(message));
        let number = channel.instance_of(packet);
        let event = match number {
            0 => message.name.clone(),
            _ => format!("{}[{number}]", message.name),
        };

        let mut instance = Instance {
            streams: Default::default(),
            packets: 0,
        };
        for name in self.names_for(&event, shared, out.catalog) {
            let stream = Stream::new(&name, message, dialect, out.catalog)?;
            if stream.is_wanted {
                self.watch(
                    &name,
                    &message.name,
                    is_occasional(&message.name),
                    out.batch,
                );
            }
            instance.streams.push(stream);
        }
        channel.instances.insert(number, instance);

        if let Some(parameters) = &mut channel.parameters
            && parameters.events.is_empty()
        {
            for name in self.names_for(PARAMETERS, shared, out.catalog) {
                let event = see_event(&name, true, out.catalog)?;
                if out.catalog.wants_records_of(event) {
                    self.watch(&name, PARAMETER_MESSAGE, true, out.batch);
                }
                parameters.events.push(event);
            }
        }
        self.channels.insert(packet.id, channel);
        Ok(())
    }

    /// Returns its wanted streams of one message, or of all.
    pub fn wanted_streams(&self, id: Option<u32>) -> Vec<&Stream> {
        let channels: Vec<_> = match id {
            Some(id) => self.channels.get(&id).into_iter().collect(),
            None => self.channels.values().collect(),
        };
        let streams = channels.into_iter().flat_map(Channel::streams);
        streams.filter(|stream| stream.is_wanted).collect()
    }

    /// Raises a doubt about a message, of which a packet has a bad CRC.
    pub fn doubt_message(&mut self, reach: Reach, integrity: Integrity, batch: &mut Batch) {
        let note = || match integrity {
            Integrity::OtherDefinition => InputError::new(
                "has packets whose CRC fits another definition of it, which are left out",
                "give its sender's XML with --dialect",
            ),
            _ => InputError::new("has packets with a bad CRC, which are left out", ""),
        };
        self.doubts.raise(reach, note, batch);
    }

    /// Takes the messages that have been too few for a rhythm as occasional ones.
    pub fn finish(&mut self, dialect: &Dialect, duration: Time, out: &mut Output) {
        let mut scarce = Vec::new();
        for (&id, channel) in &self.channels {
            let instances = channel.instances.values();
            let few = instances.filter(|one| (one.packets as Time) < duration / SLOWEST_RHYTHM);
            let streams = few.flat_map(|instance| &instance.streams);
            let wanted = streams.filter(|stream| stream.is_wanted);
            scarce.extend(wanted.map(|stream| (id, stream.event)));
        }
        for (id, event) in scarce {
            if let Some(message) = dialect.message(id) {
                let name = out.catalog.event_name(event);
                self.watch(name, &message.name, true, out.batch);
            }
        }
    }
}
