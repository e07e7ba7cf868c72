//! Evaluates `all`, `min` and the like over lists, once for each stretch in which no input changes.

use std::sync::Arc;

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use crate::engine::data::error::{UnlocatedError, clash_at};
use crate::engine::data::list_term::ListTerm;
use crate::engine::data::term::{Context, Term};
use crate::engine::wiring::record_buffer::Inputs;
use crate::engine::wiring::{Output, View};

/// Gives the value or the truth of a reduction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ListReduction {
    pub term: Arc<ListTerm>,
    pub graded: bool,
    pub inputs: Inputs,
}

impl ListReduction {
    pub(super) fn step(
        &mut self,
        from: Time,
        view: &View,
        out: &mut Output,
    ) -> Result<(), UnlocatedError> {
        let until = self.inputs.receive(view);
        let inputs = &self.inputs.series[..];
        // The correction of ties may hold back output for which the inputs are already used up.
        let mut from = inputs.first().map_or(from, |input| input.from);
        while from < until {
            let changes = inputs.iter().map(|input| input.held.next_change(from));
            let end = match self.term.outer_length() {
                // This spares the work for a signal that turns out to be no array.
                Some(&Term::Input(length)) if inputs[length].held.at(from).is_unknown() => {
                    inputs[length].held.next_change(from).min(until)
                }
                _ => changes.fold(until, Time::min),
            };

            let context = Context {
                inputs,
                time: from,
                ..Context::EMPTY
            };
            if self.term.reduction.is_condition() {
                let truth = self
                    .term
                    .truth(&context, self.graded)
                    .map_err(clash_at(from))?;
                out.robustness_trace.push(end, truth);
            } else {
                out.series
                    .add(end, &self.term.value(&context).map_err(clash_at(from))?);
            }
            from = end;
        }
        self.inputs.forget_before(until);
        Ok(())
    }
}
