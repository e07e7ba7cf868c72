//! Converts the samples of a signal from the unit that its log states to the one that the rules
//! read it in.

use std::borrow::Cow;
use std::sync::Arc;

use invigil_ingest::{Batch, Catalog, SignalId, Value, Values, parse_spelt_number};
use serde::{Deserialize, Serialize};

use crate::values::unit::{Unit, tidied};

/// The unit conversions that one run needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conversions {
    /// The unit that the rules read each signal in.
    wanted: Vec<(SignalId, Unit)>,
    /// A conversion for each signal whose log states another unit.
    needed: Vec<Conversion>,
}

/// An affine conversion of one signal.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Conversion {
    signal: SignalId,
    zero_before: f64,
    numerator: f64,
    denominator: f64,
    zero_after: f64,
}

impl Conversions {
    pub fn new(wanted: Vec<(SignalId, Unit)>) -> Conversions {
        Conversions {
            wanted,
            needed: Vec::new(),
        }
    }

    /// Works out the conversions from the units that the log has stated so far.
    pub fn update(&mut self, catalog: &Catalog) {
        let conversions = self.wanted.iter().filter_map(|(signal, wanted)| {
            let stated = Unit::stated(catalog.unit(*signal)?, wanted)?;
            if !stated.measures_like(wanted) || stated == *wanted {
                return None;
            }
            let (numerator, denominator) = stated.ratio_to(wanted);
            Some(Conversion {
                signal: *signal,
                zero_before: stated.zero,
                numerator,
                denominator,
                zero_after: wanted.zero,
            })
        });
        self.needed = conversions.collect();
    }

    /// Returns the batch in the rules' units. It is copied only if something must be converted.
    pub fn apply<'a>(&self, batch: &'a Batch) -> Cow<'a, Batch> {
        self.apply_to(Cow::Borrowed(batch))
    }

    /// Does what [`Conversions::apply`] does, for a batch that may be a copy already.
    pub(crate) fn apply_to<'a>(&self, mut batch: Cow<'a, Batch>) -> Cow<'a, Batch> {
        for conversion in &self.needed {
            conversion.apply_to_all(&mut batch.to_mut().column_mut(conversion.signal).values);
        }
        batch
    }
}

impl Conversion {
    fn apply_to_all(&self, values: &mut Values) {
        match values {
            Values::Numbers(numbers) => {
                for number in numbers {
                    *number = self.of(*number);
                }
            }
            Values::Mixed(values) => {
                for value in values {
                    self.apply_to(value);
                }
            }
        }
    }

    /// Converts a number, or a text that spells one, and leaves any other value as it is.
    fn apply_to(&self, value: &mut Value) {
        let spelt = match value {
            Value::Bool(_) => return,
            Value::List(elements) => return self.apply_to_all(Arc::make_mut(elements)),
            // `number(…)` would otherwise read a quoted number in the log's unit.
            Value::Text(text) => parse_spelt_number(text.trim().as_bytes()),
            _ => None,
        };
        if let Some(number) = spelt.as_ref().unwrap_or(value).to_f64() {
            *value = Value::Number(self.of(number));
        }
    }

    /// Converts a number, and tidies the rounding error. A sample that lies exactly on a limit must
    /// still do so afterwards.
    fn of(&self, number: f64) -> f64 {
        // A NaN's bits say whether it was logged.
        if number.is_nan() {
            return number;
        }
        tidied(
            (number + self.zero_before) * self.numerator / self.denominator - self.zero_after,
            self.zero_after,
        )
    }
}
