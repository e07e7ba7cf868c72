//! Follows one run from its first batch to its result.

use std::collections::{BTreeMap, HashSet};

use invigil_ingest::{Batch, Catalog, Problem, SignalId, Summariser, Summary};
use invigil_monitors::{CheckInfo, Conclusion, Ending, Monitor, Rules, Verdict};

use crate::cadence::Cadence;
use crate::untimed::Untimed;
use crate::{CheckResult, RunResult};

pub struct Judge<'a> {
    rules: &'a Rules,
    monitor: Monitor,
    cadences: BTreeMap<SignalId, Cadence>,
    /// The signals' ranges, kept only while they may be needed to say why a check was never exercised.
    ranges: Summariser,
    untimed: Untimed,
    result: RunResult,
}

impl<'a> Judge<'a> {
    pub fn new(rules: &'a Rules, run: &str) -> Judge<'a> {
        let cadences =
            rules.checks().iter().flat_map(|check| &check.signals).map(|&signal| (signal, Cadence::default())).collect();
        let result = RunResult { name: run.to_owned(), ..RunResult::default() };
        Judge { rules, monitor: rules.monitor(), cadences, ranges: Summariser::default(), untimed: Untimed::default(), result }
    }

    /// Takes the next records, decoded with a catalog from the rules. After an error, pass that to [`Judge::finish`].
    pub fn feed(&mut self, batch: &Batch) -> Result<(), Problem> {
        self.result.losses.add(batch);
        self.result.records += batch.unlisted;
        self.result.notes.extend_from_slice(&batch.notes);
        self.monitor.feed(batch).map_err(|problem| problem.in_input(&self.result.name))?;
        let (Some(&first), Some(&last)) = (batch.times.first(), batch.times.last()) else { return Ok(()) };
        self.result.span = Some((self.result.span.map_or(first, |(start, _)| start), last));
        self.result.records += batch.times.len() as u64;
        self.result.gaps += batch.gaps.len() as u64;
        for (&signal, cadence) in &mut self.cadences {
            cadence.add(batch.column(signal).rows.iter().map(|&row| batch.times[row as usize]));
        }
        self.untimed.add(batch);
        if self.monitor.has_idle_checks() {
            self.ranges.add(batch);
        }
        Ok(())
    }

    /// `error` is what stopped the run from being read to its end, if anything did.
    pub fn finish(self, catalog: &Catalog, error: Option<Problem>) -> RunResult {
        let Judge { rules, monitor, cadences, ranges, untimed, mut result } = self;
        result.error = error.or_else(|| (result.records == 0).then(|| Problem::no_records().in_input(&result.name)));
        let ending = if result.error.is_some() { Ending::Unfinished } else { Ending::Complete };
        let ranges = ranges.finish(catalog);
        let Conclusion { outcomes, measurements } = rules.conclude(monitor, ending, catalog);
        let problems =
            measurements.iter().filter_map(|it| Some(format!("`{}` was not measured: {}", it.name, it.problem.as_ref()?)));
        result.warnings.extend(problems.filter(|_| result.records > 0));
        result.measurements = measurements;
        for (check, mut outcome) in rules.checks().iter().zip(outcomes) {
            if let Some(explanation) =
                outcome.explanation.as_mut().filter(|_| outcome.verdict == Verdict::None && outcome.was_never_active)
            {
                explanation.extend(describe_ranges(check, catalog, &ranges));
            }
            untimed.qualify(check, catalog, &mut outcome);
            result.warnings.append(&mut outcome.warnings);
            result.checks.push(CheckResult { check: check.clone(), outcome });
        }
        if let Some(span) = result.span {
            result
                .warnings
                .extend(cadences.iter().flat_map(|(&signal, cadence)| cadence.warnings(catalog.signal_name(signal), span)));
        }
        let mut said = HashSet::new();
        result.warnings.retain(|warning| said.insert(warning.clone()));
        result.arbitrate();
        result
    }
}

fn describe_ranges(check: &CheckInfo, catalog: &Catalog, ranges: &Summary) -> Vec<String> {
    let names = check.activating_signals.iter().map(|&signal| catalog.signal_name(signal));
    let summaries = names.filter_map(|name| ranges.signals.iter().find(|(other, _)| other == name));
    summaries.map(|(name, summary)| format!("; `{name}` was {}", summary.describe_values())).collect()
}
