//! Chooses the values of a check to plot, names them, and finds the limits that they are compared
//! with.

use invigil_ingest::{SignalId, Span, Value};

use super::breakdown::{Bound, Kind, Plot, Side, Threshold};
use super::decomposer::Decomposer;
use crate::compile::taps::ProbeKind;
use crate::model::Check;
use crate::model::formula::{Formula, FormulaId};
use crate::model::need::spellings;
use crate::syntax::quote_name;
use crate::values::arithmetic::{Binary, Comparison, Unary};

/// How many plots a check has, at most.
const MAX_PLOTS: usize = 24;

impl Decomposer<'_> {
    /// Returns true if the formula is a change of unit, which has only the text of what it
    /// converts.
    fn is_conversion(&self, id: FormulaId) -> bool {
        let formulas = &self.model.formulas;
        let &Formula::Binary(_, left, right) = formulas.get(id) else {
            return false;
        };
        let is_plain = !self
            .sources
            .text(formulas.attributes(id).span)
            .contains(['+', '-', '*', '/', '%', '(']);
        formulas.literal(right).is_some()
            && (is_plain || formulas.attributes(left).span == formulas.attributes(id).span)
    }

    /// Returns the name to show for a value, or `None` if a function of the library made it, so
    /// that it has no text of its own.
    pub(super) fn name(&self, id: FormulaId, comparison: Span) -> Option<String> {
        if let Some(name) = self.names.get(&id) {
            return Some(quote_name(name));
        }
        let span = self.model.formulas.attributes(id).span;
        match *self.model.formulas.get(id) {
            Formula::Signal(signal) if !self.is_composite(signal) => {
                Some(quote_name(self.model.catalog.signal_name(signal)))
            }
            _ if span.contains(comparison) || self.model.conditions.contains_key(&span) => None,
            _ if self.is_generic(span) => Some(format!(
                "{} (in {})",
                self.sources.quote(span),
                self.sources.quote(self.call)
            )),
            _ if self.is_conversion(id) => {
                let declared = self
                    .model
                    .definitions
                    .iter()
                    .find(|definition| definition.body == span);
                Some(match declared {
                    Some(definition) => self.sources.quote(definition.name),
                    None => format!("{}, converted", self.sources.quote(span)),
                })
            }
            _ => Some(self.sources.quote(span)),
        }
    }

    /// Returns true if the signal's name is not one that a log would have, or a user would write.
    fn is_composite(&self, signal: SignalId) -> bool {
        let catalog = &self.model.catalog;
        self.model.per_element.contains(&signal) || spellings(catalog, signal).len() > 1
    }

    /// Records one side of a comparison, if it is a value that can be traced and named.
    fn side(&mut self, id: FormulaId, comparison: Span) -> Option<Side> {
        let formula = self.model.formulas.get(id);
        let is_value = self.can_trace(id)
            && self.model.formulas.attributes(id).reads_run
            && !formula.is_condition();
        if !is_value {
            return None;
        }
        let name = self.name(id, comparison)?;
        let signal = formula
            .signal()
            .map(|signal| self.model.catalog.signal_name(signal));
        let unit = signal
            .and_then(|signal| self.model.units.get(signal))
            .map(ToString::to_string);
        Some(Side {
            probe: self.probe(ProbeKind::Value(id)),
            name,
            unit,
        })
    }

    /// Returns the plot of a value, and adds it if there is none yet.
    pub(super) fn plot(&mut self, side: &Side) -> &mut Plot {
        self.plots.entry(side.probe).or_insert_with(|| Plot {
            side: side.clone(),
            thresholds: Vec::new(),
            against: Vec::new(),
        })
    }

    /// Breaks down a comparison, and plots its value with the limit.
    pub(super) fn comparison(
        &mut self,
        comparison: Comparison,
        left: FormulaId,
        right: FormulaId,
        around: Span,
    ) -> Kind {
        let formulas = &self.model.formulas;
        let is_signal = |id| matches!(formulas.get(id), Formula::Signal(_));
        let is_on_the_right =
            formulas.literal(left).is_some() || (is_signal(right) && !is_signal(left));
        let (value, bound) = if is_on_the_right {
            (right, left)
        } else {
            (left, right)
        };
        let number = |id| {
            formulas
                .literal(id)
                .filter(|value| !matches!(value, Value::Bool(_)))?
                .to_f64()
                .filter(|number| number.is_finite())
        };

        // `near(x, target, tolerance)` is best seen as a band around the target.
        if let &Formula::Unary(Unary::Abs, distance) = formulas.get(value)
            && let &Formula::Binary(Binary::Subtract, inner, target) = formulas.get(distance)
            && let (Some(target), Some(tolerance), Some(side)) =
                (number(target), number(bound), self.side(inner, around))
        {
            self.plot(&side)
                .thresholds
                .extend([target - tolerance, target + tolerance]);
        }

        let Some(side) = self.side(value, around) else {
            return Kind::Whole;
        };
        let plot = self.plot(&side);
        if let Some(threshold) = number(bound) {
            plot.thresholds.push(threshold);
        }
        let bound = match (formulas.literal(bound), self.side(bound, around)) {
            (Some(literal), _) => Bound::Fixed(literal.clone()),
            (None, Some(other)) => {
                self.plot(&side).against.push(other.probe);
                self.plot(&other);
                Bound::Moving(other)
            }
            (None, None) => return Kind::Whole,
        };
        Kind::Compare(Threshold {
            comparison,
            is_on_the_right,
            side,
            bound,
        })
    }

    /// Takes the check's plots, after adding one for each signal that no comparison has.
    pub(super) fn take_plots(&mut self, check: &Check) -> Vec<Plot> {
        let subformulas = self
            .model
            .formulas
            .parts(check.roots())
            .into_iter()
            .map(|(id, _)| id);
        for signal in subformulas
            .filter(|&id| matches!(self.model.formulas.get(id), Formula::Signal(_)))
            .take(MAX_PLOTS)
        {
            if let Some(side) = self.side(signal, Span::default()) {
                self.plot(&side);
            }
        }

        let mut plots: Vec<_> = std::mem::take(&mut self.plots)
            .into_values()
            .take(MAX_PLOTS)
            .collect();
        for plot in &mut plots {
            plot.thresholds.sort_by(f64::total_cmp);
            plot.thresholds.dedup();
        }
        plots
    }
}
