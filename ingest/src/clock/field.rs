//! Finds the field that holds the time, and the unit that its name states.

use crate::{InputOptions, Problem, TimeUnit, nearest_name};

/// Usual names with their separators removed, best first.
const USUAL_NAMES: [&[&str]; 4] = [
    &["time"],
    &["timestamp"],
    &[
        "datetime",
        "elapsedtime",
        "timeelapsed",
        "simtime",
        "unixtime",
        "epochtime",
        "utctime",
        "timeutc",
        "timestamputc",
        "logtime",
        "zeit",
        "uhrzeit",
        "xvalue",
    ],
    &["t", "ts", "stamp", "elapsed", "epoch", "utc", "date"],
];

#[derive(Clone)]
pub(crate) struct TimeField {
    /// Its place among the names given.
    pub index: usize,
    /// Lower for a name that more surely means a time.
    pub rank: Option<usize>,
    pub unit: Option<TimeUnit>,
    /// Tells the user of another field that could have been meant.
    pub note: Option<Problem>,
}

impl TimeField {
    pub fn find(names: &[impl AsRef<str>], options: &InputOptions) -> Option<TimeField> {
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        let (index, note) = match &options.time_field {
            Some(wanted) => {
                let loosely = || names.iter().position(|name| name.eq_ignore_ascii_case(wanted.trim_start_matches('#').trim()));
                (names.iter().position(|name| name == wanted).or_else(loosely)?, None)
            }
            None => {
                let mut ranked: Vec<_> =
                    names.iter().enumerate().filter_map(|(index, name)| Some((rank(name)?, index))).collect();
                ranked.sort_unstable();
                let (_, index) = *ranked.first()?;
                // Beside a clear name, a `T` is more likely a temperature than a second clock.
                let rival = ranked.get(1).filter(|&&(rank, _)| rank < USUAL_NAMES.len() - 1 || rank == ranked[0].0);
                // `convert` writes this first, whatever other clocks the log has.
                let note = rival.filter(|_| names[0] != "time_ns").map(|&(_, rival)| {
                    let message = format!("the time is read from `{}`, not from `{}`", names[index], names[rival]);
                    Problem::new(message, "choose with --time-field")
                });
                (index, note)
            }
        };
        Some(TimeField { index, rank: rank(names[index]), unit: options.time_unit.or(split_unit(names[index]).1), note })
    }
}

pub(crate) fn no_time_field(names: &[impl AsRef<str>], options: &InputOptions) -> Problem {
    const LISTED: usize = 12;
    let listed: Vec<String> = names.iter().take(LISTED).map(|name| crate::problem::excerpt(name.as_ref().as_bytes())).collect();
    let listed = format!("{}{}", listed.join(", "), if names.len() > LISTED { ", …" } else { "" });
    match &options.time_field {
        None => Problem::new(format!("no time field was found among {listed}"), "name it with --time-field"),
        Some(wanted) => Problem::new(
            format!("the time field `{wanted}` is not among {listed}"),
            match nearest_name(wanted, names.iter().map(AsRef::as_ref)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "give --time-field one of those".to_owned(),
            },
        ),
    }
}

fn rank(name: &str) -> Option<usize> {
    let (stem, _) = split_unit(name);
    USUAL_NAMES.iter().position(|names| names.contains(&stem.as_str()))
}

/// `Time (ms)`, `time_ms` and `timeMs` all give `time` and milliseconds.
fn split_unit(name: &str) -> (String, Option<TimeUnit>) {
    let mut spaced = String::new();
    for (symbol, before) in name.chars().zip([' '].into_iter().chain(name.chars())) {
        if symbol.is_uppercase()
            && before.is_lowercase()
            && !spaced.ends_with(" m")
            && !spaced.ends_with(" u")
            && !spaced.ends_with(" n")
        {
            spaced.push(' ');
        }
        spaced.push(if symbol.is_alphanumeric() { symbol } else { ' ' });
    }
    let spaced = spaced.to_lowercase();
    let mut words: Vec<&str> = spaced.split_whitespace().collect();
    // `hh:mm:ss.ms` describes a notation, and names no unit.
    let unit = words.last().filter(|_| words.len() > 1 && !name.contains(':')).and_then(|word| word.parse().ok());
    if unit.is_some() {
        words.pop();
        words.pop_if(|word| *word == "in");
    }
    (words.concat(), unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_names_are_found_with_their_units() {
        for (name, unit) in [
            ("time", None),
            ("%time", None),
            ("__time", None),
            ("@timestamp", None),
            ("TimeStamp", None),
            ("Date/Time", None),
            ("time_ns", Some("ns")),
            ("Time (ms)", Some("ms")),
            ("Time [mS]", Some("ms")),
            ("time [µs]", Some("us")),
            ("TimeUS", Some("us")),
            ("t/s", Some("s")),
            ("Time in minutes", Some("min")),
        ] {
            let found = TimeField::find(&["x", name], &InputOptions::default()).expect(name);
            assert_eq!((found.index, found.unit.map(TimeUnit::symbol)), (1, unit), "{name}");
        }
        assert!(TimeField::find(&["timeout", "lap_time_left", "s"], &InputOptions::default()).is_none());
    }
}
