//! A rules file, ready to judge any number of runs.

use invigil_ingest::{Catalog, EventId, SignalId};

use crate::compile::compile;
use crate::explain::Explainer;
use crate::mistake::Span;
use crate::model::Model;
use crate::resolve::resolve;
use crate::{Ending, Mistake, Monitor, Outcome, syntax};

pub struct Rules {
    source: String,
    model: Model,
    checks: Vec<CheckInfo>,
    fresh: Monitor,
}

#[derive(Clone, Debug)]
pub struct CheckInfo {
    pub id: String,
    pub description: Option<String>,
    pub line: usize,
    /// Every signal that it reads.
    pub signals: Vec<SignalId>,
    /// The signals in its `when` or its trigger.
    pub activating_signals: Vec<SignalId>,
    pub events: Vec<EventId>,
    /// Whether it measures time, with a deadline or a window's bound, as opposed to only the order of things.
    pub is_timed: bool,
}

impl Rules {
    /// Gives every mistake in the text, in order, if there is any.
    pub fn parse(source: &str) -> Result<Rules, Vec<Mistake>> {
        let mut mistakes = Vec::new();
        let items = syntax::parse(source, &mut mistakes);
        let model = resolve(&items, &mut mistakes);
        if mistakes.is_empty() && model.checks.is_empty() {
            mistakes.push(Mistake::new(
                Span::default(),
                "there is no check here",
                "write one, such as `check limit { assert speed < 120 }`",
            ));
        }
        if !mistakes.is_empty() {
            mistakes.sort_by_key(|mistake| mistake.span.start);
            mistakes.dedup();
            return Err(mistakes);
        }
        let line_ends: Vec<usize> = source.match_indices('\n').map(|(offset, _)| offset).collect();
        let signals = |roots| model.signals_in(roots).into_iter().map(|slot| model.signals[slot]).collect();
        let checks = model.checks.iter().map(|check| CheckInfo {
            id: check.name.clone(),
            description: check.description.clone(),
            line: 1 + line_ends.partition_point(|&end| end < check.span.start),
            signals: signals(check.form.roots()),
            events: model.events_in(check.form.roots()).into_iter().collect(),
            is_timed: model.is_timed(check),
            activating_signals: signals(check.form.activation().iter().map(|written| written.id).collect()),
        });
        Ok(Rules { source: source.to_owned(), checks: checks.collect(), fresh: compile(&model), model })
    }

    /// In the order of the file, which is also that of their outcomes.
    pub fn checks(&self) -> &[CheckInfo] {
        &self.checks
    }

    /// Asks a decoder for just what the rules read. Each run needs its own.
    pub fn catalog(&self) -> Catalog {
        self.model.catalog.clone()
    }

    /// A monitor that has read nothing yet.
    pub fn monitor(&self) -> Monitor {
        self.fresh.clone()
    }

    /// Gives each check's outcome. To learn what has failed so far in a live run, conclude a clone of its monitor as
    /// [`Ending::Unfinished`]: a `fail` or an `error` is then certain, and the other verdicts may still change.
    pub fn conclude(&self, mut monitor: Monitor, ending: Ending, catalog: &Catalog) -> Vec<Outcome> {
        monitor.close(ending);
        let explainer = |check| Explainer { source: &self.source, model: &self.model, check, monitor: &monitor, catalog, ending };
        self.model.checks.iter().zip(&monitor.checks).map(|(check, state)| explainer(check).outcome(state)).collect()
    }
}
