//! Tells which of the records at an instant a failure is about. Each answer is `None` if the
//! record's name fits, but the record alone does not settle the filter.

use invigil_ingest::{Batch, Catalog, Event, Value};

use crate::compile::lowering::lower;
use crate::engine::data::term::{Context, Term};
use crate::model::formula::{Formula, FormulaId};
use crate::model::{Form, StepKind};
use crate::outcome::Finding;
use crate::rules::Rules;

impl Rules {
    /// Says whether a record matches the check's trigger, or any of its events if it has none.
    pub fn is_cause(
        &self,
        check: usize,
        failure: &Finding,
        record: (&Batch, Event),
        catalog: &Catalog,
    ) -> Option<bool> {
        let form = &self.model.checks[check].form;
        let roots = match form {
            Form::On(pattern) => vec![pattern.trigger.id],
            other => other.roots(),
        };
        self.matches_any(roots, form, failure, record, catalog)
    }

    /// Says whether a record matches an event after one of the check's `forbid` or `without`.
    pub fn is_forbidden(
        &self,
        check: usize,
        failure: &Finding,
        record: (&Batch, Event),
        catalog: &Catalog,
    ) -> Option<bool> {
        let form = &self.model.checks[check].form;
        let Form::On(pattern) = form else {
            return Some(false);
        };
        let forbidden = pattern.steps.iter().flat_map(|step| {
            let subject = (step.kind == StepKind::Forbid).then_some(step.subject);
            subject.into_iter().chain(step.veto)
        });
        let roots = forbidden.map(|written| written.id).collect();
        self.matches_any(roots, form, failure, record, catalog)
    }

    fn matches_any(
        &self,
        roots: Vec<FormulaId>,
        form: &Form,
        failure: &Finding,
        (batch, record): (&Batch, Event),
        catalog: &Catalog,
    ) -> Option<bool> {
        let mut answer = Some(false);
        for (id, _) in self.model.formulas.parts(roots) {
            let &Formula::Event(event, filter) = self.model.formulas.get(id) else {
                continue;
            };
            if catalog.event_in_run(event) != record.name {
                continue;
            }
            let leaf = |formula: &Formula| match (formula, form) {
                (&Formula::Field(slot), _) => {
                    let column = batch.column(self.model.fields[event.index()][slot]);
                    let index = column.rows.binary_search(&record.row).ok()?;
                    Some(column.values.get(index))
                }
                (&Formula::Capture(slot), Form::On(pattern)) => {
                    let capture = pattern.captures.get(slot).filter(|own| !own.is_duration)?;
                    let mut values = failure.values.iter();
                    values.find(|(name, _)| *name == capture.name)?.1.clone()
                }
                _ => None,
            };
            match filter.map_or(Some(true), |filter| self.evaluate(filter, leaf)) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => answer = None,
            }
        }
        answer
    }

    /// Evaluates a filter, as far as the values that `leaf` gives settle it.
    fn evaluate(
        &self,
        filter: FormulaId,
        leaf: impl Fn(&Formula) -> Option<Value>,
    ) -> Option<bool> {
        let formulas = &self.model.formulas;
        let term = lower(formulas, filter, &mut |id| {
            let formula = formulas.get(id);
            let is_a_leaf = !formula.is_pointwise()
                || !(formulas.attributes(id).reads_field || formulas.attributes(id).reads_capture);
            is_a_leaf.then(|| Term::Literal(leaf(formula).unwrap_or(Value::UNKNOWN)))
        });
        term.truth(&Context::EMPTY).ok()?.truth()
    }
}
