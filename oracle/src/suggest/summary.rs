//! Joins the profiles of several runs by name, so that a limit leaves room for all of them.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use invigil_ingest::{Catalog, InputError, Time, Value};
use invigil_monitors::quote_name;

use super::profile::{ENOUGH_SAMPLES, MOST_MODES, Profiles, Rhythm, SignalProfile};
use super::responses::Answers;
use super::ros2::Latencies;
use super::text::LeftOut;
use super::{Reread, Suggestion};
use crate::gold::Abstraction;

/// The event under which a ULog has its parameters.
const PARAMETERS: &str = "parameters";

/// What all the runs have done.
#[derive(Default)]
pub(super) struct Summary {
    pub signals: IndexMap<String, SignalSummary>,
    pub events: IndexMap<String, EventSummary>,
    /// The checks of commands and answers by their names, each with its deadline.
    pub answers: IndexMap<String, (Time, Suggestion)>,
    /// The length of the shortest run.
    pub shortest: Time,
    pub longest_gap: Option<Time>,
    runs: usize,
    /// How many runs have each signal and each event, by its spelling in rules.
    presence: HashMap<String, usize>,
}

/// What one signal has done in the runs that have it. [`SignalProfile`] explains most fields.
pub(super) struct SignalSummary {
    /// The event of which it is a field.
    pub event: Option<String>,
    /// Whether it is a parameter, a timestamp, an id, a sequence number or padding.
    pub is_passed_over: bool,
    /// Whether a check of its numbers passes whenever this summary says so.
    pub is_proven: bool,
    pub has_unknowns: bool,
    pub has_text: bool,
    pub has_numbers: bool,
    /// Whether it behaves as a counter or a clock does.
    pub only_rises: bool,
    pub range: Option<(f64, f64)>,
    pub samples: u64,
    pub changes: u64,
    pub greatest_step: f64,
    pub steepest: f64,
    pub modes: Option<Modes>,
    /// Its longest pause, if it keeps coming.
    pub silence: Option<Time>,
    /// The longest that it stays the same, if it keeps changing.
    pub stillness: Option<Time>,
}

/// The few values that a signal has.
pub(super) struct Modes {
    pub values: Vec<Value>,
    /// The changes that it has made, as indices of `values`.
    pub moves: IndexSet<(usize, usize)>,
}

/// What one event has done in the runs that have it.
pub(super) struct EventSummary {
    /// Its longest pause, if it keeps coming.
    pub silence: Option<Time>,
    /// Its lowest mean rate in any run.
    pub rate_hz: f64,
    /// The least and the greatest time from a header's stamp to its record.
    pub latency: Option<(Time, Time)>,
}

impl Summary {
    /// Reads each run once, or twice if some things in it may answer others.
    pub fn of(
        runs: usize,
        read: &mut Reread,
        left_out: &mut LeftOut,
    ) -> Result<Summary, InputError> {
        let mut summary = Summary {
            shortest: Time::MAX,
            runs,
            ..Summary::default()
        };
        let defaults = Abstraction::without_bookkeeping();
        for run in 0..runs {
            let mut catalog = Catalog::everything();
            let mut profiles = Profiles::default();
            let mut latencies = Latencies::default();
            read(run, &mut catalog, &mut |batch, catalog| {
                profiles.add(batch, catalog);
                latencies.add(batch, catalog);
            })?;
            summary.add_signals(&profiles, &catalog, &defaults);
            summary.add_events(&profiles, &catalog, &latencies);
            summary.shortest = summary.shortest.min(profiles.length());
            summary.longest_gap = summary.longest_gap.max(profiles.longest_gap);

            let mut answers = Answers::new(&profiles, &catalog);
            if answers.has_candidates() {
                let mut catalog = catalog.clone();
                read(run, &mut catalog, &mut |batch, _| answers.add(batch))?;
            }
            if let Some(excess) = answers.excess.take() {
                left_out.add("Some commands and answers", &excess);
            }
            for (deadline, answer) in answers.suggest(profiles.end, &catalog) {
                let known = summary.answers.get(&answer.name);
                if known.is_none_or(|&(longest, _)| longest < deadline) {
                    let name = answer.name.clone();
                    summary.answers.insert(name, (deadline, answer));
                }
            }
        }
        Ok(summary)
    }

    /// Returns true if every run has the signal or the event that rules spell so.
    pub fn is_in_all_runs(&self, spelling: &str) -> bool {
        self.presence.get(spelling) == Some(&self.runs)
    }

    fn add_signals(&mut self, profiles: &Profiles, catalog: &Catalog, defaults: &Abstraction) {
        for (signal, name, profile) in profiles.signals(catalog) {
            *self.presence.entry(quote_name(name)).or_default() += 1;
            let mut new = SignalSummary::of(profile, profiles.end);
            new.is_proven = self.runs == 1 && profiles.proves(signal, catalog);
            if let Some(known) = self.signals.get_mut(name) {
                known.join(new);
                continue;
            }
            let event = catalog.event_of(signal);
            new.event = event.map(|event| catalog.event_name(event).to_owned());
            // The patterns are for the fields of topics, and the dot makes a column look like one.
            let as_a_field = format!(".{}", name.to_lowercase());
            new.is_passed_over = new.event.as_deref() == Some(PARAMETERS)
                || defaults.is_bookkeeping(&[name, &as_a_field]);
            self.signals.insert(name.to_owned(), new);
        }
    }

    fn add_events(&mut self, profiles: &Profiles, catalog: &Catalog, latencies: &Latencies) {
        for (event, times) in profiles.events() {
            let name = catalog.event_name(event);
            let spelling = format!("@{}", quote_name(name));
            *self.presence.entry(spelling).or_default() += 1;
            let mut new = EventSummary {
                silence: times.steady_silence(profiles.end),
                rate_hz: rate_hz(times),
                latency: latencies.of(event),
            };
            if let Some(known) = self.events.get(name) {
                new.silence = longer(new.silence, known.silence);
                new.rate_hz = new.rate_hz.min(known.rate_hz);
                let both = new.latency.zip(known.latency);
                new.latency = both.map(|(one, other)| (one.0.min(other.0), one.1.max(other.1)));
            }
            self.events.insert(name.to_owned(), new);
        }
    }
}

fn rate_hz(times: Rhythm) -> f64 {
    let length = times.last.saturating_sub(times.first).max(1);
    (times.count - 1) as f64 * 1e9 / length as f64
}

/// Returns the longer of two pauses, if both runs are steady enough to have one.
fn longer(one: Option<Time>, other: Option<Time>) -> Option<Time> {
    Some(one?.max(other?))
}

/// Returns the least range that holds both.
pub(super) fn union(one: Option<(f64, f64)>, other: Option<(f64, f64)>) -> Option<(f64, f64)> {
    let both = one.into_iter().chain(other);
    both.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))
}

impl SignalSummary {
    fn of(profile: &SignalProfile, end: Time) -> SignalSummary {
        let always_changes = profile.changes + 1 == profile.rhythm.count;
        SignalSummary {
            event: None,
            is_passed_over: false,
            is_proven: false,
            has_unknowns: profile.has_unknowns,
            has_text: profile.has_text,
            has_numbers: profile.has_numbers,
            only_rises: profile.falls == 0
                && profile.changes >= ENOUGH_SAMPLES
                && (!profile.has_fractions || always_changes),
            range: profile.range,
            samples: profile.rhythm.count,
            changes: profile.changes,
            greatest_step: profile.greatest_step,
            steepest: profile.steepest,
            modes: profile.modes().map(|values| Modes {
                values: values.to_vec(),
                moves: profile.moves.clone(),
            }),
            silence: profile.rhythm.steady_silence(end),
            stillness: profile.novelties.steady_silence(end),
        }
    }

    fn join(&mut self, other: SignalSummary) {
        self.has_unknowns |= other.has_unknowns;
        self.has_text |= other.has_text;
        self.has_numbers |= other.has_numbers;
        self.only_rises &= other.only_rises;
        self.range = union(self.range, other.range);
        self.samples += other.samples;
        self.changes += other.changes;
        self.greatest_step = self.greatest_step.max(other.greatest_step);
        self.steepest = self.steepest.max(other.steepest);
        let both = self.modes.take().zip(other.modes);
        self.modes = both.and_then(|(modes, more)| modes.join(&more));
        self.silence = longer(self.silence, other.silence);
        self.stillness = longer(self.stillness, other.stillness);
    }
}

impl Modes {
    /// Returns the modes of both, unless they are then too many.
    fn join(mut self, other: &Modes) -> Option<Modes> {
        let mut indices = Vec::new();
        for value in &other.values {
            let known = self.values.iter().position(|known| known == value);
            indices.push(known.unwrap_or(self.values.len()));
            if known.is_none() {
                self.values.push(value.clone());
            }
        }
        let moves = other.moves.iter();
        self.moves
            .extend(moves.map(|&(from, to)| (indices[from], indices[to])));
        (self.values.len() <= MOST_MODES).then_some(self)
    }
}
