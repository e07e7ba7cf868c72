//! The tests' own form of arrays, and of the comprehensions over them.
//!
//! A sample of an array travels as one number, so that it holds, ties and is lost just as any other
//! sample does. That number is a 1, and then a digit for each element.

use serde::{Deserialize, Serialize};

use super::ast::{Condition, Number};

/// The signal that is an array.
pub const ARRAY_SIGNAL: &str = "v";
/// The field of events that is an array.
pub const ARRAY_FIELD: &str = "u";

/// One element, as its digit. Any but [`Element::NAN`] and [`Element::MISSING`] stands for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Element(pub u8);

/// How a log writes its arrays.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Layout {
    /// As `"v": [1, null]`.
    List,
    /// As `"v": [{"z": 1}, {}]`.
    Objects,
    /// As `"v[0]": 1, "v.length": 2`.
    ColumnsWithLength,
    /// As `"v[0]": 1`, so that only earlier records show how many elements are missing.
    Columns,
}

/// `[item for variable in array if filter]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static, T: Deserialize<'de>"))]
pub struct Comprehension<T> {
    pub item: T,
    /// The index of the loop's variable in [`VARIABLES`].
    pub depth: usize,
    pub array: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Condition>,
}

/// The variables of an outer and an inner loop.
pub const VARIABLES: [&str; 2] = ["e", "f"];

impl Element {
    pub const NAN: Element = Element(8);
    pub const MISSING: Element = Element(9);

    /// Returns the value that the log has, which may be NaN.
    pub fn logged(self) -> Option<f64> {
        match self {
            Element::MISSING => None,
            Element::NAN => Some(f64::NAN),
            Element(digit) => Some(digit.into()),
        }
    }
}

pub fn is_array(name: &str) -> bool {
    [ARRAY_SIGNAL, ARRAY_FIELD].contains(&name)
}

pub fn pack(elements: &[Element]) -> f64 {
    let append = |sample, element: &Element| sample * 10.0 + f64::from(element.0);
    elements.iter().fold(1.0, append)
}

/// Returns the elements of a sample, or `None` if it is unknown.
pub fn unpack(sample: f64) -> Option<Vec<Element>> {
    let digits = sample.to_string().into_bytes().into_iter().skip(1);
    (!sample.is_nan()).then(|| digits.map(|digit| Element(digit - b'0')).collect())
}
