//! Applies the lines that describe the log to the signals and events that the rules read.

use std::collections::BTreeSet;

use invigil_ingest::{
    ABSENT_MARKER, Catalog, EventId, NamePattern, SignalId, Span, Time, did_you_mean, fits_pattern,
};

use super::Resolver;
use crate::limits::MAX_PATTERNS;
use crate::model::formula::FOREVER;
use crate::model::{Check, Marker};
use crate::syntax::ast::{Declaration, Declared, Description, Item, Name};
use crate::syntax::sources::MAIN;

/// A `signal` line for a pattern or an event, with its `max_age` resolved.
pub(super) struct Described<'a> {
    line: &'a Description,
    /// The pattern that a signal's name must fit. For an event, it fits any of its fields.
    signals: String,
    max_age: Option<Time>,
    is_used: bool,
}

impl Described<'_> {
    /// Returns true if both lines describe the same signals, and disagree.
    fn contradicts(&self, other: &Described) -> bool {
        fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
            one.is_some() && other.is_some() && one != other
        }
        self.signals == other.signals
            && self.line.is_event == other.line.is_event
            && (differ(&self.max_age, &other.max_age) || differ(&self.line.unit, &other.line.unit))
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn note_assumptions(&mut self, files: &[Vec<Item>]) {
        for item in files.iter().flatten() {
            match item {
                Item::AssumeCompleteLog => self.model.assumes_complete_log = true,
                Item::AssumeSpellings(spellings) => {
                    self.model.spellings.extend(spellings.iter().cloned())
                }
                _ => {}
            }
        }
    }

    /// Collects the `signal` lines for patterns and events. It must run before any signal is read.
    pub(super) fn note_descriptions(&mut self, files: &'a [Vec<Item>]) {
        for item in files.iter().flatten() {
            let Item::Description(line) = item else {
                continue;
            };
            let signals = if line.is_event {
                format!("{}.*", line.pattern.text)
            } else {
                line.pattern.text.clone()
            };
            let max_age = line
                .max_age
                .as_ref()
                .and_then(|written| self.duration(written));
            let described = Described {
                line,
                signals,
                max_age,
                is_used: false,
            };

            if self.descriptions.len() == MAX_PATTERNS {
                let message =
                    format!("more than {MAX_PATTERNS} `signal` lines have a pattern or an event");
                self.report(line.pattern.span, message, "join them into wider patterns");
                break;
            } else if self
                .descriptions
                .iter()
                .any(|other| other.contradicts(&described))
            {
                self.report(
                    line.pattern.span,
                    "another line describes this differently",
                    "keep one",
                );
            }
            self.descriptions.push(described);
        }

        // The first line that fits counts, and a longer pattern is the more specific.
        self.descriptions.sort_by_key(|described| {
            (
                std::cmp::Reverse(described.signals.len()),
                described.line.is_event,
            )
        });
    }

    /// Gives a signal what the patterns say of it, where its own line does not.
    pub(super) fn describe_signal(&mut self, signal: SignalId) {
        let name = self.model.catalog.signal_name(signal);
        for described in self
            .descriptions
            .iter_mut()
            .filter(|described| fits_pattern(&described.signals, name))
        {
            described.is_used = true;
            if let Some(max_age) = described.max_age {
                self.model.max_ages.entry(signal).or_insert(max_age);
            }
            if let Some(unit) = &described.line.unit {
                self.units
                    .entry(name.to_owned())
                    .or_insert_with(|| unit.clone());
            }
            if described.line.keeps_last {
                self.model.keep_last.insert(signal);
            }
        }
    }

    /// Gives a composite what the rules say of the signals that fit one of its patterns. They may
    /// name an array, or a field of its elements, without any index.
    pub(super) fn inherit_description(
        &mut self,
        composite: SignalId,
        pattern: &NamePattern,
        span: Span,
    ) -> Option<()> {
        let own_name = self.model.catalog.signal_name(composite).to_owned();
        for name in [pattern.0.concat(), pattern.to_string()] {
            let described = self.model.catalog.want_signal(&name);
            self.mention(described, span);
            if let Some(&max_age) = self.model.max_ages.get(&described) {
                self.model.max_ages.entry(composite).or_insert(max_age);
            }
            if self.model.keep_last.contains(&described) {
                self.model.keep_last.insert(composite);
            }
            if let Some(unit) = self.units.get(&name).cloned()
                && *self.units.entry(own_name.clone()).or_insert(unit.clone()) != unit
            {
                let message = format!(
                    "`{name}` is declared in {unit}, but another name for this value is not"
                );
                return self.refuse(
                    span,
                    message,
                    "give each a check of its own, with `only_with`",
                );
            }
        }
        // The fields of elements go stale with the arrays that they are in.
        for depth in (1..=pattern.depth()).rev() {
            let array = self.model.catalog.signal(&pattern.0[..depth].concat());
            if let Some(array) = array
                && let Some(&max_age) = self.model.max_ages.get(&array)
            {
                self.mention(array, span);
                self.model.max_ages.entry(composite).or_insert(max_age);
            }
        }
        Some(())
    }

    /// Gives each event its `max_age`. It must run after all the checks are resolved.
    pub(super) fn describe_events(&mut self) {
        for event in (0..self.model.fields.len()).map(EventId::from_index) {
            let name = self.model.catalog.event_name(event);
            // `signal Scan max_age 1s` names the event, if no signal of that name is read.
            let namesake = self
                .model
                .catalog
                .signal(name)
                .filter(|signal| !self.model.mentions.contains_key(signal));
            let mut max_age = namesake.and_then(|signal| self.model.max_ages.remove(&signal));
            for described in self
                .descriptions
                .iter_mut()
                .filter(|described| fits_pattern(&described.line.pattern.text, name))
            {
                described.is_used = true;
                max_age = max_age.or(described.max_age);
            }
            if let Some(max_age) = max_age {
                self.model.event_max_ages.insert(event, max_age);
            }
        }
    }

    /// Asks the decoders to say where a record lacks a signal, or something that the signal is a
    /// part of.
    pub(super) fn want_markers(&mut self) {
        let measures = self.model.measures.iter().map(|(measure, _)| measure.value);
        let roots = self
            .model
            .checks
            .iter()
            .chain(&self.model.triggers)
            .flat_map(Check::roots)
            .chain(measures);
        for signal in self.model.signals_in(roots.collect::<Vec<_>>()) {
            let catalog = &mut self.model.catalog;
            let heads = catalog.alternatives(signal).iter().map(NamePattern::head);
            let names: BTreeSet<_> = heads
                .chain([catalog.signal_name(signal)])
                .map(str::to_owned)
                .collect();
            let markers = names.iter().flat_map(|name| markers_of(name, catalog));
            self.model.markers.insert(signal, markers.collect());
        }
    }

    /// Finds the `signal` lines that describe nothing that is read. A misspelt name there would
    /// leave the real signal without its unit or its `max_age`.
    pub(super) fn find_idle_descriptions(&mut self, main: &[Item]) {
        let catalog = &self.model.catalog;
        let signals = self
            .model
            .mentions
            .keys()
            .map(|&signal| catalog.signal_name(signal));
        let events = (0..self.model.fields.len())
            .map(|index| catalog.event_name(EventId::from_index(index)));
        let read: BTreeSet<_> = signals.chain(events).map(str::to_owned).collect();

        let mut idle: Vec<(Name, Option<Time>)> = Vec::new();
        for item in main {
            if let Item::Declaration(Declaration {
                kind: Declared::Signal,
                value: None,
                name,
                ..
            }) = item
                && !read.contains(&name.text)
            {
                idle.push((
                    name.clone(),
                    catalog
                        .signal(&name.text)
                        .and_then(|signal| self.model.max_ages.get(&signal).copied()),
                ));
            }
        }
        let unused = self
            .descriptions
            .iter()
            .filter(|described| !described.is_used)
            .filter(|described| self.sources.file_of(described.line.pattern.span) == MAIN);
        idle.extend(unused.map(|described| (described.line.pattern.clone(), described.max_age)));

        for (name, max_age) in idle {
            self.introduce(&name, "signal");
            // After another mistake, the line that reads it may not have been understood.
            if max_age.is_some_and(|age| age != FOREVER) && self.diagnostics.is_empty() {
                let remedy = did_you_mean(&name.text, read.iter().map(String::as_str));
                let remedy = remedy.unwrap_or("correct the name, or take the line out".to_owned());
                self.report(
                    name.span,
                    format!("`{}` has a `max_age`, but nothing reads it", name.text),
                    remedy,
                );
            }
        }
    }
}

/// Asks for the markers of a name, and of each thing that it is a part of.
fn markers_of(name: &str, catalog: &mut Catalog) -> Vec<Marker> {
    let mut markers = Vec::new();
    for end in name
        .match_indices(['.', '['])
        .map(|(end, _)| end)
        .chain([name.len()])
    {
        let (whole, rest) = name.split_at(end);
        markers.push(Marker::Absent(
            catalog.want_signal(&format!("{whole}.{ABSENT_MARKER}")),
        ));
        if let Some(index) = rest
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']')?.0.parse().ok())
        {
            markers.push(Marker::Length(
                catalog.want_signal(&format!("{whole}.length")),
                index,
            ));
        }
    }
    markers
}
