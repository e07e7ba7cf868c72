//! Logs that are lines of text, read by regular expressions.
//!
//! `lines` cuts the text into lines. The `grammar` tries the user's patterns on each (`pattern`),
//! and then those of a console's preset (`presets`). A line that the console wrote but that cannot
//! be read is a loss, and so is one that a user's pattern nearly matches (`relaxed`). Any other
//! unmatched line is only counted. `shapes` spares matching most lines, and `fields` makes their
//! samples. `repeats` restores the lines that syslog has folded, and `channels` and `members` take
//! values out of formatted text.

mod channels;
mod fields;
mod grammar;
pub(super) mod lines;
mod members;
mod presets;
mod relaxed;
mod repeats;
mod shapes;

use channels::Channels;
use fields::Fields;
use grammar::{Analysis, Grammar, Line};
use lines::{has_escape, is_line_break, split_lines, without_colours};
use presets::OtherPresets;
pub use presets::Preset;
use repeats::{Repeat, Repeats};
use shapes::Shapes;

use crate::model::time::SECOND;
use crate::model::{Batch, Catalog, Decoder, InputError, Time, TimeUnit, format_duration};
use crate::parse::clock::Clock;
use crate::parse::damage::{MAX_LINE_BYTES, cut_off, find_zero_bytes, line_too_long, zero_bytes};
use crate::parse::pattern::Found;
use crate::parse::{InputOptions, Pattern};

/// Several processes write to one console, so its lines may be this far out of order unless the
/// user says otherwise.
pub(crate) const LATENESS: Time = 5 * SECOND;
/// A longer jump forward among a log's first lines gets a note, as the clock was probably being
/// set.
const NOTABLE_JUMP: Time = 86_400 * SECOND;

/// How many lines there have been of each kind.
#[derive(Default)]
struct Counts {
    timed: u64,
    untimed: u64,
    unmatched: u64,
    /// The number of the first line that matched nothing.
    first_unmatched: Option<u64>,
}

/// Decodes a log of text lines.
pub(crate) struct TextDecoder {
    preset: Option<Preset>,
    user_patterns: Vec<Pattern>,
    /// The grammar, which is made once the log's first lines have confirmed the preset.
    grammar: Option<(Grammar, Shapes<Analysis>)>,
    reader: LineReader,
}

/// Turns lines into records, and keeps what one line needs to know of those before it.
struct LineReader {
    clock: Clock,
    /// The time of the last line that had one. Before the first such line, it is that line's time.
    previous: Option<Time>,
    line: u64,
    counts: Counts,
    fields: Fields,
    channels: Channels,
    repeats: Option<Repeats>,
    other_presets: Option<OtherPresets>,
}

impl TextDecoder {
    pub fn new(preset: Option<Preset>, options: &InputOptions) -> TextDecoder {
        let mut clock = Clock::new(options);
        clock.stated_unit = clock
            .stated_unit
            .or(options.patterns.iter().find_map(Pattern::time_unit))
            .or(preset.map(|_| TimeUnit::Seconds));
        let reader = LineReader {
            clock,
            previous: None,
            line: 1,
            counts: Counts::default(),
            fields: Fields::default(),
            channels: Channels::default(),
            repeats: None,
            other_presets: None,
        };
        TextDecoder {
            preset,
            user_patterns: options.patterns.clone(),
            grammar: None,
            reader,
        }
    }

    /// Builds the grammar. Returns `None` if more lines are needed to confirm the preset.
    fn choose_grammar(
        &mut self,
        lines: &[u8],
        is_all: bool,
        catalog: &mut Catalog,
    ) -> Option<Grammar> {
        let preset = match self.preset {
            Some(preset) => Some(preset.confirm(lines, is_all)?),
            None => None,
        };
        let definition = preset.map(Preset::definition);
        self.reader.other_presets = preset.and_then(OtherPresets::of);
        self.reader.repeats = definition
            .as_ref()
            .is_some_and(|definition| definition.folds_repeats)
            .then(Repeats::new);
        let grammar = Grammar::new(std::mem::take(&mut self.user_patterns), definition.as_ref());
        catalog.describe(grammar.description());
        Some(grammar)
    }
}

impl LineReader {
    /// Looks ahead for the first time, which the lines before it take. Returns true if the search
    /// is over.
    fn find_first_time(
        &mut self,
        grammar: &Grammar,
        lines: &[u8],
        is_all: bool,
        batch: &mut Batch,
    ) -> Result<bool, InputError> {
        if self.clock.has_period() || !grammar.has_times() {
            self.previous = Some(0);
            return Ok(true);
        }
        for (line, number) in split_lines(lines).zip(1..) {
            let line = without_colours(line);
            if let Line::Record(found) | Line::Channel(found) = grammar.read(&line)
                && let Some(time) = found.time().filter(|time| self.clock.looks_like_time(time))
            {
                self.previous = self.clock.read(&time, number, batch)?.or(Some(0));
                return Ok(true);
            }
        }
        self.previous = is_all.then_some(0);
        Ok(is_all)
    }

    /// Reads one line. `written` is the line with its break.
    fn read_line(
        &mut self,
        grammar: &Grammar,
        shapes: &mut Shapes<Analysis>,
        written: &[u8],
        may_have_colours: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let line = if may_have_colours {
            without_colours(written)
        } else {
            written.trim_ascii_end().into()
        };
        if line.is_empty() {
            return Ok(());
        }

        let has_break = written.last().is_some_and(is_line_break);
        let analysis = shapes.get(&line, || grammar.analyse(&line));
        let flags = analysis.flags;
        if flags.reports_loss {
            // The lines may have been left out at any time before, so the loss is not dated.
            let loss = InputError::new(
                "the line says that messages were left out",
                "log less, or raise the logger's limit",
            );
            batch.losses.push(loss.at_line(self.line));
        }
        if flags.is_run_together {
            let remedy = "mend them; if one only quotes the other, read it with a --pattern beside \
                 --input-format";
            self.clock.lose(
                InputError::new("two lines have run together", remedy).at_line(self.line),
                batch,
            );
        }

        if let Some(repeats) = &mut self.repeats {
            if flags.may_be_repeat
                && let Some(repeat) = repeats.unfold(&line, grammar)
            {
                return self.push_repeat(grammar, repeat, catalog, batch);
            }
            repeats.remember(&line);
        }

        match grammar.read_as(&line, analysis) {
            Line::Record(found) => {
                if let Some(row) = self.push_row(&found, batch)? {
                    self.fields.push(&found, row, catalog, batch)?;
                }
            }
            // The channel's value would have the other line in it.
            Line::Channel(_) if flags.is_run_together => self.count_unmatched(),
            Line::Channel(found) => self.push_channel(&found, catalog, batch)?,
            Line::Fragment if flags.is_run_together => self.count_unmatched(),
            unread => {
                self.pass_over(&line, &unread, has_break, batch);
                return Ok(());
            }
        }
        if !has_break {
            let message = "the last line has no line break, and is read as whole";
            batch
                .notes
                .push(InputError::new(message, "if it was cut off, remove it").at_line(self.line));
        }
        Ok(())
    }

    fn count_unmatched(&mut self) {
        self.counts.unmatched += 1;
        self.counts.first_unmatched.get_or_insert(self.line);
    }

    /// Deals with a line that gives no record.
    fn pass_over(&mut self, line: &[u8], unread: &Line, has_break: bool, batch: &mut Batch) {
        self.count_unmatched();
        if let Some(other_presets) = &mut self.other_presets {
            other_presets.count_unmatched(line);
        }
        let loss = match unread {
            _ if !has_break && self.counts.timed + self.counts.untimed > 0 => cut_off(self.line),
            Line::Fragment => InputError::new(
                "the line looks like a record, but cannot be read",
                "if it is torn, mend it; if it is whole, read it with a --pattern beside \
                 --input-format",
            ),
            Line::NearMatch => InputError::new(
                "a pattern fits the line, but for the text of a field",
                "widen that pattern's groups; if the line is something else, give it a pattern of \
                 its own, such as '@Other started'",
            ),
            _ => return,
        };
        self.clock.lose(loss.at_line(self.line), batch);
    }

    /// Starts a line's record. Returns `None` if the line is lost, because its time cannot be read.
    fn push_row(&mut self, found: &Found, batch: &mut Batch) -> Result<Option<u32>, InputError> {
        // A clock with a period needs no text.
        let text = if self.clock.has_period() {
            Some(Default::default())
        } else {
            found.time()
        };
        let Some(text) = text else {
            self.counts.untimed += 1;
            return Ok(Some(self.push_untimed_row(batch)));
        };
        let Some(time) = self.clock.read(&text, self.line, batch)? else {
            return Ok(None);
        };
        let jump = self
            .previous
            .replace(time)
            .map(|previous| time.saturating_sub(previous));
        if let Some(jump) = jump.filter(|&jump| jump > NOTABLE_JUMP && self.counts.timed < 1000) {
            let message = format!(
                "the clock jumps forward by {}",
                format_duration(jump / (3_600 * SECOND) * 3_600 * SECOND)
            );
            batch.notes.push(
                InputError::new(message, "if it was being set, start after that with --from")
                    .at_line(self.line),
            );
        }
        self.counts.timed += 1;
        Ok(Some(batch.push_row(time)))
    }

    fn push_untimed_row(&self, batch: &mut Batch) -> u32 {
        let row = batch.push_row(self.previous.unwrap_or(0));
        batch.untimed.push(row);
        row
    }

    fn push_channel(
        &mut self,
        found: &Found,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let Some(row) = self.push_row(found, batch)? else {
            return Ok(());
        };
        let [name, formatted] =
            ["channel", "formatted"].map(|group| found.field(group).unwrap_or_default());
        self.channels.push(
            &String::from_utf8_lossy(name),
            formatted,
            row,
            catalog,
            batch,
        )
    }

    /// Appends the copies of a repeated line. The log does not say when each came, so they count as
    /// records without a time.
    fn push_repeat(
        &mut self,
        grammar: &Grammar,
        repeat: Repeat,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        self.counts.untimed += 1;
        batch.is_order_open |= repeat.is_order_open;
        if let Some(loss) = repeat.loss {
            batch.losses.push(loss.at_line(self.line));
        }
        // rsyslog dates the line by the last copy, but may write it much later. That is no step
        // back of the clock.
        if let Some(text) = repeat
            .time
            .filter(|text| self.clock.parse(text) > self.previous)
        {
            self.previous = self.clock.read(&text, self.line, batch)?.or(self.previous);
        }
        let Line::Record(found) = grammar.read(&repeat.line) else {
            return Ok(());
        };
        for _ in 0..repeat.copies {
            let row = self.push_untimed_row(batch);
            self.fields.push(&found, row, catalog, batch)?;
        }
        Ok(())
    }

    /// Notes how many lines were read, and fails if none matched.
    fn finish(&self, batch: &mut Batch) -> Result<(), InputError> {
        let Counts {
            timed,
            untimed,
            unmatched,
            first_unmatched,
        } = self.counts;
        if timed + untimed == 0 && unmatched > 0 {
            return Err(InputError::new(
                format!("none of its {unmatched} lines matches"),
                "check --pattern, or --input-format",
            ));
        }
        if let Some(other_presets) = &self.other_presets
            && let Some(loss) = other_presets.loss(timed + untimed)
        {
            batch.losses.push(loss);
        }
        let first = first_unmatched.map_or(String::new(), |line| format!(" (first line {line})"));
        let message = format!(
            "lines: {timed} with a time, {untimed} without one, and {unmatched} that matched \
             nothing{first}"
        );
        batch.notes.push(InputError::new(message, ""));
        Ok(())
    }
}

impl Decoder for TextDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        // A last carriage return may yet get its line feed.
        let last_break = memchr::memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes));
        let whole = if at_end {
            bytes.len()
        } else {
            last_break.map_or(0, |last| last + 1)
        };
        let lines = &bytes[..whole];
        let is_all = at_end || bytes.len() > MAX_LINE_BYTES;

        if self.grammar.is_none() {
            self.grammar = self.choose_grammar(lines, is_all, catalog).map(|grammar| {
                let shapes = grammar.shapes();
                (grammar, shapes)
            });
        }
        let (Some((grammar, shapes)), reader) = (&mut self.grammar, &mut self.reader) else {
            return Ok(0);
        };
        if reader.previous.is_none() && !reader.find_first_time(grammar, lines, is_all, batch)? {
            return Ok(0);
        }

        let has_zeros = find_zero_bytes(lines).is_some();
        let may_have_colours = has_escape(lines);
        for line in split_lines(lines) {
            if has_zeros && find_zero_bytes(line).is_some() {
                reader.clock.lose(zero_bytes(reader.line), batch);
            } else {
                reader
                    .read_line(grammar, shapes, line, may_have_colours, catalog, batch)
                    .map_err(|problem| problem.or_at_line(reader.line))?;
            }
            reader.line += 1;
        }
        if bytes.len() - whole > MAX_LINE_BYTES {
            return Err(line_too_long(reader.line));
        }
        if at_end {
            reader.finish(batch)?;
        }
        Ok(whole)
    }
}
