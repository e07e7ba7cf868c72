//! Expressions with their names resolved. Equal subexpressions are one formula.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use invigil_ingest::{EventId, Time, Value};
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::arithmetic::{Binary, Comparison, Unary};
use crate::mistake::Span;
pub(crate) use crate::syntax::ast::Direction;

/// The upper bound of a window that has none. Sums of durations saturate at it.
pub(crate) const FOREVER: Time = Time::MAX;

/// A formula's operands have lower ids than it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct FormulaId(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Formula {
    Literal(Literal),
    /// By its place among the signals that the rules read.
    Signal(usize),
    /// Of the record that a filter is judging, by its place among the fields read from that event.
    Field(usize),
    /// By its place among the values that the check binds.
    Capture(usize),
    Has(FormulaId),
    /// A value used as a condition.
    Truth(FormulaId),
    Unary(Unary, FormulaId),
    Binary(Binary, FormulaId, FormulaId),
    Compare(Comparison, FormulaId, FormulaId),
    Not(FormulaId),
    And(FormulaId, FormulaId),
    Or(FormulaId, FormulaId),
    Rise(FormulaId),
    Window(Window),
    Event(EventId, Option<FormulaId>),
}

/// `goal` holds at some instant of the window, and `hold` between then and now. The other windows are negations of this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Window {
    pub direction: Direction,
    pub from: Time,
    pub to: Time,
    pub hold: Option<FormulaId>,
    pub goal: FormulaId,
}

#[derive(Clone, Debug)]
pub(crate) struct Literal(pub Value);

impl PartialEq for Literal {
    fn eq(&self, other: &Literal) -> bool {
        self.0 == other.0 || (self.0.is_unknown() && other.0.is_unknown())
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        crate::key::write_key(&self.0, |bytes| hasher.write(bytes));
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Facts {
    /// Where it was first written.
    pub span: Span,
    pub depth: u32,
    pub reads_run: bool,
    /// Fields inside an event's own filter do not count.
    pub reads_field: bool,
    pub reads_capture: bool,
    /// Whether its margin can be finite.
    pub has_margin: bool,
    pub look_back: Time,
    pub look_ahead: Time,
}

impl Formula {
    pub fn operands(&self) -> SmallVec<[FormulaId; 2]> {
        match *self {
            Formula::Literal(_) | Formula::Signal(_) | Formula::Field(_) | Formula::Capture(_) => smallvec![],
            Formula::Has(only) | Formula::Truth(only) | Formula::Unary(_, only) | Formula::Not(only) | Formula::Rise(only) => {
                smallvec![only]
            }
            Formula::Binary(_, a, b) | Formula::Compare(_, a, b) | Formula::And(a, b) | Formula::Or(a, b) => smallvec![a, b],
            Formula::Window(window) => window.hold.into_iter().chain([window.goal]).collect(),
            Formula::Event(_, filter) => filter.into_iter().collect(),
        }
    }

    /// Whether it yields truth, as opposed to a value that may be used as a condition.
    pub fn is_condition(&self) -> bool {
        use Formula::{And, Compare, Event, Has, Not, Or, Rise, Truth, Window};
        matches!(self, Has(_) | Truth(_) | Compare(..) | Not(_) | And(..) | Or(..) | Rise(_) | Window(_) | Event(..))
    }

    /// How long after its operands it is ready.
    fn start_up_delay(&self) -> Time {
        match *self {
            Formula::Rise(_) => 1,
            Formula::Window(Window { direction: Direction::Past, to, .. }) if to != FOREVER => to,
            _ => 0,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Formulas(IndexMap<Formula, Facts, foldhash::fast::RandomState>);

impl Formulas {
    pub fn get(&self, id: FormulaId) -> &Formula {
        self.0.get_index(id.0 as usize).expect("ids come from `add`").0
    }

    pub fn facts(&self, id: FormulaId) -> Facts {
        self.0[id.0 as usize]
    }

    pub fn as_condition(&mut self, id: FormulaId) -> FormulaId {
        if self.get(id).is_condition() { id } else { self.add(Formula::Truth(id), self.facts(id).span) }
    }

    /// Makes conditions of the operands that must be ones, and does arithmetic on literals at once.
    pub fn add(&mut self, formula: Formula, span: Span) -> FormulaId {
        let mut condition = |id| self.as_condition(id);
        let formula = match formula {
            Formula::Not(operand) => Formula::Not(condition(operand)),
            Formula::Rise(operand) => Formula::Rise(condition(operand)),
            Formula::And(left, right) => Formula::And(condition(left), condition(right)),
            Formula::Or(left, right) => Formula::Or(condition(left), condition(right)),
            Formula::Event(name, filter) => Formula::Event(name, filter.map(condition)),
            Formula::Window(window) => {
                Formula::Window(Window { goal: condition(window.goal), hold: window.hold.map(condition), ..window })
            }
            other => other,
        };
        let formula = self.fold(&formula).map_or(formula, |value| Formula::Literal(Literal(value)));
        let facts = self.derive_facts(&formula, span);
        let entry = self.0.entry(formula);
        let id = FormulaId(entry.index() as u32);
        entry.or_insert(facts);
        id
    }

    pub fn literal(&self, id: FormulaId) -> Option<&Value> {
        if let Formula::Literal(Literal(value)) = self.get(id) { Some(value) } else { None }
    }

    fn fold(&self, formula: &Formula) -> Option<Value> {
        match *formula {
            Formula::Unary(function, operand) => function.of(self.literal(operand)?).ok(),
            Formula::Binary(function, left, right) => function.of(self.literal(left)?, self.literal(right)?).ok(),
            _ => None,
        }
    }

    fn derive_facts(&self, formula: &Formula, span: Span) -> Facts {
        let mut facts = Facts { span, ..Facts::default() };
        for operand in formula.operands().into_iter().map(|id| self.facts(id)) {
            facts.depth = facts.depth.max(operand.depth + 1);
            facts.reads_run |= operand.reads_run;
            facts.reads_field |= operand.reads_field;
            facts.reads_capture |= operand.reads_capture;
            facts.has_margin |= operand.has_margin;
            facts.look_back = facts.look_back.max(operand.look_back);
            facts.look_ahead = facts.look_ahead.max(operand.look_ahead);
        }
        let temporal = Facts { reads_run: true, reads_field: false, ..facts };
        match *formula {
            Formula::Signal(_) => Facts { reads_run: true, ..facts },
            Formula::Field(_) => Facts { reads_field: true, ..facts },
            Formula::Capture(_) => Facts { reads_capture: true, ..facts },
            Formula::Compare(_, left, right) => {
                Facts { has_margin: !self.get(left).is_condition() && !self.get(right).is_condition(), ..facts }
            }
            Formula::Unary(..) | Formula::Binary(..) => Facts { has_margin: false, ..facts },
            Formula::Event(..) => Facts { has_margin: false, ..temporal },
            Formula::Rise(_) => Facts { has_margin: false, look_back: facts.look_back.saturating_add(1), ..temporal },
            Formula::Window(Window { direction: Direction::Past, to, .. }) => {
                Facts { look_back: facts.look_back.saturating_add(to), ..temporal }
            }
            Formula::Window(Window { to, .. }) => Facts { look_ahead: facts.look_ahead.saturating_add(to), ..temporal },
            _ => facts,
        }
    }

    /// The roots and all that is in them, operands first. With each comes how long after it the roots are ready.
    pub fn parts(&self, roots: impl IntoIterator<Item = FormulaId>) -> Vec<(FormulaId, Time)> {
        let mut waiting: BTreeMap<FormulaId, Time> = roots.into_iter().map(|root| (root, 0)).collect();
        let mut parts = Vec::new();
        while let Some((id, delay)) = waiting.pop_last() {
            parts.push((id, delay));
            for operand in self.get(id).operands() {
                let longest = waiting.entry(operand).or_default();
                *longest = delay.saturating_add(self.get(id).start_up_delay()).max(*longest);
            }
        }
        parts.reverse();
        parts
    }

    /// The events of a formula that is an event or an `or` of them, in the order written.
    pub fn as_events(&self, id: FormulaId) -> Option<Vec<(EventId, Option<FormulaId>)>> {
        let alternatives = self.flatten(id, |formula| matches!(formula, Formula::Or(..))).into_iter();
        alternatives
            .map(|id| if let &Formula::Event(name, filter) = self.get(id) { Some((name, filter)) } else { None })
            .collect()
    }

    /// The different operands of a tree of one operator, from left to right.
    pub fn flatten(&self, root: FormulaId, is_operator: fn(&Formula) -> bool) -> Vec<FormulaId> {
        let (mut leaves, mut stack, mut seen) = (Vec::new(), vec![root], foldhash::HashSet::default());
        while let Some(id) = stack.pop() {
            match self.get(id) {
                _ if !seen.insert(id) => {}
                formula if is_operator(formula) => stack.extend(formula.operands().into_iter().rev()),
                _ => leaves.push(id),
            }
        }
        leaves
    }
}
