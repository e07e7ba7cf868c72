//! A check's outcome on the run, or on one key's part of it: its own clauses, and whether that run was a valid test.

use super::{Explainer, Run, measurements, scored};
use crate::compile::Seat;
use crate::engine::lane::Lane;
use crate::engine::panel::{CheckMonitor, Trial};
use crate::model::{Check, Form, Instant};
use crate::{Ending, Outcome, Verdict};

impl<'a> Run<'a> {
    /// Without `in_words`, it has no findings and only an error's explanation, which is much quicker.
    pub fn outcome(&self, check: &'a Check, seat: Seat, in_words: bool) -> Outcome {
        let keyed = seat.keyed.map(|index| &self.monitor.keyed[index]);
        let lanes = keyed.map_or(std::slice::from_ref(&self.monitor.lane), |keyed| &keyed.lanes);
        let error = keyed.and_then(|keyed| self.key_error(check, keyed));
        let error = error.or_else(|| self.error((&check.roots(), &check.uses), lanes, Some(seat.trial)));
        let mut outcome = match keyed {
            _ if error.is_some() => Outcome { verdict: Verdict::Error, explanation: error, ..Outcome::default() },
            Some(keyed) => self.slices(check, keyed, seat.trial, in_words),
            None => self.trial(check, &self.monitor.lane, seat.trial, in_words),
        };
        if check.is_required && outcome.verdict == Verdict::None && self.ending == Ending::Complete {
            outcome.explanation = outcome.explanation.map(|why| format!("it is required, but {why}"));
            let first_violation = Some(self.start().saturating_add(self.monitor.now - 1));
            outcome = Outcome { verdict: Verdict::Fail, violations: 1, first_violation, ..outcome };
        }
        Outcome { warnings: if in_words { self.warnings(check, lanes) } else { Vec::new() }, ..outcome }
    }

    /// What is wrong with a check that has no key, short of its verdict.
    pub fn obstacle(&self, check: &'a Check, seat: Seat) -> Option<String> {
        let lanes = std::slice::from_ref(&self.monitor.lane);
        let error = self.error((&check.roots(), &check.uses), lanes, Some(seat.trial));
        let absent = self.model.events_in(check.roots()).into_iter().find(|&event| !self.catalog.has_event(event));
        let absent = absent.map(|event| format!("the run has no `@{}`", self.catalog.event_name(event)));
        error.or_else(|| self.warnings(check, lanes).into_iter().next()).or(absent)
    }

    pub(super) fn trial(&self, check: &'a Check, lane: &'a Lane, index: usize, in_words: bool) -> Outcome {
        let (Trial { monitors, gauges, .. }, Run { model, ending, .. }) = (&lane.panel.trials[index], *self);
        let (onsets, start, until, cooldown) = (&lane.sampler.onsets, self.start(), self.monitor.now, check.grace.cooldown);
        let explainer =
            |form| Explainer { run: *self, model, check, form, onsets, start, until, cooldown, ending, stretch: "run" };
        let own = explainer(&check.form);
        let mut outcome = if in_words { own.outcome(&monitors[0]) } else { scored(own.score(&monitors[0]), start) };
        match &monitors[0] {
            CheckMonitor::Scoped(scope) => (outcome.intervals, outcome.interval_count) = (own.listed(scope), scope.results.count),
            _ => outcome.measurements = measurements(check, gauges.iter().map(|(_, value)| value)),
        }
        let unmet = check.validity.iter().zip(&monitors[1..]).filter(|((form, _), monitor)| {
            let is_settled =
                ending == Ending::Complete || matches!(form, Form::Instant { at: Instant::Initially | Instant::Goal, .. });
            !is_settled || explainer(form).score(monitor).verdict != Verdict::Pass
        });
        let mut unmet = unmet.peekable();
        if unmet.peek().is_some() {
            let doubts = unmet.filter(|_| in_words).map(|((form, span), monitor)| {
                let explainer = explainer(form);
                let Outcome { verdict, failures, doubts, .. } = explainer.outcome(monitor);
                let mut finding = failures.into_iter().chain(doubts).next().unwrap_or_else(|| explainer.remark(0, String::new()));
                let cause = finding.reason.filter(|cause| !cause.is_empty()).map_or(String::new(), |cause| format!(": {cause}"));
                let state = if verdict == Verdict::Fail { "does not hold" } else { "is not known to hold" };
                finding.reason = Some(format!("{} {state}{cause}", self.quote(*span)));
                finding
            });
            outcome.intervals.iter_mut().for_each(|interval| *interval = interval.clone().invalidated());
            let explanation = Some("repeat the test under valid conditions".to_owned());
            outcome = Outcome { doubts: doubts.collect(), explanation, is_invalid: true, ..outcome.invalidated() };
        }
        outcome
    }
}

impl Outcome {
    /// Keeps what was exercised and measured, and drops what was judged.
    fn invalidated(self) -> Outcome {
        let Outcome { activations, measurements, intervals, interval_count, interval, .. } = self;
        Outcome {
            verdict: Verdict::Inconclusive,
            activations,
            measurements,
            intervals,
            interval_count,
            interval,
            ..Outcome::default()
        }
    }
}
