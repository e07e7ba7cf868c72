//! Runs a rules file's monitor on a run, and qualifies its outcomes with what is known of the log.

use indexmap::IndexSet;
use invigil_ingest::{Batch, Catalog, InputError, Summariser, Summary};
use invigil_monitors::{
    CheckInfo, Conclusion, Ending, Monitor, Outcome, Rules, ScanDepth, Verdict,
};
use serde::{Deserialize, Serialize};

use crate::evidence::fields_to_show;
use crate::quality::concerns;
use crate::quality::untimed::Untimed;
use crate::verdict::{CheckResult, RunResult};

/// A log that is sorted gives its records in large batches, and each event of a batch may open an
/// instance of every check. So such a batch is judged this many rows at a time.
const SLICE_ROWS: usize = 4096;

/// The state of judging one run against rules.
#[derive(Serialize, Deserialize)]
pub(crate) struct RulesJudge {
    monitor: Monitor,
    /// The decoder's notes that are doubts.
    concerns: IndexSet<InputError>,
    /// The signals' ranges, kept only while they may be needed to say why a check was never
    /// exercised.
    ranges: Summariser,
    untimed: Untimed,
}

impl RulesJudge {
    pub fn new(rules: &Rules) -> RulesJudge {
        RulesJudge {
            monitor: rules.monitor(),
            concerns: IndexSet::new(),
            ranges: Summariser::default(),
            untimed: Untimed::default(),
        }
    }

    pub fn feed(
        &mut self,
        rules: &Rules,
        batch: &Batch,
        catalog: &Catalog,
    ) -> Result<(), InputError> {
        if !rules.assumes_complete_log() {
            let doubts = batch.notes.iter().filter(|note| note.concern.is_some());
            self.concerns.extend(doubts.cloned());
        }
        if batch.events.len() > 2 * SLICE_ROWS {
            for slice in batch.slices(SLICE_ROWS) {
                self.monitor.feed(&slice, catalog)?;
            }
        } else {
            self.monitor.feed(batch, catalog)?;
        }
        self.untimed.add(batch);
        if self.monitor.has_idle_checks() {
            self.ranges.add(batch);
        }
        Ok(())
    }

    /// Returns each check's outcome so far, without ending the run. See [`Rules::outcomes_if_unfinished`].
    pub fn outcomes_if_unfinished(
        &self,
        rules: &Rules,
        depth: ScanDepth,
        catalog: &Catalog,
        is_news: impl Fn(&CheckInfo, u64) -> bool,
    ) -> Vec<Outcome> {
        let mut outcomes = rules.outcomes_if_unfinished(&self.monitor, depth, catalog, is_news);
        for (check, outcome) in rules.checks().iter().zip(&mut outcomes) {
            self.untimed.qualify(check, catalog, outcome);
            concerns::qualify(&self.concerns, check, catalog, outcome);
        }
        outcomes
    }

    /// Returns a signal that the check reads, and that has had no sample yet.
    pub fn awaited(&self, check: &CheckInfo, catalog: &Catalog) -> Option<String> {
        let signal = check
            .signals
            .iter()
            .find(|&&signal| !self.monitor.has_sampled(signal))?;
        Some(catalog.signal_name(*signal).to_owned())
    }

    /// Adds its checks, measurements and warnings to the result.
    pub fn finish(self, rules: &Rules, ending: Ending, catalog: &Catalog, result: &mut RunResult) {
        let RulesJudge {
            monitor,
            concerns,
            ranges,
            untimed,
        } = self;
        let ranges = ranges.finish(catalog);
        let Conclusion {
            outcomes,
            measurements,
        } = rules.conclude(monitor, ending, catalog);
        for measurement in &measurements {
            if result.records > 0
                && let Some(problem) = &measurement.problem
            {
                let warning = format!("`{}` was not measured: {problem}", measurement.name);
                result.warnings.push(warning);
            }
        }
        result.measurements = measurements;
        result.left_out = rules.left_out().to_vec();

        for (check, mut outcome) in rules.checks().iter().zip(outcomes) {
            let was_idle = outcome.verdict == Verdict::None && outcome.was_never_active;
            if was_idle && let Some(explanation) = &mut outcome.explanation {
                explanation.extend(describe_ranges(check, catalog, &ranges));
            }
            untimed.qualify(check, catalog, &mut outcome);
            concerns::qualify(&concerns, check, catalog, &mut outcome);
            result.warnings.append(&mut outcome.warnings);
            if outcome.verdict == Verdict::Fail {
                result.fields_to_show.extend(fields_to_show(check, catalog));
            }
            result.checks.push(CheckResult {
                check: check.clone(),
                outcome,
                why: None,
                records: Vec::new(),
            });
        }
    }
}

/// Says which values the signals had that could have activated a check.
fn describe_ranges(check: &CheckInfo, catalog: &Catalog, ranges: &Summary) -> Vec<String> {
    let names = check
        .activating_signals
        .iter()
        .map(|&signal| catalog.signal_name(signal));
    let summaries = names.filter_map(|name| ranges.signals.iter().find(|(other, _)| other == name));
    summaries
        .map(|(name, summary)| format!("; `{name}` was {}", summary.describe_values()))
        .collect()
}
