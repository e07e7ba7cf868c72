//! Builds the monitor for each form of check.

use super::graph::{Detail, GraphBuilder};
use super::moving_margins::Extreme;
use super::steps::steps_monitor;
use super::ties::Tied;
use crate::engine::checks::evaluator::CheckMonitor;
use crate::engine::checks::forgiveness::Exposure;
use crate::engine::checks::history::Shown;
use crate::engine::checks::instant::{InstantMonitor, Witness};
use crate::engine::checks::when::WhenMonitor;
use crate::engine::wiring::Wire;
use crate::model::formula::{Direction, FOREVER, Formula, FormulaId, Window};
use crate::model::{Form, GracePeriods, Instant, ValueNames};

impl GraphBuilder<'_> {
    /// Builds the monitor of a check's clauses, or of one `valid` line.
    pub(super) fn monitor(
        &mut self,
        form: &Form,
        names: &ValueNames,
        grace: GracePeriods,
    ) -> (CheckMonitor, Exposure) {
        let formulas = &self.model.formulas;
        // A hidden sample may break a check, but it may not be what makes one pass.
        let (guard, assertion) = match *form {
            Form::When { guard, assertion } => (guard, Some(assertion)),
            Form::Instant { formula, .. } => (None, Some(formula.id)),
            Form::On(_) => (None, None),
        };
        let tied = self.tied_in(guard.map(|guard| guard.id), assertion);

        // What a goal finds is found, whatever was skipped on the way.
        let sought = assertion.filter(|&id| {
            matches!(
                (form, formulas.get(id)),
                (Form::Instant { .. }, Formula::Window(_))
            )
        });

        self.exposed(&form.roots(), sought, grace, |this| {
            this.with_tied(tied, |this| this.new_monitor(form, names, grace))
        })
    }

    /// Chooses how a check reads ties. An extreme may stand for the samples of one instant only
    /// where that cannot make the check pass.
    pub(super) fn tied_in(&self, guard: Option<FormulaId>, assertion: Option<FormulaId>) -> Tied {
        let formulas = &self.model.formulas;
        let only_harm = assertion.is_some_and(|assertion| formulas.extremes_only_harm(assertion))
            && guard.is_none_or(|guard| !formulas.attributes(guard).picks_an_extreme);
        if only_harm {
            Tied::Extremes
        } else {
            Tied::Unknown
        }
    }

    fn new_monitor(
        &mut self,
        form: &Form,
        names: &ValueNames,
        grace: GracePeriods,
    ) -> CheckMonitor {
        match form {
            &Form::When { guard, assertion } => {
                let (is_active, holds) =
                    self.when_wires(guard.map(|guard| guard.id), assertion, Detail::MARGINS);
                let wires = [
                    is_active.unwrap_or_else(|| self.always_true(assertion)),
                    self.starting_up(&form.roots()),
                    holds,
                ];
                CheckMonitor::When(
                    WhenMonitor::new(
                        wires,
                        guard.is_some(),
                        grace.warmup,
                        self.shown(form, names),
                    )
                    .into(),
                    assertion,
                )
            }
            &Form::Instant { at, formula } => {
                let need = Detail {
                    last: if at == Instant::Finally { FOREVER } else { 0 },
                    ..Detail::MARGINS
                };
                let shown = self.shown(form, names);
                let witness = self.witness(at, formula.id, shown);
                let moving =
                    (at != Instant::Finally).then(|| self.over_the_whole_run(formula.id, need));
                CheckMonitor::Instant(
                    InstantMonitor {
                        at,
                        formula: moving
                            .flatten()
                            .unwrap_or_else(|| self.condition(formula.id, need)),
                        robustness: None,
                        witness,
                    }
                    .into(),
                )
            }
            Form::On(pattern) => {
                let mut steps = steps_monitor(self, form, pattern, grace);
                for stage in &mut steps.stages {
                    stage.follow_overdue();
                }
                CheckMonitor::Steps(steps.into())
            }
        }
    }

    /// Compiles an `always` or an `eventually` without bounds, with its moving margins. Returns
    /// `None` for anything else, or if it has none.
    fn over_the_whole_run(&mut self, id: FormulaId, need: Detail) -> Option<Wire> {
        match *self.model.formulas.get(id) {
            Formula::Not(operand) => Some(!self.over_the_whole_run(operand, need)?),
            Formula::Window(window) => {
                let goal = self.moving_goal(window)?;
                Some(self.window(id, window, need, Some(goal)))
            }
            _ => None,
        }
    }

    fn moving_goal(&mut self, window: Window) -> Option<Wire> {
        let Window {
            direction: Direction::Future,
            from: 0,
            to: FOREVER,
            hold: None,
            goal,
        } = window
        else {
            return None;
        };
        self.with_moving_margins(goal, Extreme::Greatest, None)
    }

    /// Builds what finds the instant to show in a finding: for `always` or `eventually`, the one
    /// with the decisive margin.
    fn witness(&mut self, at: Instant, mut id: FormulaId, shown: Shown) -> Witness {
        let formulas = &self.model.formulas;
        while let &Formula::Not(operand) = formulas.get(id) {
            id = operand;
        }
        let (wire, from, last) = match *formulas.get(id) {
            _ if at == Instant::Finally => (self.always_true(id), 0, -1),
            Formula::Window(
                window @ Window {
                    direction: Direction::Future,
                    from,
                    to,
                    hold: None,
                    goal,
                },
            ) => {
                let need = Detail {
                    last: to,
                    ..Detail::MARGINS
                };
                let moving = self.moving_goal(window);
                (
                    moving.unwrap_or_else(|| self.condition(goal, need)),
                    from,
                    to,
                )
            }
            _ => (self.always_true(id), 0, 0),
        };
        Witness {
            wire,
            from,
            last,
            shown,
            best: None,
            reach: 0,
        }
    }
}
