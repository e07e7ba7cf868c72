//! The verdict and the counts that follow from what a monitor has found.

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use super::evaluator::{CheckMonitor, CheckState};
use super::instant::InstantMonitor;
use super::when::WhenMonitor;
use crate::engine::input::progress::Ending;
use crate::engine::steps::StepsMonitor;
use crate::model::Instant;
use crate::outcome::Verdict;
use crate::outcome::Verdict::{Fail, Inconclusive, Pass};
use crate::values::robustness::Robustness;

/// A verdict, with its counts and its margin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Score {
    pub verdict: Verdict,
    pub activations: u64,
    pub violations: u64,
    pub first_violation: Option<Time>,
    pub margin: Option<f64>,
}

impl Score {
    /// Adds the score of a part, such as one interval or one key.
    pub fn add(&mut self, part: Score) {
        self.verdict = self.verdict.max(part.verdict);
        self.activations += part.activations;
        self.violations += part.violations;
        let first_violations = [self.first_violation, part.first_violation];
        self.first_violation = first_violations.into_iter().flatten().min();
        self.margin = [self.margin, part.margin]
            .into_iter()
            .flatten()
            .reduce(f64::min);
    }
}

/// Returns the verdict of the first case that applies.
fn first_of<const N: usize>(cases: [(bool, Verdict); N]) -> Verdict {
    cases
        .into_iter()
        .find_map(|(applies, verdict)| applies.then_some(verdict))
        .unwrap_or_default()
}

impl CheckState {
    /// Returns the score of one of the check's monitors, which does not pass if it has forgiven
    /// lost data.
    pub fn score(&self, index: usize, until: Time, cooldown: Time, ending: Ending) -> Score {
        let monitor = &self.monitors[index];
        let mut score = monitor.score(until, cooldown, ending);
        if let Some(exposure) = self.exposures.get(index)
            && exposure
                .wrongly_forgiven(monitor, until, cooldown)
                .is_some()
        {
            score.verdict = score.verdict.max(Inconclusive);
        }
        score
    }
}

impl CheckMonitor {
    /// Returns the score of a monitor that has been closed. `until` is the first instant after its
    /// run.
    pub fn score(&self, until: Time, cooldown: Time, ending: Ending) -> Score {
        match self {
            CheckMonitor::When(when, _) => score_when(when, until, cooldown),
            CheckMonitor::Instant(instant) => score_instant(instant, until, ending),
            CheckMonitor::Steps(steps) => score_steps(steps),
            CheckMonitor::Scoped(scope) => {
                let mut score = scope.results.score;
                if scope
                    .bounds
                    .first_unknown
                    .is_some_and(|time| time < until - cooldown)
                {
                    score.verdict = score.verdict.max(Inconclusive);
                }
                score
            }
            CheckMonitor::Tapped(_) => Score::default(),
            CheckMonitor::Broken(_) => Score {
                verdict: Verdict::Error,
                ..Score::default()
            },
        }
    }
}

fn score_when(when: &WhenMonitor, until: Time, cooldown: Time) -> Score {
    let findings = &when.findings;
    let violations = findings.violations.count;
    let activations = findings.activations;
    let first_doubt = findings.doubts.first_time();
    let is_doubted = first_doubt.is_some_and(|time| time < until - cooldown);
    let cases = [
        (violations > 0, Fail),
        (is_doubted, Inconclusive),
        (findings.ever_held, Pass),
        (activations > 0, Inconclusive),
    ];
    let first_violation = findings.violations.first_time();
    let margin = findings
        .least
        .as_ref()
        .and_then(|(robustness, _)| robustness.margin());
    Score {
        verdict: first_of(cases),
        activations,
        violations,
        first_violation,
        margin,
    }
}

fn score_instant(instant: &InstantMonitor, until: Time, ending: Ending) -> Score {
    let is_open = instant.at == Instant::Finally && ending == Ending::Unfinished;
    let robustness = match instant.robustness {
        Some(robustness) if !is_open => robustness,
        _ => Robustness::UNKNOWN,
    };
    let time = match instant.at {
        Instant::Initially => 0,
        Instant::Finally | Instant::Goal => until - 1,
    };
    Score {
        verdict: first_of([
            (robustness.is_true(), Pass),
            (robustness.is_false(), Fail),
            (true, Inconclusive),
        ]),
        activations: 1,
        violations: robustness.is_false().into(),
        first_violation: robustness.is_false().then_some(time),
        margin: robustness.margin(),
    }
}

fn score_steps(steps: &StepsMonitor) -> Score {
    let stats = &steps.stats;
    let is_doubted = stats.is_doubted() || steps.first_unconfirmed().is_some();
    Score {
        verdict: first_of([
            (stats.failed > 0, Fail),
            (is_doubted, Inconclusive),
            (stats.passed > 0, Pass),
        ]),
        activations: stats.passed + stats.failed + stats.doubted,
        violations: stats.failed,
        first_violation: stats
            .first_failures
            .first()
            .map(|case| case.instance.triggered),
        margin: stats.margin().map(|closest| closest.time_left as f64 / 1e9),
    }
}
