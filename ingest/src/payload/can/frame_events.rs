//! The events that every CAN log has, with or without a DBC: `frame`, `error_frame` and
//! `bus_state`.

use super::{BusState, Frame};
use crate::model::time::SECOND;
use crate::model::{
    Batch, Catalog, Description, Event, EventId, InputError, LENGTH_MARKER, SignalId, Time, Value,
};

const FRAME: &str = "frame";
const ERROR_FRAME: &str = "error_frame";
const BUS_STATE: &str = "bus_state";
pub(super) const OWN_EVENTS: [&str; 3] = [FRAME, ERROR_FRAME, BUS_STATE];
/// The names of the states, in the order of [`BusState`].
const STATES: [&str; 4] = ["active", "warning", "passive", "off"];

/// A field of `frame`, other than a byte of its data.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Bus,
    Id,
    Extended,
    Remote,
    Fd,
    Sent,
    Length,
    Message,
    CycleTime,
    Period,
    OutOfRange,
    TooShort,
    Overdue,
    OverdueCycles,
}

const FIELDS: [(&str, Field); 14] = [
    ("bus", Field::Bus),
    ("id", Field::Id),
    ("extended", Field::Extended),
    ("remote", Field::Remote),
    ("fd", Field::Fd),
    ("sent", Field::Sent),
    ("length", Field::Length),
    ("message", Field::Message),
    ("cycle_time", Field::CycleTime),
    ("period", Field::Period),
    ("out_of_range", Field::OutOfRange),
    ("too_short", Field::TooShort),
    ("overdue", Field::Overdue),
    ("overdue_cycles", Field::OverdueCycles),
];

/// What the DBC makes of a frame. The default is that of a frame that it does not know.
#[derive(Default)]
pub(super) struct Findings<'a> {
    pub message: &'a str,
    pub cycle_time: Time,
    pub period: Time,
    /// The first signal that is outside its range.
    pub out_of_range: &'a str,
    pub is_too_short: bool,
    /// The cyclic message that is the latest, which need not be this one.
    pub overdue: &'a str,
    pub overdue_cycles: f64,
}

/// Returns what holds for every CAN log.
pub(super) fn describe_any_log() -> Description {
    let events = OWN_EVENTS.map(str::to_owned).to_vec();
    let in_seconds = |field| (format!("{FRAME}.{field}"), "s".to_owned());
    let states = STATES.map(str::to_owned).to_vec();
    Description {
        on_change: events.clone(),
        recorded_events: Some(events),
        units: ["cycle_time", "period"].map(in_seconds).into(),
        levels: [(format!("{BUS_STATE}.state"), states)].into(),
        ..Description::default()
    }
}

/// Writes the records of `frame`.
pub(super) struct FrameWriter {
    event: EventId,
    /// Whether the event or any of its fields is wanted.
    pub is_wanted: bool,
    fields: Vec<(Field, SignalId)>,
    /// The wanted bytes of the data, each with its index, in order.
    bytes: Vec<(usize, SignalId)>,
    /// The length of the longest data so far, all of whose bytes are registered.
    longest: usize,
}

impl FrameWriter {
    pub fn new(catalog: &mut Catalog) -> Result<FrameWriter, InputError> {
        let event = catalog.see_event(FRAME.as_bytes())?;
        let data_length = format!("data.{LENGTH_MARKER}");
        let mut fields = Vec::new();
        for (name, field) in FIELDS.into_iter().chain([(&*data_length, Field::Length)]) {
            fields.extend(catalog.see_field(Some(event), name)?.map(|id| (field, id)));
        }
        Ok(FrameWriter {
            event,
            is_wanted: catalog.wants_records_of(event),
            fields,
            bytes: Vec::new(),
            longest: 0,
        })
    }

    pub fn wants(&self, field: Field) -> bool {
        self.fields.iter().any(|(wanted, _)| *wanted == field)
    }

    /// Appends a record without its fields, and returns its row.
    #[inline]
    pub fn write_bare(&self, time: Time, batch: &mut Batch) -> u32 {
        let row = batch.push_row(time);
        batch.events.push(Event {
            row,
            name: self.event,
        });
        row
    }

    /// Registers the bytes of a frame that is longer than any before it.
    #[inline]
    pub fn see_data(&mut self, data: &[u8], catalog: &mut Catalog) -> Result<(), InputError> {
        while self.longest < data.len() {
            let id = catalog.see_field(Some(self.event), &format!("data[{}]", self.longest))?;
            self.bytes.extend(id.map(|id| (self.longest, id)));
            self.longest += 1;
        }
        Ok(())
    }

    pub fn write(&self, time: Time, frame: &Frame, findings: &Findings, batch: &mut Batch) {
        let row = self.write_bare(time, batch);
        let seconds = |time: Time| Value::Number(time as f64 / SECOND as f64);
        for &(field, id) in &self.fields {
            let value = match field {
                Field::Bus => Value::Text(frame.bus.into()),
                Field::Id => Value::Number(frame.id.into()),
                Field::Extended => Value::Bool(frame.is_extended),
                Field::Remote => Value::Bool(frame.is_remote),
                Field::Fd => Value::Bool(frame.is_fd),
                Field::Sent => Value::Bool(frame.is_sent),
                Field::Length => Value::Number(frame.data.len() as f64),
                Field::Message => Value::Text(findings.message.into()),
                Field::CycleTime => seconds(findings.cycle_time),
                Field::Period => seconds(findings.period),
                Field::OutOfRange => Value::Text(findings.out_of_range.into()),
                Field::TooShort => Value::Bool(findings.is_too_short),
                Field::Overdue => Value::Text(findings.overdue.into()),
                Field::OverdueCycles => Value::Number(findings.overdue_cycles),
            };
            batch.column_mut(id).push(row, value);
        }
        for &(index, id) in &self.bytes {
            let Some(&byte) = frame.data.get(index) else {
                break;
            };
            batch.column_mut(id).push_number(row, byte.into());
        }
    }
}

/// Writes the records of an event that has a bus and one other text.
pub(super) struct ReportWriter {
    name: &'static str,
    field: &'static str,
    /// The event and its two fields, once it has come.
    ids: Option<(EventId, [Option<SignalId>; 2])>,
}

impl ReportWriter {
    pub const ERROR_FRAMES: ReportWriter = ReportWriter {
        name: ERROR_FRAME,
        field: "kind",
        ids: None,
    };
    pub const BUS_STATES: ReportWriter = ReportWriter {
        name: BUS_STATE,
        field: "state",
        ids: None,
    };

    pub fn write(
        &mut self,
        time: Time,
        bus: &str,
        text: &str,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let (name, fields) = match self.ids {
            Some(ids) => ids,
            None => {
                let event = catalog.see_event(self.name.as_bytes())?;
                let bus = catalog.see_field(Some(event), "bus")?;
                let other = catalog.see_field(Some(event), self.field)?;
                *self.ids.insert((event, [bus, other]))
            }
        };
        let row = batch.push_row(time);
        batch.events.push(Event { row, name });
        for (id, text) in fields.into_iter().zip([bus, text]) {
            if let Some(id) = id {
                batch.column_mut(id).push(row, Value::Text(text.into()));
            }
        }
        Ok(())
    }
}

impl BusState {
    pub(super) fn name(self) -> &'static str {
        STATES[self as usize]
    }
}
