//! Compiles a check with a scope. Its bounds go into the run's graph, and its clauses into an
//! evaluator of their own, which is cloned for each interval.

use std::collections::VecDeque;

use super::graph::GraphBuilder;
use super::terms::TermBuilder;
use crate::engine::checks::evaluator::{CheckMonitor, CheckState, Evaluator};
use crate::engine::checks::scope::{Plan, ScopeMonitor};
use crate::engine::checks::scope_bounds::{Boundary, Bounds};
use crate::engine::checks::scope_results::Results;
use crate::engine::wiring::Operand;
use crate::engine::wiring::record_buffer::RecordBuffer;
use crate::model::formula::{Direction, FOREVER, Formula, FormulaId, Formulas};
use crate::model::{self, Check, Form, Scope};

impl GraphBuilder<'_> {
    pub(super) fn scope_monitor(&mut self, check: &Check, scope: &Scope) -> CheckMonitor {
        self.scope_around(check, scope, &mut |inner| {
            let monitor = inner.monitor(&check.form, &check.names, scope.grace);
            inner.end_check_state(vec![monitor], &check.measures)
        })
    }

    /// Builds a scope around whatever `build` compiles into the inner graph.
    pub(super) fn scope_around(
        &mut self,
        check: &Check,
        scope: &Scope,
        build: &mut dyn FnMut(&mut GraphBuilder) -> CheckState,
    ) -> CheckMonitor {
        let model = self.model;
        let mut inner = GraphBuilder::new(model);
        let check_state = build(&mut inner);
        let sources: Vec<_> = inner
            .sources
            .iter()
            .map(|&source| (source, self.sources.insert_full(source).0))
            .collect();
        let events: Vec<_> = model.events_in(check.inner_roots()).into_iter().collect();
        let data_inbox = RecordBuffer::new(
            sources
                .iter()
                .map(|&(_, place)| Operand::Source(place))
                .collect(),
            events.clone(),
        );

        let (bounds, bounds_inbox) = self.scope_bounds(check, scope);
        let plan = Plan {
            formula: scope.roots()[0],
            blank: Evaluator::new(inner.graph, vec![check_state]),
            sources,
            events,
            trim_start: scope.trim.start,
            trim_end: scope.trim.end,
            cooldown: scope.grace.cooldown,
            must_close: match scope.bounds {
                model::Bounds::Between { must_close, .. } => must_close,
                model::Bounds::During(_) => false,
            },
            ignores_start: ignores_start(&model.formulas, &check.form),
        };
        let monitor = ScopeMonitor {
            bounds,
            bounds_inbox,
            data_inbox,
            ties: VecDeque::new(),
            plan: plan.into(),
            current: None,
            results: Results::default(),
        };
        CheckMonitor::Scoped(monitor.into())
    }

    /// Compiles what opens, closes and aborts an interval, and the buffer of what that reads.
    fn scope_bounds(&mut self, check: &Check, scope: &Scope) -> (Bounds, RecordBuffer) {
        let events = self.model.events_in(scope.roots()).into_iter().collect();
        let mut terms = TermBuilder::new(self);
        let (opens, closes, closes_as_it_opens) = match scope.bounds {
            model::Bounds::During(id) => (
                Some(condition(&mut terms, id, false)),
                Some(condition(&mut terms, id, true)),
                false,
            ),
            model::Bounds::Between { opens, closes, .. } => (
                opens.map(|id| boundary(&mut terms, id)),
                closes.map(|id| boundary(&mut terms, id)),
                opens == closes,
            ),
        };
        let abort = scope.abort.map(|id| boundary(&mut terms, id));
        let bounds = Bounds {
            opens,
            closes,
            abort,
            closes_as_it_opens,
            warmup: check.grace.warmup,
            ..Bounds::default()
        };
        (bounds, RecordBuffer::new(terms.into_operands(), events))
    }
}

/// Returns true if what the clauses find at an instant does not depend on when the interval began.
fn ignores_start(formulas: &Formulas, form: &Form) -> bool {
    let remembers = |(id, _)| match formulas.get(id) {
        Formula::Window(window) => window.direction == Direction::Past && window.to == FOREVER,
        other => matches!(
            other,
            Formula::Clock | Formula::Aggregate(_) | Formula::Onset(_)
        ),
    };
    matches!(form, Form::When { .. }) && !formulas.parts(form.roots()).into_iter().any(remembers)
}

fn boundary(terms: &mut TermBuilder, id: FormulaId) -> Boundary {
    match terms.graph.model.formulas.as_events(id) {
        Some(events) => Boundary::Events(
            events
                .into_iter()
                .map(|(name, filter)| (name, filter.map(|id| terms.term(id))))
                .collect(),
        ),
        None => condition(terms, id, false),
    }
}

fn condition(terms: &mut TermBuilder, id: FormulaId, negated: bool) -> Boundary {
    let wire = terms.graph.false_at_start_up(id);
    let operand = terms
        .graph
        .as_number(id, if negated { !wire } else { wire });
    Boundary::Condition(terms.input(operand))
}
