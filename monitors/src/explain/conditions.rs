//! The outcomes of `when`, `initially`, `finally` and `goal` checks.

use invigil_ingest::{Time, Value, format_duration};

use super::Explainer;
use crate::engine::history::Reading;
use crate::engine::instant::InstantMonitor;
use crate::engine::when::{Episode, Findings};
use crate::formula::{Direction, FOREVER, Formula};
use crate::level::Level;
use crate::model::Instant;
use crate::{Ending, Outcome, Verdict};

const MEND_THE_LOG: &str = "get a log without that gap";

impl Explainer<'_> {
    pub(super) fn when(&self, findings: &Findings) -> Outcome {
        let cooldown_from = self.monitor.now - self.check.cooldown;
        let doubts: Vec<_> = findings.doubts.first.iter().filter(|doubt| doubt.reading.time < cooldown_from).collect();
        let (verdict, explanation) = match doubts.first() {
            _ if findings.violations.count > 0 => (Verdict::Fail, None),
            Some(doubt) => (Verdict::Inconclusive, Some(self.cause_of_doubt(doubt, true).1)),
            None if findings.ever_held => (Verdict::Pass, None),
            None if findings.activations > 0 => {
                let advice = "it was unknown whenever it was active, and that was forgiven; a longer run would settle it";
                (Verdict::Inconclusive, Some(advice.to_owned()))
            }
            None => (Verdict::None, self.never_activated("was never true")),
        };
        let least = findings.least.as_ref().and_then(|(level, reading)| Some((level.margin()?, reading)));
        let doubt = |doubt: &Episode| {
            self.finding(&doubt.reading, doubt.until.min(cooldown_from), Some(self.cause_of_doubt(doubt, true).0))
        };
        Outcome {
            verdict,
            activations: findings.activations,
            violations: findings.violations.count,
            first_violation: findings.violations.first.first().map(|episode| self.absolute(episode.reading.time)),
            margin: least.map(|(margin, _)| margin),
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
            ..Outcome::default()
        }
    }

    pub(super) fn instant(&self, instant: &InstantMonitor) -> Outcome {
        let is_open = instant.at == Instant::Finally && self.ending == Ending::Unfinished;
        let level = instant.level.filter(|_| !is_open).unwrap_or(Level::UNKNOWN);
        let judged_at = if instant.at == Instant::Finally { self.last_instant() } else { 0 };
        let witness = instant.witness.best.as_ref().map(|(_, reading)| reading);
        let reason = (instant.at == Instant::Goal).then(|| "it was never reached, and came no nearer than here".to_owned());
        let shown = |reason| witness.map(|reading| self.finding(reading, reading.time + 1, reason));
        let outcome =
            Outcome { activations: 1, margin: level.margin(), closest: level.margin().and(shown(None)), ..Outcome::default() };
        if level.is_true() {
            Outcome { verdict: Verdict::Pass, ..outcome }
        } else if level.is_false() {
            let first_violation = Some(self.absolute(if instant.at == Instant::Initially { 0 } else { self.last_instant() }));
            Outcome {
                verdict: Verdict::Fail,
                violations: 1,
                first_violation,
                failures: shown(reason).into_iter().collect(),
                ..outcome
            }
        } else {
            let reading = witness.filter(|reading| reading.time == judged_at).cloned();
            let doubt =
                Episode { reading: reading.unwrap_or(Reading { time: judged_at, ..Reading::default() }), until: judged_at + 1 };
            let (cause, advice) = self.cause_of_doubt(&doubt, false);
            let doubts = vec![self.finding(&doubt.reading, doubt.until, Some(cause))];
            Outcome { verdict: Verdict::Inconclusive, doubts, explanation: Some(advice), ..outcome }
        }
    }

    /// The likeliest reason that an interval is unknown, and what would settle it.
    fn cause_of_doubt(&self, doubt: &Episode, can_forgive: bool) -> (String, String) {
        let (Episode { reading, until }, roots) = (doubt, self.check.form.roots());
        let or_forgive = |word: &str, duration: Time| match can_forgive {
            true => format!(", or forgive it with `{word} {}`", format_duration(round_up(duration))),
            false => String::new(),
        };
        let (look_back, look_ahead) = self.bounded_reach();
        let signals = self.model.signals_in(roots.clone());
        let onset = |slot: usize| self.monitor.sampler.onsets.first_samples[slot].unwrap_or(FOREVER);
        let late = signals.iter().copied().filter(|&slot| onset(slot) > reading.time).max_by_key(|&slot| onset(slot));
        let nan = reading.values.iter().find(|(_, value)| value.as_ref().is_some_and(Value::is_unknown));
        let first_gap = self.monitor.sampler.onsets.first_gap.filter(|&gap| gap < until.saturating_add(look_ahead));
        if self.ending == Ending::Unfinished && until.saturating_add(look_ahead) >= self.monitor.now {
            ("the run was not read to its end".into(), "read the rest of the run".into())
        } else if reading.in_gap {
            ("data was lost".into(), MEND_THE_LOG.into())
        } else if let Some(name) = late.map(|slot| self.model.signal_name(slot)) {
            (format!("`{name}` has no sample yet"), format!("record `{name}` from the start{}", or_forgive("warmup", *until)))
        } else if let Some(name) = nan.map(|&(slot, _)| self.model.signal_name(slot)) {
            let cause = if first_gap.is_some() { "is NaN, or has had no sample since a gap" } else { "is NaN" };
            (format!("`{name}` {cause}"), format!("record valid values of `{name}`, or narrow the check to where it has them"))
        } else if reading.time + look_ahead > self.last_instant() {
            let longer = format_duration(until - 1 + look_ahead - self.last_instant());
            let advice = format!("record up to {longer} longer{}", or_forgive("cooldown", self.monitor.now - reading.time));
            ("a window reaches past the run's end".into(), advice)
        } else if reading.time < look_back.saturating_add(signals.iter().map(|&slot| onset(slot)).max().unwrap_or(0)) {
            let advice = format!("start recording up to {} earlier{}", format_duration(look_back), or_forgive("warmup", *until));
            ("it looks back to before its signals start".into(), advice)
        } else if first_gap.is_some() {
            ("data was lost within reach of a window".into(), MEND_THE_LOG.into())
        } else if !self.check.fields.is_empty() {
            let advice = "check the field's spelling, or test for it with `has(…)`";
            ("a record lacks a field that a filter reads, or a value is NaN".into(), advice.into())
        } else {
            let advice = "look for NaN samples nearby, a division by zero or the root of a negative number";
            ("a value that it uses is NaN".into(), advice.into())
        }
    }

    /// How far the check's bounded windows and edges reach, back and ahead.
    fn bounded_reach(&self) -> (Time, Time) {
        let (formulas, roots) = (&self.model.formulas, self.check.form.roots());
        let mut reaches = foldhash::HashMap::default();
        for (id, _) in formulas.parts(roots) {
            let operands = formulas.get(id).operands().into_iter().map(|operand| reaches[&operand]);
            let (back, ahead): (Time, Time) =
                operands.fold((0, 0), |all, one: (Time, Time)| (one.0.max(all.0), one.1.max(all.1)));
            let longer = |reach: Time, by: Time| reach.saturating_add(by).min(crate::limits::MAX_DURATION);
            let reach = match formulas.get(id) {
                Formula::Rise(_) => (back + 1, ahead),
                Formula::Window(window) if window.to == FOREVER => (back, ahead),
                Formula::Window(window) if window.direction == Direction::Past => (longer(back, window.to), ahead),
                Formula::Window(window) => (back, longer(ahead, window.to)),
                _ => (back, ahead),
            };
            reaches.insert(id, reach);
        }
        reaches.into_values().fold((0, 0), |all, one| (one.0.max(all.0), one.1.max(all.1)))
    }
}

/// Up to three significant digits, so that advice reads `2.01s` and not `2.000000001s`.
pub(super) fn round_up(duration: Time) -> Time {
    let step = 10i64.pow(duration.max(1).ilog10().saturating_sub(2));
    (duration + step - 1) / step * step
}
