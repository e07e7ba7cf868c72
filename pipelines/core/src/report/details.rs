//! One check's result in words, as the reports give it.

use std::iter::once;

use invigil_ingest::{
    Time, Value, and_more, counted, first_and_more, format_duration, format_time, to_digits,
};
use invigil_monitors::{Finding, Measurement, Outcome, Verdict, quote_name};
use invigil_oracle::internal::{CheckResult, RunResult};
use itertools::Itertools;

use super::records;

/// How many keys and intervals have their measurements shown. The JSON has them all.
const MEASURED_PARTS: usize = 10;
/// How many significant digits a margin or a measurement usually has.
const DIGITS: usize = 6;
/// A relative difference below this is the noise of floating-point arithmetic.
const NOISE: f64 = 1e-12;
/// How many of the checks that were left out are named. The JSON has them all.
const NAMED_CHECKS: usize = 20;

/// Returns a check's figures in one line, such as `1 violation, 4 activations, margin -1`.
pub fn headline(result: &CheckResult) -> String {
    let outcome = &result.outcome;
    let mut parts = Vec::new();
    if result.check.labels.waiver.is_some() {
        parts.push("waived".to_owned());
    } else if result.is_excused() {
        parts.push("only a warning".to_owned());
    }
    if outcome.is_invalid {
        parts.push("invalid".to_owned());
    }
    if !outcome.slices.is_empty() {
        let count = outcome.slices.len() as u64;
        parts.push(count_parts(outcome.verdict, &outcome.slices, count, "key"));
    }
    if outcome.interval_count > 0 {
        let count = outcome.interval_count;
        parts.push(count_parts(
            outcome.verdict,
            &outcome.intervals,
            count,
            "interval",
        ));
    }
    if let Some((start, _)) = outcome.first_trimmed_away {
        parts.push(format!(
            "{} too short for `trim` (first at {})",
            counted(outcome.trimmed_away, "interval"),
            format_time(start)
        ));
    }
    if outcome.violations > 0 {
        parts.push(counted(outcome.violations, "violation"));
    }
    if outcome.verdict != Verdict::Error {
        parts.push(counted(outcome.activations, "activation"));
    }
    if let Some(margin) = outcome.margin {
        parts.push(format!("margin {}", rounded(margin)));
    }
    if outcome.unjudged > 0 {
        parts.push(format!("{} unjudged", format_duration(outcome.unjudged)));
    }
    if outcome.unjudged_instances > 0 {
        let instances = counted(outcome.unjudged_instances, "instance");
        parts.push(format!("{instances} unjudged"));
    }
    parts.join(", ")
}

/// Counts a check's keys or intervals. If the check did not pass and they are all `listed`, this
/// also says how many share its verdict.
fn count_parts(verdict: Verdict, listed: &[Outcome], count: u64, noun: &str) -> String {
    let all = counted(count, noun);
    if verdict > Verdict::Pass && count > 1 && count == listed.len() as u64 {
        let alike = listed.iter().filter(|part| part.verdict == verdict);
        return format!("{} of {all}", alike.count());
    }
    all
}

/// Returns a line for the check's own measurements, or one for each of its first keys and
/// intervals.
pub fn measurement_lines(outcome: &Outcome) -> Vec<String> {
    let mut lines = Vec::new();
    let mut measured_parts = 0;
    for whole in once(outcome).chain(&outcome.slices) {
        let parts = once(whole).chain(&whole.intervals);
        for part in parts.filter(|part| !part.measurements.is_empty()) {
            measured_parts += 1;
            if measured_parts <= MEASURED_PARTS {
                let values = part
                    .measurements
                    .iter()
                    .map(|own| measurement(own, breach(part)))
                    .join(", ");
                lines.push(part_prefix(&whole.key, part.interval) + &values);
            }
        }
    }
    if let Some(more) = and_more(measured_parts, MEASURED_PARTS) {
        lines.push(format!("{more}, in the JSON report"));
    }
    lines
}

/// Returns a text for each of the measurements that are outside any check.
pub fn run_measurements(run: &RunResult) -> Vec<String> {
    let breaches = run
        .checks
        .iter()
        .filter_map(|result| breach(&result.outcome));
    let least = breaches.reduce(f64::min);
    let all = run.measurements.iter();
    all.map(|own| measurement(own, least)).collect()
}

/// Returns by how much a failed check broke its limit, which is infinite if it has no margin.
fn breach(outcome: &Outcome) -> Option<f64> {
    (outcome.verdict == Verdict::Fail).then(|| outcome.margin.map_or(f64::INFINITY, f64::abs))
}

/// Rounds a number that may have broken a limit by `breach`. It keeps enough digits to show that
/// much, and never becomes a round number, as the limit is likely to be.
fn rounded_beside(number: f64, breach: f64) -> Value {
    let is_faithful = |&short: &f64| {
        let error = (short - number).abs();
        let is_round = short == to_digits(number, DIGITS - 1);
        let is_noise = error <= NOISE * number.abs();
        error < breach / 2.0 && (!is_round || is_noise)
    };
    let mut shorter = (DIGITS..=f64::DIGITS as usize).map(|digits| to_digits(number, digits));
    Value::Number(shorter.find(is_faithful).unwrap_or(number))
}

/// Says which checks were not selected, if there are any.
pub fn left_out(ids: &[impl AsRef<str>]) -> Option<String> {
    let names = first_and_more(ids.iter().map(AsRef::as_ref), NAMED_CHECKS);
    (!ids.is_empty()).then(|| format!("Left out by --select or --skip: {}.", names.join(", ")))
}

fn measurement(measurement: &Measurement, breach: Option<f64>) -> String {
    let name = quote_name(&measurement.name);
    let value = match &measurement.value {
        None => return format!("{name} is unknown"),
        &Some(Value::Number(number)) if number.fract() != 0.0 => match breach {
            Some(breach) => rounded_beside(number, breach),
            None => rounded(number),
        },
        Some(value) => value.clone(),
    };
    match &measurement.unit {
        Some(unit) => format!("{name} = {value} {unit}"),
        None => format!("{name} = {value}"),
    }
}

/// Returns the start of a line about one part of a check, such as `robot = 3, interval 2 s to 5 s:`
/// and a space. It is empty for the whole check.
fn part_prefix(key: &[(String, Value)], interval: Option<(Time, Time)>) -> String {
    let mut parts: Vec<_> = key
        .iter()
        .map(|(name, value)| format!("{} = {value}", quote_name(name)))
        .collect();
    if let Some((start, end)) = interval {
        parts.push(format!(
            "interval {} to {}",
            format_time(start),
            format_time(end)
        ));
    }
    if parts.is_empty() {
        return String::new();
    }
    parts.join(", ") + ": "
}

/// Returns the lines that explain any verdict but `pass`.
pub fn details(result: &CheckResult) -> Vec<String> {
    let outcome = &result.outcome;
    let mut lines = Vec::new();
    if let Some(reason) = &result.check.labels.waiver {
        lines.push(format!("waived: {reason}"));
    }
    match outcome.verdict {
        Verdict::Fail => {
            if let Some(why) = &result.why {
                lines.push(format!("why: {why}"));
            }
            lines.extend(failure_lines(result));
        }
        Verdict::Inconclusive => lines.extend(outcome.doubts.iter().map(finding)),
        _ => {}
    }
    if let Some(explanation) = &outcome.explanation {
        let label = if is_explanation_a_remedy(outcome) {
            "to settle it: "
        } else {
            ""
        };
        lines.extend(explanation.lines().map(|line| format!("{label}{line}")));
    }
    lines
}

/// Returns true if the outcome's explanation says how to settle its doubts.
pub fn is_explanation_a_remedy(outcome: &Outcome) -> bool {
    outcome.verdict == Verdict::Inconclusive && !outcome.doubts.is_empty()
}

/// Lists the first failures, and the worst if that is not among them.
fn failure_lines(result: &CheckResult) -> Vec<String> {
    let outcome = &result.outcome;
    let mut lines = Vec::new();
    for (index, failure) in outcome.failures.iter().enumerate() {
        lines.extend(records::lines(result, index, finding(failure)));
    }
    let listed = outcome.failures.len().max(1);
    if let Some(more) = and_more(outcome.violations as usize, listed) {
        lines.push(more);
    }
    if let Some(worst) = &outcome.closest {
        let is_worst = |failure: &Finding| failure.start == worst.start && failure.key == worst.key;
        if !outcome.failures.iter().any(is_worst) {
            lines.push(labelled_finding(worst, "worst "));
        }
    }
    lines
}

/// Says where a finding lies, its reason, and the values there.
pub fn finding(finding: &Finding) -> String {
    labelled_finding(finding, "")
}

fn labelled_finding(finding: &Finding, label: &str) -> String {
    let prefix = part_prefix(&finding.key, finding.interval);
    let start = format_time(finding.start);
    let place = match finding.end - finding.start {
        1 => format!("{prefix}{label}at {start}"),
        length => format!(
            "{prefix}{label}from {start} for {}",
            format_duration(length)
        ),
    };
    let value = |(name, value): &(String, Option<Value>)| match value {
        Some(value) => format!("{} = {value}", quote_name(name)),
        None => format!("no {}", quote_name(name)),
    };
    let values = finding.values.iter().map(value).join(", ");
    match &finding.reason {
        Some(reason) if values.is_empty() => format!("{place}: {reason}"),
        Some(reason) => format!("{place}: {reason} ({values})"),
        None if values.is_empty() => place,
        None => format!("{place}: {values}"),
    }
}

/// Rounds to six significant digits. A margin is a difference, whose last digits are noise. No
/// number becomes 0, or changes its sign.
pub fn rounded(number: f64) -> Value {
    Value::Number(to_digits(number, DIGITS))
}
