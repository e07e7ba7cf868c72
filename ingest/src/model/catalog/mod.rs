//! The names in a run, and which of them are worth decoding.
//!
//! Before decoding starts, the rules ask the [`Catalog`] for the signals and events that they read.
//! Those are *wanted*. Decoders then register each name that they meet, and fill a column only for
//! a wanted signal. `metadata` keeps what the log says about those names, such as their units, and
//! `levels` the closed sets of texts. `composite` has the signals that are made of others.
//! [`NameIndex`] finds names that resemble a misspelt one.

mod composite;
mod levels;
mod markers;
mod metadata;
mod name_index;
mod names;

use std::collections::BTreeMap;

use compact_str::CompactString;
pub use composite::{Composite, Member, NamePattern};
pub use markers::{ABSENT_MARKER, LENGTH_MARKER, PUBLISH_TIME_MARKER, UNKNOWN_MARKER};
use markers::{MARKERS, marker_in_rules};
pub(crate) use metadata::Derivation;
use metadata::Metadata;
pub use name_index::NameIndex;
use names::Names;
pub(crate) use names::{MAX_NAME_BYTES, MAX_NAMES, name_too_long, too_many_names};
use serde::{Deserialize, Serialize};

use super::error::InputError;

/// A signal's index in its [`Catalog`], and so in a batch's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SignalId(u32);

/// An event's index in its [`Catalog`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EventId(u32);

impl SignalId {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn from_index(index: usize) -> SignalId {
        SignalId(index as u32)
    }
}

impl EventId {
    pub fn from_index(index: usize) -> EventId {
        EventId(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How many of a run's signals and events a caller of [`Catalog::names_since`] has had.
#[derive(Clone, Copy, Default)]
pub(crate) struct NameCounts {
    signals: u32,
    events: u32,
}

/// Gives each name an id. Decoders fill the columns of wanted signals only, and list the other
/// names that they meet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Catalog {
    signals: Names,
    events: Names,
    /// The events by their bytes, which spares each record's name a conversion to text.
    #[serde(skip)]
    spellings: foldhash::HashMap<Box<[u8]>, EventId>,
    /// Signals with a lower id are wanted.
    wanted: usize,
    /// Events with a lower id are wanted.
    wanted_events: usize,
    /// Signals with a lower id have been asked for by name.
    asked: usize,
    /// The signals that are not wanted even if everything else is.
    #[serde(skip)]
    passed_over: foldhash::HashSet<usize>,
    /// If it is there, a signal that was not asked for is wanted only if it has one of these words.
    #[serde(skip)]
    mentioned: Option<foldhash::HashSet<String>>,
    /// Whether every marker is wanted. Otherwise, only those that have been asked for by name are.
    wants_markers: bool,
    /// The signals that are markers rather than fields of the log.
    markers: foldhash::HashSet<SignalId>,
    /// Each [`UNKNOWN_MARKER`] of a wanted signal, with that signal.
    unknown_markers: Vec<(SignalId, SignalId)>,
    composites: BTreeMap<SignalId, Composite>,
    /// The members of the composites, which are wanted whatever their ids.
    members: foldhash::HashSet<SignalId>,
    /// For each wanted event that is written `topic[0]`, the event `topic`.
    first_instances: BTreeMap<EventId, EventId>,
    metadata: Metadata,
}

/// Splits a text into its runs of letters, digits and underscores.
fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_in_word = |symbol: char| symbol.is_alphanumeric() || symbol == '_';
    text.split(move |symbol| !is_in_word(symbol))
        .filter(|word| !word.is_empty())
}

impl Catalog {
    /// Returns a catalog that wants every signal.
    pub fn everything() -> Catalog {
        Catalog {
            wanted: usize::MAX,
            ..Catalog::default()
        }
    }

    /// Returns a catalog that wants every record, but only the signals that this text may name. A
    /// signal may be named if the text has the last word of its name, in any letter case.
    pub fn mentioned_in(text: &str) -> Catalog {
        Catalog {
            mentioned: Some(words(text).map(str::to_lowercase).collect()),
            ..Catalog::everything()
        }
    }

    /// Returns true unless the catalog was made for a text that cannot name this.
    pub fn is_mentioned(&self, name: &str) -> bool {
        let Some(mentioned) = &self.mentioned else {
            return true;
        };
        words(name)
            .next_back()
            .is_none_or(|last| mentioned.contains(&last.to_lowercase()))
    }

    /// Returns a catalog that wants all that a copy of the run needs to get the same verdicts.
    pub fn for_a_copy() -> Catalog {
        Catalog {
            wants_markers: true,
            ..Catalog::everything()
        }
    }

    pub(crate) fn is_for_a_copy(&self) -> bool {
        self.wants_markers
    }

    /// Returns each [`UNKNOWN_MARKER`] that the run has for a wanted signal, with that signal.
    pub(crate) fn unknown_markers(&self) -> &[(SignalId, SignalId)] {
        &self.unknown_markers
    }

    /// Returns how many signals have an id.
    pub fn signal_count(&self) -> usize {
        self.signals.all.len()
    }

    /// Returns true if the signal is no field of the log, but says something about one. See
    /// [`LENGTH_MARKER`] and the others.
    pub fn is_marker(&self, signal: SignalId) -> bool {
        self.markers.contains(&signal)
    }

    fn intern_signal(&mut self, name: &str) -> SignalId {
        SignalId::from_index(self.signals.intern(name))
    }

    pub fn event(&self, name: &str) -> Option<EventId> {
        self.events.all.get_index_of(name).map(EventId::from_index)
    }

    /// Asks for every signal, and keeps the ids given so far. Call it before decoding starts.
    pub fn want_everything(&mut self) {
        self.wanted = usize::MAX;
    }

    /// Asks for every marker, under the name that rules read it by. Call it before decoding starts.
    pub fn want_markers(&mut self) {
        self.asked = usize::MAX;
    }

    /// Excludes a signal from [`Catalog::want_everything`], unless it is asked for by name, earlier
    /// or later. Returns true if the signal was excluded.
    pub fn pass_over(&mut self, name: &str) -> bool {
        self.signal(name).is_none() && self.passed_over.insert(self.signals.intern(name))
    }

    pub fn signal(&self, name: &str) -> Option<SignalId> {
        self.signals
            .all
            .get_index_of(name)
            .map(SignalId::from_index)
    }

    /// Returns the event that the signal is a field of by its name, if the run has had that event.
    pub fn event_of(&self, signal: SignalId) -> Option<EventId> {
        let name = self.signal_name(signal);
        let events = name
            .match_indices('.')
            .filter_map(|(dot, _)| self.events.all.get_index_of(&name[..dot]));
        events
            .map(EventId::from_index)
            .find(|&event| self.has_event(event))
    }

    /// Returns true if a wanted signal has this name, or is a member or an element of what has.
    pub(crate) fn wants_within(&self, name: &str) -> bool {
        let marker = marker_in_rules(name);
        let name = marker.as_deref().unwrap_or(name);
        let is_within = |other: &str| {
            other
                .strip_prefix(name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        self.wants_everything()
            || self
                .signals
                .all
                .iter()
                .take(self.wanted)
                .any(|other| is_within(other))
            || self.has_member_within(name)
    }

    /// Returns true if a wanted signal could be this field of some record, or a part of it.
    pub(crate) fn may_want_field(&self, field: &str) -> bool {
        let marker = marker_in_rules(field);
        let field = marker.as_deref().unwrap_or(field);
        let holds_it = |name: &str| {
            let starts = name.match_indices('.').map(|(dot, _)| dot + 1).chain([0]);
            starts
                .filter_map(|start| name[start..].strip_prefix(field))
                .any(|rest| rest.is_empty() || rest.starts_with('[') || rest == ".length")
        };
        self.wants_everything()
            || self
                .signals
                .all
                .iter()
                .take(self.wanted)
                .any(|name| holds_it(name))
            || self.may_have_member_in(field)
    }

    /// Returns true if the event or any of its fields is wanted.
    pub(crate) fn wants_records_of(&self, event: EventId) -> bool {
        event.index() < self.wanted_events || self.wants_within(self.event_name(event))
    }

    pub(crate) fn wants_everything(&self) -> bool {
        self.wanted == usize::MAX
    }

    /// Asks for a signal. Call it before decoding starts.
    pub fn want_signal(&mut self, name: &str) -> SignalId {
        let index = self.signals.intern(name);
        self.wanted = self.wanted.max(index + 1);
        self.asked = self.asked.max(index + 1);
        self.passed_over.remove(&index);
        if name.ends_with(ABSENT_MARKER) {
            self.markers.insert(SignalId(index as u32));
        }
        SignalId(index as u32)
    }

    /// Registers a signal for a source that fills batches itself.
    pub fn provide_signal(&mut self, name: &str) -> Result<SignalId, InputError> {
        let signal = self.note_seen(name)?;
        self.note_named(signal);
        Ok(signal)
    }

    /// Records that the run has this signal, and returns its id.
    #[inline]
    fn note_seen(&mut self, name: &str) -> Result<SignalId, InputError> {
        let seen = self.signals.seen;
        let signal = SignalId(self.signals.see(name)?);
        if self.signals.seen > seen {
            self.enrol(signal);
        }
        Ok(signal)
    }

    /// Lets the event `topic` stand for the wanted event `topic[0]`, in a run that lacks the second.
    pub fn want_first_instance(&mut self, indexed: EventId, topic: &str) {
        let topic = self.want_event(topic);
        self.first_instances.insert(indexed, topic);
    }

    /// Returns each event of the run that stands for another, after that other.
    pub fn stand_ins(&self) -> impl Iterator<Item = (EventId, EventId)> {
        let all = self.first_instances.keys();
        all.map(|&event| (event, self.event_in_run(event)))
            .filter(|(event, in_run)| event != in_run)
    }

    /// Returns the event itself, unless another stands for it in this run.
    pub fn event_in_run(&self, event: EventId) -> EventId {
        let is_seen = |event: EventId| self.events.ranks[event.index()] > 0;
        match self.first_instances.get(&event) {
            Some(&topic) if !is_seen(event) && is_seen(topic) => topic,
            _ => event,
        }
    }

    /// Asks for an event's records. Call it before decoding starts.
    pub fn want_event(&mut self, name: &str) -> EventId {
        let index = self.events.intern(name);
        self.wanted_events = self.wanted_events.max(index + 1);
        EventId(index as u32)
    }

    pub fn signal_name(&self, signal: SignalId) -> &str {
        &self.signals.all[signal.index()]
    }

    pub fn event_name(&self, event: EventId) -> &str {
        &self.events.all[event.index()]
    }

    /// Returns true if the run has named the signal. A column's header does so, even if no sample
    /// follows. A composite is named by any of its values.
    pub fn has_signal(&self, signal: SignalId) -> bool {
        self.rank(signal) > 0 || self.value_members(signal).next().is_some()
    }

    /// Returns a key that sorts signals in the order in which the run has named them. Their ids do
    /// that only if none was asked for.
    pub fn rank(&self, signal: SignalId) -> u32 {
        self.signals.ranks[signal.index()]
    }

    pub fn has_event(&self, event: EventId) -> bool {
        self.events.ranks[self.event_in_run(event).index()] > 0
    }

    /// Returns the signals that the run has named so far, wanted or not, without the markers.
    pub fn seen_signals(&self) -> impl Iterator<Item = &str> {
        self.signals.seen().filter(|name| {
            self.markers.is_empty()
                || !self
                    .signal(name)
                    .is_some_and(|signal| self.is_marker(signal))
        })
    }

    /// Returns how many signals and events the run has named so far.
    pub fn names_seen(&self) -> u64 {
        u64::from(self.signals.seen) + u64::from(self.events.seen)
    }

    /// Returns a counter that grows whenever reading adds a name or changes any metadata.
    pub fn revision(&self) -> u64 {
        self.names_seen() + self.metadata_revision()
    }

    pub fn seen_events(&self) -> impl Iterator<Item = &str> {
        self.events.seen()
    }

    /// Returns the signals and the events that the run has named beyond `counts`, and advances
    /// `counts` past them.
    pub(crate) fn names_since(&self, counts: &mut NameCounts) -> [Vec<&str>; 2] {
        let signals = self.signals.seen_since(counts.signals);
        let events = self.events.seen_since(counts.events);
        counts.signals += signals.len() as u32;
        counts.events += events.len() as u32;
        [signals, events]
    }

    /// Notes that the run has this field, and returns its signal if that is wanted.
    pub(crate) fn see_field(
        &mut self,
        event: Option<EventId>,
        field: &str,
    ) -> Result<Option<SignalId>, InputError> {
        match event {
            Some(event) => self.see_signal(
                &[self.event_name(event), ".", field]
                    .into_iter()
                    .collect::<CompactString>(),
                false,
            ),
            // In a log of events, a renamed signal may make a row of its own, so it always counts.
            None if self.events.seen > 0 => self.see_signal(field, true),
            None => self.see_signal(field, false),
        }
    }

    fn see_signal(
        &mut self,
        name: &str,
        needs_no_mention: bool,
    ) -> Result<Option<SignalId>, InputError> {
        if MARKERS.iter().any(|marker| name.ends_with(marker)) {
            return self.see_marker(name);
        }
        let signal = self.note_seen(name)?;
        let is_asked = signal.index() < self.asked;
        if !self.wants(signal) || !(is_asked || needs_no_mention || self.is_mentioned(name)) {
            return Ok(None);
        }
        self.note_named(signal);
        Ok(Some(signal))
    }

    #[cold]
    fn see_marker(&mut self, name: &str) -> Result<Option<SignalId>, InputError> {
        if let Some((marked, UNKNOWN_MARKER)) = name.rsplit_once('.') {
            return self.see_unknown_marker(name, marked);
        }
        let in_rules = if self.wants_markers {
            None
        } else {
            marker_in_rules(name)
        };
        let name = in_rules.as_deref().unwrap_or(name);
        let is_asked = self.signal(name).map_or(MAX_NAMES, SignalId::index) < self.asked;
        if !(self.wants_markers || is_asked || self.is_member(name)) {
            return Ok(None);
        }
        let signal = self.note_seen(name)?;
        self.markers.insert(signal);
        self.note_named(signal);
        Ok(Some(signal))
    }

    fn see_unknown_marker(
        &mut self,
        name: &str,
        marked: &str,
    ) -> Result<Option<SignalId>, InputError> {
        let Some(marked) = self.signal(marked).filter(|&marked| self.wants(marked)) else {
            return Ok(None);
        };
        let marker = self.note_seen(name)?;
        if self.markers.insert(marker) {
            self.unknown_markers.push((marker, marked));
        }
        Ok(Some(marker))
    }

    pub(crate) fn seen_and_wanted(&self, name: &str) -> Option<SignalId> {
        self.signal(name)
            .filter(|&signal| self.rank(signal) > 0 && self.wants(signal))
    }

    fn wants(&self, signal: SignalId) -> bool {
        (signal.index() < self.wanted && !self.passed_over.contains(&signal.index()))
            || self.members.contains(&signal)
    }

    /// Notes that the run has this event, and returns its id.
    #[inline]
    pub(crate) fn see_event(&mut self, name: &[u8]) -> Result<EventId, InputError> {
        if let Some(&event) = self.spellings.get(name) {
            return Ok(event);
        }
        let seen = self.events.seen;
        let event = EventId(self.events.see(&String::from_utf8_lossy(name))?);
        if self.events.seen > seen {
            self.settle_event_metadata(event);
        }
        self.spellings.insert(name.into(), event);
        Ok(event)
    }

    /// Returns the highest array index in any wanted name, so that a decoder can skip the rest of a
    /// large array, unless that is wanted whole.
    pub(crate) fn last_wanted_element(&self) -> usize {
        if self.wants_everything() {
            return usize::MAX;
        }
        let names = self.signals.all.iter().take(self.wanted);
        names
            .map(|name| &**name)
            .chain(self.alternative_parts())
            .flat_map(|name| name.split('[').skip(1))
            .filter_map(|rest| rest.split(']').next()?.parse().ok())
            .max()
            .unwrap_or(0)
    }
}
