//! The reference for which comparisons of moving values have a margin. Such a margin is then worked
//! out at every instant, like any other.

use crate::tests::ast::{Condition, Window};

/// Which of a condition's margins over time a check reports.
#[derive(Clone, Copy, PartialEq)]
pub enum Extreme {
    Least,
    Greatest,
}

impl Extreme {
    fn opposite(self) -> Extreme {
        match self {
            Extreme::Least => Extreme::Greatest,
            Extreme::Greatest => Extreme::Least,
        }
    }
}

fn is_moving_inequality(condition: &Condition) -> bool {
    matches!(condition, Condition::Compare("<" | "<=" | ">" | ">=", left, _) if left.moves())
}

/// Returns true if the condition can have a margin without the help of the clock.
fn has_steady_margin(condition: &Condition) -> bool {
    match condition {
        Condition::Compare(_, left, _) => !left.moves(),
        Condition::Not(operand) => has_steady_margin(operand),
        Condition::Connective(_, left, right) => {
            has_steady_margin(left) || has_steady_margin(right)
        }
        Condition::Window(window) => {
            let mut operands = window.left.iter().chain([&window.operand]);
            operands.any(has_steady_margin)
        }
        Condition::Quantified(_, list) => has_steady_margin(&list.item),
        _ => false,
    }
}

fn has_any_margin(condition: &Condition) -> bool {
    match condition {
        Condition::Not(operand) => has_any_margin(operand),
        Condition::Connective(_, left, right) => has_any_margin(left) || has_any_margin(right),
        other => is_moving_inequality(other) || has_steady_margin(other),
    }
}

/// Marks the moving comparisons that have a margin, in a condition whose extreme is reported.
pub fn graded(condition: &Condition, extreme: Extreme) -> Condition {
    match condition {
        Condition::Not(operand) => Condition::Not(graded(operand, extreme.opposite()).into()),
        Condition::Connective(word, left, right) => {
            let takes_the_same = (*word == "and") == (extreme == Extreme::Least);
            let side = |own: &Condition, other: &Condition, is_negated: bool| {
                if !takes_the_same && has_any_margin(other) {
                    own.clone()
                } else if is_negated {
                    graded(own, extreme.opposite())
                } else {
                    graded(own, extreme)
                }
            };
            Condition::Connective(
                word,
                side(left, right, *word == "implies").into(),
                side(right, left, false).into(),
            )
        }
        other if is_moving_inequality(other) => Condition::Graded(other.clone().into()),
        other => other.clone(),
    }
}

/// Does the same for a formula that is judged at the first instant.
pub fn graded_initially(formula: &Condition) -> Condition {
    match formula {
        Condition::Not(operand) => Condition::Not(graded_initially(operand).into()),
        Condition::Window(window) if window.from == 0 && window.to.is_none() => {
            let operand = match window.word {
                "always" => graded(&window.operand, Extreme::Least),
                "eventually" => graded(&window.operand, Extreme::Greatest),
                _ => window.operand.clone(),
            };
            Condition::Window(Box::new(Window {
                operand,
                ..(**window).clone()
            }))
        }
        other => other.clone(),
    }
}
