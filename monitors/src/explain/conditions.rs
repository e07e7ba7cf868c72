//! Explains the outcomes of `when`, `initially`, `finally` and `goal` checks.

use super::{Cause, Explainer};
use crate::engine::checks::history::Reading;
use crate::engine::checks::instant::InstantMonitor;
use crate::engine::checks::when::{Episode, Findings};
use crate::model::Instant;
use crate::outcome::{Outcome, Verdict};

impl Explainer<'_> {
    /// Adds the findings and the advice to the outcome of a `when` check.
    pub(super) fn when(&self, findings: &Findings, scored: Outcome) -> Outcome {
        let cooldown_from = self.until - self.cooldown;
        let doubts: Vec<_> = findings
            .doubts
            .first
            .iter()
            .filter(|doubt| doubt.reading.time < cooldown_from)
            .collect();
        let explanation = match (scored.verdict, doubts.first()) {
            (Verdict::Inconclusive, Some(doubt)) => Some(self.cause_of_doubt(doubt, true).advice),
            (Verdict::Inconclusive, None) => Some(format!(
                "it was unknown whenever it was active, and that was forgiven; a longer {} \
                 would settle it",
                self.extent
            )),
            (Verdict::None, _) => self.never_activated("was never true"),
            _ => None,
        };

        let least = scored.margin.and(findings.least.as_ref());
        let doubt = |doubt: &Episode| {
            self.doubtful(
                &doubt.reading,
                doubt.until.min(cooldown_from),
                self.cause_of_doubt(doubt, true).what,
            )
        };
        Outcome {
            closest: least.map(|(_, reading)| self.finding(reading, reading.time + 1, None)),
            failures: findings
                .violations
                .first
                .iter()
                .map(|episode| self.finding(&episode.reading, episode.until, None))
                .collect(),
            doubts: doubts.into_iter().map(doubt).collect(),
            unjudged: findings.unjudged,
            was_never_active: findings.activations == 0,
            explanation,
            ..scored
        }
    }

    /// Adds the findings and the advice to the outcome of a check that is judged at one instant.
    pub(super) fn instant(&self, instant: &InstantMonitor, scored: Outcome) -> Outcome {
        let judged_at = if instant.at == Instant::Finally {
            self.last_instant()
        } else {
            0
        };
        let witness = instant.witness.best.as_ref().map(|(_, reading)| reading);
        let reason = (instant.at == Instant::Goal)
            .then(|| "it was never reached, and came no nearer than here".to_owned());
        let shown = |reading: &Reading, reason| self.finding(reading, reading.time + 1, reason);
        // A window that starts after the run's end has no witness.
        let unread = Reading {
            time: judged_at,
            ..Reading::default()
        };

        let outcome = Outcome {
            closest: scored
                .margin
                .and(witness)
                .map(|reading| shown(reading, None)),
            ..scored
        };
        match outcome.verdict {
            Verdict::Fail => Outcome {
                failures: vec![shown(witness.unwrap_or(&unread), reason)],
                ..outcome
            },
            Verdict::Inconclusive => {
                let reading = witness
                    .filter(|reading| reading.time == judged_at)
                    .cloned()
                    .unwrap_or(unread);
                let doubt = Episode {
                    reading,
                    until: judged_at + 1,
                };
                let Cause {
                    what: cause,
                    advice,
                } = self.cause_of_doubt(&doubt, false);
                let doubts = vec![self.doubtful(&doubt.reading, doubt.until, cause)];
                Outcome {
                    doubts,
                    explanation: Some(advice),
                    ..outcome
                }
            }
            _ => outcome,
        }
    }
}
