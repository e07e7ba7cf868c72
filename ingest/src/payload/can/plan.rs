//! What to decode from a message, worked out once when its first frame comes.

use compact_str::CompactString;

use super::dbc::{Message, Timing};
use super::signal::{Payload, Reading, Signal};
use crate::model::{
    Batch, Catalog, Description, DoubtScope, Event, EventId, InputError, LABEL_SUFFIX, SignalId,
    Time, Value,
};

/// The suffix, after a J1939 signal's name, of the signal that is unknown wherever the first has a
/// code for "no value".
const MEASURED_SUFFIX: &str = ".measured";

/// The wanted columns of one signal.
struct Output {
    /// The signal's index in its message.
    signal: usize,
    value: Option<SignalId>,
    label: Option<SignalId>,
    measured: Option<SignalId>,
    is_wide_integer: bool,
    has_had_reserved_code: bool,
}

/// A message under one of its names, and what is wanted of it.
pub(super) struct Plan {
    pub event: EventId,
    outputs: Vec<Output>,
    /// The wanted signals that the DBC does not define usably, and which are always unknown.
    unknowns: Vec<SignalId>,
}

impl Plan {
    /// Registers the message as the event `name`, with its signals.
    pub fn new(
        name: &str,
        message: &Message,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Plan, InputError> {
        catalog.describe(describe(name, message));
        let mut plan = Plan {
            event: catalog.see_event(name.as_bytes())?,
            outputs: Vec::new(),
            unknowns: Vec::new(),
        };
        for (index, signal) in message.signals.iter().enumerate() {
            let has_labels = !signal.labels.is_empty() || signal.label_error.is_some();
            let measured = format!("{name}.{}{MEASURED_SUFFIX}", signal.name);
            let has_measured = message.is_j1939() && is_asked_for(&measured, catalog);
            let mut column = |suffix: &str, error: Option<&InputError>| {
                let field = format!("{}{suffix}", signal.name);
                let id = catalog.see_field(Some(plan.event), &field)?;
                let Some((id, error)) = id.zip(error) else {
                    return Ok::<_, InputError>(id);
                };
                let scope = DoubtScope::Values(format!("{name}.{field}"));
                batch.notes.push(error.clone().concerning(scope));
                plan.unknowns.push(id);
                Ok(None)
            };
            let error = signal.error.as_deref();
            let value = column("", error)?;
            let label =
                has_labels.then(|| column(LABEL_SUFFIX, error.or(signal.label_error.as_deref())));
            let measured = has_measured.then(|| column(MEASURED_SUFFIX, error));
            let output = Output {
                signal: index,
                value,
                label: label.transpose()?.flatten(),
                measured: measured.transpose()?.flatten(),
                is_wide_integer: signal.is_wide_integer(),
                has_had_reserved_code: false,
            };
            if output.columns().next().is_some() {
                plan.outputs.push(output);
            }
        }
        Ok(plan)
    }

    /// Returns true if any signal is decoded.
    pub fn reads_payload(&self) -> bool {
        !self.outputs.is_empty()
    }

    /// Appends the message's record. Returns true if the payload ends before a wanted signal.
    #[inline]
    pub fn write(
        &mut self,
        time: Time,
        message: &Message,
        payload: &Payload,
        catalog: &Catalog,
        batch: &mut Batch,
    ) -> bool {
        let row = batch.push_row(time);
        batch.events.push(Event {
            row,
            name: self.event,
        });
        let mut is_cut_off = false;
        for output in &mut self.outputs {
            let signal = &message.signals[output.signal];
            match signal.read(payload) {
                Reading::Raw(raw) => output.write(row, signal, raw, catalog, batch),
                Reading::NotSelected => {}
                Reading::CutOff => {
                    is_cut_off = true;
                    write_unknowns(row, output.columns(), batch);
                }
            }
        }
        write_unknowns(row, self.unknowns.iter().copied(), batch);
        is_cut_off
    }
}

#[inline]
fn write_unknowns(row: u32, columns: impl Iterator<Item = SignalId>, batch: &mut Batch) {
    for id in columns {
        batch.column_mut(id).push_number(row, Value::UNKNOWN_NUMBER);
    }
}

impl Output {
    fn columns(&self) -> impl Iterator<Item = SignalId> {
        [self.value, self.label, self.measured]
            .into_iter()
            .flatten()
    }

    #[inline]
    fn write(&mut self, row: u32, signal: &Signal, raw: u64, catalog: &Catalog, batch: &mut Batch) {
        if let Some(id) = self.value {
            self.write_value(id, row, signal, raw, batch);
            if !self.has_had_reserved_code && signal.is_reserved(raw) {
                self.has_had_reserved_code = true;
                batch
                    .notes
                    .push(reserved_code(catalog.signal_name(id), raw));
            }
        }
        if let Some(id) = self.label {
            let none = CompactString::const_new("");
            batch
                .column_mut(id)
                .push_word(row, signal.label(raw).unwrap_or(&none));
        }
        match self.measured {
            Some(id) if signal.is_reserved(raw) => write_unknowns(row, [id].into_iter(), batch),
            Some(id) => self.write_value(id, row, signal, raw, batch),
            None => {}
        }
    }

    #[inline]
    fn write_value(&self, id: SignalId, row: u32, signal: &Signal, raw: u64, batch: &mut Batch) {
        let column = batch.column_mut(id);
        if self.is_wide_integer {
            column.push(row, signal.integer(raw));
        } else {
            column.push_number(row, signal.number(raw));
        }
    }
}

/// Returns true if this very signal has been asked for, and is not merely a part of everything.
fn is_asked_for(name: &str, catalog: &Catalog) -> bool {
    catalog.signal(name).is_some() || catalog.is_member(name)
}

#[cold]
fn reserved_code(name: &str, raw: u64) -> InputError {
    InputError::new(
        format!("`{name}` has {raw:#X}, a code for \"no value\", which is read as a number"),
        format!("check `{name}{MEASURED_SUFFIX}`, which is unknown there"),
    )
    .concerning(DoubtScope::Values(name.to_owned()))
}

/// Returns what the DBC says of a message that is called `name`.
fn describe(name: &str, message: &Message) -> Description {
    let mut description = Description::default();
    if message.timing == Timing::OnEvent {
        description.on_change.push(name.to_owned());
    }
    for signal in &message.signals {
        let name = format!("{name}.{}", signal.name);
        if !signal.labels.is_empty() {
            let mut levels: Vec<String> = signal
                .labels
                .iter()
                .map(|(_, label)| label.to_string())
                .collect();
            levels.push(String::new());
            levels.sort_unstable();
            levels.dedup();
            description
                .levels
                .insert(format!("{name}{LABEL_SUFFIX}"), levels);
        }
        if !signal.unit.is_empty() {
            if message.is_j1939() {
                description
                    .units
                    .insert(format!("{name}{MEASURED_SUFFIX}"), signal.unit.clone());
            }
            description.units.insert(name, signal.unit.clone());
        }
    }
    description
}
