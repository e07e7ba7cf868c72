//! JSON Lines that come in messages. No line can stop the reading, and the reading can be saved
//! between any two messages.

use serde::{Deserialize, Serialize};

use super::{JsonLinesDecoder, not_json};
use crate::model::{Batch, Catalog, InputError, Time};
use crate::parse::InputOptions;
use crate::parse::clock::Clock;
use crate::parse::json::line::{LineParser, SyntaxError};
use crate::parse::json::paths::ROOT;

/// Decodes the lines of one source's messages.
#[derive(Serialize, Deserialize)]
pub(crate) struct MessageDecoder {
    /// The record that showed which field holds the time.
    first_timed: Option<Vec<u8>>,
    time_field: Option<String>,
    #[serde(with = "clock_alone")]
    decoder: JsonLinesDecoder,
}

/// Saves only a decoder's clock. All else is learnt again from the lines.
mod clock_alone {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Clock, InputOptions, JsonLinesDecoder};

    pub fn serialize<S: Serializer>(decoder: &JsonLinesDecoder, out: S) -> Result<S::Ok, S::Error> {
        decoder.clock.serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<JsonLinesDecoder, D::Error> {
        Ok(JsonLinesDecoder {
            clock: Clock::deserialize(input)?,
            ..JsonLinesDecoder::new(&InputOptions::default())
        })
    }
}

impl MessageDecoder {
    pub fn new(options: &InputOptions) -> MessageDecoder {
        // A message names its records in one way, whatever the log that it came from did.
        let decoder = JsonLinesDecoder::new(&InputOptions {
            event_column: None,
            ..options.clone()
        });
        MessageDecoder {
            first_timed: None,
            time_field: options.time_field.clone(),
            decoder,
        }
    }

    pub fn latest(&self) -> Option<Time> {
        self.decoder.clock.latest()
    }

    /// Appends the records, and a loss for each line that gives none. Returns the reason for the
    /// first such line, if there is one.
    #[inline]
    pub fn decode(
        &mut self,
        mut lines: &[u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Option<Box<InputError>> {
        let last_element = self
            .decoder
            .last_element
            .unwrap_or_else(|| self.wake(catalog));
        let mut first_fault = None;
        self.decoder.line = 1;
        while !lines.is_empty() {
            lines = &lines[self.decoder.push_usual_lines(lines, batch)..];
            if lines.is_empty() {
                break;
            }
            let rows = batch.times.len();
            let losses = batch.losses.len();
            let (length, fault) = self.decode_line(lines, last_element, catalog, batch);
            if let Some(fault) = fault {
                batch.losses.truncate(losses);
                self.decoder
                    .clock
                    .lose(fault.or_at_line(self.decoder.line), batch);
            }
            // A record may itself report a loss, which is no fault of the message.
            if first_fault.is_none() && batch.times.len() == rows {
                first_fault = batch.losses.get(losses).cloned().map(Box::new);
            }
            lines = lines.get(length + 1..).unwrap_or_default();
            self.decoder.line += 1;
        }
        first_fault
    }

    /// Decodes the first line of `bytes` on the slow path. Returns its length, and any error.
    #[inline(always)]
    fn decode_line(
        &mut self,
        bytes: &[u8],
        last_element: usize,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> (usize, Option<Box<InputError>>) {
        let decoder = &mut self.decoder;
        let mut parser = LineParser {
            bytes,
            paths: &mut decoder.paths,
            leaves: &mut decoder.leaves,
            last_element,
        };
        let fault = match parser.line() {
            Ok(Some(length)) => {
                let fault = decoder
                    .push_record(&bytes[..length], catalog, batch)
                    .err()
                    .map(Box::new);
                if self.first_timed.is_some() {
                    return (length, fault);
                } else if decoder.time_path != ROOT {
                    self.first_timed = Some(bytes[..length].to_vec());
                }
                return (
                    length,
                    fault.or_else(|| decoder.untimed.take().map(|(_, problem)| problem.into())),
                );
            }
            Ok(None) => None,
            Err(SyntaxError::Limit(problem)) => Some(problem),
            Err(SyntaxError::Syntax { at, expected }) => Some(not_json(at, expected).into()),
        };
        (memchr::memchr(b'\n', bytes).unwrap_or(bytes.len()), fault)
    }

    /// Readies a decoder that is new or was restored, and returns the last element of an array that
    /// it lists.
    #[cold]
    fn wake(&mut self, catalog: &Catalog) -> usize {
        let decoder = &mut self.decoder;
        let last_element = decoder.ask(catalog);
        decoder.options.time_field = self.time_field.clone();
        decoder.options.time_unit = decoder.clock.stated_unit;
        decoder
            .options
            .time_format
            .clone_from(&decoder.clock.format);
        if let Some(bytes) = &self.first_timed {
            decoder.paths.is_resumed = true;
            // Parsing the record and finding its time both succeeded when it first came.
            let _ = LineParser {
                bytes,
                paths: &mut decoder.paths,
                leaves: &mut decoder.leaves,
                last_element,
            }
            .line();
            let _ = decoder.find_time_field(bytes, catalog, &mut Batch::default());
        }
        last_element
    }
}
