//! Decodes messages into records. A *stream* is one message from one sender.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::database::{Database, Match};
use super::dbc::{Message, Protocol, Timing};
use super::j1939::{Address, FAST_PACKET_GROUPS};
use super::plan::Plan;
use super::schedule::Schedule;
use super::senders::{AskedEvents, Qualifiers, Sender};
use super::signal::{Payload, Reading};
use crate::model::{Batch, Catalog, Description, DoubtScope, InputError, Time};
use crate::wording::list_names;

const MAX_STREAMS: usize = 100_000;
/// The most bytes in a frame that is not CAN FD.
const CLASSIC_BYTES: usize = 8;
/// The lengths that a CAN FD frame is padded to.
const FD_LENGTHS: [usize; 7] = [12, 16, 20, 24, 32, 48, 64];

/// A stream's index.
pub(super) type StreamId = usize;

struct Stream {
    message: usize,
    /// The indices of its plans, one for each of its names.
    plans: SmallVec<[usize; 2]>,
    /// Whether any of its signals is wanted.
    reads_payload: bool,
    /// The longest frame that padding can explain.
    padded_length: usize,
}

/// The streams that share a name.
struct Name {
    first: Sender,
    is_mixed: bool,
}

/// What may be amiss with a message's frames.
#[derive(Clone, Copy, Default)]
struct Irregularities {
    is_short: bool,
    is_long: bool,
    has_broken_transfer: bool,
}

/// All the streams of a log.
pub(super) struct Streams {
    pub database: Database,
    pub schedule: Schedule,
    streams: Vec<Stream>,
    /// Each stream by its bus, its message and its addresses.
    ids: HashMap<(String, usize, Option<Address>), StreamId>,
    plans: Vec<Plan>,
    /// Each plan's index by its name and its message.
    plan_indices: HashMap<(String, usize), usize>,
    names: HashMap<String, Name>,
    asked: AskedEvents,
    /// The messages that have been doubted because another fits their frames as well.
    rivals: HashSet<usize>,
    /// For each file, whether a frame has been one of its messages.
    is_file_used: Vec<bool>,
    /// The files that were taken for J1939 without saying so, where that made a difference.
    hinted_files: BTreeSet<usize>,
    /// What has been amiss with each message.
    irregularities: Vec<Irregularities>,
    has_doubted_long_messages: bool,
    payload: Payload,
}

impl Streams {
    pub fn new(database: Database) -> Streams {
        Streams {
            schedule: Schedule::default(),
            streams: Vec::new(),
            ids: HashMap::default(),
            plans: Vec::new(),
            plan_indices: HashMap::default(),
            names: HashMap::default(),
            asked: AskedEvents::default(),
            rivals: HashSet::default(),
            is_file_used: vec![false; database.files.len()],
            hinted_files: BTreeSet::new(),
            irregularities: vec![Irregularities::default(); database.messages.len()],
            has_doubted_long_messages: false,
            payload: Payload::default(),
            database,
        }
    }

    /// Call it before the first frame.
    pub fn start(&mut self, catalog: &Catalog, batch: &mut Batch) {
        self.asked = AskedEvents::of(catalog);
        batch.notes.append(&mut self.database.notes);
    }

    #[inline]
    pub fn message(&self, stream: StreamId) -> &Message {
        &self.database.messages[self.streams[stream].message]
    }

    /// Returns true if the stream's classic frames are the parts of NMEA 2000 fast packets.
    pub fn has_fast_packets(&self, stream: StreamId) -> bool {
        let message = self.message(stream);
        message.is_j1939()
            && message.length > CLASSIC_BYTES
            && FAST_PACKET_GROUPS.contains(&Address::of_id(message.id).pgn)
    }

    /// Returns the stream of a message on this bus and with these addresses, which it may add.
    pub fn open(
        &mut self,
        found: Match,
        bus: &str,
        address: Address,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<StreamId, InputError> {
        self.doubt_rivals(&found, catalog, batch);
        let message = &self.database.messages[found.message];
        let address = message.is_j1939().then_some(address);
        let key = (bus.to_owned(), found.message, address);
        if let Some(&stream) = self.ids.get(&key) {
            return Ok(stream);
        }
        if self.streams.len() == MAX_STREAMS {
            return Err(InputError::new(
                format!("there are more than {MAX_STREAMS} pairs of a message and its sender"),
                "check that the DBC is for this bus",
            ));
        }
        let file = self.database.file_of(found.message);
        if message.protocol == Protocol::HintedJ1939 && address != Some(Address::of_id(message.id))
        {
            self.hinted_files.insert(file);
        }
        self.schedule.add(match message.timing {
            Timing::Cyclic(cycle) => Some(cycle),
            Timing::OnEvent | Timing::Unstated => None,
        });
        let padded_length = padded_length(message);
        let sender = Sender {
            bus: bus.to_owned(),
            address,
        };
        self.use_file(file, catalog);
        let mut plans = SmallVec::new();
        for qualifiers in sender.qualifiers() {
            plans.extend(self.plan(found.message, &sender, qualifiers, catalog, batch)?);
        }
        self.streams.push(Stream {
            message: found.message,
            reads_payload: plans
                .iter()
                .any(|&plan: &usize| self.plans[plan].reads_payload()),
            plans,
            padded_length,
        });
        self.ids.insert(key, self.streams.len() - 1);
        Ok(self.streams.len() - 1)
    }

    /// Lists a file's messages as recorded. That waits for a frame that fits the file, so that a
    /// DBC for another bus cannot show that a message never came.
    fn use_file(&mut self, file: usize, catalog: &mut Catalog) {
        if !std::mem::replace(&mut self.is_file_used[file], true) {
            let messages = &self.database.messages[self.database.files[file].messages.clone()];
            catalog.describe(Description {
                recorded_events: Some(
                    messages
                        .iter()
                        .map(|message| message.name.clone())
                        .collect(),
                ),
                ..Description::default()
            });
        }
    }

    /// Returns the plan for one of a new stream's names, unless that name is not asked for.
    fn plan(
        &mut self,
        index: usize,
        sender: &Sender,
        qualifiers: Qualifiers,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Option<usize>, InputError> {
        let message = &self.database.messages[index];
        let name = sender.name(&message.name, qualifiers);
        if qualifiers != Qualifiers::default() && !self.asked.has(&name, catalog) {
            return Ok(None);
        }
        let plan = *self
            .plan_indices
            .entry((name.clone(), index))
            .or_insert(self.plans.len());
        if plan == self.plans.len() {
            self.plans.push(Plan::new(&name, message, catalog, batch)?);
        }
        match self.names.get_mut(&name) {
            Some(known) if known.is_mixed => {}
            Some(known) => {
                known.is_mixed = true;
                if catalog.wants_records_of(self.plans[plan].event) {
                    batch
                        .notes
                        .push(known.first.mixed_with(sender, &message.name, qualifiers));
                }
            }
            None => {
                let first = sender.clone();
                self.names.insert(
                    name,
                    Name {
                        first,
                        is_mixed: false,
                    },
                );
            }
        }
        Ok(Some(plan))
    }

    /// Doubts every message that a frame could be, if there are several.
    fn doubt_rivals(&mut self, found: &Match, catalog: &Catalog, batch: &mut Batch) {
        let Some(&rival) = found.rivals.last() else {
            return;
        };
        let database = &self.database;
        let [chosen, rival] = [found.message, rival].map(|index| {
            let file = &database.files[database.file_of(index)];
            format!("`{}` in {}", database.messages[index].name, file.name)
        });
        let doubt = InputError::new(
            format!("frames that are read as {chosen} fit {rival} as well"),
            "remove one of them, or give each DBC its bus, as in --dbc can1=FILE",
        );
        let all = found.rivals.iter().chain([&found.message]);
        let new = all.filter(|&&index| self.rivals.insert(index));
        let names: BTreeSet<&str> = new.map(|&index| &*database.messages[index].name).collect();
        for name in names {
            let events = self.asked.ending_in(name, catalog);
            let doubts = events.map(|event| doubt.clone().concerning(DoubtScope::Records(event)));
            batch.notes.extend(doubts);
        }
    }

    /// Doubts the events of all J1939 messages that take several frames, once one may be missing.
    #[cold]
    pub fn doubt_long_messages(&mut self, catalog: &Catalog, batch: &mut Batch) {
        const FRAME_BYTES: usize = 8;
        if std::mem::replace(&mut self.has_doubted_long_messages, true) {
            return;
        }
        let messages = self.database.messages.iter();
        let long = messages.filter(|message| message.is_j1939() && message.length > FRAME_BYTES);
        for event in long.flat_map(|message| self.asked.ending_in(&message.name, catalog)) {
            let doubt = InputError::new(
                format!("a transfer lacks its announcement, and may have been `{event}`"),
                "",
            );
            batch
                .notes
                .push(doubt.concerning(DoubtScope::Records(event)));
        }
    }

    /// Appends the records of a message that came in one frame.
    #[inline]
    pub fn write_frame(
        &mut self,
        id: StreamId,
        time: Time,
        data: &[u8],
        catalog: &Catalog,
        batch: &mut Batch,
    ) {
        let is_short = self.write(id, time, data, catalog, batch);
        let stream = &self.streams[id];
        let is_long = stream.reads_payload && data.len() > stream.padded_length;
        if is_short || is_long {
            let irregularities = &mut self.irregularities[stream.message];
            irregularities.is_short |= is_short;
            irregularities.is_long |= is_long;
        }
    }

    /// Appends the records of a message that was put together from several frames.
    pub fn write_transfer(
        &mut self,
        id: StreamId,
        time: Time,
        data: &[u8],
        catalog: &Catalog,
        batch: &mut Batch,
    ) {
        let is_short = self.write(id, time, data, catalog, batch);
        self.irregularities[self.streams[id].message].is_short |= is_short;
    }

    /// Appends the records of a message of which a part is missing. All its signals are unknown.
    pub fn write_broken(&mut self, id: StreamId, time: Time, catalog: &Catalog, batch: &mut Batch) {
        let is_wanted = self.write(id, time, &[], catalog, batch);
        self.irregularities[self.streams[id].message].has_broken_transfer |= is_wanted;
    }

    /// Returns true if the data ends before a wanted signal.
    #[inline]
    fn write(
        &mut self,
        id: StreamId,
        time: Time,
        data: &[u8],
        catalog: &Catalog,
        batch: &mut Batch,
    ) -> bool {
        let stream = &self.streams[id];
        let message = &self.database.messages[stream.message];
        if stream.reads_payload {
            self.payload.set(data);
        }
        let mut is_cut_off = false;
        for &plan in &stream.plans {
            is_cut_off |= self.plans[plan].write(time, message, &self.payload, catalog, batch);
        }
        is_cut_off
    }

    /// Returns the index of the first signal that is outside its range in this data.
    pub fn find_out_of_range(&mut self, id: StreamId, data: &[u8]) -> Option<usize> {
        self.payload.set(data);
        self.message(id).signals.iter().position(|signal| {
            signal.range.is_some()
                && signal.error.is_none()
                && matches!(signal.read(&self.payload), Reading::Raw(raw) if signal.is_out_of_range(raw))
        })
    }

    /// Adds the notes about the whole log. `buses` are those that it has.
    pub fn finish(&mut self, buses: &[&str], batch: &mut Batch) {
        batch.notes.append(&mut self.database.notes);
        for (index, file) in self.database.files.iter().enumerate() {
            let name = &file.name;
            if self.hinted_files.contains(&index) {
                let note = format!("{name} is taken for J1939, as its ids end in the address 0xFE");
                batch.notes.push(InputError::new(
                    note,
                    r#"if it is not, state its `ProtocolType`"#,
                ));
            }
            batch.notes.extend(match file.bus.as_deref() {
                _ if self.is_file_used[index] => None,
                Some(bus) if !buses.is_empty() && !buses.contains(&bus) => Some(InputError::new(
                    format!("{name} is for the bus `{bus}`, which the log lacks"),
                    format!("it has {}", list_names(buses.iter().copied())),
                )),
                _ => Some(InputError::new(
                    format!("no frame is a message of {name}"),
                    "check that it is the DBC for this log",
                )),
            });
        }
        let check_dbc = "check that the DBC is for this version of the network";
        batch
            .notes
            .extend(self.list(|message| message.is_short).map(|names| {
                let note = format!(
                    "frames of {names} are too short for some signals, which are unknown there"
                );
                InputError::new(note, check_dbc)
            }));
        batch
            .notes
            .extend(self.list(|message| message.is_long).map(|names| {
                InputError::new(
                    format!("frames of {names} are longer than the DBC says"),
                    check_dbc,
                )
            }));
        batch.notes.extend(
            self.list(|message| message.has_broken_transfer)
                .map(|names| {
                    let note = format!(
                        "transfers of {names} lack a frame, so the signals are unknown there"
                    );
                    InputError::new(note, "")
                }),
        );
    }

    /// Lists the messages that have had an irregularity, if there are any.
    fn list(&self, has: impl Fn(&Irregularities) -> bool) -> Option<String> {
        let messages = self.database.messages.iter().zip(&self.irregularities);
        let names: BTreeSet<&str> = messages
            .filter(|(_, irregularities)| has(irregularities))
            .map(|(message, _)| &*message.name)
            .collect();
        (!names.is_empty()).then(|| list_names(names))
    }
}

/// Returns the length of a frame that holds the message, and no more than the usual padding.
fn padded_length(message: &Message) -> usize {
    match message.length {
        ..=CLASSIC_BYTES if message.is_j1939() => CLASSIC_BYTES,
        length @ ..=CLASSIC_BYTES => length,
        length => FD_LENGTHS
            .into_iter()
            .find(|&padded| padded >= length)
            .unwrap_or(length),
    }
}
