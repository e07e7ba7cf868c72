//! Passes the doubts that a decoder has about a log on to the checks that depend on them.

use invigil_ingest::{Catalog, DoubtScope, InputError};
use invigil_monitors::{CheckInfo, Outcome, Verdict};

/// Returns the notes that are doubts, each with what it bears on.
pub(crate) fn concerns<'a>(
    notes: impl IntoIterator<Item = &'a InputError>,
) -> impl Iterator<Item = (&'a DoubtScope, &'a InputError)> {
    notes
        .into_iter()
        .filter_map(|note| Some((&**note.concern.as_ref()?, note)))
}

/// Lowers trust in an outcome that depends on a doubt. On a clock that may be wrong, a check that
/// measures time can be trusted neither to pass nor to fail.
pub(crate) fn apply(concern: &DoubtScope, note: &InputError, outcome: &mut Outcome) {
    let is_settled = outcome.verdict == Verdict::Error
        || (outcome.verdict == Verdict::Inconclusive && outcome.doubts.is_empty());
    match concern {
        DoubtScope::Durations | DoubtScope::Times(_) if !is_settled => {
            outcome.withhold_pass(format!("it measures time, but in {note}"))
        }
        _ => outcome.doubt(format!("in {note}")),
    }
}

/// Applies to a check's outcome those doubts that bear on what it reads.
pub(crate) fn qualify<'a>(
    notes: impl IntoIterator<Item = &'a InputError>,
    check: &CheckInfo,
    catalog: &Catalog,
    outcome: &mut Outcome,
) {
    let signals = || check.signals.iter().chain(&check.fields).copied();
    let reads_fields_of = |event: &str| {
        let is_field = |name: &str| {
            name.strip_prefix(event)
                .is_some_and(|rest| rest.starts_with('.'))
        };
        signals().any(|signal| {
            let mut alternatives = catalog.alternatives(signal).iter();
            is_field(catalog.signal_name(signal))
                || alternatives.any(|own| is_field(&own.name_at(&[])))
        })
    };
    let reads_event = |event: &str| {
        check
            .events
            .iter()
            .flat_map(|&other| [other, catalog.event_in_run(other)])
            .any(|other| catalog.event_name(other) == event)
    };

    for (concern, note) in concerns(notes) {
        let applies = match concern {
            DoubtScope::Everything => true,
            DoubtScope::Durations => check.is_timed,
            DoubtScope::Signal(name) | DoubtScope::Values(name) => {
                signals().any(|signal| catalog.draws_on(signal, name))
            }
            DoubtScope::Records(event) => reads_fields_of(event) || reads_event(event),
            DoubtScope::Fields(event) => reads_fields_of(event),
            DoubtScope::Occurrences(event) => reads_event(event),
            DoubtScope::Times(event) => {
                check.is_timed && (reads_fields_of(event) || reads_event(event))
            }
        };
        if applies {
            apply(concern, note, outcome);
        }
    }
}
