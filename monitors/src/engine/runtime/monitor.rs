//! All the checks of a rules file, judging one run.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use invigil_ingest::{Batch, Catalog, InputError, SignalId, Time};
use serde::{Deserialize, Serialize};

use super::keyed::KeyedSubstreams;
use super::substream::{Substream, SubstreamScratch};
use crate::engine::checks::evaluator::CheckMonitor;
use crate::engine::checks::tap::{EvaluatorId, TapOutput};
use crate::engine::input::conversion::Conversions;
use crate::engine::input::gather::Gatherer;
use crate::engine::input::nans::mark_logged_nans;
use crate::engine::input::profile::LoggingProfiles;
use crate::engine::input::progress::{Ending, Progress};
use crate::engine::input::spelling::TextWatch;
use crate::limits::{MAX_RUN_LENGTH, StateLimits};

/// Judges one run.
///
/// It is plain data: it can be cloned or serialised between any two batches, and carries on as if
/// it had not been. Floats must be saved bit for bit, as binary formats do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Monitor {
    /// The substream of the checks without `per`. Its last check has the measures that stand
    /// outside any check.
    pub(crate) substream: Substream,
    /// A set of substreams for each `per` key that some check has.
    pub(crate) keyed: Vec<KeyedSubstreams>,
    /// The fields that no record may have, each with whether one has had it.
    pub(crate) shadowed: Vec<(SignalId, bool)>,
    pub(crate) limits: StateLimits,
    pub(crate) preprocessor: Preprocessor,
    /// The time of the first record.
    pub(crate) start: Option<Time>,
    /// The instant of the latest record, at which more may still come.
    pub(crate) now: Time,
    #[serde(skip)]
    scratch: SubstreamScratch,
}

/// What is done with a batch before the substreams see it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Preprocessor {
    /// The logging profile as the rules declare it.
    pub declared: Arc<LoggingProfiles>,
    /// The same profile, with what the log has said so far.
    pub profiles: Arc<LoggingProfiles>,
    /// The revision and the size of the catalog that the profile and the conversions were made from.
    pub revision: Option<(u64, usize)>,
    pub gatherer: Gatherer,
    pub marks_logged_nans: bool,
    /// The signals that `only_with` names, each with whether it has had a sample.
    pub needed: BTreeMap<SignalId, bool>,
    pub conversions: Conversions,
    /// The spelling checkers, in the order of their signals.
    pub texts: Vec<TextWatch>,
}

impl Preprocessor {
    /// Inspects a batch's texts, and returns it with its lists and in the rules' units.
    fn take<'a>(&mut self, batch: &'a Batch, catalog: &Catalog) -> Cow<'a, Batch> {
        let revision = Some((catalog.metadata_revision(), catalog.signal_count()));
        if self.revision != revision {
            self.revision = revision;
            self.profiles = self.declared.in_log(catalog).into();
            self.conversions.update(catalog);
        }
        let mut batch = self.gatherer.apply(batch, catalog);
        if self.marks_logged_nans {
            mark_logged_nans(&mut batch);
        }
        for (signal, is_sampled) in &mut self.needed {
            *is_sampled |= !batch.column(*signal).rows.is_empty();
        }
        for watch in &mut self.texts {
            watch.watch(&batch);
        }
        self.conversions.apply_to(batch)
    }
}

impl Monitor {
    pub(crate) fn new(
        substream: Substream,
        keyed: Vec<KeyedSubstreams>,
        shadowed: Vec<SignalId>,
        preprocessor: Preprocessor,
    ) -> Monitor {
        let shadowed = shadowed.into_iter().map(|field| (field, false)).collect();
        Monitor {
            substream,
            keyed,
            shadowed,
            limits: Default::default(),
            preprocessor,
            start: None,
            now: 0,
            scratch: Default::default(),
        }
    }

    /// Judges the next records, which were decoded with the rules' catalog. After an error, none of
    /// them is judged.
    pub fn feed(&mut self, batch: &Batch, catalog: &Catalog) -> Result<(), InputError> {
        let (Some(&first), Some(&last)) = (batch.times.first(), batch.times.last()) else {
            return Ok(());
        };
        let start = self.start.unwrap_or(first);
        if first < start + self.now || !batch.is_in_time_order() {
            return Err(InputError::new(
                "time goes backwards",
                "give the records in time order",
            ));
        }
        let until = last
            .checked_sub(start)
            .filter(|&length| length < MAX_RUN_LENGTH);
        let until = until.ok_or_else(|| {
            InputError::new(
                "the run lasts more than 146 years",
                "check the time field and its unit",
            )
        })?;
        if self.substream.records.len() > self.limits.entries {
            let message = format!(
                "more than {} events have the same time",
                self.limits.entries
            );
            return Err(InputError::new(message, "check the time field"));
        }

        self.start = Some(start);
        self.now = until;
        for (field, is_seen) in &mut self.shadowed {
            *is_seen |= !batch.column(*field).rows.is_empty();
        }
        let batch = &*self.preprocessor.take(batch, catalog);
        let progress = Progress {
            start,
            until,
            ending: None,
            limits: self.limits,
            profiles: &self.preprocessor.profiles,
        };
        self.substream
            .step(batch, progress, self.scratch.for_substream(0));
        for keyed in &mut self.keyed {
            keyed.feed(batch, progress, &mut self.scratch);
        }
        Ok(())
    }

    /// Judges up to and including that time, at which no record may come any more.
    pub(crate) fn pass_through(&mut self, time: Time) {
        let Some(start) = self.start else { return };
        self.now = self
            .now
            .max(time.saturating_sub(start).min(MAX_RUN_LENGTH) + 1);
        let progress = Progress {
            start,
            until: self.now,
            ending: None,
            limits: self.limits,
            profiles: &self.preprocessor.profiles,
        };
        self.substream.catch_up(progress, &mut self.scratch);
        for keyed in &mut self.keyed {
            keyed.catch_up(progress, &mut self.scratch);
        }
    }

    /// Brings every check to the end of the run.
    pub(crate) fn close(&mut self, ending: Ending) {
        let last_instant = self.now;
        // Until the run is over, a further record may still change its latest instant.
        if self.start.is_some() && ending == Ending::Complete {
            self.now += 1;
        }
        let start = self.start.unwrap_or(0);
        let profiles = &*self.preprocessor.profiles;
        let progress = Progress {
            start,
            until: self.now,
            ending: Some(ending),
            limits: self.limits,
            profiles,
        };
        self.substream
            .close(last_instant, progress, self.scratch.for_substream(0));
        for keyed in &mut self.keyed {
            keyed.close(last_instant, progress, &mut self.scratch);
        }
    }

    pub(crate) fn take_tap_outputs(&mut self) -> Vec<(EvaluatorId, TapOutput)> {
        std::mem::take(&mut self.scratch.evaluator.tap_buffer.tap_outputs)
    }

    /// Returns true if the run has had a sample of a signal that some check reads.
    pub fn has_sampled(&self, signal: SignalId) -> bool {
        let keyed = self.keyed.iter().any(|keyed| keyed.has_sampled(signal));
        keyed
            || self
                .substream
                .sampler
                .first_samples
                .first_sample(signal)
                .is_some()
    }

    /// Returns true if some `when`, `on` or scope has yet to be activated.
    pub fn has_idle_checks(&self) -> bool {
        self.substream
            .evaluator
            .check_states
            .iter()
            .filter_map(|check_state| check_state.monitors.first())
            .any(CheckMonitor::is_idle)
    }
}
