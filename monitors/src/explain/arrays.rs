//! Finds where a check and the log disagree on an array: on whether there is one, on the fields of
//! its elements, or on how many it has.

use invigil_ingest::{NamePattern, SignalId, Time, nearest_name};

use super::Run;
use super::spelling::Suspicion;
use crate::engine::checks::evaluator::CheckState;
use crate::engine::input::progress::Ending;
use crate::engine::input::sources::FirstSamples;
use crate::model::formula::{Formula, FormulaId};
use crate::model::{Check, FieldUses, Form, Instant};

impl Run<'_> {
    /// Returns the signals and the fields that are read as lists, each with its first pattern.
    fn lists(&self, roots: &[FormulaId], uses: &FieldUses) -> Vec<(SignalId, &NamePattern)> {
        let fields = uses.read.iter().map(|&(_, field)| field);
        let signals = self
            .model
            .signals_in(roots.iter().copied())
            .into_iter()
            .chain(fields);
        let patterns = signals.filter_map(|signal| {
            let first = self.catalog.alternatives(signal).first();
            Some((signal, self.catalog.chosen_alternative(signal).or(first)?))
        });
        patterns
            .filter(|(_, pattern)| pattern.depth() > 0)
            .collect()
    }

    /// Says why a list has no values, if the log has something else under its name.
    pub(super) fn misread_array(&self, roots: &[FormulaId], uses: &FieldUses) -> Option<String> {
        if self.ending != Ending::Complete {
            return None;
        }
        let lists = self.lists(roots, uses).into_iter();
        lists.filter(|&(signal, _)| !self.catalog.has_signal(signal)).find_map(|(signal, pattern)| {
            let array = pattern.head();
            if self.catalog.signal(array).is_some_and(|own| self.catalog.has_signal(own)) {
                return Some(format!("`{array}` is one value, and no array; over time, write `lowest({array})` or `highest({array})`"));
            }

            let name = pattern.name_at(&[]);
            let element = name.strip_suffix(pattern.0.last()?)?;
            let fields = self.logged_signals().with_prefixes(&[element]);
            let fields: Vec<_> = fields.iter().filter_map(|name| name[element.len()..].strip_prefix('.')).collect();
            let first = fields.first()?;
            match pattern.0.last()?.strip_prefix('.') {
                Some(field) => {
                    let hint = nearest_name(field, fields.iter().copied()).map_or(String::new(), |near| format!("; did you mean `{near}`?"));
                    Some(format!("the elements of `{array}` have no field `{field}`{hint}"))
                }
                None => self.reads_elements(roots, signal).then(|| format!("the elements of `{array}` have fields; read one, as in `[e.{first} for e in {array}]`")),
            }
        })
    }

    /// Returns true if the formulas read a list's elements, and not only its length.
    fn reads_elements(&self, roots: &[FormulaId], list: SignalId) -> bool {
        let formulas = &self.model.formulas;
        let mut parts = formulas.parts(roots.iter().copied()).into_iter();
        parts.any(|(id, _)| matches!(*formulas.get(id), Formula::Element(_, own) if formulas.get(own).signal() == Some(list)))
    }

    /// Finds the arrays of which some records may lack their last elements.
    pub(super) fn short_arrays(&self, check: &Check) -> impl Iterator<Item = Suspicion> {
        let gatherer = &self.monitor.preprocessor.gatherer;
        let lists = self.lists(&check.roots(), &check.uses).into_iter();
        lists
            .filter(|&(signal, _)| gatherer.may_have_missed_elements(signal))
            .map(|(_, pattern)| {
                let array = pattern.head();
                Suspicion {
                    what: format!("the first records fill only some of the columns of `{array}`"),
                    advice: Some(format!(
                        "fill them all, or give each record's length in a column `{array}.length`"
                    )),
                }
            })
    }

    /// Finds a `sum` that was taken for one over time, and so for 0, until its signal turned out to
    /// be an array. That matters only if something was decided by then.
    pub(super) fn premature_sum(
        &self,
        check: &Check,
        state: &CheckState,
        first_samples: &FirstSamples,
        violated_at: Option<Time>,
    ) -> Option<String> {
        let activated_at = match check.form {
            Form::Instant {
                at: Instant::Initially | Instant::Goal,
                ..
            } => Some(0),
            _ if check.activating_roots().is_empty() => None,
            _ => state.monitors[0].first_activation(),
        };
        let decided_at = activated_at.into_iter().chain(violated_at).min()?;
        let is_premature = |signal: &SignalId| {
            self.model.summed.contains(signal)
                && self
                    .catalog
                    .chosen_alternative(*signal)
                    .is_some_and(|own| own.depth() > 0)
                && first_samples
                    .first_sample(*signal)
                    .is_some_and(|first| first > decided_at)
        };
        let name = self.catalog.signal_name(
            self.model
                .signals_in(check.roots())
                .into_iter()
                .find(is_premature)?,
        );
        Some(format!(
            "until its first record, `{name}` is not known to be an array; write `sum([e for e in {name}])`"
        ))
    }
}
