//! Finds the signals, events and keys that the rules read and a log lacks.

use indexmap::IndexSet;
use invigil_ingest::{Catalog, Diagnostic, NameIndex};

use super::Lint;
use crate::model::formula::FormulaId;
use crate::model::need::is_named_in;
use crate::model::{Check, Model};
use crate::syntax::quote_name;

pub(super) fn find(model: &Model, log: &Catalog) -> Vec<Lint> {
    let measures = model.measures.iter().map(|(measure, _)| measure.value);
    let logged_signals = NameIndex::new(log.seen_signals());
    let applies = |check: &&Check| {
        check
            .needs
            .iter()
            .all(|need| is_named_in(need, log, &logged_signals))
    };
    let checks: Vec<_> = model.checks.iter().filter(applies).collect();
    let roots: Vec<_> = checks
        .iter()
        .copied()
        .flat_map(Check::roots)
        .chain(measures)
        .collect();
    let mut diagnostics = absent_signals(model, &checks, &roots, log, &logged_signals);
    diagnostics.extend(absent_events(model, &roots, log));
    diagnostics.extend(absent_keys(model, &checks, log));
    diagnostics
        .into_iter()
        .map(|diagnostic| Lint::new("absent", diagnostic))
        .collect()
}

fn absent_signals(
    model: &Model,
    checks: &[&Check],
    roots: &[FormulaId],
    log: &Catalog,
    logged_signals: &NameIndex,
) -> Vec<Diagnostic> {
    let uses = checks
        .iter()
        .map(|check| &check.uses)
        .chain(model.measures.iter().map(|(_, uses)| uses));
    let fields = uses
        .flat_map(|uses| &uses.read)
        .filter(|(event, _)| log.has_event(*event))
        .map(|&(_, field)| field);
    let signals: IndexSet<_> = model
        .signals_in(roots.iter().copied())
        .into_iter()
        .chain(fields)
        .collect();

    let mut diagnostics = Vec::new();
    for signal in signals
        .into_iter()
        .filter(|&signal| !log.has_signal(signal) && log.chosen_alternative(signal).is_none())
    {
        let name = log.signal_name(signal);
        let remedy = logged_signals.nearest(name).map_or(
            "`invigil inspect` lists those that it has".to_owned(),
            |near| format!("did you mean `{}`?", quote_name(&near)),
        );
        diagnostics.push(Diagnostic::new(
            model.mentions[&signal],
            format!("the log has no signal `{name}`"),
            remedy,
        ));
    }
    diagnostics
}

/// An event may rightly never happen, so it is reported only if the log has one of a similar name.
fn absent_events(model: &Model, roots: &[FormulaId], log: &Catalog) -> Vec<Diagnostic> {
    let logged_events = NameIndex::new(log.seen_events());
    let mut diagnostics = Vec::new();
    for (id, _) in model.formulas.parts(roots.iter().copied()) {
        let Some(event) = model.formulas.get(id).event() else {
            continue;
        };
        let name = log.event_name(event);
        if !log.has_event(event)
            && let Some(near) = logged_events.nearest(name)
        {
            diagnostics.push(Diagnostic::new(
                model.formulas.attributes(id).span,
                format!("the log has no `@{name}`"),
                format!("did you mean `@{}`?", quote_name(&near)),
            ));
        }
    }
    diagnostics
}

fn absent_keys(model: &Model, checks: &[&Check], log: &Catalog) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for check in checks {
        let reads_something = !model.signals_in(check.roots()).is_empty()
            || model
                .events_in(check.roots())
                .iter()
                .any(|&event| log.has_event(event));
        for key in &check.keys {
            if reads_something && !key.columns.iter().any(|&column| log.has_signal(column)) {
                let message = format!("no record that this check reads has the key `{}`", key.name);
                diagnostics.push(Diagnostic::new(
                    check.span,
                    message,
                    "`invigil inspect` lists the log's fields",
                ));
            }
        }
    }
    diagnostics
}
