//! One check's result in words, as the terminal and JUnit reports both give it.

use invigil_ingest::{Value, format_duration, format_time};
use invigil_monitors::{Finding, Outcome, Verdict, quote_name};

use super::counted;

/// Such as `1 violation, 4 activations, margin -1`.
pub(super) fn headline(outcome: &Outcome) -> String {
    let parts = [
        (outcome.violations > 0).then(|| counted(outcome.violations, "violation")),
        (outcome.verdict != Verdict::Error).then(|| counted(outcome.activations, "activation")),
        outcome.margin.map(|margin| format!("margin {}", rounded(margin))),
        (outcome.unjudged > 0).then(|| format!("{} unjudged", format_duration(outcome.unjudged))),
        (outcome.unjudged_instances > 0).then(|| format!("{} unjudged", counted(outcome.unjudged_instances, "instance"))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// The lines that explain any verdict but `pass`.
pub(super) fn details(outcome: &Outcome) -> Vec<String> {
    let mut lines = Vec::new();
    if outcome.verdict == Verdict::Fail {
        lines.extend(outcome.failures.iter().map(finding));
        if let unlisted @ 1.. = outcome.violations.saturating_sub(outcome.failures.len() as u64) {
            lines.push(format!("and {unlisted} more"));
        }
        let is_new = |closest: &&Finding| outcome.failures.iter().all(|failure| failure.start != closest.start);
        lines.extend(outcome.closest.as_ref().filter(is_new).map(|closest| format!("worst {}", finding(closest))));
    } else if outcome.verdict == Verdict::Inconclusive {
        lines.extend(outcome.doubts.iter().map(finding));
    }
    let label = if outcome.verdict == Verdict::Inconclusive && !outcome.doubts.is_empty() { "to settle it: " } else { "" };
    lines.extend(outcome.explanation.iter().flat_map(|explanation| explanation.lines()).map(|line| format!("{label}{line}")));
    lines
}

fn finding(finding: &Finding) -> String {
    let place = match finding.end - finding.start {
        1 => format!("at {}", format_time(finding.start)),
        length => format!("from {} for {}", format_time(finding.start), format_duration(length)),
    };
    let value = |(name, value): &(String, Option<Value>)| match value {
        Some(value) => format!("{} = {value}", quote_name(name)),
        None => format!("no {}", quote_name(name)),
    };
    let values = finding.values.iter().map(value).collect::<Vec<_>>().join(", ");
    match (&finding.reason, values.is_empty()) {
        (Some(reason), true) => format!("{place}: {reason}"),
        (Some(reason), false) => format!("{place}: {reason} ({values})"),
        (None, false) => format!("{place}: {values}"),
        (None, true) => place,
    }
}

/// To six significant digits: a margin is a difference, whose last digits are rounding noise.
fn rounded(number: f64) -> Value {
    Value::Number(format!("{number:.5e}").parse().unwrap_or(number))
}
