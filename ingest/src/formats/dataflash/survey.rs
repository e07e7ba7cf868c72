//! Looks through the start of a log before any record is made of it.
//!
//! The logger writes its definitions, its parameters and the firmware's name a few at a time,
//! among the first data. Those first messages need them too: for their instances, their units and
//! the names of their modes.

use compact_str::CompactString;
use indexmap::IndexMap;

use super::clock::{Clock, TimeSource};
use super::definitions::{Definitions, Role, TypeIndex};
use super::framing::{Frame, Framing};
use super::status::read_parameter;
use super::vehicle::Vehicle;
use crate::model::{InputError, Value};
use crate::order::NO_TIME;
use crate::parse::InputOptions;

/// How far the survey goes, if the start-up messages have not ended before.
const MAX_SURVEYED_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Survey<F> {
    framing: F,
    /// How many bytes it has seen. They all wait to be read again.
    surveyed: usize,
    /// Whether the firmware's name has come, with which the start-up messages end.
    has_banner: bool,
    has_boot_time: bool,
    has_gps_time: bool,
    /// The number of messages of each type that may be logged at a fixed rate.
    counts: Vec<u32>,
    /// The first value of each parameter.
    pub parameters: IndexMap<CompactString, Value>,
}

impl<F: Framing> Survey<F> {
    /// Goes on through `bytes`, which start where the log does. Returns true once it is done.
    pub fn advance(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        definitions: &mut Definitions,
    ) -> Result<bool, InputError> {
        while self.surveyed < MAX_SURVEYED_BYTES && !self.has_seen_start_up(definitions) {
            let rest = &bytes[self.surveyed..];
            if rest.is_empty() {
                return Ok(at_end);
            }
            let Some((frame, length)) = self.framing.next(rest, at_end, definitions) else {
                return Ok(false);
            };
            match frame {
                // The messages before it must be read by the earlier definition.
                Frame::Definition(layout) if definitions.conflicts_with(&layout) => break,
                Frame::Definition(layout) => {
                    let defined = definitions.define(*layout);
                    defined.map_err(|error| self.framing.locate(error))?;
                }
                Frame::Message(index) => self.see(index, &rest[..length], definitions),
                Frame::Preamble => {
                    let named = Vehicle::of_banner(rest[..length].trim_ascii());
                    definitions.vehicle = definitions.vehicle.or(named);
                }
                Frame::Filler | Frame::Damage(_) | Frame::Cut { .. } => {}
            }
            self.surveyed += length;
        }
        Ok(true)
    }

    fn has_seen_start_up(&self, definitions: &Definitions) -> bool {
        self.has_banner && self.has_boot_time && !definitions.awaits_units()
    }

    fn see(&mut self, index: TypeIndex, bytes: &[u8], definitions: &mut Definitions) {
        definitions.learn(index, &self.framing, bytes);
        let message = definitions.message(index, &self.framing, bytes);
        let role = definitions.role(index);
        self.has_banner |= role == Role::Banner && definitions.vehicle.is_some();
        if role == Role::Parameter
            && let Some((name, value)) = read_parameter(&message)
        {
            self.parameters.entry(name).or_insert(value);
        }
        if !self.has_boot_time {
            self.has_boot_time = TimeSource::since_boot(message.layout).is_some();
            self.has_gps_time |= TimeSource::of_gps(message.layout)
                .and_then(|mut source| source.time_of(&message))
                .is_some_and(|time| time != NO_TIME);
        }
        if role == Role::None {
            self.counts.resize(self.counts.len().max(index + 1), 0);
            self.counts[index] += 1;
        }
    }

    /// Chooses the log's clock, once the survey is done.
    pub fn clock(
        &self,
        definitions: &Definitions,
        options: &InputOptions,
    ) -> Result<Clock, InputError> {
        if definitions.is_empty() {
            return Err(InputError::new(
                "this is not a DataFlash log, as it has no `FMT` message",
                "check its name, or --input-format",
            ));
        }
        let commonest = (0..self.counts.len())
            .rev()
            .max_by_key(|&index| self.counts[index]);
        let has_chosen_field = |index| TimeSource::chosen(definitions.layout(index), options);
        let is_chosen = (0..self.counts.len()).any(|index| has_chosen_field(index).is_some());
        match (commonest, options.period) {
            _ if self.has_boot_time || is_chosen => Ok(Clock::Boot),
            (None, _) => Ok(Clock::Boot),
            (Some(index), Some(period)) => Ok(Clock::Periodic(index, period)),
            _ if self.has_gps_time => Ok(Clock::Gps),
            (Some(index), None) => Err(InputError::new(
                "no message in this log has a time",
                format!(
                    "say how often `{}` was logged, as in --period 100ms",
                    definitions.layout(index).name
                ),
            )),
        }
    }
}
