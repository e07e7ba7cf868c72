//! ArduPilot's DataFlash logs, in which `FMT` messages define all the others.
//!
//! `binary` and `text` each implement `framing` for one form of the log, and the rest is shared.
//! `definitions` keeps what the log says about itself, with `layout`, `units` and `vehicle`. The
//! `survey` gathers that from the log's start, which is then read a second time. `records` turns
//! each message into a record, with its time from `clock`, its names from `topics` and its labels
//! from `labels`. `status` follows parameters, dropped messages and arming.

mod binary;
mod clock;
mod definitions;
mod framing;
mod labels;
mod layout;
mod records;
mod status;
mod survey;
mod text;
mod topics;
mod units;
mod vehicle;

use definitions::{Definitions, Role, TypeIndex};
use framing::{Damage, Frame, Framing};
use records::{Output, Records};
use survey::Survey;
pub(super) use text::starts_text;

use crate::model::{Batch, Catalog, Decoder, InputError};
use crate::parse::InputOptions;
use crate::parse::damage::cut_short;

pub(super) fn binary_decoder(options: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Ok(Box::new(DataflashDecoder::<binary::Binary>::new(options)))
}

pub(super) fn text_decoder(options: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Ok(Box::new(DataflashDecoder::<text::Text>::new(options)))
}

struct DataflashDecoder<F> {
    /// The survey of the log's start, until it is done. No bytes are used before then.
    survey: Option<Survey<F>>,
    framing: F,
    definitions: Definitions,
    records: Records,
    /// Whether it is looking for the next sound message after damage.
    is_lost: bool,
}

impl<F: Framing> DataflashDecoder<F> {
    fn new(options: &InputOptions) -> DataflashDecoder<F> {
        DataflashDecoder {
            survey: Some(Survey::default()),
            framing: F::default(),
            definitions: Definitions::new(),
            records: Records::new(options),
            is_lost: false,
        }
    }

    /// Returns true once the survey is done, and the records can be read.
    fn finish_survey(&mut self, bytes: &[u8], at_end: bool) -> Result<bool, InputError> {
        let Some(survey) = &mut self.survey else {
            return Ok(true);
        };
        if !survey.advance(bytes, at_end, &mut self.definitions)? {
            return Ok(false);
        }
        let clock = survey.clock(&self.definitions, self.records.options())?;
        let parameters = survey.parameters.drain(..).collect();
        self.survey = None;
        self.records.begin(clock, parameters);
        Ok(true)
    }

    fn read_frames(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        out: &mut Output,
    ) -> Result<usize, InputError> {
        let mut rest = bytes;
        while !rest.is_empty()
            && let Some((frame, length)) = self.framing.next(rest, at_end, &self.definitions)
        {
            let (framed, after) = rest.split_at(length);
            rest = after;
            match frame {
                Frame::Message(index) => self.read_message(index, framed, out)?,
                Frame::Definition(layout) => {
                    self.is_lost = false;
                    let defined = self.definitions.define(*layout);
                    defined.map_err(|error| self.framing.locate(error))?;
                }
                Frame::Preamble | Frame::Filler => {}
                Frame::Damage(damage) => self.lose(|| damage.loss(), out)?,
                Frame::Cut { is_at_block_end } => self.end_in_message(is_at_block_end, out)?,
            }
        }
        if at_end && self.records.status.has_said_armed() {
            self.lose(breaks_off_armed, out)?;
        }
        Ok(bytes.len() - rest.len())
    }

    #[inline]
    fn read_message(
        &mut self,
        index: TypeIndex,
        bytes: &[u8],
        out: &mut Output,
    ) -> Result<(), InputError> {
        let role = self.definitions.role(index);
        if role != Role::None
            && let Some(described) = self.definitions.learn(index, &self.framing, bytes)
            && let Some(doubt) = self.records.update_instances(described, &self.definitions)
        {
            out.batch.notes.push(self.framing.locate(doubt));
        }
        let message = self.definitions.message(index, &self.framing, bytes);
        if role.is_metadata() || self.records.add(index, &message, &self.definitions, out)? {
            self.is_lost = false;
            Ok(())
        } else {
            self.lose(|| Damage::Noise.loss(), out)
        }
    }

    /// Reports a loss at the latest frame. A stretch of damage is reported once, at its start.
    #[cold]
    fn lose(
        &mut self,
        loss: impl FnOnce() -> InputError,
        out: &mut Output,
    ) -> Result<(), InputError> {
        if std::mem::replace(&mut self.is_lost, true) {
            return Ok(());
        }
        let loss = self.framing.locate(loss());
        self.records.timeline.lose(loss, out.catalog, out.batch)
    }

    /// Judges an end inside a message. The logger never closes its file, so switching the vehicle
    /// off leaves such an end at the last whole block. That is a loss only if it was still armed.
    #[cold]
    fn end_in_message(
        &mut self,
        is_at_block_end: bool,
        out: &mut Output,
    ) -> Result<(), InputError> {
        if !is_at_block_end {
            return self.lose(cut_short, out);
        }
        if self.records.status.is_armed() {
            return self.lose(breaks_off_armed, out);
        }
        let message = "the log ends inside a message, as it does when a disarmed vehicle is \
                       switched off";
        let note = self.framing.locate(InputError::new(message, ""));
        out.batch.notes.push(note);
        Ok(())
    }
}

fn breaks_off_armed() -> InputError {
    let message = "the log breaks off while the vehicle is armed, so its last moments are missing";
    InputError::new(message, cut_short().remedy)
}

impl<F: Framing> Decoder for DataflashDecoder<F> {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        if !self.finish_survey(bytes, at_end)? {
            return Ok(0);
        }
        let used = self.read_frames(bytes, at_end, &mut Output { catalog, batch });
        if at_end {
            batch.notes.extend(self.records.unused_time_field());
        }
        let is_over = at_end || used.is_err();
        self.records.timeline.settle(is_over, catalog, batch)?;
        used
    }
}
