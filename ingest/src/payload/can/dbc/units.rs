//! The spellings of units that are peculiar to DBCs.

/// The spellings of each unit, in lower case and without spaces. Those that start with `unit_` are
/// the Volkswagen group's. The first entry is what stands for no unit.
#[rustfmt::skip]
const SPELLINGS: [(&str, &[&str]); 31] = [
    ("", &["-", "unitless", "none", "n/a", "sed", "undefined", "unit_none"]),
    ("%", &["unit_percent"]),
    ("%/s", &["unit_percentpersecon"]),
    ("A", &["ampere", "unit_amper"]),
    ("bar", &["unit_bar"]),
    ("bar/s", &["unit_barpersecon"]),
    ("d", &["day", "days", "unit_day"]),
    ("deg", &["grad", "unit_degreofarc"]),
    ("deg/s", &["grad/s", "degree/s", "degrees/s", "unit_degreofarcpersecon"]),
    ("degC", &["degreesc", "gradc", "cel", "unit_degrecelsi"]),
    ("h", &["hr", "hour", "hours", "unit_hours"]),
    ("Hz", &["unit_hertz"]),
    ("K", &["degk"]),
    ("kg", &["unit_kilogram"]),
    ("km", &["unit_kilometer"]),
    ("km/h", &["unit_kilometerperhour"]),
    ("kW", &["unit_kilowatt"]),
    ("L", &["liter", "liters", "litre", "litres", "unit_liter"]),
    ("m", &["unit_meter"]),
    ("m/s", &["unit_meterpersecon"]),
    ("m/s2", &["m/s/s", "unit_meterperseconsquar"]),
    ("mbar", &["unit_millibar"]),
    ("min", &["minute", "minutes", "unit_minut"]),
    ("mm", &["millimeter", "unit_millimeter"]),
    ("ms", &["millisecond", "unit_millisecon"]),
    ("mV", &["unit_millivolt"]),
    ("Nm", &["n.m", "unit_newtometer"]),
    ("rpm", &["u/min", "r/min", "tr/min", "unit_minutinver"]),
    ("s", &["unit_secon"]),
    ("V", &["unit_volt"]),
    ("W", &["watt", "watts", "unit_watt"]),
];

/// Returns a unit as rules spell it if it is among these, and otherwise as it is written.
pub(super) fn respell(unit: String) -> String {
    let plain = unit.to_lowercase().replace(' ', "");
    let known = SPELLINGS
        .iter()
        .find(|(_, spellings)| spellings.contains(&&*plain));
    known.map_or(unit, |(usual, _)| (*usual).to_owned())
}
