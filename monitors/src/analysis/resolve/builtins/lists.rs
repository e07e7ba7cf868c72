//! The functions that make lists and choose among names, and the sums of a list's items.

use invigil_ingest::{NamePattern, Span, Value};

use super::{Builtin, Call, builtin, compound_builtin, maths};
use crate::analysis::resolve::comprehensions::{Clause, Items};
use crate::analysis::resolve::paths::Path;
use crate::analysis::resolve::resolved::{Quantity, Resolved, ResolvedFormula};
use crate::analysis::resolve::{Resolver, all};
use crate::model::formula::{Formula, Reducer};
use crate::values::arithmetic::{Binary, Unary};

pub(super) const FUNCTIONS: &[Builtin] = &[
    compound_builtin("range count", range),
    compound_builtin("zip …", |resolver, call| {
        let lists: Vec<_> = call.given.iter().flatten().collect();
        zip(resolver, &lists, call.span)
    }),
    compound_builtin("first_of …", first_of),
    builtin("length list", |resolver, call| {
        let items = resolver.open(call.required(0))?;
        resolver.count_items(&items, &[], call.span)
    }),
];

fn range(resolver: &mut Resolver, call: &Call) -> Option<Resolved> {
    let written = call.single(0, resolver)?;
    let count = resolver.constant(&written)?.to_integer();
    let Some(count) = count.and_then(|count| usize::try_from(count).ok()) else {
        return resolver.refuse(
            written.span,
            "this is not a count",
            "`range(3)` is `[0, 1, 2]`",
        );
    };
    resolver.spend(count, call.span)?;
    let numbers = (0..count).map(|number| {
        resolver
            .literal(Value::Number(number as f64), Quantity::Bare, call.span)
            .map(Resolved::One)
    });
    Some(Resolved::List(numbers.collect::<Option<_>>()?, call.span))
}

/// Gives the list that has, for each index, the list of the items which the others have there.
pub(super) fn zip(resolver: &mut Resolver, lists: &[&Resolved], span: Span) -> Option<Resolved> {
    let arrays: Vec<_> = lists
        .iter()
        .filter_map(|list| resolver.as_path(list))
        .collect();
    if lists.is_empty() || ![0, lists.len()].contains(&arrays.len()) {
        let remedy = "give it arrays of the run, or written lists such as `[q[0], q[1]]`";
        return resolver.refuse(span, "this needs lists of one kind", remedy);
    }
    if let Some(first) = arrays.first() {
        let cursor = resolver.cursor_at(resolver.next_cursor, span)?;
        let elements = arrays
            .iter()
            .map(|array| Resolved::Path(array.element(cursor).into()));
        let items = Items {
            clauses: vec![Clause::Loop(cursor, first.element(cursor))],
            item: Resolved::List(elements.collect(), span),
        };
        return Some(resolver.list_of(vec![items], span));
    }

    let lists = all(lists.iter().map(|list| resolver.items(list)))?;
    let count = lists[0].len();
    if let Some(other) = lists.iter().find(|list| list.len() != count) {
        let message = format!("these lists have {count} and {} items", other.len());
        return resolver.refuse(span, message, "make them equal");
    }
    let row =
        |index: usize| Resolved::List(lists.iter().map(|list| list[index].clone()).collect(), span);
    Some(Resolved::List((0..count).map(row).collect(), span))
}

fn first_of(resolver: &mut Resolver, call: &Call) -> Option<Resolved> {
    const REMEDY: &str =
        "write the names that one value may have, as in `first_of(gps.alt, gps.altitude)`";
    let paths = all(call
        .given
        .iter()
        .flatten()
        .map(|name| resolver.path(name, REMEDY)))?;
    let is_alike = |[one, other]: &[Path; 2]| {
        one.root == other.root
            && one.cursors == other.cursors
            && one.is_per_element == other.is_per_element
    };
    if paths.len() < 2 || !paths.array_windows().all(is_alike) {
        let message = "`first_of` takes two or more signals, or fields of one record or element";
        return resolver.refuse(call.span, message, REMEDY);
    }
    let alternatives = paths
        .iter()
        .flat_map(|path| path.alternatives.clone())
        .collect();
    Some(Resolved::Path(
        Path {
            alternatives,
            ..paths[0].clone()
        }
        .into(),
    ))
}

/// Combines what `value_of` makes of each item of a list with `function`.
pub(super) fn fold_items(
    resolver: &mut Resolver,
    call: &Call,
    function: Binary,
    list: &[Items],
    mut value_of: impl FnMut(&mut Resolver, &Resolved) -> Option<ResolvedFormula>,
) -> Option<ResolvedFormula> {
    if list.iter().any(|items| !items.clauses.is_empty()) {
        return resolver.reduce(Reducer::Fold(function), list, call.span, value_of);
    }
    let values = all(list.iter().map(|items| value_of(resolver, &items.item)))?;
    maths::fold(resolver, call, function, &values)
}

/// Returns the two things that a signal may turn out to be: its values if it has single ones, and
/// its elements if it is an array. Each is unknown where it is the other.
pub(super) fn both_readings(
    resolver: &mut Resolver,
    value: &ResolvedFormula,
) -> Option<(ResolvedFormula, Vec<Items>)> {
    let (span, quantity) = (value.span, &value.quantity);
    let signal = resolver.model.formulas.get(value.id).signal()?;
    let catalog = &resolver.model.catalog;
    let name = NamePattern::exactly(catalog.signal_name(signal));
    let names = catalog.alternatives(signal).iter().chain([&name]);
    let names: Vec<_> = names.filter(|name| name.depth() == 0).cloned().collect();
    for NamePattern(mut texts) in names {
        texts.push(String::new());
        resolver.want_alternative(signal, NamePattern(texts));
    }

    let cursor = resolver.cursor_at(resolver.next_cursor, span)?;
    let array = resolver.as_path(&Resolved::One(value.clone()))?;
    let element = resolver.make(Formula::Element(cursor, value.id), quantity.clone(), span)?;
    let elements = Items {
        clauses: vec![Clause::Loop(cursor, array.element(cursor))],
        item: Resolved::One(element),
    };
    let scalar = resolver.make(
        Formula::Unary(Unary::Scalar, value.id),
        quantity.clone(),
        span,
    )?;
    Some((scalar, vec![elements]))
}
