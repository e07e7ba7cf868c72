//! Gives margins to the comparisons of durations, integrals and other values that move with the
//! clock.
//!
//! Such a margin changes at every instant, and a trace holds only its extremes in each stretch. That
//! is enough where a check reports the least or the greatest margin over time, and nothing on the
//! way there weighs it against another margin of the same instant.

use foldhash::HashMap;

use super::graph::{Built, Detail, GraphBuilder};
use crate::engine::graph::logic::Connective;
use crate::engine::wiring::{Operand, Wire};
use crate::model::formula::{Formula, FormulaId, Formulas, Motion};
use crate::values::arithmetic::Comparison;

/// A condition with more connectives and operands than this gets no such margins.
const MAX_SIZE: usize = 500;

/// Which of a condition's margins over time is reported.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Extreme {
    Least,
    Greatest,
}

impl Extreme {
    fn opposite(self) -> Extreme {
        if self == Extreme::Least {
            Extreme::Greatest
        } else {
            Extreme::Least
        }
    }

    /// Returns true if this `and` or `or` takes the same extreme of its operands.
    fn is_taken_by(self, connective: &Formula) -> bool {
        matches!(connective, Formula::And(..)) == (self == Extreme::Least)
    }
}

fn is_connective(formula: &Formula) -> bool {
    matches!(
        formula,
        Formula::Not(_) | Formula::And(..) | Formula::Or(..)
    )
}

fn is_moving_inequality(formulas: &Formulas, id: FormulaId) -> bool {
    let moves = |side| formulas.attributes(side).motion != Motion::Steady;
    matches!(*formulas.get(id), Formula::Compare(Comparison::Less | Comparison::AtMost, a, b) if moves(a) || moves(b))
}

/// Returns true if the condition is only ever true, false or unknown, with no margin of any kind.
fn is_flat(formulas: &Formulas, id: FormulaId) -> bool {
    let mut parts = formulas.parts_within([id], is_connective).into_iter();
    !formulas.attributes(id).has_margin
        && !parts.any(|(part, _)| is_moving_inequality(formulas, part))
}

/// Returns true if some moving margin in the condition bears on that extreme of its own.
fn has_moving_margin(formulas: &Formulas, id: FormulaId, extreme: Extreme) -> bool {
    match *formulas.get(id) {
        Formula::Not(operand) => has_moving_margin(formulas, operand, extreme.opposite()),
        ref connective @ (Formula::And(a, b) | Formula::Or(a, b)) => {
            [(a, b), (b, a)].into_iter().any(|(one, other)| {
                has_moving_margin(formulas, one, extreme)
                    && (extreme.is_taken_by(connective) || is_flat(formulas, other))
            })
        }
        _ => is_moving_inequality(formulas, id),
    }
}

/// Returns the size of a condition, if the operands that it shares are counted each time.
fn size_as_a_tree(formulas: &Formulas, root: FormulaId) -> usize {
    let mut sizes = HashMap::default();
    for (id, _) in formulas.parts_within([root], is_connective) {
        let operands = formulas.get(id).operands().into_iter();
        let size = operands
            .filter_map(|operand| sizes.get(&operand).copied())
            .fold(1, usize::saturating_add);
        sizes.insert(id, size);
    }
    sizes[&root]
}

impl GraphBuilder<'_> {
    /// Compiles a condition with its moving margins, or returns `None` if it has none. Only the
    /// instants at which any `guard` is true will be looked at.
    pub(super) fn with_moving_margins(
        &mut self,
        id: FormulaId,
        extreme: Extreme,
        guard: Option<FormulaId>,
    ) -> Option<Wire> {
        let formulas = &self.model.formulas;
        if size_as_a_tree(formulas, id) > MAX_SIZE || !has_moving_margin(formulas, id, extreme) {
            return None;
        }
        Some(self.once(Built::MovingMargins(id, extreme, guard), |this| {
            let cuts: Vec<_> = guard
                .into_iter()
                .chain([id])
                .map(|cut| this.value(cut))
                .collect();
            this.graded(id, extreme, &cuts)
        }))
    }

    /// Compiles one part of such a condition. A stretch must end wherever one of `cuts` changes.
    fn graded(&mut self, id: FormulaId, extreme: Extreme, cuts: &[Operand]) -> Wire {
        let formulas = &self.model.formulas;
        match *formulas.get(id) {
            _ if !has_moving_margin(formulas, id, extreme) => self.condition(id, Detail::MARGINS),
            Formula::Not(operand) => !self.graded(operand, extreme.opposite(), cuts),
            ref connective @ (Formula::And(a, b) | Formula::Or(a, b)) => {
                let mut cuts = cuts.to_vec();
                if !extreme.is_taken_by(connective) {
                    cuts.push(self.value(if is_flat(formulas, a) { a } else { b }));
                }
                let [left, right] = [a, b].map(|side| self.graded(side, extreme, &cuts));
                match connective {
                    Formula::And(..) => self.connect(id, Connective::And, left, right),
                    _ => !self.connect(id, Connective::And, !left, !right),
                }
            }
            Formula::Compare(comparison, left, right) => {
                self.moving_margin(id, comparison, [left, right], cuts)
            }
            _ => unreachable!("nothing else has a moving margin"),
        }
    }
}
