//! Works out which form a check has, and whether its clauses fit that form.

use std::mem;

use foldhash::HashSet;
use invigil_ingest::Span;

use super::checks::Located;
use super::{Binding, Resolver, all, optional};
use crate::model::formula::{Direction, FOREVER, Formula, FormulaId, Window};
use crate::model::{Form, Instant, Model, Pattern, Step, StepKind, Written};
use crate::syntax::ast::{Clause, ClauseKind, Expr};

/// Returns the names that the clauses bind with `as`.
pub(super) fn bound_names<'c>(clauses: impl IntoIterator<Item = &'c Clause>) -> HashSet<String> {
    clauses
        .into_iter()
        .filter_map(|clause| Some(clause.binding.as_ref()?.text.clone()))
        .collect()
}

impl Resolver<'_> {
    /// Requires that the clauses come in an order that makes one of the forms. `name` is the span
    /// of the check's name.
    pub(super) fn check_shape(&mut self, clauses: &[&Clause], name: Span) -> Option<()> {
        use ClauseKind::{Assert, Expect, Finally, Forbid, Goal, Initially, On, When};
        let first = clauses.first().map(|clause| clause.kind);
        let before = self.diagnostics.len();
        for (index, clause) in clauses.iter().enumerate() {
            let previous = index.checked_sub(1).map(|previous| clauses[previous].kind);
            let (message, remedy) = match (first?, previous, clause.kind) {
                (On, Some(Forbid), _) => (
                    "`forbid` must be the last step",
                    "move this before it, or into a check of its own",
                ),
                (Expect | Forbid, None, _) | (When | Assert, _, Expect | Forbid) => (
                    "this step has no trigger",
                    "start the check with `on`, as in `on @Command`",
                ),
                (_, None, _)
                | (On, _, Assert | Expect | Forbid)
                | (When | Assert, _, Assert)
                | (Expect | Forbid, ..) => continue,
                (When, _, When) => (
                    "a check has only one `when`",
                    "join the conditions with `and`",
                ),
                (Assert, _, When | On) => (
                    "this must come first in the check",
                    "move it above `assert`",
                ),
                (On, _, When) | (When, _, On) => (
                    "`on` and `when` cannot share a check",
                    "join the two with `and`, or use a filter",
                ),
                (Initially | Finally | Goal, ..) | (_, _, Initially | Finally | Goal) => (
                    "`initially`, `finally` and `goal` stand alone",
                    "give each a check of its own",
                ),
                _ => (
                    "a check has only one `on`",
                    "join events with `or`, or write another check",
                ),
            };
            self.report(clause.word, message, remedy);
        }

        if clauses
            .iter()
            .all(|clause| matches!(clause.kind, When | On))
        {
            let remedy = if first == Some(On) {
                "add a step: `assert`, `expect` or `forbid`"
            } else {
                "add `assert` and a condition"
            };
            return self.refuse(name, "this check requires nothing", remedy);
        }
        (self.diagnostics.len() == before).then_some(())
    }

    /// Resolves clauses that [`Resolver::validate_clause_order`] has accepted.
    pub(super) fn form(&mut self, clauses: &[Located<&Clause>]) -> Option<Form> {
        let (first, rest) = clauses.split_first()?;
        match first.line.kind {
            ClauseKind::On => self.pattern(first, rest).map(Form::On),
            ClauseKind::When | ClauseKind::Assert => self.when(clauses),
            kind => self.inside(first, |this, clause| {
                this.lone_clause(kind, &clause.subject)
            }),
        }
    }

    /// Resolves an `initially`, `finally` or `goal`, or an `assert` that stands alone.
    pub(super) fn lone_clause(&mut self, kind: ClauseKind, subject: &Expr) -> Option<Form> {
        if kind == ClauseKind::Finally {
            let id = self
                .condition(subject)
                .and_then(|id| self.at_the_end(id, subject.span))?;
            return Some(Form::Instant {
                at: Instant::Finally,
                formula: Written {
                    id,
                    span: subject.span,
                },
            });
        }

        let formula = self.written(subject)?;
        Some(match kind {
            ClauseKind::Initially => Form::Instant {
                at: Instant::Initially,
                formula,
            },
            ClauseKind::Goal => {
                let window = Window {
                    direction: Direction::Future,
                    from: 0,
                    to: FOREVER,
                    hold: None,
                    goal: formula.id,
                };
                Form::Instant {
                    at: Instant::Goal,
                    formula: Written {
                        id: self.add(Formula::Window(window), formula.span)?,
                        ..formula
                    },
                }
            }
            _ => Form::When {
                guard: None,
                assertion: formula.id,
            },
        })
    }

    /// Resolves a condition that is followed from instant to instant.
    pub(super) fn written(&mut self, expr: &Expr) -> Option<Written> {
        let id = self.condition(expr)?;
        self.traceable(id, expr.span).map(|()| Written {
            id,
            span: expr.span,
        })
    }

    /// Resolves an optional `when` and the `assert`s after it.
    fn when(&mut self, clauses: &[Located<&Clause>]) -> Option<Form> {
        let parts = all(clauses
            .iter()
            .map(|clause| self.inside(clause, |this, clause| this.written(&clause.subject))))?;
        let first = clauses.first()?.line;
        let last = clauses.last()?.line;
        let (guard, assertions) = match first.kind {
            ClauseKind::When => (Some(parts[0]), &parts[1..]),
            _ => (None, &parts[..]),
        };
        self.note_repeats(assertions.iter().map(|part| (part.id, part.span)));

        let is_one_piece = clauses
            .iter()
            .all(|clause| clause.block == clauses[0].block);
        let span = if is_one_piece {
            first.span.to(last.span)
        } else {
            last.span
        };
        let ids: Vec<_> = assertions.iter().map(|part| part.id).collect();
        let assertion = self.join(&ids, &Formula::And, span)?;
        self.refuse_field_beside_event(parts.iter().map(|part| part.id), span)?;
        Some(Form::When { guard, assertion })
    }

    /// Refuses formulas that test for `@Event` and also read `Event.field` as a signal, which would
    /// miss all but the last record of an instant.
    fn refuse_field_beside_event(
        &mut self,
        roots: impl Iterator<Item = FormulaId>,
        span: Span,
    ) -> Option<()> {
        let Model {
            formulas, catalog, ..
        } = &self.model;
        let present = formulas.parts_within(roots, |part| match part {
            Formula::Aggregate(_) | Formula::Total(..) => false,
            Formula::Binary(_, first, _) => !self.if_arrays.contains(first),
            _ => true,
        });
        let present = || present.iter().map(|&(id, _)| formulas.get(id));
        let signals: Vec<_> = present().filter_map(Formula::signal).collect();

        for event in present().filter_map(Formula::event) {
            let event = catalog.event_name(event);
            let field = signals.iter().find_map(|&signal| {
                catalog
                    .signal_name(signal)
                    .strip_prefix(event)?
                    .strip_prefix('.')
            });
            if let Some(field) = field {
                let message =
                    format!("`{event}.{field}` would see only the last `@{event}` of each instant");
                let remedy = format!("judge each record: `on @{event} as it assert it.{field} …`");
                return self.refuse(span, message, remedy);
            }
        }
        Some(())
    }

    /// Resolves an `on` clause and its steps.
    fn pattern(&mut self, on: &Located<&Clause>, steps: &[Located<&Clause>]) -> Option<Pattern> {
        let trigger = self.inside(on, |this, on| {
            let trigger = this.written(&on.subject);
            this.bind(on, trigger, 0);
            trigger
        });
        let steps = all(steps
            .iter()
            .zip(1..)
            .map(|(step, number)| self.inside(step, |this, step| this.step(step, number))));
        let captures = mem::take(&mut self.collected.captures)
            .into_iter()
            .map(|(capture, _)| capture)
            .collect();
        let pattern = Pattern {
            trigger: trigger?,
            steps: steps?,
            captures,
            confirmations: Vec::new(),
        };
        Some(Pattern {
            confirmations: self.confirmations(&pattern)?,
            ..pattern
        })
    }

    /// Resolves one step. `number` counts from 1.
    fn step(&mut self, clause: &Clause, number: usize) -> Option<Step> {
        let (kind, no_limit) = match clause.kind {
            ClauseKind::Expect => (StepKind::Expect, FOREVER),
            ClauseKind::Forbid => (StepKind::Forbid, FOREVER),
            _ => (StepKind::Assert, 0),
        };
        let subject = self.condition(&clause.subject).map(|id| Written {
            id,
            span: clause.subject.span,
        });
        // An `assert` is judged at one instant, unless a bound name makes it follow a window for
        // each instance.
        let subject = subject.filter(|subject| {
            (kind == StepKind::Assert && !self.model.formulas.has_bound_window(subject.id))
                || self.traceable(subject.id, subject.span).is_some()
        });
        let limit = clause
            .limit
            .as_ref()
            .map_or(Some(no_limit), |limit| self.duration(limit));
        let veto = optional(clause.veto.as_ref(), |veto| self.written(veto));
        let release = optional(clause.release.as_ref(), |release| self.written(release));
        self.bind(clause, subject, number);
        if clause.is_own && self.model.formulas.as_events(subject?.id).is_none() {
            return self.refuse(
                clause.subject.span,
                "`own` takes an event, or an `or` of events",
                "move the rest into the event's filter",
            );
        }
        Some(Step {
            kind,
            span: clause.span,
            limit: limit?,
            subject: subject?,
            is_own: clause.is_own,
            veto: veto?,
            release: release?,
        })
    }

    /// Brings the name after a clause's `as` into scope for the later steps.
    fn bind(&mut self, clause: &Clause, subject: Option<Written>, bound_by: usize) {
        let Some(name) = &clause.binding else { return };
        let mut others = self
            .collected
            .bindings
            .iter()
            .map(|other| &other.name)
            .chain(self.place.locals.iter().map(|(local, _)| local));
        let is_taken = self.declared.contains_key(name.text.as_str())
            || others.any(|other| other.text == name.text);
        if name.head < name.text.len() {
            self.report(
                name.span,
                "a bound name is one word",
                "write it as in `as c`",
            );
        } else if is_taken {
            self.report(
                name.span,
                format!("the name `{}` is taken", name.text),
                "choose another",
            );
        }

        self.introduce(name, "bound name");
        let events = subject.and_then(|subject| self.model.formulas.as_events(subject.id));
        let events = events.map(|events| events.into_iter().map(|(event, _)| event).collect());
        self.collected.bindings.push(Binding {
            name: name.clone(),
            bound_by,
            events,
        });
    }
}
