//! Finds the lines that a log needs for its checks to pass: for signals that pause, start late or
//! share instants.

use std::collections::{BTreeMap, BTreeSet};

use invigil_ingest::{Batch, Catalog, EventId, SignalId, Time, Value, format_duration};
use invigil_monitors::{CheckInfo, quote_name};
use itertools::Itertools;

use super::round;
use crate::quality::cadence::Cadence;

/// When each signal and each event of a run has come. Its times count from the run's start.
#[derive(Default)]
pub(super) struct Sampling {
    start: Option<Time>,
    length: Time,
    signals: BTreeMap<SignalId, Cadence>,
    events: BTreeMap<EventId, Cadence>,
}

impl Sampling {
    pub fn add(&mut self, batch: &Batch, catalog: &Catalog) {
        let (Some(&first), Some(&last)) = (batch.times.first(), batch.times.last()) else {
            return;
        };
        let start = *self.start.get_or_insert(first);
        // A run of over 292 years is refused when the checks are tried.
        let Some(length) = last.checked_sub(start).filter(|&length| length < Time::MAX) else {
            self.signals.clear();
            return;
        };
        self.length = length;
        let time_of = |row: u32| batch.times[row as usize] - start;

        let mut times = Vec::new();
        for (index, column) in batch.columns.iter().enumerate() {
            if column.rows.is_empty() {
                continue;
            }
            let signal = SignalId::from_index(index);
            times.clear();
            times.extend(batch.times_of(column).iter().map(|time| time - start));
            self.signals.entry(signal).or_default().add_times(
                &times,
                |index| column.values.get(index),
                !catalog.is_on_change(signal),
                catalog.max_gap(),
            );
        }

        let mut events = BTreeMap::<_, Vec<_>>::new();
        for event in &batch.events {
            events
                .entry(event.name)
                .or_default()
                .push(time_of(event.row));
        }
        for (event, times) in events {
            self.events.entry(event).or_default().add_times(
                &times,
                |_| Value::Bool(true),
                !catalog.is_event_on_change(event),
                catalog.max_gap(),
            );
        }
    }

    /// Returns true if the signal starts with the run, never falls silent, and has one sample at a
    /// time.
    pub fn is_regular(&self, signal: SignalId) -> bool {
        self.signals.get(&signal).is_some_and(|cadence| {
            cadence.first() == Some(0)
                && !cadence.has_adjacent_samples
                && cadence.silence("", self.length).is_none()
        })
    }

    /// Adds what the check needs on this run to `excuses`.
    pub fn excuse(&self, check: &CheckInfo, catalog: &Catalog, excuses: &mut Excuses) {
        let mut note_pause = |name: String, cadence: &Cadence| {
            if let Some(silence) = cadence.silence("", self.length) {
                let pause = excuses.pauses.entry(name).or_default();
                *pause = silence.longest_pause.max(*pause);
            }
        };
        for &event in &check.events {
            if let Some(cadence) = self.events.get(&event) {
                let name = quote_name(catalog.event_name(event));
                note_pause(format!("@{name}"), cadence);
            }
        }
        for &signal in &check.signals {
            let Some(cadence) = self.signals.get(&signal) else {
                continue;
            };
            excuses.late_start = excuses.late_start.max(cadence.late_start(self.length));
            // A whole array has no name that a `signal` line could give.
            if catalog.composites().any(|(other, _)| other == signal) {
                continue;
            }
            let name = quote_name(catalog.signal_name(signal));
            if cadence.shares_instants && !catalog.keeps_last(signal) {
                excuses.ties.insert(name.clone());
            }
            note_pause(name, cadence);
        }
    }
}

/// What some checks must be told of the runs' sampling. Names are spelt as in rules.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Excuses {
    /// The longest pause of each signal or event that falls silent.
    pauses: BTreeMap<String, Time>,
    /// The signals that have several samples at one instant.
    ties: BTreeSet<String>,
    /// The latest first sample of a signal that starts late.
    late_start: Option<Time>,
}

impl Excuses {
    /// Takes on the `signal` lines of another check.
    pub fn add_declarations(&mut self, other: &Excuses) {
        for (name, &pause) in &other.pauses {
            let longest = self.pauses.entry(name.clone()).or_default();
            *longest = pause.max(*longest);
        }
        self.ties.extend(other.ties.iter().cloned());
    }

    /// Returns the `signal` lines, sorted.
    pub fn declarations(&self) -> Vec<String> {
        let max_ages = self.pauses.iter().map(|(name, &pause)| {
            let limit = format_duration(round::duration_above(pause.saturating_mul(2)));
            let seen = format_duration(pause);
            format!("signal {name} max_age {limit}  # seen: a pause of {seen}")
        });
        let keep_last =
            |name| format!("signal {name} keep_last  # seen: several samples at one instant");
        let lines = max_ages.chain(self.ties.iter().map(keep_last));
        lines.sorted().collect()
    }

    /// Returns the check's `warmup` line, if one of its signals starts late.
    pub fn warmup(&self) -> Option<String> {
        let first = self.late_start?;
        let limit = format_duration(round::duration_just_above(first.saturating_add(first / 4)));
        Some(format!(
            "warmup {limit}  # seen: a first sample after {}",
            format_duration(first)
        ))
    }
}
