//! Evaluates a term for all the elements of a loop at once, where they are plain floats. This is
//! only a fast path: each method returns `None` for what must be evaluated element by element.

use std::borrow::Cow;

use invigil_ingest::{Value, Values};

use multiversion::multiversion;

use super::specialised::{for_binary, specialised};
use super::term::{Context, Term};
use crate::model::formula::{Cursor, ListClause};
use crate::values::arithmetic::{Binary, Comparison, Unary};
use crate::values::robustness::Robustness;

/// One loop, in the context of those around it.
pub(super) struct Elementwise<'a> {
    pub cursor: Cursor,
    pub length: usize,
    pub context: Context<'a>,
}

/// Returns true if a float may have rounded an integer.
#[inline(always)]
fn is_huge(number: f64) -> bool {
    (Value::EXACT_LIMIT..f64::INFINITY).contains(&number.abs())
}

impl<'a> Elementwise<'a> {
    fn numbers(&self, term: &'a Term) -> Option<Cow<'a, [f64]>> {
        let numbers = match term {
            Term::Element(cursor, list) if *cursor == self.cursor => {
                let numbers = match list.value(&self.context).ok()? {
                    Cow::Borrowed(list) => Cow::Borrowed(floats_of(list)?),
                    Cow::Owned(list) => Cow::Owned(floats_of(&list)?.to_vec()),
                };
                return (numbers.len() == self.length).then_some(numbers);
            }
            Term::Literal(_) | Term::Field(_) | Term::Element(..) => {
                match *term.value(&self.context).ok()? {
                    Value::Number(number) => vec![number; self.length],
                    _ => return None,
                }
            }
            &Term::Unary(function, ref operand) => unary(function, &self.numbers(operand)?),
            &Term::Binary(function, ref pair) => {
                binary(function, &self.numbers(&pair[0])?, &self.numbers(&pair[1])?)?
            }
            Term::Compare(..) | Term::Ungraded(_) | Term::Not(_) | Term::And(_) | Term::Or(_) => {
                self.truths(term, false)?
                    .into_iter()
                    .map(Robustness::to_number)
                    .collect()
            }
            _ => return None,
        };
        Some(numbers.into())
    }

    pub fn truths(&self, term: &'a Term, graded: bool) -> Option<Vec<Robustness>> {
        Some(match term {
            &Term::Compare(comparison, ref pair) => compare(
                comparison,
                &self.numbers(&pair[0])?,
                &self.numbers(&pair[1])?,
                graded,
            ),
            Term::Ungraded(operand) => self.truths(operand, false)?,
            Term::Not(operand) => self
                .truths(operand, graded)?
                .into_iter()
                .map(|truth| !truth)
                .collect(),
            Term::And(pair) | Term::Or(pair) => connect(
                matches!(term, Term::Or(_)),
                self.truths(&pair[0], graded)?,
                &self.truths(&pair[1], graded)?,
            ),
            _ => self
                .numbers(term)?
                .iter()
                .copied()
                .map(Robustness::of_number)
                .collect(),
        })
    }

    /// Returns the truth of all these filters together, for each element.
    pub fn are_listed(&self, clauses: &'a [ListClause<Term>]) -> Option<Vec<Robustness>> {
        clauses.iter().try_fold(
            vec![Robustness::TRUE; self.length],
            |so_far, clause| match clause {
                ListClause::Filter(condition) => {
                    Some(connect(false, so_far, &self.truths(condition, false)?))
                }
                ListClause::Loop(..) => None,
            },
        )
    }

    /// Combines the items that are listed. The inner `None` says that there are none.
    pub fn fold(
        &self,
        function: Binary,
        item: &'a Term,
        are_listed: &[Robustness],
    ) -> Option<Option<f64>> {
        let total = fold(function, &self.numbers(item)?, are_listed);
        (!total.is_some_and(is_huge)).then_some(total)
    }
}

fn floats_of(list: &Value) -> Option<&[f64]> {
    match list {
        Value::List(elements) if let Values::Numbers(numbers) = &**elements => Some(numbers),
        _ => None,
    }
}

#[multiversion(targets("x86_64+avx2+bmi2"))]
fn unary(function: Unary, operands: &[f64]) -> Vec<f64> {
    let mut results = operands.to_vec();
    specialised!(function in [Unary::Abs, Unary::Sqrt, Unary::IsNan] => for result in &mut results {
                *result = function.of_float(*result);
    });
    results
}

#[multiversion(targets("x86_64+avx2+bmi2"))]
fn binary(function: Binary, left: &[f64], right: &[f64]) -> Option<Vec<f64>> {
    let mut results = left.to_vec();
    for_binary!(function => for (result, &right) in results.iter_mut().zip(right) {
        *result = function.of_floats(*result, right);
    });
    let has_rounded = results
        .iter()
        .fold(false, |any, &result| any | is_huge(result));
    (!has_rounded).then_some(results)
}

#[multiversion(targets("x86_64+avx2+bmi2"))]
fn compare(comparison: Comparison, left: &[f64], right: &[f64], graded: bool) -> Vec<Robustness> {
    let mut truths = vec![Robustness::UNKNOWN; left.len()];
    let pairs = truths.iter_mut().zip(left.iter().zip(right));
    specialised!(comparison in [Comparison::Less, Comparison::AtMost] => for (truth, (&a, &b)) in pairs {
        *truth = comparison.of_floats(a, b, graded);
    });
    truths
}

/// Returns the `or` or the `and` of two conditions.
#[multiversion(targets("x86_64+avx2+bmi2"))]
fn connect(is_or: bool, mut left: Vec<Robustness>, right: &[Robustness]) -> Vec<Robustness> {
    for (left, &right) in left.iter_mut().zip(right) {
        *left = left
            .negated_if(is_or)
            .min(right.negated_if(is_or))
            .negated_if(is_or);
    }
    left
}

/// Returns the least of some conditions, or of their negations, each or-ed with not being listed.
#[multiversion(targets("x86_64+avx2+bmi2"))]
pub(super) fn least_listed(
    truths: &[Robustness],
    are_listed: &[Robustness],
    negated: bool,
) -> Robustness {
    let mut least = Robustness::TRUE;
    for (&truth, &is_listed) in truths.iter().zip(are_listed) {
        least = least.min(truth.negated_if(negated).max(!is_listed));
    }
    least
}

/// Returns the minimum, the maximum or the sum of the listed numbers, if there are any.
#[multiversion(targets("x86_64+avx2+bmi2"))]
fn fold(function: Binary, numbers: &[f64], are_listed: &[Robustness]) -> Option<f64> {
    // What is not listed becomes a number that changes nothing, so that no loop has a branch.
    let neutral = match function {
        Binary::Min => f64::INFINITY,
        Binary::Max => f64::NEG_INFINITY,
        _ => 0.0,
    };
    let mut listed = numbers.to_vec();
    let (mut has_item, mut is_unknown) = (false, false);
    for (number, is_listed) in listed.iter_mut().zip(are_listed) {
        *number = if is_listed.is_true() {
            *number
        } else {
            neutral
        };
        has_item |= is_listed.is_true();
        is_unknown |= is_listed.is_unknown() | number.is_nan();
    }
    if is_unknown {
        return Some(f64::NAN);
    }
    let listed = listed.into_iter();
    has_item.then(|| match function {
        Binary::Min => listed.fold(
            neutral,
            |least, next| if next < least { next } else { least },
        ),
        Binary::Max => listed.fold(neutral, |most, next| if next > most { next } else { most }),
        _ => listed.fold(neutral, |sum, next| sum + next),
    })
}
