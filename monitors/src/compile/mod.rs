//! From a [`Model`] to a [`Monitor`] that has read nothing yet.

mod graph;
mod steps;
mod terms;
mod windows;

use graph::{GraphBuilder, Need};

use crate::engine::instant::{InstantMonitor, Witness};
use crate::engine::monitor::{CheckMonitor, Monitor};
use crate::engine::sampler::Sampler;
use crate::engine::when::WhenMonitor;
use crate::formula::{Direction, FOREVER, Formula, FormulaId, Window};
use crate::model::{Check, Form, Instant, Model};

pub(crate) fn compile(model: &Model) -> Monitor {
    let mut builder = GraphBuilder::new(model);
    let checks = model.checks.iter().map(|check| check_monitor(&mut builder, check)).collect();
    let fields = model.fields.iter().map(|fields| fields.iter().copied().collect()).collect();
    let sampler = Sampler::new(model.signals.iter().copied().collect(), fields);
    let shadowed: indexmap::IndexSet<_> =
        model.checks.iter().flat_map(|check| &check.shadowed).map(|&(field, _)| field).collect();
    Monitor::new(sampler, builder.graph, checks, shadowed.into_iter().collect())
}

fn check_monitor(builder: &mut GraphBuilder, check: &Check) -> CheckMonitor {
    let signals = builder.model.signals_in(check.form.roots());
    match &check.form {
        &Form::When { scope, assertion } => {
            let wires = [
                match scope {
                    Some(scope) => builder.condition(scope.id, Need::TRUTH),
                    None => builder.always_true(assertion),
                },
                builder.starting_up(&check.form.roots()),
                builder.condition(assertion, Need::MARGINS),
            ];
            CheckMonitor::When(WhenMonitor::new(wires, scope.is_some(), check.warmup, signals).into(), assertion)
        }
        &Form::Instant { at, formula } => {
            let need = Need { last: if at == Instant::Finally { FOREVER } else { 0 }, ..Need::MARGINS };
            let witness = witness(builder, at, formula.id, signals);
            CheckMonitor::Instant(
                InstantMonitor { at, formula: builder.condition(formula.id, need), level: None, witness }.into(),
            )
        }
        Form::On(pattern) => CheckMonitor::Steps(steps::steps_monitor(builder, check, pattern).into()),
    }
}

fn witness(builder: &mut GraphBuilder, at: Instant, mut id: FormulaId, signals: Vec<usize>) -> Witness {
    let formulas = &builder.model.formulas;
    while let &Formula::Not(operand) = formulas.get(id) {
        id = operand;
    }
    let (wire, from, last) = match *formulas.get(id) {
        _ if at == Instant::Finally => (builder.always_true(id), 0, -1),
        Formula::Window(Window { direction: Direction::Future, from, to, hold: None, goal }) => {
            (builder.condition(goal, Need { last: to, ..Need::MARGINS }), from, to)
        }
        _ => (builder.always_true(id), 0, 0),
    };
    Witness { wire, from, last, signals, best: None, reach: 0 }
}
