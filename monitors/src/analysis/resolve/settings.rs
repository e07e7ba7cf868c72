//! Resolves the lines that say where a check applies, and what its result means.

use invigil_ingest::{SignalId, Span, Time};

use super::checks::Located;
use super::resolved::Resolved;
use super::{Resolver, all, optional};
use crate::model::formula::{Formula, FormulaId};
use crate::model::{Bounds, Form, GracePeriods, Need, Scope, Trim};
use crate::outcome::{Labels, Severity};
use crate::syntax::ast::{Expr, Name, Setting, SettingKind};

/// The settings of a check, or the defaults of a file.
#[derive(Default)]
pub(super) struct Settings {
    pub scope: Option<Scope>,
    pub keys: Vec<KeyName>,
    pub needs: Vec<Need>,
    pub validity: Vec<(Form, Span)>,
    pub labels: Labels,
    pub is_required: bool,
    warmup: Option<Time>,
    cooldown: Option<Time>,
    severity: Option<Severity>,
}

/// One part of a `per` key.
pub(super) enum KeyName {
    /// A field that any kind of record may have.
    Field(String),
    /// A field of an array's elements, as it is written and as the signal that holds it.
    OfElement(String, SignalId),
}

/// The parts of a scope, each with the word that introduced it.
#[derive(Default)]
struct ScopeParts {
    bounds: Option<(Bounds, Span)>,
    trim: Option<(Trim, Span)>,
    abort: Option<(FormulaId, Span)>,
}

impl Settings {
    /// Fills what a check's own settings leave open from its file's defaults.
    pub fn over(mut self, mut defaults: Settings) -> Settings {
        defaults.validity.append(&mut self.validity);
        defaults.labels.tags.append(&mut self.labels.tags);
        let tags = defaults
            .labels
            .tags
            .into_iter()
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect();
        Settings {
            validity: defaults.validity,
            labels: Labels {
                tags,
                severity: self.severity.or(defaults.severity).unwrap_or_default(),
                ..self.labels
            },
            warmup: self.warmup.or(defaults.warmup),
            cooldown: self.cooldown.or(defaults.cooldown),
            ..self
        }
    }

    pub fn grace(&self) -> GracePeriods {
        GracePeriods {
            warmup: self.warmup.unwrap_or(0),
            cooldown: self.cooldown.unwrap_or(0),
        }
    }
}

impl Resolver<'_> {
    /// Resolves the settings of one check or one file.
    pub(super) fn settings(&mut self, lines: &[Located<&Setting>]) -> Option<Settings> {
        let mut settings = Settings::default();
        let mut scope = ScopeParts::default();
        all(lines.iter().map(|line| {
            let is_repeat = self.inside(line, |this, setting| {
                this.setting(setting, &mut settings, &mut scope)
            })?;
            if is_repeat {
                self.refuse(line.line.word, "this is given twice", "keep one")
            } else {
                Some(())
            }
        }))?;

        let Some((bounds, span)) = scope.bounds else {
            let stray = scope
                .trim
                .map(|(_, word)| word)
                .or(scope.abort.map(|(_, word)| word));
            let remedy = "add `during`, `after`, `until` or `between`";
            return stray.map_or(Some(settings), |word| {
                self.refuse(word, "this needs a scope to act on", remedy)
            });
        };
        let abort = scope.abort.map(|(abort, _)| abort);
        let trim = scope.trim.map(|(trim, _)| trim).unwrap_or_default();
        Some(Settings {
            scope: Some(Scope {
                span,
                bounds,
                abort,
                trim,
                grace: settings.grace(),
            }),
            ..settings
        })
    }

    /// Resolves one setting into `settings` or `scope`. It returns true if that setting was given
    /// before, and may not be given twice.
    fn setting(
        &mut self,
        setting: &Setting,
        settings: &mut Settings,
        scope: &mut ScopeParts,
    ) -> Option<bool> {
        let word = setting.word;
        let is_repeat = match &setting.kind {
            SettingKind::Warmup(duration) => {
                set(&mut settings.warmup, self.finite_duration(duration)?)
            }
            SettingKind::Cooldown(duration) => {
                set(&mut settings.cooldown, self.finite_duration(duration)?)
            }
            SettingKind::Severity(severity) => set(&mut settings.severity, *severity),
            SettingKind::Waive(reason) => set(&mut settings.labels.waiver, reason.clone()),
            SettingKind::Required => std::mem::replace(&mut settings.is_required, true),
            SettingKind::Abort(cause) => set(&mut scope.abort, (self.written(cause)?.id, word)),
            SettingKind::Trim(start, end) => {
                let (start, end) = self
                    .finite_duration(start)
                    .zip(self.finite_duration(end.as_ref().unwrap_or(start)))?;
                set(&mut scope.trim, (Trim { start, end }, word))
            }
            SettingKind::Per(names, _) => {
                let keys = all(names.iter().map(|name| self.key_name(name)))?;
                !std::mem::replace(&mut settings.keys, keys).is_empty()
            }
            SettingKind::OnlyWith(names) => {
                settings
                    .needs
                    .extend(all(names.iter().map(|name| self.need(name)))?);
                false
            }
            SettingKind::Requirements(ids) => {
                settings.labels.requirements.extend_from_slice(ids);
                false
            }
            SettingKind::Tags(tags) => {
                settings.labels.tags.extend_from_slice(tags);
                false
            }
            SettingKind::Valid(kind, condition) => {
                let form = self.lone_clause(*kind, condition)?;
                settings.validity.push((form, word.to(condition.span)));
                false
            }
            SettingKind::During(condition) => {
                let bounds = Bounds::During(self.written(condition)?.id);
                self.set_bounds(scope, bounds, word, condition.span)?;
                false
            }
            SettingKind::Span {
                opens,
                closes,
                must_close,
            } => {
                let last = closes.as_ref().or(opens.as_ref())?.span;
                let opens = optional(opens.as_ref(), |end| Some(self.written(end)?.id));
                let closes = optional(closes.as_ref(), |end| Some(self.written(end)?.id));
                let bounds = Bounds::Between {
                    opens: opens?,
                    closes: closes?,
                    must_close: *must_close,
                };
                self.set_bounds(scope, bounds, word, last)?;
                false
            }
        };
        Some(is_repeat)
    }

    fn key_name(&mut self, name: &Name) -> Option<KeyName> {
        match self.local(name.split().0) {
            Some(Resolved::Path(element)) if element.is_per_element => {
                let field = self.want("", &element.part(&[&name.text[name.head..]]))?;
                Some(KeyName::OfElement(name.text.clone(), field))
            }
            _ => Some(KeyName::Field(self.name_in_run(name))),
        }
    }

    /// Resolves one of the names after `only_with`.
    fn need(&mut self, written: &Expr) -> Option<Need> {
        let meaning = self.meaning(written)?;
        if let Resolved::One(single) = &meaning
            && let &Formula::Event(event, None) = self.model.formulas.get(single.id)
        {
            return Some(Need::Event(event));
        }
        let path = self.path(
            &meaning,
            "name a signal, or an event without a filter; for a condition, use `when`",
        )?;
        self.want("", &path).map(Need::Signal)
    }

    /// Gives a scope its bounds, which are written from `word` to `last`, and refuses a second
    /// scope.
    fn set_bounds(
        &mut self,
        scope: &mut ScopeParts,
        bounds: Bounds,
        word: Span,
        last: Span,
    ) -> Option<()> {
        if set(&mut scope.bounds, (bounds, word.to(last))) {
            return self.refuse(
                word,
                "a check has only one scope",
                "join the conditions with `and`, or narrow it with `when`",
            );
        }
        Some(())
    }
}

/// Stores a value, and returns true if there was one already.
fn set<T>(slot: &mut Option<T>, value: T) -> bool {
    slot.replace(value).is_some()
}
