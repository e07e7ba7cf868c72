//! Resolves constants, signals, named formulas and measures, and the values that `--set` gives
//! constants.

use std::mem;

use invigil_ingest::{Span, Value, did_you_mean};

use super::{Collected, Environment, Progress, Resolver};
use crate::analysis::resolve::resolved::{Quantity, Resolved, ResolvedFormula};
use crate::model::formula::Formula;
use crate::model::{Definition, Measure, NamedValue, ValueNames};
use crate::syntax::ast::{Declaration, Declared, ExprKind, Item, Name};
use crate::syntax::sources::{MAIN, Override};
use crate::values::unit::Unit;

/// Returns the name in the run of the signal that a declaration describes.
fn described(declaration: &Declaration) -> Option<&Name> {
    match declaration.value.as_ref().map(|value| &value.kind) {
        _ if declaration.kind != Declared::Signal => None,
        Some(ExprKind::Name(name)) => Some(name),
        Some(_) => None,
        None => Some(&declaration.name),
    }
}

impl<'a> Resolver<'a> {
    /// Registers every name, and then resolves the declarations.
    pub(super) fn declare(&mut self, files: &'a [Vec<Item>]) {
        for item in files.iter().flatten() {
            self.register(item);
        }
        for new in self.overrides {
            self.check_override(new);
        }

        let declarations = || {
            files.iter().flatten().filter_map(|item| match item {
                Item::Declaration(declaration) => Some(declaration),
                _ => None,
            })
        };
        for declaration in declarations() {
            self.set_max_age(declaration);
            if declaration.keeps_last
                && let Some(name) = described(declaration)
            {
                self.model
                    .keep_last
                    .insert(self.model.catalog.want_signal(&name.text));
            }
        }
        self.note_descriptions(files);

        for declaration in declarations() {
            self.collected = Collected::default();
            let meaning = self.meaning_of(&declaration.name.text, declaration.name.span);
            if declaration.kind == Declared::Measure
                && let Some(meaning) = meaning
                && let Some(measure) = self.measure(&declaration.name, &meaning)
            {
                let uses = mem::take(&mut self.collected.uses);
                self.model.measures.push((measure, uses));
            }
            self.refuse_described_alias(declaration);
        }
    }

    /// Enters the name of a declaration, a function or a template into its table.
    fn register(&mut self, item: &'a Item) {
        match item {
            Item::Declaration(declaration) => self.register_declaration(declaration),
            Item::Function(function) => {
                let name = &function.name;
                let key = (self.is_in_standard_rules(name.span), name.text.as_str());
                if self.functions.insert(key, function).is_some() {
                    self.report_duplicate(name);
                }
                self.introduce_global(name, "function");
            }
            Item::Template(template) => {
                let name = &template.name;
                if self.templates.insert(&name.text, template).is_some() {
                    self.report_duplicate(name);
                }
                self.introduce_global(name, "template");
            }
            _ => {}
        }
    }

    fn register_declaration(&mut self, declaration: &'a Declaration) {
        let name = &declaration.name;
        self.set_unit(declaration);
        match (declaration.kind, &declaration.value) {
            // The line only describes a signal, and declares no name.
            (Declared::Signal, None) => return,
            (Declared::Let | Declared::Measure, Some(value)) => {
                self.model.definitions.push(Definition {
                    name: name.span,
                    body: value.span,
                })
            }
            (Declared::Const, _) => self.model.constants.push(name.text.clone()),
            _ => {}
        }

        if self.declared.contains_key(name.text.as_str()) {
            self.report_duplicate(name);
        } else {
            self.declared
                .insert(&name.text, (declaration, Progress::Waiting));
        }
        if declaration.kind != Declared::Measure {
            self.introduce_global(name, "name");
        }
    }

    fn report_duplicate(&mut self, name: &Name) {
        self.report(
            name.span,
            format!("`{}` is declared twice", name.text),
            "rename one of them",
        );
    }

    /// Records a name for the linter if it is in the main file. An imported file is a library, of
    /// which each user needs only a part.
    fn introduce_global(&mut self, name: &Name, what: &'static str) {
        if self.sources.file_of(name.span) == MAIN {
            self.introduce(name, what);
        }
    }

    /// Returns the name that the run has for a signal, which differs after `signal a = b`.
    pub(super) fn name_in_run(&mut self, name: &Name) -> String {
        let Some(&(declaration, _)) = self.declared.get(name.text.as_str()) else {
            return name.text.clone();
        };
        self.mark_read(declaration.name.span);
        described(declaration).unwrap_or(name).text.clone()
    }

    fn set_unit(&mut self, declaration: &Declaration) {
        let Some((name, unit)) = described(declaration).zip(declaration.unit.as_ref()) else {
            return;
        };
        if let Some(other) = self
            .units
            .insert(name.text.clone(), unit.clone())
            .filter(|other| other != unit)
        {
            let message = format!(
                "`{}` is also declared to be in {other}, in the rules or in invigil.toml",
                name.text
            );
            self.report(
                declaration.name.span,
                message,
                "say once what the run has; `let b in km/h = a` converts",
            );
        }
    }

    /// Refuses a `signal` line that describes an alias. The description would go to a signal of the
    /// alias's name, and the real one would be left without it.
    fn refuse_described_alias(&mut self, declaration: &Declaration) -> Option<()> {
        let Declaration {
            kind: Declared::Signal,
            value: None,
            name,
            ..
        } = declaration
        else {
            return None;
        };
        let real = described(self.declared.get(name.text.as_str())?.0)
            .filter(|real| real.text != name.text)?;
        let message = format!("`{}` is only another name for `{}`", name.text, real.text);
        self.refuse(
            name.span,
            message,
            "say it all in one line, as in `signal a in m = b max_age 1s`",
        )
    }

    fn set_max_age(&mut self, declaration: &Declaration) -> Option<()> {
        let (name, written) = described(declaration).zip(declaration.max_age.as_ref())?;
        let signal = self.model.catalog.want_signal(&name.text);
        let age = self.duration(written)?;
        match self.model.max_ages.insert(signal, age) {
            Some(other) if other != age => self.refuse(
                written.span,
                format!("`{}` has another `max_age`", name.text),
                "keep one",
            ),
            _ => Some(()),
        }
    }

    /// Resolves a declaration the first time that it is needed, so that their order does not
    /// matter.
    pub(super) fn meaning_of(&mut self, name: &str, span: Span) -> Option<Resolved> {
        let (declaration, progress) = self.declared.get_mut(name)?;
        let declaration = *declaration;
        let (meaning, uses, names) = match mem::replace(progress, Progress::Underway) {
            Progress::Done(meaning, uses, names) => (meaning, uses, *names),
            Progress::Underway => {
                return self.refuse(
                    span,
                    format!("`{name}` is defined in terms of itself"),
                    "break the circle of names",
                );
            }
            Progress::Waiting => {
                let place = mem::replace(
                    &mut self.place,
                    Environment {
                        declaring: Some(name.to_owned()),
                        ..Environment::default()
                    },
                );
                let collected = mem::take(&mut self.collected);
                let expanding = mem::take(&mut self.expanding);
                let next_cursor = mem::take(&mut self.next_cursor);
                let meaning = self.deeper(span, |this| this.declaration(declaration));
                self.place = place;
                self.expanding = expanding;
                self.next_cursor = next_cursor;
                let Collected { uses, names, .. } = mem::replace(&mut self.collected, collected);
                (meaning, uses, names)
            }
        };

        self.collected.uses.shadowed.extend(uses.shadowed.clone());
        self.collected.uses.read.extend(&uses.read);
        self.note_name(name, meaning.as_ref(), &names);
        self.declared.insert(
            &declaration.name.text,
            (
                declaration,
                Progress::Done(meaning.clone(), uses, names.into()),
            ),
        );
        meaning
    }

    /// Records that a declared name is read, so that a finding shows it. A value stands for the
    /// names `inside` its definition. A truth says too little, so those are shown beside it.
    fn note_name(&mut self, name: &str, meaning: Option<&Resolved>, inside: &ValueNames) {
        let names = &mut self.collected.names;
        if let Some(&Resolved::One(ResolvedFormula {
            id, ref quantity, ..
        })) = meaning
        {
            let attributes = self.model.formulas.attributes(id);
            let is_condition = self.model.formulas.get(id).is_condition();
            if attributes.reads_run && (!is_condition || attributes.plain_size.is_some()) {
                let is_duration = *quantity == Quantity::Duration;
                names
                    .declared
                    .insert(name.to_owned(), NamedValue { id, is_duration });
            }
            if !is_condition {
                return;
            }
        }
        names.declared.extend(inside.declared.clone());
        names.signals.extend(&inside.signals);
    }

    /// Resolves a declaration's value, with any override and declared unit applied.
    pub(super) fn declaration(&mut self, declaration: &Declaration) -> Option<Resolved> {
        let value = declaration.value.as_ref()?;
        if declaration.kind == Declared::Signal {
            let Some(name) = described(declaration) else {
                let remedy = "put the name in backticks, or use `let` for a formula";
                return self.refuse(value.span, "`signal` takes only a signal's name", remedy);
            };
            return self.signal(&name.text, name.span).map(Resolved::One);
        }

        let mut meaning = self.meaning(value)?;
        if declaration.kind == Declared::Const {
            let reads_run = match &meaning {
                Resolved::One(single) => self.model.formulas.attributes(single.id).reads_run,
                Resolved::List(..) => false,
                Resolved::Path(_) | Resolved::Comprehension(_) => true,
            };
            if reads_run {
                return self.refuse(
                    value.span,
                    "a `const` cannot depend on the run",
                    "declare it with `let`",
                );
            }
            if let Some(new) = self
                .overrides
                .iter()
                .rfind(|new| new.name == declaration.name.text)
            {
                meaning = self.overridden(&meaning, new)?;
            }
        }

        match &declaration.unit {
            Some(unit) => self
                .single(&meaning)
                .and_then(|single| self.declare_unit(single, unit))
                .map(Resolved::One),
            None => Some(meaning),
        }
    }

    /// Reports an override that names no constant.
    fn check_override(&mut self, new: &Override) {
        let constants = self
            .declared
            .iter()
            .filter(|(_, (declaration, _))| declaration.kind == Declared::Const);
        let mut constants: Vec<_> = constants.map(|(name, _)| *name).collect();
        constants.sort_unstable();
        if !constants.contains(&new.name.as_str()) {
            let remedy = did_you_mean(&new.name, constants)
                .unwrap_or("only what is declared with `const` can be set".to_owned());
            self.report(
                new.span,
                format!("the rules have no constant `{}`", new.name),
                remedy,
            );
        }
    }

    /// Resolves a constant's new value. It must be of the old one's kind, since the rules were
    /// written for that.
    fn overridden(&mut self, old: &Resolved, new: &Override) -> Option<Resolved> {
        if matches!(old, Resolved::One(old) if self.is_text(old)) && !new.text.starts_with('"') {
            return self
                .literal(Value::text(new.text.as_bytes()), Quantity::Bare, new.span)
                .map(Resolved::One);
        }

        let written = match &new.value {
            Ok(written) => written,
            Err(diagnostics) => {
                self.diagnostics.extend_from_slice(diagnostics);
                return None;
            }
        };
        let meaning = self.meaning(written)?;
        if !self.is_same_kind(old, &meaning) {
            let remedy = format!(
                "write it like its value in the rules, `{}`",
                self.quote(old.span())
            );
            return self.refuse(
                new.span,
                format!("this is not the kind of value that `{}` has", new.name),
                remedy,
            );
        }
        Some(meaning)
    }

    fn is_text(&self, single: &ResolvedFormula) -> bool {
        matches!(self.model.formulas.literal(single.id), Some(Value::Text(_)))
    }

    /// Returns true if `new` can stand in for `old`. Lists of equal length may be rows, so they
    /// match item by item. Otherwise each item must be like the old list's first.
    fn is_same_kind(&self, old: &Resolved, new: &Resolved) -> bool {
        match (old, new) {
            (Resolved::One(old), Resolved::One(new)) => {
                let number = self.model.formulas.literal(new.id).and_then(Value::to_f64);
                let units_agree = match (old.quantity.unit(), new.quantity.unit()) {
                    (Some(old), Some(unit)) => old.measures_like(&unit),
                    (Some(_), None) => {
                        number.is_some_and(|number| number == 0.0 || number.is_infinite())
                    }
                    (None, _) => true,
                };
                units_agree
                    && self.is_text(old) == self.is_text(new)
                    && !self.model.formulas.attributes(new.id).reads_run
            }
            (Resolved::List(old, _), Resolved::List(new, _)) => {
                new.iter().enumerate().all(|(index, item)| {
                    old.get(if old.len() == new.len() { index } else { 0 })
                        .is_none_or(|old| self.is_same_kind(old, item))
                })
            }
            _ => false,
        }
    }

    /// Makes a measure of a value, which is taken at the last instant in a unit that a reader would
    /// know.
    pub(super) fn measure(&mut self, name: &Name, meaning: &Resolved) -> Option<Measure> {
        let single = self.single(meaning)?;
        let mut single = self.in_seconds(single)?;
        if let Some(unit) = single.quantity.unit().filter(|unit| unit.is_derived) {
            single = self.declare_unit(single, &unit.si())?;
        }
        let value = self.model.formulas.pin(single.id, Formula::FinalClock);
        let unit = single
            .quantity
            .unit()
            .map(|unit| (*unit).clone())
            .filter(|unit| *unit != Unit::one());
        Some(Measure {
            name: name.text.clone(),
            unit,
            value,
        })
    }
}
