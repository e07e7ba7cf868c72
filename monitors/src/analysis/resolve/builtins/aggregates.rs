//! The aggregate functions, such as `count`, `mean` and `integral`.
//!
//! The engine aggregates only what is known. A condition that is built here says whether that was
//! all there was, and the two together make a [`Formula::Total`].

use invigil_ingest::{Span, Time};

use super::{Builtin, Call, builtin, lists};
use crate::analysis::resolve::comprehensions::Items;
use crate::analysis::resolve::paths::Root;
use crate::analysis::resolve::resolved::{Quantity, Resolved, ResolvedFormula, Scale};
use crate::analysis::resolve::{Resolver, all};
use crate::model::formula::{
    Direction, FOREVER, Formula, FormulaId, Observed, Summary, TieSelection, Window,
};
use crate::values::arithmetic::{Binary, Comparison, Unary};
use crate::values::unit::Unit;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("count occurrences over? where?", count),
    builtin("sum x over? where? each?", sum_or_mean),
    builtin("mean x over? where? each?", sum_or_mean),
    builtin("rms x over? where? each?", sum_or_mean),
    builtin("stddev x over? where? each?", |resolver, call| {
        of_samples(resolver, call, Summary::Deviation, 1)
    }),
    builtin("percentile x rank over? where? each?", percentile),
    builtin("highest x over? where? each?", |resolver, call| {
        extreme(resolver, call, Summary::Highest)
    }),
    builtin("lowest x over? where? each?", |resolver, call| {
        extreme(resolver, call, Summary::Lowest)
    }),
    builtin("integral x over? where?", integral),
    builtin("duration condition over? where?", integral),
];

/// The `over` and `where` of a call.
struct Extent {
    width: Time,
    filter: Option<FormulaId>,
}

/// Resolves `over` and `where`, which are the arguments at `first` and after it.
fn extent(resolver: &mut Resolver, call: &Call, first: usize) -> Option<Extent> {
    let width = call
        .optional(first, |call, index| {
            resolver.as_duration(call.required(index))
        })?
        .unwrap_or(FOREVER);
    if width == 0 {
        return resolver.refuse(
            call.required(first).span(),
            "this window is empty",
            "leave `over` out to take the whole run",
        );
    }
    Some(Extent {
        width,
        filter: call.optional(first + 1, |call, index| call.condition(index, resolver))?,
    })
}

fn count(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let (occurrences, extent) = call.condition(0, resolver).zip(extent(resolver, call, 1))?;
    let one = resolver.add(Formula::number(1.0), call.span)?;
    let id = resolver.total_at(Summary::Sum, occurrences, one, &extent, call.span)?;
    Some(ResolvedFormula {
        id,
        quantity: Quantity::plain(),
        span: call.span,
    })
}

/// Resolves `sum`, `mean` or `rms`, which take a list's items or a value's samples. Only the run
/// tells which of those a signal's name stands for.
fn sum_or_mean(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let operand = call.required(0);
    let has_options = call.given[1..].iter().any(Option::is_some);
    let is_list = match operand {
        Resolved::One(_) => false,
        Resolved::Path(path) => path.root != Root::Run || !path.cursors.is_empty(),
        Resolved::List(..) | Resolved::Comprehension(_) => true,
    };
    if is_list && !has_options {
        let items = resolver.open(operand)?;
        return of_items(resolver, call, &items);
    }

    let value = call.single(0, resolver)?;
    if has_options || resolver.model.formulas.get(value.id).signal().is_none() {
        return over_time(resolver, call, value);
    }
    let (scalar, elements) = lists::both_readings(resolver, &value)?;
    let of_elements = of_items(resolver, call, &elements)?;
    resolver.if_arrays.insert(of_elements.id);
    let of_samples = over_time(resolver, call, scalar)?;
    resolver.make(
        Formula::Binary(Binary::Either, of_elements.id, of_samples.id),
        of_samples.quantity,
        call.span,
    )
}

/// Builds the `sum`, `mean` or `rms` of a list's items.
fn of_items(resolver: &mut Resolver, call: &Call, list: &[Items]) -> Option<ResolvedFormula> {
    let mut values = Vec::new();
    let mut total = lists::fold_items(resolver, call, Binary::Add, list, |resolver, item| {
        let item = resolver.single(item)?;
        values.push(item.id);
        squared_for_rms(resolver, call, item)
    })?;
    if call.name != "sum" {
        let count = resolver.count_items(list, &values, call.span)?;
        total.id = resolver.add(
            Formula::Binary(Binary::Divide, total.id, count.id),
            call.span,
        )?;
    }
    root_for_rms(resolver, call, total)
}

/// Builds the `sum`, `mean` or `rms` of a value's samples.
fn over_time(
    resolver: &mut Resolver,
    call: &Call,
    value: ResolvedFormula,
) -> Option<ResolvedFormula> {
    let summary = if call.name == "sum" {
        Summary::Sum
    } else {
        Summary::Mean
    };
    let value = squared_for_rms(resolver, call, value)?;
    let total = summarise(resolver, call, value, summary, 1)?;
    root_for_rms(resolver, call, total)
}

/// Squares a value if the call is of `rms`. It keeps its unit, which the root will give back.
fn squared_for_rms(
    resolver: &mut Resolver,
    call: &Call,
    value: ResolvedFormula,
) -> Option<ResolvedFormula> {
    if call.name != "rms" {
        return Some(value);
    }
    resolver.refuse_offset_reading(&value)?;
    let value = resolver.in_seconds(value)?;
    resolver.make(
        Formula::Binary(Binary::Multiply, value.id, value.id),
        value.quantity,
        value.span,
    )
}

fn root_for_rms(
    resolver: &mut Resolver,
    call: &Call,
    mean: ResolvedFormula,
) -> Option<ResolvedFormula> {
    if call.name != "rms" {
        return Some(mean);
    }
    resolver.make(
        Formula::Unary(Unary::Sqrt, mean.id),
        mean.quantity,
        call.span,
    )
}

fn percentile(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let rank = call.single(1, resolver)?;
    let percent = match rank.quantity {
        Quantity::Bare => None,
        _ => Some(
            resolver
                .declare_unit(rank.clone(), &Unit::one())
                .and_then(|share| resolver.constant_number(&share))?
                * 100.0,
        ),
    };
    match percent.filter(|percent| (0.0..=100.0).contains(percent)) {
        Some(percent) => of_samples(
            resolver,
            call,
            Summary::Percentile((percent * 1e4).round() as u32),
            2,
        ),
        None => resolver.refuse(
            rank.span,
            "this must lie between 0% and 100%",
            "write it with its sign, as in `95%`",
        ),
    }
}

/// Resolves an aggregate of a value's samples, or of its values at the instants of `each`.
/// `first_option` is the index of `over`.
fn of_samples(
    resolver: &mut Resolver,
    call: &Call,
    summary: Summary,
    first_option: usize,
) -> Option<ResolvedFormula> {
    let value = call.single(0, resolver)?;
    summarise(resolver, call, value, summary, first_option)
}

/// Does what [`of_samples`] does, for a value that is made of the call's first argument.
fn summarise(
    resolver: &mut Resolver,
    call: &Call,
    value: ResolvedFormula,
    summary: Summary,
    first_option: usize,
) -> Option<ResolvedFormula> {
    let span = call.span;
    let extent = extent(resolver, call, first_option)?;
    let quantity = match summary {
        _ if value.quantity == Quantity::Bare => Quantity::plain(),
        Summary::Deviation => value.quantity.with_scale(Scale::Difference),
        Summary::Sum => value.quantity.with_scale(Scale::Unclear),
        _ => value.quantity,
    };
    let each = call.optional(first_option + 2, |call, index| {
        call.condition(index, resolver)
    })?;

    let moves = |id| resolver.model.formulas.attributes(id).needs_the_clock();
    let is_steady = !moves(value.id) && !extent.filter.is_some_and(moves);
    let id = match each {
        Some(each) => resolver.total_at(summary, each, value.id, &extent, span)?,
        None => {
            let each = resolver.samples_of(&[value.id], value.span)?;
            if is_steady && resolver.model.formulas.as_events(each).is_none() {
                // Whether the value is known seldom changes, so following that is far cheaper than
                // asking at each sample.
                let mut known = resolver.is_known_where(value.id, extent.filter, span)?;
                if summary == Summary::Sum {
                    known = resolver.unless_repeated(known, each, span)?;
                }
                let observed = resolver.observed(&[(each, value.id)], extent.filter, span)?;
                let partial = resolver.aggregate(summary, observed, extent.width, span)?;
                resolver.total(partial, known, extent.width, span)?
            } else {
                resolver.total_at(summary, each, value.id, &extent, span)?
            }
        }
    };
    Some(ResolvedFormula { id, quantity, span })
}

/// Resolves `highest` or `lowest`. Without `each`, they take in the value at every instant.
fn extreme(resolver: &mut Resolver, call: &Call, summary: Summary) -> Option<ResolvedFormula> {
    if call.given[3].is_some() {
        return of_samples(resolver, call, summary, 1);
    }

    let span = call.span;
    let (value, Extent { width, filter }) =
        call.single(0, resolver).zip(extent(resolver, call, 1))?;
    let pick = if summary == Summary::Highest {
        TieSelection::Greatest
    } else {
        TieSelection::Least
    };
    let value = ResolvedFormula {
        id: resolver.picked(
            if filter.is_some() {
                TieSelection::Only
            } else {
                pick
            },
            value.id,
            span,
        )?,
        ..value
    };
    let kept = filter.map_or(Some(value.id), |filter| {
        resolver.keep(value.id, filter, span)
    })?;
    let partial = resolver.aggregate(summary, Observed::Throughout(kept), width, span)?;
    let known = resolver.is_known_where(value.id, filter, span)?;
    Some(ResolvedFormula {
        id: resolver.total(partial, known, width, span)?,
        ..value
    })
}

/// Resolves `integral` or `duration`, as `intercept + slope * clock`.
fn integral(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let span = call.span;
    let (value, Extent { width, filter }) =
        call.single(0, resolver).zip(extent(resolver, call, 1))?;
    let is_duration = call.name == "duration";
    let zero = resolver.add(Formula::number(0.0), span)?;
    let mut integrand = if is_duration {
        resolver.as_condition(&value)?
    } else {
        value.id
    };
    if let Some(filter) = filter {
        let both = Formula::And(integrand, filter);
        integrand = if is_duration {
            resolver.add(both, span)?
        } else {
            resolver.choose(filter, integrand, zero, span)?
        };
    }

    let known = if is_duration {
        resolver.is_known(integrand, span)?
    } else {
        // An infinity counts as unknown, as no straight line passes through it.
        let nothing = resolver.add(
            Formula::Binary(Binary::Subtract, integrand, integrand),
            span,
        )?;
        resolver.is_known(nothing, span)?
    };

    let intercept = resolver.aggregate(
        Summary::Intercept,
        Observed::Throughout(integrand),
        width,
        span,
    )?;
    let slope = resolver.aggregate(Summary::Slope, Observed::Throughout(integrand), width, span)?;
    let clock = resolver.add(Formula::Clock, span)?;
    let growth = resolver.add(Formula::Binary(Binary::Multiply, slope, clock), span)?;
    let partial = resolver.add(Formula::Binary(Binary::Add, intercept, growth), span)?;
    let id = resolver.total(partial, known, width.saturating_add(1), span)?;

    let time = ResolvedFormula {
        id,
        quantity: Quantity::Duration,
        span,
    };
    if is_duration {
        return Some(time);
    }
    let unit = resolver.make(Formula::number(1.0), value.quantity, span)?;
    resolver.arithmetic(Binary::Multiply, unit, time, span)
}

impl Resolver<'_> {
    /// Builds the total of `value`, taken at each occurrence of `at`.
    fn total_at(
        &mut self,
        summary: Summary,
        at: FormulaId,
        value: FormulaId,
        extent: &Extent,
        span: Span,
    ) -> Option<FormulaId> {
        let observed = self.observed(&[(at, value)], extent.filter, span)?;
        let known = match &observed {
            &Observed::Instants { moments, value } => {
                let known = self.is_known_where(value, Some(moments), span)?;
                if summary == Summary::Sum {
                    self.unless_repeated(known, moments, span)?
                } else {
                    known
                }
            }
            Observed::Records(alternatives) => {
                let doubts = alternatives.iter().map(|&(event, value)| {
                    let &Formula::Event(name, filter) = self.model.formulas.get(event) else {
                        return None;
                    };
                    let doubt = self
                        .is_known_where(value, filter, span)
                        .and_then(|known| self.add(Formula::Not(known), span))?;
                    self.add(Formula::Event(name, Some(doubt)), span)
                });
                let doubt =
                    all(doubts).and_then(|doubts| self.join(&doubts, &Formula::Or, span))?;
                self.add(Formula::Not(doubt), span)?
            }
            Observed::Throughout(_) => unreachable!("rows are observed at records or instants"),
        };
        let partial = self.aggregate(summary, observed, extent.width, span)?;
        self.total(partial, known, extent.width, span)
    }

    /// Builds a value that is `partial` where `known` has held for the last `width`, and unknown
    /// elsewhere.
    fn total(
        &mut self,
        partial: FormulaId,
        known: FormulaId,
        width: Time,
        span: Span,
    ) -> Option<FormulaId> {
        let window = Window {
            direction: Direction::Past,
            from: 0,
            to: if width == FOREVER { width } else { width - 1 },
            hold: None,
            goal: self.add(Formula::Not(known), span)?,
        };
        let doubted = self.add(Formula::Window(window), span)?;
        let complete = self.add(Formula::Not(doubted), span)?;
        self.add(Formula::Total(partial, complete), span)
    }

    /// Returns true if what is missing from a partial aggregate could only raise it, false if it
    /// could only lower it, and `None` if it could do either.
    fn can_only_rise(&self, partial: FormulaId) -> Option<bool> {
        let formulas = &self.model.formulas;
        let counts = |value| {
            formulas.get(value).is_condition() || *formulas.get(value) == Formula::number(1.0)
        };
        let aggregate = match formulas.get(partial) {
            _ if self.lower_bounds.contains(&partial) => return Some(true),
            // It is scaled, or it is an integral's line.
            &Formula::Binary(_, first, _) => return self.can_only_rise(first),
            Formula::Aggregate(aggregate) => aggregate,
            _ => return None,
        };
        match (&aggregate.summary, &aggregate.observed) {
            (Summary::Highest | Summary::Lowest, _) => Some(aggregate.summary == Summary::Highest),
            (Summary::Sum, &Observed::Instants { value, .. }) => counts(value).then_some(true),
            (Summary::Sum, Observed::Records(rows)) => {
                rows.iter().all(|&(_, value)| counts(value)).then_some(true)
            }
            (Summary::Intercept, &Observed::Throughout(height)) => counts(height).then_some(true),
            _ => None,
        }
    }

    /// Compares a total that is bounded by its known part, so that the part may decide the result.
    /// Six commands in the first half second are more than five a second, whatever came before the
    /// run.
    ///
    /// The outer `None` says that neither side is such a total.
    pub(in crate::analysis::resolve) fn compare_by_bound(
        &mut self,
        comparison: Comparison,
        sides: [&ResolvedFormula; 2],
        span: Span,
    ) -> Option<Option<FormulaId>> {
        let (side, partial, complete, rises) =
            (0..2).find_map(|side| match *self.model.formulas.get(sides[side].id) {
                Formula::Total(partial, complete) => {
                    Some((side, partial, complete, self.can_only_rise(partial)?))
                }
                _ => None,
            })?;
        let mut bounded = sides.map(ResolvedFormula::clone);
        bounded[side].id = partial;
        let could_turn_false = rises == (side == 0);
        Some(if comparison == Comparison::Equal {
            if !could_turn_false {
                bounded.reverse();
            }
            self.equal_by_bound(sides.map(ResolvedFormula::clone), bounded, span)
        } else {
            self.order_by_bound(comparison, bounded, complete, could_turn_false, span)
        })
    }

    /// Builds the equality of `sides`, which is false already once the first of `bounded` exceeds
    /// the second.
    fn equal_by_bound(
        &mut self,
        sides: [ResolvedFormula; 2],
        bounded: [ResolvedFormula; 2],
        span: Span,
    ) -> Option<FormulaId> {
        let exact = self.compare_as_is(Comparison::Equal, sides, span)?;
        let within = self.compare_as_is(Comparison::AtMost, bounded, span)?;
        let within = self.add(Formula::Truth(within), span)?;
        self.add(Formula::And(exact, within), span)
    }

    /// Builds an inequality of the known part, which is unknown wherever the missing part could
    /// reverse it.
    fn order_by_bound(
        &mut self,
        comparison: Comparison,
        bounded: [ResolvedFormula; 2],
        complete: FormulaId,
        could_turn_false: bool,
        span: Span,
    ) -> Option<FormulaId> {
        let one = self.add(Formula::number(1.0), span)?;
        let so_far = self.compare_as_is(comparison, bounded, span)?;
        let certain = self.add(Formula::Total(one, complete), span)?;
        let formula = if could_turn_false {
            Formula::And(so_far, certain)
        } else {
            Formula::Or(so_far, self.add(Formula::Not(certain), span)?)
        };
        self.add(formula, span)
    }
}
