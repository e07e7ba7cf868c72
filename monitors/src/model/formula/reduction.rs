//! One value that is made of the items of a list whose length only the run tells.

use serde::{Deserialize, Serialize};

use super::FormulaId;
use crate::values::arithmetic::Binary;

/// Names a loop over an array, by the number of such loops around it.
pub(crate) type Cursor = u8;

/// A list, and how its items are combined. `T` is an expression: a formula, or a term.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Reduction<T = FormulaId> {
    pub reducer: Reducer,
    /// The list has the items of each of these in turn.
    pub parts: Vec<ListPart<T>>,
}

/// How the items of a list are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Reducer {
    All,
    Any,
    /// Their sum, minimum or maximum.
    Fold(Binary),
    /// The value that they all have, which is unknown if they differ or there are none.
    Only,
}

/// The items that one expression gives, inside some loops and filters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ListPart<T = FormulaId> {
    /// The outermost comes first.
    pub clauses: Vec<ListClause<T>>,
    pub item: T,
}

/// A `for` or an `if` of a comprehension.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum ListClause<T = FormulaId> {
    /// The cursor takes each index below this length.
    Loop(Cursor, T),
    Filter(T),
}

impl<T> ListClause<T> {
    pub fn operand(&self) -> &T {
        let (ListClause::Loop(_, operand) | ListClause::Filter(operand)) = self;
        operand
    }
}

impl<T> Reduction<T> {
    /// Returns true if the result is a truth.
    pub fn is_condition(&self) -> bool {
        matches!(self.reducer, Reducer::All | Reducer::Any)
    }

    pub fn operands(&self) -> impl Iterator<Item = &T> {
        self.parts.iter().flat_map(|part| {
            let clauses = part.clauses.iter().map(ListClause::operand);
            clauses.chain([&part.item])
        })
    }

    /// Returns a bit for each cursor of its own loops.
    pub fn cursors(&self) -> u32 {
        let clauses = self.parts.iter().flat_map(|part| &part.clauses);
        clauses.fold(0, |all, clause| match clause {
            ListClause::Loop(cursor, _) => all | 1 << cursor,
            ListClause::Filter(_) => all,
        })
    }

    /// Gives its loops other cursors.
    pub fn renumber(&mut self, renumber: &dyn Fn(Cursor) -> Cursor) {
        for clause in self.parts.iter_mut().flat_map(|part| &mut part.clauses) {
            if let ListClause::Loop(cursor, _) = clause {
                *cursor = renumber(*cursor);
            }
        }
    }

    /// Returns the same reduction of other expressions.
    pub fn map<U>(&self, mut replace: impl FnMut(&T) -> U) -> Reduction<U> {
        let parts = self.parts.iter().map(|part| {
            let clauses = part.clauses.iter().map(|clause| match clause {
                ListClause::Loop(cursor, length) => ListClause::Loop(*cursor, replace(length)),
                ListClause::Filter(condition) => ListClause::Filter(replace(condition)),
            });
            ListPart {
                clauses: clauses.collect(),
                item: replace(&part.item),
            }
        });
        Reduction {
            reducer: self.reducer,
            parts: parts.collect(),
        }
    }
}
