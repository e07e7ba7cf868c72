//! The reference for what remembers or aggregates. Each instant is worked out afresh from all those
//! before it.

use super::Reading;
use super::truth::{Truth, compare};
use crate::tests::ast::{Aggregate, Condition, Leaves, Number, Window, is_event};

/// An instant after the end of any run.
pub const NEVER: i64 = 1 << 40;

fn connect(word: &'static str, left: Condition, right: Condition) -> Condition {
    Condition::Connective(word, left.into(), right.into())
}

fn not(condition: Condition) -> Condition {
    Condition::Not(condition.into())
}

/// Returns true if the condition can hold only at single instants.
fn is_momentary(condition: &Condition) -> bool {
    match condition {
        Condition::Connective("and", left, right) => is_momentary(left) || is_momentary(right),
        Condition::Connective("or", left, right) => is_momentary(left) && is_momentary(right),
        other => matches!(
            other,
            Condition::Edge(..) | Condition::Event(..) | Condition::Sampled(_)
        ),
    }
}

/// Returns a condition that is true unless the value is needed and unknown, or it is unknown
/// whether it is needed.
fn known_where(value: &Number, needed: Option<Condition>) -> Condition {
    let known = Condition::Compare(
        "==",
        Number::Whole(value.clone().into()),
        Number::Whole(value.clone().into()),
    );
    needed.map_or(known.clone(), |needed| {
        connect("or", not(needed.clone()), connect("and", needed, known))
    })
}

impl Aggregate {
    /// Returns true if it takes its value at every instant, and not at samples or events.
    fn is_over_time(&self) -> bool {
        matches!(
            self.function,
            "highest" | "lowest" | "integral" | "duration"
        ) && self.each.is_none()
    }

    /// Returns true if it has no window, and each observation updates it.
    fn is_running(&self) -> bool {
        matches!(self.function, "captured" | "first" | "streak" | "low_pass")
    }

    /// Returns the condition on which the aggregate takes a value.
    fn moments(&self) -> Condition {
        let samples = || {
            Leaves::of_number(&self.value)
                .signals
                .into_iter()
                .map(Condition::Sampled)
                .reduce(|a, b| connect("or", a, b))
        };
        match (
            self.each.clone().or_else(samples).unwrap(),
            self.filter.clone(),
        ) {
            (event, None) if is_event(&event) => event,
            (each, filter) => {
                let each = if is_momentary(&each) {
                    each
                } else {
                    Condition::Onset(each.into())
                };
                filter.map_or(each.clone(), |filter| connect("and", each, filter))
            }
        }
    }

    /// Returns a condition that is true if nothing is missing from the window.
    fn complete(&self) -> Condition {
        let known = match self.moments_if_given() {
            Some(Condition::Event(name, filter)) => not(Condition::Event(
                name,
                Some(not(known_where(&self.value, filter.map(|filter| *filter))).into()),
            )),
            Some(moments) => known_where(&self.value, Some(moments)),
            None if self.function == "duration" => {
                let both = self
                    .filter
                    .iter()
                    .fold(Condition::NotZero(self.value.clone()), |a, b| {
                        connect("and", a, b.clone())
                    });
                connect("or", both.clone(), not(both))
            }
            None => known_where(&self.value, self.filter.clone()),
        };
        let to = self
            .width
            .map(|width| if self.moves() { width } else { width - 1 });
        Condition::Window(
            Window {
                word: "historically",
                from: 0,
                to,
                left: None,
                operand: known,
            }
            .into(),
        )
    }

    fn moments_if_given(&self) -> Option<Condition> {
        self.each.is_some().then(|| self.moments())
    }

    pub fn moves(&self) -> bool {
        matches!(self.function, "integral" | "duration")
    }

    /// Returns true if missing data could only raise the aggregate, false if it could only lower
    /// it, and otherwise `None`.
    fn can_only_rise(&self) -> Option<bool> {
        match (self.function, &self.value) {
            ("count" | "duration" | "highest", _) | ("sum", Number::Constant(1.0)) => Some(true),
            ("lowest", _) => Some(false),
            _ => None,
        }
    }
}

impl Reading<'_> {
    /// Evaluates a condition, and takes it for false where it is unknown only because it is
    /// starting up.
    pub fn false_at_start_up(&self, condition: &Condition) -> Vec<Option<bool>> {
        let pairs = self
            .truths(condition)
            .into_iter()
            .zip(self.can_pass_over(condition));
        pairs
            .map(|(truth, is_starting)| {
                truth
                    .holds
                    .or((is_starting && !self.is_unfinished).then_some(false))
            })
            .collect()
    }

    /// Returns the times and the values of the observations. One that may not have happened is NaN.
    fn observations(&self, aggregate: &Aggregate) -> Vec<(i64, f64)> {
        let mut observations = Vec::new();
        if aggregate.is_over_time() {
            let needed = aggregate.filter.as_ref().map(|filter| self.truths(filter));
            let values = self.numbers(&aggregate.value).into_iter().enumerate();
            let values = values.filter(|&(time, _)| {
                needed
                    .as_ref()
                    .is_none_or(|needed| needed[time].holds == Some(true))
            });
            return values.map(|(time, value)| (time as i64, value)).collect();
        }
        let moments = aggregate.moments();
        if is_event(&moments) {
            for time in 0..self.length {
                // A lost record may have come before the known ones of its instant, or after them.
                let is_lost = self.is_lost(time);
                if is_lost {
                    observations.push((time, f64::NAN));
                }
                for record in self.run.records.iter().filter(|record| record.time == time) {
                    match self.matches(&moments, record) {
                        Some(true) => {
                            let values = self.for_record(record).numbers(&aggregate.value);
                            observations.push((time, values[time as usize]));
                        }
                        Some(false) => {}
                        None => observations.push((time, f64::NAN)),
                    }
                }
                if is_lost {
                    observations.push((time, f64::NAN));
                }
            }
            return observations;
        }
        let values = self.numbers(&aggregate.value);
        let is_starting = self.can_pass_over(&Condition::NotZero(aggregate.value.clone()));
        for (time, holds) in self.false_at_start_up(&moments).into_iter().enumerate() {
            let is_too_early = matches!(aggregate.function, "streak" | "low_pass")
                && values[time].is_nan()
                && is_starting[time]
                && !self.is_unfinished;
            if holds != Some(false) && !is_too_early {
                observations.push((
                    time as i64,
                    if holds.is_some() {
                        values[time]
                    } else {
                        f64::NAN
                    },
                ));
            }
        }
        observations
    }

    /// Returns the aggregate of the observations that are known.
    fn partial(&self, aggregate: &Aggregate) -> Vec<f64> {
        let observations = self.unpinned().observations(aggregate);
        self.each(|now| {
            let last = if aggregate.moves() {
                self.clock(now) - 1
            } else {
                now
            };
            let window = aggregate.width.map_or(0, |width| last + 1 - width)..=last;
            let inside: Vec<_> = observations
                .iter()
                .copied()
                .filter(|(time, _)| window.contains(time))
                .collect();
            let mut known: Vec<_> = inside
                .iter()
                .map(|&(_, value)| value)
                .filter(|value| !value.is_nan())
                .collect();
            known.sort_by(f64::total_cmp);
            let count = known.len() as f64;
            let sum = known.iter().sum::<f64>() + 0.0;
            let value_of = |observation: Option<&(i64, f64)>| observation.map(|&(_, value)| value);
            match aggregate.function {
                "captured" => value_of(inside.last()).or(aggregate.initial),
                "first" => value_of(inside.first()),
                "streak" => Some(
                    inside
                        .iter()
                        .rev()
                        .take_while(|(_, value)| *value != 0.0)
                        .map(|(_, value)| value.abs().signum())
                        .sum::<f64>()
                        + 0.0,
                ),
                "low_pass" => low_pass(&inside),
                "mean" => Some(sum / count),
                "stddev" => Some(
                    (known
                        .iter()
                        .map(|value| (value - sum / count).powi(2))
                        .sum::<f64>()
                        / count)
                        .sqrt(),
                ),
                "percentile" => known.iter().copied().find(|&low| {
                    known.iter().filter(|&&other| other <= low).count() * 10 >= known.len() * 7
                }),
                "highest" => known.last().copied(),
                "lowest" => known.first().copied(),
                "duration" => Some(known.iter().filter(|&&value| value != 0.0).count() as f64),
                _ => Some(sum),
            }
            .unwrap_or(f64::NAN)
        })
    }

    pub fn aggregate(&self, aggregate: &Aggregate) -> Vec<f64> {
        let mut values = self.partial(aggregate);
        if !aggregate.is_running() {
            let complete = self.truths(&aggregate.complete());
            for (value, complete) in values.iter_mut().zip(complete) {
                if complete.holds != Some(true) {
                    *value = f64::NAN;
                }
            }
        }

        if aggregate.is_running() && aggregate.each.is_none() {
            let signals = Leaves::of_number(&aggregate.value).signals.into_iter();
            for name in signals.filter(|name| self.run.max_age(name).is_some()) {
                for (value, own) in values.iter_mut().zip(self.numbers(&Number::Signal(name))) {
                    if own.is_nan() {
                        *value = f64::NAN;
                    }
                }
            }
        }

        // What is taken at every sample of a signal stands for that signal.
        let followed = match &aggregate.each {
            None if aggregate.is_running() => Leaves::of_number(&aggregate.value).all_signals(),
            Some(Condition::Sampled(name))
                if aggregate.function == "captured"
                    && !matches!(aggregate.value, Number::Clock) =>
            {
                vec![*name]
            }
            _ => Vec::new(),
        };
        for (value, time) in values.iter_mut().zip(0..) {
            if followed.iter().any(|name| self.is_in_outage(name, time)) {
                *value = f64::NAN;
            }
        }
        // Sums of floats depend on their order, so these two are written rounded.
        if matches!(aggregate.function, "stddev" | "low_pass") {
            for value in &mut values {
                *value = (*value * 7.3).round();
            }
        }
        values
    }

    /// Compares an aggregate that is bounded by what is known of it. Returns `None` for any other.
    pub fn compare_bounded(
        &self,
        operator: &str,
        aggregate: &Aggregate,
        other: &Number,
    ) -> Option<Vec<Truth>> {
        let rises = aggregate.can_only_rise()?;
        let partial = self.partial(aggregate);
        let complete = self.truths(&aggregate.complete());
        let other = self.numbers(other);
        Some(self.each(|time| {
            let partial = partial[time as usize];
            let other = other[time as usize];
            let complete = Truth::plain(complete[time as usize].holds);
            let within =
                Truth::plain(compare(if rises { "<=" } else { ">=" }, partial, other).holds);
            let equal = || {
                compare(
                    "==",
                    if complete.holds == Some(true) {
                        partial
                    } else {
                        f64::NAN
                    },
                    other,
                )
                .and(within)
            };
            match operator {
                "==" => equal(),
                "!=" => equal().not(),
                _ if operator.starts_with('<') == rises => {
                    compare(operator, partial, other).and(complete)
                }
                _ => compare(operator, partial, other).or(complete.not()),
            }
        }))
    }

    pub fn aggregate_ready(&self, aggregate: &Aggregate) -> i64 {
        let this = self.unpinned();
        let value_ready = this.number_ready(&aggregate.value);
        let moments = if aggregate.is_over_time() {
            aggregate.filter.clone()
        } else {
            Some(aggregate.moments())
        };
        let mut ready = moments
            .as_ref()
            .map_or(0, |moments| this.ready(moments))
            .max(value_ready);
        if !aggregate.is_running() {
            ready = ready.max(this.ready(&aggregate.complete()));
        }
        if aggregate.initial.is_some()
            || matches!(
                aggregate.function,
                "count" | "sum" | "streak" | "integral" | "duration"
            )
        {
            return ready;
        }
        let counts = |holds: Option<bool>| holds.unwrap_or(!self.is_unfinished);
        let observes = match &moments {
            Some(event) if is_event(event) && !aggregate.is_over_time() => this
                .truths(event)
                .iter()
                .position(|truth| counts(truth.holds)),
            Some(moments) => this
                .false_at_start_up(moments)
                .iter()
                .zip(0..)
                .position(|(holds, time)| counts(*holds) && time >= value_ready),
            None => Some(0),
        };
        ready.max(observes.map_or(NEVER, |time| time as i64))
    }
}

/// Filters the samples with a time constant of 2 ns.
fn low_pass(samples: &[(i64, f64)]) -> Option<f64> {
    let since_unknown = samples.rsplit(|(_, value)| value.is_nan()).next()?;
    let first = since_unknown.first()?;
    let last = since_unknown.last()?;
    let step = |output: f64, pair: &[(i64, f64)]| {
        pair[1].1 + (output - pair[1].1) * ((pair[0].0 - pair[1].0) as f64 / 2.0).exp()
    };
    (since_unknown.len() == samples.len() || last.0 >= first.0 + 10)
        .then(|| since_unknown.windows(2).fold(first.1, step))
}
