//! A channel's chain of `NI_Scale` properties, which turns stored values into measurements.
//!
//! Each scale names its input: the stored values, a DAQmx scaler, or another scale. The last scale
//! gives the channel's values.

mod its90;
mod sensors;
mod thermocouple;

use std::rc::Rc;

use sensors::{Rtd, Strain, Thermistor};
use thermocouple::Thermocouple;

use super::properties::Properties;

/// The most scales that one channel's values may pass through.
const MAX_SCALES: usize = 64;
const MAX_COEFFICIENTS: usize = 64;
const MAX_TABLE_POINTS: usize = 100_000;
/// The input that stands for the stored values.
const STORED_VALUES: u32 = u32::MAX;

#[derive(Clone)]
pub(super) enum Scale {
    /// One of the channel's streams, by its position.
    Stream(usize),
    Function(Rc<Function>, Box<Scale>),
    Sum(Box<[Scale; 2]>),
    /// The first less the second.
    Difference(Box<[Scale; 2]>),
}

/// A scale that has one input.
pub(super) enum Function {
    Linear {
        slope: f64,
        intercept: f64,
    },
    /// The coefficients, from the constant one.
    Polynomial(Vec<f64>),
    /// Points whose inputs rise.
    Table {
        inputs: Vec<f64>,
        outputs: Vec<f64>,
    },
    Rtd(Rtd),
    Thermistor(Thermistor),
    Thermocouple(Thermocouple),
    Strain(Strain),
}

/// The properties of one scale, whose names start alike.
struct Settings<'a> {
    properties: &'a Properties,
    prefix: String,
}

struct Parser<'a> {
    properties: &'a Properties,
    /// The scaler of each of the channel's streams.
    scalers: &'a [Option<u32>],
    scales_left: usize,
}

impl Scale {
    /// Returns the scale that these properties describe, if any. The error says what is wrong with it.
    pub fn parse(
        properties: &Properties,
        scalers: &[Option<u32>],
    ) -> Result<Option<Scale>, String> {
        let number_in = |name: &str| {
            let number = name
                .strip_prefix("NI_Scale[")?
                .strip_suffix("]_Scale_Type")?;
            number.parse().ok()
        };
        let last = match properties.number("NI_Number_Of_Scales") {
            Some(count) => (count as u32).checked_sub(1),
            None => properties.names().filter_map(number_in).max(),
        };
        let mut parser = Parser {
            properties,
            scalers,
            scales_left: MAX_SCALES,
        };
        last.map(|last| parser.scale(last)).transpose()
    }

    /// Computes the values from those of the channel's streams, which are equally many.
    pub fn apply(&self, streams: &[Vec<f64>]) -> Vec<f64> {
        let combine = |[left, right]: &[Scale; 2], sign: f64| {
            let mut values = left.apply(streams);
            for (value, other) in values.iter_mut().zip(right.apply(streams)) {
                *value += sign * other;
            }
            values
        };
        match self {
            Scale::Stream(index) => streams[*index].clone(),
            Scale::Function(function, input) => {
                let mut values = input.apply(streams);
                function.apply(&mut values);
                values
            }
            Scale::Sum(operands) => combine(operands, 1.0),
            Scale::Difference(operands) => combine(operands, -1.0),
        }
    }
}

impl Parser<'_> {
    fn scale(&mut self, number: u32) -> Result<Scale, String> {
        self.scales_left = (self.scales_left.checked_sub(1))
            .ok_or_else(|| format!("its scales form a loop, or are more than {MAX_SCALES}"))?;
        let Some(kind) = self
            .properties
            .text(&format!("NI_Scale[{number}]_Scale_Type"))
        else {
            return self.stream(number);
        };
        let settings = Settings {
            properties: self.properties,
            prefix: format!("NI_Scale[{number}]_{kind}_"),
        };
        let function = match kind {
            "Linear" => Function::Linear {
                slope: settings.number("Slope")?,
                intercept: settings.number("Y_Intercept")?,
            },
            "Polynomial" => {
                let count = settings.optional("Coefficients_Size").unwrap_or(4.0);
                Function::Polynomial(settings.list("Coefficients", count, MAX_COEFFICIENTS)?)
            }
            "Table" => table(&settings)?,
            "RTD" => Function::Rtd(Rtd::parse(&settings)?),
            "Thermistor" => Function::Thermistor(Thermistor::parse(&settings)?),
            "Thermocouple" => Function::Thermocouple(Thermocouple::parse(&settings)?),
            "Strain" => Function::Strain(Strain::parse(&settings)?),
            "Add" => return self.operands(&settings, ["Left", "Right"]).map(Scale::Sum),
            // NI's own readers take the left operand from the right one.
            "Subtract" => {
                return self
                    .operands(&settings, ["Right", "Left"])
                    .map(Scale::Difference);
            }
            // This only marks values that were written by LabVIEW's advanced functions.
            "AdvancedAPI" => return self.input(&settings),
            _ => return Err(format!("it has a scale of the type `{kind}`")),
        };
        Ok(Scale::Function(
            Rc::new(function),
            Box::new(self.input(&settings)?),
        ))
    }

    /// Finds the stream that a number stands for, if no scale has it.
    fn stream(&self, number: u32) -> Result<Scale, String> {
        let is_only_stream = match self.scalers {
            [None] => number == STORED_VALUES || (number == 0 && self.scales_left < MAX_SCALES - 1),
            [Some(_)] => number == STORED_VALUES,
            _ => false,
        };
        let position = self.scalers.iter().position(|&id| id == Some(number));
        let position = position.or(is_only_stream.then_some(0));
        position
            .map(Scale::Stream)
            .ok_or_else(|| format!("it lacks `NI_Scale[{number}]_Scale_Type`"))
    }

    fn input(&mut self, settings: &Settings) -> Result<Scale, String> {
        self.scale(
            settings
                .optional("Input_Source")
                .map_or(STORED_VALUES, source),
        )
    }

    fn operands(
        &mut self,
        settings: &Settings,
        sides: [&str; 2],
    ) -> Result<Box<[Scale; 2]>, String> {
        let [first, second] = sides.map(|side| {
            let number = settings.number(&format!("{side}_Operand_Input_Source"))?;
            self.scale(source(number))
        });
        Ok(Box::new([first?, second?]))
    }
}

/// Returns the number of an input, which may have been written with a sign.
fn source(number: f64) -> u32 {
    number as i64 as u32
}

impl Settings<'_> {
    fn optional(&self, name: &str) -> Option<f64> {
        self.properties.number(&format!("{}{name}", self.prefix))
    }

    fn number(&self, name: &str) -> Result<f64, String> {
        let number = self.optional(name);
        number.ok_or_else(|| format!("it lacks `{}{name}`", self.prefix))
    }

    /// Returns the error for a setting whose value is none of the known ones.
    fn unknown(&self, name: &str, code: f64) -> String {
        format!("its `{}{name}` is {code}, which is not known", self.prefix)
    }

    fn list(&self, name: &str, count: f64, limit: usize) -> Result<Vec<f64>, String> {
        if !(1.0..=limit as f64).contains(&count) {
            return Err(format!(
                "its `{}{name}_Size` is not from 1 to {limit}",
                self.prefix
            ));
        }
        (0..count as usize)
            .map(|index| self.number(&format!("{name}[{index}]")))
            .collect()
    }
}

fn table(settings: &Settings) -> Result<Function, String> {
    let list = |name: &str| {
        let count = settings.number(&format!("{name}_Size"))?;
        settings.list(name, count, MAX_TABLE_POINTS)
    };
    let mut inputs = list("Pre_Scaled_Values")?;
    let mut outputs = list("Scaled_Values")?;
    if inputs.first() > inputs.last() {
        inputs.reverse();
        outputs.reverse();
    }
    if inputs.len() != outputs.len() || !inputs.is_sorted_by(|one, next| one < next) {
        return Err("its scale's table is not a list of points in order".to_owned());
    }
    Ok(Function::Table { inputs, outputs })
}

impl Function {
    fn apply(&self, values: &mut [f64]) {
        fn map(values: &mut [f64], function: impl Fn(f64) -> f64) {
            for value in values {
                *value = function(*value);
            }
        }
        match self {
            Function::Linear { slope, intercept } => map(values, |x| x * slope + intercept),
            // Most of DAQmx's calibrations are cubic, and a fixed length lets the loop be vectorised.
            Function::Polynomial(terms) => match <[f64; 4]>::try_from(&terms[..]) {
                Ok(cubic) => map(values, |x| polynomial(&cubic, x)),
                Err(_) => map(values, |x| polynomial(terms, x)),
            },
            Function::Table { inputs, outputs } => map(values, |x| interpolate(inputs, outputs, x)),
            Function::Rtd(rtd) => map(values, |volts| rtd.celsius(volts)),
            Function::Thermistor(thermistor) => map(values, |volts| thermistor.temperature(volts)),
            Function::Thermocouple(thermocouple) => map(values, |x| thermocouple.convert(x)),
            Function::Strain(gauge) => map(values, |volts| gauge.strain(volts)),
        }
    }
}

#[inline(always)]
fn polynomial(coefficients: &[f64], x: f64) -> f64 {
    let from_highest = coefficients.iter().rev().copied();
    from_highest
        .reduce(|sum, coefficient| sum * x + coefficient)
        .unwrap_or(0.0)
}

/// Beyond its ends, a table gives the value at the end, as it does in DAQmx.
fn interpolate(inputs: &[f64], outputs: &[f64], x: f64) -> f64 {
    match inputs.partition_point(|&input| input <= x) {
        _ if x.is_nan() => x,
        0 => outputs[0],
        above if above == inputs.len() => outputs[above - 1],
        above => {
            let below = above - 1;
            let slope = (outputs[above] - outputs[below]) / (inputs[above] - inputs[below]);
            slope * (x - inputs[below]) + outputs[below]
        }
    }
}
