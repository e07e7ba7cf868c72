//! [`GraphBuilder`], which turns formulas into operators and builds each at most once. The other
//! files add its methods for each family of operators.

use foldhash::HashMap;
use indexmap::IndexSet;
use invigil_ingest::{Time, Value};

use super::lowering::lower_reduction;
use super::moving_margins::Extreme;
use super::start_up::Waits;
use super::terms::TermBuilder;
use super::ties::Tied;
use crate::compile::forgiveness::{Marker, Marking};
use crate::engine::graph::events::Occurrences;
use crate::engine::graph::lists::ListReduction;
use crate::engine::graph::logic::Connective;
use crate::engine::graph::shift::{ValueDelay, VariableDelay};
use crate::engine::graph::{Graph, Operator};
use crate::engine::input::sources::{LOST, Source};
use crate::engine::wiring::record_buffer::{Inputs, RecordBuffer};
use crate::engine::wiring::{Operand, Wire};
use crate::model::Model;
use crate::model::formula::{
    FOREVER, Formula, FormulaId, Literal, Motion, Reduction, TieSelection,
};
use crate::values::arithmetic::Binary;
use crate::values::robustness::Robustness;

/// How much of a condition its reader needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Detail {
    /// Whether margins are needed. They change with every sample, and truth seldom does, so they
    /// are computed only where they are reported.
    pub graded: bool,
    /// The last instant that is needed.
    pub last: Time,
}

impl Detail {
    pub const TRUTH: Detail = Detail {
        graded: false,
        last: FOREVER,
    };
    pub const MARGINS: Detail = Detail {
        graded: true,
        last: FOREVER,
    };
}

/// What a slice's graph takes from the main graph, because it does not depend on a bound name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Import {
    Lost,
    Value(FormulaId),
    Ready(FormulaId),
    StartingUp(FormulaId),
}

/// Builds the operator graph of one evaluator or one slice.
pub(super) struct GraphBuilder<'a> {
    pub model: &'a Model,
    pub graph: Graph,
    /// What the graph reads from the sampler, in the order of their indices.
    pub sources: IndexSet<Source>,
    /// What the graph reads in place of sources, if it is a slice's graph.
    pub imports: Option<IndexSet<Import>>,
    /// How the formula that is being compiled reads a tie.
    pub tied: Tied,
    pub marking: Marking,
    /// The nodes that were built, so that they can be used again.
    built: HashMap<(Built, Tied), (Wire, Option<Marker>)>,
    /// The first node of the check that is being built.
    pub check_state_start: usize,
    /// The nodes that a later check than their own reads.
    pub read_later: IndexSet<usize>,
}

/// What a node stands for, as the key by which it is used again.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Built {
    Condition(FormulaId, Detail),
    Value(FormulaId),
    Order(FormulaId, Option<FormulaId>),
    /// A condition with its moving margins, under any guard.
    MovingMargins(FormulaId, Extreme, Option<FormulaId>),
    Latch(FormulaId, Time),
    /// The start-up of some formulas, with the events that end it.
    StartingUp(Waits, Vec<FormulaId>),
    AlwaysTrue,
    /// One of the two stateless parts of a `when` check, which are judged together for each sample
    /// of a tie.
    Worst {
        guard: Option<FormulaId>,
        assertion: FormulaId,
        need: Detail,
        is_guard: bool,
    },
}

impl<'a> GraphBuilder<'a> {
    pub fn new(model: &'a Model) -> GraphBuilder<'a> {
        GraphBuilder {
            model,
            graph: Graph::default(),
            sources: IndexSet::from([Source::Lost]),
            imports: None,
            tied: Tied::default(),
            marking: Marking::default(),
            built: HashMap::default(),
            check_state_start: 0,
            read_later: IndexSet::new(),
        }
    }

    /// Returns the node for `what`, and builds it if there is none yet. This is the only way to a
    /// node of an earlier check, so it records such uses.
    pub fn once(&mut self, what: Built, build: impl FnOnce(&mut Self) -> Wire) -> Wire {
        let key = (what.clone(), self.tied_for(&what));
        let (wire, marker) = self.built.get(&key).copied().unwrap_or_else(|| {
            let opened = self.marking.open();
            let wire = build(self);
            (wire, self.marking.close(opened))
        });
        self.built.insert(key, (wire, marker));
        self.marking.add(marker);
        if wire.node < self.check_state_start {
            self.read_later.insert(wire.node);
        }
        wire
    }

    /// Returns a builder of the private graph on which a formula with a bound name runs.
    pub fn for_slices(model: &'a Model) -> GraphBuilder<'a> {
        GraphBuilder {
            imports: Some(IndexSet::from([Import::Lost])),
            ..GraphBuilder::new(model)
        }
    }

    /// Returns the index of the source that a formula reads, if it reads one directly.
    pub fn source(&mut self, id: FormulaId) -> Option<usize> {
        let source = match *self.model.formulas.get(id) {
            Formula::Signal(signal) => Source::Values(
                signal,
                self.model.max_ages.get(&signal).copied().unwrap_or(FOREVER),
            ),
            Formula::SampledAt(signal) | Formula::Sampled(signal) => Source::Times(signal),
            _ => return None,
        };
        Some(self.sources.insert_full(source).0)
    }

    /// Asks the main graph for something, or returns `None` if this is the main graph.
    pub fn import(&mut self, import: Import) -> Option<Operand> {
        self.imports
            .as_mut()
            .map(|imports| Operand::Source(imports.insert_full(import).0))
    }

    /// Supplies what a slice's graph asked for.
    pub fn export(&mut self, import: Import) -> Operand {
        let (id, wire) = match import {
            Import::Lost => return Operand::Source(LOST),
            Import::Value(id) => return self.value(id),
            Import::Ready(id) => (id, self.ready(id)),
            Import::StartingUp(id) => (id, self.start_up_for_slices(id)),
        };
        self.as_number(id, wire)
    }

    /// Adds a node for a formula, and returns its output.
    pub fn wire(&mut self, id: FormulaId, operator: Operator) -> Wire {
        Wire {
            node: self.graph.add(id, operator),
            negated: false,
        }
    }

    /// Turns a condition into a value of 1, 0 or NaN.
    pub fn as_number(&mut self, id: FormulaId, wire: Wire) -> Operand {
        Operand::Node(self.graph.add(id, Operator::AsNumber(wire)))
    }

    pub fn connect(
        &mut self,
        id: FormulaId,
        connective: Connective,
        left: Wire,
        right: Wire,
    ) -> Wire {
        self.wire(
            id,
            Operator::Connective(connective, [left, right], Box::default()),
        )
    }

    pub fn always_true(&mut self, id: FormulaId) -> Wire {
        self.once(Built::AlwaysTrue, |this| {
            let one = Operand::Node(this.graph.add(id, Operator::Constant(Value::Number(1.0))));
            this.wire(id, Operator::Truth(one))
        })
    }

    fn is_imported(&self, id: FormulaId) -> bool {
        self.imports.is_some() && !self.model.formulas.attributes(id).reads_capture
    }

    /// Compiles a formula as a value.
    pub fn value(&mut self, id: FormulaId) -> Operand {
        match self.model.formulas.get(id) {
            Formula::Literal(_) => {}
            _ if self.is_imported(id) => {
                return self
                    .import(Import::Value(id))
                    .expect("only a slice's graph imports");
            }
            Formula::Signal(_) if !self.model.assumes_complete_log => {}
            Formula::Signal(_) | Formula::SampledAt(_) => {
                return Operand::Source(self.source(id).expect("these are sources"));
            }
            &Formula::Picked(pick, value)
                if pick == TieSelection::Only || self.tied != Tied::Extremes =>
            {
                return self.value(value);
            }
            _ => {}
        }
        Operand::Node(self.once(Built::Value(id), |this| this.new_value(id)).node)
    }

    fn new_value(&mut self, id: FormulaId) -> Wire {
        let operator = match *self.model.formulas.get(id) {
            Formula::Literal(Literal(ref value)) => Operator::Constant(value.clone()),
            Formula::FinalClock => Operator::FinalClock,
            Formula::Origin => Operator::Origin,
            Formula::Reduce(ref reduction) if !reduction.is_condition() => {
                self.reduction(reduction, false)
            }
            Formula::Signal(_) | Formula::Presence(_) | Formula::Unrepeated(_) => {
                return self.mask(id);
            }
            Formula::Picked(pick, value) => return self.extreme_sample(id, pick, value),
            Formula::Map(ref mapping, operand) => {
                Operator::Map(mapping.clone().into(), self.value(operand))
            }
            Formula::Delayed(operand, by) => {
                Operator::Delayed(self.value(operand), ValueDelay::new(by).into())
            }
            Formula::Recalled(operand, by, at_most) => Operator::Recalled(
                [self.value(operand), self.value(by)],
                VariableDelay::new(at_most).into(),
            ),
            Formula::Aggregate(ref aggregate) => self.aggregator(id, aggregate),
            Formula::Total(partial, complete) => Operator::Binary(
                Binary::Keep,
                [self.value(partial), self.value(complete)],
                Box::default(),
            ),
            Formula::Capture(slot) => Operator::Capture(slot),
            Formula::Unary(function, operand) => Operator::Unary(function, self.value(operand)),
            Formula::Binary(function, left, right) => Operator::Binary(
                function,
                [self.value(left), self.value(right)],
                Box::default(),
            ),
            Formula::Field(_) | Formula::Clock => unreachable!("these become terms or crossings"),
            _ => Operator::AsNumber(self.condition(id, Detail::TRUTH)),
        };
        self.wire(id, operator)
    }

    fn reduction(&mut self, reduction: &Reduction, graded: bool) -> Operator {
        let formulas = &self.model.formulas;
        let mut terms = TermBuilder::new(self);
        let term = lower_reduction(formulas, reduction, &mut |id| Some(terms.whole(id)));
        let inputs = Inputs::new(terms.into_operands());
        Operator::Reduce(
            ListReduction {
                term: term.into(),
                graded,
                inputs,
            }
            .into(),
        )
    }

    /// Compiles a formula as a condition.
    pub fn condition(&mut self, id: FormulaId, mut need: Detail) -> Wire {
        need.graded &= self.model.formulas.attributes(id).has_margin;
        self.once(Built::Condition(id, need), |this| {
            if need.last == FOREVER || this.model.formulas.attributes(id).look_ahead == FOREVER {
                return if this.can_be_tied(id) {
                    this.agreed(id, need)
                } else {
                    this.new_condition(id, need)
                };
            }

            // Only the start is needed, so the rest is cut off.
            let whole = Detail {
                last: FOREVER,
                ..need
            };
            let operand = this.condition(id, whole);
            let last = need.last;
            this.wire(id, Operator::Cut { operand, last })
        })
    }

    pub(super) fn new_condition(&mut self, id: FormulaId, need: Detail) -> Wire {
        let moves = |id| self.model.formulas.attributes(id).motion != Motion::Steady;
        let operator = match *self.model.formulas.get(id) {
            _ if self.is_imported(id) => Operator::Truth(self.value(id)),
            Formula::Truth(value) => Operator::Truth(self.value(value)),
            Formula::Not(operand) => return !self.condition(operand, need),
            Formula::And(left, right) => {
                let left = self.condition(left, need);
                let right = self.condition(right, need);
                return self.connect(id, Connective::And, left, right);
            }
            Formula::Or(left, right) => {
                let left = self.condition(left, need);
                let right = self.condition(right, need);
                return !self.connect(id, Connective::And, !left, !right);
            }
            Formula::Compare(comparison, left, right) if moves(left) || moves(right) => {
                let operands = [self.order(id, left, Some(right)), self.zero(id)];
                Operator::Compare {
                    comparison,
                    graded: false,
                    operands,
                    pair: Box::default(),
                }
            }
            Formula::Compare(comparison, left, right) => Operator::Compare {
                comparison,
                graded: need.graded,
                operands: [self.value(left), self.value(right)],
                pair: Box::default(),
            },
            Formula::Rise(operand) => Operator::Rise {
                operand: self.condition(operand, need),
                previous: Robustness::UNKNOWN,
            },
            Formula::Onset(operand) => Operator::Rise {
                operand: self.false_at_start_up(operand),
                previous: Robustness::FALSE,
            },
            Formula::Reduce(ref reduction) if reduction.is_condition() => {
                self.reduction(reduction, need.graded)
            }
            Formula::Sampled(_) => Operator::Sampled(self.pulses(id)),
            Formula::Window(window) => return self.window(id, window, need, None),
            Formula::Event(name, filter) => {
                let mut terms = TermBuilder::new(self);
                let filter = filter.map(|filter| terms.term(filter).into());
                let buffer = RecordBuffer::new(terms.into_operands(), vec![name]);
                let occurrences = Occurrences {
                    name,
                    filter,
                    buffer,
                };
                Operator::Occurrences(occurrences.into())
            }
            Formula::Has(capture) => match self.model.formulas.get(capture) {
                &Formula::Capture(slot) => Operator::HasCapture(slot),
                _ => unreachable!("fields occur only in filters, which become terms"),
            },
            _ => Operator::Truth(self.value(id)),
        };
        self.wire(id, operator)
    }
}
