//! Turns formulas into operators, each at most once.

use foldhash::HashMap;
use indexmap::IndexSet;
use invigil_ingest::{Time, Value};

use super::terms::TermBuilder;
use crate::engine::feed::LOST;
use crate::engine::graph::events::Occurrences;
use crate::engine::graph::logic::Connective;
use crate::engine::graph::start_up::Readiness;
use crate::engine::graph::{Graph, Operand, Operator, Wire};
use crate::engine::inbox::Inbox;
use crate::formula::{FOREVER, Formula, FormulaId, Literal};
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
    /// Its sources, if it is a slice's graph.
    pub imports: Option<IndexSet<Import>>,
    conditions: HashMap<(FormulaId, Need), Wire>,
    values: HashMap<FormulaId, Operand>,
    start_ups: HashMap<(Readiness, Vec<FormulaId>), Wire>,
    always_true: Option<Wire>,
}

impl<'a> GraphBuilder<'a> {
    pub fn new(model: &'a Model) -> GraphBuilder<'a> {
        let (graph, imports, conditions, values, start_ups, always_true) = Default::default();
        GraphBuilder { model, graph, imports, conditions, values, start_ups, always_true }
    }

    pub fn for_slices(model: &'a Model) -> GraphBuilder<'a> {
        GraphBuilder { imports: Some(IndexSet::from([Import::Lost])), ..GraphBuilder::new(model) }
    }

    fn import(&mut self, import: Import) -> Option<Operand> {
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
        let wire = self.always_true.unwrap_or_else(|| {
            let one = Operand::Node(self.graph.add(id, Operator::Constant(Value::Number(1.0))));
            self.wire(id, Operator::Truth(one))
        });
        *self.always_true.insert(wire)
    }

    fn is_imported(&self, id: FormulaId) -> bool {
        self.imports.is_some() && !self.model.formulas.facts(id).reads_capture
    }

    pub fn value(&mut self, id: FormulaId) -> Operand {
        if let Some(&operand) = self.values.get(&id) {
            return operand;
        }
        let operator = match *self.model.formulas.get(id) {
            Formula::Literal(Literal(ref value)) => Operator::Constant(value.clone()),
            _ if self.is_imported(id) => return self.import(Import::Value(id)).expect("only a slice's graph imports"),
            Formula::Signal(slot) => return Operand::Source(LOST + 1 + slot),
            Formula::Capture(slot) => Operator::Capture(slot),
            Formula::Unary(function, operand) => Operator::Unary(function, self.value(operand)),
            Formula::Binary(function, left, right) => {
                Operator::Binary(function, [self.value(left), self.value(right)], Box::default())
            }
            Formula::Field(_) => unreachable!("fields occur only in filters, which become terms"),
            _ => Operator::AsNumber(self.condition(id, Need::TRUTH)),
        };
        let operand = Operand::Node(self.graph.add(id, operator));
        self.values.insert(id, operand);
        operand
    }

    pub fn condition(&mut self, id: FormulaId, mut need: Need) -> Wire {
        need.graded &= self.model.formulas.facts(id).has_margin;
        if let Some(&wire) = self.conditions.get(&(id, need)) {
            return wire;
        }
        let wire = if need.last != FOREVER && self.model.formulas.facts(id).look_ahead != FOREVER {
            let operand = self.condition(id, Need { last: FOREVER, ..need });
            self.wire(id, Operator::Cut { operand, last: need.last })
        } else {
            self.new_condition(id, need)
        };
        self.conditions.insert((id, need), wire);
        wire
    }

    fn new_condition(&mut self, id: FormulaId, need: Need) -> Wire {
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
            Formula::Compare(comparison, left, right) => Operator::Compare {
                comparison,
                graded: need.graded,
                operands: [self.value(left), self.value(right)],
                pair: Box::default(),
            },
            Formula::Rise(operand) => Operator::Rise { operand: self.condition(operand, need), previous: Level::UNKNOWN },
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
            _ => unreachable!("every other formula is a value"),
        };
        self.wire(id, operator)
    }

    fn readiness(&self, roots: &[FormulaId]) -> Readiness {
        let parts = self.model.formulas.parts(roots.iter().copied());
        let signals = parts.iter().filter_map(|&(id, delay)| match *self.model.formulas.get(id) {
            Formula::Signal(slot) => Some((slot, delay)),
            _ => None,
        });
        Readiness { after_signals: signals.collect(), after_start: parts.iter().map(|&(_, delay)| delay).max().unwrap_or(0) }
    }

    pub fn ready(&mut self, id: FormulaId) -> Wire {
        let operator = self.import(Import::Ready(id)).map_or_else(|| Operator::Ready(self.readiness(&[id])), Operator::Truth);
        self.wire(id, operator)
    }

    /// Whether the formulas together are starting up. The main graph leaves out events that read a bound name.
    pub fn starting_up(&mut self, roots: &[FormulaId]) -> Wire {
        let (id, formulas, readiness) = (roots[0], &self.model.formulas, self.readiness(roots));
        let can_wait = readiness.after_start > 0 || !readiness.after_signals.is_empty();
        let parts = formulas.parts(roots.iter().copied()).into_iter().map(|(part, _)| part);
        let is_ours = |part| can_wait && formulas.facts(part).reads_capture == self.imports.is_some();
        let events: Vec<_> = parts.filter(|&part| matches!(formulas.get(part), Formula::Event(..)) && is_ours(part)).collect();
        let key = (readiness.clone(), events.clone());
        if let Some(&wire) = self.start_ups.get(&key).filter(|_| self.imports.is_none()) {
            return wire;
        }
        let operator = self.import(Import::StartingUp(id)).map_or(Operator::StartingUp(readiness), Operator::Truth);
        let mut wire = self.wire(id, operator);
        for event in events {
            let occurs = self.condition(event, Need::TRUTH);
            wire = self.connect(id, Connective::UnlessPossibly, wire, occurs);
        }
        self.start_ups.insert(key, wire);
        wire
    }
}
