//! What is recorded of one probe: where a condition has each truth, or the curve of a value.

use invigil_ingest::downsample::{Curve, Downsample, Spans};
use invigil_ingest::{Time, Value};

use crate::engine::data::series::Series;
use crate::engine::data::trace::Piecewise;

/// The recording of one probe, for one key.
#[derive(Clone, Debug)]
pub enum Track {
    /// Where a condition is false, unknown and true. Once they are downsampled, these may overlap.
    Truth([Spans; 3]),
    Values(Curve),
}

impl Track {
    pub(super) fn new(records_truth: bool) -> Track {
        if records_truth {
            Track::Truth(Default::default())
        } else {
            Track::Values(Curve::default())
        }
    }

    /// Returns the index of a truth in [`Track::Truth`]. `None` stands for unknown.
    pub(super) fn index_of(truth: Option<bool>) -> usize {
        match truth {
            Some(false) => 0,
            None => 1,
            Some(true) => 2,
        }
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Track::Truth(spans) => spans.iter().map(Spans::size).sum(),
            Track::Values(curve) => curve.size(),
        }
    }

    /// Appends a series that starts at `from`. Its times count from `origin`.
    pub(super) fn extend(&mut self, origin: Time, from: Time, series: &Series) {
        let starts = [from]
            .into_iter()
            .chain(series.ends().iter().copied())
            .map(|time| origin + time);
        match (&mut *self, series) {
            (Track::Truth(spans), Series::Numbers(trace)) => {
                for (start, (end, &truth)) in starts.zip(trace.iter()) {
                    let truth = if truth.is_nan() {
                        None
                    } else {
                        Some(truth != 0.0)
                    };
                    spans[Track::index_of(truth)].add(start, origin + end);
                }
            }
            (Track::Values(curve), Series::Numbers(trace)) => {
                if let Some((first, later)) = trace.values.split_first() {
                    curve.sample(origin + from, &Value::Number(*first));
                    curve.sample_numbers(series.ends(), origin, later);
                }
            }
            (Track::Values(curve), Series::Mixed(trace)) => {
                for (at, value) in starts.zip(&trace.values) {
                    curve.sample(at, value);
                }
            }
            (Track::Truth(_), Series::Mixed(_)) => unreachable!("a tap gives truth as numbers"),
        }
        // The next series replaces this unknown, unless a scope's interval has ended here.
        if let (Track::Values(curve), Some(reach)) = (self, series.reach()) {
            curve.sample(origin + reach, &Value::UNKNOWN);
        }
    }

    pub(super) fn items(&mut self) -> Vec<&mut dyn Downsample> {
        match self {
            Track::Truth(spans) => spans.iter_mut().map(|spans| spans as _).collect(),
            Track::Values(curve) => vec![curve],
        }
    }
}
