//! How logs spell units, where that is not as rules do.

/// How logs spell units that the rules spell otherwise, in lower case and without spaces.
pub(super) const IN_LOGS: &[(&[&str], &str)] = &[
    (&["meter", "meters", "metre", "metres"], "m"),
    (&["feet", "foot", "ft"], "ft"),
    (&["in", "inches"], "inch"),
    (&["miles", "mile"], "mi"),
    (
        &["km", "kilometer", "kilometers", "kilometre", "kilometres"],
        "km",
    ),
    (&["kph", "kmh", "km/h", "km/hr", "kmph"], "km/h"),
    (&["mph"], "mph"),
    (&["knots", "knot", "kts"], "kt"),
    (&["fps", "ft/sec"], "ft/s"),
    (&["fpm"], "ft/min"),
    (&["mps", "m/sec"], "m/s"),
    (&["sec", "secs", "second", "seconds"], "s"),
    (&["msec", "milliseconds"], "ms"),
    (&["degree", "degrees", "degs", "deg"], "deg"),
    (&["dps", "deg/sec"], "deg/s"),
    (&["radian", "radians"], "rad"),
    (&["rpm"], "rpm"),
    (&["c", "degc", "°c", "ºc", "℃", "celsius"], "degC"),
    (&["f", "degf", "°f", "ºf", "℉", "fahrenheit"], "degF"),
    (&["percent", "pct"], "%"),
    (&["volt", "volts", "v"], "V"),
    (&["amp", "amps", "ampere", "amperes"], "A"),
    (&["psi", "psia", "psig"], "psi"),
    (&["kpa"], "kPa"),
    (&["lbs"], "lb"),
    (&["yard", "yards", "yds"], "yd"),
    (&["torr"], "Torr"),
    (&["gauss"], "gauss"),
    (&["kelvin", "kelvins"], "K"),
    (&["newton", "newtons"], "N"),
    (&["pascal", "pascals"], "Pa"),
    (&["byte", "bytes", "octets"], "B"),
    (&["bits/s"], "bit/s"),
    (&["usec", "microseconds"], "us"),
    (&["day", "days"], "d"),
    (&["hertz"], "Hz"),
    (&["ohm", "ohms"], "Ohm"),
];

/// Words after a unit that say what it is measured from, or how, as in `ft AGL`.
pub(super) const QUALIFIERS: [&str; 9] = [
    "agl", "msl", "amsl", "asl", "abs", "gauge", "rms", "dc", "ac",
];

/// Spellings that logs use for two kinds of quantity, each with its less usual meaning.
pub(super) const SECOND_MEANINGS: [(&str, &str); 6] = [
    ("g", "gn"),
    ("G", "gn"),
    ("fps", "Hz"),
    ("lb", "lbf"),
    ("lbs", "lbf"),
    ("1/min", "rpm"),
];
