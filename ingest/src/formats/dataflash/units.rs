//! Works out the unit of a value as it is read.
//!
//! A log gives each field a base unit, and a multiplier that takes the stored number to that unit.
//! Values keep only their format letter's scale, so what is left of the multiplier becomes a prefix.

use foldhash::HashMap;

use super::layout::{Field, Kind};
use crate::parse::number::to_digits;

/// The letters of a multiplier that does not apply, and of one that nobody has worked out.
const NO_MULTIPLIER: u8 = b'-';
const UNKNOWN_MULTIPLIER: u8 = b'?';
const PREFIXES: [(f64, &str); 7] = [
    (1.0, ""),
    (1e-1, "d"),
    (1e-2, "c"),
    (1e-3, "m"),
    (1e-6, "u"),
    (1e-9, "n"),
    (1e2, "h"),
];

/// The units and the multipliers that the log has defined, by their letters.
#[derive(Default)]
pub(super) struct UnitTable {
    labels: HashMap<u8, String>,
    factors: HashMap<u8, f64>,
}

/// Returns a unit as rules spell it, or `None` if the label is not a unit.
fn spelling(label: &str) -> Option<&str> {
    Some(match label {
        // `ppm` stands for pulses per minute here, and would pass for parts per million.
        "" | "UNKNOWN" | "instance" | "satellites" | "ppm" => return None,
        "degheading" | "deglatitude" | "deglongitude" => "deg",
        "Gauss" => "gauss",
        "Watt" => "W",
        "W.h" => "Wh",
        "W.s" => "J",
        "A.s" => "A*s",
        _ => label,
    })
}

/// Returns true if some firmware is known to give the field these letters by mistake.
fn is_misstated(message: &str, name: &str, field: Field, letters: [u8; 2]) -> bool {
    match (message, name, &letters) {
        ("CTUN", _, b"mB") | ("NTUN", "XTi", b"mB") => field.kind == Kind::F32,
        ("GPA", "Delta", b"sF") | ("MOTB", "BatVolt", _) | (_, "HDop" | "VDop", _) => true,
        ("XKT" | "NKT", "Cnt", _) => true,
        // Floats in degrees have had the multiplier of integers, and pulse widths this unit.
        (_, _, [b'D' | b'U', multiplier]) => match field.kind {
            Kind::F32 | Kind::F64 => *multiplier == b'G',
            kind => kind != Kind::I32,
        },
        _ => false,
    }
}

impl UnitTable {
    pub fn define_unit(&mut self, letter: u8, label: &str) {
        self.labels.insert(letter, label.to_owned());
    }

    pub fn define_multiplier(&mut self, letter: u8, factor: f64) {
        // The factor has been through a 32-bit float.
        self.factors.insert(letter, to_digits(factor, 6));
    }

    pub fn is_filled(&self) -> bool {
        !self.labels.is_empty() && !self.factors.is_empty()
    }

    /// Returns the unit of a field, given the letters of its unit and of its multiplier.
    pub fn unit(
        &self,
        message: &str,
        name: &str,
        field: Field,
        letters: [u8; 2],
    ) -> Option<String> {
        let [unit, multiplier] = letters;
        let base = spelling(self.labels.get(&unit)?)?;
        if is_misstated(message, name, field, letters) || matches!(field.kind, Kind::Text(_)) {
            return None;
        }
        let is_scaled = field.divisor != 1.0;
        let factor = match multiplier {
            NO_MULTIPLIER => 1.0,
            UNKNOWN_MULTIPLIER if is_scaled => 1.0,
            UNKNOWN_MULTIPLIER => return None,
            _ => to_digits(self.factors.get(&multiplier)? * field.divisor, 6),
        };
        if is_scaled && factor != 1.0 {
            // The format letter and the multiplier disagree, and either may be the wrong one.
            return None;
        }
        Some(match PREFIXES.iter().find(|(known, _)| *known == factor) {
            Some((_, prefix)) => format!("{prefix}{base}"),
            // Rules know no such unit, and so will not take the value for one in the base unit.
            None => format!("{factor} {base}"),
        })
    }
}
