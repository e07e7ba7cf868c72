//! The stored form of a gold standard: a line that gives the format, the abstraction, and each run
//! as JSON Lines.

use std::fmt::Write;

use invigil_ingest::{
    Batch, Catalog, Format, InputError, InputOptions, Time, TimeUnit, Value, format_duration,
    format_seconds,
};
use itertools::Itertools;

use super::Gold;
use super::recording::{Recorder, Recording};
use crate::gold::abstraction::Abstraction;
use crate::gold::projection::{Event, Projection};
use crate::gold::tube::Changes;
use crate::syntax::stored::{from_stored, to_stored};
use crate::syntax::{Lines, Names};

const MAGIC: &str = "invigil gold ";
/// The format that is written. Format 1 is laid out alike, but has no units, only the last sample
/// of each instant, and no NaN where records lack a signal.
const FORMAT: u32 = 2;
const RUN_MARK: &str = "--- ";
const LAST_LINE: &str = "---";
const TIME_FIELD: &str = "time_s";

/// A recorded gold standard whose header has been parsed. Its runs are decoded on demand.
pub struct GoldFile {
    name: String,
    text: String,
    format: u32,
    /// The lines that it was recorded with.
    pub abstraction: Abstraction,
    /// Where its first run starts in the text.
    runs_start: usize,
}

impl GoldFile {
    /// Returns true if a file that starts with these bytes is a recorded gold standard.
    pub fn is_start(bytes: &[u8]) -> bool {
        bytes
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(bytes)
            .starts_with(MAGIC.as_bytes())
    }

    /// Checks that the file is whole, and parses its header. `name` is what messages call it.
    pub fn parse(name: &str, text: String) -> Result<GoldFile, InputError> {
        let refuse =
            |message: String, remedy: &str| Err(InputError::new(message, remedy).in_input(name));
        let (first_line, rest) = text.split_once('\n').unwrap_or((&text, ""));
        let format = match first_line
            .strip_prefix(MAGIC)
            .map(|format| format.trim().parse())
        {
            Some(Ok(format @ 1..=FORMAT)) => format,
            Some(Ok(format)) => {
                return refuse(
                    format!("it has format {format}, and this version reads up to {FORMAT}"),
                    "upgrade Invigil",
                );
            }
            _ => {
                return refuse(
                    "this is not a recorded gold standard".to_owned(),
                    "make one with `invigil gold record`",
                );
            }
        };
        let header: usize = rest
            .split_inclusive('\n')
            .take_while(|line| !line.starts_with(RUN_MARK))
            .map(str::len)
            .sum();
        if header == rest.len() || rest.trim_end().lines().last() != Some(LAST_LINE) {
            return refuse(
                format!("it does not end with the line `{LAST_LINE}`, so it is cut short"),
                "restore it, or record it again",
            );
        }
        let mut abstraction = Abstraction::default();
        abstraction.read(&Lines {
            source: name.to_owned(),
            first_line: Some(2),
            text: from_stored(&rest[..header]),
        })?;
        Ok(GoldFile {
            name: name.to_owned(),
            runs_start: text.len() - rest.len() + header,
            text,
            format,
            abstraction,
        })
    }

    /// Decodes its runs. `abstraction` is the file's own, perhaps with further lines.
    pub fn runs(&self, abstraction: &Abstraction) -> Result<Vec<Recording>, InputError> {
        if let Some(reason) = self.why_it_cannot_serve(abstraction) {
            return Err(
                InputError::new(reason, "to change that, record it again").in_input(&self.name)
            );
        }
        let body = self.text[self.runs_start + RUN_MARK.len()..]
            .trim_end()
            .trim_end_matches(LAST_LINE);
        let mut line = 1 + self.text[..self.runs_start].matches('\n').count() as u64;
        let mut runs = Vec::new();
        for section in body.split(&format!("\n{RUN_MARK}")) {
            let (name, records) = section.split_once('\n').unwrap_or((section, ""));
            let placed = |problem: InputError| {
                InputError {
                    line: problem.line.map(|inner| inner + line),
                    ..problem
                }
                .in_input(&self.name)
            };
            runs.push(
                self.run(abstraction, name.trim(), records)
                    .map_err(placed)?,
            );
            line += 1 + section.matches('\n').count() as u64;
        }
        Ok(runs)
    }

    /// Says why the file cannot be read through `wanted`, if it cannot. What was left out when it
    /// was recorded cannot be compared, and must not seem to be.
    fn why_it_cannot_serve(&self, wanted: &Abstraction) -> Option<String> {
        let recorded = &self.abstraction;
        if let Some(name) = recorded.bookkeeping_wanted_by(wanted) {
            return Some(format!(
                "it was recorded without its bookkeeping, and without `compare {name}`"
            ));
        }
        let is_recorded = |names: &Names| {
            recorded
                .only
                .iter()
                .any(|other| other.is_event == names.is_event && other.written == names.written)
        };
        match (&recorded.origin, &wanted.origin) {
            (Some(old), Some(new)) if to_stored(&old.written) != to_stored(&new.written) => {
                Some(format!("it was recorded from `{}` on", old.written))
            }
            (None, Some(new)) if !new.pattern.names.is_event => {
                Some(format!("it was not recorded from `{}` on", new.written))
            }
            _ if wanted.until > recorded.until => Some(format!(
                "it has only the first {}",
                format_duration(recorded.until)
            )),
            _ if !recorded.only.is_empty() && !wanted.only.iter().all(is_recorded) => Some(
                "it has its own `only`, which `ignore` can narrow and nothing can widen".to_owned(),
            ),
            _ => None,
        }
    }

    /// Decodes one run from its JSON Lines.
    fn run(
        &self,
        abstraction: &Abstraction,
        name: &str,
        records: &str,
    ) -> Result<Recording, InputError> {
        let options = InputOptions {
            format: Some(Format::JsonLines),
            time_field: Some(TIME_FIELD.to_owned()),
            time_unit: Some(TimeUnit::Seconds),
            ..InputOptions::default()
        };
        let mut source = invigil_ingest::open(name, records.as_bytes(), &options)?;
        let mut recorder =
            Recorder::with_projection(abstraction, name, Projection::after(&self.abstraction));
        let mut catalog = Catalog::everything();
        let mut batch = Batch::default();
        let mut has_more = true;
        while has_more {
            has_more = source.read(&mut catalog, &mut batch)?;
            recorder.feed(&batch, &catalog)?;
        }
        Ok(Recording {
            is_of_format_1: self.format == 1,
            ..recorder.finish()?
        })
    }
}

impl Gold {
    /// Returns the text of its file.
    pub fn to_text(&self) -> String {
        let format = if self.is_of_format_1() { 1 } else { FORMAT };
        let mut text = format!("{MAGIC}{format}\n{}", self.abstraction.text);
        for run in &self.runs {
            text.extend([RUN_MARK, &run.name.replace(char::is_control, " "), "\n"]);
            write_run(run, &mut text).expect("memory can be written");
        }
        text + LAST_LINE + "\n"
    }
}

/// Where a sample stands in the file. The samples that one signal has at one instant take a line
/// each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    time: Time,
    /// The line's number among those of that instant.
    line: usize,
}

/// Writes the signals' units, and then a line for each event and for each instant at which a signal
/// changes. A line with only a time marks either end of the run.
fn write_run(run: &Recording, out: &mut String) -> std::fmt::Result {
    if !run.units.is_empty() {
        writeln!(out, "{}", serde_json::json!({"$log": {"units": run.units}}))?;
    }
    let signals = run.signals.iter().map(|(name, changes)| {
        let tied = run.tied.get(name).map_or(&[][..], Vec::as_slice);
        samples_to_write(changes, tied).map(move |(slot, value)| (slot, name, value))
    });
    let mut samples = signals
        .kmerge_by(|one, other| (one.0, one.1) < (other.0, other.1))
        .peekable();
    let mut events = run.events.iter().peekable();

    let mut latest = None;
    while latest != Some(run.length) || samples.peek().is_some() || events.peek().is_some() {
        let next_event = events
            .peek()
            .map(|event| event.time.saturating_sub(run.origin));
        let next_slot = samples.peek().map(|&(slot, ..)| slot);
        let upcoming = [next_event, next_slot.map(|slot| slot.time)];
        let time = match latest {
            Some(_) => upcoming.into_iter().flatten().min().unwrap_or(run.length),
            None => 0,
        };
        write!(out, "{{\"{TIME_FIELD}\":{}", format_seconds(time))?;
        if next_event == Some(time)
            && let Some(event) = events.next()
        {
            write_event(event, out)?;
        } else {
            let line = next_slot.map_or(0, |slot| slot.line);
            let this_line = Slot { time, line };
            while let Some((_, name, value)) = samples.next_if(|&(slot, ..)| slot == this_line) {
                write_member(name, &value, out)?;
            }
        }
        out.push_str("}\n");
        latest = Some(time);
    }
    Ok(())
}

/// Writes the members of an event's line that follow its time.
fn write_event(event: &Event, out: &mut String) -> std::fmt::Result {
    write!(
        out,
        ",\"event\":{}",
        serde_json::Value::from(event.name.as_str())
    )?;
    if event.is_untimed {
        out.push_str(",\"$untimed\":true");
    }
    for (name, value) in &event.fields() {
        write_member(name, value, out)?;
    }
    Ok(())
}

/// Returns one signal's samples in the order of the file.
fn samples_to_write(
    changes: &Changes,
    tied: &[(Time, Value)],
) -> impl Iterator<Item = (Slot, Value)> {
    // The last sample of a shared instant is written even if it is no change.
    let shared = tied
        .chunk_by(|(time, _), (next, _)| time == next)
        .flat_map(|instant| {
            let (time, _) = instant[0];
            let replaced = instant.iter().map(|(_, value)| value.clone());
            replaced
                .chain(changes.value_at(time))
                .enumerate()
                .map(move |(line, value)| (Slot { time, line }, value))
        });
    let is_shared = |time: &Time| tied.binary_search_by_key(time, |&(other, _)| other).is_ok();
    let alone = changes
        .iter()
        .filter(move |(time, _)| !is_shared(time))
        .map(|(time, value)| (Slot { time, line: 0 }, value));
    shared.merge_by(alone, |(one, _), (other, _)| one < other)
}

/// Writes a comma and a member of a JSON object, under a name that reads back as this one.
fn write_member(name: &str, value: &Value, out: &mut String) -> std::fmt::Result {
    let name = if name.eq_ignore_ascii_case(TIME_FIELD) {
        format!("$.{name}").into()
    } else {
        invigil_ingest::plain_field(name)
    };
    write!(
        out,
        ",{}:{}",
        serde_json::Value::from(name),
        value.to_json_lines()
    )
}
