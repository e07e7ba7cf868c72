//! The outcomes of `when`, `initially`, `finally` and `goal` checks.

use invigil_ingest::{Time, Value, format_duration};

use super::Explainer;
use crate::engine::history::Reading;
use crate::engine::instant::InstantMonitor;
use crate::engine::when::{Episode, Findings};
use crate::formula::{Direction, FOREVER, Formula};
use crate::mapping::Mapping;
use crate::model::Instant;
use crate::{Ending, Outcome, Verdict};

const MEND_THE_LOG: &str = "get a log without that gap";

impl Explainer<'_> {
    pub(super) fn when(&self, findings: &Findings, scored: Outcome) -> Outcome {
        let cooldown_from = self.until - self.cooldown;
        let doubts: Vec<_> = findings.doubts.first.iter().filter(|doubt| doubt.reading.time < cooldown_from).collect();
        let explanation = match (scored.verdict, doubts.first()) {
            (Verdict::Inconclusive, Some(doubt)) => Some(self.cause_of_doubt(doubt, true).1),
            (Verdict::Inconclusive, None) => Some(format!(
                "it was unknown whenever it was active, and that was forgiven; a longer {} would settle it",
                self.stretch
            )),
            (Verdict::None, _) => self.never_activated("was never true"),
            _ => None,
        };
        let least = findings.least.as_ref().filter(|_| scored.margin.is_some());
        let doubt = |doubt: &Episode| {
            self.finding(&doubt.reading, doubt.until.min(cooldown_from), Some(self.cause_of_doubt(doubt, true).0))
        };
        Outcome {
            closest: least.map(|(_, reading)| self.finding(reading, reading.time + 1, None)),
            failures: findings.violations.first.iter().map(|it| self.finding(&it.reading, it.until, None)).collect(),
            doubts: doubts.into_iter().map(doubt).collect(),
            unjudged: findings.unjudged,
            was_never_active: findings.activations == 0,
            explanation,
            ..scored
        }
    }

    pub(super) fn instant(&self, instant: &InstantMonitor, scored: Outcome) -> Outcome {
        let judged_at = if instant.at == Instant::Finally { self.last_instant() } else { 0 };
        let witness = instant.witness.best.as_ref().map(|(_, reading)| reading);
        let reason = (instant.at == Instant::Goal).then(|| "it was never reached, and came no nearer than here".to_owned());
        let shown = |reading: &Reading, reason| self.finding(reading, reading.time + 1, reason);
        // A window that starts after the run's end has no witness.
        let unread = Reading { time: judged_at, ..Reading::default() };
        let outcome = Outcome { closest: scored.margin.and(witness).map(|reading| shown(reading, None)), ..scored };
        match outcome.verdict {
            Verdict::Fail => Outcome { failures: vec![shown(witness.unwrap_or(&unread), reason)], ..outcome },
            Verdict::Inconclusive => {
                let reading = witness.filter(|reading| reading.time == judged_at).cloned().unwrap_or(unread);
                let doubt = Episode { reading, until: judged_at + 1 };
                let (cause, advice) = self.cause_of_doubt(&doubt, false);
                let doubts = vec![self.finding(&doubt.reading, doubt.until, Some(cause))];
                Outcome { doubts, explanation: Some(advice), ..outcome }
            }
            _ => outcome,
        }
    }

    /// The likeliest reason that an interval is unknown, and what would settle it.
    fn cause_of_doubt(&self, doubt: &Episode, can_forgive: bool) -> (String, String) {
        let (Episode { reading, until }, roots) = (doubt, self.form.roots());
        let or_forgive = |word: &str, duration: Time| match can_forgive {
            true => format!(", or forgive it with `{word} {}`", format_duration(round_up(duration))),
            false => String::new(),
        };
        let (look_back, look_ahead) = self.bounded_reach();
        let signals = self.model.signals_in(roots.clone());
        let onset = |signal| self.onsets.first_sample(signal).unwrap_or(FOREVER);
        let late = signals.iter().copied().filter(|&signal| onset(signal) > reading.time).max_by_key(|&signal| onset(signal));
        let nan = reading.values.iter().find(|(_, value)| value.as_ref().is_some_and(Value::is_unknown));
        let first_gap = self.onsets.first_gap.filter(|&gap| gap < until.saturating_add(look_ahead));
        let full_reach = roots.iter().map(|&root| self.model.formulas.facts(root).look_ahead).fold(look_ahead, Time::max);
        if self.ending == Ending::Unfinished && until.saturating_add(full_reach) >= self.until {
            ("the run was not read to its end".into(), "read the rest of the run".into())
        } else if reading.in_gap {
            ("data was lost".into(), MEND_THE_LOG.into())
        } else if let Some(name) = late.map(|signal| self.model.catalog.signal_name(signal)) {
            (format!("`{name}` has no sample yet"), format!("record `{name}` from the start{}", or_forgive("warmup", *until)))
        } else if let Some(&(signal, _)) = nan {
            let name = self.model.catalog.signal_name(signal);
            let cause = match (first_gap.filter(|&gap| gap <= reading.time), self.model.max_ages.get(&signal)) {
                (Some(_), _) => "is NaN, or has had no sample since a gap".to_owned(),
                (None, Some(&age)) => format!("has had no sample for over {}, or is NaN", format_duration(age)),
                (None, None) => "is NaN".to_owned(),
            };
            (format!("`{name}` {cause}"), format!("record valid values of `{name}`, or narrow the check to where it has them"))
        } else if reading.time + look_ahead > self.last_instant() {
            let longer = format_duration(until - 1 + look_ahead - self.last_instant());
            let forgive = or_forgive("cooldown", self.until - reading.time);
            let advice = match self.stretch {
                "run" => format!("record up to {longer} longer{forgive}"),
                _ => format!("use `when`, which looks beyond the interval, in place of the scope{forgive}"),
            };
            (format!("a window reaches past the {}'s end", self.stretch), advice)
        } else if reading.time < look_back.saturating_add(signals.iter().map(|&signal| onset(signal)).max().unwrap_or(0)) {
            if self.stretch != "run" {
                let advice =
                    format!("use `when`, which looks beyond the interval, in place of the scope{}", or_forgive("warmup", *until));
                return ("it looks back to before the interval's start".into(), advice);
            }
            let advice = format!("start recording up to {} earlier{}", format_duration(look_back), or_forgive("warmup", *until));
            ("it looks back to before its signals start".into(), advice)
        } else if first_gap.is_some() {
            ("data was lost within reach of a window".into(), MEND_THE_LOG.into())
        } else {
            let (cause, advice) = self.cause_in_the_formula();
            (cause.into(), advice.into())
        }
    }

    fn cause_in_the_formula(&self) -> (&'static str, &'static str) {
        let parts = self.model.formulas.parts(self.form.roots());
        let has = |is_sought: fn(&Formula) -> bool| parts.iter().any(|&(id, _)| is_sought(self.model.formulas.get(id)));
        if has(|part| matches!(part, Formula::Map(Mapping::Curve(_), _))) {
            ("a value lies outside a table, or is NaN", "extend the table, or `clamp` the value to it")
        } else if has(|part| matches!(part, Formula::Aggregate(_))) {
            let advice = "look earlier for a NaN, a missing field or a count of 0 that divides; if nothing may have come yet, say so with `initial` or `when`";
            ("a value from earlier is unknown, or there is nothing to take it from", advice)
        } else if !self.check.uses.read.is_empty() {
            (
                "a record lacks a field that a filter reads, or a value is NaN",
                "check the field's spelling, or test for it with `has(…)`",
            )
        } else {
            ("a value that it uses is NaN", "look for NaN samples nearby, a division by zero or the root of a negative number")
        }
    }

    /// How far the check's bounded windows and edges reach, back and ahead.
    fn bounded_reach(&self) -> (Time, Time) {
        let (formulas, roots) = (&self.model.formulas, self.form.roots());
        let mut reaches = foldhash::HashMap::default();
        for (id, _) in formulas.parts(roots) {
            let operands = formulas.get(id).operands().into_iter().map(|operand| reaches[&operand]);
            let (back, ahead): (Time, Time) =
                operands.fold((0, 0), |all, one: (Time, Time)| (one.0.max(all.0), one.1.max(all.1)));
            let longer = |reach: Time, by: Time| reach.saturating_add(by).min(crate::limits::MAX_DURATION);
            let reach = match formulas.get(id) {
                Formula::Rise(_) => (back + 1, ahead),
                Formula::Delayed(_, by) | Formula::Recalled(.., by) => (longer(back, *by), ahead),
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
