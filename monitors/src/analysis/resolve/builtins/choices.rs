//! The functions that choose among values, or look them up in tables.

use invigil_ingest::{Span, Value};

use super::{Builtin, Call, builtin};
use crate::analysis::resolve::comprehensions::{Clause, Items};
use crate::analysis::resolve::resolved::{Quantity, Resolved, ResolvedFormula};
use crate::analysis::resolve::{Resolver, all};
use crate::model::formula::{Formula, FormulaId, Reducer};
use crate::values::arithmetic::{Binary, Comparison};
use crate::values::mapping::Mapping;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("if condition then otherwise", choice),
    builtin("all conditions", |resolver, call| {
        quantifier(resolver, call, Formula::And, true)
    }),
    builtin("any conditions", |resolver, call| {
        quantifier(resolver, call, Formula::Or, false)
    }),
    builtin("lookup key table otherwise?", lookup),
    builtin("interpolate x table", interpolate),
];

impl Resolver<'_> {
    /// Builds a formula that is `value` where the condition is true, and unknown elsewhere.
    pub(super) fn keep(
        &mut self,
        value: FormulaId,
        condition: FormulaId,
        span: Span,
    ) -> Option<FormulaId> {
        self.add(Formula::Binary(Binary::Keep, value, condition), span)
    }

    /// Builds an `if`, which is unknown where its condition is.
    pub(super) fn choose(
        &mut self,
        condition: FormulaId,
        then: FormulaId,
        otherwise: FormulaId,
        span: Span,
    ) -> Option<FormulaId> {
        let opposite = self.add(Formula::Not(condition), span)?;
        let then = self.keep(then, condition, span)?;
        let otherwise = self.keep(otherwise, opposite, span)?;
        self.add(Formula::Binary(Binary::Either, then, otherwise), span)
    }
}

fn choice(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let (condition, branches) = call
        .condition(0, resolver)
        .zip(all([1, 2].map(|index| call.single(index, resolver))))?;
    if let Some(holds) = resolver.model.formulas.constant_truth(condition) {
        return branches.into_iter().nth(if holds { 0 } else { 1 });
    }
    let (ids, quantity) = resolver.unify(&branches)?;
    let id = resolver.choose(condition, ids[0], ids[1], call.span)?;
    Some(ResolvedFormula {
        id,
        quantity,
        span: call.span,
    })
}

/// Resolves `all` or `any`.
fn quantifier(
    resolver: &mut Resolver,
    call: &Call,
    join: fn(FormulaId, FormulaId) -> Formula,
    if_empty: bool,
) -> Option<ResolvedFormula> {
    let list = call.required(0);
    if !matches!(list, Resolved::List(..)) {
        let items = resolver.open(list)?;
        let reducer = if if_empty { Reducer::All } else { Reducer::Any };
        return resolver.reduce(reducer, &items, call.span, Resolver::single);
    }

    let items = resolver.singles(list)?;
    if items.is_empty() {
        return resolver.literal(Value::Bool(if_empty), Quantity::Bare, call.span);
    }
    let conditions = all(items.iter().map(|item| resolver.as_condition(item)))?;
    Some(ResolvedFormula {
        id: resolver.join(&conditions, &join, call.span)?,
        quantity: Quantity::Bare,
        span: call.span,
    })
}

/// Resolves `lookup` in a table that the run gives. The value is unknown where rows disagree.
fn lookup_in_the_run(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let span = call.span;
    let key = call.single(0, resolver)?;
    let mut rows = resolver.open(call.required(1))?;
    for Items { clauses, item } in &mut rows {
        let table = Resolved::List([item.clone()].into(), item.span());
        let (mut keys, mut values) = resolver.table(&table)?;
        clauses.push(Clause::Filter(resolver.compare(
            Comparison::Equal,
            keys.pop()?,
            key.clone(),
            span,
        )?));
        *item = Resolved::One(values.pop()?);
    }

    let found = resolver.reduce(Reducer::Only, &rows, span, Resolver::single)?;
    let Some(otherwise) = call.optional(2, |call, index| call.single(index, resolver))? else {
        return Some(found);
    };
    let is_found = resolver.reduce(Reducer::Any, &rows, span, |resolver, _| {
        resolver.literal(Value::Bool(true), Quantity::Bare, span)
    })?;
    let (ids, quantity) = resolver.unify(&[found, otherwise])?;
    let id = resolver.choose(is_found.id, ids[0], ids[1], span)?;
    Some(ResolvedFormula { id, quantity, span })
}

fn lookup(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    if matches!(call.required(1), Resolved::Comprehension(_)) {
        return lookup_in_the_run(resolver, call);
    }
    let span = call.span;
    let (key, (keys, mut values)) = call
        .single(0, resolver)
        .zip(resolver.table(call.required(1)))?;
    let mut seen = foldhash::HashSet::default();
    for row in &keys {
        resolver.constant(row)?;
        if !seen.insert(row.id) {
            return resolver.refuse(row.span, "the table has this key twice", "keep one");
        }
    }

    let mut matches = all(keys
        .into_iter()
        .map(|row| resolver.compare(Comparison::Equal, key.clone(), row, span)))?;
    if let Some(otherwise) = call.optional(2, |call, index| call.single(index, resolver))? {
        let any = resolver.join(&matches, &Formula::Or, span)?;
        matches.push(resolver.add(Formula::Not(any), span)?);
        values.push(otherwise);
    }
    if let Some(row) = matches
        .iter()
        .position(|&matched| resolver.model.formulas.constant_truth(matched) == Some(true))
    {
        return values.into_iter().nth(row);
    }

    let (ids, quantity) = resolver.unify(&values)?;
    let kept = all(ids
        .into_iter()
        .zip(matches)
        .map(|(value, matched)| resolver.keep(value, matched, span)))?;
    Some(ResolvedFormula {
        id: resolver.join(&kept, &|a, b| Formula::Binary(Binary::Either, a, b), span)?,
        quantity,
        span,
    })
}

fn interpolate(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let (operand, (inputs, outputs)) = call
        .single(0, resolver)
        .zip(resolver.table(call.required(1)))?;
    let (xs, _) = resolver.unify(&[&[operand], &inputs[..]].concat())?;
    let (ys, quantity) = resolver.unify(&outputs)?;
    let mut numbers = |ids: &[FormulaId], written: &[ResolvedFormula]| {
        all(ids.iter().zip(written).map(|(&id, written)| {
            resolver.constant_number(&ResolvedFormula {
                id,
                ..written.clone()
            })
        }))
    };

    let mut points: Vec<_> = numbers(&xs[1..], &inputs)?
        .into_iter()
        .zip(numbers(&ys, &outputs)?)
        .collect();
    if points.is_sorted_by(|a, b| a.0 > b.0) {
        points.reverse();
    }
    if points.len() < 2 || !points.is_sorted_by(|a, b| a.0 < b.0) {
        let remedy = "give two or more rows, in rising or falling order of their first values";
        return resolver.refuse(call.required(1).span(), "this table is not a curve", remedy);
    }
    resolver.make(
        Formula::Map(Mapping::Curve(points.into()), xs[0]),
        quantity,
        call.span,
    )
}
