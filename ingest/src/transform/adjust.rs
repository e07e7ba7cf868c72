//! Makes one rig's log look as the rules expect.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::unknowns;
use crate::model::catalog::Derivation;
use crate::model::{
    Batch, Catalog, Description, DoubtScope, InputError, SignalId, Source, Time, Value,
    format_duration,
};

/// The changes to make to one input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Adjustments {
    /// The duration that is added to every time.
    pub offset: Time,
    /// Values that mean "no reading", and become unknown.
    pub missing: Vec<Value>,
    /// Gaps no longer than this are bridged: signals hold their values across them.
    pub max_gap: Option<Time>,
    /// The signals to rename or scale.
    pub signals: Vec<Derived>,
}

/// A signal `name` that is `from * scale + offset`. The original stays, unless it has the same
/// name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Derived {
    pub name: String,
    pub from: String,
    pub scale: f64,
    pub offset: f64,
}

impl Derived {
    fn is_scaled(&self) -> bool {
        (self.scale, self.offset) != (1.0, 0.0)
    }

    /// Returns the definition as a converted log records it.
    fn definition(&self) -> String {
        format!("{} * {} + {}", self.from, self.scale, self.offset)
    }
}

/// A source with adjustments applied to each of its batches.
pub struct Adjusted<'a> {
    source: Box<dyn Source + 'a>,
    adjuster: Adjuster,
}

/// What [`Adjusted`] does to each batch, for callers that have no source.
#[derive(Clone, Serialize, Deserialize)]
pub struct Adjuster {
    /// The input's name, for messages.
    name: String,
    adjustments: Adjustments,
    /// The derived signals that are wanted.
    wanted: Vec<WantedSignal>,
    /// How many gaps were bridged.
    bridged_gaps: u64,
    /// The length of the longest of them.
    longest_bridged_gap: Time,
    has_begun: bool,
    /// The derived signals that have had a sample.
    begun_signals: Vec<SignalId>,
    /// Whether each signal has had a sample.
    is_sampled: Vec<bool>,
    /// The doubts about signals that have had no sample, and so have nothing to doubt yet.
    idle_doubts: Vec<InputError>,
}

/// A derived signal, with its id and that of its original.
#[derive(Clone, Serialize, Deserialize)]
struct WantedSignal {
    signal: Derived,
    id: SignalId,
    from: SignalId,
}

impl<'a> Adjusted<'a> {
    /// Wraps a source. This asks the catalog for the originals of derived signals, so call it
    /// before decoding starts.
    pub fn new(
        name: &str,
        source: Box<dyn Source + 'a>,
        adjustments: Adjustments,
        catalog: &mut Catalog,
    ) -> Adjusted<'a> {
        Adjusted {
            source,
            adjuster: Adjuster::new(name, adjustments, catalog),
        }
    }
}

impl Adjuster {
    pub fn new(name: &str, adjustments: Adjustments, catalog: &mut Catalog) -> Adjuster {
        let wanted: Vec<_> = adjustments
            .signals
            .iter()
            .filter(|signal| catalog.wants_within(&signal.name))
            .collect();
        let with_ids = |signal: &Derived| WantedSignal {
            signal: signal.clone(),
            id: catalog.want_signal(&signal.name),
            from: catalog.want_signal(&signal.from),
        };
        Adjuster {
            name: name.to_owned(),
            wanted: wanted.into_iter().map(with_ids).collect(),
            adjustments,
            bridged_gaps: 0,
            longest_bridged_gap: 0,
            has_begun: false,
            begun_signals: Vec::new(),
            is_sampled: Vec::new(),
            idle_doubts: Vec::new(),
        }
    }

    /// Leaves out what another reader of the records has done already, and must not be done twice.
    pub(crate) fn leave_out(&mut self, has_offset: bool, signals: &[String]) {
        if has_offset {
            self.adjustments.offset = 0;
        }
        self.wanted
            .retain(|wanted| !signals.contains(&wanted.signal.name));
    }

    /// Adjusts a batch in place. `is_last` is true for the input's last batch.
    pub fn apply(
        &mut self,
        catalog: &mut Catalog,
        batch: &mut Batch,
        is_last: bool,
    ) -> Result<(), InputError> {
        if !batch.times.is_empty() && !std::mem::replace(&mut self.has_begun, true) {
            self.begin(catalog, batch);
        }
        unknowns::restore(catalog, batch);
        if !self.adjustments.missing.is_empty() {
            self.replace_missing(batch);
        }
        let shifted = if self.adjustments.offset == 0 {
            Ok(())
        } else {
            self.shift(batch)
        };
        shifted
            .and_then(|()| self.derive(catalog, batch))
            .map_err(|problem| problem.in_input(&self.name))?;
        if catalog.is_for_a_copy() {
            unknowns::mark(catalog, batch).map_err(|problem| problem.in_input(&self.name))?;
        }
        if let Some(max_gap) = self.adjustments.max_gap {
            self.bridge(max_gap, batch, is_last);
        }
        if is_last && !self.wanted.is_empty() {
            self.finish_signals(catalog, batch);
        }
        self.pass_doubts_on(batch);
        self.hold_back_idle_doubts(catalog, batch);
        Ok(())
    }

    /// Repeats each doubt about a signal for those that are made from it.
    fn pass_doubts_on(&self, batch: &mut Batch) {
        let renamed = self.adjustments.signals.iter();
        for signal in renamed.filter(|signal| signal.name != signal.from) {
            let passed_on = batch.notes.iter().filter_map(|note| {
                let scope = match note.concern.as_deref()? {
                    DoubtScope::Signal(name) if *name == signal.from => DoubtScope::Signal,
                    DoubtScope::Values(name) if *name == signal.from => DoubtScope::Values,
                    _ => return None,
                };
                Some(note.clone().concerning(scope(signal.name.clone())))
            });
            let mut passed_on: Vec<_> = passed_on.collect();
            batch.notes.append(&mut passed_on);
        }
    }

    /// Makes the values unknown that mean "no reading".
    fn replace_missing(&self, batch: &mut Batch) {
        let is_missing = |value: &Value| {
            self.adjustments
                .missing
                .iter()
                .any(|missing| is_the_value(missing, value))
        };
        for column in &mut batch.columns {
            column.replace_values(|_, value| {
                if is_missing(&value) {
                    Value::UNKNOWN
                } else {
                    value
                }
            });
        }
    }

    /// Holds back each doubt about a signal until that signal has had a sample.
    fn hold_back_idle_doubts(&mut self, catalog: &Catalog, batch: &mut Batch) {
        self.is_sampled
            .resize(self.is_sampled.len().max(batch.columns.len()), false);
        for (is_sampled, column) in self.is_sampled.iter_mut().zip(&batch.columns) {
            *is_sampled |= !column.rows.is_empty();
        }
        let is_idle = |note: &mut InputError| match note.concern.as_deref() {
            Some(DoubtScope::Signal(name)) => catalog
                .signal(name)
                .is_none_or(|signal| self.is_sampled.get(signal.index()) != Some(&true)),
            _ => false,
        };
        batch.notes.splice(..0, self.idle_doubts.drain(..));
        self.idle_doubts.extend(batch.notes.extract_if(.., is_idle));
    }

    /// Leaves out what a converted log has had done to it already, and says what is done now.
    fn begin(&mut self, catalog: &mut Catalog, batch: &mut Batch) {
        if catalog.applied_offset() == Some(self.adjustments.offset) {
            self.adjustments.offset = 0;
        }
        let is_mapped =
            |wanted: &mut WantedSignal| catalog.mapping_of(&wanted.signal.name).is_some();
        for WantedSignal { signal, .. } in self.wanted.extract_if(.., is_mapped) {
            if let Some(earlier) = catalog
                .mapping_of(&signal.name)
                .filter(|earlier| *earlier != signal.definition())
            {
                let message = format!(
                    "its `{}` is `{earlier}` already, which is not what [signals] says",
                    signal.name
                );
                let problem = InputError::new(message, "convert the original log again")
                    .concerning(DoubtScope::Signal(signal.name));
                batch.notes.push(problem.in_input(&self.name));
            }
        }
        catalog.describe(Description {
            mapped: self
                .wanted
                .iter()
                .map(|wanted| (wanted.signal.name.clone(), wanted.signal.definition()))
                .collect(),
            offset_ns: Some(self.adjustments.offset).filter(|&offset| offset != 0),
            max_gap_ns: self.adjustments.max_gap,
            ..Description::default()
        });
    }

    /// Raises a doubt for each signal that should have been scaled, but that the log has only under
    /// its new name.
    fn finish_signals(&self, catalog: &Catalog, batch: &mut Batch) {
        for WantedSignal { signal, id, from } in &self.wanted {
            if !catalog.has_signal(*from) && signal.is_scaled() && catalog.has_signal(*id) {
                let message = format!(
                    "it has no `{}`, so its `{}` is not scaled",
                    signal.from, signal.name
                );
                let remedy = "mend `from` under [signals], or put that line under [inputs] for the \
                     logs that need it";
                let problem = InputError::new(message, remedy)
                    .concerning(DoubtScope::Signal(signal.name.clone()));
                batch.notes.push(problem.in_input(&self.name));
            }
        }
    }

    /// Adds the offset to every time in the batch.
    fn shift(&self, batch: &mut Batch) -> Result<(), InputError> {
        let offset = self.adjustments.offset;
        let overflows = |time: &Time| time.checked_add(offset).is_none();
        if batch.times.first().is_some_and(overflows) || batch.times.last().is_some_and(overflows) {
            batch.clear();
            return Err(InputError::new(
                "its offset puts a time out of range",
                "use a smaller one",
            ));
        }
        let ends = batch.gaps.iter_mut().map(|gap| &mut gap.until).chain(
            batch
                .losses
                .iter_mut()
                .filter_map(|loss| loss.after.as_mut()),
        );
        for time in batch.times.iter_mut().chain(ends) {
            *time = time.saturating_add(offset);
        }
        Ok(())
    }

    /// Fills the columns of the derived signals.
    fn derive(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<(), InputError> {
        let present = self
            .wanted
            .iter()
            .filter(|wanted| !batch.column(wanted.from).rows.is_empty());
        // All are read before any is written, so that two signals can swap names.
        let copies: Vec<_> = present
            .map(|wanted| (wanted, batch.column(wanted.from).clone()))
            .collect();
        let mut new = Vec::new();
        for (
            &WantedSignal {
                ref signal,
                id,
                from,
            },
            mut column,
        ) in copies
        {
            if !batch.column(id).rows.is_empty()
                && self.wanted.iter().all(|wanted| wanted.from != id)
            {
                let message = format!(
                    "it has both `{}` and `{}`, which is to be renamed so",
                    signal.name, signal.from
                );
                batch.clear();
                return Err(InputError::new(
                    message,
                    "choose another name under [signals]",
                ));
            }
            if signal.is_scaled() {
                column.replace_values(|_, value| {
                    let number = value.to_f64().filter(|number| !number.is_nan());
                    number.map_or(value, |number| {
                        Value::Number(number * signal.scale + signal.offset)
                    })
                });
            }
            catalog.see_field(None, &signal.name)?;
            *batch.column_mut(id) = column;
            if let Err(place) = self.begun_signals.binary_search(&id) {
                self.begun_signals.insert(place, id);
                new.push(Derivation {
                    signal: id,
                    from,
                    is_scaled: signal.is_scaled(),
                });
            }
        }
        catalog.derive_metadata(&new);
        Ok(())
    }

    /// Removes the gaps up to `max_gap` long, and notes their count at the input's end.
    fn bridge(&mut self, max_gap: Time, batch: &mut Batch, is_last: bool) {
        let length =
            |gap: &crate::model::Gap| gap.until.saturating_sub(batch.times[gap.row as usize]);
        for gap in batch.gaps.extract_if(.., |gap| length(gap) <= max_gap) {
            self.bridged_gaps += 1;
            self.longest_bridged_gap = self.longest_bridged_gap.max(length(&gap));
        }
        if is_last && self.bridged_gaps > 0 {
            let count = self.bridged_gaps;
            let message = format!(
                "gaps bridged by --max-gap: {count}, the longest of {}",
                format_duration(self.longest_bridged_gap)
            );
            batch
                .notes
                .push(InputError::new(message, "").in_input(&self.name));
        }
    }
}

impl Source for Adjusted<'_> {
    fn uses_other_cores(&self) -> bool {
        self.source.uses_other_cores()
    }

    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        let result = self.source.read(catalog, batch);
        self.adjuster.apply(catalog, batch, result != Ok(true))?;
        result
    }
}

/// Returns true if a logged value is the declared one. A logger that stores 32-bit floats writes
/// the one nearest to what its manual says.
fn is_the_value(declared: &Value, value: &Value) -> bool {
    let as_single = match (declared, value) {
        (Value::Number(declared), Value::Number(value)) => f64::from(*declared as f32) == *value,
        _ => false,
    };
    as_single
        || (declared.order(value) == Some(Ordering::Equal) && !matches!(value, Value::Bool(_)))
}
