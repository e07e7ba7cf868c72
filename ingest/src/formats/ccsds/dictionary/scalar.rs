//! The types of single values: how each is encoded, and what it means.

use std::cmp::Ordering;

use compact_str::CompactString;

use super::super::alarms::AlarmGroup;
use super::{
    Amount, ByteOrder, Calibrator, Condition, Encoding, NumberEncoding, NumberFormat, Operator,
    Refusal, VariableId, Variables,
};
use crate::model::{Time, Value};
use crate::parse::parse_number;

pub(in super::super) struct Scalar {
    pub encoding: Encoding,
    pub size: Size,
    pub meaning: Meaning,
    /// The calibrators that apply before the default one. The first whose context holds is used.
    pub contexts: Vec<ContextCalibrator>,
    pub calibrator: Option<Calibrator>,
    pub labels: Vec<Label>,
    pub unit: Option<String>,
    /// The value is valid in any of these, or everywhere if there are none.
    pub valid_ranges: Vec<Interval>,
    pub is_raw_range: bool,
    /// Why its values cannot be read, though its size is known.
    pub refusal: Option<Refusal>,
    pub alarms: Vec<AlarmGroup>,
}

pub(in super::super) enum Size {
    Fixed(usize),
    Dynamic(Amount),
    /// A text that shows its own end, within this many bits.
    Delimited(usize),
}

pub(in super::super) enum Meaning {
    /// A number, which may be encoded as text.
    Number,
    Boolean,
    Time(TimeScale),
    /// A text, binary data or an enumeration, whose value is the raw one.
    Raw,
}

pub(in super::super) struct ContextCalibrator {
    pub context: Condition,
    pub calibrator: Calibrator,
}

pub(in super::super) struct Label {
    pub first: Value,
    pub last: Value,
    pub text: CompactString,
}

/// The values that meet each of up to two bounds.
pub(in super::super) struct Interval(pub Vec<(Operator, Value)>);

/// How the count in a time field becomes a time.
pub(in super::super) struct TimeScale {
    pub seconds_per_count: f64,
    pub offset_seconds: f64,
    pub count: Scale,
    pub offset: Time,
    /// `None` for a duration.
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy)]
pub(in super::super) enum Origin {
    Epoch(Time),
    Variable(VariableId),
}

/// The nanoseconds in one count, as a fraction, so that whole counts convert exactly.
#[derive(Clone, Copy)]
pub(in super::super) struct Scale {
    numerator: i64,
    denominator: i64,
}

impl Scalar {
    pub fn new(encoding: Encoding, size: Size) -> Scalar {
        Scalar {
            encoding,
            size,
            meaning: Meaning::Raw,
            contexts: Vec::new(),
            calibrator: None,
            labels: Vec::new(),
            unit: None,
            valid_ranges: Vec::new(),
            is_raw_range: false,
            refusal: None,
            alarms: Vec::new(),
        }
    }

    /// Returns the type of a plain number of 1 to 64 bits.
    pub fn unsigned(width: u32) -> Scalar {
        let number = NumberEncoding {
            format: NumberFormat::Unsigned,
            width,
            order: ByteOrder::Big,
        };
        Scalar::new(Encoding::Number(number), Size::Fixed(width as usize))
    }

    pub fn is_calibrated(&self) -> bool {
        self.calibrator.is_some() || !self.contexts.is_empty()
    }

    /// Returns true if its value is always its raw value.
    #[inline]
    pub fn is_verbatim(&self) -> bool {
        match self.meaning {
            Meaning::Raw => true,
            Meaning::Number => {
                matches!(self.encoding, Encoding::Number(_)) && !self.is_calibrated()
            }
            Meaning::Boolean | Meaning::Time(_) => false,
        }
    }

    /// Returns true if a value is just a float in the packet, or the default calibration of one.
    pub fn is_plain_float(&self) -> bool {
        matches!(&self.encoding, Encoding::Number(number) if number.fits_float())
            && matches!(self.meaning, Meaning::Number | Meaning::Raw)
            && self.contexts.is_empty()
            && self.valid_ranges.is_empty()
            && self.refusal.is_none()
    }

    pub fn reads_variables(&self) -> bool {
        !self.contexts.is_empty()
            || self
                .calibrator
                .as_ref()
                .is_some_and(Calibrator::reads_variables)
    }

    pub fn origin(&self) -> Option<Origin> {
        match &self.meaning {
            Meaning::Time(scale) => scale.origin,
            _ => None,
        }
    }

    /// Returns the raw value. `size` counts only for a type whose size is not fixed.
    #[inline]
    pub fn read(&self, packet: &[u8], start: usize, size: usize) -> Option<Value> {
        match self.size {
            _ if self.refusal.is_some() => None,
            Size::Fixed(size) => self.encoding.read(packet, start, size),
            _ => self.encoding.read(packet, start, size),
        }
    }

    /// Reads the value of a [plain float](Self::is_plain_float).
    #[inline]
    pub fn read_float(&self, packet: &[u8], start: usize, variables: &Variables) -> Option<f64> {
        let Encoding::Number(number) = &self.encoding else {
            return None;
        };
        let raw = number.read_float(packet, start)?;
        match &self.calibrator {
            Some(calibrator) => calibrator.apply(raw, variables),
            None => Some(raw),
        }
    }

    /// Returns the physical value, or `None` if the raw value has none.
    #[inline]
    pub fn convert(&self, raw: &Value, variables: &Variables) -> Option<Value> {
        match &self.meaning {
            Meaning::Raw => Some(raw.clone()),
            Meaning::Number => self.calibrate(raw, variables),
            Meaning::Boolean => match raw {
                Value::Text(text) => self.value_of(text),
                _ => Some(Value::Number(f64::from(raw.to_f64()? != 0.0))),
            },
            Meaning::Time(scale) => {
                let count = self.calibrate(raw, variables)?.to_f64()?;
                Some(Value::Number(
                    scale.seconds_per_count * count + scale.offset_seconds,
                ))
            }
        }
    }

    #[inline]
    fn calibrate(&self, raw: &Value, variables: &Variables) -> Option<Value> {
        let number = match raw {
            Value::Text(text) => parse_number(text.trim().as_bytes())?,
            _ => raw.clone(),
        };
        let mut calibrator = self.calibrator.as_ref();
        for candidate in &self.contexts {
            if candidate.context.holds(variables).ok()? {
                calibrator = Some(&candidate.calibrator);
                break;
            }
        }
        match calibrator {
            Some(calibrator) => calibrator
                .apply(number.to_f64()?, variables)
                .map(Value::Number),
            None => Some(number),
        }
    }

    /// Returns the nanoseconds that a value of a time type stands for, from 1970 if it has an epoch.
    pub fn instant(&self, raw: &Value, variables: &Variables) -> Option<Time> {
        let Meaning::Time(scale) = &self.meaning else {
            return None;
        };
        let origin = match scale.origin {
            None => 0,
            Some(Origin::Epoch(epoch)) => epoch,
            Some(Origin::Variable(variable)) => variables.instant(variable)?,
        };
        let elapsed = scale.count.apply(&self.calibrate(raw, variables)?)?;
        elapsed.checked_add(scale.offset)?.checked_add(origin)
    }

    #[inline]
    pub fn is_in_valid_range(&self, raw: &Value, value: &Value) -> bool {
        let tested = if self.is_raw_range { raw } else { value };
        self.valid_ranges.is_empty() || self.valid_ranges.iter().any(|range| range.contains(tested))
    }

    /// Returns the label of a value, which is empty if it has none.
    pub fn label_of(&self, value: &Value) -> &str {
        let has_value = |label: &&Label| {
            value.order(&label.first).is_some_and(Ordering::is_ge)
                && value.order(&label.last).is_some_and(Ordering::is_le)
        };
        self.labels
            .iter()
            .find(has_value)
            .map_or("", |label| &label.text)
    }

    /// Returns the first value that has this label. A boolean's may be written in any case, and also
    /// as `true` or `false`.
    #[inline]
    fn labelled(&self, text: &str) -> Option<&Value> {
        let exact = self.labels.iter().find(|label| label.text == text);
        let loose = || {
            let mut spellings = self.labels.iter().zip(["false", "true"]);
            let (label, _) = spellings.find(|(label, word)| {
                text.eq_ignore_ascii_case(&label.text) || text.eq_ignore_ascii_case(word)
            })?;
            matches!(self.meaning, Meaning::Boolean).then_some(label)
        };
        exact.or_else(loose).map(|label| &label.first)
    }

    #[inline]
    pub fn has_label(&self, text: &str) -> bool {
        self.labelled(text).is_some()
    }

    /// Returns the value that the dictionary writes as this label, number or text.
    pub fn value_of(&self, text: &str) -> Option<Value> {
        match (self.labelled(text), &self.meaning, &self.encoding) {
            (Some(value), ..) => Some(value.clone()),
            (None, Meaning::Raw, Encoding::Text(_)) => Some(Value::Text(text.into())),
            _ => crate::parse::parse_spelt_number(text.trim().as_bytes()),
        }
    }

    /// Compares a value with a label, which several values may share.
    pub fn order_by_label(&self, value: &Value, label: &str) -> Option<Ordering> {
        if self.label_of(value) == label {
            return Some(Ordering::Equal);
        }
        value.order(self.labelled(label)?)
    }
}

impl Interval {
    fn contains(&self, value: &Value) -> bool {
        let mut bounds = self.0.iter();
        bounds.all(|(operator, bound)| {
            value
                .order(bound)
                .is_some_and(|order| operator.accepts(order))
        })
    }
}

impl Scale {
    /// Returns the scale of counts that are `factor` units each, or `None` if it is out of reach.
    pub fn new(unit: Time, factor: f64) -> Option<Scale> {
        // A decimal such as 0.001, or 1/65536 written out, is only near the fraction that it means.
        let whole = |number: f64| {
            let is_whole = (number - number.round()).abs() <= number.abs() * 1e-12;
            (is_whole && number.abs() < 9e18).then(|| number.round() as i64)
        };
        let nanoseconds = unit as f64 * factor;
        if let Some(numerator) = whole(nanoseconds) {
            return Some(Scale {
                numerator,
                denominator: 1,
            });
        }
        if let Some(denominator @ 1..) = whole(factor.recip()) {
            return Some(Scale {
                numerator: unit,
                denominator,
            });
        }
        let denominator = 1_i64 << (60.0 - nanoseconds.abs().log2()).clamp(0.0, 62.0) as u32;
        let numerator = whole((nanoseconds * denominator as f64).round())?;
        Some(Scale {
            numerator,
            denominator,
        })
    }

    /// Returns the nanoseconds in that many counts, or `None` if there is no such time.
    #[inline]
    pub fn apply(self, count: &Value) -> Option<Time> {
        let (whole, fraction) = match *count {
            Value::Number(number) if number.abs() <= Value::EXACT_LIMIT => {
                let whole = number as i64;
                (i128::from(whole), number - whole as f64)
            }
            _ => (count.to_integer()?, 0.0),
        };
        let product = whole * i128::from(self.numerator);
        let nanoseconds = match i128::from(self.denominator) {
            1 => product,
            denominator => (product + denominator / 2).div_euclid(denominator),
        };
        let nanoseconds = Time::try_from(nanoseconds).ok()?;
        if fraction == 0.0 {
            return Some(nanoseconds);
        }
        let rest = fraction * self.numerator as f64 / self.denominator as f64;
        nanoseconds.checked_add(rest.round() as Time)
    }
}
