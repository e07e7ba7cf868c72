//! The scale between a thermocouple's microvolts and degrees Celsius.

use super::its90::{self, Curve, Reference};
use super::{Settings, polynomial};
use crate::model::Value;

pub(in crate::formats::tdms) struct Thermocouple {
    reference: &'static Reference,
    /// Whether it turns a temperature into a voltage, as is done for the cold junction.
    gives_voltage: bool,
}

impl Thermocouple {
    pub(super) fn parse(settings: &Settings) -> Result<Thermocouple, String> {
        let code = settings.optional("Thermocouple_Type");
        let reference = match code.map(|code| code as u32) {
            Some(10047) => &its90::B,
            Some(10055) => &its90::E,
            Some(10072) | None => &its90::J,
            Some(10073) => &its90::K,
            Some(10077) => &its90::N,
            Some(10082) => &its90::R,
            Some(10085) => &its90::S,
            Some(10086) => &its90::T,
            Some(code) => return Err(settings.unknown("Thermocouple_Type", code.into())),
        };
        Ok(Thermocouple {
            reference,
            gives_voltage: settings.optional("Scaling_Direction") == Some(1.0),
        })
    }

    pub(super) fn convert(&self, input: f64) -> f64 {
        if !self.gives_voltage {
            return evaluate(&self.reference.celsius, input / 1000.0);
        }
        let bump = match self.reference.bump {
            Some([height, width, centre]) if input >= 0.0 => {
                height * (width * (input - centre).powi(2)).exp()
            }
            _ => 0.0,
        };
        1000.0 * (evaluate(&self.reference.millivolts, input) + bump)
    }
}

/// Outside its range the value is unknown. The polynomials turn there, so an open thermocouple could
/// give any temperature.
fn evaluate(curve: &Curve, x: f64) -> f64 {
    match curve.pieces.iter().rfind(|piece| piece.from <= x) {
        Some(piece) if x <= curve.to => polynomial(piece.coefficients, x),
        _ => Value::UNKNOWN_NUMBER,
    }
}
