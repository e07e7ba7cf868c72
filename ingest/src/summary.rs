//! What a run holds: its signals, their ranges and its events.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::model::{Batch, Catalog, EventId, SignalId, Time, Value, Values};

/// How many different texts are remembered for each signal.
const LISTED_TEXTS: usize = 8;

/// The counts and ranges of a whole run.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub records: u64,
    /// The first and last records' times.
    pub span: Option<(Time, Time)>,
    pub gaps: u64,
    /// The signals that have samples, in order of appearance.
    pub signals: Vec<(String, SignalSummary)>,
    pub events: Vec<(String, EventSummary)>,
}

/// The counts and the range of one signal's samples.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SignalSummary {
    /// The number of samples of any type, NaN included.
    pub samples: u64,
    pub nan_samples: u64,
    boolean_samples: u64,
    text_samples: u64,
    pub first: Time,
    pub last: Time,
    /// The least and the greatest number.
    pub range: Option<(Value, Value)>,
    /// The first few different texts.
    pub texts: Vec<Value>,
    pub has_more_texts: bool,
}

/// How often an event came, and when it first and last did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EventSummary {
    pub count: u64,
    pub first: Time,
    pub last: Time,
}

impl SignalSummary {
    /// Returns `number`, `boolean`, `text` or `mixed`. NaN goes with any type.
    pub fn type_name(&self) -> &'static str {
        let number_samples =
            self.samples - self.nan_samples - self.boolean_samples - self.text_samples;
        match (number_samples, self.boolean_samples, self.text_samples) {
            (_, 0, 0) => "number",
            (0, _, 0) => "boolean",
            (0, 0, _) => "text",
            _ => "mixed",
        }
    }

    /// Returns a text such as `0 to 131.5` or `"boost", "coast"`.
    pub fn describe_values(&self) -> String {
        let show = |value: &Value| {
            if self.type_name() == "boolean" {
                (*value != Value::Number(0.0)).to_string()
            } else {
                value.to_string()
            }
        };

        let mut parts = Vec::new();
        match &self.range {
            Some((least, greatest)) if least == greatest => parts.push(show(least)),
            Some((least, greatest)) => parts.push(format!("{} to {}", show(least), show(greatest))),
            None => {}
        }
        parts.extend(self.texts.iter().map(Value::to_string));
        if self.has_more_texts {
            parts.push("…".to_owned());
        }
        if self.nan_samples > 0 {
            parts.push("NaN".to_owned());
        }
        parts.join(", ")
    }

    /// Takes in another signal's samples, as those of an array's elements are shown together.
    pub fn merge(&mut self, other: &SignalSummary) {
        self.samples += other.samples;
        self.nan_samples += other.nan_samples;
        self.boolean_samples += other.boolean_samples;
        self.text_samples += other.text_samples;
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
        if let Some((least, greatest)) = &other.range {
            self.widen(least);
            self.widen(greatest);
        }
        for text in &other.texts {
            self.list_text(text);
        }
        self.has_more_texts |= other.has_more_texts;
    }

    fn list_text(&mut self, text: &Value) {
        if !self.has_more_texts && !self.texts.contains(text) {
            self.has_more_texts = self.texts.len() == LISTED_TEXTS;
            if !self.has_more_texts {
                self.texts.push(text.clone());
            }
        }
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::Text(_) => {
                self.text_samples += 1;
                self.list_text(value);
            }
            _ if value.is_unknown() => self.nan_samples += 1,
            Value::Bool(flag) => {
                self.boolean_samples += 1;
                self.widen(&Value::from_integer((*flag).into()));
            }
            _ => self.widen(value),
        }
    }

    fn add_numbers(&mut self, numbers: &[f64]) {
        let unknown = numbers.iter().filter(|number| number.is_nan()).count();
        self.nan_samples += unknown as u64;
        if unknown < numbers.len() {
            self.widen(&Value::Number(
                numbers.iter().copied().fold(f64::INFINITY, f64::min),
            ));
            self.widen(&Value::Number(
                numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            ));
        }
    }

    /// Extends the range to include the value.
    fn widen(&mut self, value: &Value) {
        let (least, greatest) = self
            .range
            .get_or_insert_with(|| (value.clone(), value.clone()));
        if value.order(least) == Some(Ordering::Less) {
            least.clone_from(value);
        } else if value.order(greatest) == Some(Ordering::Greater) {
            greatest.clone_from(value);
        }
    }
}

/// Builds a [`Summary`] batch by batch.
#[derive(Default, Serialize, Deserialize)]
pub struct Summariser {
    totals: Summary,
    signals: Vec<SignalSummary>,
    events: indexmap::IndexMap<EventId, EventSummary, foldhash::fast::RandomState>,
}

impl Summariser {
    pub fn add(&mut self, batch: &Batch) {
        let (Some(&first), Some(&last)) = (batch.times.first(), batch.times.last()) else {
            return;
        };
        self.totals.records += batch.times.len() as u64;
        self.totals.span = Some((self.totals.span.map_or(first, |(start, _)| start), last));
        self.totals.gaps += batch.gaps.len() as u64;

        self.signals.resize(
            self.signals.len().max(batch.columns.len()),
            SignalSummary::default(),
        );
        for (signal, column) in self.signals.iter_mut().zip(&batch.columns) {
            let (Some(&first), Some(&last)) = (column.rows.first(), column.rows.last()) else {
                continue;
            };
            if signal.samples == 0 {
                signal.first = batch.times[first as usize];
            }
            signal.last = batch.times[last as usize];
            signal.samples += column.rows.len() as u64;
            match &column.values {
                Values::Numbers(numbers) => signal.add_numbers(numbers),
                Values::Mixed(values) => {
                    for value in values {
                        signal.add(value);
                    }
                }
            }
        }

        for event in &batch.events {
            let time = batch.times[event.row as usize];
            let summary = self.events.entry(event.name).or_insert(EventSummary {
                count: 0,
                first: time,
                last: time,
            });
            summary.count += 1;
            summary.last = time;
        }
    }

    pub fn finish(self, catalog: &Catalog) -> Summary {
        let sampled = self
            .signals
            .into_iter()
            .enumerate()
            .filter(|(_, signal)| signal.samples > 0);
        Summary {
            signals: sampled
                .map(|(index, signal)| {
                    (
                        catalog.signal_name(SignalId::from_index(index)).to_owned(),
                        signal,
                    )
                })
                .collect(),
            events: self
                .events
                .into_iter()
                .map(|(event, summary)| (catalog.event_name(event).to_owned(), summary))
                .collect(),
            ..self.totals
        }
    }
}
