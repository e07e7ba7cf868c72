//! The rules that turn raw values into physical ones, and into labels.

use std::rc::Rc;

use compact_str::CompactString;

use super::formula::Formula;
use crate::model::Value;
use crate::model::error::excerpt;

pub(super) enum Conversion {
    Identity,
    Linear {
        factor: f64,
        offset: f64,
    },
    /// The coefficients of a quadratic over a quadratic, each from the highest power down.
    Rational([f64; 6]),
    Formula(Formula),
    /// MDF 3's polynomial, with its parameters P1 to P6.
    Polynomial([f64; 6]),
    /// MDF 3's exponential or logarithmic function, with its parameters P1 to P7.
    Transcendental(fn(f64) -> f64, [f64; 7]),
    /// At least one point, in the order of their raw values.
    Table {
        points: Vec<Point>,
        interpolates: bool,
    },
    Cases(Cases),
    /// A label that is made of the labels of several groups of bits.
    BitFields(Vec<BitField>),
    /// A table that is looked up by text. Without a default, other texts stay as they are.
    FromText {
        entries: foldhash::HashMap<CompactString, Value>,
        default: Option<Value>,
    },
    /// One that cannot be applied, with the reason as the end of a sentence about its channel.
    Refused(String),
}

pub(super) struct Point {
    pub raw: f64,
    pub physical: f64,
}

/// A choice by the range that the raw value is in.
pub(super) struct Cases {
    /// The cases, in the order of their lower ends.
    cases: Vec<Case>,
    default: Outcome,
    /// Whether no two ranges overlap, so that a binary search finds the only one.
    are_disjoint: bool,
    has_labels: bool,
    /// Whether some raw values stand for other numbers. A labelled value, such as a code for a
    /// broken sensor, is then not on the scale of the rest.
    is_scaled: bool,
}

pub(super) struct Case {
    pub lower: f64,
    pub upper: f64,
    pub outcome: Outcome,
}

pub(super) enum Outcome {
    Number(f64),
    Label(CompactString),
    Nested(Rc<Conversion>),
}

pub(super) struct BitField {
    pub mask: u64,
    pub name: String,
    pub outcome: Outcome,
}

impl Conversion {
    pub fn linear(factor: f64, offset: f64) -> Conversion {
        if factor == 1.0 && offset == 0.0 {
            return Conversion::Identity;
        }
        Conversion::Linear { factor, offset }
    }

    pub fn rational(coefficients: [f64; 6]) -> Conversion {
        match coefficients {
            [0.0, factor, offset, 0.0, 0.0, 1.0] => Conversion::linear(factor, offset),
            _ => Conversion::Rational(coefficients),
        }
    }

    pub fn formula(text: &str) -> Conversion {
        match Formula::parse(text) {
            Some(Formula::Variable) => Conversion::Identity,
            Some(formula) => Conversion::Formula(formula),
            None => Conversion::Refused(format!(
                "has the formula {}, which is not understood",
                excerpt(text.as_bytes())
            )),
        }
    }

    /// Takes raw and physical values in turn.
    pub fn table(values: &[f64], interpolates: bool) -> Conversion {
        let pairs = values.as_chunks().0.iter();
        let mut points: Vec<_> = pairs
            .map(|&[raw, physical]| Point { raw, physical })
            .collect();
        if points.is_empty() {
            return Conversion::incomplete();
        }
        points.sort_by(|one, other| one.raw.total_cmp(&other.raw));
        Conversion::Table {
            points,
            interpolates,
        }
    }

    pub fn cases(mut cases: Vec<Case>, default: Outcome) -> Conversion {
        cases.sort_by(|one, other| one.lower.total_cmp(&other.lower));
        let outcomes = || cases.iter().map(|case| &case.outcome).chain([&default]);
        if let Some(reason) = outcomes().find_map(Outcome::refusal) {
            return Conversion::Refused(reason.to_owned());
        }
        let has_labels = outcomes().any(Outcome::has_labels);
        let is_scaled = outcomes().any(Outcome::is_scaled);
        Conversion::Cases(Cases {
            are_disjoint: cases.windows(2).all(|pair| pair[0].upper < pair[1].lower),
            has_labels,
            is_scaled,
            cases,
            default,
        })
    }

    pub fn bit_fields(fields: Vec<BitField>) -> Conversion {
        if fields.len() > u64::BITS as usize {
            return Conversion::Refused("has more than 64 bit fields".to_owned());
        }
        let refusal = fields.iter().find_map(|field| match &field.outcome {
            Outcome::Nested(nested) if matches!(**nested, Conversion::BitFields(_)) => {
                Some("has bit fields within bit fields")
            }
            outcome => outcome.refusal(),
        });
        match refusal {
            Some(reason) => Conversion::Refused(reason.to_owned()),
            None => Conversion::BitFields(fields),
        }
    }

    pub fn incomplete() -> Conversion {
        Conversion::Refused("has a conversion that lacks some of its parameters".to_owned())
    }

    pub fn of_unknown_type(code: u16) -> Conversion {
        Conversion::Refused(format!("has a conversion of the unknown type {code}"))
    }

    /// Returns why it cannot be applied to a number, or else to a text, if it cannot.
    pub fn refusal(&self, is_of_number: bool) -> Option<&str> {
        match self {
            Conversion::Refused(reason) => Some(reason),
            Conversion::FromText { .. } if is_of_number => {
                Some("is a number, but has a conversion for texts")
            }
            Conversion::Identity | Conversion::FromText { .. } => None,
            _ => (!is_of_number).then_some("is not a number, but has a conversion for numbers"),
        }
    }

    pub fn has_labels(&self) -> bool {
        match self {
            Conversion::Cases(cases) => cases.has_labels,
            other => matches!(other, Conversion::BitFields(_)),
        }
    }

    /// Returns false if every number stays as it is.
    pub fn is_scaled(&self) -> bool {
        match self {
            Conversion::Identity | Conversion::BitFields(_) => false,
            Conversion::Cases(cases) => cases.is_scaled,
            _ => true,
        }
    }

    /// Returns all the labels that it can give, with the empty one, if they are a plain list.
    pub fn levels(&self) -> Option<Vec<String>> {
        let Conversion::Cases(Cases { cases, default, .. }) = self else {
            return None;
        };
        let mut levels = indexmap::IndexSet::new();
        for outcome in cases.iter().map(|case| &case.outcome).chain([default]) {
            match outcome {
                Outcome::Label(label) => drop(levels.insert(label.as_str())),
                _ if outcome.has_labels() => return None,
                _ => {}
            }
        }
        levels.insert("");
        Some(levels.into_iter().map(str::to_owned).collect())
    }

    /// Replaces raw values by physical ones.
    pub fn apply(&self, numbers: &mut [f64], is_integer: bool) {
        if let Conversion::Linear { factor, offset } = *self {
            numbers.iter_mut().for_each(|x| *x = *x * factor + offset);
        } else if self.is_scaled() {
            (numbers.iter_mut()).for_each(|x| *x = self.number(*x, is_integer));
        }
    }

    /// Returns the physical value. A range includes its upper end only for a channel of integers.
    pub fn number(&self, x: f64, is_integer: bool) -> f64 {
        match self {
            _ if x.is_nan() => x,
            Conversion::Identity | Conversion::BitFields(_) => x,
            Conversion::Linear { factor, offset } => x * factor + offset,
            Conversion::Rational([p1, p2, p3, p4, p5, p6]) => {
                ((p1 * x + p2) * x + p3) / ((p4 * x + p5) * x + p6)
            }
            Conversion::Formula(formula) => formula.at(x),
            Conversion::Polynomial([p1, p2, p3, p4, p5, p6]) => {
                let shifted = x - p5 - p6;
                (p2 - p4 * shifted) / (p3 * shifted - p1)
            }
            Conversion::Transcendental(function, [p1, p2, p3, 0.0, _, p6, p7]) => {
                function(((x - p7) * p6 - p3) / p1) / p2
            }
            Conversion::Transcendental(function, [_, _, p3, p4, p5, p6, p7]) => {
                function((p3 / (x - p7) - p6) / p4) / p5
            }
            Conversion::Table {
                points,
                interpolates,
            } => look_up(points, x, *interpolates),
            Conversion::Cases(cases) if !cases.is_scaled => x,
            Conversion::Cases(cases) => match cases.outcome(x, is_integer) {
                Outcome::Number(number) => *number,
                Outcome::Label(_) => Value::UNKNOWN_NUMBER,
                Outcome::Nested(nested) => nested.number(x, is_integer),
            },
            Conversion::FromText { .. } | Conversion::Refused(_) => Value::UNKNOWN_NUMBER,
        }
    }

    /// Returns the label of a raw value, which is given both as a number and as its bits.
    pub fn label(&self, x: f64, bits: u64, is_integer: bool) -> CompactString {
        let fields = match self {
            Conversion::Cases(cases) => {
                return cases.outcome(x, is_integer).label(x, bits, is_integer);
            }
            Conversion::BitFields(fields) => fields,
            _ => return CompactString::default(),
        };
        let mut joined = CompactString::default();
        for field in fields {
            let bits = bits & field.mask;
            let label = field.outcome.label(bits as f64, bits, true);
            if label.is_empty() {
                continue;
            }
            if !joined.is_empty() {
                joined.push('|');
            }
            if !field.name.is_empty() {
                joined.push_str(&field.name);
                joined.push('=');
            }
            joined.push_str(&label);
        }
        joined
    }

    /// Returns what a text stands for.
    pub fn translate(&self, text: CompactString) -> Value {
        if let Conversion::FromText { entries, default } = self
            && let Some(value) = entries.get(&text).or(default.as_ref())
        {
            return value.clone();
        }
        Value::Text(text)
    }
}

/// Returns a table's value at `x`. Without interpolation it is that of the nearest point, or of the
/// lower of two.
fn look_up(points: &[Point], x: f64, interpolates: bool) -> f64 {
    let next = points.partition_point(|point| point.raw <= x);
    let below = &points[next.saturating_sub(1)];
    match points.get(next).filter(|_| next > 0) {
        Some(above) if interpolates => {
            let slope = (above.physical - below.physical) / (above.raw - below.raw);
            below.physical + slope * (x - below.raw)
        }
        Some(above) if above.raw - x < x - below.raw => above.physical,
        _ => below.physical,
    }
}

impl Cases {
    fn outcome(&self, x: f64, is_integer: bool) -> &Outcome {
        let started = &self.cases[..self.cases.partition_point(|case| case.lower <= x)];
        let holds = |case: &&Case| {
            x < case.upper || (x == case.upper && (is_integer || case.lower == case.upper))
        };
        let found = if self.are_disjoint {
            started.last().filter(holds)
        } else {
            started.iter().find(holds)
        };
        found.map_or(&self.default, |case| &case.outcome)
    }
}

impl Outcome {
    fn refusal(&self) -> Option<&str> {
        match self {
            Outcome::Nested(nested) => nested.refusal(true),
            _ => None,
        }
    }

    fn has_labels(&self) -> bool {
        match self {
            Outcome::Number(_) => false,
            Outcome::Label(label) => !label.is_empty(),
            Outcome::Nested(nested) => nested.has_labels(),
        }
    }

    fn is_scaled(&self) -> bool {
        match self {
            Outcome::Number(_) => true,
            Outcome::Label(_) => false,
            Outcome::Nested(nested) => nested.is_scaled(),
        }
    }

    fn label(&self, x: f64, bits: u64, is_integer: bool) -> CompactString {
        match self {
            Outcome::Number(_) => CompactString::default(),
            Outcome::Label(label) => label.clone(),
            Outcome::Nested(nested) => nested.label(x, bits, is_integer),
        }
    }
}
