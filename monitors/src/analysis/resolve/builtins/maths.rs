//! The functions of numbers, and what they do to units.

use super::{Builtin, Call, builtin, lists};
use crate::analysis::resolve::resolved::{Quantity, Resolved, ResolvedFormula};
use crate::analysis::resolve::{Resolver, all};
use crate::model::formula::Formula;
use crate::values::arithmetic::{Binary, Unary};
use crate::values::unit::Unit;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("abs x", |resolver, call| {
        in_its_unit(resolver, call, Unary::Abs)
    }),
    builtin("floor x", |resolver, call| {
        in_its_unit(resolver, call, Unary::Floor)
    }),
    builtin("ceil x", |resolver, call| {
        in_its_unit(resolver, call, Unary::Ceil)
    }),
    builtin("round x", |resolver, call| {
        in_its_unit(resolver, call, Unary::Round)
    }),
    builtin("sign x", |resolver, call| {
        let operand = call.single(0, resolver)?;
        resolver.make(
            Formula::Unary(Unary::Sign, operand.id),
            Quantity::plain(),
            call.span,
        )
    }),
    builtin("exp x", |resolver, call| {
        from_unit(resolver, call, Unary::Exp, Unit::one(), None)
    }),
    builtin("ln x", |resolver, call| {
        from_unit(resolver, call, Unary::Ln, Unit::one(), None)
    }),
    builtin("log10 x", |resolver, call| {
        from_unit(resolver, call, Unary::Log10, Unit::one(), None)
    }),
    builtin("sin angle", |resolver, call| {
        from_unit(resolver, call, Unary::Sin, Unit::radian(), None)
    }),
    builtin("cos angle", |resolver, call| {
        from_unit(resolver, call, Unary::Cos, Unit::radian(), None)
    }),
    builtin("tan angle", |resolver, call| {
        from_unit(resolver, call, Unary::Tan, Unit::radian(), None)
    }),
    builtin("asin x", |resolver, call| {
        from_unit(
            resolver,
            call,
            Unary::Asin,
            Unit::one(),
            Some(Unit::computed_angle()),
        )
    }),
    builtin("acos x", |resolver, call| {
        from_unit(
            resolver,
            call,
            Unary::Acos,
            Unit::one(),
            Some(Unit::computed_angle()),
        )
    }),
    builtin("atan x", |resolver, call| {
        from_unit(
            resolver,
            call,
            Unary::Atan,
            Unit::one(),
            Some(Unit::computed_angle()),
        )
    }),
    builtin("atan2 y x", |resolver, call| {
        of_like_values(resolver, call, Binary::Atan2, Unit::computed_angle())
    }),
    builtin("ratio part whole", |resolver, call| {
        of_like_values(resolver, call, Binary::Divide, Unit::one())
    }),
    builtin("sqrt x", square_root),
    builtin("pow x exponent", power),
    builtin("min …", |resolver, call| {
        extreme(resolver, call, Binary::Min)
    }),
    builtin("max …", |resolver, call| {
        extreme(resolver, call, Binary::Max)
    }),
    builtin("dot a b", dot),
    builtin("is_nan x", is_nan),
    builtin("bits x lowest count?", bits),
];

/// Resolves a function whose result has the unit of its operand.
fn in_its_unit(resolver: &mut Resolver, call: &Call, function: Unary) -> Option<ResolvedFormula> {
    let mut operand = call.single(0, resolver)?;
    if function == Unary::Abs
        && matches!(
            resolver.model.formulas.get(operand.id),
            Formula::Compare(..) | Formula::Not(_)
        )
    {
        return resolver.refuse(
            call.span,
            "`abs` is given a condition",
            "close its parenthesis before the comparison",
        );
    } else if function != Unary::Abs {
        operand = resolver.in_seconds(operand)?;
    }
    resolver.make(
        Formula::Unary(function, operand.id),
        operand.quantity,
        call.span,
    )
}

/// Resolves a function that takes its operand in the unit `takes`. Its result is in `gives`, or
/// else a plain number.
fn from_unit(
    resolver: &mut Resolver,
    call: &Call,
    function: Unary,
    takes: Unit,
    gives: Option<Unit>,
) -> Option<ResolvedFormula> {
    let operand = call.single(0, resolver)?;
    let (id, quantity) = match operand.quantity.unit() {
        Some(unit) if unit.is_plain() => (resolver.unscaled(operand)?.id, Quantity::plain()),
        Some(_) => (
            resolver.declare_unit(operand, &takes)?.id,
            Quantity::plain(),
        ),
        None if operand.quantity == Quantity::Bare => (operand.id, Quantity::Bare),
        None => {
            let terms = resolver
                .model
                .formulas
                .parts_within([operand.id], |part| matches!(part, Formula::Binary(..)));
            if terms
                .iter()
                .any(|(term, _)| resolver.lost_angles.contains(term))
            {
                let message = "an angle in this is not in radians, and is combined with a value \
                    that has no declared unit";
                return resolver.refuse(
                    operand.span,
                    message,
                    "declare that unit; for a plain number it is `signal k in 1`",
                );
            }
            (operand.id, Quantity::plain())
        }
    };
    resolver.make(
        Formula::Unary(function, id),
        gives.map_or(quantity, Quantity::of),
        call.span,
    )
}

/// Resolves a function of two values that must have the same dimension.
fn of_like_values(
    resolver: &mut Resolver,
    call: &Call,
    function: Binary,
    gives: Unit,
) -> Option<ResolvedFormula> {
    let operands = all([0, 1].map(|index| call.single(index, resolver)))?;
    all(operands
        .iter()
        .map(|operand| resolver.refuse_offset_reading(operand)))?;
    let (ids, _) = resolver.unify(&operands)?;
    resolver.make(
        Formula::Binary(function, ids[0], ids[1]),
        Quantity::of(gives),
        call.span,
    )
}

fn square_root(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let operand = call
        .single(0, resolver)
        .and_then(|operand| resolver.unscaled(operand))?;
    let quantity = match operand
        .quantity
        .unit()
        .map(|unit| unit.square_root().ok_or(unit))
    {
        Some(Ok(root)) => Quantity::of(root),
        Some(Err(unit)) => {
            return resolver.refuse(
                call.span,
                format!("{unit} has no square root"),
                "divide by the unit first",
            );
        }
        None => operand.quantity,
    };
    resolver.make(Formula::Unary(Unary::Sqrt, operand.id), quantity, call.span)
}

fn power(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let base = call
        .single(0, resolver)
        .and_then(|base| resolver.unscaled(base))
        .and_then(|base| resolver.in_seconds(base))?;
    let exponent = call
        .single(1, resolver)
        .and_then(|exponent| resolver.declare_unit(exponent, &Unit::one()))?;
    let whole = resolver
        .model
        .formulas
        .literal(exponent.id)
        .and_then(|value| i8::try_from(value.to_integer()?).ok());
    let quantity = match (base.quantity.unit().filter(|unit| !unit.is_plain()), whole) {
        (None, None)
            if base.quantity == Quantity::Bare
                && resolver.model.formulas.attributes(exponent.id).reads_run =>
        {
            Quantity::plain()
        }
        (None, _) => base.quantity,
        (Some(unit), Some(whole)) => {
            Quantity::of(resolver.power_of(&Unit::one(), &unit, whole, call.span)?)
        }
        (Some(_), None) => {
            return resolver.refuse(
                exponent.span,
                "a value with a unit takes a whole, constant exponent",
                "divide by the unit first",
            );
        }
    };
    resolver.make(
        Formula::Binary(Binary::Power, base.id, exponent.id),
        quantity,
        call.span,
    )
}

/// Resolves `min` or `max`, of several arguments or of one list.
fn extreme(resolver: &mut Resolver, call: &Call, function: Binary) -> Option<ResolvedFormula> {
    let operands = match &call.given[..] {
        [Some(list)] if !matches!(list, Resolved::One(_)) || resolver.as_path(list).is_some() => {
            let items = resolver.open(list)?;
            return lists::fold_items(resolver, call, function, &items, |resolver, item| {
                resolver.single(item)
            });
        }
        [_, _, ..] => all((0..call.given.len()).map(|index| call.single(index, resolver)))?,
        _ => {
            let name = call.name;
            let over_time = if function == Binary::Min {
                "lowest"
            } else {
                "highest"
            };
            let remedy = format!("write `{name}(a, b)`; over time, it is `{over_time}(x)`");
            return resolver.refuse(
                call.span,
                format!("`{name}` takes two or more arguments, or a list"),
                remedy,
            );
        }
    };
    fold(resolver, call, function, &operands)
}

/// Converts the operands to one unit, and combines them all with `function`.
pub(super) fn fold(
    resolver: &mut Resolver,
    call: &Call,
    function: Binary,
    operands: &[ResolvedFormula],
) -> Option<ResolvedFormula> {
    if operands.is_empty() {
        return resolver.refuse(call.span, "this list is empty", "give it an item");
    }
    let (ids, quantity) = resolver.unify(operands)?;
    let id = resolver.join(
        &ids,
        &|left, right| Formula::Binary(function, left, right),
        call.span,
    )?;
    Some(ResolvedFormula {
        id,
        quantity,
        span: call.span,
    })
}

fn dot(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let pairs = lists::zip(resolver, &[call.required(0), call.required(1)], call.span)?;
    let pairs = resolver.open(&pairs)?;
    lists::fold_items(resolver, call, Binary::Add, &pairs, |resolver, pair| {
        let mut factors = resolver.singles(pair)?.into_iter();
        resolver.arithmetic(
            Binary::Multiply,
            factors.next()?,
            factors.next()?,
            call.span,
        )
    })
}

fn is_nan(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let operand = call.single(0, resolver)?;
    if !matches!(
        resolver.model.formulas.get(operand.id),
        Formula::Signal(_) | Formula::Field(_) | Formula::Capture(_) | Formula::Element(..)
    ) {
        let remedy = "give it a signal, a field or an element, as the log has it";
        return resolver.refuse(
            operand.span,
            "`is_nan` tests what was logged, and this is computed",
            remedy,
        );
    }
    resolver.model.tests_for_nan = true;
    let test = resolver.add(Formula::Unary(Unary::IsNan, operand.id), call.span)?;
    resolver.make(Formula::Truth(test), Quantity::Bare, call.span)
}

fn bits(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let operand = call.single(0, resolver)?;
    let mut number = |call: &Call, index| {
        call.single(index, resolver)
            .and_then(|single| resolver.constant_number(&single))
    };
    let lowest = number(call, 1)?;
    let count = call.optional(2, number)?.unwrap_or(1.0);
    if lowest.fract() != 0.0
        || count.fract() != 0.0
        || lowest < 0.0
        || count < 1.0
        || lowest + count > 64.0
    {
        return resolver.refuse(
            call.span,
            "these are not bits 0 to 63",
            "`bits(x, 4, 2)` reads bits 4 and 5; bit 0 is the lowest",
        );
    }

    let function = Unary::Bits {
        lowest: lowest as u8,
        count: count as u8,
    };
    resolver.make(
        Formula::Unary(function, operand.id),
        Quantity::plain(),
        call.span,
    )
}
