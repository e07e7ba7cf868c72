//! Finds where a check and the log disagree on an array: on whether there is one, on the fields of
//! its elements, or on how many it has.

use invigil_ingest::{NamePattern, SignalId, nearest_name};

use super::Run;
use super::spelling::Suspicion;

use crate::engine::input::progress::Ending;

use crate::model::formula::{Formula, FormulaId};
use crate::model::{Check, FieldUses};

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
                None => self.reads_elements(roots, signal).then(|| format!("the elements of `{array}` have fields; read one, as in \
                         `[e.{first} for e in {array}]`")),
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
}
