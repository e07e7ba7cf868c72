//! The tests and the sizes that depend on the values of other parameters.

use std::cmp::Ordering;

use compact_str::CompactString;

use super::{Obstacle, Refusal, VariableId, Variables};
use crate::model::Value;

/// The latest value of a parameter, or of a member of one.
#[derive(Clone, Copy)]
pub(in super::super) struct Reference {
    pub variable: VariableId,
    pub is_calibrated: bool,
}

pub(in super::super) enum Condition {
    Compare(Comparison),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Refused(Refusal),
}

pub(in super::super) struct Comparison {
    pub left: Reference,
    pub operator: Operator,
    pub right: Operand,
}

pub(in super::super) enum Operand {
    Variable(Reference),
    /// A value as it is written, which may be a label, a text or a number.
    Literal {
        text: CompactString,
        number: Option<Value>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in super::super) enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A count, a size or a location.
pub(in super::super) enum Amount {
    Fixed(i64),
    Linear {
        reference: Reference,
        slope: f64,
        intercept: f64,
    },
    /// The amount beside the first condition that holds.
    Lookup(Vec<(Condition, i64)>),
}

impl Operator {
    const SYMBOLS: [(Operator, &str); 6] = [
        (Operator::Equal, "=="),
        (Operator::NotEqual, "!="),
        (Operator::Less, "<"),
        (Operator::LessOrEqual, "<="),
        (Operator::Greater, ">"),
        (Operator::GreaterOrEqual, ">="),
    ];

    pub fn from_symbol(symbol: &str) -> Option<Operator> {
        let found = Self::SYMBOLS.iter().find(|(_, own)| *own == symbol);
        found.map(|&(operator, _)| operator)
    }

    pub fn symbol(self) -> &'static str {
        Self::SYMBOLS[self as usize].1
    }

    pub fn negated(self) -> Operator {
        match self {
            Operator::Equal => Operator::NotEqual,
            Operator::NotEqual => Operator::Equal,
            Operator::Less => Operator::GreaterOrEqual,
            Operator::LessOrEqual => Operator::Greater,
            Operator::Greater => Operator::LessOrEqual,
            Operator::GreaterOrEqual => Operator::Less,
        }
    }

    #[inline]
    pub fn accepts(self, order: Ordering) -> bool {
        match self {
            Operator::Equal => order.is_eq(),
            Operator::NotEqual => order.is_ne(),
            Operator::Less => order.is_lt(),
            Operator::LessOrEqual => order.is_le(),
            Operator::Greater => order.is_gt(),
            Operator::GreaterOrEqual => order.is_ge(),
        }
    }
}

impl Condition {
    pub const ALWAYS: Condition = Condition::All(Vec::new());

    pub fn is_always(&self) -> bool {
        matches!(self, Condition::All(parts) if parts.is_empty())
    }

    /// Returns an obstacle only if the parts that are known do not decide it.
    pub fn holds(&self, variables: &Variables) -> Result<bool, Obstacle> {
        let (parts, decisive) = match self {
            Condition::Compare(comparison) => return comparison.holds(variables),
            Condition::Refused(refusal) => return Err(Obstacle::Refused(refusal.clone())),
            Condition::All(parts) => (parts, false),
            Condition::Any(parts) => (parts, true),
        };
        let mut obstacle = None;
        for part in parts {
            match part.holds(variables) {
                Ok(truth) if truth == decisive => return Ok(decisive),
                Ok(_) => {}
                Err(own) => obstacle = obstacle.or(Some(own)),
            }
        }
        obstacle.map_or(Ok(!decisive), Err)
    }

    /// Returns true if a value of the present packet keeps the condition from holding.
    pub fn is_ruled_out_by_packet(&self, variables: &Variables) -> bool {
        self.requirements().into_iter().any(|comparison| {
            variables.is_current(comparison.left.variable)
                && matches!(comparison.right, Operand::Literal { .. })
                && matches!(comparison.holds(variables), Ok(false))
        })
    }

    /// Returns comparisons that must all hold for the condition to hold.
    pub fn requirements(&self) -> Vec<&Comparison> {
        match self {
            Condition::Compare(comparison) => vec![comparison],
            Condition::All(parts) => parts.iter().flat_map(Condition::requirements).collect(),
            Condition::Any(_) | Condition::Refused(_) => Vec::new(),
        }
    }
}

impl Comparison {
    #[inline]
    fn holds(&self, variables: &Variables) -> Result<bool, Obstacle> {
        let left = variables.get(self.left)?;
        let order = match &self.right {
            Operand::Variable(right) => left.order(variables.get(*right)?),
            Operand::Literal { text, number } => {
                let scalar = variables.scalar(self.left.variable);
                match (scalar.filter(|_| self.left.is_calibrated), left) {
                    (Some(scalar), _) if scalar.has_label(text) => {
                        scalar.order_by_label(left, text)
                    }
                    (_, Value::Text(own)) => Some(own.cmp(text)),
                    _ => number.as_ref().and_then(|number| left.order(number)),
                }
            }
        };
        let order = order.ok_or(Obstacle::Incomparable(self.left.variable))?;
        Ok(self.operator.accepts(order))
    }
}

impl Amount {
    #[inline]
    pub fn get(&self, variables: &Variables) -> Result<i64, Obstacle> {
        match self {
            Amount::Fixed(amount) => Ok(*amount),
            Amount::Linear {
                reference,
                slope,
                intercept,
            } => {
                let number = variables.get(*reference)?.to_f64();
                let amount = number.map(|number| slope * number + intercept);
                let whole = amount.filter(|amount| amount.fract() == 0.0);
                whole.map(|amount| amount as i64).ok_or(Obstacle::Misfit)
            }
            Amount::Lookup(rows) => {
                for (condition, amount) in rows {
                    if condition.holds(variables)? {
                        return Ok(*amount);
                    }
                }
                Err(Obstacle::Misfit)
            }
        }
    }

    pub fn plus(mut self, extra: i64) -> Amount {
        match &mut self {
            Amount::Fixed(amount) => *amount = amount.saturating_add(extra),
            Amount::Linear { intercept, .. } => *intercept += extra as f64,
            Amount::Lookup(rows) => {
                for (_, amount) in rows {
                    *amount = amount.saturating_add(extra);
                }
            }
        }
        self
    }
}
