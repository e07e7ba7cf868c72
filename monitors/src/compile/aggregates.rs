//! Compiles aggregates, and finds when each has first observed something.

use super::graph::{GraphBuilder, Need};
use super::terms::TermBuilder;
use crate::arithmetic::Comparison;
use crate::engine::aggregate::Aggregator;
use crate::engine::aggregate::observer::{Alternative, Observer};
use crate::engine::backlog::Backlog;
use crate::engine::graph::logic::Connective;
use crate::engine::graph::{Operator, Wire};
use crate::engine::inbox::Inbox;
use crate::formula::{Aggregate, Formula, FormulaId, Observed, Summary};

impl GraphBuilder<'_> {
    pub(super) fn aggregator(&mut self, id: FormulaId, aggregate: &Aggregate) -> Aggregator {
        let formulas = &self.model.formulas;
        let observer = match aggregate.observed {
            Observed::Throughout(value) => Observer::Throughout(self.value(value)),
            Observed::Instants { moments, value } => {
                let mut wire = self.false_at_start_up(moments);
                // One unknown would otherwise spoil a streak until it is broken.
                if aggregate.summary == Summary::Streak {
                    let (known, starting_up) = (self.is_known(value), self.starting_up(&[value]));
                    let counts = self.connect(id, Connective::FalseAtStartUp, known, starting_up);
                    wire = self.connect(id, Connective::And, wire, counts);
                }
                let value = (*formulas.get(value) != Formula::Clock).then(|| (self.value(value), Backlog::default()));
                Observer::Instants { moments: (wire, Backlog::default()), value }
            }
            Observed::Records(ref rows) => {
                let mut terms = TermBuilder::new(self);
                let events = rows.iter().flat_map(|&(event, value)| formulas.as_events(event).into_iter().flatten().zip([value]));
                let alternatives: Vec<_> = events
                    .map(|((name, filter), value)| Alternative {
                        name,
                        filter: filter.map(|id| terms.term(id)),
                        value: terms.term(value),
                    })
                    .collect();
                let inbox = Inbox::new(terms.into_operands(), alternatives.iter().map(|alternative| alternative.name).collect());
                Observer::Records { alternatives: alternatives.into(), inbox }
            }
        };
        Aggregator::new(&aggregate.summary, observer, aggregate.width)
    }

    fn is_known(&mut self, id: FormulaId) -> Wire {
        let operands = [self.value(id); 2];
        self.wire(id, Operator::Compare { comparison: Comparison::Equal, graded: false, operands, pair: Box::default() })
    }

    /// Not false where it observes a value that is ready.
    pub(super) fn observes(&mut self, id: FormulaId, aggregate: &Aggregate) -> Wire {
        match aggregate.observed {
            Observed::Instants { moments, value } => {
                let (wire, ready) = (self.false_at_start_up(moments), self.ready(value));
                self.connect(id, Connective::And, wire, ready)
            }
            Observed::Records(ref rows) => {
                let events: Vec<_> = rows.iter().map(|&(event, _)| !self.condition(event, Need::TRUTH)).collect();
                !events.into_iter().reduce(|none, next| self.connect(id, Connective::And, none, next)).expect("there is a row")
            }
            // Outside its `where`, the value is unknown although nothing is missing.
            Observed::Throughout(value) => match *self.model.formulas.get(value) {
                Formula::Binary(crate::arithmetic::Binary::Keep, kept, filter) => {
                    let (wire, ready) = (self.false_at_start_up(filter), self.ready(kept));
                    self.connect(id, Connective::And, wire, ready)
                }
                _ => self.ready(value),
            },
        }
    }
}
