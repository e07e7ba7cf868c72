//! What a run's inputs have said about their signals and events.

mod copy;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::levels::Levels;
use super::{Catalog, EventId, MAX_NAMES, SignalId};
use crate::model::description::{Description, fits_pattern};
use crate::model::time::Time;

/// A longer cell in a row of units is a remark.
const MAX_UNIT_BYTES: usize = 64;
/// The most patterns in one set of names, since each is tried on every new name.
const MAX_PATTERNS: usize = 1000;
/// The most late units that are kept for a signal. Two are enough to show a conflict.
const MAX_LATE_UNITS: usize = 4;

/// The metadata of all of a run's inputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Metadata {
    /// The index of the input that is being read, among those that are merged.
    current: usize,
    inputs: Vec<Input>,
    signals: HashMap<SignalId, SignalMetadata>,
    /// For each signal, one more than the index of the input that named it last, or 0.
    named_by: Vec<u32>,
    events_on_change: BTreeSet<EventId>,
    levels: Levels,
    step: Option<Time>,
    max_gap: Option<Time>,
    recorded_events: Option<indexmap::IndexSet<String>>,
    /// A counter that grows with each change.
    pub revision: u64,
}

/// What one input has said about itself, by name. It is applied to each signal when the input first
/// names that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Input {
    units: BTreeMap<String, String>,
    on_change: NameSet,
    keep_last: NameSet,
    mapped: BTreeMap<String, String>,
    offset: Option<Time>,
}

/// A set of names, some of which are given by patterns with `*`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct NameSet {
    names: BTreeSet<String>,
    patterns: BTreeSet<String>,
}

/// What is known of one wanted signal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct SignalMetadata {
    /// For each input that has the signal, the unit that it states, if any.
    units: Vec<(usize, Option<String>)>,
    /// The other units that were stated after the signal's first sample.
    late_units: Vec<String>,
    is_on_change: bool,
    keeps_last: bool,
}

/// A signal that an input makes of another.
pub(crate) struct Derivation {
    pub signal: SignalId,
    pub from: SignalId,
    pub is_scaled: bool,
}

impl NameSet {
    fn extend(&mut self, names: Vec<String>) {
        for name in names {
            let (set, limit) = if name.contains('*') {
                (&mut self.patterns, MAX_PATTERNS)
            } else {
                (&mut self.names, MAX_NAMES)
            };
            if set.len() < limit {
                set.insert(name);
            }
        }
    }

    fn has(&self, name: &str) -> bool {
        self.names.contains(name)
            || self
                .patterns
                .iter()
                .any(|pattern| fits_pattern(pattern, name))
    }
}

impl Metadata {
    /// Returns the current input's metadata.
    fn input(&mut self) -> &mut Input {
        if self.inputs.len() <= self.current {
            self.inputs.resize_with(self.current + 1, Input::default);
        }
        &mut self.inputs[self.current]
    }
}

/// Returns what a name has in brackets, as in `Speed (km/h)`. That need not be a unit at all.
fn unit_in_name(name: &str) -> Option<&str> {
    let (_, unit) = name.strip_suffix([')', ']'])?.rsplit_once(['(', '['])?;
    Some(unit.trim()).filter(|unit| unit.parse::<u32>().is_err())
}

impl Catalog {
    /// Says which of several merged inputs the names and descriptions come from, until the next
    /// call.
    pub(crate) fn set_input(&mut self, input: usize) {
        self.metadata.current = input;
    }

    /// Applies what the current input says of itself, except for its doubts, which are notes.
    pub fn describe(&mut self, description: Description) {
        let late_units = description
            .units
            .iter()
            .filter(|(name, _)| self.seen_and_wanted(name).is_some());
        let other_units = description
            .other_units
            .iter()
            .flat_map(|(name, units)| units.iter().map(move |unit| (name, unit)));
        for (name, unit) in late_units.chain(other_units).collect::<Vec<_>>() {
            self.add_late_unit(name, unit);
        }
        self.describe_unseen(description);
    }

    /// Does what [`Catalog::describe`] does, for a table whose header has named its signals, but
    /// which has had no row yet.
    pub(crate) fn describe_table(&mut self, mut description: Description) {
        let other_units = std::mem::take(&mut description.other_units);
        self.describe_unseen(description);
        let input = self.metadata.current as u32 + 1;
        let named = self
            .metadata
            .named_by
            .iter()
            .enumerate()
            .filter(|(_, named_by)| **named_by == input);
        for signal in named
            .map(|(index, _)| SignalId::from_index(index))
            .collect::<Vec<_>>()
        {
            self.settle_metadata(signal, true);
        }
        self.describe(Description {
            other_units,
            ..Description::default()
        });
    }

    /// Stores a description for the signals that the current input has yet to name.
    fn describe_unseen(&mut self, description: Description) {
        let metadata = &mut self.metadata;
        metadata.revision += 1;
        metadata.step = metadata.step.max(description.step_ns);
        metadata.max_gap = metadata.max_gap.max(description.max_gap_ns);
        if let Some(events) = description.recorded_events {
            let known = metadata.recorded_events.get_or_insert_default();
            known.extend(
                events
                    .into_iter()
                    .take(MAX_NAMES.saturating_sub(known.len())),
            );
        }
        for (signal, levels) in description.levels {
            metadata.levels.add(signal, levels);
        }

        let input = metadata.input();
        let units = description
            .units
            .into_iter()
            .filter(|(_, unit)| unit.len() <= MAX_UNIT_BYTES);
        input
            .units
            .extend(units.take(MAX_NAMES.saturating_sub(input.units.len())));
        input.on_change.extend(description.on_change);
        input.keep_last.extend(description.keep_last);
        input.mapped.extend(
            description
                .mapped
                .into_iter()
                .take(MAX_NAMES.saturating_sub(input.mapped.len())),
        );
        input.offset = description.offset_ns.or(input.offset);
    }

    fn add_late_unit(&mut self, name: &str, unit: &str) {
        if let Some(signal) = self
            .signal(name)
            .or_else(|| self.wants_everything().then(|| self.intern_signal(name)))
        {
            self.note_late_unit(signal, unit);
        }
    }

    fn note_late_unit(&mut self, signal: SignalId, unit: &str) {
        if unit.len() <= MAX_UNIT_BYTES && self.unit(signal) != Some(unit) {
            let late_units = &mut self.metadata.signals.entry(signal).or_default().late_units;
            if late_units.len() < MAX_LATE_UNITS && !late_units.iter().any(|known| known == unit) {
                late_units.push(unit.to_owned());
                self.metadata.revision += 1;
            }
        }
    }

    /// Records that the current input has named a wanted signal. Call it each time that happens.
    #[inline]
    pub(super) fn note_named(&mut self, signal: SignalId) {
        let input = self.metadata.current as u32 + 1;
        if self.metadata.named_by.get(signal.index()) != Some(&input) {
            self.metadata
                .named_by
                .resize(self.metadata.named_by.len().max(signal.index() + 1), 0);
            let is_first =
                std::mem::replace(&mut self.metadata.named_by[signal.index()], input) == 0;
            self.settle_metadata(signal, is_first);
        }
    }

    /// Applies the current input's metadata to a signal. How a signal is logged is settled before
    /// its first sample, so that no verdict depends on where batches are cut.
    #[cold]
    fn settle_metadata(&mut self, signal: SignalId, is_first: bool) {
        let name = self.signal_name(signal).to_owned();
        let current = self.metadata.current;
        let input = self.metadata.input();
        let mut owners = name.match_indices('.').map(|(dot, _)| &name[..dot]);
        let is_on_change =
            input.on_change.has(&name) || owners.any(|owner| input.on_change.has(owner));
        let keeps_last = input.keep_last.has(&name);
        let unit = input.units.get(&name).cloned();
        let metadata = self.metadata.signals.entry(signal).or_default();
        if is_first {
            metadata.is_on_change = is_on_change;
            metadata.keeps_last = keeps_last;
        }
        match metadata
            .units
            .iter_mut()
            .find(|(input, _)| *input == current)
        {
            Some((_, known)) if is_first && unit.is_some() => *known = unit,
            Some(_) => {}
            None => metadata.units.push((current, unit)),
        }
        self.metadata.revision += 1;
    }

    pub(super) fn settle_event_metadata(&mut self, event: EventId) {
        let name = self.event_name(event).to_owned();
        if self.metadata.input().on_change.has(&name) {
            self.metadata.events_on_change.insert(event);
            self.metadata.revision += 1;
        }
    }

    /// Records a unit that the current input gives before the signal's first sample, as a table's
    /// row of units does.
    pub(crate) fn state_unit(&mut self, signal: SignalId, unit: &str) {
        match self.own_unit(signal) {
            _ if !(1..=MAX_UNIT_BYTES).contains(&unit.len()) => {}
            // A later part of the same input has said so, after a rotation or a restart.
            Some(known) if known != unit => self.note_late_unit(signal, unit),
            Some(_) => {}
            None => self.set_unit(signal, unit.to_owned()),
        }
    }

    /// Returns the unit that the current input has stated for the signal.
    fn own_unit(&self, signal: SignalId) -> Option<&str> {
        let units = &self.metadata.signals.get(&signal)?.units;
        units
            .iter()
            .find(|(input, _)| *input == self.metadata.current)?
            .1
            .as_deref()
    }

    fn set_unit(&mut self, signal: SignalId, unit: String) {
        let current = self.metadata.current;
        let units = &mut self.metadata.signals.entry(signal).or_default().units;
        units.retain(|(input, _)| *input != current);
        units.push((current, Some(unit)));
        self.metadata.revision += 1;
    }

    /// Gives each derived signal the metadata of its original. A scaled signal has no known unit.
    pub(crate) fn derive_metadata(&mut self, derived: &[Derivation]) {
        // All are read before any is written, so that two signals can swap names.
        let levels = derived.iter().filter_map(|derivation| {
            Some((derivation.signal, self.levels(derivation.from)?.to_vec()))
        });
        for (signal, levels) in levels.collect::<Vec<_>>() {
            self.metadata
                .levels
                .add(self.signal_name(signal).to_owned(), levels);
        }

        let originals = derived.iter().map(
            |&Derivation {
                 from, is_scaled, ..
             }| {
                let unit = if is_scaled {
                    None
                } else {
                    self.own_unit(from).or(self.unit_in_name(from))
                };
                (
                    unit.unwrap_or_default().to_owned(),
                    self.metadata
                        .signals
                        .get(&from)
                        .cloned()
                        .unwrap_or_default(),
                )
            },
        );
        let originals: Vec<_> = originals.collect();
        for (&Derivation { signal, .. }, (unit, original)) in derived.iter().zip(originals) {
            self.set_unit(signal, unit);
            let metadata = self.metadata.signals.entry(signal).or_default();
            metadata.is_on_change = original.is_on_change;
            metadata.keeps_last = original.keeps_last;
        }
    }

    /// Returns the unit that the run gave the signal before its first sample, as it is written
    /// there.
    pub fn unit(&self, signal: SignalId) -> Option<&str> {
        let signal = self.described_by(signal);
        let stated = self
            .metadata
            .signals
            .get(&signal)
            .and_then(|metadata| metadata.units.iter().find_map(|(_, unit)| unit.as_deref()));
        stated
            .or(self.unit_in_name(signal))
            .filter(|unit| !unit.is_empty())
    }

    /// Returns the signal whose metadata stands for this one's: a composite's first member.
    fn described_by(&self, signal: SignalId) -> SignalId {
        match self.rank(signal) {
            0 => self.value_members(signal).next().unwrap_or(signal),
            _ => signal,
        }
    }

    /// Returns what the signal's name has in brackets, as in `Speed (km/h)`. That need not be a
    /// unit at all.
    pub fn unit_in_name(&self, signal: SignalId) -> Option<&str> {
        unit_in_name(self.signal_name(self.described_by(signal)))
    }

    /// Returns true if the signal's unit is the one in its name.
    pub fn is_unit_in_name(&self, signal: SignalId) -> bool {
        self.unit(signal) == self.unit_in_name(signal)
    }

    /// Returns the units that some of the signal's samples have instead of [`Catalog::unit`]. An
    /// empty one stands for an input that states none.
    pub fn other_units(&self, signal: SignalId) -> Vec<&str> {
        let first = self.unit(signal).unwrap_or_default();
        let signals = self.value_members(signal).chain([signal]);
        let all = signals.flat_map(|signal| self.stated_units(signal));
        let others: BTreeSet<_> = all.filter(|unit| *unit != first).collect();
        others.into_iter().collect()
    }

    fn stated_units(&self, signal: SignalId) -> Vec<&str> {
        let Some(metadata) = self.metadata.signals.get(&signal) else {
            return Vec::new();
        };
        let in_name = self.unit_in_name(signal);
        let stated = metadata
            .units
            .iter()
            .map(|(_, unit)| unit.as_deref().or(in_name).unwrap_or_default());
        let late = metadata.late_units.iter().map(String::as_str);
        stated.chain(late).collect()
    }

    /// Returns true if the log says that the signal is logged only when it changes.
    pub fn is_on_change(&self, signal: SignalId) -> bool {
        self.metadata
            .signals
            .get(&self.described_by(signal))
            .is_some_and(|metadata| metadata.is_on_change)
    }

    pub fn is_event_on_change(&self, event: EventId) -> bool {
        self.metadata
            .events_on_change
            .contains(&self.event_in_run(event))
    }

    /// Returns true if the log says that only the last of the signal's samples at an instant
    /// counts.
    pub fn keeps_last(&self, signal: SignalId) -> bool {
        self.metadata
            .signals
            .get(&self.described_by(signal))
            .is_some_and(|metadata| metadata.keeps_last)
    }

    /// Returns all the texts that the signal can be, if the run has the signal and lists them.
    pub fn levels(&self, signal: SignalId) -> Option<&[String]> {
        self.metadata
            .levels
            .of(self.signal_name(self.described_by(signal)))
            .filter(|_| self.has_signal(signal))
    }

    /// Returns true if any signal may have [`Catalog::levels`].
    pub fn has_levels(&self) -> bool {
        !self.metadata.levels.is_empty()
    }

    /// See [`Description::step_ns`].
    pub(crate) fn step(&self) -> Option<Time> {
        self.metadata.step
    }

    /// Returns the length of the longest gap that is bridged, or 0.
    pub fn max_gap(&self) -> Time {
        self.metadata.max_gap.unwrap_or(0)
    }

    /// Returns whether the log would have the event if it had come, or `None` if the log does not
    /// list what it recorded.
    pub fn is_recorded(&self, event: &str) -> Option<bool> {
        Some(self.metadata.recorded_events.as_ref()?.contains(event))
    }

    pub(crate) fn recorded_events(&self) -> Option<&indexmap::IndexSet<String>> {
        self.metadata.recorded_events.as_ref()
    }

    /// Returns a counter that grows whenever any metadata changes.
    pub fn metadata_revision(&self) -> u64 {
        self.metadata.revision
    }

    /// Returns the definition by which the current input says it has already made this signal.
    pub(crate) fn mapping_of(&self, name: &str) -> Option<&str> {
        self.metadata
            .inputs
            .get(self.metadata.current)?
            .mapped
            .get(name)
            .map(String::as_str)
    }

    /// Returns the offset that the current input says has already been added to its times.
    pub(crate) fn applied_offset(&self) -> Option<Time> {
        self.metadata.inputs.get(self.metadata.current)?.offset
    }
}
