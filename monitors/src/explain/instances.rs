//! The outcome of an `on` check.

use invigil_ingest::{Value, format_duration};

use super::Explainer;
use super::conditions::round_up;
use crate::engine::steps::instance::{SUBJECT, VETO};
use crate::engine::steps::tally::{Case, Reason, Tally};
use crate::formula::FOREVER;
use crate::model::{Pattern, StepKind};
use crate::{Ending, Finding, Outcome, Verdict};

impl Explainer<'_> {
    pub(super) fn steps(&self, tally: &Tally, pattern: &Pattern, scored: Outcome) -> Outcome {
        let doubts: Vec<_> = tally.first_doubts.iter().filter(|case| !tally.in_cooldown(case.instance.triggered)).collect();
        let unknown_trigger = tally.unknown_trigger.filter(|&time| !tally.in_cooldown(time)).map(|time| {
            self.remark(time, format!("it is unknown whether {} started an instance", self.quote(pattern.trigger.span)))
        });
        let explanation = match (scored.verdict, doubts.first()) {
            (Verdict::Inconclusive, Some(case)) => Some(self.advice(case, pattern)),
            (Verdict::Inconclusive, None) => Some(self.advice_on_unknowns()),
            (Verdict::None, _) if tally.started == 0 => self.never_activated("never happened"),
            (Verdict::None, _) => {
                let (excused, forgiven) = (tally.excused, tally.all_forgiven());
                Some(format!("no instance counts: `unless` excused {excused}, and warm-up or cool-down forgave {forgiven}"))
            }
            _ => None,
        };
        Outcome {
            failures: tally.first_failures.iter().map(|case| self.case(case, pattern)).collect(),
            doubts: doubts.into_iter().map(|case| self.case(case, pattern)).chain(unknown_trigger).collect(),
            unjudged_instances: tally.doubted + tally.all_forgiven(),
            was_never_active: tally.started == 0,
            explanation,
            ..scored
        }
    }

    fn case(&self, case: &Case, pattern: &Pattern) -> Finding {
        let (step, at) = (&pattern.steps[case.step], self.show(case.at));
        let part = |role: usize| step.parts()[role].map_or(String::new(), |written| self.quote(written.span));
        let reason = match case.reason {
            Reason::NeverCame if step.kind == StepKind::Assert => format!("{} is false at {at}", part(SUBJECT)),
            Reason::NeverCame if step.limit == FOREVER => format!("{} never came", part(SUBJECT)),
            Reason::NeverCame => format!("{} had not come by {at}", part(SUBJECT)),
            Reason::Came { part: VETO } => format!("{} came at {at}, before {}", part(VETO), part(SUBJECT)),
            Reason::Came { part: role } => format!("{} is forbidden, and came at {at}", part(role)),
            Reason::StillOpen => format!("the {} ended during {}", self.stretch, self.quote(step.span)),
            Reason::Unknown { part: role } => format!("it is unknown whether {} held by {at}", part(role)),
        };
        let bound = pattern.captures.iter().zip(&case.instance.captures).filter(|(capture, _)| capture.bound_by <= case.step);
        let in_seconds = |value: &Value| Value::Number(value.to_f64().unwrap_or(f64::NAN) / 1e9);
        let values = bound
            .map(|(it, value)| (it.name.clone(), if it.is_duration { value.as_ref().map(in_seconds) } else { value.clone() }));
        let values = values.collect();
        Finding { values, ..self.remark(case.instance.triggered, reason) }
    }

    fn advice(&self, case: &Case, pattern: &Pattern) -> String {
        let limit = pattern.steps[case.step].limit;
        match case.reason {
            Reason::StillOpen if self.ending == Ending::Unfinished => "read the rest of the run".to_owned(),
            Reason::StillOpen => format!(
                "{} up to {} longer, or forgive it with `cooldown {}`",
                if self.stretch == "run" { "record" } else { "make the interval" },
                format_duration(limit),
                format_duration(round_up(self.until - case.instance.triggered)),
            ),
            _ => self.advice_on_unknowns(),
        }
    }

    fn advice_on_unknowns(&self) -> String {
        let gap = if self.onsets.first_gap.is_some() { "a gap, " } else { "" };
        format!(
            "look there for {gap}a record that lacks a field (`has(…)` tests for one), a NaN, a signal with no sample yet, \
             or a window that leaves the run; `warmup` and `cooldown` forgive those at either end"
        )
    }
}
