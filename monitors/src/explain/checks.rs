//! Puts together a check's outcome on the run, or on one key's part of it: the result of its own
//! clauses, and whether the run was a valid test.

use invigil_ingest::Span;

use super::{Explainer, Extent, Run, measurements, scored};
use crate::compile::CheckPosition;
use crate::engine::checks::evaluator::{CheckMonitor, CheckState};
use crate::engine::checks::scope_interval::LeftOut;
use crate::engine::input::progress::Ending;
use crate::engine::runtime::substream::Substream;
use crate::model::{Check, Form, Instant};
use crate::outcome::{Finding, Outcome, Verdict};

impl<'a> Run<'a> {
    /// Returns a check's outcome. Without `in_words`, it has no findings and only an error's
    /// explanation, which is much quicker.
    pub fn outcome(&self, check: &'a Check, position: CheckPosition, in_words: bool) -> Outcome {
        if let Some(outcome) = self.unmet_need(check) {
            return outcome;
        }
        let keyed = position.keyed.map(|index| &self.monitor.keyed[index]);
        let substreams = keyed.map_or(std::slice::from_ref(&self.monitor.substream), |keyed| {
            &keyed.substreams
        });
        let error = keyed.and_then(|keyed| self.key_error(check, keyed));
        let error = error.or_else(|| self.check_error(check, substreams, position));
        let mut outcome = match keyed {
            _ if error.is_some() => Outcome {
                verdict: Verdict::Error,
                explanation: error,
                ..Outcome::default()
            },
            Some(keyed) => self.slices(check, keyed, position.check_state, in_words),
            None => self.check_state(
                check,
                &self.monitor.substream,
                position.check_state,
                in_words,
            ),
        };

        if check.is_required && outcome.verdict == Verdict::None && self.ending == Ending::Complete
        {
            outcome.explanation = outcome
                .explanation
                .map(|why| format!("it is required, but {why}"));
            let first_violation = Some(self.start().saturating_add(self.monitor.now - 1));
            outcome = Outcome {
                verdict: Verdict::Fail,
                violations: 1,
                first_violation,
                ..outcome
            };
        }

        if outcome.verdict != Verdict::Error
            && let Some(reason) = self.changed_unit(&check.roots(), &check.uses)
        {
            outcome.withhold_pass(reason);
        }
        if in_words {
            self.apply_suspicions(check, &mut outcome);
        }
        outcome
    }

    fn check_error(
        &self,
        check: &Check,
        substreams: &[Substream],
        position: CheckPosition,
    ) -> Option<String> {
        let roots = check.roots();
        self.error(&roots, &check.uses, substreams, Some(position.check_state))
            .or_else(|| self.wrong_level(&roots, Some(&check.form)))
    }

    /// Lets the first serious suspicion keep the check from passing. The others become warnings.
    fn apply_suspicions(&self, check: &Check, outcome: &mut Outcome) {
        let counts = !self.model.assumes_complete_log && self.ending == Ending::Complete;
        for suspicion in self.suspicions(check) {
            match suspicion.advice {
                Some(advice) if counts && outcome.verdict < Verdict::Inconclusive => {
                    outcome.doubt(format!("{}; {advice}", suspicion.what))
                }
                _ => outcome.warnings.push(suspicion.what),
            }
        }
    }

    /// Returns what is wrong with a check that has no key, apart from its verdict.
    pub fn obstacle(&self, check: &'a Check, position: CheckPosition) -> Option<String> {
        let substreams = std::slice::from_ref(&self.monitor.substream);
        let error = self.check_error(check, substreams, position);
        let absent = self
            .model
            .events_in(check.roots())
            .into_iter()
            .find(|&event| !self.catalog.has_event(event));
        let absent =
            absent.map(|event| format!("the run has no `@{}`", self.catalog.event_name(event)));
        error
            .or_else(|| Some(self.suspicions(check).into_iter().next()?.what))
            .or(absent)
    }

    /// Returns a check's outcome on one substream, in which it has that index.
    pub(super) fn check_state(
        &self,
        check: &'a Check,
        substream: &'a Substream,
        index: usize,
        in_words: bool,
    ) -> Outcome {
        let check_state = &substream.evaluator.check_states[index];
        let start = self.start();
        let own = Explainer {
            run: self,
            model: self.model,
            check,
            form: &check.form,
            first_samples: &substream.sampler.first_samples,
            sampler: &substream.sampler,
            start,
            until: self.monitor.now,
            cooldown: check.grace.cooldown,
            ending: self.ending,
            extent: Extent::Run,
        };
        let mut outcome = if in_words {
            own.outcome(check_state, 0)
        } else {
            scored(own.score(check_state, 0), start)
        };

        match &check_state.monitors[0] {
            CheckMonitor::Scoped(scope) => {
                outcome.intervals = own.listed(scope);
                outcome.interval_count = scope.results.count;
                outcome.trimmed_away = scope.results.left_out[LeftOut::TooShort as usize];
                outcome.first_trimmed_away = scope
                    .results
                    .first_trimmed_away
                    .map(|(from, to)| (own.absolute(from), own.absolute(to)));
            }
            _ => {
                outcome.measurements =
                    measurements(check, check_state.gauges.iter().map(|(_, value)| value))
            }
        }

        if outcome.verdict < Verdict::Inconclusive
            && let Some((finding, advice)) = own
                .late_start(check_state)
                .or_else(|| own.early_silence(check_state))
        {
            outcome.doubts = vec![finding];
            outcome.doubt(advice);
        }
        own.apply_validity(check_state, outcome, in_words)
    }
}

impl Explainer<'_> {
    /// Makes the outcome inconclusive unless each of the check's `valid` lines is known to hold.
    fn apply_validity(
        &self,
        check_state: &CheckState,
        mut outcome: Outcome,
        in_words: bool,
    ) -> Outcome {
        let mut is_valid = true;
        let mut doubts = Vec::new();
        for ((form, span), index) in self.check.validity.iter().zip(1..) {
            let explainer = Explainer { form, ..*self };
            let is_about_the_start = matches!(
                form,
                Form::Instant {
                    at: Instant::Initially | Instant::Goal,
                    ..
                }
            );
            let is_settled = self.ending == Ending::Complete || is_about_the_start;
            if is_settled && explainer.score(check_state, index).verdict == Verdict::Pass {
                continue;
            }
            is_valid = false;
            if in_words {
                doubts.push(explainer.unmet_validity(check_state, index, *span));
            }
        }
        if is_valid {
            return outcome;
        }

        for interval in &mut outcome.intervals {
            *interval = std::mem::take(interval).invalidated();
        }
        Outcome {
            doubts,
            explanation: Some("repeat the test under valid conditions".to_owned()),
            is_invalid: true,
            ..outcome.invalidated()
        }
    }

    /// Describes the `valid` line at `span`, whose monitor has that index.
    fn unmet_validity(&self, check_state: &CheckState, index: usize, span: Span) -> Finding {
        let outcome = self.outcome(check_state, index);
        let state = if outcome.verdict == Verdict::Fail {
            "does not hold"
        } else {
            "is not known to hold"
        };
        let first = outcome.failures.into_iter().chain(outcome.doubts).next();
        let mut finding = first.unwrap_or_else(|| self.remark(0, String::new()));
        let cause = match finding.reason {
            Some(cause) if !cause.is_empty() => format!(": {cause}"),
            _ => String::new(),
        };
        finding.reason = Some(format!("{} {state}{cause}", self.quote(span)));
        finding
    }
}

impl Outcome {
    /// Keeps what was exercised and measured, and drops what was judged.
    fn invalidated(self) -> Outcome {
        let Outcome {
            activations,
            measurements,
            intervals,
            interval_count,
            interval,
            ..
        } = self;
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
