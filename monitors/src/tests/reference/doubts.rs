//! The reference for a log that is not known to be complete: its outages and its ties.

use super::Reading;
use super::margins::{Extreme, graded};
use super::silences::silences;
use super::truth::{Truth, UNKNOWN};
use crate::tests::arrays::Comprehension;
use crate::tests::ast::{Condition, Leaves, Number, Run, field};

/// Returns the record's index, the time and the value of each sample of a signal.
fn samples_of(run: &Run, name: &str) -> Vec<(usize, i64, f64)> {
    let unnamed = run
        .records
        .iter()
        .enumerate()
        .filter(|(_, record)| record.event.is_none());
    unnamed
        .filter_map(|(index, record)| Some((index, record.time, field(record, name)?)))
        .collect()
}

/// Returns the stretches in which the signal's last sample does not hold.
pub fn outages(run: &Run, name: &str) -> Vec<(i64, i64)> {
    let samples = samples_of(run, name);
    let mut firsts: Vec<_> = samples
        .iter()
        .map(|&(_, time, value)| (time, value))
        .collect();
    firsts.dedup_by_key(|&mut (time, _)| time);
    let mut outages = if run.max_age(name).is_some() {
        Vec::new()
    } else {
        silences(&firsts)
    };
    for (index, record) in run.records.iter().enumerate() {
        let has_begun = samples.first().is_some_and(|&(first, ..)| first < index);
        if record.gap_until.is_some() || (record.lacks == Some(name) && has_begun) {
            let next = samples
                .iter()
                .find(|&&(other, ..)| other > index)
                .map_or(i64::MAX, |&(_, time, _)| time);
            outages.push((record.time, next.max(record.time + 1)));
        }
    }
    outages
}

pub fn has_repeats(run: &Run, name: &str) -> bool {
    samples_of(run, name)
        .windows(2)
        .any(|pair| pair[0].1 == pair[1].1)
}

fn is_plain_number(number: &Number) -> bool {
    match number {
        Number::Constant(_)
        | Number::Signal(_)
        | Number::DeclaredSignal(_)
        | Number::Element(..) => true,
        Number::Folded(_, list) => is_plain_list(list) && is_plain_number(&list.item),
        Number::Operation(_, left, right) => is_plain_number(left) && is_plain_number(right),
        Number::Abs(operand) => is_plain_number(operand),
        Number::Count(condition) => is_plain(condition),
        _ => false,
    }
}

fn is_plain_list<T>(list: &Comprehension<T>) -> bool {
    is_plain_number(&list.array) && list.filter.as_ref().is_none_or(is_plain)
}

/// Returns true if the condition reads only constants and the present values of signals.
pub fn is_plain(condition: &Condition) -> bool {
    match condition {
        Condition::Constant(_) => true,
        Condition::NotZero(number) | Condition::IsNan(number) => is_plain_number(number),
        Condition::Quantified(_, list) => is_plain_list(list) && is_plain(&list.item),
        Condition::Compare(_, left, right) => is_plain_number(left) && is_plain_number(right),
        Condition::Not(operand) => is_plain(operand),
        Condition::Connective(_, left, right) => is_plain(left) && is_plain(right),
        _ => false,
    }
}

/// The value that each tied signal has, at one step through an instant's records.
pub type Row = Vec<(&'static str, f64)>;

impl Reading<'_> {
    pub fn is_in_outage(&self, name: &str, time: i64) -> bool {
        let time = time.min(self.frozen_at);
        self.outages
            .iter()
            .any(|&(other, from, until)| other == name && (from..until).contains(&time))
    }

    /// Returns the different samples of the signal at this instant, each with its record's index,
    /// if there are several.
    fn tie(&self, name: &str, time: i64) -> Vec<(usize, f64)> {
        if self.run.is_complete {
            return Vec::new();
        }
        let samples = samples_of(self.run, name)
            .into_iter()
            .filter(|&(_, other, _)| other == time);
        let mut samples: Vec<_> = samples.map(|(index, _, value)| (index, value)).collect();
        samples.dedup_by_key(|(_, value)| value.to_bits());
        if samples.len() > 1 {
            samples
        } else {
            Vec::new()
        }
    }

    /// Returns the sample that a formula reads, or `None` if it is unknown. A tie makes it so, unless
    /// the samples are being judged one by one.
    pub fn vouched_for(&self, name: &str, time: i64) -> Option<f64> {
        let last = self
            .fresh(name, time)
            .filter(|_| !self.is_in_outage(name, time))?;
        let Some(row) = &self.row else {
            return (!self.has_ties || self.tie(name, time).is_empty()).then_some(last);
        };
        let own = row
            .iter()
            .find(|(other, _)| *other == name)
            .map_or(last, |&(_, value)| value);
        // A tie that ends in a NaN leaves the numbers before it unknown.
        (!last.is_nan() || own.is_nan()).then_some(own)
    }

    /// Returns the rows of an instant. There are none if it has no tie.
    fn rows(&self, names: &[&'static str], time: i64) -> Vec<Row> {
        let ties: Vec<_> = names
            .iter()
            .map(|&name| (name, self.tie(name, time)))
            .filter(|(_, tie)| !tie.is_empty())
            .collect();
        let mut steps: Vec<_> = ties
            .iter()
            .flat_map(|(_, tie)| tie[1..].iter().map(|&(index, _)| index))
            .collect();
        if !ties.is_empty() {
            steps.push(0);
        }
        steps.sort_unstable();
        let at = |tie: &[(usize, f64)], step| {
            tie.iter()
                .rfind(|&&(index, _)| index <= step)
                .unwrap_or(&tie[0])
                .1
        };
        steps
            .into_iter()
            .map(|step| {
                ties.iter()
                    .map(|(name, tie)| (*name, at(tie, step)))
                    .collect()
            })
            .collect()
    }

    /// Returns, for each instant, the truth of a plain condition on the last samples, and then on
    /// each row of any tie.
    pub fn by_row(&self, condition: &Condition) -> Vec<(Truth, Vec<Truth>)> {
        let names = Leaves::of([condition]).signals;
        let on = |row: Row| {
            Reading {
                row: Some(row),
                ..self.clone()
            }
            .truths(condition)
        };
        let last = on(Vec::new());
        self.each(|time| {
            (
                last[time as usize],
                self.rows(&names, time)
                    .into_iter()
                    .map(|row| on(row)[time as usize])
                    .collect(),
            )
        })
    }

    /// Evaluates a plain condition. A tie is unknown unless its samples agree, or change only once
    /// from the truth before it.
    pub fn agreed(&self, condition: &Condition) -> Vec<Truth> {
        let mut truths: Vec<Truth> = Vec::new();
        for (last, rows) in self.by_row(condition) {
            let mut course: Vec<_> = [truths.last().unwrap_or(&UNKNOWN)]
                .into_iter()
                .chain(&rows)
                .map(|truth| truth.holds)
                .collect();
            course.dedup();
            truths.push(match last.holds {
                Some(true) if rows.iter().all(|row| row.holds == last.holds) => {
                    rows.into_iter().fold(last, Truth::and)
                }
                Some(false) if rows.iter().all(|row| row.holds == last.holds) => {
                    rows.into_iter().fold(last, Truth::or)
                }
                _ if course.len() <= 2 => last,
                _ => UNKNOWN,
            });
        }
        truths
    }

    /// Evaluates the condition and the assertion of a `when` check. Where both are plain, any row
    /// that breaks the check is a violation.
    pub fn when_truths(
        &self,
        scope: &Condition,
        assertion: &Condition,
    ) -> (Vec<Truth>, Vec<Truth>) {
        if !self.has_ties || !is_plain(assertion) {
            return (
                self.truths(scope),
                self.truths(&graded(assertion, Extreme::Least)),
            );
        }
        let reads_signals = !Leaves::of([scope]).signals.is_empty();
        let guard = if is_plain(scope) && reads_signals {
            scope.clone()
        } else {
            Condition::Constant(true)
        };
        let is_met = Condition::NotZero(Number::Count(guard.into()));
        let rows = self.by_row(&Condition::Connective(
            "implies",
            is_met.into(),
            assertion.clone().into(),
        ));
        let worst = |condition: &Condition| {
            let lasts = self.by_row(condition).into_iter().zip(&rows);
            lasts
                .map(|((last, _), (_, rows))| rows.iter().copied().fold(last, Truth::and))
                .collect::<Vec<_>>()
        };
        let scopes = if is_plain(scope) && reads_signals {
            worst(&Condition::Not(scope.clone().into()))
                .into_iter()
                .map(Truth::not)
                .collect()
        } else {
            self.truths(scope)
        };
        (scopes, worst(assertion))
    }
}
