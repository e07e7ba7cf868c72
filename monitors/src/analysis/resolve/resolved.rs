//! What an expression resolves to: a formula with its unit, a name that is not yet read, or a list.

use std::rc::Rc;

use invigil_ingest::{Span, Time, Value};

use super::comprehensions::Comprehension;
use super::paths::Path;
use super::{Resolver, all};
use crate::limits::MAX_DURATION;
use crate::model::formula::{FOREVER, Formula, FormulaId, Literal};
use crate::values::unit::Unit;

/// The result of resolving an expression.
#[derive(Clone)]
pub(super) enum Resolved {
    One(ResolvedFormula),
    Path(Rc<Path>),
    /// A list whose items are known when the rules are read.
    List(Rc<[Resolved]>, Span),
    Comprehension(Rc<Comprehension>),
}

/// One formula, with its unit and the place where it was written.
#[derive(Clone)]
pub(super) struct ResolvedFormula {
    pub id: FormulaId,
    pub quantity: Quantity,
    pub span: Span,
}

/// What is known of a value's unit.
#[derive(Clone, PartialEq)]
pub(super) enum Quantity {
    /// The value is a number without a unit, text or a condition. It takes the unit of whatever it
    /// meets.
    Bare,
    /// The value comes from a signal whose unit nobody has declared.
    Undeclared,
    /// The value is a duration in whole nanoseconds, so that it is exact.
    Duration,
    Known(Rc<Unit>, Scale),
}

/// Whether a temperature is absolute or a difference: 5degC is 41degF as the one, and 9degF as the
/// other. For other units this does not matter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Reading,
    Difference,
    Unclear,
}

impl Quantity {
    pub fn of(unit: Unit) -> Quantity {
        Quantity::Known(unit.into(), Scale::Unclear)
    }

    /// Returns the type of a number that is known to have no dimension.
    pub fn plain() -> Quantity {
        Quantity::of(Unit::one())
    }

    pub fn unit(&self) -> Option<Rc<Unit>> {
        match self {
            Quantity::Known(unit, _) => Some(unit.clone()),
            Quantity::Duration => Some(Unit::nanosecond().into()),
            Quantity::Bare | Quantity::Undeclared => None,
        }
    }

    pub fn scale(&self) -> Scale {
        if let &Quantity::Known(_, scale) = self {
            scale
        } else {
            Scale::Unclear
        }
    }

    pub fn with_scale(self, scale: Scale) -> Quantity {
        if let Quantity::Known(unit, _) = self {
            Quantity::Known(unit, scale)
        } else {
            self
        }
    }
}

impl Resolved {
    pub fn span(&self) -> Span {
        match self {
            Resolved::One(single) => single.span,
            Resolved::List(_, span) => *span,
            Resolved::Path(path) => path.span,
            Resolved::Comprehension(list) => list.span,
        }
    }

    pub fn written_at(self, span: Span) -> Resolved {
        match self {
            Resolved::One(single) => Resolved::One(ResolvedFormula { span, ..single }),
            Resolved::List(items, _) => Resolved::List(items, span),
            Resolved::Path(path) => Resolved::Path(
                Path {
                    span,
                    ..Rc::unwrap_or_clone(path)
                }
                .into(),
            ),
            Resolved::Comprehension(list) => Resolved::Comprehension(
                Comprehension {
                    span,
                    ..Rc::unwrap_or_clone(list)
                }
                .into(),
            ),
        }
    }
}

impl Resolver<'_> {
    /// Interns a formula, and returns it with its unit.
    pub(super) fn make(
        &mut self,
        formula: Formula,
        quantity: Quantity,
        span: Span,
    ) -> Option<ResolvedFormula> {
        Some(ResolvedFormula {
            id: self.add(formula, span)?,
            quantity,
            span,
        })
    }

    pub(super) fn literal(
        &mut self,
        value: Value,
        quantity: Quantity,
        span: Span,
    ) -> Option<ResolvedFormula> {
        self.make(Formula::Literal(Literal(value)), quantity, span)
    }

    /// Requires one value, and not a list.
    pub(super) fn single(&mut self, meaning: &Resolved) -> Option<ResolvedFormula> {
        match meaning {
            Resolved::One(single) => Some(single.clone()),
            Resolved::Path(path) => self.read(path),
            Resolved::List(..) | Resolved::Comprehension(_) => self.refuse(
                meaning.span(),
                "this is a list, where one value is needed",
                "use `any`, `all`, `one_of` or a `for` on it",
            ),
        }
    }

    /// Requires a list, and returns its items.
    pub(super) fn items(&mut self, meaning: &Resolved) -> Option<Rc<[Resolved]>> {
        match meaning {
            Resolved::List(items, span) => self.spend(items.len(), *span).map(|()| items.clone()),
            Resolved::Comprehension(list) => self.refuse(
                list.span,
                "the items of this list depend on the run",
                "write a list of fixed length; to judge each element of an array, use `all` or \
                 `per`",
            ),
            _ => self.refuse(
                meaning.span(),
                "a list is needed here",
                "write one, as in `[a, b, c]`",
            ),
        }
    }

    /// Requires a list of single values.
    pub(super) fn singles(&mut self, meaning: &Resolved) -> Option<Vec<ResolvedFormula>> {
        let items = self.items(meaning)?;
        all(items.iter().map(|item| self.single(item)))
    }

    /// Requires a table with at least one row, and returns its two columns.
    pub(super) fn table(
        &mut self,
        meaning: &Resolved,
    ) -> Option<(Vec<ResolvedFormula>, Vec<ResolvedFormula>)> {
        const REMEDY: &str = "a table reads `[a: 1, b: 2]`";
        let items = self.items(meaning)?;
        if items.is_empty() {
            return self.refuse(meaning.span(), "this table is empty", REMEDY);
        }
        let rows = items.iter().map(|item| match item {
            Resolved::List(pair, _) if pair.len() == 2 => {
                self.single(&pair[0]).zip(self.single(&pair[1]))
            }
            other => self.refuse(other.span(), "this is not a pair", REMEDY),
        });
        Some(all(rows)?.into_iter().unzip())
    }

    /// Requires a constant, and returns its value.
    pub(super) fn constant(&mut self, single: &ResolvedFormula) -> Option<Value> {
        let value = self.model.formulas.literal(single.id).cloned();
        value.or_else(|| {
            self.refuse(
                single.span,
                "this must be a constant",
                "write the value, or name a `const`",
            )
        })
    }

    pub(super) fn constant_number(&mut self, single: &ResolvedFormula) -> Option<f64> {
        let number = self
            .constant(single)?
            .to_f64()
            .filter(|number| number.is_finite());
        number.or_else(|| self.refuse(single.span, "this must be a finite number", "write one"))
    }

    /// Requires a constant duration, and returns it in nanoseconds. `inf` gives [`FOREVER`].
    pub(super) fn as_duration(&mut self, meaning: &Resolved) -> Option<Time> {
        let single = self.single(meaning)?;
        let span = single.span;
        let is_time = single
            .quantity
            .unit()
            .is_some_and(|unit| unit.measures_like(&Unit::second()));
        let id = if is_time {
            self.convert(&single, &Unit::nanosecond())?
        } else {
            single.id
        };

        match (self.model.formulas.literal(id).cloned(), single.quantity) {
            (Some(Value::Number(f64::INFINITY)), _) => Some(FOREVER),
            (Some(value), _) if is_time => {
                let duration = to_duration(&value);
                duration.or_else(|| {
                    self.refuse(
                        span,
                        "a duration must lie between 0 and 20000d",
                        "for no limit, write `inf`",
                    )
                })
            }
            (Some(Value::Number(0.0)), Quantity::Bare) => Some(0),
            (Some(Value::Number(number)), Quantity::Bare) => self.refuse(
                span,
                "this duration has no unit",
                format!("add one, as in `{number}s` or `{number}ms`"),
            ),
            (None, _) if matches!(self.model.formulas.get(id), Formula::Signal(_)) => {
                let name = self.quote(span);
                let remedy = format!("write one such as `2s`, or declare `const {name} = 2s`");
                self.refuse(span, format!("`{name}` is not a duration"), remedy)
            }
            _ => self.refuse(
                span,
                "this is not a fixed duration",
                "write one such as `2s`",
            ),
        }
    }

    pub(super) fn as_finite_duration(&mut self, meaning: &Resolved) -> Option<Time> {
        match self.as_duration(meaning)? {
            FOREVER => self.refuse(
                meaning.span(),
                "this cannot be `inf`",
                "write a duration such as `2s`",
            ),
            duration => Some(duration),
        }
    }
}

/// Rounds a number of nanoseconds to a duration, or returns `None` if it is out of range.
fn to_duration(nanoseconds: &Value) -> Option<Time> {
    let whole = match nanoseconds.to_integer() {
        Some(whole) => whole,
        None => nanoseconds
            .to_f64()
            .filter(|number| !number.is_nan())?
            .round() as i128,
    };
    Time::try_from(whole)
        .ok()
        .filter(|duration| (0..=MAX_DURATION).contains(duration))
}
