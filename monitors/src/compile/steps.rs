//! Compiles an `on` check, and finds the equalities by which its instances can be indexed.

use invigil_ingest::{EventId, Time};

use super::alternatives::{alternatives, is_of_instance};
use super::graph::{Detail, GraphBuilder};
use super::terms::TermBuilder;
use crate::engine::data::term::Term;
use crate::engine::steps::StepsMonitor;
use crate::engine::steps::instance::{Binder, SUBJECT};
use crate::engine::steps::matcher::Matcher;
use crate::engine::steps::pool::Pool;
use crate::engine::steps::slices::{SlicedFormula, Slices};
use crate::engine::steps::stage::{Part, PartKind, Stage};
use crate::engine::steps::stats::InstanceStats;
use crate::engine::steps::trigger::{Trigger, TriggerKind};
use crate::engine::wiring::record_buffer::{Inputs, RecordBuffer};
use crate::model::formula::{Direction, Formula, FormulaId, Formulas, Motion};
use crate::model::{CaptureSource, Form, GracePeriods, Pattern, StepKind, Written};
use crate::values::arithmetic::Comparison;
use crate::values::robustness::Robustness;

/// Builds the monitor of an `on` check, or of one of its confirmations.
pub(super) fn steps_monitor(
    builder: &mut GraphBuilder,
    form: &Form,
    pattern: &Pattern,
    grace: GracePeriods,
) -> StepsMonitor {
    let events = builder.model.events_in(form.roots()).into_iter().collect();
    let confirmations = pattern
        .confirmations
        .iter()
        .map(|confirmation| steps_monitor(builder, form, confirmation, grace))
        .collect();
    let mut terms = TermBuilder::new(builder);
    let trigger = trigger(&mut terms, pattern);
    let stages = (0..pattern.steps.len())
        .map(|step| stage(&mut terms, pattern, step))
        .collect();
    StepsMonitor {
        buffer: RecordBuffer::new(terms.into_operands(), events),
        trigger,
        stages,
        stats: InstanceStats::new(grace.warmup, grace.cooldown),
        confirmations,
    }
}

fn trigger(terms: &mut TermBuilder, pattern: &Pattern) -> Trigger {
    let id = pattern.trigger.id;
    let kind = match terms.graph.model.formulas.as_events(id) {
        Some(events) => TriggerKind::Events(
            events
                .into_iter()
                .map(|(name, filter)| (name, filter.map(|id| terms.term(id))))
                .collect(),
        ),
        None => {
            let wires = [
                terms.graph.condition(id, Detail::TRUTH),
                terms.graph.starting_up(&[id]),
            ];
            let [input, starting_up] = wires.map(|wire| {
                let operand = terms.graph.as_number(id, wire);
                terms.input(operand)
            });
            TriggerKind::Condition {
                input,
                starting_up,
                previous: Robustness::FALSE,
            }
        }
    };
    Trigger {
        formula: id,
        kind,
        binders: binders(terms, pattern, 0),
        capture_count: pattern.captures.len(),
    }
}

/// Returns how to take each value that one clause binds, with the value's slot.
fn binders(terms: &mut TermBuilder, pattern: &Pattern, bound_by: usize) -> Vec<(usize, Binder)> {
    let captures = pattern
        .captures
        .iter()
        .enumerate()
        .filter(|(_, capture)| capture.bound_by == bound_by);
    let mut binder = |source: &CaptureSource| match source {
        CaptureSource::Field(fields) => Binder::Field(fields.clone()),
        CaptureSource::Value(id) => Binder::Value(terms.term(*id)),
    };
    captures
        .map(|(slot, capture)| (slot, binder(&capture.source)))
        .collect()
}

/// Compiles the step at `index`.
fn stage(terms: &mut TermBuilder, pattern: &Pattern, index: usize) -> Stage {
    let step = &pattern.steps[index];
    let formulas = &terms.graph.model.formulas;
    let mut parts = Vec::new();
    let mut watched = Vec::new();
    for (role, part) in step.parts().into_iter().enumerate() {
        let Some(Written { id, .. }) = part else {
            continue;
        };
        terms.used.clear();
        // `assert` asks about an instant, whatever the order of the records in it.
        let is_asserted = step.kind == StepKind::Assert && role == SUBJECT;
        let events = if is_asserted {
            None
        } else {
            formulas.as_events(id)
        };
        let kind = match events {
            Some(events) => PartKind::Events(
                events
                    .into_iter()
                    .map(|(name, filter)| matcher(terms, name, filter))
                    .collect(),
            ),
            None if formulas.attributes(id).is_untraceable => PartKind::Bound(terms.term(id)),
            None if !formulas.attributes(id).reads_capture => {
                let wire = terms.graph.condition(id, Detail::TRUTH);
                let operand = terms.graph.as_number(id, wire);
                PartKind::Shared(Term::Input(terms.input(operand)))
            }
            None if formulas.has_bound_window(id)
                || (step.limit > 0 && has_bound_motion(formulas, id)) =>
            {
                PartKind::Sliced(slices(terms.graph, pattern, id).into())
            }
            None => PartKind::Bound(terms.term(id)),
        };
        if !matches!(kind, PartKind::Events(_)) {
            watched.append(&mut terms.used);
        }
        parts.push(Part {
            role,
            formula: id,
            kind,
        });
    }

    let is_last = index + 1 == pattern.steps.len();
    let binders = binders(terms, pattern, index + 1);
    Stage {
        step: index,
        kind: step.kind,
        limit: step.limit,
        is_last,
        is_own: step.is_own,
        parts,
        watched,
        binders,
        pool: Pool::default(),
        overdue: None,
        is_overdue: false,
        missed: Vec::new(),
    }
}

/// Returns the subformulas that read a bound name.
fn bound_parts(formulas: &Formulas, id: FormulaId) -> impl Iterator<Item = &Formula> {
    formulas
        .parts([id])
        .into_iter()
        .filter(|&(part, _)| formulas.attributes(part).reads_capture)
        .map(|(part, _)| formulas.get(part))
}

/// Returns true if the formula may change for an instance while no input does.
fn has_bound_motion(formulas: &Formulas, id: FormulaId) -> bool {
    bound_parts(formulas, id)
        .flat_map(Formula::operands)
        .any(|operand| formulas.attributes(operand).motion != Motion::Steady)
}

fn conjuncts(formulas: &Formulas, filter: Option<FormulaId>) -> Vec<FormulaId> {
    filter.map_or_else(Vec::new, |filter| {
        formulas.flatten(filter, |formula| matches!(formula, Formula::And(..)))
    })
}

/// Returns the filter's equalities between something of the record and something of the instance,
/// in that order.
fn equalities(
    formulas: &Formulas,
    filter: Option<FormulaId>,
) -> impl Iterator<Item = [FormulaId; 2]> {
    conjuncts(formulas, filter)
        .into_iter()
        .filter_map(|conjunct| {
            let &Formula::Compare(Comparison::Equal, left, right) = formulas.get(conjunct) else {
                return None;
            };
            [[left, right], [right, left]]
                .into_iter()
                .find(|&[record, instance]| {
                    !formulas.attributes(record).reads_capture && is_of_instance(formulas, instance)
                })
        })
}

/// Compiles one event pattern of a step, which finds the instances that a record matches.
fn matcher(terms: &mut TermBuilder, name: EventId, filter: Option<FormulaId>) -> Matcher {
    let formulas = &terms.graph.model.formulas;
    let common = conjuncts(formulas, filter)
        .into_iter()
        .filter(|&conjunct| !formulas.attributes(conjunct).reads_capture);
    Matcher {
        name,
        common: common.map(|conjunct| terms.term(conjunct)).collect(),
        keys: equalities(formulas, filter)
            .map(|sides| sides.map(|side| terms.term(side)))
            .collect(),
        filter: filter.map(|filter| terms.term(filter)),
        alternatives: filter.map_or_else(Vec::new, |filter| alternatives(terms, filter)),
        index: None,
        ordered_index: None,
    }
}

/// Compiles a formula with a bound name inside a window. It gets a private graph, of which each key
/// runs a copy, called a slice.
fn slices(builder: &mut GraphBuilder, pattern: &Pattern, id: FormulaId) -> Slices {
    let formulas = &builder.model.formulas;
    let mut own = GraphBuilder::for_slices(builder.model);
    let root = own.condition(id, Detail::TRUTH);
    let operands = own
        .imports
        .iter()
        .flatten()
        .map(|&import| builder.export(import))
        .collect();

    let slots: Vec<_> = bound_parts(formulas, id)
        .filter_map(|part| match *part {
            Formula::Capture(slot) => Some(slot),
            _ => None,
        })
        .collect();
    let mut events = Vec::new();
    let mut reads_only_keys = true;
    for part in bound_parts(formulas, id) {
        if let &Formula::Event(name, filter) = part {
            let bound_conjuncts = conjuncts(formulas, filter)
                .into_iter()
                .filter(|&conjunct| formulas.attributes(conjunct).reads_capture);
            reads_only_keys &= bound_conjuncts.count() == slots.len();
            events.push((name, key_fields(formulas, filter, &slots)));
        }
    }

    let reach = reach(formulas, id);
    let has_all_keys = events.iter().all(|(_, fields)| fields.len() == slots.len());
    let formula = SlicedFormula {
        graph: own.graph,
        root,
        slots,
        capture_count: pattern.captures.len(),
        look_back: reach.back,
        look_ahead: reach.ahead,
        events,
        is_keyed: !reach.reads_outside_filters && has_all_keys,
        reads_only_keys,
    };
    Slices::new(formula, Inputs::new(operands))
}

/// Returns the field that a filter equates with each bound value, for those that it equates with
/// one.
fn key_fields(formulas: &Formulas, filter: Option<FormulaId>, slots: &[usize]) -> Vec<usize> {
    let field_for = |slot| {
        equalities(formulas, filter).find_map(|sides| match sides.map(|side| formulas.get(side)) {
            [&Formula::Field(field), &Formula::Capture(capture)] if capture == slot => Some(field),
            _ => None,
        })
    };
    slots.iter().filter_map(|&slot| field_for(slot)).collect()
}

/// How far the parts of a formula that read a bound name look back and ahead.
#[derive(Default)]
struct BoundReach {
    back: Time,
    ahead: Time,
    /// Whether a bound name is read anywhere but in an event's filter.
    reads_outside_filters: bool,
}

fn reach(formulas: &Formulas, id: FormulaId) -> BoundReach {
    let formula = formulas.get(id);
    let mut total = BoundReach::default();
    if !formulas.attributes(id).reads_capture || matches!(formula, Formula::Event(..)) {
        return total;
    }

    for operand in formula.operands() {
        let operand = reach(formulas, operand);
        total.back = total.back.max(operand.back);
        total.ahead = total.ahead.max(operand.ahead);
        total.reads_outside_filters |= operand.reads_outside_filters;
    }
    match formula {
        Formula::Capture(_) => total.reads_outside_filters = true,
        Formula::Rise(_) => total.back = total.back.saturating_add(1),
        Formula::Window(window) if window.direction == Direction::Past => {
            total.back = total.back.saturating_add(window.to)
        }
        Formula::Window(window) => total.ahead = total.ahead.saturating_add(window.to),
        _ => {}
    }
    total
}
