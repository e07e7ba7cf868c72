//! Finds the lines that a log needs for its checks to pass: for signals that pause, start late or
//! share instants.

use std::collections::BTreeMap;

use invigil_ingest::{Batch, Catalog, EventId, SignalId, Time, Value, format_duration};
use invigil_monitors::{CheckInfo, quote_name};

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

    /// Returns the `signal` lines for what the check reads.
    pub fn declarations(&self, check: &CheckInfo, catalog: &Catalog) -> Vec<String> {
        let max_age = |name: String, cadence: &Cadence| {
            let pause = cadence.silence("", self.length)?.longest_pause;
            let limit = format_duration(round::duration_above(pause.saturating_mul(2)));
            Some(format!(
                "signal {name} max_age {limit}  # seen: a pause of {}",
                format_duration(pause)
            ))
        };
        let mut lines = Vec::new();
        for &signal in &check.signals {
            let Some(cadence) = self.signals.get(&signal) else {
                continue;
            };
            let name = quote_name(catalog.signal_name(signal));
            if cadence.shares_instants && !catalog.keeps_last(signal) {
                lines.push(format!(
                    "signal {name} keep_last  # seen: several samples at one instant"
                ));
            }
            if let Some(line) = max_age(name, cadence) {
                lines.push(line);
            }
        }
        for &event in &check.events {
            let name = format!("@{}", quote_name(catalog.event_name(event)));
            if let Some(cadence) = self.events.get(&event)
                && let Some(line) = max_age(name, cadence)
            {
                lines.push(line);
            }
        }
        lines
    }

    /// Returns the check's `warmup` line, if one of its signals starts late.
    pub fn warmup(&self, check: &CheckInfo) -> Option<String> {
        let cadences = check
            .signals
            .iter()
            .filter_map(|signal| self.signals.get(signal));
        let first = cadences
            .filter_map(|cadence| cadence.late_start(self.length))
            .max()?;
        let limit = format_duration(round::duration_above(first.saturating_add(first / 4)));
        Some(format!(
            "warmup {limit}  # seen: a first sample after {}",
            format_duration(first)
        ))
    }
}
