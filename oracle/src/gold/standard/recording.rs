//! One good run, as an abstraction sees it.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use invigil_ingest::{Batch, Catalog, InputError, Time, Value, Values, format_time};

use super::units;
use crate::gold::abstraction::Abstraction;
use crate::gold::projection::{Event, Projected, Projection, StreamName};
use crate::gold::tube::{Changes, is_same};
use crate::quality::cadence::{Cadence, Samples, SilentSignal, Track};
use crate::quality::scenario_end::ends_in;

/// The most events and changes of signals that one run may have, as a gold standard is held in
/// memory.
const MAX_ENTRIES: usize = 50_000_000;

/// What an abstraction keeps of one good run.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub name: String,
    /// The instant from which it is compared, on its own clock.
    pub(crate) origin: Time,
    /// The time from the origin to its end.
    pub(crate) length: Time,
    pub(crate) events: Vec<Event>,
    pub(crate) streams: HashMap<StreamName, Stream>,
    /// Each signal's changes, with times from the origin.
    pub(crate) signals: BTreeMap<String, Arc<Changes>>,
    /// The samples that another replaced at the same instant.
    pub(crate) tied: BTreeMap<String, Vec<(Time, Value)>>,
    /// The units that its log states apart from the signals' names.
    pub(crate) units: BTreeMap<String, String>,
    /// Whether it comes from a file of format 1.
    pub(crate) is_of_format_1: bool,

    /// The signals that fell silent.
    pub(crate) silent: Vec<SilentSignal>,
    /// The decoder's notes that are doubts.
    pub(crate) doubts: Vec<InputError>,
}

/// The events of one stream in a recording.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stream {
    /// Their indices among the recording's events.
    pub events: Vec<u32>,
    /// Their keys, side by side for searching.
    pub keys: Vec<u64>,
}

/// Builds a [`Recording`] from a run's batches.
pub struct Recorder<'a> {
    abstraction: &'a Abstraction,
    projection: Projection,
    recording: Recording,
    /// How many events and changes it holds.
    entries: usize,
    /// When each signal's samples came. A stored run has none, as its changes say nothing of a
    /// signal's age.
    cadences: Option<BTreeMap<String, Cadence>>,
}

impl<'a> Recorder<'a> {
    pub fn new(abstraction: &'a Abstraction, run: &str) -> Recorder<'a> {
        Recorder {
            cadences: Some(BTreeMap::new()),
            ..Recorder::with_projection(
                abstraction,
                run,
                Projection::new(!abstraction.assumes_complete_log),
            )
        }
    }

    pub(super) fn with_projection(
        abstraction: &'a Abstraction,
        run: &str,
        projection: Projection,
    ) -> Recorder<'a> {
        let recording = Recording {
            name: run.to_owned(),
            ..Recording::default()
        };
        Recorder {
            abstraction,
            projection,
            recording,
            entries: 0,
            cadences: None,
        }
    }

    /// Asks a decoder for what a recorder reads.
    pub fn catalog() -> Catalog {
        let mut catalog = Catalog::everything();
        catalog.want_markers();
        catalog
    }

    /// Records the next batch. A run that lost data is refused, as what it lacks would count as
    /// correct.
    pub fn feed(&mut self, batch: &Batch, catalog: &Catalog) -> Result<(), InputError> {
        let projected = self.projection.look(self.abstraction, batch, catalog);
        self.refuse_if_incomplete(batch, catalog, &projected)?;

        let recording = &mut self.recording;
        self.entries += projected.events.len();
        for (stream, event) in projected.events {
            let stream = recording.streams.entry(stream.name).or_default();
            stream.events.push(recording.events.len() as u32);
            stream.keys.push(event.key);
            recording.events.push(event);
        }
        let doubts = batch.notes.iter().filter(|note| note.concern.is_some());
        recording.doubts.extend(doubts.cloned());

        let fields = projected
            .fields
            .iter()
            .map(|&field| catalog.signal_name(field));
        let signals = projected.signals.iter().map(|track| track.name.as_str());
        for name in fields.chain(signals) {
            if let Some(unit) = units::stated(name, catalog)
                && !recording.units.contains_key(name)
            {
                recording.units.insert(name.to_owned(), unit.to_owned());
            }
        }
        for track in projected.signals {
            self.add_samples(track, catalog);
        }

        if self.entries > MAX_ENTRIES {
            let message = format!(
                "a gold standard may have at most {MAX_ENTRIES} events and changes of signals \
             in a run"
            );
            return Err(self.error(message, "narrow it with `only` or `ignore`"));
        }
        Ok(())
    }

    /// Refuses a loss, a gap in the compared part, or a scenario that did not go as intended.
    fn refuse_if_incomplete(
        &self,
        batch: &Batch,
        catalog: &Catalog,
        projected: &Projected,
    ) -> Result<(), InputError> {
        if let Some(loss) = batch.losses.first() {
            return Err(InputError {
                message: format!("a gold standard must be whole, but {}", loss.message),
                ..loss.clone()
            });
        }
        if let Some(gap) = batch.gaps.first()
            && !projected.gaps.is_empty()
        {
            let message = format!(
                "a gold standard must be whole, but it has a gap at {}",
                format_time(batch.times[gap.row as usize])
            );
            return Err(self.error(message, "bridge it with --max-gap, or take another run"));
        }
        // A recorded gold standard may have had the outcome masked, and has no problem to go with
        // it.
        if let Some(end) = ends_in(batch, catalog).find(|end| !end.problem.is_empty()) {
            let problem = end.problem;
            let message =
                format!("a gold standard must be a scenario that went as intended, but {problem}");
            return Err(self.error(message, "take another run"));
        }
        Ok(())
    }

    /// Keeps the samples that change a signal, and those that another replaces at their instant.
    fn add_samples(&mut self, track: Track, catalog: &Catalog) {
        if let Some(cadences) = &mut self.cadences {
            let cadence = cadences.entry(track.name.clone()).or_default();
            cadence.add(&track, catalog.max_gap());
        }
        let changes = self
            .recording
            .signals
            .entry(track.name.clone())
            .or_default();
        let changes = Arc::make_mut(changes);
        let mut tied = Vec::new();
        self.entries -= changes.len();
        let Samples { times, values } = &track.samples;
        let mut index = 0;
        while index < times.len() {
            let (time, value) = (times[index], values.get(index));
            index += 1;
            if let Some(replaced) = changes.pop_at(time)
                && time >= track.ties_count_from
                && !is_same(&replaced, &value)
            {
                tied.push((time, replaced));
            }
            if changes
                .last_value()
                .is_none_or(|last| !is_same(&last, &value))
            {
                changes.push(time, value);
            }
            if let Values::Numbers(numbers) = values {
                index += changes.extend_numbers(&times[index - 1..], &numbers[index - 1..]);
            }
        }
        self.entries += changes.len() + tied.len();
        if !tied.is_empty() {
            let all_tied = self.recording.tied.entry(track.name).or_default();
            all_tied.append(&mut tied);
        }
    }

    fn error(&self, message: String, remedy: &str) -> InputError {
        InputError::new(message, remedy).in_input(&self.recording.name)
    }

    /// Ends the run. It is refused if it had no origin, or if a signal grew stale.
    pub fn finish(self) -> Result<Recording, InputError> {
        let Some(origin) = self.projection.origin else {
            return Err(match &self.abstraction.origin {
                Some(rule) => self.error(
                    format!("`{}` never comes", rule.written),
                    "align on something that it has",
                ),
                None => InputError::no_records().in_input(&self.recording.name),
            });
        };
        if let Some(error) = self.staleness(origin) {
            return Err(error.in_input(&self.recording.name));
        }
        let length = self.projection.length;
        let cadences = self.cadences.iter().flatten();
        let silent = cadences
            .filter_map(|(name, cadence)| cadence.silence(name, length))
            .collect();
        Ok(Recording {
            origin,
            length,
            silent,
            ..self.recording
        })
    }

    /// Returns an error if some signal was ever older than its `max_age`.
    fn staleness(&self, origin: Time) -> Option<InputError> {
        self.cadences.iter().flatten().find_map(|(name, cadence)| {
            let (from, _) = cadence
                .longest_staleness(self.abstraction.max_age(name)?, self.projection.length)?;
            let from = format_time(origin.saturating_add(from));
            let message = format!(
                "a gold standard must be whole, but `{name}` is older than its `max_age` from \
                 {from}"
            );
            Some(InputError::new(
                message,
                "allow it a greater age, or take another run",
            ))
        })
    }
}
