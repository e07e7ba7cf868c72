//! The attributes of a formula, which are derived from those of its operands when it is interned.

use invigil_ingest::{Span, Time};

use super::{Direction, Formula, Formulas, Observed, Reduction, TieSelection, Window};
use crate::limits::MAX_TERM_SIZE;
use crate::values::arithmetic::{Binary, Unary};

/// What follows from a formula's shape alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Attributes {
    /// Where the formula was first written.
    pub span: Span,
    pub depth: u32,
    /// How many operators it has, if those that it shares are counted each time and what is read
    /// from the run is one.
    pub size: u32,
    /// Whether it depends on the run, and not only on constants, a record or bound names.
    pub reads_run: bool,
    /// Whether it reads a field of the record in hand. Fields inside an event's own filter do not
    /// count.
    pub reads_field: bool,
    /// Whether it reads a name that is bound with `as`.
    pub reads_capture: bool,
    /// A bit for each cursor that it reads, and whose loop stands around it.
    pub cursors: u32,
    /// Whether its margin can be finite.
    pub has_margin: bool,
    pub motion: Motion,
    /// Whether it rests on a comparison whose crossings cannot be found, so that it can only be
    /// judged at given instants.
    pub is_untraceable: bool,
    /// Its number of operators, if it is stateless. A stateless formula reads only constants and
    /// the present values of signals, so it can be judged for each sample of a tie.
    pub plain_size: Option<u32>,
    /// Whether it takes the greatest or the least sample of a tie.
    pub picks_an_extreme: bool,
    /// How far before an instant its windows reach.
    pub look_back: Time,
    /// How far after an instant its windows reach.
    pub look_ahead: Time,
}

/// How a value moves with the clock while no signal changes, between the kinks that `abs`, `min`,
/// `max` and division give it. Bisection can find where a comparison turns unless it is curved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Motion {
    #[default]
    Steady,
    Linear,
    Monotone,
    Curved,
}

impl Motion {
    fn of_unary(self, function: Unary) -> Motion {
        use Unary::*;
        match function {
            _ if self == Motion::Steady => self,
            Negate | Abs => self,
            Sqrt | Sign | Floor | Ceil | Round | Exp | Ln | Log10 | Atan => {
                self.max(Motion::Monotone)
            }
            _ => Motion::Curved,
        }
    }

    fn of_binary(function: Binary, left: Motion, right: Motion) -> Motion {
        use Binary::*;
        let lesser = left.min(right);
        let greater = left.max(right);
        match function {
            _ if greater == Motion::Steady => greater,
            Keep | Either => greater,
            Add | Subtract | Min | Max if lesser == Motion::Steady || greater == Motion::Linear => {
                greater
            }
            Multiply if lesser == Motion::Steady => greater,
            Divide if right == Motion::Steady => left,
            Divide if left == Motion::Steady || greater == Motion::Linear => {
                greater.max(Motion::Monotone)
            }
            _ => Motion::Curved,
        }
    }
}

impl Attributes {
    /// Returns true if the formula cannot be read from a series of constant intervals.
    pub fn needs_the_clock(self) -> bool {
        self.motion != Motion::Steady || self.is_untraceable
    }

    /// Returns the attributes that any operator inherits from its operands.
    fn inherited(formula: &Formula, span: Span, formulas: &Formulas) -> Attributes {
        let is_plain =
            formula.is_pointwise() || matches!(formula, Formula::Literal(_) | Formula::Signal(_));
        let picks_an_extreme = matches!(
            formula,
            Formula::Picked(TieSelection::Greatest | TieSelection::Least, _)
        );
        let mut attributes = Attributes {
            span,
            size: 1,
            plain_size: is_plain.then_some(1),
            picks_an_extreme,
            ..Attributes::default()
        };
        for operand in formula
            .operands()
            .into_iter()
            .map(|id| formulas.attributes(id))
        {
            attributes.depth = attributes.depth.max(operand.depth + 1);
            let is_a_term = operand.reads_field
                || operand.cursors != 0
                || operand.reads_capture
                || operand.needs_the_clock();
            attributes.size =
                attributes
                    .size
                    .saturating_add(if is_a_term { operand.size } else { 1 });
            let plain_size = attributes
                .plain_size
                .zip(operand.plain_size)
                .map(|(ours, theirs)| ours + theirs);
            attributes.plain_size = plain_size.filter(|&size| size <= MAX_TERM_SIZE);
            attributes.picks_an_extreme |= operand.picks_an_extreme;
            attributes.reads_run |= operand.reads_run;
            attributes.reads_field |= operand.reads_field;
            attributes.reads_capture |= operand.reads_capture;
            attributes.cursors |= operand.cursors;
            attributes.has_margin |= operand.has_margin && formula.is_condition();
            attributes.is_untraceable |= operand.is_untraceable && formula.is_pointwise();
            attributes.look_back = attributes.look_back.max(operand.look_back);
            attributes.look_ahead = attributes.look_ahead.max(operand.look_ahead);
        }
        attributes
    }

    /// Completes what a reduction has inherited. Crossings are not found element by element, so
    /// one that moves with the clock can only be judged at given instants.
    fn of_reduction(self, reduction: &Reduction, formulas: &Formulas) -> Attributes {
        let operands = reduction.operands().copied();
        let parts = formulas.parts_within(operands, Formula::is_pointwise);
        let moves = parts
            .iter()
            .any(|&(id, _)| formulas.attributes(id).motion != Motion::Steady);
        // A filter's margin does not count.
        let mut items = reduction.parts.iter().map(|part| part.item);
        Attributes {
            has_margin: self.has_margin && items.any(|item| formulas.attributes(item).has_margin),
            cursors: self.cursors & !reduction.cursors(),
            is_untraceable: self.is_untraceable || moves,
            motion: if moves && !reduction.is_condition() {
                Motion::Curved
            } else {
                Motion::Steady
            },
            ..self
        }
    }

    /// Derives the attributes of a formula whose operands are in the arena.
    pub(super) fn derive(formula: &Formula, span: Span, formulas: &Formulas) -> Attributes {
        let attributes = Attributes::inherited(formula, span, formulas);
        let motion = |id| formulas.attributes(id).motion;
        let temporal = Attributes {
            reads_run: true,
            reads_field: false,
            ..attributes
        };
        let back = |by: Time| Attributes {
            look_back: attributes.look_back.saturating_add(by),
            ..temporal
        };

        match *formula {
            Formula::Signal(_)
            | Formula::SampledAt(_)
            | Formula::Sampled(_)
            | Formula::FinalClock => temporal,
            Formula::Presence(_) | Formula::Unrepeated(_) | Formula::Origin => temporal,
            Formula::Element(cursor, _) => Attributes {
                cursors: attributes.cursors | 1 << cursor,
                ..attributes
            },
            Formula::Reduce(ref reduction) => attributes.of_reduction(reduction, formulas),
            Formula::Clock => Attributes {
                motion: Motion::Linear,
                ..temporal
            },
            Formula::Field(_) => Attributes {
                reads_field: true,
                ..attributes
            },
            Formula::Capture(_) => Attributes {
                reads_capture: true,
                ..attributes
            },
            Formula::Compare(_, left, right) => {
                let difference = Motion::of_binary(Binary::Subtract, motion(left), motion(right));
                let compares_values =
                    !formulas.get(left).is_condition() && !formulas.get(right).is_condition();
                let is_untraceable = attributes.is_untraceable || difference == Motion::Curved;
                Attributes {
                    has_margin: compares_values && difference == Motion::Steady,
                    is_untraceable,
                    ..attributes
                }
            }
            Formula::Unary(function, operand) => Attributes {
                motion: motion(operand).of_unary(function),
                ..attributes
            },
            Formula::Binary(function, a, b) => Attributes {
                motion: Motion::of_binary(function, motion(a), motion(b)),
                ..attributes
            },
            // A mapping may have any shape, like a sine.
            Formula::Map(_, operand) => Attributes {
                motion: motion(operand).of_unary(Unary::Sin),
                ..attributes
            },
            Formula::Total(partial, _) => Attributes {
                motion: motion(partial),
                ..attributes
            },
            Formula::Delayed(_, by) | Formula::Recalled(.., by) => back(by),
            Formula::Aggregate(ref aggregate) => back(aggregate.width),
            Formula::Truth(_) => Attributes {
                has_margin: false,
                ..attributes
            },
            Formula::Event(..) => Attributes {
                has_margin: false,
                ..temporal
            },
            Formula::Rise(_) | Formula::Onset(_) => Attributes {
                has_margin: false,
                ..back(1)
            },
            Formula::Window(Window {
                direction: Direction::Past,
                to,
                ..
            }) => back(to),
            Formula::Window(Window { to, .. }) => Attributes {
                look_ahead: attributes.look_ahead.saturating_add(to),
                ..temporal
            },
            _ => attributes,
        }
    }
}

impl Formula {
    /// Returns the operands that the operator follows from instant to instant, which must therefore
    /// be constant in intervals.
    pub fn traced_operands(&self) -> Vec<super::FormulaId> {
        match self {
            Formula::Aggregate(aggregate) => match aggregate.observed {
                Observed::Throughout(value) => vec![value],
                Observed::Instants { moments, .. } => vec![moments],
                Observed::Records(_) => Vec::new(),
            },
            Formula::Delayed(..)
            | Formula::Recalled(..)
            | Formula::Rise(_)
            | Formula::Onset(_)
            | Formula::Window(_) => self.operands().into_vec(),
            _ => Vec::new(),
        }
    }
}
