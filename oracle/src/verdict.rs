//! Combines verdicts. A whole is as bad as its worst part, and nothing passes on data that may be
//! incomplete.

use invigil_ingest::{InputError, Time};
use invigil_monitors::{CheckInfo, Labels, Measurement, Outcome, Verdict};
use itertools::Itertools;

use crate::evidence::MatchedRecord;
use crate::gold::Comparison;
use crate::quality::losses::Losses;

/// A check, and its outcome in one run.
#[derive(Clone, Debug)]
pub struct CheckResult {
    pub check: CheckInfo,
    pub outcome: Outcome,
    /// A sentence that explains its first failure. It is set once the run has been read again for
    /// that.
    pub why: Option<String>,
    /// The records that its failures are about, in time order. They too come from that reading.
    pub records: Vec<MatchedRecord>,
}

impl CheckResult {
    /// Returns the result of a check that a gold standard, a plan or a scenario makes. `place` is
    /// the file and the line that it is reported as coming from.
    pub(crate) fn of_oracle(
        id: &str,
        description: &str,
        place: &(String, usize),
        requirements: Vec<String>,
        outcome: Outcome,
    ) -> CheckResult {
        let (file, line) = place.clone();
        let check = CheckInfo {
            id: id.to_owned(),
            description: (!description.is_empty()).then(|| description.to_owned()),
            file,
            line,
            labels: Labels {
                requirements,
                ..Labels::default()
            },
            ..CheckInfo::default()
        };
        CheckResult {
            check,
            outcome,
            why: None,
            records: Vec::new(),
        }
    }

    /// Returns true if it failed, but is only a warning or is waived.
    pub fn is_excused(&self) -> bool {
        self.outcome.verdict == Verdict::Fail && self.check.is_excused()
    }

    /// Returns true if the run exercised it. A `required` check can fail without that.
    pub fn was_exercised(&self) -> bool {
        self.outcome.verdict != Verdict::None
            && !(self.outcome.verdict == Verdict::Fail && self.outcome.activations == 0)
    }

    /// Returns the verdict that it contributes to the run's.
    pub(crate) fn weight(&self) -> Verdict {
        match self.outcome.verdict {
            Verdict::Inconclusive if self.check.labels.waiver.is_some() => Verdict::None,
            _ if self.is_excused() && self.was_exercised() => Verdict::Pass,
            _ if self.is_excused() => Verdict::None,
            verdict => verdict,
        }
    }
}

/// All that was found in one run.
#[derive(Clone, Debug, Default)]
pub struct RunResult {
    pub name: String,
    pub verdict: Verdict,
    /// Whether it is a plan judged by itself, whose records are its tokens.
    pub is_plan: bool,
    /// Whether it went on beyond what was read.
    pub is_unfinished: bool,
    pub records: u64,
    /// The times of the first and the last record.
    pub span: Option<(Time, Time)>,
    pub checks: Vec<CheckResult>,
    /// The ids of the checks that were not selected, and so were not judged.
    pub left_out: Vec<String>,
    /// The fields of the failed checks' events, which a second reading decodes to show them.
    pub fields_to_show: Vec<String>,
    /// Whether it has been read again to explain its failures.
    pub is_explained: bool,
    /// Its deviations, if it was compared with a gold standard. That verdict is among the checks'.
    pub comparison: Option<Comparison>,
    /// The measurements that are outside any check.
    pub measurements: Vec<Measurement>,
    /// What stopped the run from being read to its end.
    pub error: Option<InputError>,
    pub losses: Losses,
    /// How many losses of known extent it had.
    pub gaps: u64,
    /// The choices that were made in reading it.
    pub notes: Vec<InputError>,
    pub warnings: Vec<String>,
}

impl RunResult {
    /// Lowers trust in the checks as far as the input demands, then sets the run's verdict.
    pub(crate) fn arbitrate(&mut self) {
        let is_lossy = self.losses.count > 0;
        for outcome in self.checks.iter_mut().map(|result| &mut result.outcome) {
            if is_lossy || self.error.is_some() {
                doubt_parts(outcome);
            }
            let (verdict, explanation) = match outcome.verdict {
                _ if self.records == 0 => (Verdict::Error, "the run could not be read"),
                Verdict::None | Verdict::Pass if self.error.is_some() => (
                    Verdict::Inconclusive,
                    "it did not fail as far as the run could be read; mend the input to settle it",
                ),
                Verdict::Pass if is_lossy => (
                    Verdict::Inconclusive,
                    "it held on what was read, but data was lost; mend the input to settle it",
                ),
                _ => continue,
            };
            outcome.verdict = verdict;
            outcome.explanation = Some(explanation.to_owned());
        }

        let of_input = if self.error.is_some() {
            Verdict::Error
        } else if is_lossy {
            Verdict::Inconclusive
        } else {
            Verdict::default()
        };
        self.verdict = self
            .checks
            .iter()
            .map(CheckResult::weight)
            .fold(of_input, Verdict::max);
    }
}

/// Makes each key and interval that passed inconclusive, since nothing says which of them the
/// missing data belonged to.
pub(crate) fn doubt_parts(outcome: &mut Outcome) {
    for part in outcome.slices.iter_mut().chain(&mut outcome.intervals) {
        if part.verdict == Verdict::Pass {
            part.verdict = Verdict::Inconclusive;
        }
        doubt_parts(part);
    }
}

/// The results of one rules file on some runs.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub runs: Vec<RunResult>,
}

impl Judgement {
    /// Returns the worst of the runs' verdicts.
    pub fn verdict(&self) -> Verdict {
        self.runs
            .iter()
            .map(|run| run.verdict)
            .max()
            .unwrap_or_default()
    }

    /// Returns the ids of the checks that were not selected.
    pub fn left_out(&self) -> Vec<&str> {
        let ids = self.runs.iter().flat_map(|run| &run.left_out);
        ids.map(String::as_str).unique().collect()
    }

    /// Returns the ids of the checks that no run exercised.
    pub fn unexercised(&self) -> Vec<&str> {
        let mut checks = indexmap::IndexMap::<&str, bool>::new();
        for result in self.runs.iter().flat_map(|run| &run.checks) {
            *checks.entry(&result.check.id).or_default() |= result.was_exercised();
        }
        checks
            .into_iter()
            .filter(|(_, was_exercised)| !was_exercised)
            .map(|(id, _)| id)
            .collect()
    }
}
