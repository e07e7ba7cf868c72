//! What each message adds to the run.

use compact_str::CompactString;

use super::clock::{Clock, TimeSource};
use super::definitions::{Definitions, Role, TypeIndex};
use super::framing::{Framing, Message};
use super::status::{Dropped, Status, Update, read_parameter};
use super::topics::{self, PARAMETER_CHANGE, PARAMETERS, Registry, TypeTopics, VEHICLE};
use crate::model::time::SECOND;
use crate::model::{
    Batch, Catalog, DoubtScope, Event, EventId, Gap, InputError, Time, Value, format_time,
};
use crate::order::{NO_TIME, TimeOrigin, Timeline};
use crate::parse::InputOptions;
use crate::wording::counted;

/// How late a message may be, unless the user says otherwise. Messages are written within
/// milliseconds of their time, but a gap is known only at its end, which can take 10 s.
const LATENESS: Time = 15 * SECOND;

/// Turns messages into records on a timeline.
pub(super) struct Records {
    pub timeline: Timeline,
    pub status: Status,
    options: InputOptions,
    clock: Clock,
    first_parameters: Vec<(CompactString, Value)>,
    /// The topics of each type that has had a message.
    types: Vec<Option<TypeTopics>>,
    /// The latest time of any message so far.
    latest: Time,
    /// Whether an arming waits for a message with a time.
    is_arming_due: bool,
    has_vehicle: bool,
    has_time_field: bool,
    /// The events of our own that have had a record without a time.
    untimed_changes: Vec<&'static str>,
}

/// Where records, and what is said about them, go.
pub(super) struct Output<'a> {
    pub catalog: &'a mut Catalog,
    pub batch: &'a mut Batch,
}

impl Records {
    pub fn new(options: &InputOptions) -> Records {
        let options = InputOptions {
            max_lateness: options.max_lateness.or(Some(LATENESS)),
            ..options.clone()
        };
        Records {
            timeline: Timeline::new(TimeOrigin::Publishers, &options),
            status: Status::default(),
            options,
            clock: Clock::Boot,
            first_parameters: Vec::new(),
            types: Vec::new(),
            latest: 0,
            is_arming_due: false,
            has_vehicle: false,
            has_time_field: false,
            untimed_changes: Vec::new(),
        }
    }

    pub fn options(&self) -> &InputOptions {
        &self.options
    }

    /// Takes what the survey has found: the clock, and the first value of each parameter.
    pub fn begin(&mut self, clock: Clock, parameters: Vec<(CompactString, Value)>) {
        self.clock = clock;
        self.first_parameters = parameters;
    }

    /// Adds what holds from the log's start. It waits for the first message, so that a log of
    /// definitions alone has no records.
    fn add_opening(
        &mut self,
        definitions: &Definitions,
        catalog: &mut Catalog,
    ) -> Result<(), InputError> {
        catalog.describe(topics::describe_log(definitions));
        self.name_vehicle(definitions, catalog)?;
        let parameters = std::mem::take(&mut self.first_parameters);
        for (name, value) in &parameters {
            self.status.set_parameter(name, value)?;
        }
        let armed = ("armed", Value::Bool(self.status.is_armed()));
        self.add_record(NO_TIME, VEHICLE, [armed], catalog)?;
        if parameters.is_empty() {
            return Ok(());
        }
        self.add_record(NO_TIME, PARAMETERS, parameters, catalog)
    }

    /// Returns a note if the user named a time field that no message has.
    pub fn unused_time_field(&self) -> Option<InputError> {
        let field = self.options.time_field.as_ref()?;
        let message = format!("no message has the time field `{field}`, so the usual one is used");
        (!self.has_time_field).then(|| InputError::new(message, "check --time-field"))
    }

    /// Adds a message's record, and returns false if the message is damaged.
    #[inline]
    pub fn add<F: Framing>(
        &mut self,
        index: TypeIndex,
        message: &Message<F>,
        definitions: &Definitions,
        out: &mut Output,
    ) -> Result<bool, InputError> {
        let topics = match self.types.get_mut(index) {
            Some(Some(topics)) => topics,
            _ => {
                if self.types.is_empty() {
                    self.add_opening(definitions, out.catalog)?;
                }
                self.add_type(index, definitions);
                self.types[index].as_mut().expect("it was just added")
            }
        };
        let Some(time) = topics.time_source.time_of(message) else {
            return Ok(false);
        };
        let registry = Registry {
            definitions,
            catalog: out.catalog,
            notes: &mut out.batch.notes,
        };
        let topic = topics.topic_of(index, message, registry);
        let Some(topic) = topic.map_err(|error| message.framing.locate(error))? else {
            return Ok(false);
        };

        self.latest = self.latest.max(time);
        let row = self.timeline.push_row(time, message.bytes.len());
        let incoming = &mut self.timeline.incoming;
        let name = topic.event;
        incoming.events.push(Event { row, name });
        for &(signal, field) in &topic.fields {
            incoming.column_mut(signal).push(row, message.read(field));
        }
        for wanted in &topic.labelled {
            let read = wanted
                .labels
                .read(message, wanted.field, definitions.vehicle);
            for (signal, value) in [(wanted.number, read.number), (wanted.label, read.label)] {
                if let Some(signal) = signal {
                    incoming.column_mut(signal).push(row, value);
                }
            }
        }
        if self.is_arming_due && time != NO_TIME {
            self.add_arming(true, time, out)?;
        }
        if definitions.role(index) != Role::None {
            self.add_meaning(index, message, time, name, definitions, out)?;
        }
        Ok(true)
    }

    /// Adds what a message means beyond its own record, which has this time and this event.
    fn add_meaning<F: Framing>(
        &mut self,
        index: TypeIndex,
        message: &Message<F>,
        time: Time,
        event: EventId,
        definitions: &Definitions,
        out: &mut Output,
    ) -> Result<(), InputError> {
        match definitions.role(index) {
            Role::Banner => self.name_vehicle(definitions, out.catalog)?,
            Role::Parameter => self.add_parameter(message, time, out)?,
            Role::Arming => {
                if let Some(is_armed) = self.status.see_arming(message) {
                    self.add_arming(is_armed, time, out)?;
                }
            }
            Role::Drops => {
                let time = if time == NO_TIME { self.latest } else { time };
                if let Some(dropped) = self.status.see_drops(message, time) {
                    self.add_dropout(message.framing, dropped, time, event, out)?;
                    // A gap leaves every signal unknown, but the vehicle cannot have changed.
                    self.has_vehicle = false;
                } else if message.layout.name == "DSF" {
                    self.name_vehicle(definitions, out.catalog)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    #[cold]
    fn add_type(&mut self, index: TypeIndex, definitions: &Definitions) {
        let layout = definitions.layout(index);
        let chosen = TimeSource::chosen(layout, &self.options);
        self.has_time_field |= chosen.is_some();
        let time_source = chosen.unwrap_or_else(|| TimeSource::new(index, layout, self.clock));
        let topics = TypeTopics::new(time_source, definitions.instance_field(index));
        let length = self.types.len().max(index + 1);
        self.types.resize_with(length, || None);
        self.types[index] = Some(topics);
    }

    /// Takes up an instance field that is marked only after the type has had messages, and returns
    /// the doubt about those.
    pub fn update_instances(
        &mut self,
        index: TypeIndex,
        definitions: &Definitions,
    ) -> Option<InputError> {
        let topics = self.types.get_mut(index)?.as_mut()?;
        let field = definitions.instance_field(index);
        if std::mem::replace(&mut topics.instance_field, field) == field {
            return None;
        }
        let name = &definitions.layout(index).name;
        let message = format!(
            "the instances of `{name}` are marked only here, so its earlier messages may mix them"
        );
        Some(InputError::new(message, "").concerning(DoubtScope::Records(name.clone())))
    }

    #[cold]
    fn name_vehicle(
        &mut self,
        definitions: &Definitions,
        catalog: &mut Catalog,
    ) -> Result<(), InputError> {
        let Some(vehicle) = definitions.vehicle.filter(|_| !self.has_vehicle) else {
            return Ok(());
        };
        self.has_vehicle = true;
        let field = ("type", Value::Text(vehicle.name.into()));
        self.add_record(NO_TIME, VEHICLE, [field], catalog)
    }

    #[cold]
    fn add_parameter<F: Framing>(
        &mut self,
        message: &Message<F>,
        time: Time,
        out: &mut Output,
    ) -> Result<(), InputError> {
        let Some((name, value)) = read_parameter(message) else {
            return Ok(());
        };
        let update = self.status.set_parameter(&name, &value)?;
        if update != Update::Repeated {
            self.add_record(time, PARAMETERS, [(&name, value.clone())], out.catalog)?;
        }
        if update != Update::Changed {
            return Ok(());
        }
        let change = [("name", Value::Text(name)), ("value", value)];
        self.add_change(time, PARAMETER_CHANGE, change, out)
    }

    /// Adds the state of arming. Logging pauses while the vehicle is disarmed, so an arming without
    /// a time belongs with the next message that has one, and a disarming with the last.
    #[cold]
    fn add_arming(
        &mut self,
        is_armed: bool,
        time: Time,
        out: &mut Output,
    ) -> Result<(), InputError> {
        let field = [("armed", Value::Bool(is_armed))];
        let is_among_timed = time == NO_TIME && matches!(self.clock, Clock::Boot);
        self.is_arming_due = is_among_timed && is_armed;
        if !is_among_timed {
            self.add_change(time, VEHICLE, field, out)
        } else if is_armed {
            Ok(())
        } else {
            self.add_record(time, VEHICLE, field, out.catalog)
        }
    }

    /// Adds a record at the time of the message that it is made of, which may have none.
    #[cold]
    fn add_change(
        &mut self,
        time: Time,
        event: &'static str,
        fields: impl IntoIterator<Item = (&'static str, Value)>,
        out: &mut Output,
    ) -> Result<(), InputError> {
        self.add_record(time, event, fields, out.catalog)?;
        if time == NO_TIME && !self.untimed_changes.contains(&event) {
            self.untimed_changes.push(event);
            let id = out.catalog.see_event(event.as_bytes())?;
            if out.catalog.wants_records_of(id) {
                out.batch.notes.push(topics::borrowed_times(event));
            }
        }
        Ok(())
    }

    /// Adds a gap from one report of dropped messages to the next. `event` is that of the reports.
    #[cold]
    fn add_dropout(
        &mut self,
        framing: &impl Framing,
        dropped: Dropped,
        until: Time,
        event: EventId,
        out: &mut Output,
    ) -> Result<(), InputError> {
        // The gap begins in the past, and the records since then must still be waiting.
        let lateness = self.options.max_lateness.unwrap_or(LATENESS);
        if dropped.since < until && self.latest - dropped.since < lateness.saturating_sub(SECOND) {
            let row = self.timeline.push_row(dropped.since, 0);
            let incoming = &mut self.timeline.incoming;
            incoming.events.push(Event { row, name: event });
            let until = until - dropped.since;
            incoming.gaps.push(Gap { row, until });
            return Ok(());
        }
        let message = format!(
            "the logger has dropped {} since {}",
            counted(dropped.count, "message"),
            format_time(dropped.since)
        );
        let loss = framing.locate(InputError::new(message, ""));
        self.timeline.settle(false, out.catalog, out.batch)?;
        out.batch.losses.push(loss.after(Some(dropped.since)));
        Ok(())
    }

    /// Adds a record that is made of other messages, and so takes no bytes of the input.
    fn add_record(
        &mut self,
        time: Time,
        event: &str,
        fields: impl IntoIterator<Item = (impl AsRef<str>, Value)>,
        catalog: &mut Catalog,
    ) -> Result<(), InputError> {
        let name = catalog.see_event(event.as_bytes())?;
        let row = self.timeline.push_row(time, 0);
        self.timeline.incoming.events.push(Event { row, name });
        for (field, value) in fields {
            if let Some(signal) = catalog.see_field(Some(name), field.as_ref())? {
                self.timeline.incoming.column_mut(signal).push(row, value);
            }
        }
        Ok(())
    }
}
