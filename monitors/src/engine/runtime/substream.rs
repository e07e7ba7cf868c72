//! Feeds batches to an evaluator: the whole run, or the records that one key sees.

use invigil_ingest::{Batch, Time};
use serde::{Deserialize, Serialize};

use crate::engine::checks::evaluator::{Evaluator, EvaluatorScratch};
use crate::engine::data::series::Series;
use crate::engine::input::chunk::{Chunk, Record};
use crate::engine::input::progress::{Ending, Progress};
use crate::engine::input::sampler::Sampler;
use crate::engine::input::ties::Tie;

/// A sampler, and the evaluator that reads its chunks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Substream {
    pub sampler: Sampler,
    pub evaluator: Evaluator,
    /// The watermark. More records may still come at this instant.
    now: Time,
    /// The records of that instant.
    pub records: Vec<Record>,
}

/// Memory that is reused from step to step, and means nothing between them.
#[derive(Debug, Default)]
pub(crate) struct SubstreamScratch {
    sources: Vec<Series>,
    ties: Vec<Tie>,
    pub evaluator: EvaluatorScratch,
    pub batch: Batch,
}

impl SubstreamScratch {
    /// Tells the taps which substream is stepped next.
    #[inline]
    pub fn for_substream(&mut self, substream: usize) -> &mut SubstreamScratch {
        self.evaluator.tap_buffer.evaluator_id.substream = substream;
        self
    }
}

impl Clone for SubstreamScratch {
    fn clone(&self) -> SubstreamScratch {
        SubstreamScratch::default()
    }
}

impl Substream {
    pub fn new(sampler: Sampler, evaluator: Evaluator) -> Substream {
        Substream {
            sampler,
            evaluator,
            now: 0,
            records: Vec::new(),
        }
    }

    /// Samples a batch, and judges up to the run's watermark.
    pub fn step(&mut self, batch: &Batch, progress: Progress, scratch: &mut SubstreamScratch) {
        let Progress {
            start,
            until,
            ending,
            limits,
            ..
        } = progress;
        let from = std::mem::replace(&mut self.now, until);
        self.sampler.sample(
            batch,
            from,
            progress,
            &mut scratch.sources,
            &mut scratch.ties,
        );
        self.sampler
            .collect_records(batch, start, &mut self.records);

        let complete = self.records.partition_point(|record| record.time < until);
        let sources = &scratch.sources[..];
        let records = &self.records[..complete];
        let first_samples = &self.sampler.first_samples;
        let length = (ending == Some(Ending::Complete)).then_some(until - 1);
        let chunk = Chunk {
            origin: start,
            from,
            until,
            ending,
            length,
            sources,
            records,
            ties: &scratch.ties,
            captures: &[],
            first_samples,
            limits,
        };
        self.evaluator.step(&chunk, &mut scratch.evaluator);
        self.records.drain(..complete);
    }

    /// Judges up to the run's watermark, without any new record.
    pub fn catch_up(&mut self, progress: Progress, scratch: &mut SubstreamScratch) {
        if self.now < progress.until {
            self.step(&Batch::default(), progress, scratch);
        }
    }

    /// Judges up to where the run has ended. Its last instant is judged in a step of its own.
    pub fn close(
        &mut self,
        last_instant: Time,
        progress: Progress,
        scratch: &mut SubstreamScratch,
    ) {
        self.catch_up(progress.before_end(last_instant), scratch);
        self.step(&Batch::default(), progress, scratch);
    }
}
