//! Looks names up. A name means a parameter, a bound value, a declaration, a record's field or a
//! signal, in that order.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use invigil_ingest::{EventId, SignalId, Span, Value};

use super::Resolver;
use super::paths::{Path, Root};
use crate::analysis::resolve::resolved::{Quantity, Resolved, ResolvedFormula, Scale};
use crate::model::formula::Formula;
use crate::model::{Capture, CaptureSource};
use crate::syntax::ast::{ExprKind, Name};

impl Resolver<'_> {
    pub(super) fn name(&mut self, name: &Name) -> Option<Resolved> {
        let (head, _) = name.split();
        let local = self.local(head);
        let is_bound = self.place.all_bound.contains(head);
        if let Some(event) = self.place.filter {
            if local.is_none() && !is_bound && self.declared_part(name).is_none() {
                let field = Path::new(Root::Record(event), &name.text, name.span);
                return Some(Resolved::Path(field.into()));
            }
            // The name means something else here, so a record must not have a field of that name.
            let field = self.field_signal(event, &name.text);
            self.collected
                .uses
                .shadowed
                .insert(field, name.text.clone());
        }
        match local {
            Some(local) => self.member(local, &name.text[name.head..], name.span),
            None if is_bound => self
                .bound_path(name)
                .map(|path| Resolved::Path(path.into())),
            None => self.declared_or_signal(name),
        }
    }

    /// Returns the name with a number in place of each variable index, such as the `i` of `q[i]`.
    pub(super) fn indexed<'n>(&mut self, name: &'n Name) -> Option<Cow<'n, Name>> {
        let mut numbered = Cow::Borrowed(name);
        for place in name.index_names.iter().rev() {
            let text = &name.text[place.clone()];
            let variable = Name::undivided(text, name.span);
            let declared = |this: &mut Self| {
                this.declared_part(&variable)
                    .and_then(|_| this.declared_or_signal(&variable))
            };
            let index = match self.local(text).or_else(|| declared(self)) {
                Some(Resolved::One(single)) => self
                    .model
                    .formulas
                    .literal(single.id)
                    .and_then(Value::to_integer),
                _ => None,
            };
            let Some(index) = index.filter(|&index| index >= 0) else {
                let remedy = "an index is a whole constant, such as a `for` gives; put a signal's \
                     whole name in backticks";
                return self.refuse(name.span, format!("`{text}` is not an index"), remedy);
            };
            numbered
                .to_mut()
                .text
                .replace_range(place.clone(), &index.to_string());
        }
        Some(numbered)
    }

    /// Looks up a parameter or a loop variable, and marks it as read.
    pub(super) fn local(&mut self, name: &str) -> Option<Resolved> {
        let (introduced, meaning) = self
            .place
            .locals
            .iter()
            .rfind(|(local, _)| local.text == name)?;
        let span = introduced.span;
        let meaning = meaning.clone();
        self.mark_read(span);
        Some(meaning)
    }

    /// Returns the length of the declared name that `name` is, whose list it indexes, or whose
    /// `first_of` it is a part of.
    fn declared_part(&mut self, name: &Name) -> Option<usize> {
        let is_declared = |this: &Self, text: &str| {
            this.declared.contains_key(text) && this.place.declaring.as_deref() != Some(text)
        };
        let head = &name.text[..name.head];
        if is_declared(self, &name.text) {
            return Some(name.text.len());
        }
        if is_declared(self, head)
            && let Some(ExprKind::Call(function, _)) = self.declared[head]
                .0
                .value
                .as_ref()
                .map(|value| &value.kind)
            && function.text == "first_of"
            && !self.functions.contains_key(&(false, "first_of"))
        {
            return Some(name.head);
        }
        let may_index = is_declared(self, head) && name.text[name.head..].starts_with('[');
        (may_index && matches!(self.meaning_of(head, name.span), Some(Resolved::List(..))))
            .then_some(name.head)
    }

    fn declared_or_signal(&mut self, name: &Name) -> Option<Resolved> {
        let Some(length) = self.declared_part(name) else {
            return self.signal(&name.text, name.span).map(Resolved::One);
        };
        self.mark_read(self.declared[&name.text[..length]].0.name.span);
        let whole = self.meaning_of(&name.text[..length], name.span)?;
        self.member(whole.written_at(name.span), &name.text[length..], name.span)
    }

    /// Follows a path such as `[0].x` into a list, or into the name of a signal or an event.
    fn member(&mut self, whole: Resolved, path: &str, span: Span) -> Option<Resolved> {
        let single = match whole {
            _ if path.is_empty() => return Some(whole),
            Resolved::One(single) => single,
            Resolved::Path(whole) => {
                return Some(Resolved::Path(whole.part(&[path]).into()).written_at(span));
            }
            Resolved::Comprehension(_) => {
                return self.refuse(
                    span,
                    "the items of this list depend on the run",
                    "choose one with `lookup`",
                );
            }
            Resolved::List(items, _) => {
                let (index, rest) = path
                    .strip_prefix('[')
                    .and_then(|rest| rest.split_once(']'))
                    .unwrap_or_default();
                let Some(item) = index.parse().ok().and_then(|index: usize| items.get(index))
                else {
                    return self.refuse(
                        span,
                        format!("this list has no `{path}`"),
                        format!("it has {} items, from [0]", items.len()),
                    );
                };
                return self.member(item.clone(), rest, span);
            }
        };
        let parent = match *self.model.formulas.get(single.id) {
            Formula::Signal(signal) => self.model.catalog.signal_name(signal),
            Formula::Event(event, None) => self.model.catalog.event_name(event),
            _ => {
                let message = format!("`{}` has no `{path}`", self.quote(single.span));
                return self.refuse(
                    span,
                    message,
                    "only a list, a signal's name or an event without a filter has parts",
                );
            }
        };
        self.signal(&format!("{parent}{path}"), span)
            .map(Resolved::One)
    }

    pub(super) fn quantity_of(&self, signal: SignalId) -> Quantity {
        let unit = self.units.get(self.model.catalog.signal_name(signal));
        unit.map_or(Quantity::Undeclared, |unit| {
            Quantity::Known(unit.clone().into(), Scale::Reading)
        })
    }

    /// Records the first mention of a signal, and applies the `signal` patterns to it.
    pub(super) fn mention(&mut self, signal: SignalId, span: Span) {
        let site = self.site(span);
        if let Entry::Vacant(first) = self.model.mentions.entry(signal) {
            first.insert(site);
            self.describe_signal(signal);
        }
    }

    pub(super) fn signal(&mut self, name: &str, span: Span) -> Option<ResolvedFormula> {
        self.read(&Path::new(Root::Run, name, span))
    }

    /// Returns the signal that holds a field of an event, which is named `Event.field`.
    fn field_signal(&mut self, event: EventId, field: &str) -> SignalId {
        self.model
            .catalog
            .want_signal(&format!("{}.{field}", self.model.catalog.event_name(event)))
    }

    /// Returns a field's index among those that are read from its event, and its unit.
    pub(super) fn field_slot(&mut self, event: EventId, field: &Path) -> Option<(usize, Quantity)> {
        let prefix = format!("{}.", self.model.catalog.event_name(event));
        let signal = self.want(&prefix, field)?;
        self.collected.uses.read.insert((event, signal));
        let (slot, _) = self.model.fields[event.index()].insert_full(signal);
        Some((slot, self.quantity_of(signal)))
    }

    pub(super) fn field(
        &mut self,
        event: EventId,
        field: &str,
        span: Span,
    ) -> Option<ResolvedFormula> {
        self.read(&Path::new(Root::Record(event), field, span))
    }

    /// Resolves a name such as `c.id`, where `c` is bound with `as`.
    pub(super) fn bound_path(&mut self, name: &Name) -> Option<Path> {
        let (head, field) = name.split();
        self.binding(head, name.span)?;
        Some(Path::new(
            Root::Match(head.to_owned()),
            field.unwrap_or_default(),
            name.span,
        ))
    }

    /// Returns the index of the binding of this name, and marks it as read.
    fn binding(&mut self, head: &str, span: Span) -> Option<usize> {
        let bindings = &self.collected.bindings;
        let Some(index) = bindings
            .iter()
            .position(|binding| binding.name.text == head)
        else {
            let remedy = "a name can be read only in the steps after its `as`";
            return self.refuse(span, format!("`{head}` is not bound yet"), remedy);
        };
        self.mark_read(bindings[index].name.span);
        Some(index)
    }

    /// Resolves a field of the match that `head` names, or with no field the time of that match.
    pub(super) fn bound_value(
        &mut self,
        head: &str,
        field: Option<&Path>,
        span: Span,
    ) -> Option<ResolvedFormula> {
        let label = match field.map(Path::name) {
            Some(field) if field.is_empty() => {
                let remedy = format!("read one of its values, as in `{head}.id`");
                return self.refuse(span, format!("`{head}` names a match, not a value"), remedy);
            }
            Some(field) => format!("{head}.{field}"),
            None => format!("time_of({head})"),
        };
        let binding = self.binding(head, span)?;
        let binding = &self.collected.bindings[binding];
        let bound_by = binding.bound_by;
        let events = binding.events.clone();

        let known = self
            .collected
            .captures
            .iter()
            .position(|(capture, _)| capture.name == label);
        if known.is_none() {
            let (source, quantity) = match field {
                Some(field) => self.capture_source(events, field)?,
                None => (
                    CaptureSource::Value(self.add(Formula::Clock, span)?),
                    Quantity::Duration,
                ),
            };
            self.collected.captures.push((
                Capture {
                    name: label,
                    is_duration: quantity == Quantity::Duration,
                    bound_by,
                    source,
                },
                quantity,
            ));
        }

        let slot = known.unwrap_or(self.collected.captures.len() - 1);
        self.make(
            Formula::Capture(slot),
            self.collected.captures[slot].1.clone(),
            span,
        )
    }

    /// Resolves what follows a bound name, where a condition was matched. It is any name of the
    /// rules or of the run.
    fn value_at_match(&mut self, field: &Path) -> Option<ResolvedFormula> {
        if !field.is_plain() {
            return self.read(&Path {
                root: Root::Run,
                cursors: Vec::new(),
                ..field.clone()
            });
        }
        let text = field.name();
        let name = Name {
            head: text.find(['.', '[']).unwrap_or(text.len()),
            text,
            index_names: Vec::new(),
            span: field.span,
        };
        let meaning = match self.local(name.split().0) {
            Some(local) => self.member(local, &name.text[name.head..], name.span)?,
            None => self.declared_or_signal(&name)?,
        };
        self.single(&meaning)
    }

    /// Finds where a field of a match comes from: the record if events matched, or else the value
    /// of that name at the instant of the match.
    fn capture_source(
        &mut self,
        events: Option<Vec<EventId>>,
        field: &Path,
    ) -> Option<(CaptureSource, Quantity)> {
        let span = field.span;
        let Some(events) = events else {
            let single = self.value_at_match(field)?;
            return Some((CaptureSource::Value(single.id), single.quantity));
        };

        let fields = events.iter().map(|&event| self.field_slot(event, field));
        let (slots, quantities): (Vec<_>, Vec<_>) = fields.collect::<Option<_>>()?;
        if quantities.iter().any(|quantity| *quantity != quantities[0]) {
            return self.refuse(
                span,
                format!("these events give `{}` in different units", field.name()),
                "give each event its own check",
            );
        }
        Some((
            CaptureSource::Field(events.into_iter().zip(slots).collect()),
            quantities.into_iter().next()?,
        ))
    }
}
