//! Compares the units that a log states with those that the rules read its signals in.

use invigil_ingest::SignalId;

use super::Run;
use super::spelling::Suspicion;
use crate::model::formula::{Formula, FormulaId};
use crate::model::{Check, FieldUses};
use crate::syntax::ast::Spelling;
use crate::syntax::{quote_name, quote_text};
use crate::values::arithmetic::Binary;
use crate::values::unit::Unit;

/// Short words that stand in brackets after a name, and are no units.
const REMARKS: [&str; 12] = [
    "avg", "mean", "max", "std", "raw", "est", "cmd", "ref", "left", "rear", "top", "out",
];

/// Returns true if what stands in brackets in a name is no unit, as in `Temp (inlet)` or
/// `Speed (GPS)`. Symbols of units are short.
fn is_remark(bracketed: &str) -> bool {
    let is_symbol = bracketed.chars().count() <= 4 && bracketed.contains(char::is_lowercase);
    !(is_symbol || bracketed.contains(['/', '°', '^']))
        || REMARKS.contains(&&*bracketed.to_lowercase())
}

impl Run<'_> {
    /// Returns the signals and fields that are read, and that the run has.
    fn signals_and_fields(&self, roots: &[FormulaId], uses: &FieldUses) -> Vec<SignalId> {
        let all = self
            .model
            .signals_in(roots.iter().copied())
            .into_iter()
            .chain(uses.read.iter().map(|&(_, field)| field));
        all.filter(|&signal| self.catalog.has_signal(signal))
            .collect()
    }

    /// Says why some samples cannot be brought into the unit that they are read in.
    pub(super) fn wrong_unit(&self, roots: &[FormulaId], uses: &FieldUses) -> Option<String> {
        let signals = self.signals_and_fields(roots, uses);
        signals
            .into_iter()
            .find_map(|signal| self.unconvertible(signal))
            .or_else(|| self.unlike_units(roots))
    }

    fn unconvertible(&self, signal: SignalId) -> Option<String> {
        let name = self.catalog.signal_name(signal);
        let wanted = self.model.units.get(name)?;
        let written = self.catalog.unit(signal);
        match written.and_then(|written| Some((written, Unit::stated(written, wanted)?))) {
            Some((written, stated)) if !stated.measures_like(wanted) => Some(format!(
                "the log gives `{name}` in {written}, which cannot be read in {wanted}; correct \
                 the rules' unit or the log's"
            )),
            None if self.model.inferred_units.contains(name) => Some(format!(
                "`{name}` is compared with a value that has a unit, but the log states none that \
                 is known; declare the unit that it is logged in, as in `signal {} in {wanted}`",
                quote_name(name)
            )),
            _ => None,
        }
    }

    /// Finds the signals that the log gives in an unknown unit, which cannot be converted to the
    /// declared one.
    pub(super) fn unknown_units(&self, check: &Check) -> impl Iterator<Item = Suspicion> {
        self.signals_and_fields(&check.roots(), &check.uses)
            .into_iter()
            .filter_map(|signal| {
                let name = self.catalog.signal_name(signal);
                let wanted = self.model.units.get(name)?;
                let written = self.catalog.unit(signal)?;
                let is_remark = self.catalog.is_unit_in_name(signal) && is_remark(written);
                let is_known = !written.contains(char::is_alphabetic)
                    || Unit::stated(written, wanted).is_some();
                let is_meant = self
                    .model
                    .spellings
                    .contains(&Spelling::Text(written.to_owned()));
                (!is_remark && !is_known && !is_meant).then(|| Suspicion {
                    what: format!("the log gives `{name}` in {written}, which is no known unit"),
                    advice: Some(format!(
                        "drop its declared unit and give its limits in {written}, or declare \
                         `assume spelling {}` if that is {wanted}",
                        quote_text(written)
                    )),
                })
            })
    }

    /// Finds a signal that is taken to be in degrees, and that the log gives in another unit.
    pub(super) fn not_in_degrees(&self, roots: &[FormulaId]) -> Option<String> {
        let parts = self.model.formulas.parts(roots.iter().copied()).into_iter();
        parts
            .filter(|(id, _)| self.model.assumed_degrees.contains(id))
            .find_map(|(id, _)| {
                let signal = self.model.formulas.get(id).signal()?;
                let stated = Unit::in_log(self.catalog.unit(signal)?)?;
                let name = self.catalog.signal_name(signal);
                (stated.measures_like(&Unit::radian()) && Ok(&stated) != "deg".parse().as_ref())
                    .then(|| {
                        format!(
                            "the log gives `{name}` in {stated}, where degrees are needed; \
                     declare `signal {} in deg`, and it is converted",
                            quote_name(name)
                        )
                    })
            })
    }

    /// Finds two signals that are compared, and that the log gives in different units. Signals with
    /// no declared unit are not converted.
    fn unlike_units(&self, roots: &[FormulaId]) -> Option<String> {
        let stated = |id| {
            let &Formula::Signal(signal) = self.model.formulas.get(id) else {
                return None;
            };
            let name = self.catalog.signal_name(signal);
            if self.model.units.contains_key(name) {
                return None;
            }
            Some((name, Unit::in_log(self.catalog.unit(signal)?)?))
        };
        self.model
            .formulas
            .parts(roots.iter().copied())
            .into_iter()
            .find_map(|(id, _)| {
                let (&Formula::Compare(_, left, right)
                | &Formula::Binary(
                    Binary::Add | Binary::Subtract | Binary::Min | Binary::Max,
                    left,
                    right,
                )) = self.model.formulas.get(id)
                else {
                    return None;
                };
                let ((left, ours), (right, theirs)) = stated(left).zip(stated(right))?;
                (ours.measures_like(&theirs) && ours != theirs).then(|| {
                    let lines = format!(
                        "`signal {} in {ours}` and `signal {} in {theirs}`",
                        quote_name(left),
                        quote_name(right)
                    );
                    format!(
                        "the log gives `{left}` in {ours}, but `{right}` in {theirs}; declare \
                         {lines}, and they are converted"
                    )
                })
            })
    }

    /// Returns a reason for doubt if the log gives a signal one unit in its name and another beside
    /// it.
    fn contradicted_unit(&self, signal: SignalId) -> Option<String> {
        let stated = Unit::in_log(self.catalog.unit(signal)?)?;
        let in_name = Unit::in_log(self.catalog.unit_in_name(signal)?)?;
        let name = self.catalog.signal_name(signal);
        (stated.measures_like(&in_name) && stated != in_name).then(|| {
            format!(
                "the log gives `{name}` in {stated}, but its name says {in_name}; correct the \
                 one that is wrong"
            )
        })
    }

    /// Returns a reason for doubt if some samples of a signal were in another unit than they were
    /// taken for.
    pub(super) fn changed_unit(&self, roots: &[FormulaId], uses: &FieldUses) -> Option<String> {
        let signals = self.signals_and_fields(roots, uses);
        let contradicted = || {
            signals
                .iter()
                .find_map(|&signal| self.contradicted_unit(signal))
        };
        let changed = signals.iter().find_map(|&signal| {
            let name = self.catalog.signal_name(signal);
            let wanted = self.model.units.get(name);
            let one = Unit::one();
            // Samples whose unit is not stated are in the declared one.
            let unit =
                |written: &str| Unit::stated(written, wanted.unwrap_or(&one)).or(wanted.cloned());
            let taken_for = unit(self.catalog.unit(signal).unwrap_or_default())?;
            let other = self
                .catalog
                .other_units(signal)
                .into_iter()
                .filter_map(unit)
                .find(|other| *other != taken_for)?;
            Some(format!(
                "some samples of `{name}` are in {other}, but all were taken to be in {taken_for}; \
                 give it in one unit throughout, stated before its first sample"
            ))
        });
        changed.or_else(contradicted)
    }
}
