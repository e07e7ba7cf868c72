//! A log's signals and events, as `inspect` shows them.

use invigil_ingest::{
    Catalog, InputError, Summary, Time, did_you_mean, fits_pattern, format_time, to_digits,
};
use invigil_monitors::quote_name;
use invigil_oracle::internal::Losses;
use serde_json::{Value, json};

use super::JSON_FORMAT;
use super::folding::{self, Line};
use super::json::{losses, problem};
use crate::error::{Error, Result};
use crate::report::layout::{extent, table};
use crate::report::style::{BOLD, inert};

/// Keeps the signals and events that have one of the `filters` in their names, in any letter case.
/// A `*` stands for any text. A filter that finds nothing is an error.
pub fn filter(summary: &mut Summary, filters: &[String]) -> Result<()> {
    if filters.is_empty() {
        return Ok(());
    }
    let fits = |filter: &str, name: &str| {
        let pattern = format!("*{}*", filter.trim_start_matches('@').replace('`', ""));
        fits_pattern(&pattern.to_lowercase(), &name.to_lowercase())
    };
    let signals = summary.signals.iter().map(|(name, _)| name.as_str());
    let names = signals.chain(summary.events.iter().map(|(name, _)| name.as_str()));
    for filter in filters {
        if !names.clone().any(|name| fits(filter, name)) {
            let words = names.flat_map(|name| name.split(['.', '[']).chain([name]));
            let remedy = did_you_mean(filter, words);
            return Err(Error::invalid(format!(
                "--filter {filter}: no signal or event has this in its name; {}",
                remedy.as_deref().unwrap_or("leave it out to list them all")
            )));
        }
    }
    let is_kept = |name: &str| filters.iter().any(|filter| fits(filter, name));
    summary.signals.retain(|(name, _)| is_kept(name));
    summary.events.retain(|(name, _)| is_kept(name));
    Ok(())
}

/// Returns the summary with a line for each array. `catalog` is the one that the log was read with.
pub fn text(run: &str, summary: &Summary, catalog: &Catalog) -> String {
    let events = catalog.seen_events().collect();
    tables(run, summary, &folding::folded(summary, &events))
}

/// Returns the summary with a line for each element of an array.
pub fn unfolded_text(run: &str, summary: &Summary) -> String {
    let lines: Vec<_> = summary.signals.iter().map(Line::of).collect();
    tables(run, summary, &lines)
}

fn tables(run: &str, summary: &Summary, lines: &[Line]) -> String {
    let signals = lines.iter().map(|line| {
        let signal = &line.summary;
        vec![
            line.name.clone(),
            signal.type_name().to_owned(),
            line.samples.to_string(),
            rate(line.samples, signal.first, signal.last),
            format_time(signal.first),
            format_time(signal.last),
            signal.describe_values(),
        ]
    });
    let events = summary.events.iter().map(|(name, event)| {
        vec![
            format!("@{}", quote_name(name)),
            event.count.to_string(),
            format_time(event.first),
            format_time(event.last),
        ]
    });
    format!(
        "{BOLD}{}{BOLD:#}: {}\n{}{}",
        inert(run),
        extent(summary.records, summary.span, summary.gaps),
        table(
            &[
                "signal", "type", "samples", "rate", "first", "last", "values"
            ],
            signals.collect()
        ),
        table(&["event", "count", "first", "last"], events.collect()),
    )
}

/// Returns the mean rate to three significant digits, or nothing if no time has passed.
fn rate(samples: u64, first: Time, last: Time) -> String {
    let hertz = (samples - 1) as f64 * 1e9 / last.abs_diff(first) as f64;
    if !hertz.is_finite() {
        return String::new();
    }
    format!("{} Hz", to_digits(hertz, 3))
}

pub fn json(
    run: &str,
    summary: &Summary,
    lost: &Losses,
    notes: &[InputError],
    error: Option<&InputError>,
) -> String {
    let signals = summary.signals.iter().map(|(name, signal)| {
        json!({
            "name": name,
            "type": signal.type_name(),
            "samples": signal.samples,
            "nan_samples": signal.nan_samples,
            "min": signal.range.as_ref().map(|(least, _)| bound(least)),
            "max": signal.range.as_ref().map(|(_, greatest)| bound(greatest)),
            "texts": signal.texts.iter().map(|text| text.to_json()).collect::<Value>(),
            "first_ns": signal.first,
            "last_ns": signal.last,
        })
    });
    let events = summary.events.iter().map(|(name, event)| {
        json!({
            "name": name,
            "count": event.count,
            "first_ns": event.first,
            "last_ns": event.last,
        })
    });
    let report = json!({
        "format": JSON_FORMAT,
        "run": run,
        "records": summary.records,
        "start_ns": summary.span.map(|(start, _)| start),
        "end_ns": summary.span.map(|(_, end)| end),
        "gaps": summary.gaps,
        "losses": losses(lost),
        "error": error.map(problem),
        "notes": notes.iter().map(problem).collect::<Value>(),
        "signals": signals.collect::<Value>(),
        "events": events.collect::<Value>(),
    });
    format!("{report:#}\n")
}

/// Returns one end of a signal's range as a JSON number, or `null` if it is infinite.
fn bound(value: &invigil_ingest::Value) -> Value {
    if let invigil_ingest::Value::Number(number) = *value {
        number.into()
    } else {
        value.to_json()
    }
}
