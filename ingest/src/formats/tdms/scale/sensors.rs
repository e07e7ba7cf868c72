//! The scales of resistance thermometers, thermistors and strain gauges.

use super::{Settings, polynomial};
use crate::model::Value;

/// DAQmx's codes for how a sensor is excited.
const BY_CURRENT: u32 = 10134;
const BY_VOLTAGE: u32 = 10322;

/// DAQmx's codes for the kinds of bridge.
const FULL_BRIDGE_1: u32 = 10183;
const FULL_BRIDGE_2: u32 = 10184;
const FULL_BRIDGE_3: u32 = 10185;
const HALF_BRIDGE_1: u32 = 10188;
const HALF_BRIDGE_2: u32 = 10189;
const QUARTER_BRIDGE_1: u32 = 10271;
const QUARTER_BRIDGE_2: u32 = 10272;

/// Newton's method needs at most four steps for any real RTD.
const MAX_NEWTON_STEPS: usize = 20;

/// A resistance thermometer, by the Callendar-Van Dusen equation.
pub(in crate::formats::tdms) struct Rtd {
    amperes: f64,
    ohms_at_zero: f64,
    lead_ohms: f64,
    coefficients: [f64; 3],
}

/// A thermistor, by the Steinhart-Hart equation.
pub(in crate::formats::tdms) struct Thermistor {
    /// The current, or the voltage across the divider.
    excitation: f64,
    /// The divider's other resistor, if the thermistor is excited by a voltage.
    divider_ohms: Option<f64>,
    lead_ohms: f64,
    /// The inverse of the temperature, as a polynomial in the logarithm of the resistance.
    coefficients: [f64; 4],
    /// What is taken from the temperature in kelvins.
    offset: f64,
}

/// A bridge of strain gauges. For every kind, the strain is `gain * r / (1 + bend * r)`, where `r`
/// is the change in the bridge's output as a share of its excitation.
pub(in crate::formats::tdms) struct Strain {
    unstrained_volts: f64,
    excitation_volts: f64,
    gain: f64,
    bend: f64,
}

/// Returns how much of a measured resistance is that of the wires.
fn lead_ohms(settings: &Settings, is_by_current: bool) -> Result<f64, String> {
    let leads = match settings.number("Resistance_Configuration")? as u32 {
        2 if is_by_current => 2.0,
        3 => 1.0,
        _ => 0.0,
    };
    Ok(leads * settings.number("Lead_Wire_Resistance")?)
}

fn coefficients(settings: &Settings) -> Result<[f64; 3], String> {
    Ok([
        settings.number("A")?,
        settings.number("B")?,
        settings.number("C")?,
    ])
}

impl Rtd {
    pub(super) fn parse(settings: &Settings) -> Result<Rtd, String> {
        Ok(Rtd {
            amperes: settings.number("Current_Excitation")?,
            ohms_at_zero: settings.number("R0_Nominal_Resistance")?,
            lead_ohms: lead_ohms(settings, true)?,
            coefficients: coefficients(settings)?,
        })
    }

    pub(super) fn celsius(&self, volts: f64) -> f64 {
        let [a, b, c] = self.coefficients;
        let rise = (volts / self.amperes - self.lead_ohms) / self.ohms_at_zero - 1.0;
        let mut celsius = 2.0 * rise / (a + (a * a + 4.0 * b * rise).sqrt());
        if rise >= 0.0 {
            return celsius;
        }
        // Below freezing the equation has two more terms, and the root so far is a first guess.
        for _ in 0..MAX_NEWTON_STEPS {
            let error = polynomial(&[-rise, a, b, -100.0 * c, c], celsius);
            let step = error / polynomial(&[a, 2.0 * b, -300.0 * c, 4.0 * c], celsius);
            celsius -= step;
            if step.abs() < 1e-9 {
                return celsius;
            }
        }
        Value::UNKNOWN_NUMBER
    }
}

impl Thermistor {
    pub(super) fn parse(settings: &Settings) -> Result<Thermistor, String> {
        let code = settings.number("Excitation_Type")?;
        let divider_ohms = match code as u32 {
            BY_CURRENT => None,
            BY_VOLTAGE => Some(settings.number("R1_Reference_Resistance")?),
            _ => return Err(settings.unknown("Excitation_Type", code)),
        };
        let [a, b, c] = coefficients(settings)?;
        Ok(Thermistor {
            excitation: settings.number("Excitation_Value")?,
            divider_ohms,
            lead_ohms: lead_ohms(settings, divider_ohms.is_none())?,
            coefficients: [a, b, 0.0, c],
            offset: settings.number("Temperature_Offset")?,
        })
    }

    pub(super) fn temperature(&self, volts: f64) -> f64 {
        let ohms = match self.divider_ohms {
            Some(other) => other * volts / (self.excitation - volts),
            None => volts / self.excitation,
        };
        1.0 / polynomial(&self.coefficients, (ohms - self.lead_ohms).ln()) - self.offset
    }
}

impl Strain {
    pub(super) fn parse(settings: &Settings) -> Result<Strain, String> {
        let poisson = settings.number("Poisson_Ratio")?;
        // Long wires make a gauge less sensitive, unless the whole bridge is at their far end.
        let leads =
            1.0 + settings.number("Lead_Wire_Resistance")? / settings.number("Gage_Resistance")?;
        let crosswise = (1.0 - poisson) / (1.0 + poisson);
        let code = settings.number("Configuration")?;
        let (factor, bend) = match code as u32 {
            FULL_BRIDGE_1 => (1.0, 0.0),
            FULL_BRIDGE_2 => (2.0 / (1.0 + poisson), 0.0),
            FULL_BRIDGE_3 => (2.0 / (1.0 + poisson), crosswise),
            HALF_BRIDGE_1 => (4.0 * leads / (1.0 + poisson), 2.0 * crosswise),
            HALF_BRIDGE_2 => (2.0 * leads, 0.0),
            QUARTER_BRIDGE_1 | QUARTER_BRIDGE_2 => (4.0 * leads, 2.0),
            _ => return Err(settings.unknown("Configuration", code)),
        };
        let calibration = settings.number("Bridge_Shunt_Calibration_Gain_Adjustment")?;
        Ok(Strain {
            unstrained_volts: settings.number("Initial_Bridge_Voltage")?,
            excitation_volts: settings.number("Voltage_Excitation")?,
            gain: -factor * calibration / settings.number("Gage_Factor")?,
            bend,
        })
    }

    pub(super) fn strain(&self, volts: f64) -> f64 {
        let ratio = (volts - self.unstrained_volts) / self.excitation_volts;
        self.gain * ratio / (1.0 + self.bend * ratio)
    }
}
