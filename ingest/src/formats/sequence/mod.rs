//! Command sequences: SASF and SeqJSON files, whose steps become events.
//!
//! `sasf` and `seqjson` each parse their format into threads of steps, and write a [`Sequence`]
//! back. `time_tags` reads their time tags, `schedule` gives each step its time, and `fields` turns
//! a step's arguments into a record's fields.

mod fields;
mod sasf;
mod schedule;
mod seqjson;
mod time_tags;

pub use fields::{Argument, ArgumentValue, positional_arguments};
pub(crate) use sasf::starts_sasf;
pub use sasf::write_sasf;
pub(crate) use seqjson::starts_seq_json;
pub use seqjson::write_seq_json;
use serde::{Deserialize, Serialize};

use crate::model::{Batch, Catalog, Decoder, DoubtScope, Event, InputError, Time};
use crate::parse::damage::{find_zero_bytes, zero_bytes};
use crate::parse::{ArgumentNames, InputOptions};

/// Steps may be listed out of time order, so a sequence is read whole.
const MAX_BYTES: usize = 256 << 20;

/// What a step does. A variant's name is also the name of its event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepKind {
    Command,
    Activate,
    Load,
    Ground,
    Activity,
    Note,
}

/// One step of a sequence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    pub time: Time,
    /// Whether its time is merely that of the step before.
    pub is_untimed: bool,
    /// A command's stem, or what names a step of another kind.
    pub name: String,
    pub arguments: Vec<Argument>,
}

/// A list of steps to be written to a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sequence {
    pub name: String,
    pub steps: Vec<Step>,
    /// Why some steps may be missing.
    pub incomplete: Option<String>,
    /// Whether the steps that have no time may also come in another order.
    pub is_order_open: bool,
}

impl Step {
    fn new(kind: StepKind, name: String, arguments: Vec<Argument>) -> Step {
        Step {
            kind,
            time: 0,
            is_untimed: false,
            name,
            arguments,
        }
    }

    /// Appends the step's record. `dictionary` names the arguments that have no name of their own.
    pub fn record(
        &self,
        dictionary: &[ArgumentNames],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let row = batch.push_row(self.time);
        let name = catalog.see_event(format!("{:?}", self.kind).as_bytes())?;
        batch.events.push(Event { row, name });
        if self.is_untimed {
            batch.untimed.push(row);
        }
        for (field, value) in fields::of(self, dictionary) {
            if let Some(signal) = catalog.see_field(Some(name), &field)? {
                batch.column_mut(signal).push(row, value);
            }
        }
        Ok(())
    }
}

/// A function that parses a file into threads, and puts its notes and losses in the batch.
type Parser = fn(&str, &mut Batch) -> Result<Vec<schedule::Thread>, InputError>;

/// Decodes a sequence file once all of it is there.
pub(crate) struct SequenceDecoder {
    parse: Parser,
    dictionary: Vec<ArgumentNames>,
}

impl SequenceDecoder {
    pub fn sasf(options: &InputOptions) -> SequenceDecoder {
        SequenceDecoder {
            parse: sasf::parse,
            dictionary: options.argument_names.clone(),
        }
    }

    pub fn seq_json(options: &InputOptions) -> SequenceDecoder {
        SequenceDecoder {
            parse: seqjson::parse,
            dictionary: options.argument_names.clone(),
        }
    }
}

impl Decoder for SequenceDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        if bytes.len() > MAX_BYTES {
            return Err(InputError::new(
                format!("a sequence may have at most {} MiB", MAX_BYTES >> 20),
                "split it",
            ));
        } else if !at_end || bytes.is_empty() {
            return Ok(0);
        }

        let text = String::from_utf8_lossy(bytes);
        if let Some(zero) = find_zero_bytes(text.as_bytes()) {
            batch
                .losses
                .push(zero_bytes(crate::model::line_at(&text, zero) as u64));
        }
        let threads = (self.parse)(&text, batch)?;
        let steps = schedule::in_time_order(threads, batch);

        let events = ["Command", "Activate", "Load", "Ground", "Activity", "Note"]
            .map(str::to_owned)
            .to_vec();
        catalog.describe(crate::model::Description {
            on_change: events.clone(),
            recorded_events: Some(events),
            ..Default::default()
        });
        if let Some(step) = steps.iter().find(|step| {
            matches!(
                step.kind,
                StepKind::Activate | StepKind::Load | StepKind::Activity
            )
        }) {
            let message = format!(
                "it starts other sequences or activities, such as {}, whose commands are not in it",
                step.name
            );
            let remedy = "check a log of all the commands as they were sent; if these rules are \
                 about this sequence alone, declare `assume complete_log`";
            let commands = DoubtScope::Records("Command".to_owned());
            batch
                .notes
                .push(InputError::new(message, remedy).concerning(commands));
        }
        for step in &steps {
            step.record(&self.dictionary, catalog, batch)?;
        }
        Ok(bytes.len())
    }
}

/// Returns the loss for a sequence that says it may lack steps.
fn incomplete(reason: &str) -> InputError {
    InputError::new(
        format!("it was made from a run that lost data ({reason})"),
        "extract it from a whole log",
    )
}
