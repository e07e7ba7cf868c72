//! The reference implementation: the language read as its manual states it, one instant at a time.
//! It is slow and obvious, and shares no evaluation code with the engine.
//!
//! This file evaluates numbers and conditions, in the values of `truth`. `aggregates` adds what
//! remembers, `readiness` the start of a run, and `doubts` and `silences` a log that may be
//! incomplete. `lists` adds arrays, and `margins` says which moving values have one. `forms`, `steps`,
//! `own` and `scopes` turn all that into a check's result.

mod aggregates;
mod doubts;
mod forms;
mod lists;
mod margins;
mod own;
mod readiness;
mod scopes;
pub mod silences;
mod steps;
mod truth;

use std::rc::Rc;

use self::doubts::{Row, has_repeats, is_plain, outages};
use self::truth::{Truth, UNKNOWN, compare};
use crate::Verdict;
use crate::tests::arrays::{ARRAY_SIGNAL, Element};
use crate::tests::ast::{Condition, Number, Record, Run, SIGNALS, Window, field};

/// The part of an outcome that the engine must match.
#[derive(Debug, Default, PartialEq)]
pub struct Expected {
    pub verdict: Verdict,
    pub activations: u64,
    pub violations: u64,
    pub first_violation: Option<i64>,
    pub margin: Option<f64>,
}

/// What a name was bound to.
#[derive(Clone, Copy)]
pub enum Match {
    Record(usize),
    Instant(i64),
}

/// Evaluates rules on one run. Most methods return a value for every instant.
#[derive(Clone)]
pub struct Reading<'a> {
    pub run: &'a Run,
    /// How many instants there are.
    pub length: i64,
    pub is_unfinished: bool,
    /// What the clock reads for `finally`.
    pub final_clock: i64,
    /// Whether a `finally` is being judged, so that the clock stands still.
    pub is_judging_finally: bool,
    /// Signals keep their values from this instant on.
    pub frozen_at: i64,
    /// Each outage, as its signal, its start and its end.
    pub outages: Rc<[(&'static str, i64, i64)]>,
    pub has_ties: bool,
    /// The samples of a tie that are being judged.
    pub row: Option<Row>,
    pub names: Vec<(&'static str, Match)>,
    /// The record that a filter is judging.
    pub record: Option<&'a Record>,
    /// The element that each loop is at, the outermost first.
    pub elements: Vec<Element>,
}

impl Number {
    /// Returns true if the number changes with the clock alone. A comparison of such a number has no
    /// margin, except where `margins` gives it one.
    pub fn moves(&self) -> bool {
        match self {
            Number::Operation(_, left, right) => left.moves() || right.moves(),
            Number::Abs(operand) | Number::Whole(operand) | Number::Nanoseconds(operand) => {
                operand.moves()
            }
            Number::Aggregate(aggregate) => aggregate.moves(),
            other => matches!(other, Number::Clock | Number::Age(_)),
        }
    }
}

impl<'a> Reading<'a> {
    pub fn whole(run: &'a Run) -> Reading<'a> {
        let last = run.last_time();
        Reading::interval(run, last + 1, last, i64::MAX)
    }

    /// Makes a reference for one interval of a scope. Its run may have samples from before its
    /// start.
    pub fn interval(run: &'a Run, length: i64, final_clock: i64, frozen_at: i64) -> Reading<'a> {
        let signals = SIGNALS.into_iter().chain([ARRAY_SIGNAL]);
        let doubted: Vec<_> = signals.filter(|_| !run.is_complete).collect();
        let outages = doubted.iter().flat_map(|&name| {
            outages(run, name)
                .into_iter()
                .map(move |(from, until)| (name, from, until))
        });
        Reading {
            outages: outages.collect(),
            has_ties: doubted.iter().any(|name| has_repeats(run, name)),
            row: None,
            run,
            length,
            is_unfinished: false,
            final_clock,
            is_judging_finally: false,
            frozen_at,
            names: Vec::new(),
            record: None,
            elements: Vec::new(),
        }
    }

    pub fn for_record(&self, record: &'a Record) -> Reading<'a> {
        Reading {
            record: Some(record),
            ..self.unpinned()
        }
    }

    /// Returns a reference for formulas that look at other instants than the one being judged.
    pub fn unpinned(&self) -> Reading<'a> {
        Reading {
            is_judging_finally: false,
            ..self.clone()
        }
    }

    pub fn clock(&self, time: i64) -> i64 {
        if self.is_judging_finally {
            self.final_clock
        } else {
            time
        }
    }

    /// Makes a reference for a run that goes on, and of which only the instants before `length` are
    /// known.
    pub fn unfinished(run: &'a Run, length: i64) -> Reading<'a> {
        Reading {
            length,
            is_unfinished: true,
            ..Reading::whole(run)
        }
    }

    pub fn is_lost(&self, time: i64) -> bool {
        let time = time.min(self.frozen_at);
        self.run.records.iter().any(|record| {
            record
                .gap_until
                .is_some_and(|until| (record.time..until).contains(&time))
        })
    }

    /// Returns the latest sample's time and value, or `None` before the first sample or gap.
    fn sample(&self, name: &str, time: i64) -> Option<(f64, f64)> {
        let time = time.min(self.frozen_at);
        let mut earlier = self
            .run
            .records
            .iter()
            .rev()
            .filter(|record| record.time <= time && record.event.is_none());
        let latest =
            earlier.find(|record| record.gap_until.is_some() || field(record, name).is_some())?;
        Some(if self.is_lost(latest.time) {
            (f64::NAN, f64::NAN)
        } else {
            (latest.time as f64, field(latest, name)?)
        })
    }

    pub fn signal(&self, name: &str, time: i64) -> Option<f64> {
        self.sample(name, time)?;
        Some(self.fresh(name, time).unwrap_or(f64::NAN))
    }

    /// Returns the latest sample, unless it is lost or too old.
    fn fresh(&self, name: &str, time: i64) -> Option<f64> {
        let (sampled, value) = self.sample(name, time)?;
        let age = time.min(self.frozen_at) as f64 - sampled;
        (age <= self.run.max_age(name).unwrap_or(i64::MAX) as f64).then_some(value)
    }

    pub fn first_sample(&self, name: &str) -> Option<i64> {
        self.run
            .records
            .iter()
            .find(|record| record.event.is_none() && field(record, name).is_some())
            .map(|record| record.time.max(0))
    }

    /// Returns the function's value at every instant.
    pub fn each<T>(&self, function: impl FnMut(i64) -> T) -> Vec<T> {
        (0..self.length).map(function).collect()
    }

    pub fn numbers(&self, number: &Number) -> Vec<f64> {
        match number {
            Number::Constant(value) => self.each(|_| *value),
            Number::Signal(_) | Number::DeclaredSignal(_) => {
                self.each(|time| self.logged(number, time).unwrap_or(f64::NAN))
            }
            Number::Field(_) | Number::FieldOf(..) | Number::Bound(..) | Number::Element(..) => {
                vec![self.logged(number, 0).unwrap_or(f64::NAN); self.length as usize]
            }
            Number::Folded(function, list) => self.folded(function, list),
            Number::Whole(operand) | Number::Nanoseconds(operand) => self.numbers(operand),
            Number::Clock => self.each(|time| self.clock(time) as f64),
            Number::Age(name) => self.each(|time| {
                self.clock(time) as f64
                    - self
                        .sample(name, time)
                        .map_or(f64::NAN, |(sampled, _)| sampled)
            }),
            Number::Delayed(operand, by) => self.earlier(operand, |_| Some(*by)),
            Number::Recalled(operand, by, most) => self.earlier(operand, |time| {
                self.vouched_for(by, time)
                    .filter(|&by| by <= *most as f64)
                    .map(|by| by as i64)
            }),
            Number::Aggregate(aggregate) => self.aggregate(aggregate),
            Number::Abs(operand) => self.numbers(operand).into_iter().map(f64::abs).collect(),
            Number::Count(condition) => self
                .truths(condition)
                .iter()
                .map(|truth| truth.holds.map_or(f64::NAN, f64::from))
                .collect(),
            Number::Operation(operator, left, right) => {
                let apply = |(left, right): (f64, f64)| match *operator {
                    _ if left.is_nan() || right.is_nan() => f64::NAN,
                    "/" | "%" if right == 0.0 => f64::NAN,
                    "+" => left + right,
                    "-" => left - right,
                    "*" => left * right,
                    "/" => left / right,
                    "%" => left % right,
                    "min" => left.min(right),
                    _ => left.max(right),
                };
                self.numbers(left)
                    .into_iter()
                    .zip(self.numbers(right))
                    .map(apply)
                    .collect()
            }
        }
    }

    fn earlier(&self, operand: &Number, delay_at: impl Fn(i64) -> Option<i64>) -> Vec<f64> {
        let values = self.unpinned().numbers(operand);
        self.each(|time| {
            delay_at(time)
                .filter(|&delay| delay <= time)
                .map_or(f64::NAN, |delay| values[(time - delay) as usize])
        })
    }

    /// Evaluates a comparison, with its margin even if it moves.
    fn comparison(&self, operator: &str, left: &Number, right: &Number) -> Vec<Truth> {
        if let Number::Nanoseconds(left) = left {
            let truths = self.comparison(operator, left, right).into_iter();
            return truths.map(Truth::in_seconds).collect();
        }
        let bounded = if let Number::Aggregate(aggregate) = left {
            self.compare_bounded(operator, aggregate, right)
        } else {
            None
        };
        bounded.unwrap_or_else(|| {
            self.numbers(left)
                .into_iter()
                .zip(self.numbers(right))
                .map(|(left, right)| compare(operator, left, right))
                .collect()
        })
    }

    fn onset(&self, operand: &Condition) -> Vec<Truth> {
        let truths: Vec<_> = self
            .false_at_start_up(operand)
            .into_iter()
            .map(Truth::plain)
            .collect();
        self.each(|time| {
            if time == 0 {
                truths[0]
            } else {
                truths[time as usize].and(truths[time as usize - 1].not())
            }
        })
    }

    fn edge(&self, word: &str, operand: &Condition) -> Vec<Truth> {
        let truths = self.unpinned().truths(operand);
        let at = |time: i64| {
            if word == "rise" {
                self.at(&truths, time)
            } else {
                self.at(&truths, time).not()
            }
        };
        self.each(|time| Truth::plain(at(time).and(at(time - 1).not()).holds))
    }

    pub fn truths(&self, condition: &Condition) -> Vec<Truth> {
        let is_outermost = self.row.is_none() && self.elements.is_empty();
        match condition {
            _ if self.has_ties && is_outermost && is_plain(condition) => self.agreed(condition),
            Condition::Constant(holds) => self.each(|_| Truth::plain(Some(*holds))),
            Condition::Has(name) => {
                self.each(|_| Truth::plain(Some(field(self.record.unwrap(), name).is_some())))
            }
            Condition::NotZero(number) => self
                .numbers(number)
                .iter()
                .map(|value| Truth::plain((!value.is_nan()).then_some(*value != 0.0)))
                .collect(),
            Condition::Compare(operator, left, right)
                if left.moves() && !self.is_judging_finally =>
            {
                let truths = self.comparison(operator, left, right).into_iter();
                truths.map(|truth| Truth::plain(truth.holds)).collect()
            }
            Condition::Compare(operator, left, right) => self.comparison(operator, left, right),
            Condition::Graded(comparison) => match &**comparison {
                Condition::Compare(operator, left, right) => self.comparison(operator, left, right),
                _ => unreachable!("only comparisons are marked"),
            },
            Condition::IsNan(number) => {
                self.each(|time| Truth::plain(self.logged(number, time).map(f64::is_nan)))
            }
            Condition::Quantified(word, list) => self.quantified(word, list),
            Condition::Sampled(name) => self.each(|time| {
                Truth::plain((!self.is_lost(time)).then(|| {
                    self.sample(name, time)
                        .is_some_and(|(sampled, _)| sampled == time as f64)
                }))
            }),
            Condition::Onset(operand) => self.onset(operand),
            Condition::Not(operand) => self.truths(operand).into_iter().map(Truth::not).collect(),
            Condition::Connective(word, left, right) => {
                let connect = |(left, right): (Truth, Truth)| match *word {
                    "and" => left.and(right),
                    "or" => left.or(right),
                    _ => left.not().or(right),
                };
                self.truths(left)
                    .into_iter()
                    .zip(self.truths(right))
                    .map(connect)
                    .collect()
            }
            Condition::Edge(word, operand) => self.edge(word, operand),
            Condition::Event(..) => self.each(|time| {
                let records = self.run.records.iter().filter(|record| record.time == time);
                let otherwise = Truth::plain((!self.is_lost(time)).then_some(false));
                records
                    .map(|record| Truth::plain(self.matches(condition, record)))
                    .fold(otherwise, Truth::or)
            }),
            Condition::Window(window) => self.unpinned().window(condition, window),
        }
    }

    /// Returns whether a record matches an event, or an `or` of events.
    pub fn matches(&self, event: &Condition, record: &'a Record) -> Option<bool> {
        match event {
            Condition::Connective(_, left, right) => {
                Truth::plain(self.matches(left, record))
                    .or(Truth::plain(self.matches(right, record)))
                    .holds
            }
            Condition::Event(name, _) if record.event != Some(name) => Some(false),
            Condition::Event(_, Some(filter)) => {
                self.for_record(record).truths(filter)[record.time as usize].holds
            }
            _ => Some(true),
        }
    }

    fn at(&self, truths: &[Truth], time: i64) -> Truth {
        if (0..self.length).contains(&time) {
            truths[time as usize]
        } else {
            UNKNOWN
        }
    }

    fn window(&self, whole: &Condition, window: &Window) -> Vec<Truth> {
        let is_past = window.is_past();
        let is_every = matches!(window.word, "always" | "historically");
        let left = window.left.as_ref().map(|left| self.truths(left));
        let operand = self.truths(&window.operand);
        let starting_up = self.can_pass_over(&window.operand);
        let ready = self.ready(whole);
        self.each(|now| {
            let to = window.to.unwrap_or(self.length + window.from);
            let mut instants: Vec<i64> = (window.from..=to)
                .map(|offset| if is_past { now - offset } else { now + offset })
                .collect();
            if window.to.is_none() {
                instants.retain(|&time| time >= 0 && (time < self.length || self.is_unfinished));
                let counts = |&time: &i64| {
                    self.is_unfinished
                        || operand[time as usize].holds.is_some()
                        || !starting_up[time as usize]
                };
                if instants.iter().any(counts) {
                    instants.retain(counts);
                }
            }
            let witnessed = |time: i64| {
                let on_the_way = if is_past {
                    time + 1..now + 1
                } else {
                    now..time
                };
                let held = on_the_way.filter_map(|between| Some(self.at(left.as_ref()?, between)));
                held.fold(self.at(&operand, time), Truth::and)
            };
            let truth = instants.into_iter().map(witnessed).fold(
                Truth::plain(Some(is_every)),
                if is_every { Truth::and } else { Truth::or },
            );
            if is_past && window.to.is_none() && now < ready && truth.holds != Some(!is_every) {
                UNKNOWN
            } else {
                truth
            }
        })
    }
}
