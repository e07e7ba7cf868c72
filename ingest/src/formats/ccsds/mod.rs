//! CCSDS space packets, as an XTCE dictionary describes them.
//!
//! | Module | What it does |
//! |---|---|
//! | `xtce` | Reads the XML into a `dictionary` |
//! | `framing` | Cuts the bytes into packets |
//! | `walk` | Finds a packet's container, and where its fields lie |
//! | `recorder` | Makes it a record, with the time that `clock` gives and its wanted `signals` |
//! | `queue` | Puts the records in time order |
//! | `alarms` | Gives the dictionary's alarms to `invigil init` |

mod alarms;
mod clock;
mod dictionary;
mod framing;
mod queue;
mod recorder;
mod signals;
mod walk;
mod xtce;

pub use alarms::{
    Alarm, AlarmCondition, AlarmLevel, AlarmOperand, AlarmOperator, AlarmRule, alarms,
};
use dictionary::Dictionary;
use framing::{Frame, Framer};
use recorder::Recorder;
use walk::Walker;

use crate::model::{Batch, Catalog, ClockGuess, Decoder, Description, InputError};
use crate::parse::InputOptions;
use crate::parse::damage::cut_short;

const MAX_PREFIX_BYTES: usize = 1 << 16;

struct CcsdsDecoder {
    dictionary: Dictionary,
    framer: Framer,
    walker: Walker,
    recorder: Recorder,
    /// The offset of the next byte in the file.
    offset: u64,
    has_released_records: bool,
}

pub(super) fn decoder(options: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    let prefix = options.packet_prefix.unwrap_or(0);
    if prefix > MAX_PREFIX_BYTES {
        let message = format!("a prefix cannot be longer than {MAX_PREFIX_BYTES} bytes");
        return Err(InputError::new(message, "check --packet-prefix"));
    }
    let dictionary = xtce::load(options, false)?;
    Ok(Box::new(CcsdsDecoder {
        framer: Framer::new(prefix),
        walker: Walker::new(&dictionary),
        recorder: Recorder::new(options, &dictionary)?,
        dictionary,
        offset: 0,
        has_released_records: false,
    }))
}

impl CcsdsDecoder {
    /// Gives what the dictionary says of the whole log.
    fn start(&mut self, catalog: &mut Catalog) {
        let dictionary = &self.dictionary;
        let packets = dictionary.packets_under(&dictionary.roots).into_iter();
        catalog.describe(Description {
            recorded_events: Some(
                packets
                    .map(|id| dictionary.containers[id].name.clone())
                    .collect(),
            ),
            ..Description::default()
        });
        if let Some(checksum) = &dictionary.checksum {
            let note = InputError::new(format!("{checksum}, so no checksum is verified"), "");
            self.recorder.queue.incoming.notes.push(note);
        }
    }

    fn decode_packets(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
    ) -> Result<usize, InputError> {
        let mut used = 0;
        while used < bytes.len() {
            let length = match self.framer.next(&bytes[used..], at_end) {
                Frame::Packet(header, packet) => {
                    if self.offset == 0 {
                        self.start(catalog);
                    }
                    let CcsdsDecoder {
                        recorder,
                        walker,
                        dictionary,
                        ..
                    } = self;
                    if header.is_idle()
                        || recorder.read(
                            header,
                            packet,
                            self.offset,
                            walker,
                            dictionary,
                            catalog,
                        )?
                    {
                        self.framer.trust(header);
                    }
                    self.framer.is_lost = false;
                    self.recorder.queue.advance(packet.len());
                    self.framer.prefix + packet.len()
                }
                Frame::NeedsMore if !at_end => break,
                Frame::Damaged if self.offset == 0 => return Err(not_a_packet()),
                Frame::NeedsMore => {
                    self.lose(cut_short());
                    1
                }
                Frame::Damaged => {
                    self.lose(InputError::new(
                        "no packet starts here, so the file is damaged or a length before this is wrong",
                        "reading resumes at the next sound packet",
                    ));
                    1
                }
            };
            used += length;
            self.offset += length as u64;
        }
        Ok(used)
    }

    /// Reports a stretch of damage once, at its start.
    fn lose(&mut self, loss: InputError) {
        if !std::mem::replace(&mut self.framer.is_lost, true) {
            let queue = &mut self.recorder.queue;
            let loss = loss.at_byte(self.offset).after(queue.unaffected_before());
            queue.incoming.losses.push(loss);
        }
    }
}

fn not_a_packet() -> InputError {
    InputError::new(
        "it does not start with a CCSDS space packet",
        "if the file has bytes before each packet, say how many with --packet-prefix",
    )
}

impl Decoder for CcsdsDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let mut used = self.decode_packets(bytes, at_end, catalog);
        if at_end {
            used = used.and_then(|used| self.recorder.finish().map(|()| used));
        }
        self.recorder
            .queue
            .release(at_end || used.is_err(), batch)?;
        if !batch.times.is_empty()
            && !std::mem::replace(&mut self.has_released_records, true)
            && self.recorder.clock.has_guessed_unit
        {
            batch.clock_guess = Some(ClockGuess {
                is_in_seconds: true,
                ..ClockGuess::default()
            });
        }
        used
    }
}

/// Returns true if the bytes start as most telemetry does: with a whole packet that has a secondary
/// header. No text has so small a byte where the length is.
pub(super) fn starts_packets(start: &[u8]) -> bool {
    matches!(start, [0x08..=0x0f, _, 0xc0..=0xff, _, 0..=0x08, ..])
}
