//! CAN frames, whatever log carries them.
//!
//! `dbc` reads the files that say what frames mean, and the `database` finds a frame's message in
//! them, by its id or by the conventions of `j1939`. `routes` remembers the answer for each id.
//! `transport` puts together the messages that take several frames.
//!
//! `streams` then makes records of the messages. Each name that `senders` gives a message has a
//! `plan` of the wanted `signal`s. `frame_events` writes the frames themselves, with what the
//! `schedule` knows of their timing.

mod database;
mod dbc;
mod frame_events;
mod j1939;
mod plan;
mod routes;
mod schedule;
mod senders;
mod signal;
mod streams;
mod transport;

use database::Database;
use dbc::Timing;
use frame_events::{Field, Findings, FrameWriter, ReportWriter};
use routes::{Role, Routes};
use streams::{StreamId, Streams};
use transport::Transport;

use crate::model::{Batch, Catalog, InputError, Time};
use crate::parse::InputOptions;

/// A data frame or a remote frame.
pub(crate) struct Frame<'a> {
    /// The bus as the log names it, such as `1` or `can0`.
    pub bus: &'a str,
    /// The identifier, without any flag.
    pub id: u32,
    pub is_extended: bool,
    pub is_remote: bool,
    pub is_fd: bool,
    /// Whether the logger sent it.
    pub is_sent: bool,
    pub data: &'a [u8],
}

/// What a controller reports of its bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BusState {
    Active,
    Warning,
    Passive,
    Off,
}

/// What became of a frame.
#[derive(Default)]
struct Outcome<'a> {
    /// The message that the frame is, ends, or is a part of.
    stream: Option<StreamId>,
    /// That message's bytes, if it is now whole and has had its record.
    data: Option<&'a [u8]>,
    /// Whether it came in this one frame.
    is_single: bool,
}

/// Turns frames into records. Each method appends its rows to `batch` at the given time, in the
/// order of the calls, and each row has one event.
pub(crate) struct FrameDecoder {
    streams: Streams,
    routes: Routes,
    transport: Transport,
    /// It is there once a frame has come.
    frames: Option<FrameWriter>,
    error_frames: ReportWriter,
    bus_states: ReportWriter,
    has_started: bool,
}

impl FrameDecoder {
    /// Reads the DBC files among the options.
    pub fn new(options: &InputOptions) -> Result<FrameDecoder, InputError> {
        Ok(FrameDecoder {
            streams: Streams::new(Database::load(options)?),
            routes: Routes::default(),
            transport: Transport::new(),
            frames: None,
            error_frames: ReportWriter::ERROR_FRAMES,
            bus_states: ReportWriter::BUS_STATES,
            has_started: false,
        })
    }

    fn start(&mut self, catalog: &mut Catalog, batch: &mut Batch) {
        if !std::mem::replace(&mut self.has_started, true) {
            catalog.describe(frame_events::describe_any_log());
            self.streams.start(catalog, batch);
        }
    }

    /// Appends the record of the frame's message, if it completes one. The frame has a record of
    /// its own if that is wanted, or if it would otherwise have none.
    pub fn frame(
        &mut self,
        time: Time,
        frame: &Frame,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let frames = match &mut self.frames {
            Some(frames) => frames,
            None => {
                self.start(catalog, batch);
                self.frames.insert(FrameWriter::new(catalog)?)
            }
        };
        frames.see_data(frame.data, catalog)?;
        let streams = &mut self.streams;
        let outcome = if frame.is_remote || streams.database.files.is_empty() {
            Outcome::default()
        } else {
            let (routes, transport) = (&mut self.routes, &mut self.transport);
            decode(time, frame, routes, transport, streams, catalog, batch)?
        };
        if frames.is_wanted {
            let findings = examine(time, &outcome, frames, streams);
            frames.write(time, frame, &findings, batch);
        } else if outcome.data.is_none() {
            frames.write_bare(time, batch);
        }
        write_broken(time, &mut self.transport, streams, catalog, batch);
        Ok(())
    }

    /// `kind` is a lower-case word such as `stuff`, `crc` or `ack`, or is empty if the log has none.
    pub fn error_frame(
        &mut self,
        time: Time,
        bus: &str,
        kind: &str,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        self.start(catalog, batch);
        self.error_frames.write(time, bus, kind, catalog, batch)
    }

    pub fn bus_state(
        &mut self,
        time: Time,
        bus: &str,
        state: BusState,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        self.start(catalog, batch);
        self.bus_states
            .write(time, bus, state.name(), catalog, batch)
    }

    /// Drops the messages that were being put together, since frames were lost. The caller reports
    /// the loss.
    pub fn lose_frames(&mut self) {
        self.transport = Transport::new();
        self.streams.schedule.interrupt();
    }

    /// Adds the notes and doubts that are due at the end of the log.
    pub fn finish(&mut self, _catalog: &mut Catalog, batch: &mut Batch) {
        if self.streams.database.files.is_empty()
            && self.frames.as_ref().is_some_and(|frames| !frames.is_wanted)
        {
            batch.notes.push(InputError::new(
                "its CAN frames have no signals without a DBC",
                "give one with --dbc",
            ));
        }
        self.streams.finish(&self.routes.bus_keys(), batch);
    }
}

/// Appends the records of the messages that a data frame is or completes.
#[inline]
fn decode<'a>(
    time: Time,
    frame: &Frame<'a>,
    routes: &mut Routes,
    transport: &'a mut Transport,
    streams: &mut Streams,
    catalog: &mut Catalog,
    batch: &mut Batch,
) -> Result<Outcome<'a>, InputError> {
    transport.advance(time);
    write_broken(time, transport, streams, catalog, batch);
    let route = routes.find(frame, streams, catalog, batch)?;
    let mut outcome = Outcome {
        stream: route.stream,
        ..Outcome::default()
    };
    let whole = match (route.role, route.stream) {
        (Role::FastPacket, Some(stream)) if !frame.is_fd => {
            transport.fast_packet(time, stream, frame.data)
        }
        (role, stream) => {
            // A DBC may define the frames of the transport itself, too.
            if let Some(stream) = stream {
                streams.write_frame(stream, time, frame.data, catalog, batch);
                outcome.data = Some(frame.data);
                outcome.is_single = true;
            }
            match role {
                Role::Packet => transport.packet(time, route.connection(frame), frame.data),
                Role::Control => {
                    let announced = routes.find_announced(route, frame, streams, catalog, batch)?;
                    transport.control(time, route.connection(frame), frame.data, announced);
                    None
                }
                Role::Single | Role::FastPacket => None,
            }
        }
    };
    let Some(whole) = whole else {
        return Ok(outcome);
    };
    streams.write_transfer(whole.stream, time, whole.data, catalog, batch);
    Ok(Outcome {
        stream: Some(whole.stream),
        data: Some(whole.data),
        is_single: false,
    })
}

/// Appends a record of unknown values for each transfer that has broken.
#[inline]
fn write_broken(
    time: Time,
    transport: &mut Transport,
    streams: &mut Streams,
    catalog: &Catalog,
    batch: &mut Batch,
) {
    if std::mem::take(&mut transport.has_missed_announcement) {
        streams.doubt_long_messages(catalog, batch);
    }
    while let Some(stream) = transport.broken.pop() {
        streams.write_broken(stream, time, catalog, batch);
    }
}

/// Holds a frame against its DBC, as far as the wanted fields need.
fn examine<'a>(
    time: Time,
    outcome: &Outcome,
    frames: &FrameWriter,
    streams: &'a mut Streams,
) -> Findings<'a> {
    let mut findings = Findings::default();
    streams.schedule.resume(time);
    let wants_overdue = frames.wants(Field::Overdue) || frames.wants(Field::OverdueCycles);
    let overdue = wants_overdue.then(|| streams.schedule.most_overdue(time));
    let mut out_of_range = None;
    if let Some((stream, data)) = outcome.stream.zip(outcome.data) {
        findings.period = streams.schedule.arrive(stream, time);
        findings.is_too_short = outcome.is_single && data.len() < streams.message(stream).length;
        if frames.wants(Field::OutOfRange) {
            out_of_range = streams.find_out_of_range(stream, data);
        }
    }
    if let Some(overdue) = overdue.flatten() {
        findings.overdue = &streams.message(overdue.stream).name;
        findings.overdue_cycles = overdue.cycles;
    }
    if let Some(stream) = outcome.stream {
        let message = streams.message(stream);
        findings.message = &message.name;
        findings.out_of_range = out_of_range.map_or("", |index| &message.signals[index].name);
        if let Timing::Cyclic(cycle) = message.timing {
            findings.cycle_time = cycle;
        }
    }
    findings
}
