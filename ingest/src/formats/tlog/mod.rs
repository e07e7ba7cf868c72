//! A ground station's telemetry log: MAVLink packets, each after the time at which it was logged.
//!
//! `framing` finds the packets in the file, and `mavlink` turns them into records. That folder
//! knows nothing of the file, so it can serve any link.

mod framing;
mod mavlink;

use framing::{Framer, Step};
pub(crate) use mavlink::dialect_includes;
use mavlink::{Dialect, Link, Output};

use super::registry::in_time_order;
use crate::model::time::{SECOND, THIS_CENTURY};
use crate::model::{
    Batch, Catalog, Decoder, DoubtScope, InputError, Time, format_duration, format_time,
};
use crate::order::LATENESS;
use crate::parse::damage::cut_short;
use crate::parse::{InputOptions, SideFileKind};

/// A ground station's threads may log packets this far out of order. A longer step back means that
/// its clock was set.
const JITTER: Time = SECOND;

/// Returns a decoder, or the first mistake in the user's dialects.
pub(super) fn decoder(options: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    let dialect = Dialect::with_files(options.side_files_of(SideFileKind::Dialect))?;
    let lateness = options.max_lateness.unwrap_or(LATENESS);
    let decoder = TlogDecoder {
        framer: Framer::default(),
        link: Link::new(dialect, lateness, options),
        offset: 0,
        latest: None,
        lateness,
        trusted_lateness: options.max_lateness.unwrap_or(JITTER),
        first_note: unused_clock_options(options),
    };
    let options = InputOptions {
        max_lateness: Some(lateness),
        ..InputOptions::default()
    };
    Ok(in_time_order(decoder, &options))
}

/// Returns true if the first eight bytes are a time of this century, as a tlog writes it.
pub(super) fn starts_tlog(start: &[u8]) -> bool {
    framing::time_at(start).is_some_and(|time| THIS_CENTURY.contains(&time))
}

fn unused_clock_options(options: &InputOptions) -> Option<InputError> {
    let is_given =
        options.time_field.is_some() || options.time_unit.is_some() || options.period.is_some();
    is_given.then(|| {
        InputError::new(
            "a tlog has the ground station's times, so --time-field, --time-unit and --period are \
             not used",
            "",
        )
    })
}

/// Gives a file's records in the order of the file.
struct TlogDecoder {
    framer: Framer,
    link: Link,
    /// The offset of the next byte in the file.
    offset: u64,
    latest: Option<Time>,
    /// A longer step back is an error.
    lateness: Time,
    /// A longer step back is a doubt.
    trusted_lateness: Time,
    first_note: Option<InputError>,
}

impl TlogDecoder {
    fn read_packets(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        out: &mut Output,
    ) -> Result<usize, InputError> {
        let mut used = 0;
        while used < bytes.len() {
            let rest = &bytes[used..];
            let was_lost = self.framer.is_lost();
            let (length, loss) = match self.framer.next(rest, at_end, self.link.dialect()) {
                Step::Packet { time, packet, size } => {
                    self.advance_clock(time, out.batch)?;
                    self.link.receive(time, packet, out)?;
                    (size, None)
                }
                Step::NeedsMore if !at_end => break,
                Step::NeedsMore => (rest.len(), Some(cut_short())),
                Step::Damaged if was_lost => (1, None),
                Step::Damaged => {
                    if self.offset == 0 {
                        framing::refuse_other_layouts(rest)?;
                    }
                    (1, Some(framing::describe_damage(rest)))
                }
            };
            // A stretch of damage is reported once, at its start.
            if let Some(loss) = loss.filter(|_| !was_lost) {
                let after = self.latest.map(|latest| latest - self.lateness);
                out.batch
                    .losses
                    .push(loss.at_byte(self.offset).after(after));
            }
            used += length;
            self.offset += length as u64;
        }
        Ok(used)
    }

    #[inline]
    fn advance_clock(&mut self, time: Time, batch: &mut Batch) -> Result<(), InputError> {
        let latest = self.latest.map_or(time, |latest| latest.max(time));
        self.latest = Some(latest);
        if latest - time <= self.trusted_lateness {
            return Ok(());
        }
        let message = format!(
            "the ground station's clock goes back from {} to {}",
            format_time(latest),
            format_time(time)
        );
        let remedy = format!(
            "split the log there, or sort its packets by those times with --max-lateness {}",
            format_duration(latest - time)
        );
        let problem = InputError::new(message, remedy).at_byte(self.offset);
        if latest - time > self.lateness {
            return Err(problem);
        }
        // Sorting shuffles the packets from before the step with those after it.
        batch.notes.push(problem.concerning(DoubtScope::Everything));
        self.trusted_lateness = self.lateness;
        Ok(())
    }
}

impl Decoder for TlogDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        batch.notes.extend(self.first_note.take());
        let out = &mut Output { catalog, batch };
        let used = self.read_packets(bytes, at_end, out);
        if at_end || used.is_err() {
            let finished = self.link.finish(out);
            return used.and_then(|used| finished.map(|()| used));
        }
        used
    }
}
