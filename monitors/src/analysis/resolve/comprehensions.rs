//! Resolves comprehensions, and what is made of their items.
//!
//! A loop over a written list is unrolled. A loop over an array of the run stays a loop, whose
//! *cursor* is the index of the element in hand.

use std::rc::Rc;

use invigil_ingest::Span;

use super::paths::{Path, Root};
use super::resolved::{Quantity, Resolved, ResolvedFormula};
use super::{Resolver, all};
use crate::limits::MAX_CURSORS;
use crate::model::formula::{Cursor, Formula, FormulaId, ListClause, ListPart, Reducer, Reduction};
use crate::syntax::ast::{Expr, Loop};
use crate::values::arithmetic::{Binary, Unary};

/// A list whose items only the run tells.
#[derive(Clone)]
pub(super) struct Comprehension {
    /// The cursor of its outermost loops. Lower ones belong to the loops around it.
    pub first_cursor: Cursor,
    pub parts: Vec<Items>,
    pub span: Span,
}

/// The items that one expression gives, inside some loops and filters.
#[derive(Clone)]
pub(super) struct Items {
    pub clauses: Vec<Clause>,
    pub item: Resolved,
}

/// A `for` over an array, or an `if` that the run decides.
#[derive(Clone)]
pub(super) enum Clause {
    /// A loop, with the path of the element in hand.
    Loop(Cursor, Path),
    Filter(FormulaId),
}

impl Resolver<'_> {
    /// Resolves `[element for … in … if …]`.
    pub(super) fn comprehension(
        &mut self,
        element: &Expr,
        loops: &[Loop],
        span: Span,
    ) -> Option<Resolved> {
        let mut parts = Vec::new();
        self.comprehend(element, loops, Vec::new(), &mut parts)?;
        Some(self.list_of(parts, span))
    }

    /// Makes a list of items whose loops start at the next free cursor.
    pub(super) fn list_of(&self, parts: Vec<Items>, span: Span) -> Resolved {
        if parts.iter().all(|part| part.clauses.is_empty()) {
            return Resolved::List(parts.into_iter().map(|part| part.item).collect(), span);
        }
        let first_cursor = self.next_cursor;
        Resolved::Comprehension(Rc::new(Comprehension {
            first_cursor,
            parts,
            span,
        }))
    }

    /// Appends the items that `element` gives inside `loops`, which stand inside `outer`.
    fn comprehend(
        &mut self,
        element: &Expr,
        loops: &[Loop],
        outer: Vec<Clause>,
        parts: &mut Vec<Items>,
    ) -> Option<()> {
        let Some((each, inner_loops)) = loops.split_first() else {
            parts.push(Items {
                clauses: outer,
                item: self.meaning(element)?,
            });
            return Some(());
        };
        let list = self.meaning(&each.list)?;
        let (outer_count, next_cursor) = (self.place.locals.len(), self.next_cursor);
        self.open(&list)?.into_iter().try_for_each(|items| {
            let done = self.deeper(list.span(), |this| match this.enter(each, items)? {
                Some(own) => {
                    this.comprehend(element, inner_loops, [&outer[..], &own].concat(), parts)
                }
                None => Some(()),
            });
            self.place.locals.truncate(outer_count);
            self.next_cursor = next_cursor;
            done
        })
    }

    /// Brings a loop's names into scope for some items, and returns their clauses with the loop's
    /// filters. The inner `None` says that a constant filter leaves them out.
    fn enter(
        &mut self,
        each: &Loop,
        Items { mut clauses, item }: Items,
    ) -> Option<Option<Vec<Clause>>> {
        for clause in &clauses {
            if let Clause::Loop(cursor, _) = clause {
                self.next_cursor = cursor + 1;
            }
        }
        self.introduce_variables(&each.names, &item)?;
        for filter in &each.filters {
            let condition = self.condition(filter)?;
            match self.model.formulas.constant_truth(condition) {
                Some(true) => {}
                Some(false) => return Some(None),
                None => clauses.push(Clause::Filter(condition)),
            }
        }
        Some(Some(clauses))
    }

    /// Requires a list or the name of an array, and returns its items. Their loops start at the
    /// next free cursor.
    pub(super) fn open(&mut self, list: &Resolved) -> Option<Vec<Items>> {
        if let Resolved::Comprehension(list) = list {
            return Some(
                self.moved(
                    list,
                    list.first_cursor,
                    self.next_cursor - list.first_cursor,
                )?
                .parts,
            );
        }
        if let Some(array) = self.as_path(list) {
            let cursor = self.cursor_at(self.next_cursor, array.span)?;
            let element = array.element(cursor);
            return Some(vec![Items {
                clauses: vec![Clause::Loop(cursor, element.clone())],
                item: Resolved::Path(element.into()),
            }]);
        }
        let items = self.items(list)?;
        Some(
            items
                .iter()
                .map(|item| Items {
                    clauses: Vec::new(),
                    item: item.clone(),
                })
                .collect(),
        )
    }

    /// Returns the cursor, if it is within the limit.
    pub(super) fn cursor_at(&mut self, cursor: Cursor, span: Span) -> Option<Cursor> {
        if cursor >= MAX_CURSORS {
            let message =
                format!("more than {MAX_CURSORS} loops over arrays stand inside one another");
            return self.refuse(span, message, "name an inner part with `let`");
        }
        Some(cursor)
    }

    /// Returns the list with each cursor from `first` on raised by `by`.
    fn moved(&mut self, list: &Comprehension, first: Cursor, by: Cursor) -> Option<Comprehension> {
        let renumber = |cursor| if cursor >= first { cursor + by } else { cursor };
        let mut moved = list.clone();
        moved.first_cursor = renumber(list.first_cursor);
        for Items { clauses, item } in &mut moved.parts {
            for clause in clauses {
                match clause {
                    Clause::Loop(cursor, element) => {
                        *cursor = self.cursor_at(renumber(*cursor), list.span)?;
                        element.renumber(&renumber);
                    }
                    Clause::Filter(id) => *id = self.model.formulas.renumber(*id, &renumber),
                }
            }
            *item = self.moved_item(item, first, by)?;
        }
        Some(moved)
    }

    fn moved_item(&mut self, item: &Resolved, first: Cursor, by: Cursor) -> Option<Resolved> {
        let renumber = |cursor| if cursor >= first { cursor + by } else { cursor };
        self.spend(1, item.span())?;
        Some(match item {
            Resolved::One(single) => Resolved::One(ResolvedFormula {
                id: self.model.formulas.renumber(single.id, &renumber),
                ..single.clone()
            }),
            Resolved::Path(path) => {
                let mut path = Path::clone(path);
                path.renumber(&renumber);
                Resolved::Path(path.into())
            }
            Resolved::List(items, span) => {
                let items = items.iter().map(|item| self.moved_item(item, first, by));
                Resolved::List(items.collect::<Option<_>>()?, *span)
            }
            Resolved::Comprehension(list) => {
                Resolved::Comprehension(self.moved(list, first, by)?.into())
            }
        })
    }

    /// Combines what `value_of` makes of each item of a list.
    pub(super) fn reduce(
        &mut self,
        reducer: Reducer,
        list: &[Items],
        span: Span,
        mut value_of: impl FnMut(&mut Self, &Resolved) -> Option<ResolvedFormula>,
    ) -> Option<ResolvedFormula> {
        let values = all(list.iter().map(|items| value_of(self, &items.item)))?;
        let (ids, quantity) = match reducer {
            Reducer::All | Reducer::Any => (
                all(values.iter().map(|value| self.as_condition(value)))?,
                Quantity::Bare,
            ),
            Reducer::Fold(_) | Reducer::Only => self.unify(&values)?,
        };
        let parts = all(list
            .iter()
            .zip(ids)
            .map(|(items, item)| self.list_part(&items.clauses, item)))?;
        self.make(self.reduction(reducer, parts), quantity, span)
    }

    /// Returns a reduction's formula. A count of all an array's elements is just its length.
    fn reduction(&self, reducer: Reducer, parts: Vec<ListPart>) -> Formula {
        let formulas = &self.model.formulas;
        match &parts[..] {
            [ListPart { clauses, item }]
                if let &[ListClause::Loop(_, length)] = &clauses[..]
                    && reducer == Reducer::Fold(Binary::Add)
                    && *formulas.get(*item) == Formula::number(1.0) =>
            {
                formulas.get(length).clone()
            }
            _ => Formula::Reduce(Reduction { reducer, parts }.into()),
        }
    }

    /// Builds the number of items in a list. Its loops are as long as what `values` read through
    /// them, if it has a value for each part.
    pub(super) fn count_items(
        &mut self,
        list: &[Items],
        values: &[FormulaId],
        span: Span,
    ) -> Option<ResolvedFormula> {
        if list.iter().all(|items| items.clauses.is_empty()) {
            return self.make(Formula::number(list.len() as f64), Quantity::Bare, span);
        }
        let one = self.add(Formula::number(1.0), span)?;
        let parts = list.iter().enumerate().map(|(index, items)| {
            let part = self.list_part(&items.clauses, values.get(index).copied().unwrap_or(one))?;
            Some(ListPart { item: one, ..part })
        });
        let parts = all(parts)?;
        self.make(
            self.reduction(Reducer::Fold(Binary::Add), parts),
            Quantity::plain(),
            span,
        )
    }

    /// Gives each loop its length, which is that of the longest list that is read through it. An
    /// element that one of them lacks is then unknown, and is not passed over.
    fn list_part(&mut self, clauses: &[Clause], item: FormulaId) -> Option<ListPart> {
        let mut inside = vec![item];
        let mut resolved = Vec::new();
        for clause in clauses.iter().rev() {
            let clause = match *clause {
                Clause::Filter(condition) => ListClause::Filter(condition),
                Clause::Loop(cursor, ref element) => {
                    let span = element.span;
                    let mut lists = self.model.formulas.lists_read_by(cursor, &inside);
                    if lists.is_empty() {
                        let element = self.read(element)?.id;
                        lists = self.model.formulas.lists_read_by(cursor, &[element]);
                    }
                    let lengths = all(lists
                        .into_iter()
                        .map(|list| self.add(Formula::Unary(Unary::Length, list), span)))?;
                    ListClause::Loop(
                        cursor,
                        self.join(&lengths, &|a, b| Formula::Binary(Binary::Max, a, b), span)?,
                    )
                }
            };
            inside.push(*clause.operand());
            resolved.push(clause);
        }
        resolved.reverse();
        Some(ListPart {
            clauses: resolved,
            item,
        })
    }

    /// Brings the names of `per … for t in array` into scope, as the fields of one element.
    pub(super) fn introduce_element(&mut self, each: &Loop) -> Option<()> {
        let array = self.meaning(&each.list)?;
        let element = match &self.open(&array)?[..] {
            [Items { clauses, item }] if matches!(clauses[..], [Clause::Loop(..)]) => {
                per_element(item)
            }
            _ => None,
        };
        let Some(element) = element else {
            let remedy = "name an array of the run, or a `zip` of several";
            return self.refuse(
                each.list.span,
                "`per` cannot take the elements of this",
                remedy,
            );
        };
        self.introduce_variables(&each.names, &element)
    }
}

/// Turns the element that a loop has in hand into one that is a record of its own.
fn per_element(item: &Resolved) -> Option<Resolved> {
    match item {
        Resolved::Path(path)
            if path.root == Root::Run && path.cursors.len() == 1 && !path.is_per_element =>
        {
            let element = Path {
                cursors: Vec::new(),
                is_per_element: true,
                ..Path::clone(path)
            };
            Some(Resolved::Path(element.into()))
        }
        Resolved::List(items, span) => Some(Resolved::List(
            items.iter().map(per_element).collect::<Option<_>>()?,
            *span,
        )),
        _ => None,
    }
}
