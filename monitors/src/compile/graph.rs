//! Turns formulas into operators, each at most once.

use foldhash::HashMap;
use indexmap::IndexSet;
use invigil_ingest::{Time, Value};

use super::start_up::Waits;
use super::terms::TermBuilder;
use crate::arithmetic::Binary;
use crate::engine::feed::LOST;
use crate::engine::graph::events::Occurrences;
use crate::engine::graph::logic::Connective;
use crate::engine::graph::shift::{Recall, ValueDelay};
use crate::engine::graph::{Graph, Operand, Operator, Wire};
use crate::engine::inbox::Inbox;
use crate::engine::sampler::Source;
use crate::formula::{FOREVER, Formula, FormulaId, Literal, Motion};
use crate::level::Level;
use crate::model::Model;

/// How much of a condition its reader needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Need {
    /// Margins change with every sample, and truth seldom, so they are computed only where they are reported.
    pub graded: bool,
    /// The last instant that is needed.
    pub last: Time,
}

impl Need {
    pub const TRUTH: Need = Need { graded: false, last: FOREVER };
    pub const MARGINS: Need = Need { graded: true, last: FOREVER };
}

/// What a slice's graph takes from the main graph, because it does not depend on a bound name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Import {
    Lost,
    Value(FormulaId),
    Ready(FormulaId),
    StartingUp(FormulaId),
}

pub(super) struct GraphBuilder<'a> {
    pub model: &'a Model,
    pub graph: Graph,
    pub sources: IndexSet<Source>,
    /// What it has in place of sources, if it is a slice's graph.
    pub imports: Option<IndexSet<Import>>,
    built: HashMap<Built, Wire>,
    /// The first node of the trial being built, and the nodes that a later trial than their own reads.
    pub trial_start: usize,
    pub read_later: IndexSet<usize>,
}

/// What a node that may be used again stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Built {
    Condition(FormulaId, Need),
    Value(FormulaId),
    Order(FormulaId, Option<FormulaId>),
    Latch(FormulaId, Time),
    /// With the events that end it.
    StartingUp(Waits, Vec<FormulaId>),
    AlwaysTrue,
}

impl<'a> GraphBuilder<'a> {
    pub fn new(model: &'a Model) -> GraphBuilder<'a> {
        let (graph, imports, built, trial_start, read_later) = Default::default();
        GraphBuilder { model, graph, sources: IndexSet::from([Source::Lost]), imports, built, trial_start, read_later }
    }

    /// The only way to a node of an earlier trial.
    pub fn once(&mut self, what: Built, build: impl FnOnce(&mut Self) -> Wire) -> Wire {
        let wire = self.built.get(&what).copied().unwrap_or_else(|| build(self));
        self.built.insert(what, wire);
        self.read_later.extend((wire.node < self.trial_start).then_some(wire.node));
        wire
    }

    pub fn for_slices(model: &'a Model) -> GraphBuilder<'a> {
        GraphBuilder { imports: Some(IndexSet::from([Import::Lost])), ..GraphBuilder::new(model) }
    }

    /// The place of the source that a formula reads, if it is one that does.
    pub fn source(&mut self, id: FormulaId) -> Option<usize> {
        let source = match *self.model.formulas.get(id) {
            Formula::Signal(signal) => Source::Values(signal, self.model.max_ages.get(&signal).copied().unwrap_or(FOREVER)),
            Formula::SampledAt(signal) | Formula::Sampled(signal) => Source::Times(signal),
            _ => return None,
        };
        Some(self.sources.insert_full(source).0)
    }

    pub fn import(&mut self, import: Import) -> Option<Operand> {
        self.imports.as_mut().map(|imports| Operand::Source(imports.insert_full(import).0))
    }

    /// Supplies what a slice's graph asked for.
    pub fn export(&mut self, import: Import) -> Operand {
        let (id, wire) = match import {
            Import::Lost => return Operand::Source(LOST),
            Import::Value(id) => return self.value(id),
            Import::Ready(id) => (id, self.ready(id)),
            Import::StartingUp(id) => (id, self.starting_up(&[id])),
        };
        self.as_number(id, wire)
    }

    pub fn wire(&mut self, id: FormulaId, operator: Operator) -> Wire {
        Wire { node: self.graph.add(id, operator), negated: false }
    }

    pub fn as_number(&mut self, id: FormulaId, wire: Wire) -> Operand {
        Operand::Node(self.graph.add(id, Operator::AsNumber(wire)))
    }

    pub fn connect(&mut self, id: FormulaId, connective: Connective, left: Wire, right: Wire) -> Wire {
        self.wire(id, Operator::Connective(connective, [left, right], Box::default()))
    }

    pub fn always_true(&mut self, id: FormulaId) -> Wire {
        self.once(Built::AlwaysTrue, |this| {
            let one = Operand::Node(this.graph.add(id, Operator::Constant(Value::Number(1.0))));
            this.wire(id, Operator::Truth(one))
        })
    }

    fn is_imported(&self, id: FormulaId) -> bool {
        self.imports.is_some() && !self.model.formulas.facts(id).reads_capture
    }

    pub fn value(&mut self, id: FormulaId) -> Operand {
        match self.model.formulas.get(id) {
            Formula::Literal(_) => {}
            _ if self.is_imported(id) => return self.import(Import::Value(id)).expect("only a slice's graph imports"),
            Formula::Signal(_) | Formula::SampledAt(_) => return Operand::Source(self.source(id).expect("these are sources")),
            _ => {}
        }
        Operand::Node(self.once(Built::Value(id), |this| this.new_value(id)).node)
    }

    fn new_value(&mut self, id: FormulaId) -> Wire {
        let operator = match *self.model.formulas.get(id) {
            Formula::Literal(Literal(ref value)) => Operator::Constant(value.clone()),
            Formula::FinalClock => Operator::FinalClock,
            Formula::Map(ref mapping, operand) => Operator::Map(mapping.clone().into(), self.value(operand)),
            Formula::Delayed(operand, by) => Operator::Delayed(self.value(operand), ValueDelay::new(by).into()),
            Formula::Recalled(operand, by, at_most) => {
                Operator::Recalled([self.value(operand), self.value(by)], Recall::new(at_most).into())
            }
            Formula::Aggregate(ref aggregate) => self.aggregator(id, aggregate),
            Formula::Total(partial, complete) => {
                Operator::Binary(Binary::Keep, [self.value(partial), self.value(complete)], Box::default())
            }
            Formula::Capture(slot) => Operator::Capture(slot),
            Formula::Unary(function, operand) => Operator::Unary(function, self.value(operand)),
            Formula::Binary(function, left, right) => {
                Operator::Binary(function, [self.value(left), self.value(right)], Box::default())
            }
            Formula::Field(_) | Formula::Clock => unreachable!("these become terms or crossings"),
            _ => Operator::AsNumber(self.condition(id, Need::TRUTH)),
        };
        self.wire(id, operator)
    }

    pub fn condition(&mut self, id: FormulaId, mut need: Need) -> Wire {
        need.graded &= self.model.formulas.facts(id).has_margin;
        self.once(Built::Condition(id, need), |this| {
            if need.last == FOREVER || this.model.formulas.facts(id).look_ahead == FOREVER {
                return this.new_condition(id, need);
            }
            let operand = this.condition(id, Need { last: FOREVER, ..need });
            this.wire(id, Operator::Cut { operand, last: need.last })
        })
    }

    fn new_condition(&mut self, id: FormulaId, need: Need) -> Wire {
        let moves = |id| self.model.formulas.facts(id).motion != Motion::Steady;
        let operator = match *self.model.formulas.get(id) {
            _ if self.is_imported(id) => Operator::Truth(self.value(id)),
            Formula::Truth(value) => Operator::Truth(self.value(value)),
            Formula::Not(operand) => return !self.condition(operand, need),
            Formula::And(left, right) => {
                let (left, right) = (self.condition(left, need), self.condition(right, need));
                return self.connect(id, Connective::And, left, right);
            }
            Formula::Or(left, right) => {
                let (left, right) = (self.condition(left, need), self.condition(right, need));
                return !self.connect(id, Connective::And, !left, !right);
            }
            Formula::Compare(comparison, left, right) if moves(left) || moves(right) => {
                let operands = [self.order(id, left, Some(right)), self.zero(id)];
                Operator::Compare { comparison, graded: false, operands, pair: Box::default() }
            }
            Formula::Compare(comparison, left, right) => Operator::Compare {
                comparison,
                graded: need.graded,
                operands: [self.value(left), self.value(right)],
                pair: Box::default(),
            },
            Formula::Rise(operand) => Operator::Rise { operand: self.condition(operand, need), previous: Level::UNKNOWN },
            Formula::Onset(operand) => Operator::Rise { operand: self.false_at_start_up(operand), previous: Level::FALSE },
            Formula::Sampled(_) => Operator::Sampled(self.pulses(id)),
            Formula::Window(window) => return self.window(id, window, need),
            Formula::Event(name, filter) => {
                let mut terms = TermBuilder::new(self);
                let filter = filter.map(|filter| terms.term(filter).into());
                Operator::Occurrences(Occurrences { name, filter, inbox: Inbox::new(terms.into_operands(), vec![name]) }.into())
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
