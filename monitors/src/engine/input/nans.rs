//! Tells the NaNs that a log has from those that stand for missing data, for `is_nan`.

use std::borrow::Cow;
use std::sync::Arc;

use invigil_ingest::{Batch, Value, Values};

use super::ties::is_retraction;
use crate::values::arithmetic::LOGGED_NAN;

/// Replaces each NaN that was logged by [`LOGGED_NAN`]. The batch is copied only if it has one.
pub(crate) fn mark_logged_nans(batch: &mut Cow<Batch>) {
    for index in 0..batch.columns.len() {
        if has_nan(&batch.columns[index].values) {
            mark(&mut batch.to_mut().columns[index].values);
        }
    }
}

fn has_nan(values: &Values) -> bool {
    match values {
        // The fold does not stop early, so that it is vectorised.
        Values::Numbers(numbers) => numbers
            .iter()
            .fold(false, |any, number| any | number.is_nan()),
        Values::Mixed(values) => values.iter().any(|value| match value {
            Value::List(elements) => has_nan(elements),
            other => other.is_unknown(),
        }),
    }
}

fn mark(values: &mut Values) {
    let mark_number = |number: &mut f64| {
        if number.is_nan() && !Value::Number(*number).is_unread() && !is_retraction(*number) {
            *number = LOGGED_NAN;
        }
    };
    match values {
        Values::Numbers(numbers) => numbers.iter_mut().for_each(mark_number),
        Values::Mixed(values) => {
            for value in values {
                match value {
                    Value::Number(number) => mark_number(number),
                    Value::List(elements) => mark(Arc::make_mut(elements)),
                    _ => {}
                }
            }
        }
    }
}
