//! Evaluates a term for all the elements of a loop at once, where they are plain floats. This is
//! only a fast path: each method returns `None` for what must be evaluated element by element.

use std::borrow::Cow;

use invigil_ingest::{Value, Values};

use super::specialised::{for_binary, specialised};
use super::term::{Context, Term};
use crate::model::formula::Cursor;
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
            &Term::Unary(function, ref operand) => {
                let operands = self.numbers(operand)?;
                specialised!(function in [Unary::Abs, Unary::Sqrt, Unary::IsNan] => {
                    operands.iter().map(|&operand| function.of_float(operand)).collect()
                })
            }
            &Term::Binary(function, ref pair) => {
                let (left, right) = (self.numbers(&pair[0])?, self.numbers(&pair[1])?);
                let pairs = left.iter().zip(&*right);
                let results: Vec<_> = for_binary!(function => {
                    pairs.map(|(&left, &right)| function.of_floats(left, right)).collect()
                });
                if results
                    .iter()
                    .fold(false, |any, &result| any | is_huge(result))
                {
                    return None;
                }
                results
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
            &Term::Compare(comparison, ref pair) => {
                let (left, right) = (self.numbers(&pair[0])?, self.numbers(&pair[1])?);
                let pairs = left.iter().zip(&*right);
                specialised!(comparison in [Comparison::Less, Comparison::AtMost] => {
                    pairs.map(|(&left, &right)| comparison.of_floats(left, right, graded)).collect()
                })
            }
            Term::Ungraded(operand) => self.truths(operand, false)?,
            Term::Not(operand) => self
                .truths(operand, graded)?
                .into_iter()
                .map(|truth| !truth)
                .collect(),
            Term::And(pair) | Term::Or(pair) => {
                let pairs = self
                    .truths(&pair[0], graded)?
                    .into_iter()
                    .zip(self.truths(&pair[1], graded)?);
                if matches!(term, Term::And(_)) {
                    pairs.map(|(left, right)| left.min(right)).collect()
                } else {
                    pairs.map(|(left, right)| left.max(right)).collect()
                }
            }
            _ => self
                .numbers(term)?
                .iter()
                .copied()
                .map(Robustness::of_number)
                .collect(),
        })
    }

    /// Combines the items that are listed. The inner `None` says that there are none.
    pub fn fold(
        &self,
        function: Binary,
        item: &'a Term,
        are_listed: &[Robustness],
    ) -> Option<Option<f64>> {
        let numbers = self.numbers(item)?;
        let items = numbers.iter().zip(are_listed);
        let is_unknown = items.clone().fold(false, |any, (number, is_listed)| {
            any | is_listed.is_unknown() | (is_listed.is_true() & number.is_nan())
        });
        if is_unknown {
            return Some(Some(f64::NAN));
        }

        let listed = items.filter_map(|(&number, is_listed)| is_listed.is_true().then_some(number));
        let total = match function {
            Binary::Min => listed.reduce(|least, next| if next < least { next } else { least }),
            Binary::Max => listed.reduce(|most, next| if next > most { next } else { most }),
            _ => listed.reduce(|sum, next| sum + next),
        };
        (!total.is_some_and(is_huge)).then_some(total)
    }
}

fn floats_of(list: &Value) -> Option<&[f64]> {
    match list {
        Value::List(elements) if let Values::Numbers(numbers) = &**elements => Some(numbers),
        _ => None,
    }
}
