//! Reads a judged run again, to gather its plots and to say why each check failed. Only after the
//! first reading is it known where the detail matters.

use std::mem;

use invigil_ingest::{Batch, Catalog, InputError, SignalId, Time, Values};
use invigil_monitors::Ending;
use invigil_oracle::internal::evidence::{Evidence, RecordFinder, first_of_the_rules};
use invigil_oracle::internal::{Judgement, Oracles, RunResult};
use rayon::prelude::*;

use crate::input::RunInput;
use crate::observer::{Observer, Progress};

/// How many entries are kept of one run to say why its checks failed.
const SENTENCE_BUDGET: usize = 100_000;
/// In a run with more records, only the signals that some view is for are decoded.
const LONG_RUN_RECORDS: u64 = 1_000_000;
/// The number of rows that are traced at once, times the number of checks.
const SLICE_SIZE: usize = 200_000;
const MIN_SLICE_ROWS: usize = 16;

/// What judged a run, and where it can be read.
pub type Source<'a> = (Oracles<'a>, &'a RunInput);

/// All that a page draws of one run.
#[derive(Clone)]
pub struct PlotData {
    pub evidence: Evidence,
    pub catalog: Catalog,
    /// A sentence on what the plots lack.
    pub caveat: Option<String>,
    /// How many signals were not read, as the run is long.
    pub left_out: usize,
}

fn ending_of(result: &RunResult) -> Ending {
    if result.is_unfinished {
        Ending::Unfinished
    } else {
        Ending::Complete
    }
}

/// Returns the signals in a run's first records that no view is for. Those are numbers whose names
/// show neither a component nor a mode.
fn plain_numbers(run: &RunInput) -> Vec<String> {
    let has_a_view = |name: &str| {
        let name = name.to_lowercase();
        name.contains('.')
            || ["mode", "state", "phase"]
                .iter()
                .any(|word| name.ends_with(word))
    };
    let mut names = Vec::new();
    let note_names = |batch: &Batch, catalog: &Catalog| {
        for (index, column) in batch.columns.iter().enumerate() {
            if column.rows.is_empty() || !matches!(column.values, Values::Numbers(_)) {
                continue;
            }
            let name = catalog.signal_name(SignalId::from_index(index));
            if !has_a_view(name) {
                names.push(name.to_owned());
            }
        }
        if batch.times.is_empty() {
            Ok(())
        } else {
            Err(stop_reading())
        }
    };
    let _ = run.read(&mut Catalog::everything(), &Progress::hidden(), note_names);
    names
}

/// Returns an error whose only use is to end a reading early.
fn stop_reading() -> InputError {
    InputError::default()
}

/// The times of the first and the last record that have been read.
#[derive(Default)]
struct ReadSpan(Option<(Time, Time)>);

impl ReadSpan {
    fn add(&mut self, batch: &Batch) {
        if let (Some(&first), Some(&last)) = (batch.times.first(), batch.times.last()) {
            let (_, end) = self.0.get_or_insert((first, last));
            *end = last;
        }
    }

    fn is_past(&self, time: Time) -> bool {
        self.0.is_some_and(|(_, last)| last > time)
    }
}

/// Evidence is downsampled only between batches, and each row of a batch may add to the traces of
/// every check.
fn feed_in_slices(evidence: &mut Evidence, batch: &Batch, catalog: &Catalog) {
    let checks = evidence
        .tracer
        .as_ref()
        .map_or(0, |tracer| tracer.breakdowns.len());
    let slice_rows = (SLICE_SIZE / checks.max(1)).max(MIN_SLICE_ROWS);
    if batch.times.len() <= slice_rows {
        return evidence.feed(batch, catalog);
    }
    for slice in batch.slices(slice_rows) {
        evidence.feed(&slice, catalog);
    }
}

impl PlotData {
    /// Reads the run's log again. The error says why there are no plots.
    pub fn take(
        result: &RunResult,
        source: Source,
        budget: usize,
        observer: &dyn Observer,
    ) -> Result<PlotData, String> {
        let (oracles, run) = source;
        let (start, end) = result.span.ok_or("it has no records")?;
        if !run.can_be_read_again() {
            return Err("it came through a pipe".to_owned());
        }
        let mut catalog = oracles.catalog();
        catalog.want_everything();
        let mut left_out = 0;
        if result.records > LONG_RUN_RECORDS && oracles.gold.is_none() && oracles.plan.is_none() {
            for name in plain_numbers(run) {
                if catalog.pass_over(&name) {
                    left_out += 1;
                }
            }
        }

        let mut evidence = Evidence::of(oracles, result, budget);
        let mut span = ReadSpan::default();
        // An error in reading is one that the result has too, or else shows in the span.
        let _ = run.read(&mut catalog, &run.progress(observer), |batch, catalog| {
            span.add(batch);
            feed_in_slices(&mut evidence, batch, catalog);
            if let Some(plan) = oracles.plan {
                evidence.tokens.follow(plan, batch, catalog);
            }
            Ok(())
        });
        evidence.close(ending_of(result));

        match span.0 {
            Some((first, last)) if first == start && last >= end => {
                let caveat = (last > end && !result.is_unfinished)
                    .then(|| "The log has grown since it was judged.".to_owned());
                Ok(PlotData {
                    evidence,
                    catalog,
                    caveat,
                    left_out,
                })
            }
            _ => Err("its log is no longer the one that was judged".to_owned()),
        }
    }

    /// Gives each failed check the sentence that says why.
    pub fn explain(&self, result: &mut RunResult, oracles: Oracles) {
        give_sentences(&self.evidence, result, first_of_the_rules(oracles));
    }
}

/// Gives each failed check the sentence that says why. The rules' first check is at the index
/// `first_rule` among the result's.
pub fn give_sentences(evidence: &Evidence, result: &mut RunResult, first_rule: usize) {
    let Some(tracer) = &evidence.tracer else {
        return;
    };
    for (index, breakdown) in tracer.breakdowns.iter().enumerate() {
        if let Some(check) = result.checks.get_mut(first_rule + breakdown.check) {
            let first_failure = check.outcome.failures.first();
            let sentence = || evidence.sentence(index, first_failure?);
            check.why = check.why.take().or_else(sentence);
        }
    }
}

/// Gives each failed check its sentence and its records. A run is read once for that, and only as
/// far as it takes.
pub fn explain(judgement: &mut Judgement, sources: &[Source]) {
    match (&mut judgement.runs[..], sources) {
        // A single run starts no pool.
        ([result], &[source]) => explain_one(result, source),
        (results, _) => results
            .par_iter_mut()
            .zip(sources)
            .for_each(|(result, &source)| explain_one(result, source)),
    }
}

fn explain_one(result: &mut RunResult, source: Source) {
    let (oracles, run) = source;
    if mem::replace(&mut result.is_explained, true) {
        return;
    }
    let (Some((mut evidence, horizon)), Some(mut finder), Some((start, end))) = (
        Evidence::of_failures(oracles, result, SENTENCE_BUDGET),
        RecordFinder::of(oracles, result),
        result.span,
    ) else {
        return;
    };
    if !run.can_be_read_again() {
        return;
    }

    let mut catalog = oracles.catalog();
    for name in mem::take(&mut result.fields_to_show) {
        catalog.want_signal(&name);
    }
    let times = finder.times();
    let last_needed = times.iter().copied().fold(horizon, Time::max);
    let mut span = ReadSpan::default();
    let _ = run.read_locating(
        &times,
        &mut catalog,
        &Progress::hidden(),
        |batch, catalog| {
            if !span.is_past(horizon) {
                feed_in_slices(&mut evidence, batch, catalog);
            }
            for (time, location) in batch.notes.iter().filter_map(|note| run.location_in(note)) {
                finder.locate(time, location);
            }
            finder.feed(batch, catalog);
            span.add(batch);
            if span.is_past(last_needed) {
                Err(stop_reading())
            } else {
                Ok(())
            }
        },
    );
    evidence.close(if span.is_past(horizon) {
        Ending::Unfinished
    } else {
        ending_of(result)
    });

    let is_same_log = |(first, last)| first == start && (last > last_needed || last == end);
    if span.0.is_some_and(is_same_log) {
        give_sentences(&evidence, result, first_of_the_rules(oracles));
        finder.finish(result);
    }
}
