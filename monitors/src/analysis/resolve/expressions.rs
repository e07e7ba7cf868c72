//! Turns expressions into formulas. All operands are resolved before a failure is passed on, so
//! that each mistake is reported.

use invigil_ingest::{EventId, Span, Time, Value, format_duration};

use super::paths::split_first_instance;
use super::{Resolver, all, optional};
use crate::analysis::resolve::resolved::{Quantity, Resolved, ResolvedFormula};
use crate::model::formula::{FOREVER, Formula, FormulaId, Motion, Window};
use crate::syntax::ast::{self, Expr, ExprKind, Name};
use crate::values::arithmetic::{Comparison, Unary};

impl Resolver<'_> {
    /// Resolves any expression, to a value or a list.
    pub(super) fn meaning(&mut self, expr: &Expr) -> Option<Resolved> {
        self.deeper(expr.span, |this| match &expr.kind {
            ExprKind::Name(name) => this.indexed(name).and_then(|name| this.name(&name)),
            ExprKind::Call(name, arguments) => {
                let meaning = this.call(name, arguments, expr.span)?;
                if let Resolved::One(single) = &meaning {
                    this.note_condition(single.id, expr.span);
                }
                Some(meaning.written_at(expr.span))
            }
            ExprKind::List(items) => Some(Resolved::List(
                all(items.iter().map(|item| this.meaning(item)))?.into(),
                expr.span,
            )),
            ExprKind::Comprehension(element, loops) => {
                this.comprehension(element, loops, expr.span)
            }
            _ => this.operation(expr).map(Resolved::One),
        })
    }

    /// Resolves an expression that must be one value.
    pub(super) fn value(&mut self, expr: &Expr) -> Option<ResolvedFormula> {
        self.meaning(expr).and_then(|meaning| self.single(&meaning))
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Option<FormulaId> {
        self.value(expr)
            .and_then(|single| self.as_condition(&single))
    }

    pub(super) fn as_condition(&mut self, single: &ResolvedFormula) -> Option<FormulaId> {
        if single.quantity == Quantity::Duration {
            return self.refuse(
                single.span,
                "a duration is not a condition",
                "compare it with another",
            );
        }
        Some(self.model.formulas.as_condition(single.id))
    }

    pub(super) fn duration(&mut self, written: &Expr) -> Option<Time> {
        self.meaning(written)
            .and_then(|meaning| self.as_duration(&meaning))
    }

    pub(super) fn finite_duration(&mut self, written: &Expr) -> Option<Time> {
        self.meaning(written)
            .and_then(|meaning| self.as_finite_duration(&meaning))
    }

    /// Resolves a literal, or an expression with an operator.
    fn operation(&mut self, expr: &Expr) -> Option<ResolvedFormula> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Literal(value) => self.literal(value.clone(), Quantity::Bare, span),
            &ExprKind::Duration(duration) => self.literal(
                Value::from_integer(duration.into()),
                Quantity::Duration,
                span,
            ),
            ExprKind::Quantity(number, unit) => {
                self.literal(number.clone(), Quantity::of((**unit).clone()), span)
            }
            ExprKind::Negate(operand) => {
                let operand = self.value(operand)?;
                self.make(
                    Formula::Unary(Unary::Negate, operand.id),
                    operand.quantity,
                    span,
                )
            }
            ExprKind::Arithmetic(first, rest) => {
                let left = self.value(first);
                let operands = all(rest.iter().map(|(_, operand)| self.value(operand)))?;
                rest.iter()
                    .zip(operands)
                    .try_fold(left?, |left, ((function, written), right)| {
                        self.arithmetic(*function, left, right, first.span.to(written.span))
                    })
            }
            _ => {
                let id = self.logic(expr)?;
                self.note_condition(id, span);
                Some(ResolvedFormula {
                    id,
                    quantity: Quantity::Bare,
                    span,
                })
            }
        }
    }

    /// Records a condition that the user wrote, for the linter and the tracer.
    fn note_condition(&mut self, id: FormulaId, span: Span) {
        if !self.is_in_standard_rules(span) && self.model.formulas.get(id).is_condition() {
            self.model.conditions.entry(span).or_default().insert(id);
        }
    }

    /// Records each operand of an `and` or `or` that repeats an earlier one, for the linter.
    pub(super) fn note_repeats(&mut self, operands: impl IntoIterator<Item = (FormulaId, Span)>) {
        let mut earlier = foldhash::HashMap::default();
        for (id, span) in operands {
            let first: Span = *earlier.entry(id).or_insert(span);
            if first != span
                && !self.is_in_standard_rules(span)
                && self.quote(first) == self.quote(span)
            {
                self.model.repeats.insert(span);
            }
        }
    }

    /// Resolves an expression whose operator gives a condition.
    fn logic(&mut self, expr: &Expr) -> Option<FormulaId> {
        let span = expr.span;
        let formula = match &expr.kind {
            ExprKind::Window(window) => return self.window(window, span),
            ExprKind::Event(name, filter) => self.event(name, filter.as_deref(), span)?,
            ExprKind::Not(operand) => Formula::Not(self.condition(operand)?),
            ExprKind::Compare {
                comparison,
                negated,
                left,
                right,
            } => {
                let left = self.value(left);
                let right = self.value(right);
                let compared = self.compare(*comparison, left?, right?, span)?;
                return self.negated_if(*negated, compared, span);
            }
            ExprKind::And(operands) => return self.connective(operands, Formula::And, span),
            ExprKind::Or(operands) => return self.connective(operands, Formula::Or, span),
            ExprKind::Implies(premise, conclusion) => {
                let premise = self.condition(premise);
                let conclusion = self.condition(conclusion);
                Formula::Or(self.add(Formula::Not(premise?), span)?, conclusion?)
            }
            _ => unreachable!("the callers take every other kind"),
        };
        self.add(formula, span)
    }

    /// Resolves a chain of `and` or of `or`.
    fn connective(
        &mut self,
        operands: &[Expr],
        operator: fn(FormulaId, FormulaId) -> Formula,
        span: Span,
    ) -> Option<FormulaId> {
        let ids = all(operands.iter().map(|operand| self.condition(operand)))?;
        for operand in operands {
            if let ExprKind::Literal(value) = &operand.kind
                && !matches!(value, Value::Bool(_))
            {
                self.model.lone_values.insert(operand.span);
            }
        }
        let spans = operands.iter().map(|operand| operand.span);
        self.note_repeats(ids.iter().copied().zip(spans));
        self.join(&ids, &operator, span)
    }

    /// Compares two values. If one is an incomplete aggregate, what is known of it may still decide
    /// the comparison.
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        left: ResolvedFormula,
        right: ResolvedFormula,
        span: Span,
    ) -> Option<FormulaId> {
        if let Some(decided) = self.compare_by_bound(comparison, [&left, &right], span) {
            return decided;
        }
        self.compare_as_is(comparison, [left, right], span)
    }

    /// Compares two values in a common unit.
    pub(super) fn compare_as_is(
        &mut self,
        comparison: Comparison,
        sides: [ResolvedFormula; 2],
        span: Span,
    ) -> Option<FormulaId> {
        self.refuse_mixed_scales(&sides, span)?;
        let (ids, quantity) = self.unify(&sides)?;
        // A margin is in seconds. A comparison that moves with the clock stays in nanoseconds, so
        // that the instant at which it turns is exact.
        if quantity == Quantity::Duration
            && ids
                .iter()
                .all(|&id| self.model.formulas.attributes(id).motion == Motion::Steady)
        {
            return self.compare_in_seconds(comparison, [ids[0], ids[1]], span);
        }
        let compared = self.add(Formula::Compare(comparison, ids[0], ids[1]), span)?;
        if quantity == Quantity::Duration {
            self.model.moving_comparisons.insert(compared);
        }
        Some(compared)
    }

    fn compare_in_seconds(
        &mut self,
        comparison: Comparison,
        durations: [FormulaId; 2],
        span: Span,
    ) -> Option<FormulaId> {
        let ids = all(self.as_difference(durations, span)?.map(|id| {
            let duration = ResolvedFormula {
                id,
                quantity: Quantity::Duration,
                span,
            };
            Some(self.in_seconds(duration)?.id)
        }))?;
        self.add(Formula::Compare(comparison, ids[0], ids[1]), span)
    }

    /// Returns the condition as it is at the last instant. The clock has stopped then, so its
    /// durations get margins.
    pub(super) fn at_the_end(&mut self, condition: FormulaId, span: Span) -> Option<FormulaId> {
        let mut replacements = Vec::new();
        for (id, _) in self
            .model
            .formulas
            .parts_within([condition], Formula::is_pointwise)
        {
            if let &Formula::Compare(comparison, left, right) = self.model.formulas.get(id)
                && self.model.moving_comparisons.contains(&id)
            {
                replacements.push((
                    id,
                    self.compare_in_seconds(comparison, [left, right], span)?,
                ));
            }
        }
        let in_seconds = self.model.formulas.substitute(condition, &replacements);
        Some(self.model.formulas.pin(in_seconds, Formula::FinalClock))
    }

    /// Joins formulas into a balanced tree, so that a long list is not a deep formula. It returns
    /// `None` for an empty list, and reports nothing then.
    pub(super) fn join(
        &mut self,
        ids: &[FormulaId],
        operator: &dyn Fn(FormulaId, FormulaId) -> Formula,
        span: Span,
    ) -> Option<FormulaId> {
        if ids.len() < 2 {
            return ids.first().copied();
        }
        let (left, right) = ids.split_at(ids.len().div_ceil(2));
        let formula = operator(
            self.join(left, operator, span)?,
            self.join(right, operator, span)?,
        );
        self.add(formula, span)
    }

    pub(super) fn negated_if(
        &mut self,
        negated: bool,
        id: FormulaId,
        span: Span,
    ) -> Option<FormulaId> {
        if negated {
            self.add(Formula::Not(id), span)
        } else {
            Some(id)
        }
    }

    /// Refuses to go on inside a filter, which cannot look at other instants or records.
    pub(super) fn outside_filter(&mut self, span: Span) -> Option<()> {
        if self.place.sees_one_record {
            return self.refuse(
                span,
                "a filter sees only one record",
                "move this out of the filter, and join the two with `and`",
            );
        }
        Some(())
    }

    fn event(&mut self, name: &Name, filter: Option<&Expr>, span: Span) -> Option<Formula> {
        self.outside_filter(span)?;
        let name = self.indexed(name)?;
        let (event, given) = self.named_event(&name);
        self.place.filter = Some(event);
        self.place.sees_one_record = true;
        let written = optional(filter, |filter| self.condition(filter));
        self.place.filter = None;
        self.place.sees_one_record = false;

        let filter = self.both_filters(given, written?, span)?;
        Some(Formula::Event(event, filter))
    }

    /// Returns the conjunction of two filters, either of which may be absent.
    pub(super) fn both_filters(
        &mut self,
        first: Option<FormulaId>,
        second: Option<FormulaId>,
        span: Span,
    ) -> Option<Option<FormulaId>> {
        match (first, second) {
            (Some(first), Some(second)) => self.add(Formula::And(first, second), span).map(Some),
            _ => Some(first.or(second)),
        }
    }

    /// Looks up an event's name. A parameter may stand for the event, and bring a filter with it.
    fn named_event(&mut self, name: &Name) -> (EventId, Option<FormulaId>) {
        if let Some(Resolved::One(local)) = self.local(&name.text)
            && let &Formula::Event(event, filter) = self.model.formulas.get(local.id)
        {
            return (event, filter);
        }
        let event = self.model.catalog.want_event(&name.text);
        if let Some((topic, "")) = split_first_instance(&name.text) {
            self.model.catalog.want_first_instance(event, topic);
        }
        self.model.fields.resize(
            self.model.fields.len().max(event.index() + 1),
            Default::default(),
        );
        (event, None)
    }

    /// Resolves a temporal operator. `always P` becomes `not eventually not P`, and likewise in the
    /// past.
    fn window(&mut self, window: &ast::Window, span: Span) -> Option<FormulaId> {
        self.outside_filter(span)?;
        let bounds = match &window.bounds {
            Some((lower, upper)) => self.window_bounds(lower, upper),
            None => Some((0, FOREVER)),
        };
        let hold = optional(window.hold.as_ref(), |hold| self.condition(hold));
        let goal = self.condition(&window.operand)?;
        let hold = hold?;
        let (from, to) = bounds?;

        let goal = self.negated_if(window.every, goal, window.operand.span)?;
        let some = Window {
            direction: window.direction,
            from,
            to,
            hold,
            goal,
        };
        let some = self.add(Formula::Window(some), span)?;
        self.negated_if(window.every, some, span)
    }

    fn window_bounds(&mut self, lower: &Expr, upper: &Expr) -> Option<(Time, Time)> {
        let (from, to) = self.finite_duration(lower).zip(self.duration(upper))?;
        if from > to {
            let remedy = format!("write [{}, {}]", format_duration(to), format_duration(from));
            return self.refuse(
                lower.span.to(upper.span),
                "the lower bound is above the upper one",
                remedy,
            );
        }
        Some((from, to))
    }
}
