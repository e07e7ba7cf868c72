//! Functions of one value that read text, or that carry data of their own: a pattern, or a table to
//! interpolate in.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use invigil_ingest::{Value, parse_hexadecimal, parse_spelt_number};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::values::arithmetic::{TypeClash, number};

/// A function of one value that is not plain arithmetic.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Mapping {
    /// Gives 1 if the text matches the pattern, and 0 if not.
    Matches(#[serde(with = "serde_regex")] Regex),
    /// Gives what the pattern's first group matches, or the whole match if it has no group.
    Extract(#[serde(with = "serde_regex")] Regex),
    /// Interpolates linearly between two or more finite points, in rising order of `x`.
    Curve(Arc<[(f64, f64)]>),
    /// Parses text as a number, which may be followed by this suffix.
    Number(Arc<str>),
    /// Parses text as a hexadecimal number.
    Hexadecimal,
}

impl Mapping {
    pub fn of(&self, operand: &Value) -> Result<Value, TypeClash> {
        match (self, operand) {
            _ if operand.is_unknown() => Ok(Value::UNKNOWN),
            (Mapping::Matches(regex), Value::Text(text)) => {
                Ok(Value::Number(f64::from(regex.is_match(text))))
            }
            (Mapping::Extract(regex), Value::Text(text)) => {
                let group = usize::from(regex.captures_len() > 1);
                let found = regex.captures(text).and_then(|groups| groups.get(group));
                Ok(found.map_or(Value::UNKNOWN, |found| Value::Text(found.as_str().into())))
            }
            (Mapping::Number(suffix), Value::Text(text)) => {
                let text = text.trim();
                let digits = text.strip_suffix(&**suffix).unwrap_or(text).trim_end();
                Ok(parse_spelt_number(digits.as_bytes()).unwrap_or(Value::UNKNOWN))
            }
            (Mapping::Number(_), other) => Ok(other.clone()),
            (Mapping::Hexadecimal, Value::Text(text)) => {
                Ok(parse_hexadecimal(text.trim().as_bytes()).unwrap_or(Value::UNKNOWN))
            }
            // A number is no use to `hex`, as its digits may have been read as decimal ones
            // already.
            (Mapping::Matches(_) | Mapping::Extract(_) | Mapping::Hexadecimal, other) => {
                Err(TypeClash::AsText(other.clone()))
            }
            (Mapping::Curve(points), _) => Ok(Value::Number(interpolate(points, number(operand)?))),
        }
    }
}

/// Interpolates linearly. The result is NaN outside the table, which says nothing of what lies
/// there.
fn interpolate(points: &[(f64, f64)], at: f64) -> f64 {
    let above = points.partition_point(|&(x, _)| x < at);
    match (
        above.checked_sub(1).map(|below| points[below]),
        points.get(above),
    ) {
        (_, Some(&(x, y))) if x == at => y,
        (Some((x0, y0)), Some(&(x1, y1))) => y0 + (y1 - y0) * (at - x0) / (x1 - x0),
        _ => f64::NAN,
    }
}

impl PartialEq for Mapping {
    fn eq(&self, other: &Mapping) -> bool {
        match (self, other) {
            (Mapping::Matches(ours), Mapping::Matches(theirs))
            | (Mapping::Extract(ours), Mapping::Extract(theirs)) => {
                ours.as_str() == theirs.as_str()
            }
            (Mapping::Curve(ours), Mapping::Curve(theirs)) => ours == theirs,
            (Mapping::Number(ours), Mapping::Number(theirs)) => ours == theirs,
            (Mapping::Hexadecimal, Mapping::Hexadecimal) => true,
            _ => false,
        }
    }
}

impl Eq for Mapping {}

impl Hash for Mapping {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Mapping::Matches(regex) | Mapping::Extract(regex) => regex.as_str().hash(hasher),
            Mapping::Curve(points) => points.len().hash(hasher),
            Mapping::Number(_) | Mapping::Hexadecimal => std::mem::discriminant(self).hash(hasher),
        }
    }
}
