//! Works out which form a check has, and whether its clauses fit that form.

use std::mem;

use invigil_ingest::Time;

use super::{Binding, Resolver, Scope};
use crate::formula::{Direction, FOREVER, Formula, Window};
use crate::model::{Check, Form, Instant, Pattern, Step, StepKind, Written};
use crate::syntax::ast::{self, Clause, ClauseKind, Expr, Grace};

impl Resolver<'_> {
    /// The warm-up and the cool-down, where they are given.
    pub(super) fn graces<'g>(&mut self, graces: impl IntoIterator<Item = &'g Grace>) -> [Option<Time>; 2] {
        let mut durations = [None; 2];
        for grace in graces {
            let duration = self.finite_duration(&grace.duration).unwrap_or(0);
            if durations[usize::from(!grace.at_start)].replace(duration).is_some() {
                self.refuse::<()>(grace.word, "this is given twice", "keep one");
            }
        }
        durations
    }

    pub(super) fn check(&mut self, check: &ast::Check, defaults: [Option<Time>; 2]) -> Option<Check> {
        let all_bound = check.clauses.iter().filter_map(|clause| Some(clause.binding.as_ref()?.text.clone())).collect();
        self.scope = Scope { all_bound, ..Scope::default() };
        let [warmup, cooldown] = self.graces(&check.graces);
        if !check.is_whole || self.check_shape(check).is_none() {
            self.scope.all_bound.clear();
            self.each(check.clauses.iter().map(|clause| &clause.subject));
            return None;
        }
        let (first, rest) = check.clauses.split_first()?;
        let form = match first.kind {
            ClauseKind::On => Form::On(self.pattern(first, rest)?),
            ClauseKind::Initially => Form::Instant { at: Instant::Initially, formula: self.written(&first.subject)? },
            ClauseKind::Finally => Form::Instant { at: Instant::Finally, formula: self.written(&first.subject)? },
            ClauseKind::Goal => {
                let Written { id: goal, span } = self.written(&first.subject)?;
                let id = self.add(
                    Formula::Window(Window { direction: Direction::Future, from: 0, to: FOREVER, hold: None, goal }),
                    span,
                )?;
                Form::Instant { at: Instant::Goal, formula: Written { id, span } }
            }
            _ => self.when(check)?,
        };
        let uses = mem::take(&mut self.scope.uses);
        Some(Check {
            name: check.name.text.clone(),
            description: check.description.clone(),
            span: check.name.span,
            warmup: warmup.or(defaults[0]).unwrap_or(0),
            cooldown: cooldown.or(defaults[1]).unwrap_or(0),
            form,
            shadowed: uses.shadowed.into_iter().collect(),
            fields: uses.read.into_iter().collect(),
        })
    }

    fn check_shape(&mut self, check: &ast::Check) -> Option<()> {
        use ClauseKind::{Assert, Expect, Finally, Forbid, Goal, Initially, On, When};
        let first = check.clauses.first().map(|clause| clause.kind);
        let before = self.mistakes.len();
        for (index, clause) in check.clauses.iter().enumerate() {
            let previous = index.checked_sub(1).map(|previous| check.clauses[previous].kind);
            let (message, remedy) = match (first?, previous, clause.kind) {
                (On, Some(Forbid), _) => ("`forbid` must be the last step", "move this before it, or into a check of its own"),
                (Expect | Forbid, None, _) | (When | Assert, _, Expect | Forbid) => {
                    ("this step has no trigger", "start the check with `on`, as in `on @Command`")
                }
                (_, None, _) | (On, _, Assert | Expect | Forbid) | (When | Assert, _, Assert) | (Expect | Forbid, ..) => continue,
                (When, _, When) => ("a check has only one `when`", "join the conditions with `and`"),
                (Assert, _, When | On) => ("this must come first in the check", "move it above `assert`"),
                (On, _, When) | (When, _, On) => {
                    ("`on` and `when` cannot share a check", "join the two with `and`, or use a filter")
                }
                (Initially | Finally | Goal, ..) | (_, _, Initially | Finally | Goal) => {
                    ("`initially`, `finally` and `goal` stand alone", "give each a check of its own")
                }
                _ => ("a check has only one `on`", "join events with `or`, or write another check"),
            };
            self.refuse::<()>(clause.word, message, remedy);
        }
        if check.clauses.iter().all(|clause| matches!(clause.kind, When | On)) {
            let remedy =
                if first == Some(On) { "add a step: `assert`, `expect` or `forbid`" } else { "add `assert` and a condition" };
            return self.refuse(check.name.span, "this check requires nothing", remedy);
        }
        (self.mistakes.len() == before).then_some(())
    }

    fn written(&mut self, expr: &Expr) -> Option<Written> {
        let id = self.expression(expr)?;
        Some(Written { id: self.model.formulas.as_condition(id), span: expr.span })
    }

    fn when(&mut self, check: &ast::Check) -> Option<Form> {
        let ids = self.each(check.clauses.iter().map(|clause| &clause.subject))?;
        let ids: Vec<_> = ids.into_iter().map(|id| self.model.formulas.as_condition(id)).collect();
        let first = &check.clauses[0];
        let scope = (first.kind == ClauseKind::When).then_some(Written { id: ids[0], span: first.subject.span });
        let span = first.span.to(check.clauses.last()?.span);
        let assertion = self.join(&ids[usize::from(scope.is_some())..], &Formula::And, span)?;
        let (model, signals) = (&self.model, self.model.signals_in(ids.clone()));
        let clash = model.events_in(ids).into_iter().map(|event| model.catalog.event_name(event)).find_map(|event| {
            let field = signals.iter().find_map(|&slot| model.signal_name(slot).strip_prefix(event)?.strip_prefix('.'))?;
            let message = format!("`{event}.{field}` would see only the last `@{event}` of each instant");
            Some((message, format!("judge each record: `on @{event} as it assert it.{field} …`")))
        });
        match clash {
            Some((message, remedy)) => self.refuse(span, message, remedy),
            None => Some(Form::When { scope, assertion }),
        }
    }

    fn pattern(&mut self, on: &Clause, steps: &[Clause]) -> Option<Pattern> {
        let trigger = self.written(&on.subject);
        self.bind(on, trigger, 0);
        let steps: Vec<_> = steps.iter().zip(1..).map(|(clause, number)| self.step(clause, number)).collect();
        Some(Pattern {
            trigger: trigger?,
            steps: steps.into_iter().collect::<Option<_>>()?,
            captures: mem::take(&mut self.scope.captures),
        })
    }

    fn step(&mut self, clause: &Clause, number: usize) -> Option<Step> {
        let (kind, no_limit) = match clause.kind {
            ClauseKind::Expect => (StepKind::Expect, FOREVER),
            ClauseKind::Forbid => (StepKind::Forbid, FOREVER),
            _ => (StepKind::Assert, 0),
        };
        let subject = self.written(&clause.subject);
        let limit = clause.limit.as_ref().map_or(Some(no_limit), |limit| self.duration(limit));
        let mut optional = |part: &Option<Expr>| part.as_ref().map_or(Some(None), |part| self.written(part).map(Some));
        let (veto, release) = (optional(&clause.veto), optional(&clause.release));
        self.bind(clause, subject, number);
        Some(Step { kind, span: clause.span, limit: limit?, subject: subject?, veto: veto?, release: release? })
    }

    fn bind(&mut self, clause: &Clause, subject: Option<Written>, bound_by: usize) {
        let Some(name) = &clause.binding else { return };
        if name.head < name.text.len() {
            self.refuse::<()>(name.span, "a bound name is one word", "write it as in `as c`");
        } else if self.declared.contains_key(name.text.as_str())
            || self.scope.bindings.iter().any(|other| other.name == name.text)
        {
            self.refuse::<()>(name.span, format!("the name `{}` is taken", name.text), "choose another");
        }
        let events = subject.and_then(|subject| self.model.formulas.as_events(subject.id));
        let events = events.map(|events| events.into_iter().map(|(event, _)| event).collect());
        self.scope.bindings.push(Binding { name: name.text.clone(), bound_by, events });
    }
}
