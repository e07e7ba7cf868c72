//! What a name means: a bound value, a declaration, a record's field or a signal, in that order.

use std::mem;

use invigil_ingest::{EventId, SignalId, Time, Value};

use super::{Meaning, Progress, Resolver, Scope};
use crate::formula::{FOREVER, Formula, FormulaId};
use crate::model::{Capture, CaptureSource};
use crate::syntax::ast::{Declaration, Declared, Expr, ExprKind, Name};

impl Resolver<'_> {
    pub(super) fn name(&mut self, name: &Name) -> Option<FormulaId> {
        let is_bound = self.scope.all_bound.contains(name.split().0);
        if let Some(event) = self.scope.filter {
            if !is_bound && !self.is_declared(name) {
                return self.field(event, name);
            }
            let field = self.field_signal(event, &name.text);
            self.scope.uses.shadowed.insert(field, name.text.clone());
        }
        if is_bound { self.capture(name) } else { self.declared_or_signal(name) }
    }

    fn is_declared(&self, name: &Name) -> bool {
        self.declared.contains_key(name.text.as_str()) && self.scope.declaring.as_ref() != Some(&name.text)
    }

    fn declared_or_signal(&mut self, name: &Name) -> Option<FormulaId> {
        if !self.is_declared(name) {
            return self.signal(name);
        }
        match self.meaning_of(name)? {
            Meaning::Formula(id) => Some(id),
            Meaning::Duration(_) => self.misplaced_duration(name.span),
        }
    }

    fn signal(&mut self, name: &Name) -> Option<FormulaId> {
        let signal = self.model.catalog.want_signal(&name.text);
        let (slot, _) = self.model.signals.insert_full(signal);
        self.add(Formula::Signal(slot), name.span)
    }

    fn field_signal(&mut self, event: EventId, field: &str) -> SignalId {
        self.model.catalog.want_signal(&format!("{}.{field}", self.model.catalog.event_name(event)))
    }

    fn field_slot(&mut self, event: EventId, field: &str) -> usize {
        let signal = self.field_signal(event, field);
        self.scope.uses.read.insert((event, signal));
        self.model.fields[event.index()].insert_full(signal).0
    }

    pub(super) fn field(&mut self, event: EventId, name: &Name) -> Option<FormulaId> {
        let slot = self.field_slot(event, &name.text);
        self.add(Formula::Field(slot), name.span)
    }

    pub(super) fn capture(&mut self, name: &Name) -> Option<FormulaId> {
        let (head, Some(field)) = name.split() else {
            let remedy = format!("read one of its values, as in `{}.id`", name.split().0);
            return self.refuse(name.span, format!("`{}` names a match, not a value", name.split().0), remedy);
        };
        let Some(binding) = self.scope.bindings.iter().find(|binding| binding.name == head) else {
            return self.refuse(
                name.span,
                format!("`{head}` is not bound yet"),
                "a name can be read only in the steps after its `as`",
            );
        };
        if let Some(slot) = self.scope.captures.iter().position(|capture| capture.name == name.text) {
            return self.add(Formula::Capture(slot), name.span);
        }
        let bound_by = binding.bound_by;
        let source = match binding.events.clone() {
            Some(events) => {
                CaptureSource::Field(events.into_iter().map(|event| (event, self.field_slot(event, field))).collect())
            }
            None => CaptureSource::Value(self.declared_or_signal(&Name { text: field.to_owned(), head: 0, span: name.span })?),
        };
        self.scope.captures.push(Capture { name: name.text.clone(), bound_by, source });
        self.add(Formula::Capture(self.scope.captures.len() - 1), name.span)
    }

    /// Resolves a declaration the first time that it is needed, so that their order does not matter.
    pub(super) fn meaning_of(&mut self, name: &Name) -> Option<Meaning> {
        let (declaration, progress) = self.declared.get_mut(name.text.as_str())?;
        let declaration = *declaration;
        let (meaning, uses) = match mem::replace(progress, Progress::Underway) {
            Progress::Done(meaning, uses) => (meaning, uses),
            Progress::Underway => {
                return self.refuse(
                    name.span,
                    format!("`{}` is defined in terms of itself", name.text),
                    "break the circle of names",
                );
            }
            Progress::Waiting => {
                let outer = mem::replace(&mut self.scope, Scope { declaring: Some(name.text.clone()), ..Scope::default() });
                (self.declaration(declaration), mem::replace(&mut self.scope, outer).uses)
            }
        };
        self.scope.uses.shadowed.extend(uses.shadowed.clone());
        self.scope.uses.read.extend(&uses.read);
        self.declared.insert(&declaration.name.text, (declaration, Progress::Done(meaning, uses)));
        meaning
    }

    fn declaration(&mut self, declaration: &Declaration) -> Option<Meaning> {
        let value = declaration.value.as_ref()?;
        match (declaration.kind, &value.kind) {
            (Declared::Signal, ExprKind::Name(name)) => self.signal(name).map(Meaning::Formula),
            (Declared::Signal, _) => self.refuse(
                value.span,
                "`signal` takes only a signal's name",
                "put the name in backticks, or use `let` for a formula",
            ),
            (_, &ExprKind::Duration(duration)) => Some(Meaning::Duration(duration)),
            (_, ExprKind::Name(name))
                if self.is_declared(name)
                    && matches!(self.deeper(name.span, |this| this.meaning_of(name))?, Meaning::Duration(_)) =>
            {
                self.meaning_of(name)
            }
            (kind, _) => {
                let id = self.expression(value)?;
                if kind == Declared::Const && self.model.formulas.facts(id).reads_run {
                    return self.refuse(value.span, "a `const` cannot depend on the run", "declare it with `let`");
                }
                Some(Meaning::Formula(id))
            }
        }
    }

    /// `inf` gives [`FOREVER`].
    pub(super) fn duration(&mut self, written: &Expr) -> Option<Time> {
        let id = match &written.kind {
            &ExprKind::Duration(duration) => return Some(duration),
            ExprKind::Name(name) if !self.is_declared(name) => {
                let remedy = format!("write one such as `2s`, or declare `const {} = 2s`", name.text);
                return self.refuse(name.span, format!("`{}` is not a duration", name.text), remedy);
            }
            ExprKind::Name(name) => match self.meaning_of(name)? {
                Meaning::Duration(duration) => return Some(duration),
                Meaning::Formula(id) => id,
            },
            _ => self.expression(written)?,
        };
        match self.model.formulas.literal(id).cloned() {
            Some(Value::Number(0.0)) => Some(0),
            Some(Value::Number(f64::INFINITY)) => Some(FOREVER),
            Some(Value::Number(number)) => {
                self.refuse(written.span, "this duration has no unit", format!("add one, as in `{number}s` or `{number}ms`"))
            }
            _ => self.refuse(written.span, "this is not a fixed duration", "write one such as `2s`"),
        }
    }

    pub(super) fn finite_duration(&mut self, written: &Expr) -> Option<Time> {
        match self.duration(written)? {
            FOREVER => self.refuse(written.span, "this cannot be `inf`", "write a duration such as `2s`"),
            duration => Some(duration),
        }
    }
}
