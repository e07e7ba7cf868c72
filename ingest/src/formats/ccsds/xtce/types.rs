//! Reads the parameter types that have a single value.

use std::sync::Arc;

use super::super::dictionary::{
    Encoding, Interval, Label, Meaning, Operator, Origin, Refusal, Scalar, Scale, TimeScale,
};
use super::Loader;
use super::index::Section;
use super::xml::{Element, Inherited};
use crate::model::time::SECOND;
use crate::model::{Time, TimeUnit, Value};
use crate::parse::parse_full_date;

/// The epochs that XTCE knows by name, as dates in UTC.
const EPOCHS: [(&str, &str); 5] = [
    ("TAI", "1958-01-01T00:00:00Z"),
    ("UNIX", "1970-01-01T00:00:00Z"),
    ("POSIX", "1970-01-01T00:00:00Z"),
    ("GPS", "1980-01-06T00:00:00Z"),
    ("J2000", "2000-01-01T11:58:55.816Z"),
];

impl<'a> Loader<'a> {
    /// Returns a refusal only if the type's size is not known.
    pub(super) fn scalar(&mut self, definition: Element<'a>) -> Result<Arc<Scalar>, Refusal> {
        if let Some(known) = self.scalars.get(&definition.id()) {
            return known.clone();
        }
        let scalar = self.read_scalar(definition).map(Arc::new);
        self.scalars.insert(definition.id(), scalar.clone());
        scalar
    }

    /// Returns the type of a parameter that is in no packet, and so needs no encoding.
    pub(super) fn constant_type(&mut self, definition: Element<'a>) -> Arc<Scalar> {
        self.scalar(definition).unwrap_or_else(|_| {
            let mut scalar = Scalar::unsigned(64);
            let read = self.with_bases(definition);
            scalar.refusal = read
                .and_then(|bases| self.read_meaning(&bases, &mut scalar))
                .err();
            Arc::new(scalar)
        })
    }

    pub(super) fn with_bases(&mut self, definition: Element<'a>) -> Result<Inherited<'a>, Refusal> {
        let mut types = vec![definition];
        while let Some(&last) = types
            .last()
            .filter(|last| last.attribute("baseType").is_some())
        {
            self.spend(last, 1, types.len())?;
            types.push(self.index.find(last, "baseType", Section::Types)?);
        }
        Ok(Inherited(types))
    }

    fn read_scalar(&mut self, definition: Element<'a>) -> Result<Scalar, Refusal> {
        let definition = self.with_bases(definition)?;
        let time_encoding = definition.descend(|tag| tag == "Encoding");
        let holder = time_encoding.as_ref().unwrap_or(&definition);
        let encoding = holder.descend(|tag| tag.ends_with("DataEncoding"));
        let encoding = encoding.ok_or_else(|| definition.own().lacks("IntegerDataEncoding"))?;
        let mut scalar = self.encoded_scalar(&encoding)?;
        if let Err(refusal) = self.read_value(&definition, &encoding, &mut scalar) {
            scalar.refusal.get_or_insert(refusal);
        }
        if self.with_alarms {
            scalar.alarms = self.alarm_groups(&definition, &scalar);
        }
        Ok(scalar)
    }

    fn read_value(
        &mut self,
        definition: &Inherited<'a>,
        encoding: &Inherited<'a>,
        scalar: &mut Scalar,
    ) -> Result<(), Refusal> {
        scalar.unit = unit(definition);
        self.read_meaning(definition, scalar)?;
        self.read_calibrators(encoding, scalar)?;
        let own = encoding.own();
        let is_binary = own.tag() == "BinaryDataEncoding";
        match (&scalar.meaning, &scalar.encoding) {
            (Meaning::Raw | Meaning::Boolean, _) if scalar.is_calibrated() => {
                return Err(
                    own.refusal("a calibrator is not supported for a type that is no number")
                );
            }
            // Dictionaries write padding and blobs as integers of any width.
            (Meaning::Number, Encoding::Binary) if !is_binary && !scalar.is_calibrated() => {
                scalar.meaning = Meaning::Raw;
            }
            (Meaning::Number | Meaning::Time(_), decoding)
                if is_binary || matches!(decoding, Encoding::Binary) =>
            {
                return Err(own.refusal(
                    "a number that is binary data, or has over 64 bits, is not supported",
                ));
            }
            _ => {}
        }

        let set = definition.child("ValidRangeSet");
        let ranges = set
            .into_iter()
            .flat_map(Element::children)
            .chain(definition.child("ValidRange"));
        for range in ranges {
            const FLAG: &str = "validRangeAppliesToCalibrated";
            let holders = [range, set.unwrap_or(range), definition.with(FLAG)];
            scalar.is_raw_range = holders.iter().any(|holder| !holder.flag(FLAG, true));
            scalar.valid_ranges.push(interval(range)?);
        }
        Ok(())
    }

    fn read_meaning(
        &mut self,
        definition: &Inherited<'a>,
        scalar: &mut Scalar,
    ) -> Result<(), Refusal> {
        match definition.own().tag() {
            "IntegerParameterType" | "FloatParameterType" => scalar.meaning = Meaning::Number,
            "StringParameterType" | "BinaryParameterType" => {}
            "EnumeratedParameterType" => {
                let is_text = matches!(scalar.encoding, Encoding::Text(_));
                for item in definition
                    .child("EnumerationList")
                    .into_iter()
                    .flat_map(Element::children)
                {
                    self.spend(item, 1, 0)?;
                    scalar.labels.push(label(item, is_text)?);
                }
            }
            "BooleanParameterType" => {
                scalar.meaning = Meaning::Boolean;
                let label = |number, attribute, default| Label {
                    first: Value::Number(number),
                    last: Value::Number(number),
                    text: definition.attribute(attribute).unwrap_or(default).into(),
                };
                scalar.labels = vec![
                    label(0.0, "zeroStringValue", "False"),
                    label(1.0, "oneStringValue", "True"),
                ];
            }
            "AbsoluteTimeParameterType" | "RelativeTimeParameterType" => {
                scalar.meaning = Meaning::Time(self.time_scale(definition)?);
                scalar.unit = Some("s".to_owned());
            }
            _ => return Err(definition.own().unsupported()),
        }
        Ok(())
    }

    fn time_scale(&mut self, definition: &Inherited<'a>) -> Result<TimeScale, Refusal> {
        let encoding = definition.child("Encoding").unwrap_or(definition.own());
        let (unit, divisor) = match encoding.attribute("units").unwrap_or("seconds") {
            "picoSeconds" | "picoseconds" => (1, 1000.0),
            name => match name.parse::<TimeUnit>() {
                Ok(unit) => (unit.nanoseconds(), 1.0),
                Err(_) => return Err(encoding.bad_value("units")),
            },
        };
        let scale = encoding.parsed::<f64>("scale")?.unwrap_or(1.0) / divisor;
        let offset = encoding.parsed::<f64>("offset")?.unwrap_or(0.0) / divisor;
        let unit_seconds = unit as f64 / SECOND as f64;
        let is_absolute = definition.own().tag() == "AbsoluteTimeParameterType";
        Ok(TimeScale {
            seconds_per_count: scale * unit_seconds,
            offset_seconds: offset * unit_seconds,
            count: Scale::new(unit, scale).ok_or_else(|| encoding.bad_value("scale"))?,
            offset: Scale::new(unit, 1.0)
                .and_then(|unit| unit.apply(&Value::Number(offset)))
                .ok_or_else(|| encoding.bad_value("offset"))?,
            origin: is_absolute.then(|| self.origin(definition)).transpose()?,
        })
    }

    fn origin(&mut self, definition: &Inherited<'a>) -> Result<Origin, Refusal> {
        let reference = definition.child("ReferenceTime");
        if let Some(other) = reference.and_then(|reference| reference.child("OffsetFrom")) {
            return Ok(Origin::Variable(self.reference(other)?.variable));
        }
        match reference.and_then(|reference| reference.child("Epoch")) {
            Some(element) => epoch(element.text())
                .map(Origin::Epoch)
                .ok_or_else(|| element.bad_text()),
            None => Ok(Origin::Epoch(0)),
        }
    }
}

fn epoch(text: &str) -> Option<Time> {
    let named = EPOCHS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text));
    let date = named.map_or(text, |(_, date)| date);
    parse_full_date(date).or_else(|| parse_full_date(date.strip_suffix('Z')?))
}

fn label(item: Element, is_text: bool) -> Result<Label, Refusal> {
    let first = if is_text {
        Value::Text(item.required("value")?.into())
    } else {
        item.number("value")?.ok_or_else(|| item.lacks("value"))?
    };
    Ok(Label {
        last: item.number("maxValue")?.unwrap_or_else(|| first.clone()),
        first,
        text: item.required("label")?.into(),
    })
}

pub(super) fn interval(range: Element) -> Result<Interval, Refusal> {
    let mut bounds = Vec::new();
    for (attribute, operator) in [
        ("minInclusive", Operator::GreaterOrEqual),
        ("minExclusive", Operator::Greater),
        ("maxInclusive", Operator::LessOrEqual),
        ("maxExclusive", Operator::Less),
    ] {
        bounds.extend(range.number(attribute)?.map(|bound| (operator, bound)));
    }
    Ok(Interval(bounds))
}

/// Returns the unit of the calibrated value, with its parts joined as in `m/s^2`.
fn unit(definition: &Inherited) -> Option<String> {
    let mut sets = definition
        .0
        .iter()
        .filter_map(|element| element.child("UnitSet"));
    let parts = sets.find(|set| set.child("Unit").is_some())?.children();
    let is_calibrated =
        |part: &Element| matches!(part.attribute("form"), None | Some("calibrated"));
    let mut unit = String::new();
    for part in parts
        .filter(is_calibrated)
        .filter(|part| !part.text().is_empty())
    {
        let power = part.parsed::<f64>("power").ok().flatten().unwrap_or(1.0);
        unit += match (unit.is_empty(), power < 0.0) {
            (true, false) => "",
            (true, true) => "1/",
            (false, false) => "*",
            (false, true) => "/",
        };
        // A unit with a factor is spelt out, so that it cannot pass for the plain one.
        if let Some(factor) = part
            .attribute("factor")
            .filter(|factor| factor.parse() != Ok(1.0_f64))
        {
            unit += &format!("{factor} x ");
        }
        unit += part.text();
        if power.abs() != 1.0 {
            unit += &format!("^{}", power.abs());
        }
    }
    (!unit.is_empty()).then_some(unit)
}
