//! The arena that interns all the formulas of a set of rules, and the ways to walk and rewrite
//! them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;
use invigil_ingest::{EventId, Span, Time, Value};

use super::{Attributes, Cursor, Formula, FormulaId, Literal, Motion, Window};
use crate::values::arithmetic::{Binary, Comparison, truth_of};
use crate::values::robustness::Robustness;

/// All the formulas of a set of rules, each kept once with its attributes.
#[derive(Debug, Default)]
pub(crate) struct Formulas(IndexMap<Formula, Attributes, foldhash::fast::RandomState>);

impl Formulas {
    pub fn get(&self, id: FormulaId) -> &Formula {
        self.0
            .get_index(id.0 as usize)
            .expect("ids come from `add`")
            .0
    }

    /// Returns the id of a formula, if the rules have it.
    pub fn find(&self, formula: &Formula) -> Option<FormulaId> {
        Some(FormulaId(self.0.get_index_of(formula)? as u32))
    }

    pub fn attributes(&self, id: FormulaId) -> Attributes {
        self.0[id.0 as usize]
    }

    /// Returns the formula as a condition. A value is true where it is not zero.
    pub fn as_condition(&mut self, id: FormulaId) -> FormulaId {
        let Attributes { span, motion, .. } = self.attributes(id);
        if self.get(id).is_condition() {
            id
        } else if motion == Motion::Steady {
            self.add(Formula::Truth(id), span)
        } else {
            let zero = self.add(Formula::number(0.0), span);
            let is_zero = self.add(Formula::Compare(Comparison::Equal, id, zero), span);
            self.add(Formula::Not(is_zero), span)
        }
    }

    /// Interns a formula. It makes conditions of the operands that must be conditions, and folds
    /// arithmetic on constants.
    pub fn add(&mut self, formula: Formula, span: Span) -> FormulaId {
        let formula = match formula {
            Formula::Binary(Binary::Multiply, one, other)
                if self.is_one(one) && self.attributes(other).motion != Motion::Steady =>
            {
                return other;
            }
            Formula::Binary(function, a, b)
                if let Some((partial, complete)) = self.scaled_total(function, a, b) =>
            {
                Formula::Total(self.add(partial, span), complete)
            }
            other => other,
        };

        let mut condition = |id| self.as_condition(id);
        let formula = match formula {
            Formula::Not(operand) => Formula::Not(condition(operand)),
            Formula::Rise(operand) => Formula::Rise(condition(operand)),
            Formula::Onset(operand) => Formula::Onset(condition(operand)),
            Formula::Total(partial, complete) => Formula::Total(partial, condition(complete)),
            Formula::And(left, right) => Formula::And(condition(left), condition(right)),
            Formula::Or(left, right) => Formula::Or(condition(left), condition(right)),
            Formula::Event(name, filter) => Formula::Event(name, filter.map(condition)),
            Formula::Window(window) => Formula::Window(Window {
                goal: condition(window.goal),
                hold: window.hold.map(condition),
                ..window
            }),
            other => other,
        };

        let formula = self
            .fold(&formula)
            .map_or(formula, |value| Formula::Literal(Literal(value)));
        let attributes = Attributes::derive(&formula, span, self);
        let entry = self.0.entry(formula);
        let id = FormulaId(entry.index() as u32);
        entry.or_insert(attributes);
        id
    }

    /// If the operation scales a total by a positive constant, returns the scaled partial value and
    /// the condition that it is complete. A total thus stays one after a change of unit, so that
    /// what is known of it still bounds it.
    fn scaled_total(
        &self,
        function: Binary,
        left: FormulaId,
        right: FormulaId,
    ) -> Option<(Formula, FormulaId)> {
        let (total, factor) = if function == Binary::Multiply && self.literal(left).is_some() {
            (right, left)
        } else {
            (left, right)
        };
        let &Formula::Total(partial, complete) = self.get(total) else {
            return None;
        };
        let keeps_order = matches!(function, Binary::Multiply | Binary::Divide)
            && self.literal(factor)?.to_f64()? > 0.0;
        keeps_order.then_some((Formula::Binary(function, partial, factor), complete))
    }

    fn is_one(&self, id: FormulaId) -> bool {
        self.literal(id) == Some(&Value::Number(1.0))
    }

    /// Returns the formula's value, if it is a constant.
    pub fn literal(&self, id: FormulaId) -> Option<&Value> {
        if let Formula::Literal(Literal(value)) = self.get(id) {
            Some(value)
        } else {
            None
        }
    }

    /// Evaluates an operator whose operands are constants.
    fn fold(&self, formula: &Formula) -> Option<Value> {
        match *formula {
            Formula::Unary(function, operand) => function.of(self.literal(operand)?).ok(),
            Formula::Binary(function, left, right) => {
                function.of(self.literal(left)?, self.literal(right)?).ok()
            }
            Formula::Map(ref mapping, operand) => mapping.of(self.literal(operand)?).ok(),
            _ => None,
        }
    }

    /// Returns the truth of a condition that reads nothing. Such conditions are not folded, because
    /// that would lose their margins.
    pub fn constant_truth(&self, root: FormulaId) -> Option<bool> {
        let attributes = self.attributes(root);
        if attributes.reads_run || attributes.reads_field || attributes.reads_capture {
            return None;
        }
        let mut truths: HashMap<FormulaId, Option<Robustness>> = HashMap::default();
        for (id, _) in self.parts([root]) {
            truths.insert(id, self.evaluate_constant(id, &truths));
        }
        truths[&root]?.truth()
    }

    /// Evaluates one operator of a constant condition, given the truths of its operands.
    fn evaluate_constant(
        &self,
        id: FormulaId,
        truths: &HashMap<FormulaId, Option<Robustness>>,
    ) -> Option<Robustness> {
        match *self.get(id) {
            Formula::Literal(Literal(ref value)) => truth_of(value).ok(),
            Formula::Compare(comparison, a, b) => comparison
                .of(self.literal(a)?, self.literal(b)?, false)
                .ok(),
            Formula::Truth(only) => truths[&only],
            Formula::Not(only) => Some(!truths[&only]?),
            Formula::And(a, b) => Some(truths[&a]?.min(truths[&b]?)),
            Formula::Or(a, b) => Some(truths[&a]?.max(truths[&b]?)),
            _ => None,
        }
    }

    /// Rebuilds what a formula reads at the present instant, with some of its leaves replaced.
    pub fn substitute(
        &mut self,
        root: FormulaId,
        replacements: &[(FormulaId, FormulaId)],
    ) -> FormulaId {
        let mut replaced: HashMap<_, _> = replacements.iter().copied().collect();
        for (id, _) in self.parts_within([root], Formula::is_pointwise) {
            let rebuilt = self
                .get(id)
                .pointwise(|operand| replaced.get(&operand).copied().unwrap_or(operand));
            if let Some(formula) = rebuilt.filter(|formula| formula != self.get(id)) {
                replaced.insert(id, self.add(formula, self.attributes(id).span));
            }
        }
        replaced.get(&root).copied().unwrap_or(root)
    }

    /// Returns the lists whose elements the formulas read at a cursor of a loop around them.
    pub fn lists_read_by(&self, cursor: Cursor, roots: &[FormulaId]) -> Vec<FormulaId> {
        let enters = |formula: &Formula| match formula {
            Formula::Reduce(inner) => inner.cursors() & 1 << cursor == 0,
            other => other.is_pointwise(),
        };
        let parts = self.parts_within(roots.iter().copied(), enters).into_iter();
        let lists = parts.filter_map(|(id, _)| match *self.get(id) {
            Formula::Element(own, list) if own == cursor => Some(list),
            _ => None,
        });
        lists.collect()
    }

    /// Rebuilds a formula with its cursors renumbered, so that it can stand inside other loops.
    pub fn renumber(&mut self, root: FormulaId, renumber: &dyn Fn(Cursor) -> Cursor) -> FormulaId {
        let mut replaced = HashMap::default();
        for (id, _) in self.parts_within([root], Formula::is_pointwise) {
            let Attributes { cursors, span, .. } = self.attributes(id);
            let rebuilt = self
                .get(id)
                .pointwise(|operand| replaced.get(&operand).copied().unwrap_or(operand));
            let Some(mut formula) = rebuilt.filter(|_| cursors != 0) else {
                continue;
            };
            match &mut formula {
                Formula::Element(cursor, _) => *cursor = renumber(*cursor),
                Formula::Reduce(reduction) => reduction.renumber(renumber),
                _ => {}
            }
            replaced.insert(id, self.add(formula, span));
        }
        replaced.get(&root).copied().unwrap_or(root)
    }

    /// Replaces the clock in a formula by `reading`, so that the formula no longer moves.
    pub fn pin(&mut self, root: FormulaId, reading: Formula) -> FormulaId {
        let span = self.attributes(root).span;
        let replacement = (self.add(Formula::Clock, span), self.add(reading, span));
        self.substitute(root, &[replacement])
    }

    /// Returns the roots and all their subformulas, operands first. With each comes how long after
    /// it the roots are ready.
    pub fn parts(&self, roots: impl IntoIterator<Item = FormulaId>) -> Vec<(FormulaId, Time)> {
        self.parts_within(roots, |_| true)
    }

    /// Does what [`FormulaArena::subformulas`] does, but looks only inside the formulas for which
    /// `enters` returns true.
    pub fn parts_within(
        &self,
        roots: impl IntoIterator<Item = FormulaId>,
        enters: impl Fn(&Formula) -> bool,
    ) -> Vec<(FormulaId, Time)> {
        let mut waiting: BTreeMap<FormulaId, Time> =
            roots.into_iter().map(|root| (root, 0)).collect();
        let mut parts = Vec::new();
        while let Some((id, delay)) = waiting.pop_last() {
            parts.push((id, delay));
            let formula = self.get(id);
            if !enters(formula) {
                continue;
            }
            for operand in formula.operands() {
                let longest = waiting.entry(operand).or_default();
                *longest = delay.saturating_add(formula.start_up_delay()).max(*longest);
            }
        }
        parts.reverse();
        parts
    }

    /// Returns true if a bound name stands inside a window, an edge or an event's filter.
    pub fn has_bound_window(&self, root: FormulaId) -> bool {
        let is_temporal = |id| {
            matches!(
                self.get(id),
                Formula::Window(_) | Formula::Rise(_) | Formula::Event(..)
            )
        };
        self.parts([root])
            .into_iter()
            .any(|(id, _)| self.attributes(id).reads_capture && is_temporal(id))
    }

    /// Returns the events and their filters in the order written, if the formula is an event or an
    /// `or` of events.
    pub fn as_events(&self, id: FormulaId) -> Option<Vec<(EventId, Option<FormulaId>)>> {
        let alternatives = self
            .flatten(id, |formula| matches!(formula, Formula::Or(..)))
            .into_iter();
        alternatives
            .map(|id| {
                if let &Formula::Event(name, filter) = self.get(id) {
                    Some((name, filter))
                } else {
                    None
                }
            })
            .collect()
    }

    /// Returns the distinct operands of a tree of one operator, from left to right.
    pub fn flatten(&self, root: FormulaId, is_operator: fn(&Formula) -> bool) -> Vec<FormulaId> {
        let mut leaves = Vec::new();
        let mut stack = vec![root];
        let mut seen = foldhash::HashSet::default();
        while let Some(id) = stack.pop() {
            match self.get(id) {
                _ if !seen.insert(id) => {}
                formula if is_operator(formula) => {
                    stack.extend(formula.operands().into_iter().rev())
                }
                _ => leaves.push(id),
            }
        }
        leaves
    }
}
