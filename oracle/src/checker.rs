//! Follows a run with a rules file's checks, and says what their outcomes leave unsaid.

use std::collections::BTreeMap;

use invigil_ingest::{Batch, Catalog, Problem, SignalId, Summariser, Summary};
use invigil_monitors::{CheckInfo, Conclusion, Depth, Ending, Monitor, Outcome, Rules, Verdict};
use serde::{Deserialize, Serialize};

use crate::cadence::Cadence;
use crate::untimed::Untimed;
use crate::{CheckResult, RunResult};

#[derive(Serialize, Deserialize)]
pub(crate) struct Checker {
    monitor: Monitor,
    cadences: BTreeMap<SignalId, Cadence>,
    /// The signals' ranges, kept only while they may be needed to say why a check was never exercised.
    ranges: Summariser,
    untimed: Untimed,
}

impl Checker {
    pub fn new(rules: &Rules) -> Checker {
        let cadences =
            rules.checks().iter().flat_map(|check| &check.signals).map(|&signal| (signal, Cadence::default())).collect();
        Checker { monitor: rules.monitor(), cadences, ranges: Summariser::default(), untimed: Untimed::default() }
    }

    pub fn feed(&mut self, batch: &Batch) -> Result<(), Problem> {
        self.monitor.feed(batch)?;
        for (&signal, cadence) in &mut self.cadences {
            cadence.add(batch.column(signal).rows.iter().map(|&row| batch.times[row as usize]));
        }
        self.untimed.add(batch);
        if self.monitor.has_idle_checks() {
            self.ranges.add(batch);
        }
        Ok(())
    }

    /// See [`Rules::foresee`].
    pub fn foresee(
        &self,
        rules: &Rules,
        depth: Depth,
        catalog: &Catalog,
        is_news: impl Fn(&CheckInfo, u64) -> bool,
    ) -> Vec<Outcome> {
        let mut outcomes = rules.foresee(&self.monitor, depth, catalog, is_news);
        rules.checks().iter().zip(&mut outcomes).for_each(|(check, outcome)| self.untimed.qualify(check, catalog, outcome));
        outcomes
    }

    /// A signal that the check reads, and that has had no sample yet.
    pub fn awaited(&self, check: &CheckInfo, catalog: &Catalog) -> Option<String> {
        let signal = check.signals.iter().find(|signal| !self.cadences[signal].has_begun())?;
        Some(catalog.signal_name(*signal).to_owned())
    }

    /// Adds its checks, measurements and warnings to the result.
    pub fn finish(self, rules: &Rules, ending: Ending, catalog: &Catalog, result: &mut RunResult) {
        let Checker { monitor, cadences, ranges, untimed } = self;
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
            if outcome.verdict == Verdict::Pass
                && let Some(reason) = check.signals.iter().find_map(|&signal| other_unit(signal, rules, catalog))
            {
                outcome.discredit(reason);
            }
            result.warnings.append(&mut outcome.warnings);
            result.checks.push(CheckResult { check: check.clone(), outcome, why: None });
        }
        if let Some(span) = result.span {
            for (&signal, cadence) in &cadences {
                let name = catalog.signal_name(signal);
                result.warnings.extend(other_unit(signal, rules, catalog).into_iter().chain(list_warning(signal, catalog)));
                result.warnings.extend(cadence.late_start_warning(name, span));
                // With a `max_age`, the rules say themselves how long a silence may be.
                result.warnings.extend(cadence.silence_warning(name, 0, span.1).filter(|_| !rules.has_max_age(signal)));
            }
        }
    }
}

fn other_unit(signal: SignalId, rules: &Rules, catalog: &Catalog) -> Option<String> {
    let name = catalog.signal_name(signal);
    let (stated, declared) = catalog.stated_units(signal).iter().find_map(|it| Some((it, rules.unit_unlike(name, it)?)))?;
    Some(format!(
        "the log gives `{name}` in {stated}, but it is read in {declared}; declare the log's unit, which the rules then convert"
    ))
}

fn list_warning(signal: SignalId, catalog: &Catalog) -> Option<String> {
    let name = catalog.signal_name(signal);
    let is_list = |element| catalog.has_signal(signal) && catalog.has_signal(element);
    (catalog.signal(&format!("{name}[0]")).is_some_and(is_list))
        .then(|| format!("`{name}` is at times a list, whose values are not judged; the first is `{name}[0]`"))
}

fn describe_ranges(check: &CheckInfo, catalog: &Catalog, ranges: &Summary) -> Vec<String> {
    let names = check.activating_signals.iter().map(|&signal| catalog.signal_name(signal));
    let summaries = names.filter_map(|name| ranges.signals.iter().find(|(other, _)| other == name));
    summaries.map(|(name, summary)| format!("; `{name}` was {}", summary.describe_values())).collect()
}
