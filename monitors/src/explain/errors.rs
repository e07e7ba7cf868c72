//! Why a check cannot be judged at all, and which of its names look misspelt.

use invigil_ingest::{SignalId, nearest_name};

use super::Explainer;
use crate::arithmetic::TypeClash;
use crate::engine::fault::{Cause, Fault};
use crate::engine::monitor::CheckMonitor;
use crate::{Ending, quote_name};

impl Explainer<'_> {
    pub(super) fn error(&self, state: &CheckMonitor) -> Option<String> {
        self.missing_signals().or_else(|| self.shadowed_field()).or_else(|| self.compound_field()).or_else(|| self.fault(state))
    }

    fn missing_signals(&self) -> Option<String> {
        let signals = self.model.signals_in(self.check.form.roots()).into_iter();
        let missing =
            signals.filter(|&slot| self.ending == Ending::Complete && self.monitor.sampler.onsets.first_samples[slot].is_none());
        let messages = missing.map(|slot| {
            let name = self.model.signal_name(slot);
            if self.catalog.has_signal(self.model.signals[slot]) {
                return format!("the column `{name}` is empty, or filled only in rows that name an event");
            }
            match nearest_name(name, self.catalog.seen_signals()) {
                Some(near) => format!("the run has no signal `{name}`; did you mean {}?", backticked(near)),
                None => format!("the run has no signal `{name}`; `invigil inspect` lists those that it has"),
            }
        });
        messages.reduce(|all, next| format!("{all}\n{next}"))
    }

    fn shadowed_field(&self) -> Option<String> {
        let (field, name) = self.check.shadowed.iter().find(|(field, _)| self.monitor.shadowed.contains(&(*field, true)))?;
        let field = self.catalog.signal_name(*field);
        Some(format!(
            "in a filter, `{name}` could mean the name that the rules declare or the field `{field}`; rename the declared one"
        ))
    }

    /// An object or an array would read as absent, and `not has(…)` would then pass.
    fn compound_field(&self) -> Option<String> {
        self.absent_fields().find_map(|field| {
            let name = self.catalog.signal_name(field);
            let part = self
                .catalog
                .seen_signals()
                .find(|other| other.strip_prefix(name).is_some_and(|rest| rest.starts_with(['.', '['])))?;
            Some(format!("the field `{name}` holds several values; read one of them, such as `{part}`"))
        })
    }

    fn absent_fields(&self) -> impl Iterator<Item = SignalId> {
        let fields =
            self.check.fields.iter().filter(|&&(event, field)| self.catalog.has_event(event) && !self.catalog.has_signal(field));
        fields.map(|&(_, field)| field)
    }

    fn fault(&self, state: &CheckMonitor) -> Option<String> {
        let own = if let CheckMonitor::Broken(fault) = state { Some(fault) } else { None };
        let parts = self.model.formulas.parts(self.check.form.roots());
        let shared =
            self.monitor.graph.faults.iter().filter(|fault| parts.binary_search_by_key(&fault.formula, |&(id, _)| id).is_ok());
        let Fault { formula, time, cause } = shared.chain(own).min_by_key(|fault| (fault.time, fault.formula))?;
        let (place, time) = (self.quote(self.model.formulas.facts(*formula).span), self.show(*time));
        Some(match cause {
            Cause::Clash(clash) => match &**clash {
                TypeClash::Compared(left, right) => {
                    format!("at {time}, {place} compares {left} with {right}; text can be compared only with text")
                }
                TypeClash::InArithmetic(text) => format!("at {time}, {place} does arithmetic on the text {text}"),
                TypeClash::AsCondition(text) => {
                    format!("at {time}, {place} uses the text {text} as a condition; compare it with `==`")
                }
            },
            Cause::TooManyIntervals(limit) => {
                format!("{place} holds more than {limit} undecided intervals; give its windows an upper bound, or a shorter one")
            }
            Cause::TooManyInstances(limit) => {
                format!("more than {limit} instances wait for {place}; limit the step with `within` or `for`")
            }
            Cause::TooManyRecords(limit) => {
                format!(
                    "{place} must remember more than {limit} records or keys; give its windows an upper bound, or a shorter one"
                )
            }
        })
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let events = self.model.events_in(self.check.form.roots());
        let absent_events = events.iter().filter(|&&event| !self.catalog.has_event(event)).filter_map(|&event| {
            let name = self.catalog.event_name(event);
            let near = nearest_name(name, self.catalog.seen_events())?;
            Some(format!("the run has no `@{name}`, but it has `@{}`", quote_name(near)))
        });
        let absent_fields = self.absent_fields().map(|field| {
            let name = self.catalog.signal_name(field);
            let event = self
                .check
                .fields
                .iter()
                .find(|(_, other)| *other == field)
                .map_or("", |&(event, _)| self.catalog.event_name(event));
            let field = &name[event.len() + 1..];
            let siblings = self.catalog.seen_signals().filter_map(|other| other.strip_prefix(event)?.strip_prefix('.'));
            let hint =
                nearest_name(field, siblings).map_or(String::new(), |near| format!("; did you mean {}?", backticked(near)));
            format!("no `@{event}` has a field `{field}`{hint}")
        });
        absent_events.chain(absent_fields).collect()
    }
}

/// Says so if the backticks are part of the spelling.
fn backticked(name: &str) -> String {
    match quote_name(name) {
        plain if plain == name => format!("`{name}`"),
        quoted => format!("{quoted}, with its backticks"),
    }
}
