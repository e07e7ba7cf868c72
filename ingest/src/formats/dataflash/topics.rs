//! Names each type's messages, instance by instance, and finds which of their fields are wanted.

use compact_str::{CompactString, ToCompactString};
use foldhash::HashMap;

use super::clock::TimeSource;
use super::definitions::{Definitions, TypeIndex};
use super::framing::{Framing, Message};
use super::labels::Labels;
use super::layout::Field;
use super::vehicle::VEHICLES;
use crate::model::{
    Catalog, Description, DoubtScope, EventId, InputError, LABEL_SUFFIX, SignalId, Value,
};

/// The most instances of one type.
const MAX_INSTANCES: usize = 1024;

/// The events that the decoder makes of the vehicle's state and of parameters.
pub(super) const VEHICLE: &str = "vehicle";
pub(super) const PARAMETERS: &str = "parameters";
pub(super) const PARAMETER_CHANGE: &str = "parameter_change";
/// The types that no setting turns off, so that their absence shows that nothing happened.
const ALWAYS_LOGGED: [&str; 6] = ["ARM", "ERR", "EV", "MODE", "MSG", "PARM"];
/// The other types that are logged when something happens, so that their silence is no fault.
const ON_CHANGE: [&str; 19] = [
    "ATUN", "AUXF", "CAM", "CMD", "D16", "D32", "DFLT", "DU16", "FILE", "FNCE", "MAVC", "MISE",
    "ORGN", "RALY", "RTC", "SRTL", "STRT", "TRIG", "VER",
];

/// One instance of a type: its event, and those of its fields that the catalog wants.
pub(super) struct Topic {
    pub event: EventId,
    pub fields: Vec<(SignalId, Field)>,
    pub labelled: Vec<LabelledField>,
}

pub(super) struct LabelledField {
    pub field: Field,
    pub labels: Labels,
    pub number: Option<SignalId>,
    pub label: Option<SignalId>,
}

/// The topics of one type of message.
pub(super) struct TypeTopics {
    pub time_source: TimeSource,
    pub instance_field: Option<Field>,
    /// The topics of the instances up to 255, by their number.
    numbered: Vec<Option<Topic>>,
    /// The topics of the other instances, such as those of scripts, which have names.
    named: HashMap<CompactString, Topic>,
}

/// What registering a topic needs.
pub(super) struct Registry<'a> {
    pub definitions: &'a Definitions,
    pub catalog: &'a mut Catalog,
    pub notes: &'a mut Vec<InputError>,
}

/// Returns what holds for the whole log, given the types that it starts with.
pub(super) fn describe_log(definitions: &Definitions) -> Description {
    let own = [VEHICLE, PARAMETERS, PARAMETER_CHANGE];
    let defined = ALWAYS_LOGGED
        .into_iter()
        .filter(|name| definitions.with_name(name.as_bytes()).is_some());
    let events: Vec<_> = own.into_iter().chain(defined).map(str::to_owned).collect();
    let vehicles = VEHICLES.map(|vehicle| vehicle.name.to_owned()).to_vec();
    Description {
        on_change: events.clone(),
        // The state that a log is taken to start in gives way to what it says at that instant.
        keep_last: vec![format!("{VEHICLE}.armed")],
        recorded_events: Some(events),
        levels: [(format!("{VEHICLE}.type"), vehicles)].into(),
        ..Description::default()
    }
}

/// Returns the doubt about an event whose records take the time of those before them.
pub(super) fn borrowed_times(name: &str) -> InputError {
    let message = format!("`{name}` has no time of its own, and takes that of the message before");
    InputError::new(message, "").concerning(DoubtScope::Times(name.to_owned()))
}

impl TypeTopics {
    pub fn new(time_source: TimeSource, instance_field: Option<Field>) -> TypeTopics {
        TypeTopics {
            time_source,
            instance_field,
            numbered: Vec::new(),
            named: HashMap::default(),
        }
    }

    /// Returns the topic of a message, or `None` if its instance cannot be read.
    #[inline]
    pub fn topic_of<F: Framing>(
        &mut self,
        index: TypeIndex,
        message: &Message<F>,
        registry: Registry,
    ) -> Result<Option<&Topic>, InputError> {
        let number = match self.instance_field.map(|field| message.read(field)) {
            None => 0,
            Some(Value::Number(number)) if f64::from(number as u8) == number => number as usize,
            Some(other) => return self.named_topic(index, other, registry),
        };
        if self.numbered.get(number).is_none_or(Option::is_none) {
            let instance = (number > 0).then(|| number.to_compact_string());
            let topic = registry.register(index, instance.as_deref(), &self.time_source)?;
            let length = self.numbered.len().max(number + 1);
            self.numbered.resize_with(length, || None);
            self.numbered[number] = Some(topic);
        }
        Ok(self.numbered[number].as_ref())
    }

    #[cold]
    fn named_topic(
        &mut self,
        index: TypeIndex,
        instance: Value,
        registry: Registry,
    ) -> Result<Option<&Topic>, InputError> {
        let instance = match instance {
            Value::Text(name) => name,
            unknown if unknown.is_unknown() => return Ok(None),
            number => number.to_compact_string(),
        };
        if !self.named.contains_key(&instance) {
            if self.named.len() == MAX_INSTANCES {
                let name = &registry.definitions.layout(index).name;
                return Err(InputError::new(
                    format!("`{name}` has more than {MAX_INSTANCES} instances"),
                    "check whether the log is damaged",
                ));
            }
            let topic = registry.register(index, Some(&instance), &self.time_source)?;
            self.named.insert(instance.clone(), topic);
        }
        Ok(self.named.get(&instance))
    }
}

impl Registry<'_> {
    /// Registers an instance of a type in the catalog. The first has no number in its name.
    #[cold]
    fn register(
        mut self,
        index: TypeIndex,
        instance: Option<&str>,
        time_source: &TimeSource,
    ) -> Result<Topic, InputError> {
        let layout = self.definitions.layout(index);
        let name = match instance {
            Some(instance) => format!("{}[{instance}]", layout.name),
            None => layout.name.clone(),
        };
        self.catalog.describe(self.describe(index, &name));
        let event = self.catalog.see_event(name.as_bytes())?;
        let mut topic = Topic {
            event,
            fields: Vec::new(),
            labelled: Vec::new(),
        };
        for &(ref field_name, field) in &layout.fields {
            let number = self.catalog.see_field(Some(event), field_name)?;
            if let Some(labels) = Labels::of(&layout.name, field_name, field) {
                let label_name = format!("{field_name}{LABEL_SUFFIX}");
                topic.labelled.push(LabelledField {
                    field,
                    labels,
                    number,
                    label: self.catalog.see_field(Some(event), &label_name)?,
                });
            } else if let Some(signal) = number {
                topic.fields.push((signal, field));
            }
        }
        if self.catalog.wants_records_of(event) {
            self.add_doubts(index, &name, time_source);
        }
        Ok(topic)
    }

    fn describe(&self, index: TypeIndex, name: &str) -> Description {
        let layout = self.definitions.layout(index);
        let mut description = Description {
            recorded_events: Some(vec![name.to_owned()]),
            ..Description::default()
        };
        let mut on_change = ALWAYS_LOGGED.iter().chain(&ON_CHANGE);
        if on_change.any(|known| *known == layout.name) {
            description.on_change.push(name.to_owned());
        }
        for &(ref field_name, field) in &layout.fields {
            let signal = format!("{name}.{field_name}");
            if let Some(labels) = Labels::of(&layout.name, field_name, field) {
                let levels = &mut description.levels;
                levels.insert(signal + LABEL_SUFFIX, labels.levels());
            } else if let Some(unit) = self.definitions.unit(index, field_name, field) {
                description.units.insert(signal, unit);
            }
        }
        description
    }

    fn add_doubts(&mut self, index: TypeIndex, name: &str, time_source: &TimeSource) {
        let layout = self.definitions.layout(index);
        if let Some(defect) = &layout.defect {
            let message = format!("the fields of `{name}` cannot be read, as {defect}");
            let doubt = InputError::new(message, "");
            self.notes
                .push(doubt.concerning(DoubtScope::Fields(name.to_owned())));
        }
        // The pieces of a file that a log carries did not happen at any time.
        if matches!(time_source, TimeSource::Borrowed) && layout.name != "FILE" {
            self.notes.push(borrowed_times(name));
        }
    }
}
