//! Compiles the comparison of values that move with the clock.

use indexmap::IndexSet;
use invigil_ingest::Value;

use super::graph::{Built, GraphBuilder};
use crate::engine::graph::Operator;
use crate::engine::graph::crossing::{ClockExpression, Crossing, MovingMargin};
use crate::engine::wiring::record_buffer::Inputs;
use crate::engine::wiring::{Operand, Wire};
use crate::model::formula::{Formula, FormulaId, Motion};
use crate::values::arithmetic::{Binary, Comparison, Unary};

impl GraphBuilder<'_> {
    /// Builds a value that is -1, 0 or 1 as `left` is below, at or above `right`, which is 0 if
    /// there is none. An error is reported against `blamed`.
    pub(super) fn order(
        &mut self,
        blamed: FormulaId,
        left: FormulaId,
        right: Option<FormulaId>,
    ) -> Operand {
        let build = |this: &mut Self| {
            let mut inputs = IndexSet::new();
            let sides = [Some(left), right].map(|side| match side {
                Some(side) => this.moving(side, &mut inputs),
                None => ClockExpression::Input(inputs.insert_full(this.zero(blamed)).0),
            });
            let crossing = Crossing {
                sides: sides.into(),
                inputs: Inputs::new(inputs.into_iter().collect()),
            };
            this.wire(blamed, Operator::Crossing(crossing.into()))
        };
        Operand::Node(self.once(Built::Order(left, right), build).node)
    }

    /// Builds the comparison `id` with its margin, in stretches that also end where `cuts` change.
    pub(super) fn moving_margin(
        &mut self,
        id: FormulaId,
        comparison: Comparison,
        sides: [FormulaId; 2],
        cuts: &[Operand],
    ) -> Wire {
        let mut inputs: IndexSet<_> = cuts.iter().copied().collect();
        inputs.insert(self.order(id, sides[0], Some(sides[1])));
        let crossing = Crossing {
            sides: sides.map(|side| self.moving(side, &mut inputs)).into(),
            inputs: Inputs::new(inputs.into_iter().collect()),
        };
        let scale = if self.model.moving_comparisons.contains(&id) {
            1e9
        } else {
            1.0
        };
        self.wire(
            id,
            Operator::MovingMargin(
                MovingMargin {
                    comparison,
                    crossing,
                    scale,
                }
                .into(),
            ),
        )
    }

    pub(super) fn zero(&mut self, blamed: FormulaId) -> Operand {
        Operand::Node(
            self.graph
                .add(blamed, Operator::Constant(Value::Number(0.0))),
        )
    }

    /// Turns a formula into a function of the clock and of `inputs`. The sign at each kink becomes
    /// an input too, so the function is monotone while no input changes.
    fn moving(&mut self, id: FormulaId, inputs: &mut IndexSet<Operand>) -> ClockExpression {
        let formulas = &self.model.formulas;
        let moves = |id| formulas.attributes(id).motion != Motion::Steady;
        let kink = match *formulas.get(id) {
            _ if !moves(id) => return ClockExpression::Input(inputs.insert_full(self.value(id)).0),
            Formula::Unary(Unary::Abs | Unary::Sqrt | Unary::Ln | Unary::Log10, operand) => {
                Some((operand, None))
            }
            Formula::Binary(Binary::Divide, _, divisor) if moves(divisor) => Some((divisor, None)),
            Formula::Binary(Binary::Min | Binary::Max, left, right) => Some((left, Some(right))),
            _ => None,
        };
        if let Some((left, right)) = kink {
            inputs.insert(self.order(id, left, right));
        }

        match *formulas.get(id) {
            Formula::Unary(function, operand) => {
                ClockExpression::Unary(function, self.moving(operand, inputs).into())
            }
            Formula::Binary(function, a, b) => ClockExpression::Binary(
                function,
                [a, b].map(|side| self.moving(side, inputs)).into(),
            ),
            Formula::Total(a, b) => ClockExpression::Binary(
                Binary::Keep,
                [a, b].map(|side| self.moving(side, inputs)).into(),
            ),
            Formula::Clock => ClockExpression::Clock,
            _ => unreachable!("anything else that moves is curved, and comparing that was refused"),
        }
    }
}
