//! Units of measurement: parsing, dimensional analysis and conversion factors.

use std::f64::consts::PI;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::unit_spellings::{IN_LOGS, QUALIFIERS, SECOND_MEANINGS};

/// The powers of metre, kilogram, second, ampere, kelvin, radian and bit.
/// An angle has a dimension, so that rpm cannot be taken for Hz, which would be wrong by 2π.
type Dimension = [i8; 7];

const PLAIN: Dimension = [0; 7];
const LENGTH: Dimension = [1, 0, 0, 0, 0, 0, 0];
const MASS: Dimension = [0, 1, 0, 0, 0, 0, 0];
const TIME: Dimension = [0, 0, 1, 0, 0, 0, 0];
const CURRENT: Dimension = [0, 0, 0, 1, 0, 0, 0];
const TEMPERATURE: Dimension = [0, 0, 0, 0, 1, 0, 0];
const ANGLE: Dimension = [0, 0, 0, 0, 0, 1, 0];
const DATA: Dimension = [0, 0, 0, 0, 0, 0, 1];
const SPEED: Dimension = [1, 0, -1, 0, 0, 0, 0];
const FORCE: Dimension = [1, 1, -2, 0, 0, 0, 0];
const PRESSURE: Dimension = [-1, 1, -2, 0, 0, 0, 0];
const ENERGY: Dimension = [2, 1, -2, 0, 0, 0, 0];

const BASE_SYMBOLS: [&str; 7] = ["m", "kg", "s", "A", "K", "rad", "bit"];

/// A unit's spellings, its dimension, and its size in SI units as a numerator and a denominator.
/// The fraction keeps 36km/h exactly 10m/s.
type Definition = (&'static [&'static str], Dimension, f64, f64);

/// The units that take a prefix.
const METRIC: [Definition; 21] = [
    (&["m"], LENGTH, 1.0, 1.0),
    (&["g"], MASS, 1.0, 1e3),
    (&["s"], TIME, 1.0, 1.0),
    (&["A"], CURRENT, 1.0, 1.0),
    (&["K"], TEMPERATURE, 1.0, 1.0),
    (&["rad"], ANGLE, 1.0, 1.0),
    (&["bit"], DATA, 1.0, 1.0),
    (&["B"], DATA, 8.0, 1.0),
    (&["Hz"], [0, 0, -1, 0, 0, 0, 0], 1.0, 1.0),
    (&["N"], FORCE, 1.0, 1.0),
    (&["Pa"], PRESSURE, 1.0, 1.0),
    (&["bar"], PRESSURE, 1e5, 1.0),
    (&["J", "Nm"], ENERGY, 1.0, 1.0),
    (&["Wh"], ENERGY, 3600.0, 1.0),
    (&["W"], [2, 1, -3, 0, 0, 0, 0], 1.0, 1.0),
    (&["V"], [2, 1, -3, -1, 0, 0, 0], 1.0, 1.0),
    (&["Ohm", "Ω"], [2, 1, -3, -2, 0, 0, 0], 1.0, 1.0),
    (&["T"], [0, 1, -2, -1, 0, 0, 0], 1.0, 1.0),
    (&["Ah"], [0, 0, 1, 1, 0, 0, 0], 3600.0, 1.0),
    (&["L", "l"], [3, 0, 0, 0, 0, 0, 0], 1.0, 1e3),
    (&["Ns"], [1, 1, -1, 0, 0, 0, 0], 1.0, 1.0),
];
/// The units that take no prefix.
const OTHERS: [Definition; 39] = [
    (&["ds"], TIME, 1.0, 10.0),
    (&["min"], TIME, 60.0, 1.0),
    (&["h"], TIME, 3600.0, 1.0),
    (&["d"], TIME, 86_400.0, 1.0),
    (&["%"], PLAIN, 1.0, 100.0),
    (&["d%"], PLAIN, 1.0, 1e3),
    (&["c%"], PLAIN, 1.0, 1e4),
    (&["ppm"], PLAIN, 1.0, 1e6),
    (&["deg", "°"], ANGLE, PI, 180.0),
    (&["cdeg"], ANGLE, PI, 18_000.0),
    (&["ddeg"], ANGLE, PI, 1800.0),
    (&["arcsec"], ANGLE, PI, 648_000.0),
    (&["rev"], ANGLE, 2.0 * PI, 1.0),
    (&["rpm"], [0, 0, -1, 0, 0, 1, 0], PI, 30.0),
    (&["degC", "°C"], TEMPERATURE, 1.0, 1.0),
    (&["degF", "°F"], TEMPERATURE, 5.0, 9.0),
    (&["cdegC"], TEMPERATURE, 1.0, 1e2),
    (&["dm"], LENGTH, 1.0, 10.0),
    (&["inch"], LENGTH, 254.0, 1e4),
    (&["ft"], LENGTH, 3048.0, 1e4),
    (&["kft"], LENGTH, 3048.0, 10.0),
    (&["yd"], LENGTH, 9144.0, 1e4),
    (&["mi"], LENGTH, 1_609_344.0, 1e3),
    (&["nmi"], LENGTH, 1852.0, 1.0),
    (&["mph"], SPEED, 44_704.0, 1e5),
    (&["kn", "kt"], SPEED, 1852.0, 3600.0),
    (&["gn"], [1, 0, -2, 0, 0, 0, 0], 980_665.0, 1e5),
    (&["lb"], MASS, 45_359_237.0, 1e8),
    (&["oz"], MASS, 45_359_237.0, 16e8),
    (&["kgf"], FORCE, 980_665.0, 1e5),
    (&["lbf"], FORCE, 44_482_216_152_605.0, 1e13),
    (&["psi"], PRESSURE, 44_482_216_152_605.0, 6_451_600_000.0),
    (&["atm"], PRESSURE, 101_325.0, 1.0),
    (&["Torr"], PRESSURE, 101_325.0, 760.0),
    (&["mmHg"], PRESSURE, 133_322_387_415.0, 1e9),
    (&["inHg"], PRESSURE, 3_386_389.0, 1e3),
    (&["gauss"], [0, 1, -2, -1, 0, 0, 0], 1.0, 1e4),
    (&["mgauss"], [0, 1, -2, -1, 0, 0, 0], 1.0, 1e7),
    (&["KiB"], DATA, 8192.0, 1.0),
];
/// Each prefix, with its factor as a numerator and a denominator.
const PREFIXES: [(&str, f64, f64); 13] = [
    ("n", 1.0, 1e9),
    ("u", 1.0, 1e6),
    ("µ", 1.0, 1e6),
    ("μ", 1.0, 1e6),
    ("m", 1.0, 1e3),
    ("c", 1.0, 1e2),
    ("h", 1e2, 1.0),
    ("k", 1e3, 1.0),
    ("M", 1e6, 1.0),
    ("G", 1e9, 1.0),
    ("Mi", 1_048_576.0, 1.0),
    ("Gi", 1_073_741_824.0, 1.0),
    ("", 1.0, 1.0),
];

/// A unit of measurement, such as `km/h`, `m/s2` or `N*m`. Its size in SI units is
/// `numerator / denominator`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    name: String,
    dimension: Dimension,
    numerator: f64,
    denominator: f64,
    /// How far its zero lies above absolute zero, in its own steps.
    pub(crate) zero: f64,
    /// Whether it came out of a product, and is neither an SI unit nor one that somebody wrote.
    pub(crate) is_derived: bool,
}

impl Unit {
    /// Returns the SI unit of a dimension, under its own symbol if it has one.
    fn coherent(dimension: Dimension) -> Unit {
        let named = METRIC.iter().find(|&&(_, other, numerator, denominator)| {
            other == dimension && numerator == denominator
        });
        let name = match named {
            Some((symbols, ..)) => symbols[0].to_owned(),
            None => name_in_base_units(dimension),
        };
        Unit {
            name,
            dimension,
            numerator: 1.0,
            denominator: 1.0,
            zero: 0.0,
            is_derived: false,
        }
    }

    /// Parses a unit as a log spells it, or returns `None` if it is not known. `wanted` settles a
    /// spelling with two meanings, such as `g`.
    pub fn stated(text: &str, wanted: &Unit) -> Option<Unit> {
        let text = match text.rsplit_once(' ') {
            Some((unit, word)) if QUALIFIERS.contains(&&*word.to_lowercase()) => unit,
            _ => text,
        };
        let text = text.replace(' ', "").replace(['·', '⋅'], "*");
        // Loggers write `1` where they know of no unit.
        if text == "1" {
            return None;
        }

        if let Some((_, meaning)) = SECOND_MEANINGS
            .iter()
            .find(|(spelling, _)| *spelling == text)
            && let Ok(unit) = meaning.parse()
            && wanted.measures_like(&unit)
        {
            return Some(unit);
        }
        if let Ok(unit) = text.parse() {
            return Some(unit);
        }

        let lower_case = text.to_lowercase();
        let (_, symbol) = IN_LOGS
            .iter()
            .find(|(spellings, _)| spellings.contains(&&*lower_case))?;
        symbol.parse().ok()
    }

    /// Parses a unit as a log spells it, where nothing says which dimension is wanted.
    pub fn in_log(text: &str) -> Option<Unit> {
        Unit::stated(text, &Unit::one())
    }

    /// Returns the unit of a plain number.
    pub(crate) fn one() -> Unit {
        Unit::coherent(PLAIN)
    }

    /// Returns the unit of a fraction: a plain number that nobody would mean to be above 1.
    pub(crate) fn share() -> Unit {
        Unit {
            is_derived: true,
            ..Unit::one()
        }
    }

    /// Returns the unit that an inverse trigonometric function gives. It counts as derived, because
    /// a bare number beside it might be meant in degrees.
    pub(crate) fn computed_angle() -> Unit {
        Unit {
            is_derived: true,
            ..Unit::radian()
        }
    }

    pub(crate) fn second() -> Unit {
        Unit::coherent(TIME)
    }

    pub(crate) fn nanosecond() -> Unit {
        Unit {
            name: "ns".to_owned(),
            denominator: 1e9,
            ..Unit::second()
        }
    }

    pub(crate) fn radian() -> Unit {
        Unit::coherent(ANGLE)
    }

    /// Returns the SI unit of the same dimension.
    pub(crate) fn si(&self) -> Unit {
        Unit::coherent(self.dimension)
    }

    pub fn measures_like(&self, other: &Unit) -> bool {
        self.dimension == other.dimension
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.dimension == PLAIN
    }

    /// Returns what to multiply by and what to divide by, to convert from this unit to `other`.
    pub(crate) fn ratio_to(&self, other: &Unit) -> (f64, f64) {
        let above = self.numerator * other.denominator;
        let below = self.denominator * other.numerator;

        // Euclid's algorithm reduces the fraction, if both of its parts are whole.
        let mut common = above;
        let mut rest = below;
        while rest > 0.0 && above.fract() == 0.0 && below.fract() == 0.0 {
            let remainder = common % rest;
            common = rest;
            rest = remainder;
        }
        if rest == 0.0 || above == below {
            (above / common, below / common)
        } else {
            (above, below)
        }
    }

    /// Returns this unit times `other` to a power, or `None` if a power gets out of range.
    pub(crate) fn times(&self, other: &Unit, power: i8) -> Option<Unit> {
        let mut dimension = self.dimension;
        for (ours, theirs) in dimension.iter_mut().zip(other.dimension) {
            *ours = ours
                .checked_add(theirs.checked_mul(power)?)
                .filter(|power| (-64..=64).contains(power))?;
        }

        let (above, below) = if power < 0 {
            (other.denominator, other.numerator)
        } else {
            (other.numerator, other.denominator)
        };
        let [above, below] = [above, below].map(|size| size.powi(power.unsigned_abs().into()));
        let numerator = self.numerator * above;
        let denominator = self.denominator * below;
        let mut product = Unit {
            numerator,
            denominator,
            ..Unit::coherent(dimension)
        };

        if product != product.si() {
            let exponent = if power.unsigned_abs() == 1 {
                String::new()
            } else {
                format!("^{}", power.unsigned_abs())
            };
            let factor = if other.name.contains(['*', '/']) {
                format!("({other})")
            } else {
                other.name.clone()
            };
            product.derive_name(
                format!(
                    "{self}{}{factor}{exponent}",
                    if power < 0 { '/' } else { '*' }
                )
                .replace("1*", ""),
            );
        }
        (numerator.is_finite() && denominator.is_finite()).then_some(product)
    }

    /// Returns the square root, or `None` if a power is odd.
    pub(crate) fn square_root(&self) -> Option<Unit> {
        let mut root = Unit {
            numerator: self.numerator.sqrt(),
            denominator: self.denominator.sqrt(),
            ..Unit::coherent(self.dimension.map(|power| power / 2))
        };
        if root != root.si() {
            root.derive_name(format!("sqrt({self})"));
        }
        self.dimension
            .iter()
            .all(|power| power % 2 == 0)
            .then_some(root)
    }

    /// Names a derived unit. A long name is replaced by the size in SI units, because names that
    /// are built from one another would double in length at each step.
    fn derive_name(&mut self, name: String) {
        const LONGEST: usize = 60;
        self.name = if name.len() <= LONGEST {
            name
        } else {
            format!("{:e} {}", self.numerator / self.denominator, self.si())
        };
        self.is_derived = true;
    }

    /// Parses one symbol with any prefix, such as `km`.
    fn from_symbol(symbol: &str) -> Option<Unit> {
        let unprefixed = OTHERS
            .iter()
            .find_map(|definition| Unit::defined(symbol, symbol, definition));
        unprefixed.or_else(|| {
            METRIC.iter().find_map(|definition| {
                PREFIXES.into_iter().find_map(|(prefix, above, below)| {
                    let mut unit = Unit::defined(symbol, symbol.strip_prefix(prefix)?, definition)?;
                    unit.numerator *= above;
                    unit.denominator *= below;
                    Some(unit)
                })
            })
        })
    }

    /// Returns the unit of a definition under `name`, if `symbol` is one of its spellings.
    fn defined(name: &str, symbol: &str, definition: &Definition) -> Option<Unit> {
        let &(symbols, dimension, numerator, denominator) = definition;
        if !symbols.contains(&symbol) {
            return None;
        }
        let zero = match symbols[0] {
            "degC" => 273.15,
            "cdegC" => 27_315.0,
            "degF" => 459.67,
            _ => 0.0,
        };
        Some(Unit {
            name: name.to_owned(),
            dimension,
            numerator,
            denominator,
            zero,
            is_derived: false,
        })
    }
}

/// Spells a dimension in base units, such as `m*kg/s2`.
fn name_in_base_units(dimension: Dimension) -> String {
    let factors = |sign: i8| {
        let powers = BASE_SYMBOLS.into_iter().zip(dimension);
        powers.filter_map(move |(symbol, power)| match power * sign {
            ..=0 => None,
            1 => Some(symbol.to_owned()),
            power => Some(format!("{symbol}{power}")),
        })
    };
    let mut name = factors(1).collect::<Vec<_>>().join("*");
    if name.is_empty() {
        name.push('1');
    }
    for divisor in factors(-1) {
        name.push('/');
        name += &divisor;
    }
    name
}

/// Equal units have one size and one zero, however they are spelt.
impl PartialEq for Unit {
    fn eq(&self, other: &Unit) -> bool {
        self.measures_like(other) && self.zero == other.zero && self.ratio_to(other) == (1.0, 1.0)
    }
}

impl FromStr for Unit {
    type Err = String;

    fn from_str(text: &str) -> Result<Unit, String> {
        let mut unit = Unit::one();
        let signs = text
            .matches(['*', '/'])
            .map(|operator| if operator == "/" { -1 } else { 1 });
        for (factor, sign) in text
            .split(['*', '/'])
            .zip([1].into_iter().chain(signs))
            .filter(|(factor, _)| *factor != "1")
        {
            let factor = factor.replace('²', "2").replace('³', "3");
            let power_start = factor
                .find(|symbol: char| "^-0123456789".contains(symbol))
                .unwrap_or(factor.len());
            let (symbol, power) = factor.split_at(power_start);
            let power = if power.is_empty() {
                Some(1)
            } else {
                power.trim_start_matches('^').parse::<i8>().ok()
            };
            let base =
                Unit::from_symbol(symbol).ok_or_else(|| format!("`{factor}` is not a unit"))?;
            if symbol == text {
                return Ok(base);
            }
            let product = power.and_then(|power| unit.times(&base, power.checked_mul(sign)?));
            unit = product.ok_or_else(|| format!("`{factor}` is not a unit"))?;
        }
        Ok(Unit {
            name: text.to_owned(),
            is_derived: false,
            ..unit
        })
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}

/// Removes the rounding error of a conversion, so that 0.07km is exactly 70m. `offset` is what the
/// conversion subtracted from the number.
pub(crate) fn tidied(number: f64, offset: f64) -> f64 {
    let size = number.abs() + offset;
    // Powers of ten up to this one are exact as floats.
    let decimals = (14.0 - size.log10().floor()).clamp(0.0, 22.0);
    let scale = 10f64.powi(decimals as i32);
    let short = (number * scale).round() / scale;
    if (short - number).abs() <= 2.0 * f64::EPSILON * size {
        short
    } else {
        number
    }
}
