//! Gathers what a report shows of a run: its checks' traces, its signals, its events (in `events`)
//! and its plan's tokens (in `tokens`). `records` finds the records that failures are about. None
//! of it bears on a verdict.
//!
//! The evidence is kept within a budget. Whenever it outgrows that, each part is downsampled to its
//! share, and keeps the most detail near the *foci*, which are the starts of the findings. A
//! finished run is read a second time, so that its foci are known beforehand.

mod events;
mod records;
mod tokens;

use std::collections::BTreeMap;

pub use events::{Entry, EventLog, Kind};
use invigil_ingest::downsample::{
    Claim, Curve, Downsample, DownsampleHints, Spans, distribute_budget,
};
use invigil_ingest::{Batch, Catalog, SignalId, Time, Values};
use invigil_monitors::{Ending, Finding, Outcome, Rules, Tracer, Verdict};
pub(crate) use records::fields_to_show;
pub use records::{DECODED_ELEMENTS, Location, MatchedRecord, RecordFinder};
pub use tokens::{MAX_TOKENS, TokenLog};

use crate::judge::Oracles;
pub use crate::plan::ScheduledToken as Token;
use crate::verdict::{CheckResult, RunResult};

/// The most signals that are kept. Further ones are left out, unless a check reads them.
pub const MAX_SIGNALS: usize = 5000;
/// How many of a check's violations keep their detail.
pub const DETAILED_FAILURES: usize = 50;
/// A trace's share of the budget, where a signal that no check reads has 1.
const TRACE_WEIGHT: usize = 40;
/// The share of the events that have one name.
const EVENT_WEIGHT: usize = 10;
/// The most failed checks that are explained, when nothing else is gathered.
const MAX_SENTENCES: usize = 100;

/// What a report shows of one run. Its times count from `origin`.
#[derive(Clone)]
pub struct Evidence {
    pub tracer: Option<Tracer>,
    pub signals: BTreeMap<SignalId, Curve>,
    pub events: EventLog,
    pub tokens: TokenLog,
    pub gaps: Spans,
    /// The time of its first record.
    pub origin: Option<Time>,
    /// The time up to its latest record, or up to the run's end if that is known.
    pub length: Time,
    /// The starts of the findings, near which the most detail is kept.
    foci: Vec<Time>,
    /// Whether the run goes on, so that further findings may come.
    is_open: bool,
    /// Whether it keeps more than its checks' traces.
    surveys: bool,
    /// Whether the whole run will be read, and its final size has yet to be estimated.
    may_fit_early: bool,
    /// How many entries it may keep.
    budget: usize,
}

/// Returns the findings that are shown, the most important first.
pub fn findings_of(outcome: &Outcome) -> impl Iterator<Item = &Finding> {
    let failures = outcome
        .failures
        .iter()
        .chain(&outcome.further_failures)
        .take(DETAILED_FAILURES);
    let first = failures.clone().take(1);
    first
        .chain(&outcome.closest)
        .chain(failures.skip(1))
        .chain(&outcome.doubts)
}

impl Evidence {
    /// Starts the evidence of a run whose findings are yet to come. `budget` is in entries, such as
    /// a sample or an event's field.
    pub fn open(tracer: Option<Tracer>, budget: usize) -> Evidence {
        Evidence {
            tracer,
            signals: BTreeMap::new(),
            events: EventLog::default(),
            tokens: TokenLog::default(),
            gaps: Spans::default(),
            origin: None,
            length: 0,
            foci: Vec::new(),
            is_open: true,
            surveys: true,
            may_fit_early: false,
            budget,
        }
    }

    /// Starts the evidence of a run that has been judged, and is now read again.
    pub fn of(oracles: Oracles, result: &RunResult, budget: usize) -> Evidence {
        let tracer = oracles
            .rules
            .map(|rules| rules.tracer(0..rules.checks().len()));
        let evidence = Evidence {
            may_fit_early: true,
            ..Evidence::open(tracer, budget)
        };
        evidence.focused_on(oracles, result, usize::MAX)
    }

    /// Starts evidence that has only what it takes to say why each check first failed. Returns it
    /// with the time up to which the run must be read again, or `None` if there is nothing to
    /// explain.
    pub fn of_failures(
        oracles: Oracles,
        result: &RunResult,
        budget: usize,
    ) -> Option<(Evidence, Time)> {
        let rules = oracles.rules?;
        let first_failure = |check: usize| {
            let outcome = &result
                .checks
                .get(first_of_the_rules(oracles) + check)?
                .outcome;
            if outcome.verdict == Verdict::Fail {
                outcome.failures.first()
            } else {
                None
            }
        };
        let failed: Vec<_> = (0..rules.checks().len())
            .filter(|&check| first_failure(check).is_some())
            .take(MAX_SENTENCES)
            .collect();
        if failed.is_empty() {
            return None;
        }

        let tracer = rules.tracer(failed);
        let horizon = tracer
            .breakdowns
            .iter()
            .filter_map(|traced| Some(traced.horizon(first_failure(traced.check)?)))
            .max()?;
        let evidence = Evidence {
            surveys: false,
            ..Evidence::open(Some(tracer), budget)
        };
        Some((evidence.focused_on(oracles, result, 1), horizon))
    }

    /// Sets the run's span, and focuses on the first `most` findings of each check.
    fn focused_on(mut self, oracles: Oracles, result: &RunResult, most: usize) -> Evidence {
        let (start, end) = result.span.unwrap_or_default();
        self.origin = Some(start);
        self.length = end - start;
        self.is_open = false;

        // This maps a check's index in the result to its index in the tracer.
        let mut in_tracer = BTreeMap::new();
        if let Some(tracer) = &self.tracer {
            for (index, traced) in tracer.breakdowns.iter().enumerate() {
                in_tracer.insert(first_of_the_rules(oracles) + traced.check, index);
            }
        }

        // Failed checks come first, and every check's first finding before any check's second.
        let mut findings = Vec::new();
        for (check, CheckResult { outcome, .. }) in result.checks.iter().enumerate() {
            let is_minor = outcome.verdict != Verdict::Fail;
            for (rank, finding) in findings_of(outcome).take(most).enumerate() {
                findings.push(((is_minor, rank), check, finding));
            }
        }
        findings.sort_by_key(|&(priority, ..)| priority);
        for (_, check, finding) in findings {
            self.focus(in_tracer.get(&check).copied(), finding);
        }
        self
    }

    /// Keeps more detail near a finding. `breakdown` is its check's index in the tracer, if it is
    /// traced.
    pub fn focus(&mut self, breakdown: Option<usize>, finding: &Finding) {
        let origin = self.origin.unwrap_or(finding.start);
        self.foci.push(finding.start.saturating_sub(origin));
        if let Some((tracer, breakdown)) = self.tracer.as_mut().zip(breakdown) {
            tracer.focus(breakdown, finding, origin);
        }
    }

    /// Adds the next batch. The catalog must be the rules', and may want more.
    pub fn feed(&mut self, batch: &Batch, catalog: &Catalog) {
        let (Some(&first), Some(&last)) = (batch.times.first(), batch.times.last()) else {
            return;
        };
        let origin = *self.origin.get_or_insert(first);
        self.length = self.length.max(last.saturating_sub(origin));
        if let Some(tracer) = &mut self.tracer {
            tracer.feed(batch, catalog);
        }
        if self.surveys {
            self.survey(batch, catalog, origin);
        }
        let size = self.size();
        if size > 2 * self.budget {
            self.fit(1);
        } else if self.may_fit_early && size > self.budget / 16 {
            // Once the run is clearly too long, keeping its samples exact would be work in vain.
            self.may_fit_early = false;
            let growth = (self.length / last.saturating_sub(origin).max(1)) as usize;
            if size.saturating_mul(growth) > 4 * self.budget {
                self.fit(growth);
            }
        }
    }

    /// Adds a batch's gaps, signals, events and tokens.
    fn survey(&mut self, batch: &Batch, catalog: &Catalog, origin: Time) {
        let time = |row: u32| batch.times[row as usize].saturating_sub(origin);
        for gap in &batch.gaps {
            self.gaps
                .add(time(gap.row), gap.until.saturating_sub(origin));
        }
        let signals = (0..batch.columns.len())
            .map(SignalId::from_index)
            .filter(|&signal| !catalog.is_marker(signal));
        for signal in signals.take(MAX_SIGNALS) {
            let column = batch.column(signal);
            if column.rows.is_empty() {
                continue;
            }
            let curve = self
                .signals
                .entry(signal)
                .or_insert_with(Curve::of_every_sample);
            match &column.values {
                Values::Numbers(numbers) => {
                    curve.sample_numbers(&batch.times_of(column), origin.saturating_neg(), numbers)
                }
                Values::Mixed(values) => {
                    for (&row, value) in column.rows.iter().zip(values) {
                        curve.sample(time(row), value);
                    }
                }
            }
        }
        self.events.feed(batch, catalog, origin);
        self.tokens.feed(batch, catalog, origin);
    }

    /// Ends the run, and downsamples the evidence to its budget.
    pub fn close(&mut self, ending: Ending) {
        if let Some(tracer) = &mut self.tracer {
            tracer.close(ending);
        }
        self.is_open = false;
        if self.surveys && self.size() > self.budget {
            self.fit(1);
        }
    }

    /// Gives up a third of its size. Returns true if that made it noticeably smaller.
    pub fn shrink(&mut self) -> bool {
        let before = self.size();
        self.budget = before * 2 / 3;
        self.fit(1);
        self.size() < before * 9 / 10
    }

    /// Returns how many entries it holds.
    pub fn size(&self) -> usize {
        let traces = self.tracer.as_ref().map_or(0, Tracer::size);
        let signals: usize = self.signals.values().map(Curve::size).sum();
        let events: usize = self.events.kinds.iter().map(Kind::size).sum();
        traces + signals + events + self.gaps.size()
    }

    /// Downsamples each part to its share of the budget, which it must keep to after growing by
    /// that factor.
    fn fit(&mut self, growth: usize) {
        // In a run that goes on, the present is a focus, as a finding may yet be made near it.
        let now = if self.is_open {
            vec![self.length]
        } else {
            Vec::new()
        };
        let foci = [&now[..], &self.foci].concat();
        let interest = DownsampleHints {
            length: self.length,
            foci: &foci,
            least_sharpness: 2,
            is_open: self.is_open,
        };

        // The tracer knows each check's own foci.
        let of_traces = DownsampleHints {
            foci: &now,
            ..interest
        };
        let mut room = Vec::new();
        let mut claims = match &mut self.tracer {
            Some(tracer) => tracer.claims(TRACE_WEIGHT, of_traces, &mut room),
            None => Vec::new(),
        };
        claims.extend(self.signals.values_mut().map(|item| Claim {
            item,
            weight: 1,
            interest,
        }));
        claims.extend(self.events.kinds.iter_mut().map(|item| Claim {
            item,
            weight: EVENT_WEIGHT,
            interest,
        }));
        claims.push(Claim {
            item: &mut self.gaps,
            weight: TRACE_WEIGHT,
            interest,
        });
        distribute_budget(claims, self.budget, growth);
        // Thousands of items each keep a little whatever the budget, and must not be downsampled
        // again and again.
        self.budget = self.budget.max(self.size() * 2 / 3);
    }

    /// Says why a check failed there. `breakdown` is the check's index in the tracer.
    pub fn sentence(&self, breakdown: usize, failure: &Finding) -> Option<String> {
        let tracer = self.tracer.as_ref()?;
        tracer.sentence(&tracer.breakdowns[breakdown], failure, self.origin?)
    }
}

/// Returns the index of the rules' first check among a result's. A scenario's own check comes
/// before it.
pub fn first_of_the_rules(oracles: Oracles) -> usize {
    match oracles.rules.and_then(Rules::scenario) {
        Some(_) => 1,
        None => 0,
    }
}
