//! Resolves checks: one for each iteration of a `for`, with its templates expanded.

use std::mem;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use invigil_ingest::{NamePattern, Span, Value, did_you_mean};

use super::clauses::bound_names;
use super::settings::KeyName;
use super::{Collected, Environment, Resolver, all};
use crate::analysis::resolve::resolved::Resolved;
use crate::limits::MAX_CHECKS;
use crate::model::formula::Formula;
use crate::model::{Check, Form, Key};
use crate::syntax::ast::{self, Block, Clause, Item, Line, Name, Setting, SettingKind};
use crate::syntax::sources::MAIN;

/// A line, with the variables that were in scope where it was written.
pub(super) struct Located<T> {
    pub line: T,
    /// The span of the check's or template's body that the line stands in.
    pub block: Span,
    locals: Rc<[(Name, Resolved)]>,
}

impl<T> Located<T> {
    /// Returns a line that stands outside any template or loop.
    pub fn at_the_top(line: T) -> Located<T> {
        Located {
            line,
            block: Span::default(),
            locals: Rc::new([]),
        }
    }

    fn new(line: T, block: &Block, locals: &Rc<[(Name, Resolved)]>) -> Located<T> {
        Located {
            line,
            block: block.span,
            locals: locals.clone(),
        }
    }
}

/// The lines of a check and its templates.
#[derive(Default)]
struct Lines<'l> {
    clauses: Vec<Located<&'l Clause>>,
    settings: Vec<Located<&'l Setting>>,
    measures: Vec<Located<&'l ast::Declaration>>,
}

impl<'a> Resolver<'a> {
    /// Resolves the checks of all files, and applies the waivers.
    pub(super) fn checks(&mut self, files: &'a [Vec<Item>]) {
        let mut names = HashSet::default();
        for (file, items) in files.iter().enumerate() {
            let defaults = self.file_settings(file, items);
            for item in items {
                let Item::Check(check) = item else {
                    continue;
                };
                if !names.insert(&check.name.text) {
                    let message = format!("there are two checks called `{}`", check.name.text);
                    self.report(check.name.span, message, "rename one of them");
                }
                self.each_turn(check, &defaults);
            }
        }

        // After a mistake, the check that a waiver names may be missing.
        if self.diagnostics.is_empty() {
            for item in files.iter().flatten() {
                if let Item::Waiver(name, reason) = item {
                    self.waive(name, reason);
                }
            }
        }
        self.validate_rules(files);
    }

    /// Returns the settings at the top of a file, which are the defaults of its checks.
    fn file_settings(&mut self, file: usize, items: &'a [Item]) -> Vec<Located<&'a Setting>> {
        let defaults: Vec<_> = items
            .iter()
            .filter_map(|item| match item {
                Item::Setting(setting) => Some(Located::at_the_top(setting)),
                _ => None,
            })
            .collect();
        // Their mistakes count even if no check uses them.
        self.settings(&defaults);

        let has_checks = items.iter().any(|item| matches!(item, Item::Check(_)));
        if file != MAIN
            && !has_checks
            && let Some(first) = defaults.first()
        {
            self.report(
                first.line.word,
                "this applies only to the checks in its own file, and there are none",
                "move it to the file that has the checks, or into a template that they use",
            );
        }
        defaults
    }

    /// Reports the mistakes that only show in the rules as a whole.
    fn validate_rules(&mut self, files: &[Vec<Item>]) {
        let mut has_gold = false;
        for item in files.iter().flatten() {
            if let Item::Gold { word, .. } = item {
                if has_gold {
                    self.report(*word, "the rules name a gold standard twice", "keep one");
                }
                has_gold = true;
            }
        }

        let namesake = self
            .model
            .checks
            .iter()
            .find(|check| check.name == "scenario");
        if self.model.scenario.is_some()
            && let Some(span) = namesake.map(|check| check.span)
        {
            self.report(
                span,
                "the scenario's own result has this name",
                "rename the check",
            );
        }

        if self.diagnostics.is_empty()
            && self.model.checks.is_empty()
            && !has_gold
            && self.model.scenario.is_none()
        {
            let remedy = "write one, such as `check limit { assert speed < 120 }`";
            self.report(
                self.sources.start_of(MAIN),
                "there is no check here",
                remedy,
            );
        }
    }

    /// Resolves a check once for each iteration of its loops. Each gets a name such as
    /// `limit[left]`.
    fn each_turn(&mut self, check: &'a ast::Check, defaults: &[Located<&Setting>]) {
        self.place = Environment::default();
        let mut name_counts = HashMap::<String, usize>::default();
        let mut turns = 0;
        let outcome = self.for_each(&check.block.loops, &mut |this| {
            if this.model.checks.len() >= MAX_CHECKS {
                return this.refuse(
                    check.name.span,
                    format!("there are more than {MAX_CHECKS} checks"),
                    "use `per` for keys",
                );
            }

            let mut name = check.name.text.clone();
            for each in &check.block.loops {
                let (_, item) = this
                    .place
                    .locals
                    .iter()
                    .find(|(local, _)| *local == each.names[0])?;
                name += &format!("[{}]", this.label(item));
                // The first variable may be there only to name the check.
                if each.names.len() > 1 {
                    this.mark_read(each.names[0].span);
                }
            }
            let count = name_counts.entry(name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                name = format!("{name}[{count}]");
            }

            let resolved = this.check(check, name, defaults)?;
            this.model.checks.push(resolved);
            turns += 1;
            Some(())
        });

        if outcome.is_some() && turns == 0 {
            self.report(
                check.name.span,
                "this check's `for` has no items, so it would check nothing",
                "give it some",
            );
        }
    }

    /// Returns the text by which a loop's item appears in a check's name.
    fn label(&self, item: &Resolved) -> String {
        let Resolved::One(single) = item else {
            return self.quote(item.span());
        };
        match self.model.formulas.literal(single.id) {
            Some(Value::Text(text)) => text.to_string(),
            Some(value) if single.quantity.unit().is_none() => value.to_string(),
            _ => self
                .quote(single.span)
                .trim_start_matches('@')
                .replace('`', ""),
        }
    }

    /// Waives the check of that name. If it has a `for`, the waiver covers every iteration.
    fn waive(&mut self, name: &Name, reason: &str) {
        let mut is_found = false;
        for check in &mut self.model.checks {
            if check
                .name
                .strip_prefix(&name.text)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
            {
                check.labels.waiver = Some(reason.to_owned());
                is_found = true;
            }
        }
        if !is_found {
            let remedy = did_you_mean(
                &name.text,
                self.model.checks.iter().map(|check| check.name.as_str()),
            )
            .unwrap_or("take the waiver out".to_owned());
            self.report(
                name.span,
                format!("there is no check `{}` to waive", name.text),
                remedy,
            );
        }
    }

    /// Runs `resolve` on a line, with the variables that were in scope where it was written.
    pub(super) fn inside<L: Copy, T>(
        &mut self,
        located: &Located<L>,
        resolve: impl FnOnce(&mut Self, L) -> T,
    ) -> T {
        let outer = mem::replace(&mut self.place.locals, located.locals.to_vec());
        let resolved = resolve(self, located.line);
        self.place.locals = outer;
        resolved
    }

    /// Sorts a block's lines into `lines`, and expands the templates that it uses. It returns
    /// `None` if a line is missing because of a mistake.
    fn gather(&mut self, block: &'a Block, lines: &mut Lines<'a>) -> Option<()> {
        for line in &block.lines {
            if let Line::Setting(Setting {
                kind: SettingKind::Per(_, Some(each)),
                ..
            }) = line
            {
                self.introduce_element(each)?;
            }
        }
        let locals: Rc<[_]> = self.place.locals.clone().into();
        let mut is_whole = block.is_whole;
        for line in &block.lines {
            self.spend(1, block.span)?;
            match line {
                Line::Clause(line) => lines.clauses.push(Located::new(line, block, &locals)),
                Line::Setting(line) => lines.settings.push(Located::new(line, block, &locals)),
                Line::Measure(line) => lines.measures.push(Located::new(line, block, &locals)),
                Line::Use(name, arguments) => {
                    is_whole &= self
                        .deeper(name.span, |this| this.use_template(name, arguments, lines))
                        .is_some()
                }
            }
        }
        is_whole.then_some(())
    }

    fn use_template(
        &mut self,
        name: &Name,
        arguments: &[ast::Argument],
        lines: &mut Lines<'a>,
    ) -> Option<()> {
        let Some(&template) = self.templates.get(name.text.as_str()) else {
            let mut known: Vec<_> = self.templates.keys().copied().collect();
            known.sort_unstable();
            let remedy = did_you_mean(&name.text, known)
                .unwrap_or("declare it with `template`, or import its file".to_owned());
            return self.refuse(
                name.span,
                format!("there is no template `{}`", name.text),
                remedy,
            );
        };

        let locals =
            self.bind_parameters(&template.name, &template.parameters, arguments, name.span)?;
        let outer = mem::replace(&mut self.place.locals, locals);
        self.expanding.push(template.name.span);
        let collected = self.gather(&template.block, lines);
        self.expanding.pop();
        self.place.locals = outer;
        collected
    }

    /// Resolves one iteration of a check.
    fn check(
        &mut self,
        check: &'a ast::Check,
        name: String,
        defaults: &[Located<&Setting>],
    ) -> Option<Check> {
        self.collected = Collected::default();
        self.place.all_bound = HashSet::default();
        let span = check.name.span;
        let mut lines = Lines::default();
        let outer_count = self.place.locals.len();
        let is_whole = self.gather(&check.block, &mut lines).is_some();
        self.place.locals.truncate(outer_count);
        let in_arguments = mem::take(&mut self.collected.names);

        let defaults = self.settings(defaults);
        let own = self.settings(&lines.settings);
        let measures = all(lines.measures.iter().map(|measure| {
            self.inside(measure, |this, measure| {
                this.declaration(measure)
                    .and_then(|meaning| this.measure(&measure.name, &meaning))
            })
        }));

        // A finding shows only what the clauses name, by themselves or through a template.
        self.collected.names = in_arguments;
        let clauses: Vec<_> = lines.clauses.iter().map(|clause| clause.line).collect();
        let form = if is_whole
            && clauses.is_empty()
            && own.as_ref().is_none_or(|own| !own.validity.is_empty())
        {
            // A check with only `valid` lines asserts `true`.
            let always = self.add(Formula::number(1.0), span)?;
            Form::When {
                guard: None,
                assertion: self.model.formulas.as_condition(always),
            }
        } else if is_whole && self.check_shape(&clauses, span).is_some() {
            self.place.all_bound = bound_names(clauses);
            self.form(&lines.clauses)?
        } else {
            // The clauses are resolved only for their own mistakes.
            for clause in &lines.clauses {
                self.inside(clause, |this, clause| this.meaning(&clause.subject));
            }
            return None;
        };

        let settings = own?.over(defaults?);
        let mut check = Check {
            name,
            description: check.description.clone(),
            span,
            body: check.block.span,
            grace: settings.grace(),
            form,
            scope: settings.scope,
            keys: Vec::new(),
            validity: settings.validity,
            measures: measures?,
            labels: settings.labels,
            is_required: settings.is_required,
            is_invariant: check.is_invariant,
            uses: mem::take(&mut self.collected.uses),
            names: mem::take(&mut self.collected.names),
            needs: settings.needs,
        };
        check.keys = settings
            .keys
            .into_iter()
            .map(|key| self.key(key, &check))
            .collect();
        Some(check)
    }

    /// Finds the columns that may hold a `per` key. `a.b.c` may be a field of unnamed records, or
    /// of those named `a` or `a.b`, and each kind of record has its own key field.
    fn key(&mut self, name: KeyName, check: &Check) -> Key {
        let name = match name {
            KeyName::Field(name) => name,
            KeyName::OfElement(name, field) => {
                return Key {
                    name,
                    columns: vec![field],
                };
            }
        };

        let catalog = &self.model.catalog;
        let roots = check.roots();
        let signals = self
            .model
            .signals_in(roots.clone())
            .into_iter()
            .flat_map(|signal| {
                let heads = catalog.alternatives(signal).iter().map(NamePattern::head);
                heads.chain([catalog.signal_name(signal)])
            });
        let topics =
            signals.flat_map(|signal| signal.match_indices('.').map(|(dot, _)| &signal[..dot]));
        let events = self
            .model
            .events_in(roots)
            .into_iter()
            .map(|event| catalog.event_name(event));
        let mut columns: Vec<_> = topics
            .chain(events)
            .map(|topic| format!("{topic}.{name}"))
            .chain([name.clone()])
            .collect();
        columns.sort_unstable();
        columns.dedup();
        Key {
            columns: columns
                .iter()
                .map(|column| self.model.catalog.want_signal(column))
                .collect(),
            name,
        }
    }
}
