//! Explains the outcome of an `on` check.

use invigil_ingest::{Time, format_duration};

use super::causes::round_up;
use super::{Cause, Explainer, Extent};
use crate::engine::data::time_span::TimeSpan;
use crate::engine::input::progress::Ending;
use crate::engine::steps::StepsMonitor;
use crate::engine::steps::instance::{SUBJECT, VETO};
use crate::engine::steps::stats::{Case, Reason, Slack};
use crate::model::formula::FOREVER;
use crate::model::{Pattern, StepKind};
use crate::outcome::{Finding, Outcome, Verdict};

/// The advice for a step that was met only by readings from before its action.
const UNCONFIRMED: &str = "if the signal did leave the condition, and must come back to it, expect \
                           the one and then the other; if it is sampled too seldom, give the step \
                           longer";

impl Explainer<'_> {
    /// Adds the findings and the advice to the outcome of an `on` check.
    pub(super) fn steps(
        &self,
        monitor: &StepsMonitor,
        pattern: &Pattern,
        scored: Outcome,
    ) -> Outcome {
        let stats = &monitor.stats;
        let doubts: Vec<_> = stats
            .first_doubts
            .iter()
            .filter(|case| !stats.in_cooldown(case.instance.triggered))
            .collect();
        let unknown_from = stats
            .unknown_trigger
            .filter(|&time| !stats.in_cooldown(time));
        let unknown_trigger = unknown_from.map(|time| {
            let what = format!(
                "it is unknown whether {} started an instance",
                self.quote(pattern.trigger.span)
            );
            self.remark(time, what + &self.because(time, time))
        });
        let has_no_other_doubt = scored.verdict == Verdict::Inconclusive && !stats.is_doubted();
        let unconfirmed = if has_no_other_doubt {
            monitor.first_unconfirmed()
        } else {
            None
        };
        let unconfirmed = unconfirmed.map(|case| {
            let subject = self.quote(pattern.steps[case.step].subject.span);
            self.remark(
                case.instance.triggered,
                format!("{subject} held only on readings from before this action"),
            )
        });

        let explanation = match (scored.verdict, doubts.first(), unknown_from) {
            (Verdict::Inconclusive, Some(case), _) => Some(self.advice(case, pattern)),
            (Verdict::Inconclusive, None, Some(time)) => Some(self.advice_on_unknowns(time, time)),
            (Verdict::Inconclusive, None, None) => Some(UNCONFIRMED.to_owned()),
            (Verdict::None, ..) if stats.started == 0 => self.never_activated("never happened"),
            (Verdict::None, ..) => {
                let excused = stats.excused;
                let forgiven = stats.all_forgiven();
                Some(format!(
                    "no instance counts: `unless` excused {excused}, and warm-up or cool-down \
                     forgave {forgiven}"
                ))
            }
            _ => None,
        };

        Outcome {
            failures: stats
                .first_failures
                .iter()
                .map(|case| self.case(case, pattern))
                .collect(),
            doubts: doubts
                .into_iter()
                .map(|case| self.case(case, pattern))
                .chain(unknown_trigger)
                .chain(unconfirmed)
                .collect(),
            unjudged_instances: stats.doubted + stats.all_forgiven(),
            was_never_active: stats.started == 0,
            closest: stats
                .margin()
                .map(|slack| self.closest_call(slack, pattern)),
            explanation,
            ..scored
        }
    }

    /// Describes the instance that has the check's margin.
    fn closest_call(&self, slack: Slack, pattern: &Pattern) -> Finding {
        let step = &pattern.steps[slack.step];
        let subject = self.quote(step.subject.span);
        let time = format_duration(slack.time_left.abs());
        let reason = match step.kind {
            StepKind::Expect if slack.time_left < 0 => {
                format!("{subject} was at least {time} late")
            }
            StepKind::Expect => format!("{subject} came with {time} to spare"),
            _ => format!("{subject} came {time} too soon"),
        };
        self.remark(slack.triggered, reason)
    }

    /// Describes an instance that failed or was inconclusive.
    fn case(&self, case: &Case, pattern: &Pattern) -> Finding {
        let step = &pattern.steps[case.step];
        let at = self.show(case.at);
        let part = |role: usize| {
            step.parts()[role].map_or(String::new(), |written| self.quote(written.span))
        };
        let reason = match case.reason {
            Reason::NeverCame if step.kind == StepKind::Assert => {
                format!("{} is false at {at}", part(SUBJECT))
            }
            Reason::NeverCame if step.limit == FOREVER => format!("{} never came", part(SUBJECT)),
            Reason::NeverCame => format!("{} had not come by {at}", part(SUBJECT)),
            Reason::Came { part: VETO } => {
                format!("{} came at {at}, before {}", part(VETO), part(SUBJECT))
            }
            Reason::Came { part: role } => format!("{} is forbidden, and came at {at}", part(role)),
            Reason::StillOpen => {
                format!("the {} ended during {}", self.extent, self.quote(step.span))
            }
            Reason::Unknown { part: role } => {
                format!(
                    "it is unknown whether {} held by {at}{}",
                    part(role),
                    self.because(case.instance.triggered, case.at)
                )
            }
        };

        let bound = pattern
            .captures
            .iter()
            .zip(&case.instance.captures)
            .enumerate()
            .filter(|(_, (capture, _))| capture.bound_by <= case.step);
        let values = self.bound_values(bound, case.at);
        Finding {
            values,
            forbidden_at: matches!(case.reason, Reason::Came { .. })
                .then(|| self.absolute(case.at)),
            ..self.remark(case.instance.triggered, reason)
        }
    }

    /// Says what would settle an inconclusive instance.
    fn advice(&self, case: &Case, pattern: &Pattern) -> String {
        let limit = pattern.steps[case.step].limit;
        match case.reason {
            Reason::StillOpen if self.ending == Ending::Unfinished => {
                "read the rest of the run".to_owned()
            }
            Reason::StillOpen => format!(
                "{} up to {} longer, or forgive it with `cooldown {}`",
                if self.extent == Extent::Run {
                    "record"
                } else {
                    "make the interval"
                },
                format_duration(limit),
                format_duration(round_up(self.until - case.instance.triggered)),
            ),
            _ => self.advice_on_unknowns(case.instance.triggered, case.at),
        }
    }

    /// Looks for an outage or a tie that may have made something unknown from `first` to `last`.
    pub(super) fn cause_between(&self, first: Time, last: Time) -> Option<Cause> {
        let (look_back, look_ahead) = self.bounded_reach();
        let stretch =
            TimeSpan::of(first, last.max(first).saturating_add(1)).widened(look_back, look_ahead);
        match self.cause_in_outages(stretch) {
            None if self.first_samples.first_gap.is_none() => self.cause_in_ties(stretch),
            cause => cause,
        }
    }

    /// Returns that cause as the end of a sentence, or nothing if none is found.
    pub(super) fn because(&self, first: Time, last: Time) -> String {
        self.cause_between(first, last)
            .map_or(String::new(), |cause| format!(": {}", cause.what))
    }

    fn advice_on_unknowns(&self, first: Time, last: Time) -> String {
        if let Some(cause) = self.cause_between(first, last) {
            return cause.advice;
        }
        let gap = if self.first_samples.first_gap.is_some() {
            "a gap, "
        } else {
            ""
        };
        format!(
            "look there for {gap}a record that lacks a field (`has(…)` tests for one), a NaN, a \
             signal with no sample yet, or a window that leaves the run; `warmup` and `cooldown` \
             are meant for the last two"
        )
    }
}
