//! Turns expressions into formulas. Operands are all resolved before any failure is passed on, to report each mistake.

use invigil_ingest::{format_duration, nearest_name};

use super::Resolver;
use crate::arithmetic::{Binary, Unary};
use crate::formula::{FOREVER, Formula, FormulaId, Literal, Window};
use crate::limits::MAX_DEPTH;
use crate::mistake::Span;
use crate::syntax::ast::{self, Expr, ExprKind, Name};

const FUNCTIONS: [&str; 7] = ["abs", "sqrt", "min", "max", "rise", "fall", "has"];

impl Resolver<'_> {
    pub(super) fn add(&mut self, formula: Formula, span: Span) -> Option<FormulaId> {
        let id = self.model.formulas.add(formula, span);
        if self.model.formulas.facts(id).depth > MAX_DEPTH { self.too_deep(span) } else { Some(id) }
    }

    fn too_deep<T>(&mut self, span: Span) -> Option<T> {
        self.refuse(
            span,
            format!("this is more than {MAX_DEPTH} operators and names deep"),
            "group its parts, or split the check",
        )
    }

    pub(super) fn deeper<T>(&mut self, span: Span, resolve: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth > MAX_DEPTH {
            return self.too_deep(span);
        }
        self.depth += 1;
        let resolved = resolve(self);
        self.depth -= 1;
        resolved
    }

    pub(super) fn misplaced_duration<T>(&mut self, span: Span) -> Option<T> {
        let remedy =
            "durations go in a window's bounds and after `within`, `for`, `warmup` and `cooldown`; here, write a plain number";
        self.refuse(span, "a duration is not a value", remedy)
    }

    pub(super) fn expression(&mut self, expr: &Expr) -> Option<FormulaId> {
        self.deeper(expr.span, |this| this.expression_within_limit(expr))
    }

    fn expression_within_limit(&mut self, expr: &Expr) -> Option<FormulaId> {
        let span = expr.span;
        let formula = match &expr.kind {
            ExprKind::Literal(value) => Formula::Literal(Literal(value.clone())),
            ExprKind::Duration(_) => return self.misplaced_duration(span),
            ExprKind::Name(name) => return self.name(name),
            ExprKind::Call(name, arguments) => return self.call(name, arguments, span),
            ExprKind::Window(window) => return self.window(window, span),
            ExprKind::Event(name, filter) => self.event(name, filter.as_deref(), span)?,
            ExprKind::Negate(operand) => Formula::Unary(Unary::Negate, self.expression(operand)?),
            ExprKind::Not(operand) => Formula::Not(self.expression(operand)?),
            ExprKind::Arithmetic(first, rest) => {
                let operands = self.each([&**first].into_iter().chain(rest.iter().map(|(_, operand)| operand)))?;
                return rest.iter().zip(&operands[1..]).try_fold(operands[0], |left, ((operator, written), &right)| {
                    self.add(Formula::Binary(*operator, left, right), first.span.to(written.span))
                });
            }
            ExprKind::Compare { comparison, negated, left, right } => {
                let (left, right) = (self.expression(left), self.expression(right));
                let compared = self.add(Formula::Compare(*comparison, left?, right?), span)?;
                return self.negated_if(*negated, compared, span);
            }
            ExprKind::And(operands) => return self.each(operands).and_then(|ids| self.join(&ids, &Formula::And, span)),
            ExprKind::Or(operands) => return self.each(operands).and_then(|ids| self.join(&ids, &Formula::Or, span)),
            ExprKind::Implies(premise, conclusion) => {
                let (premise, conclusion) = (self.expression(premise), self.expression(conclusion));
                Formula::Or(self.add(Formula::Not(premise?), span)?, conclusion?)
            }
        };
        self.add(formula, span)
    }

    pub(super) fn each<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Vec<FormulaId>> {
        exprs.into_iter().map(|expr| self.expression(expr)).collect::<Vec<_>>().into_iter().collect()
    }

    /// A balanced tree, so that a long list is not a deep formula.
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
        let formula = operator(self.join(left, operator, span)?, self.join(right, operator, span)?);
        self.add(formula, span)
    }

    fn negated_if(&mut self, negated: bool, id: FormulaId, span: Span) -> Option<FormulaId> {
        if negated { self.add(Formula::Not(id), span) } else { Some(id) }
    }

    fn outside_filter(&mut self, span: Span) -> Option<()> {
        match self.scope.filter {
            None => Some(()),
            Some(_) => {
                self.refuse(span, "a filter sees only one record", "move this out of the filter, and join the two with `and`")
            }
        }
    }

    fn event(&mut self, name: &Name, filter: Option<&Expr>, span: Span) -> Option<Formula> {
        self.outside_filter(span)?;
        let event = self.model.catalog.want_event(&name.text);
        self.model.fields.resize(self.model.fields.len().max(event.index() + 1), Default::default());
        self.scope.filter = Some(event);
        let filter = filter.map(|filter| self.expression(filter));
        self.scope.filter = None;
        Some(Formula::Event(event, filter.map_or(Some(None), |resolved| resolved.map(Some))?))
    }

    fn window(&mut self, window: &ast::Window, span: Span) -> Option<FormulaId> {
        self.outside_filter(span)?;
        let bounds = window.bounds.as_ref().map_or(Some((0, FOREVER)), |(lower, upper)| {
            let (from, to) = self.finite_duration(lower).zip(self.duration(upper))?;
            if from > to {
                let remedy = format!("write [{}, {}]", format_duration(to), format_duration(from));
                return self.refuse(lower.span.to(upper.span), "the lower bound is above the upper one", remedy);
            }
            Some((from, to))
        });
        let operands = self.each(window.hold.iter().chain([&window.operand]))?;
        let ((from, to), (&goal, hold)) = (bounds?, operands.split_last()?);
        let goal = self.negated_if(window.every, goal, window.operand.span)?;
        let some =
            self.add(Formula::Window(Window { direction: window.direction, from, to, hold: hold.first().copied(), goal }), span)?;
        self.negated_if(window.every, some, span)
    }

    fn call(&mut self, name: &Name, arguments: &[Expr], span: Span) -> Option<FormulaId> {
        let function = name.text.as_str();
        if !FUNCTIONS.contains(&function) {
            let operators = ["not", "always", "eventually", "historically", "once"];
            let remedy = match nearest_name(function, FUNCTIONS.into_iter().chain(operators)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the functions are {}; an event starts with `@`", FUNCTIONS.join(", ")),
            };
            return self.refuse(name.span, format!("there is no function `{function}`"), remedy);
        }
        let formula = match (function, arguments) {
            ("abs", [operand]) => Formula::Unary(Unary::Abs, self.expression(operand)?),
            ("sqrt", [operand]) => Formula::Unary(Unary::Sqrt, self.expression(operand)?),
            ("has", [operand]) => Formula::Has(self.testable(operand)?),
            ("rise" | "fall", [operand]) => {
                self.outside_filter(span)?;
                let operand = self.expression(operand)?;
                Formula::Rise(self.negated_if(function == "fall", operand, span)?)
            }
            ("min" | "max", [_, _, ..]) => {
                let (operands, operator) = (self.each(arguments)?, if function == "min" { Binary::Min } else { Binary::Max });
                return self.join(&operands, &|left, right| Formula::Binary(operator, left, right), span);
            }
            ("min" | "max", _) => {
                return self.refuse(
                    span,
                    format!("`{function}` takes two or more arguments"),
                    format!("write `{function}(a, b)`"),
                );
            }
            _ => return self.refuse(span, format!("`{function}` takes one argument"), format!("write `{function}(x)`")),
        };
        self.add(formula, span)
    }

    /// The operand of `has`.
    fn testable(&mut self, operand: &Expr) -> Option<FormulaId> {
        match (&operand.kind, self.scope.filter) {
            (ExprKind::Name(name), _) if self.scope.all_bound.contains(name.split().0) => self.capture(name),
            (ExprKind::Name(name), Some(event)) => self.field(event, name),
            _ => self.refuse(operand.span, "`has` tests for a field of a record", "use it in a filter, as in `@Log(has(code))`"),
        }
    }
}
