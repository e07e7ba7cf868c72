//! Finds events, fields and texts that a check waits for in vain, because the log spells them
//! otherwise or could not have them.

use indexmap::IndexSet;
use invigil_ingest::{EventId, SignalId, Value, is_in_namespace, is_near_miss, is_respelling};

use super::Run;
use super::errors::backticked;
use crate::model::Check;
use crate::model::formula::FormulaId;
use crate::syntax::ast::Spelling;
use crate::syntax::{quote_name, quote_text};

/// A sign that the rules and the log do not mean the same thing by a name.
pub(super) struct Suspicion {
    pub what: String,
    /// How to settle it. With advice, the check cannot pass. Without, this is only a hint.
    pub advice: Option<String>,
}

impl Suspicion {
    /// Returns a suspicion that keeps the check from passing, until `assume spelling` names
    /// `meant`.
    fn serious(what: String, remedy: &str, meant: &str) -> Suspicion {
        Suspicion {
            what,
            advice: Some(format!(
                "{remedy}, or declare `assume spelling {meant}` if it is meant"
            )),
        }
    }
}

const RESPELL: &str = "spell it as the log does";

impl Run<'_> {
    /// Returns the suspicions about a check. A look-alike that the same check also uses is taken to
    /// be meant to differ.
    pub(super) fn suspicions(&self, check: &Check) -> Vec<Suspicion> {
        let named = self.model.events_in(check.roots());
        let tests = self.model.text_tests(check);
        let events = named
            .iter()
            .filter_map(|&event| self.suspect_event(event, &named));
        let fields = self
            .absent_fields(&check.uses)
            .into_iter()
            .filter_map(|(event, field)| self.suspect_field(event, field, check));
        let texts = tests
            .iter()
            .filter_map(|&(signal, test)| self.suspect_text(signal, test, &tests));
        events
            .chain(fields)
            .chain(texts)
            .chain(self.unknown_units(check))
            .chain(self.short_arrays(check))
            .collect()
    }

    fn suspect_event(&self, event: EventId, named: &IndexSet<EventId>) -> Option<Suspicion> {
        let name = self.catalog.event_name(event);
        let has_come = self.catalog.has_event(event);
        if self
            .model
            .spellings
            .contains(&Spelling::Event(name.to_owned()))
        {
            return None;
        }
        let meant = format!("@{}", quote_name(name));

        let is_unnamed = |other: &str| {
            self.catalog
                .event(other)
                .is_none_or(|event| !named.contains(&event))
        };
        let is_suspect = |other: &&str| {
            is_respelling(name, other)
                || (!has_come && (is_near_miss(name, other) || is_in_namespace(name, other)))
        };

        if let Some(near) = self
            .logged_events()
            .look_alikes(name)
            .into_iter()
            .filter(|other| is_unnamed(other))
            .find(is_suspect)
        {
            let what = if has_come {
                format!("beside `@{name}`, the run has")
            } else {
                format!("the run has no `@{name}`, but it has")
            };
            return Some(Suspicion::serious(
                format!("{what} `@{}`", quote_name(near)),
                RESPELL,
                &meant,
            ));
        }
        if has_come {
            None
        } else {
            self.suspect_absent_event(name, &meant, is_unnamed)
        }
    }

    /// Explains an event that never came, and that has no look-alike in the log. `is_unnamed` says
    /// which of the log's events the check does not use.
    fn suspect_absent_event(
        &self,
        name: &str,
        meant: &str,
        is_unnamed: impl Fn(&str) -> bool + Copy,
    ) -> Option<Suspicion> {
        let near = || {
            self.logged_events()
                .nearest_among(name, is_unnamed)
                .map(|near| format!("`@{}`", quote_name(near)))
        };
        if self.catalog.is_recorded(name) == Some(false) {
            let hint = near().map_or(String::new(), |near| format!(", though it has {near}"));
            Some(Suspicion::serious(
                format!("the log was not set up to record `@{name}`{hint}"),
                "record it",
                meant,
            ))
        } else if self.catalog.is_recorded(name).is_none()
            && self.catalog.seen_events().next().is_none()
        {
            let what = format!("the run has no `@{name}`, nor any other event");
            Some(Suspicion::serious(
                what,
                "if a field names its records, give that to --event-column",
                meant,
            ))
        } else {
            Some(Suspicion {
                what: format!("the run has no `@{name}`, but it has {}", near()?),
                advice: None,
            })
        }
    }

    fn suspect_field(&self, event: EventId, field: SignalId, check: &Check) -> Option<Suspicion> {
        let siblings = self.logged_fields(event);
        let event = self.catalog.event_name(event);
        let name = self.catalog.signal_name(field);
        if self
            .model
            .spellings
            .contains(&Spelling::Field(name.to_owned()))
        {
            return None;
        }

        let field = &name[event.len() + 1..];
        let is_read = |other: &str| {
            let other = self.catalog.signal(&format!("{event}.{other}"));
            check
                .uses
                .read
                .iter()
                .any(|&(_, field)| Some(field) == other)
        };

        let what = format!("no `@{event}` has a field `{field}`");
        if let Some(near) = siblings
            .look_alikes(field)
            .into_iter()
            .find(|other| is_near_miss(field, other) && !is_read(other))
        {
            return Some(Suspicion::serious(
                format!("{what}, but some have {}", backticked(near)),
                RESPELL,
                &quote_name(name),
            ));
        }
        let hint = siblings.nearest(field).map_or(String::new(), |near| {
            format!("; did you mean {}?", backticked(&near))
        });
        Some(Suspicion {
            what: what + &hint,
            advice: None,
        })
    }

    fn suspect_text(
        &self,
        signal: SignalId,
        test: FormulaId,
        tests: &[(SignalId, FormulaId)],
    ) -> Option<Suspicion> {
        let texts = &self.monitor.preprocessor.texts;
        let watch = &texts[texts
            .binary_search_by_key(&signal, |watch| watch.signal)
            .ok()?];
        let place = watch
            .tests
            .binary_search_by_key(&test, |test| test.id)
            .ok()?;
        let is_named = |text: &str| {
            let own = tests.iter().filter(|&&(other, _)| other == signal);
            own.filter_map(|&(_, id)| self.model.formulas.literal(id))
                .any(|value| matches!(value, Value::Text(named) if named == text))
        };
        let test = &watch.tests[place];
        let near = watch.matches[place]
            .suspects()
            .find(|text| !is_named(text))?;
        if self
            .model
            .spellings
            .contains(&Spelling::Text(test.written.clone()))
        {
            return None;
        }

        let name = self.catalog.signal_name(signal);
        let meant = quote_text(&test.written);
        let relation = if test.patterns.is_empty() {
            "is not"
        } else {
            "only in another letter case matches"
        };
        let what = format!(
            "`{name}` is at times {}, which {relation} {meant}",
            Value::Text(near.into())
        );
        Some(Suspicion::serious(what, RESPELL, &meant))
    }
}
