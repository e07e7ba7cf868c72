//! Makes a signal NaN where its records lack it, so that its last value is not compared in its
//! place.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use invigil_ingest::{ABSENT_MARKER, Batch, Catalog, SignalId, Value};

use crate::quality::cadence::Samples;

/// Adds a NaN sample wherever a marker column says that a record lacks a signal.
///
/// A marker says either that a field is absent, or how long a list is. `signals` has the samples in
/// the batch's first `end` rows, and `sampled` has the signals that had some in earlier batches.
pub(super) fn show_absences(
    markers: &[SignalId],
    batch: &Batch,
    end: usize,
    catalog: &Catalog,
    sampled: &mut BTreeMap<String, SignalId>,
    signals: &mut IndexMap<SignalId, Samples>,
) {
    // A signal cannot be absent before its first sample.
    let mut first_rows = BTreeMap::new();
    for &signal in signals.keys() {
        let name = catalog.signal_name(signal);
        if !sampled.contains_key(name) {
            sampled.insert(name.to_owned(), signal);
            first_rows.insert(signal, batch.column(signal).rows[0]);
        }
    }

    for &marker in markers {
        let Some((parent, marker_kind)) = catalog.signal_name(marker).rsplit_once('.') else {
            continue;
        };
        let column = batch.column(marker);
        // An absent field counts as the only element of a list that is now empty.
        let marks_absence = marker_kind == ABSENT_MARKER;
        let length = |value: Value| {
            if marks_absence || value.is_unknown() {
                0.0
            } else {
                value.to_f64().unwrap_or(f64::INFINITY)
            }
        };
        let shortest = column
            .samples()
            .map(|(_, value)| length(value))
            .fold(f64::INFINITY, f64::min);

        let children = sampled
            .range(parent.to_owned()..)
            .take_while(|(name, _)| name.starts_with(parent));
        for (name, &signal) in children {
            let suffix = &name[parent.len()..];
            let index = if marks_absence {
                suffix.is_empty().then_some(0.0)
            } else {
                suffix
                    .strip_prefix('[')
                    .and_then(|rest| rest.split_once(']')?.0.parse().ok())
            };
            let Some(index) = index.filter(|&index| index >= shortest) else {
                continue;
            };
            let rows = first_rows.get(&signal).copied().unwrap_or(0)..end as u32;
            let absences: Vec<_> = column
                .samples()
                .filter(|(row, value)| rows.contains(row) && length(value.clone()) <= index)
                .map(|(row, _)| (batch.times[row as usize], Value::UNKNOWN))
                .collect();
            if !absences.is_empty() {
                let samples = signals.entry(signal).or_default();
                let mut all: Vec<_> = std::mem::take(samples).iter().chain(absences).collect();
                all.sort_by_key(|&(time, _)| time);
                samples.extend(all);
            }
        }
    }
}
