//! Follows one run from its first batch to its result.

use invigil_ingest::{Batch, Catalog, Problem};
use invigil_monitors::Rules;

use crate::checker::Checker;
use crate::plan::Execution;
use crate::{Deviation, Diff, Gold, Plan, RunResult};

/// What runs are held against.
#[derive(Clone, Copy, Default)]
pub struct Oracles<'a> {
    pub rules: Option<&'a Rules>,
    pub gold: Option<&'a Gold>,
    pub plan: Option<&'a Plan>,
}

impl Oracles<'_> {
    /// Asks a decoder for what they read. Each run needs its own.
    pub fn catalog(&self) -> Catalog {
        let mut catalog = self.rules.map(Rules::catalog).unwrap_or_default();
        if self.gold.is_some() || self.plan.is_some_and(|plan| !plan.ask(&mut catalog)) {
            catalog.want_everything();
        }
        catalog
    }
}

pub struct Judge<'a> {
    checker: Option<Checker<'a>>,
    diff: Option<(&'a Gold, Diff)>,
    execution: Option<(&'a Plan, Execution)>,
    result: RunResult,
}

impl<'a> Judge<'a> {
    pub fn new(oracles: Oracles<'a>, run: &str) -> Judge<'a> {
        Judge {
            checker: oracles.rules.map(Checker::new),
            diff: oracles.gold.map(|gold| (gold, Diff::new(gold))),
            execution: oracles.plan.map(|plan| (plan, Execution::new(plan))),
            result: RunResult { name: run.to_owned(), ..RunResult::default() },
        }
    }

    /// Takes the next records, decoded with the oracles' catalog. After an error, pass that to [`Judge::finish`].
    pub fn feed(&mut self, batch: &Batch, catalog: &Catalog) -> Result<(), Problem> {
        self.result.losses.add(batch);
        self.result.records += batch.unlisted;
        self.result.notes.extend_from_slice(&batch.notes);
        let (Some(&first), Some(&last)) = (batch.times.first(), batch.times.last()) else { return Ok(()) };
        self.checker
            .iter_mut()
            .try_for_each(|checker| checker.feed(batch))
            .map_err(|problem| problem.in_input(&self.result.name))?;
        self.diff.iter_mut().for_each(|(gold, diff)| diff.feed(gold, batch, catalog));
        self.execution.iter_mut().for_each(|(plan, execution)| execution.feed(plan, batch, catalog));
        self.result.span = Some((self.result.span.map_or(first, |(start, _)| start), last));
        self.result.records += batch.times.len() as u64;
        self.result.gaps += batch.gaps.len() as u64;
        Ok(())
    }

    /// See [`Diff::take_news`].
    pub fn take_deviations(&mut self) -> Vec<Deviation> {
        self.diff.as_mut().map_or(Vec::new(), |(_, diff)| diff.take_news())
    }

    /// `error` is what stopped the run from being read to its end, if anything did.
    pub fn finish(self, catalog: &Catalog, error: Option<Problem>) -> RunResult {
        let Judge { checker, diff, execution, mut result } = self;
        result.error = error.or_else(|| (result.records == 0).then(|| Problem::no_records().in_input(&result.name)));
        let (span, is_whole) = (result.span.unwrap_or_default(), result.error.is_none());
        checker.into_iter().for_each(|checker| checker.finish(catalog, &mut result));
        if let Some((gold, diff)) = diff {
            let (check, mut comparison) = diff.finish(gold, span, is_whole);
            result.notes.append(&mut comparison.notes);
            result.checks.push(check);
            result.comparison = Some(comparison);
        }
        result.checks.extend(execution.into_iter().flat_map(|(plan, execution)| execution.finish(plan, span, is_whole)));
        result.arbitrate();
        result
    }
}
