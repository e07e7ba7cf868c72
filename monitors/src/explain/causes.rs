//! Finds the likeliest reason that a condition was unknown, and advises what would settle it.

use invigil_ingest::{Time, Value, format_duration};

use super::{Cause, Explainer, Extent};
use crate::engine::checks::history::Reading;
use crate::engine::checks::when::Episode;
use crate::engine::data::time_span::TimeSpan;
use crate::engine::input::progress::Ending;
use crate::model::formula::{Direction, FOREVER, Formula};
use crate::values::mapping::Mapping;

impl Explainer<'_> {
    /// Returns the likeliest reason that a stretch is unknown. Bad data comes first, so that no
    /// advice forgives it by mistake. `can_forgive` says whether `warmup` and `cooldown` apply.
    pub(super) fn cause_of_doubt(&self, doubt: &Episode, can_forgive: bool) -> Cause {
        let Episode { reading, until } = doubt;
        let (look_back, look_ahead) = self.bounded_reach();
        let attributes: Vec<_> = self
            .form
            .roots()
            .into_iter()
            .map(|root| self.model.formulas.attributes(root))
            .collect();
        let full_back = attributes
            .iter()
            .map(|attributes| attributes.look_back)
            .fold(look_back, Time::max);
        let full_ahead = attributes
            .iter()
            .map(|attributes| attributes.look_ahead)
            .fold(look_ahead, Time::max);
        if self.ending == Ending::Unfinished && until.saturating_add(full_ahead) >= self.until {
            return Cause::new(
                "the run was not read to its end",
                "read the rest of the run",
            );
        }

        let instant = TimeSpan::of(reading.time, reading.time + 1);
        let nearby = instant.widened(look_back, look_ahead);
        let anywhere = instant.widened(full_back, full_ahead);
        let gap_within = |reach: Time| {
            self.first_samples
                .first_gap
                .filter(|&gap| gap < until.saturating_add(reach))
        };
        let lost = |_| {
            Cause::new(
                "data was lost within reach of a window",
                self.advice_on_gaps(),
            )
        };

        self.cause_at_the_instant(reading)
            .or_else(|| self.cause_in_outages(nearby))
            .or_else(|| self.cause_at_the_ends(doubt, can_forgive))
            .or_else(|| self.cause_in_outages(anywhere))
            .or_else(|| gap_within(look_ahead).map(lost))
            .or_else(|| self.cause_in_ties(anywhere))
            .or_else(|| gap_within(full_ahead).map(lost))
            .unwrap_or_else(|| {
                let (what, advice) = self.cause_in_the_formula();
                Cause::new(what, advice)
            })
    }

    /// Looks for a cause in the data at the instant itself.
    fn cause_at_the_instant(&self, reading: &Reading) -> Option<Cause> {
        if reading.in_gap {
            return Some(Cause::new("data was lost", self.advice_on_gaps()));
        }
        if let Some(cause) = self.cause_in_outages(TimeSpan::of(reading.time, reading.time + 1)) {
            return Some(cause);
        }
        let Some(&(signal, _)) = reading
            .values
            .iter()
            .find(|(_, value)| value.as_ref().is_some_and(Value::is_unknown))
        else {
            return reading
                .ties
                .first()
                .map(|tie| Cause::new(self.describe_tie(tie), self.advice_on_ties(tie.signal)));
        };

        let name = self.run.catalog.name_in_run(signal);
        let max_age = self
            .model
            .max_ages
            .get(&signal)
            .filter(|&&age| age != FOREVER);
        let follows_a_gap = self
            .first_samples
            .first_gap
            .is_some_and(|gap| gap <= reading.time);
        let what = match max_age {
            _ if follows_a_gap => "is NaN, or has had no sample since a gap".to_owned(),
            Some(&age) => format!(
                "has had no sample for over {}, or is NaN",
                format_duration(age)
            ),
            None => "is NaN".to_owned(),
        };
        Some(Cause::new(
            format!("`{name}` {what}"),
            format!("record valid values of `{name}`, or narrow the check to where it has them"),
        ))
    }

    /// Looks for a signal that has yet to start, or a window that leaves the run or the interval.
    fn cause_at_the_ends(&self, doubt: &Episode, can_forgive: bool) -> Option<Cause> {
        const USE_WHEN: &str = "use `when`, which looks beyond the interval, in place of the scope";
        let time = doubt.reading.time;
        let (look_back, look_ahead) = self.bounded_reach();
        let or_forgive = |word: &str, duration: Time| {
            if !can_forgive {
                return String::new();
            }
            format!(
                ", or forgive it with `{word} {}`",
                format_duration(round_up(duration))
            )
        };
        let signals = self.model.signals_in(self.form.roots()).into_iter();
        let last_to_start = signals
            .map(|signal| {
                (
                    self.first_samples.first_sample(signal).unwrap_or(FOREVER),
                    signal,
                )
            })
            .max();
        let ready_at = look_back.saturating_add(last_to_start.map_or(0, |(onset, _)| onset));
        // What is still unknown once all is ready has another cause, which a longer warm-up would
        // hide.
        let or_warm_up = || or_forgive("warmup", doubt.until.min(ready_at));

        if let Some((_, signal)) = last_to_start.filter(|&(onset, _)| onset > time) {
            let name = self.run.catalog.name_in_run(signal);
            Some(Cause::new(
                format!("`{name}` has no sample yet"),
                format!("record `{name}` from the start{}", or_warm_up()),
            ))
        } else if time + look_ahead > self.last_instant() {
            let longer = format_duration(doubt.until - 1 + look_ahead - self.last_instant());
            let advice = if self.extent == Extent::Run {
                format!("record up to {longer} longer")
            } else {
                USE_WHEN.to_owned()
            };
            let what = format!("a window reaches past the {}'s end", self.extent);
            Some(Cause::new(
                what,
                advice + &or_forgive("cooldown", self.until - time),
            ))
        } else if time >= ready_at {
            None
        } else if self.extent == Extent::Run {
            let advice = format!(
                "start recording up to {} earlier{}",
                format_duration(look_back),
                or_warm_up()
            );
            Some(Cause::new(
                "it looks back to before its signals start",
                advice,
            ))
        } else {
            Some(Cause::new(
                "it looks back to before the interval's start",
                format!("{USE_WHEN}{}", or_warm_up()),
            ))
        }
    }

    /// Guesses a cause from what the formula uses, and returns it with advice. This is the last
    /// resort.
    fn cause_in_the_formula(&self) -> (&'static str, &'static str) {
        let parts = self.model.formulas.parts(self.form.roots());
        let has = |is_sought: fn(&Formula) -> bool| {
            parts
                .iter()
                .any(|&(id, _)| is_sought(self.model.formulas.get(id)))
        };
        if has(|part| matches!(part, Formula::Map(Mapping::Curve(_), _))) {
            (
                "a value lies outside a table, or is NaN",
                "extend the table, or `clamp` the value to it",
            )
        } else if has(|part| {
            matches!(
                part,
                Formula::Map(Mapping::Number(_) | Mapping::Hexadecimal, _)
            )
        }) {
            (
                "a text spells no number, or a value is missing or NaN",
                "look at what `number` or `hex` is given there",
            )
        } else if has(|part| matches!(part, Formula::Map(Mapping::Extract(_), _))) {
            (
                "a text does not fit the pattern of `extract`",
                "narrow the check with `when matches(…)`",
            )
        } else if has(|part| matches!(part, Formula::Aggregate(_))) {
            let advice = "look earlier for a NaN, a missing field or a count of 0 that divides; if \
                 nothing may have come yet, say so with `initial` or `when`";
            (
                "a value from earlier is unknown, or there is nothing to take it from",
                advice,
            )
        } else if has(|part| matches!(part, Formula::Reduce(_))) {
            (
                "an element is NaN or missing, or a list has no item to take",
                "leave out logged NaNs with `if not is_nan(…)`, and empty lists with `length`",
            )
        } else if !self.check.uses.read.is_empty() {
            (
                "a record lacks a field that a filter reads, or a value is NaN",
                "check the field's spelling, or test for it with `has(…)`",
            )
        } else {
            (
                "a value that it uses is NaN",
                "look for NaN samples nearby, a division by zero or the root of a negative number",
            )
        }
    }

    /// Returns how far the check's bounded windows and edges reach, back and ahead.
    pub(super) fn bounded_reach(&self) -> (Time, Time) {
        let formulas = &self.model.formulas;
        let farthest = |all: (Time, Time), one: (Time, Time)| (all.0.max(one.0), all.1.max(one.1));
        let mut reaches = foldhash::HashMap::default();
        for (id, _) in formulas.parts(self.form.roots()) {
            let operands = formulas
                .get(id)
                .operands()
                .into_iter()
                .map(|operand| reaches[&operand]);
            let (back, ahead) = operands.fold((0, 0), farthest);
            let longer =
                |reach: Time, by: Time| reach.saturating_add(by).min(crate::limits::MAX_DURATION);
            let reach = match formulas.get(id) {
                Formula::Rise(_) => (back + 1, ahead),
                Formula::Delayed(_, by) | Formula::Recalled(.., by) => (longer(back, *by), ahead),
                Formula::Window(window) if window.to == FOREVER => (back, ahead),
                Formula::Window(window) if window.direction == Direction::Past => {
                    (longer(back, window.to), ahead)
                }
                Formula::Window(window) => (back, longer(ahead, window.to)),
                _ => (back, ahead),
            };
            reaches.insert(id, reach);
        }
        reaches.into_values().fold((0, 0), farthest)
    }
}

/// Rounds a duration up to three significant digits, so that advice reads `2.01s` and not
/// `2.000000001s`.
pub fn round_up(duration: Time) -> Time {
    let step = 10i64.pow(duration.max(1).ilog10().saturating_sub(2));
    (duration + step - 1) / step * step
}
