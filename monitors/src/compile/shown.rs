//! Chooses what a check records for its findings: its signals, and what else its named values are
//! made of.

use super::graph::GraphBuilder;
use crate::engine::checks::history::Shown;
use crate::engine::wiring::record_buffer::Inputs;
use crate::model::formula::Formula;
use crate::model::{Form, ValueNames};

impl GraphBuilder<'_> {
    pub(super) fn shown(&mut self, form: &Form, names: &ValueNames) -> Shown {
        let formulas = &self.model.formulas;
        let parts = formulas.parts(form.roots());
        let signals = parts
            .iter()
            .filter(|&&(id, _)| formulas.get(id).signal().is_some());
        let sources = signals.filter_map(|&(id, _)| self.source(id)).collect();

        // What looks ahead is not known until long after the instant that it is about.
        let is_recorded = |&id: &_| {
            let formula = formulas.get(id);
            let is_at_hand = formula.is_pointwise()
                || matches!(
                    formula,
                    Formula::Literal(_) | Formula::Signal(_) | Formula::Clock
                );
            let is_computed = parts.binary_search_by_key(&id, |&(part, _)| part).is_ok();
            !is_at_hand && is_computed && formulas.attributes(id).look_ahead == 0
        };
        let named = formulas.parts_within(
            names.declared.values().map(|named| named.id),
            Formula::is_pointwise,
        );
        let recorded: Vec<_> = named
            .into_iter()
            .map(|(id, _)| id)
            .filter(is_recorded)
            .collect();
        Shown {
            sources,
            recorded: Inputs::new(recorded.iter().map(|&id| self.value(id)).collect()),
            formulas: recorded,
        }
    }
}
