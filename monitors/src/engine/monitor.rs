//! All the checks of a rules file, judging one run.

use invigil_ingest::{Batch, Problem, SignalId, Time};
use serde::{Deserialize, Serialize};

use super::fault::Fault;
use super::feed::{Ending, Feed, Record};
use super::graph::{Graph, Workspace};
use super::history::History;
use super::instant::InstantMonitor;
use super::sampler::Sampler;
use super::series::Series;
use super::steps::StepsMonitor;
use super::when::{WhenMonitor, WhenScratch};
use crate::formula::FormulaId;
use crate::limits::{MAX_RUN_LENGTH, StateLimits};

/// Plain data: it can be cloned or serialised between any two batches, and carries on as if it had not been.
/// Floats must be saved bit for bit, as binary formats do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Monitor {
    pub(crate) sampler: Sampler,
    pub(crate) graph: Graph,
    pub(crate) checks: Vec<CheckMonitor>,
    /// Fields that no record may have, and whether one has.
    pub(crate) shadowed: Vec<(SignalId, bool)>,
    pub(crate) limits: StateLimits,
    /// The time of the first record.
    pub(crate) start: Option<Time>,
    /// The instant of the latest record, at which more may still come.
    pub(crate) now: Time,
    /// The records of that instant.
    records: Vec<Record>,
    history: History,
    #[serde(skip)]
    scratch: Scratch,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum CheckMonitor {
    /// With the formula to blame for a fault.
    When(Box<WhenMonitor>, FormulaId),
    Instant(Box<InstantMonitor>),
    Steps(Box<StepsMonitor>),
    Broken(Fault),
}

#[derive(Debug, Default)]
struct Scratch {
    sources: Vec<Series>,
    workspace: Workspace,
    when: WhenScratch,
}

impl Clone for Scratch {
    fn clone(&self) -> Scratch {
        Scratch::default()
    }
}

impl Monitor {
    pub(crate) fn new(sampler: Sampler, graph: Graph, checks: Vec<CheckMonitor>, shadowed: Vec<SignalId>) -> Monitor {
        let shadowed = shadowed.into_iter().map(|field| (field, false)).collect();
        let (limits, start, now, records, history, scratch) = Default::default();
        Monitor { sampler, graph, checks, shadowed, limits, start, now, records, history, scratch }
    }

    /// Judges the next records, which were decoded with the rules' catalog. After an error, none of them is judged.
    pub fn feed(&mut self, batch: &Batch) -> Result<(), Problem> {
        let (Some(&first), Some(&last)) = (batch.times.first(), batch.times.last()) else { return Ok(()) };
        let start = self.start.unwrap_or(first);
        if first < start + self.now || !batch.times.is_sorted() {
            return Err(Problem::new("time goes backwards", "give the records in time order"));
        }
        let until = last.checked_sub(start).filter(|&length| length < MAX_RUN_LENGTH);
        let until =
            until.ok_or_else(|| Problem::new("the run lasts more than 146 years", "check the time field and its unit"))?;
        if self.records.len() > self.limits.entries {
            let message = format!("more than {} events have the same time", self.limits.entries);
            return Err(Problem::new(message, "check the time field"));
        }
        self.start = Some(start);
        for (field, is_seen) in &mut self.shadowed {
            *is_seen |= !batch.column(*field).rows.is_empty();
        }
        self.step(batch, until, None);
        Ok(())
    }

    pub(crate) fn close(&mut self, ending: Ending) {
        // Until the run is over, a further record may still change its latest instant.
        let has_last_instant = self.start.is_some() && ending == Ending::Complete;
        self.step(&Batch::default(), self.now + Time::from(has_last_instant), Some(ending));
    }

    fn step(&mut self, batch: &Batch, until: Time, ending: Option<Ending>) {
        let (start, from) = (self.start.unwrap_or(0), std::mem::replace(&mut self.now, until));
        self.sampler.sample(batch, start, from, until, &mut self.scratch.sources);
        self.sampler.collect_records(batch, start, &mut self.records);
        let complete = self.records.partition_point(|record| record.time < until);
        let (sources, records, onsets) = (&self.scratch.sources[..], &self.records[..complete], &self.sampler.onsets);
        let feed = Feed { from, until, ending, sources, records, captures: &[], onsets, limits: self.limits };
        self.history.push(&feed);
        let view = self.graph.step(&feed, &mut self.scratch.workspace);
        for check in &mut self.checks {
            let fault = match check {
                CheckMonitor::When(when, formula) => {
                    when.step(&view, &self.history, &mut self.scratch.when).map_err(Fault::in_formula(*formula)).err()
                }
                CheckMonitor::Instant(instant) => {
                    instant.step(&view, &self.history);
                    None
                }
                CheckMonitor::Steps(steps) => steps.step(&view).err(),
                CheckMonitor::Broken(_) => None,
            };
            if let Some(fault) = fault {
                *check = CheckMonitor::Broken(fault);
            }
        }
        self.records.drain(..complete);
        let readers = self.checks.iter().filter_map(|check| match check {
            CheckMonitor::When(when, _) => Some((&when.signals[..], when.judged_until())),
            CheckMonitor::Instant(instant) => Some((&instant.witness.signals[..], instant.witness.needs_from()?)),
            _ => None,
        });
        self.history.trim(until, readers);
    }

    /// Whether some `when` or `on` has yet to be activated.
    pub fn has_idle_checks(&self) -> bool {
        self.checks.iter().any(|check| match check {
            CheckMonitor::When(when, _) => when.findings.activations == 0,
            CheckMonitor::Steps(steps) => steps.tally.started == 0,
            _ => false,
        })
    }
}
