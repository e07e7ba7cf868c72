//! The reference for each form of check, on one run or one interval.

use super::margins::{Extreme, graded, graded_initially};
use super::{Expected, Reading};
use crate::Verdict;
use crate::tests::ast::{Check, Condition, Form, Window};

/// Returns the instants at which the flags turn true.
fn starts(flags: &[bool]) -> Vec<i64> {
    (0..flags.len())
        .filter(|&time| flags[time] && (time == 0 || !flags[time - 1]))
        .map(|time| time as i64)
        .collect()
}

impl Reading<'_> {
    /// Returns true if the instant lies in the warm-up or the cool-down.
    pub fn is_in_grace(&self, check: &Check, time: i64) -> bool {
        time < check.warmup || self.length - 1 - time < check.cooldown
    }

    /// Judges a check, leaving aside its scope, its key and its validity condition.
    pub fn judge_form(&self, check: &Check) -> Expected {
        let mut expected = match &check.form {
            Form::When(scope, assertion) => self.when(check, scope.as_ref(), assertion),
            Form::Initially(formula) => self.instant(&graded_initially(formula), 0, 0),
            Form::Finally(formula) => Reading {
                is_judging_finally: true,
                ..self.clone()
            }
            .instant(formula, self.length - 1, self.length - 1),
            Form::Goal(goal) => {
                let window = Window {
                    word: "eventually",
                    from: 0,
                    to: None,
                    left: None,
                    operand: graded(goal, Extreme::Greatest),
                };
                self.instant(&Condition::Window(window.into()), 0, self.length - 1)
            }
            Form::On(trigger, steps) => self.on(check, trigger, steps),
        };
        expected.first_violation = expected.first_violation.map(|time| time + self.run.start);
        expected.margin = expected.margin.filter(|margin| margin.is_finite());
        expected
    }

    /// Judges a formula at `time`. A failure is reported at `dated`.
    fn instant(&self, formula: &Condition, time: i64, dated: i64) -> Expected {
        let truth = self.at(&self.truths(formula), time);
        let verdict = truth.holds.map_or(Verdict::Inconclusive, |holds| {
            if holds { Verdict::Pass } else { Verdict::Fail }
        });
        let first_violation = (verdict == Verdict::Fail).then_some(dated);
        Expected {
            verdict,
            activations: 1,
            violations: u64::from(verdict == Verdict::Fail),
            first_violation,
            margin: truth.margin(),
        }
    }

    fn when(&self, check: &Check, written: Option<&Condition>, assertion: &Condition) -> Expected {
        let scope = written.cloned().unwrap_or(Condition::Constant(true));
        let starting_up = self.starting_up(&Condition::Connective(
            "and",
            scope.clone().into(),
            assertion.clone().into(),
        ));
        let (scope, assertion) = self.when_truths(&scope, assertion);
        let active = self.each(|time| scope[time as usize].holds == Some(true));
        let violated = self.each(|time| {
            scope[time as usize]
                .and(assertion[time as usize].not())
                .holds
        });
        let is_forgiven = |time: usize| {
            self.is_in_grace(check, time as i64)
                || (starting_up[time] && !(written.is_some() && active[time]))
        };
        let violations = starts(&self.each(|time| violated[time as usize] == Some(true)));
        let mut instants = 0..active.len();
        let activations = starts(&active).len() as u64;
        let verdict = if !violations.is_empty() {
            Verdict::Fail
        } else if instants
            .clone()
            .any(|time| violated[time].is_none() && !is_forgiven(time))
        {
            Verdict::Inconclusive
        } else if instants.any(|time| active[time] && assertion[time].holds == Some(true)) {
            Verdict::Pass
        } else if activations > 0 {
            Verdict::Inconclusive
        } else {
            Verdict::None
        };
        let margin = (0..active.len())
            .filter(|&time| active[time])
            .filter_map(|time| assertion[time].margin())
            .reduce(f64::min);
        Expected {
            verdict,
            activations,
            violations: violations.len() as u64,
            first_violation: violations.first().copied(),
            margin,
        }
    }

    pub fn interval_starts(&self, condition: &Condition) -> Vec<i64> {
        starts(
            &self
                .truths(condition)
                .iter()
                .map(|truth| truth.holds == Some(true))
                .collect::<Vec<_>>(),
        )
    }
}
