//! Decides whether a run has what a check's `only_with` names.

use invigil_ingest::{SignalId, is_respelling};

use super::Run;
use crate::engine::input::progress::Ending;
use crate::model::Check;
use crate::model::need::{Need, has_parts, spellings, stems};
use crate::outcome::Outcome;
use crate::syntax::ast::Spelling;

impl Run<'_> {
    /// Returns the outcome of a check whose `only_with` the run does not meet, if it is such a check.
    pub(super) fn unmet_need(&self, check: &Check) -> Option<Outcome> {
        let need = check.needs.iter().find(|need| !self.meets(need, check))?;
        let (mark, names) = match *need {
            Need::Event(event) => ("@", vec![self.catalog.event_name(event).to_owned()]),
            Need::Signal(signal) => ("", spellings(self.catalog, signal)),
        };
        let listed: Vec<_> = names.iter().map(|name| format!("`{mark}{name}`")).collect();
        let lack = format!(
            "it applies only with {}, which the run lacks",
            listed.join(" or ")
        );

        let mut outcome = Outcome {
            explanation: Some(lack.clone()),
            ..Outcome::default()
        };
        if self.ending == Ending::Unfinished {
            outcome.doubt(format!("{lack} so far; read the rest of the run"));
        } else if let Some(near) = names.iter().find_map(|name| self.respelling(name)) {
            outcome.doubt(format!(
                "{lack}, but it has `{mark}{near}`; spell it as the log does"
            ));
        }

        Some(outcome)
    }

    fn meets(&self, need: &Need, check: &Check) -> bool {
        let signal = match *need {
            Need::Event(event) => return self.catalog.has_event(event),
            Need::Signal(signal) => signal,
        };
        if self.monitor.preprocessor.needed.get(&signal) == Some(&true) {
            return true;
        }

        // A header may name parts that no record fills.
        let stems = stems(self.catalog, signal);
        let is_a_part = |part: &SignalId| {
            let name = self.catalog.name_in_run(*part);
            let mut rests = stems.iter().filter_map(|stem| name.strip_prefix(stem));
            self.catalog.has_signal(*part) && rests.any(|rest| rest.starts_with(['.', '[']))
        };
        let parts: Vec<_> = self
            .model
            .signals_in(check.roots())
            .into_iter()
            .filter(is_a_part)
            .collect();
        if parts.is_empty() {
            has_parts(signal, self.catalog, self.logged_signals())
        } else {
            parts.into_iter().any(|part| self.monitor.has_sampled(part))
        }
    }

    /// Returns a name of the log that differs from this one only in case, padding or punctuation.
    fn respelling(&self, name: &str) -> Option<&str> {
        let is_meant = [Spelling::Field, Spelling::Event]
            .into_iter()
            .any(|kind| self.model.spellings.contains(&kind(name.to_owned())));
        let indexes = [self.logged_signals(), self.logged_events()].into_iter();
        let mut look_alikes = indexes.flat_map(|index| index.look_alikes(name));
        look_alikes.find(|other| !is_meant && *other != name && is_respelling(name, other))
    }
}
