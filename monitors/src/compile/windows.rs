//! Compiles temporal operators. Any window is built from one that starts now, shifted by its lower
//! bound.

use super::graph::{Detail, GraphBuilder};
use crate::engine::graph::logic::Connective;
use crate::engine::graph::shift::{Advance, Delay};
use crate::engine::graph::since::{EverSince, Since};
use crate::engine::graph::sliding::SlidingRobustness;
use crate::engine::graph::until::Until;
use crate::engine::graph::{Operator, WindowOperands};
use crate::engine::wiring::Wire;
use crate::model::formula::{Direction, FOREVER, FormulaId, Window};
use crate::values::robustness::Robustness;

impl GraphBuilder<'_> {
    /// Compiles a window. `goal` is its goal, if the caller has compiled that.
    pub(super) fn window(
        &mut self,
        id: FormulaId,
        window: Window,
        need: Detail,
        goal: Option<Wire>,
    ) -> Wire {
        let Window {
            direction,
            from,
            to,
            ..
        } = window;
        let later = |by| {
            if direction == Direction::Future {
                need.last.saturating_add(by)
            } else {
                need.last
            }
        };
        let operand_need = Detail {
            last: later(to),
            ..need
        };
        let hold = window.hold.map(|hold| self.condition(hold, operand_need));
        let mut goal = goal.unwrap_or_else(|| self.condition(window.goal, operand_need));
        if to == FOREVER {
            goal = self.pass_over(id, window.goal, goal, Robustness::PASSED_OVER);
        }

        let from_now = |hold: Option<Wire>, goal, width, last| {
            let operands = WindowOperands {
                hold: hold.map(|hold| (hold, Box::default())),
                goal,
            };
            match direction {
                // Margins change at every sample, which suits a sliding maximum. Truth seldom
                // changes, and the other operators decide it sooner.
                _ if need.graded && hold.is_none() && width != FOREVER && last == FOREVER => {
                    Operator::Sliding(
                        goal,
                        SlidingRobustness::new(width, direction == Direction::Future).into(),
                    )
                }
                Direction::Past if width == FOREVER => {
                    Operator::EverSince(operands, EverSince::default())
                }
                Direction::Past => Operator::Since(operands, Since::new(width)),
                Direction::Future => Operator::Until(operands, Until::new(width, last).into()),
            }
        };
        let width = if to == FOREVER { to } else { to - from };
        let mut wire = self.wire(id, from_now(hold, goal, width, later(from)));

        if from > 0 {
            // Outside the run a window with no upper bound is empty, and any other is unknown.
            let outside = if to == FOREVER {
                Robustness::FALSE
            } else {
                Robustness::UNKNOWN
            };
            let shift = match direction {
                Direction::Past => Operator::Delay(wire, Delay::new(from, outside).into()),
                Direction::Future => Operator::Advance(
                    wire,
                    Advance {
                        by: from,
                        after_a_complete_run: outside,
                    },
                ),
            };
            wire = self.wire(id, shift);
            if let Some(hold) = hold {
                let lapses_on_the_way = self.wire(id, from_now(None, !hold, from - 1, need.last));
                wire = self.connect(id, Connective::And, wire, !lapses_on_the_way);
            }
        }

        if direction == Direction::Past && to == FOREVER {
            let ready = self.ready(id);
            wire = self.connect(id, Connective::OnceReady, wire, ready);
        }
        wire
    }
}
