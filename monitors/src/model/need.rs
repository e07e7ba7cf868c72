//! What a check's `only_with` names, and whether a log has such a name.

use invigil_ingest::{Catalog, EventId, NameIndex, NamePattern, SignalId};

/// Something that a run must have for a check to apply.
#[derive(Clone, Debug)]
pub(crate) enum Need {
    Event(EventId),
    /// A signal. Its name may also be that of an event, an object or an array.
    Signal(SignalId),
}

/// Returns each name that a signal may have in a run.
pub(crate) fn spellings(catalog: &Catalog, signal: SignalId) -> Vec<String> {
    let own = catalog.signal_name(signal);
    let alternatives = catalog
        .alternatives(signal)
        .iter()
        .map(NamePattern::to_string);
    let named: Vec<_> = alternatives
        .filter(|name| own.split('|').any(|part| part == name))
        .collect();
    if named.is_empty() {
        vec![own.to_owned()]
    } else {
        named
    }
}

/// Returns the names that a need may be met by: its own, and a first instance's without its index.
pub(crate) fn stems(catalog: &Catalog, signal: SignalId) -> Vec<String> {
    let alternatives = catalog
        .alternatives(signal)
        .iter()
        .map(NamePattern::to_string);
    let mut stems: Vec<_> = alternatives.chain(spellings(catalog, signal)).collect();
    let topics: Vec<_> = stems
        .iter()
        .filter_map(|name| name.strip_suffix("[0]"))
        .map(str::to_owned)
        .collect();
    stems.extend(topics);
    stems
}

/// Returns true if a log has the name of what is needed, or of a part of it.
pub(crate) fn is_named_in(need: &Need, catalog: &Catalog, signals: &NameIndex) -> bool {
    match *need {
        Need::Event(event) => catalog.has_event(event),
        Need::Signal(signal) => catalog.has_signal(signal) || has_parts(signal, catalog, signals),
    }
}

/// Returns true if a log has an event, an object or an array of the signal's name.
pub(crate) fn has_parts(signal: SignalId, catalog: &Catalog, signals: &NameIndex) -> bool {
    stems(catalog, signal).iter().any(|stem| {
        catalog
            .event(stem)
            .is_some_and(|event| catalog.has_event(event))
            || !signals
                .with_prefixes(&[&format!("{stem}."), &format!("{stem}[0]")])
                .is_empty()
    })
}
