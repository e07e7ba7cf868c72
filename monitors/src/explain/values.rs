//! Chooses the values that a finding shows: those that the user has named, and of an array only the
//! element that decided the result.

use indexmap::IndexMap;
use invigil_ingest::{SignalId, Time, Value};

use super::Explainer;
use crate::compile::lowering::lower;
use crate::engine::checks::history::Reading;
use crate::engine::data::list_term::Cursors;
use crate::engine::data::term::{Context, Term};
use crate::limits::MAX_TERM_SIZE;
use crate::model::formula::{Formula, FormulaId, ListClause};
use crate::model::{Capture, CaptureSource, Form, Model};

/// Values by their names. One that has no sample yet, or that a record lacks, is `None`.
type Shown = IndexMap<String, Option<Value>>;

/// What the name of a list has in place of each index.
const OPEN_INDEX: &str = "[*]";

/// A signal or a bound name, with its value at the instant of a finding.
struct Leaf {
    formula: Formula,
    name: String,
    value: Option<Value>,
}

/// All that is known of one instant.
struct Snapshot<'a> {
    model: &'a Model,
    time: Time,
    leaves: Vec<Leaf>,
    recorded: &'a [(FormulaId, Value)],
}

fn in_seconds(nanoseconds: &Value) -> Value {
    Value::Number(nanoseconds.to_f64().unwrap_or(f64::NAN) / 1e9)
}

impl Explainer<'_> {
    /// Returns what to show of a reading. With `by_name`, the names that the user gave take the
    /// place of the signals under them.
    pub(super) fn values_at(
        &self,
        reading: &Reading,
        by_name: bool,
    ) -> Vec<(String, Option<Value>)> {
        let leaves = reading.values.iter().map(|(signal, value)| Leaf {
            formula: Formula::Signal(*signal),
            name: self.run.catalog.name_in_run(*signal),
            value: value.clone(),
        });
        let snapshot = Snapshot {
            model: self.model,
            time: reading.time,
            leaves: leaves.collect(),
            recorded: &reading.recorded,
        };

        let mut shown = Shown::new();
        let mut hidden: Vec<SignalId> = Vec::new();
        let names = &self.check.names;
        let are_its_names = by_name && std::ptr::eq(self.form, &self.check.form);
        for (name, named) in names.declared.iter().filter(|_| are_its_names) {
            let value = snapshot.value(named.id, &Cursors::default());
            let Some(value) =
                value.filter(|value| !value.is_unknown() && !matches!(value, Value::List(_)))
            else {
                continue;
            };
            let value = match value.to_f64() {
                Some(truth) if self.model.formulas.get(named.id).is_condition() => {
                    Value::Bool(truth != 0.0)
                }
                _ if named.is_duration => in_seconds(&value),
                _ => value,
            };
            shown.insert(name.clone(), Some(value));
            hidden.extend(self.model.signals_in([named.id]));
        }
        let is_hidden = |leaf: &Leaf| {
            leaf.formula
                .signal()
                .is_some_and(|signal| hidden.contains(&signal) && !names.signals.contains(&signal))
        };
        snapshot.show(self.form.roots(), is_hidden, &mut shown);
        shown.into_iter().collect()
    }

    /// Returns what to show of the values that an instance had bound when it was judged at `time`.
    pub(super) fn bound_values<'c>(
        &self,
        bound: impl Iterator<Item = (usize, (&'c Capture, &'c Option<Value>))>,
        time: Time,
    ) -> Vec<(String, Option<Value>)> {
        let leaves = bound.map(|(slot, (capture, value))| Leaf {
            formula: Formula::Capture(slot),
            name: self.capture_name(capture),
            value: value.clone(),
        });
        let origin = self.model.formulas.find(&Formula::Origin);
        let recorded =
            Vec::from_iter(origin.map(|id| (id, Value::from_integer(self.start.into()))));
        let snapshot = Snapshot {
            model: self.model,
            time,
            leaves: leaves.collect(),
            recorded: &recorded,
        };
        let mut shown = Shown::new();
        snapshot.show(self.form.roots(), |_| false, &mut shown);

        let Form::On(pattern) = self.form else {
            return Vec::new();
        };
        for capture in pattern
            .captures
            .iter()
            .filter(|capture| capture.is_duration)
        {
            if let Some(Some(value)) = shown.get_mut(&capture.name) {
                *value = in_seconds(value);
            }
        }
        shown.into_iter().collect()
    }

    /// Returns a bound value's name, with its field spelt as this run has it.
    fn capture_name(&self, capture: &Capture) -> String {
        let catalog = self.run.catalog;
        let (signal, skipped) = match &capture.source {
            CaptureSource::Field(fields) => {
                let (event, slot) = fields[0];
                (
                    Some(self.model.fields[event.index()][slot]),
                    catalog.event_name(event).len() + 1,
                )
            }
            CaptureSource::Value(id) => (self.model.formulas.get(*id).signal(), 0),
        };
        match (
            signal.filter(|_| capture.name.contains('|')),
            capture.name.split_once('.'),
        ) {
            (Some(signal), Some((head, _)))
                if let Some(field) = catalog.name_in_run(signal).get(skipped..) =>
            {
                format!("{head}.{field}")
            }
            _ => capture.name.clone(),
        }
    }
}

impl Snapshot<'_> {
    fn leaf(&self, id: FormulaId) -> Option<&Leaf> {
        let formula = self.model.formulas.get(id);
        self.leaves.iter().find(|leaf| leaf.formula == *formula)
    }

    /// Returns the formula as a term that reads nothing, or `None` if some part of it is not known.
    fn term(&self, root: FormulaId) -> Option<Term> {
        let formulas = &self.model.formulas;
        let mut is_whole = true;
        let mut size = 0;
        let term = lower(formulas, root, &mut |id| {
            size += 1;
            if size <= MAX_TERM_SIZE
                && (formulas.get(id).is_pointwise() || *formulas.get(id) == Formula::Clock)
            {
                return None;
            }
            let recorded = self
                .recorded
                .iter()
                .find(|(own, _)| *own == id)
                .map(|(_, value)| value.clone());
            let value = recorded.or_else(|| self.leaf(id)?.value.clone());
            is_whole &= value.is_some();
            Some(Term::Literal(value.unwrap_or(Value::UNKNOWN)))
        });
        is_whole.then_some(term)
    }

    fn context<'c>(&self, cursors: &'c Cursors) -> Context<'c> {
        Context {
            time: self.time,
            cursors,
            ..Context::EMPTY
        }
    }

    fn value(&self, id: FormulaId, cursors: &Cursors) -> Option<Value> {
        Some(
            self.term(id)?
                .value(&self.context(cursors))
                .ok()?
                .into_owned(),
        )
    }

    /// Adds the deciding elements of the formulas' lists, and then the leaves. A list of which no
    /// element is shown has its length shown.
    fn show(&self, roots: Vec<FormulaId>, is_hidden: impl Fn(&Leaf) -> bool, shown: &mut Shown) {
        let formulas = &self.model.formulas;
        for (id, _) in formulas.parts(roots) {
            if formulas.attributes(id).cursors == 0 {
                self.show_deciding_item(id, &Cursors::default(), shown);
            }
        }
        for leaf in self.leaves.iter().filter(|leaf| !is_hidden(leaf)) {
            let Some(Value::List(elements)) = &leaf.value else {
                shown
                    .entry(leaf.name.clone())
                    .or_insert_with(|| leaf.value.clone());
                continue;
            };
            let array = leaf.name.split(OPEN_INDEX).next().unwrap_or_default();
            if !shown.keys().any(|name| {
                name.strip_prefix(array)
                    .is_some_and(|rest| rest.starts_with('['))
            }) {
                shown.insert(
                    format!("{array}.length"),
                    Some(Value::Number(elements.count() as f64)),
                );
            }
        }
    }

    /// Adds the elements that make up the deciding item, if the formula is a reduction that has one.
    fn show_deciding_item(&self, id: FormulaId, outer: &Cursors, shown: &mut Shown) -> Option<()> {
        let formulas = &self.model.formulas;
        let Formula::Reduce(reduction) = formulas.get(id) else {
            return None;
        };
        let Term::Reduce(list) = self.term(id)? else {
            return None;
        };
        let place = list.deciding_item(&self.context(outer))?;

        let part = &reduction.parts[place.part];
        let filters = part
            .clauses
            .iter()
            .filter(|clause| matches!(clause, ListClause::Filter(_)));
        let roots = filters.map(|filter| *filter.operand()).chain([part.item]);
        let enters = |inner: &Formula| !matches!(inner, Formula::Reduce(_) | Formula::Element(..));
        for (id, _) in formulas.parts_within(roots, enters) {
            if formulas.attributes(id).cursors == 0 {
                continue;
            }
            self.show_deciding_item(id, &place.cursors, shown);
            if let Some(name) = self.element_name(id, &place.cursors) {
                shown.insert(name, self.value(id, &place.cursors));
            }
        }
        Some(())
    }

    /// Returns the name of an element, with its indices.
    fn element_name(&self, mut id: FormulaId, cursors: &Cursors) -> Option<String> {
        let mut indices = Vec::new();
        while let &Formula::Element(cursor, list) = self.model.formulas.get(id) {
            indices.push(cursors[usize::from(cursor)]);
            id = list;
        }
        indices
            .into_iter()
            .try_fold(self.leaf(id)?.name.clone(), |name, index| {
                let (before, after) = name.rsplit_once(OPEN_INDEX)?;
                Some(format!("{before}[{index}]{after}"))
            })
    }
}
