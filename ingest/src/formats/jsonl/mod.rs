//! JSON Lines: one object on each line.
//!
//! A line is read in one of two ways. On the slow path, `line` parses it, and lists its values as
//! *leaves* without converting them. `paths` gives each leaf the id of its chain of keys, and knows
//! which signal that is. `time` finds the record's time, and only the wanted leaves are converted.
//!
//! The decoder then remembers the line's *shape*: the bytes between its values, and what each value
//! is for. A later line with the same bytes between its values takes the fast path in `shapes`,
//! which only compares those bytes and finds where each value ends. If only its digits differ,
//! `layouts` knows that too. `run` then converts the values of many lines together. Anything
//! unusual, such as an escape or a time that goes back, sends a line down the slow path, so both
//! give the same records.
//!
//! `messages` wraps the decoder for lines that come over the bus.

mod layouts;
mod messages;
mod run;
mod shapes;
mod time;

pub(crate) use messages::MessageDecoder;
use run::RunBuffers;
use shapes::{Shape, Shapes};

use crate::model::decoder::{DecoderState, Forkable};
use crate::model::{
    Batch, Catalog, Decoder, Event, EventId, Gap, InputError, SignalId, Time, Value,
};
use crate::parse::InputOptions;
use crate::parse::clock::{Clock, TimeField};
use crate::parse::damage::{MAX_LINE_BYTES, cut_off, line_too_long, zero_bytes};
use crate::parse::json::line::{Kind, LISTED_ELEMENTS, Leaf, LineParser, SyntaxError};
use crate::parse::json::paths::{
    EVENT, GAP, GAP_REASON, GAP_UNTIL, LOG, PathId, Paths, ROOT, TOPIC, UNTIMED,
};

/// The most lines that are converted together. Their bytes stay in the processor's nearest cache.
const LONGEST_RUN: usize = 256;

/// Decodes JSON Lines.
#[derive(Clone)]
pub(crate) struct JsonLinesDecoder {
    options: InputOptions,
    paths: Paths,
    shapes: Shapes,
    run: RunBuffers,
    /// The values of the current line.
    leaves: Vec<Leaf>,
    /// The path of the time field. It is `ROOT` until a record has shown which field that is.
    time_path: PathId,
    /// The path of the nanoseconds of a time that comes in two parts, as a ROS stamp does.
    fraction_path: Option<PathId>,
    /// A time that is made of several values, and the paths that its places stand for.
    joined_time: Option<(TimeField, Vec<PathId>)>,
    /// How many records have come while none has had a time, and the error to give if none ever
    /// does.
    untimed: Option<(u32, InputError)>,
    clock: Clock,
    /// The index of the last element of an array that is listed, once the catalog has been asked.
    last_element: Option<usize>,
    line: u64,
}

impl JsonLinesDecoder {
    pub fn new(options: &InputOptions) -> JsonLinesDecoder {
        JsonLinesDecoder {
            options: options.clone(),
            paths: Paths::new(options.event_column.as_deref()),
            shapes: Shapes::default(),
            run: RunBuffers::default(),
            leaves: Vec::new(),
            time_path: ROOT,
            fraction_path: None,
            joined_time: None,
            untimed: None,
            clock: Clock::new(options),
            last_element: None,
            line: 1,
        }
    }

    /// Asks the catalog which elements of arrays to list, and returns the index of the last.
    #[cold]
    fn ask(&mut self, catalog: &Catalog) -> usize {
        self.paths.listed = catalog.listed_fields();
        let last_element = catalog.last_wanted_element().max(LISTED_ELEMENTS);
        *self.last_element.insert(last_element)
    }

    /// Sets the next line's number, for records that do not lie on one line each.
    pub fn set_line(&mut self, line: u64) {
        self.line = line;
    }

    /// Returns true once a record has shown which field is the time.
    pub fn knows_its_clock(&self) -> bool {
        self.clock.latest().is_some()
    }

    pub fn lose(&mut self, problem: InputError, batch: &mut Batch) {
        self.clock.lose(problem, batch);
    }

    /// Reads lines for as long as they have a known shape and a valid time. Returns their length,
    /// with line breaks.
    fn push_usual_lines(&mut self, bytes: &[u8], batch: &mut Batch) -> usize {
        let mut start = 0;
        let mut most_lines = 8;
        loop {
            // The offsets within a run must fit 32 bits.
            let rest = &bytes[start..bytes.len().min(start + (1 << 30))];
            let RunBuffers { lines, spans, .. } = &mut self.run;
            let end = self
                .shapes
                .recognise(rest, most_lines, lines, spans, &mut self.leaves);
            let taken = self.run.push(rest, &self.shapes, &mut self.clock, batch);
            self.line += taken as u64;
            start += self
                .run
                .lines
                .get(taken)
                .map_or(end, |line| line.start as usize);
            if taken < most_lines || start >= bytes.len() {
                return start.min(bytes.len());
            }
            // Starting small keeps little work from being lost after a line that needs care.
            most_lines = (8 * most_lines).min(LONGEST_RUN);
        }
    }

    /// Appends the record of a line that has just been parsed. `line` has no line break.
    #[inline(always)]
    fn push_record(
        &mut self,
        line: &[u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let description = self
            .leaves
            .iter()
            .position(|leaf| leaf.path == LOG)
            .map(|place| self.leaves.remove(place));
        if let Some(leaf) = description {
            self.describe(leaf.bytes(line), catalog, batch);
            if self.leaves.is_empty() {
                return Ok(());
            }
        }

        if self.time_path == ROOT && !self.clock.has_period() {
            self.find_time_field(line, catalog, batch)?;
        }
        let Some(time) = self.read_time(line, batch)? else {
            return Ok(());
        };

        let row = batch.push_row(time);
        let mut event = None;
        let mut name_path = ROOT;
        if self.leaves.iter().any(|leaf| leaf.path <= GAP) {
            if self.leaves.iter().any(|leaf| leaf.path == GAP) {
                self.push_gap(row, time, line, batch);
                return Ok(());
            }
            if let Some(mark) = self.find(UNTIMED) {
                batch.mark_untimed(row, mark.bytes(line));
            }
            (event, name_path) = self.read_name(line, catalog)?;
            if let Some(name) = event {
                batch.events.push(Event { row, name });
            }
        }

        for leaf in &self.leaves {
            if leaf.path != self.time_path
                && leaf.path != name_path
                && leaf.path != UNTIMED
                && let Some(signal) = self.paths.signal(event, leaf.path, catalog)?
            {
                leaf.push(line, row, batch.column_mut(signal));
            }
        }
        let markers = self.wanted_markers(event, catalog)?;
        for (signal, value) in &markers {
            batch.column_mut(*signal).push(row, value.clone());
        }

        if std::mem::take(&mut self.paths.has_changed_kind) {
            // A known shape would miss that a list or an object now stands in place of a signal.
            self.shapes = Shapes::default();
        }
        // An event's field may well change its kind, as the arguments of commands do, so it only
        // gets a marker.
        let has_displaced = event.is_none() && self.push_displaced(row, catalog, batch);
        if self.shapes.is_learning() && !has_displaced && description.is_none() {
            let shape = Shape {
                time: 0,
                event,
                wanted: Vec::new(),
                markers,
            };
            self.learn_shape(line, shape, name_path, catalog)?;
        }
        Ok(())
    }

    #[cold]
    fn describe(&mut self, json: &[u8], catalog: &mut Catalog, batch: &mut Batch) {
        if let Err(problem) = batch.take_description(json, false, catalog) {
            batch.losses.push(problem.at_line(self.line));
        }
    }

    fn wanted_markers(
        &mut self,
        event: Option<EventId>,
        catalog: &mut Catalog,
    ) -> Result<Vec<(SignalId, Value)>, InputError> {
        let mut wanted = Vec::new();
        let values = self.leaves.iter().map(|leaf| leaf.path);
        for (path, value) in self.paths.markers(values, event, catalog)? {
            if let Some(signal) = self.paths.signal(event, path, catalog)? {
                wanted.push((signal, value));
            }
        }
        Ok(wanted)
    }

    /// Makes each signal unknown for which the line has a list or an object, so that it does not
    /// keep its last value. Returns true if there was such a signal.
    fn push_displaced(&mut self, row: u32, catalog: &Catalog, batch: &mut Batch) -> bool {
        let mut has_displaced = false;
        for signal in self.paths.displaced_signals(catalog) {
            batch.column_mut(signal).push(row, Value::UNKNOWN);
            has_displaced = true;
        }
        has_displaced
    }

    /// Completes the current line's shape and remembers it, unless such lines need the slow path.
    /// `name` is the path of the value that names the record.
    #[inline(never)]
    fn learn_shape(
        &mut self,
        line: &[u8],
        mut shape: Shape,
        name: PathId,
        catalog: &mut Catalog,
    ) -> Result<(), InputError> {
        // An empty name is a mere field, but would be the name if it held something.
        let is_odd = |leaf: &Leaf| {
            leaf.path == UNTIMED || (leaf.path <= TOPIC && leaf.bytes(line).is_empty())
        };
        if self.fraction_path.is_some()
            || self.joined_time.is_some()
            || self.leaves.iter().any(is_odd)
        {
            return Ok(());
        }

        self.leaves.retain(|leaf| leaf.path != name);
        let Some(time) = self
            .leaves
            .iter()
            .position(|leaf| leaf.path == self.time_path)
        else {
            return Ok(());
        };
        for (place, leaf) in self.leaves.iter().enumerate() {
            if leaf.path != self.time_path
                && let Some(signal) = self.paths.signal(shape.event, leaf.path, catalog)?
            {
                shape.wanted.push((place, signal));
            }
        }
        self.shapes
            .learn(line, &self.leaves, Shape { time, ..shape });
        Ok(())
    }

    #[inline(always)]
    fn find(&self, path: PathId) -> Option<Leaf> {
        self.leaves.iter().find(|leaf| leaf.path == path).copied()
    }

    /// Returns the record's event, if it has one, and the path of the value that names it.
    fn read_name(
        &self,
        line: &[u8],
        catalog: &mut Catalog,
    ) -> Result<(Option<EventId>, PathId), InputError> {
        // A number names a record only if the user says so.
        let is_name = |leaf: &Leaf| {
            !leaf.bytes(line).is_empty()
                && (leaf.kind != Kind::Number || self.options.event_column.is_some())
        };
        match [EVENT, TOPIC]
            .iter()
            .find_map(|&path| self.find(path).filter(is_name))
        {
            Some(leaf) if leaf.kind == Kind::EscapedText => Ok((
                Some(catalog.see_event(leaf.text(line).as_bytes())?),
                leaf.path,
            )),
            Some(leaf) => Ok((Some(catalog.see_event(leaf.bytes(line))?), leaf.path)),
            None => Ok((None, ROOT)),
        }
    }

    /// Appends the gap that a record reports, or a loss if it has no valid end.
    fn push_gap(&mut self, row: u32, time: Time, line: &[u8], batch: &mut Batch) {
        let reason = self
            .find(GAP_REASON)
            .map_or(String::new(), |leaf| format!(" ({})", leaf.text(line)));
        let problem = match self
            .find(GAP_UNTIL)
            .map(|leaf| self.clock.parse(leaf.bytes(line)))
        {
            Some(Some(until)) if until > time => return batch.gaps.push(Gap { row, until }),
            Some(_) => InputError::new(
                "a gap's `until` is not a time after its start",
                "write it as the time field is written",
            ),
            None => InputError::new(
                format!("the log reports a loss of unknown extent{reason}"),
                "",
            ),
        };
        self.clock.lose(problem.at_line(self.line), batch);
    }
}

impl Decoder for JsonLinesDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let whole = if at_end {
            bytes.len()
        } else {
            memchr::memrchr(b'\n', bytes).map_or(0, |last| last + 1)
        };
        let last_element = self.last_element.unwrap_or_else(|| self.ask(catalog));

        let mut start = 0;
        while start < whole {
            start += self.push_usual_lines(&bytes[start..whole], batch);
            let rest @ [_, ..] = &bytes[start..whole] else {
                break;
            };

            let parsed = LineParser {
                bytes: rest,
                paths: &mut self.paths,
                leaves: &mut self.leaves,
                last_element,
            }
            .line();
            let length = match parsed {
                Ok(Some(length)) => length,
                _ => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            };
            match parsed {
                Ok(Some(_)) => self
                    .push_record(&rest[..length], catalog, batch)
                    .map_err(|problem| problem.or_at_line(self.line))?,
                Ok(None) => {}
                Err(SyntaxError::Limit(problem)) => return Err(problem.at_line(self.line)),
                Err(SyntaxError::Syntax { .. }) if rest[..length].contains(&0) => {
                    self.clock.lose(zero_bytes(self.line), batch)
                }
                Err(SyntaxError::Syntax { .. }) if is_comment(rest) => {}
                Err(SyntaxError::Syntax { .. })
                    if length == rest.len() && rest.starts_with(b"{") =>
                {
                    self.clock.lose(cut_off(self.line), batch)
                }
                Err(SyntaxError::Syntax { .. })
                    if matches!(rest, [b'[', b'{' | b'\r' | b'\n', ..]) =>
                {
                    self.clock.lose(late_list().at_line(self.line), batch)
                }
                Err(SyntaxError::Syntax { at, expected }) => self
                    .clock
                    .lose(not_json(at, expected).at_line(self.line), batch),
            }
            start += length + 1;
            self.line += 1;
        }

        match self.untimed.take_if(|_| at_end) {
            Some((_, problem)) => Err(problem),
            None if bytes.len() - whole > MAX_LINE_BYTES => Err(line_too_long(self.line)),
            None => Ok(whole),
        }
    }

    fn as_forkable(&mut self) -> Option<&mut dyn Forkable> {
        Some(self)
    }
}

impl Forkable for JsonLinesDecoder {
    fn decoder_state(&self) -> Option<DecoderState> {
        self.clock
            .decoder_state(self.line, self.paths.learnt().to_le_bytes().into())
    }

    fn fork(&self) -> Box<dyn Forkable> {
        Box::new(self.clone())
    }

    fn skip(&mut self, lines: u64, latest: Time) {
        self.line += lines;
        self.clock.skip_to(latest);
    }
}

pub(crate) fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#") || line.starts_with(b"//")
}

fn late_list() -> InputError {
    InputError::new(
        "a list of records starts here, after other text",
        "remove the lines above it",
    )
}

fn not_json(at: usize, expected: &str) -> InputError {
    InputError::new(
        format!("expected {expected} at byte {}", at + 1),
        "each record must be one whole JSON object",
    )
}
