//! Makes the checks that the values of a signal, a vector or an array suggest.

use std::collections::HashSet;

use indexmap::IndexMap;
use invigil_ingest::{Value, counted, to_digits};
use invigil_monitors::{quote_name, quote_text};

use super::names::{Element, vector_of};
use super::profile::ENOUGH_SAMPLES;
use super::summary::{Modes, SignalSummary, Summary, union};
use super::text::LeftOut;
use super::{Kind, Suggestion, round};

/// A longer array gets one check for all its elements, and none for each.
const LONGEST_VECTOR: usize = 4;
/// A longer text is taken for a message, and not for a mode.
const LONGEST_MODE_BYTES: usize = 60;

const PASSED_OVER: &str = "Parameters, timestamps, ids, sequence numbers and padding";
const IMPLAUSIBLE: &str = "Their numbers give no sensible limit";

/// Returns the checks of all signals' values. `left_out` gets the reasons why some have none.
pub(super) fn suggest(summary: &Summary, left_out: &mut LeftOut) -> Vec<Suggestion> {
    let long_arrays = long_arrays(summary);
    let mut arrays = IndexMap::<_, Vec<_>>::new();
    // The parts of a vector share a check of each kind.
    let mut checks = IndexMap::<_, Vec<_>>::new();
    for (name, signal) in &summary.signals {
        let event = signal.event.as_deref();
        if signal.is_passed_over {
            left_out.add(PASSED_OVER, name);
        } else if let Some(element) = Element::of(name, event)
            && long_arrays.contains(element.array)
        {
            let elements = arrays.entry((element.array, element.field)).or_default();
            elements.push((name.as_str(), signal));
        } else {
            let subject = vector_of(name, event).unwrap_or(name);
            for check in of_signal(name, signal, left_out) {
                checks.entry((subject, check.kind)).or_default().push(check);
            }
        }
    }

    let mut suggestions = Vec::new();
    for ((vector, _), parts) in checks {
        suggestions.extend(of_vector(vector, parts));
    }
    for ((array, field), elements) in arrays {
        match of_array(array, field, &elements) {
            Some(suggestion) => suggestions.push(suggestion),
            None => left_out.add(IMPLAUSIBLE, &format!("{array}[*]{field}")),
        }
    }
    suggestions
}

/// Returns the arrays that are too long to have checks for each element.
pub(super) fn long_arrays(summary: &Summary) -> HashSet<&str> {
    let signals = summary.signals.iter();
    signals
        .filter_map(|(name, signal)| Element::of(name, signal.event.as_deref()))
        .filter(|element| element.index >= LONGEST_VECTOR)
        .map(|element| element.array)
        .collect()
}

/// Returns a value as rules spell it.
pub(super) fn literal(value: &Value) -> String {
    if let Value::Text(text) = value {
        quote_text(text)
    } else {
        value.to_string()
    }
}

fn show(number: f64) -> String {
    Value::Number(number).to_string()
}

/// Words a range for a comment, in which an end that is all but zero is shown as zero.
fn show_range((least, greatest): (f64, f64)) -> String {
    let [least, greatest] = [least, greatest].map(|end| {
        let is_tiny = end.abs() < 1.0 && !round::is_plausible(end);
        show(if is_tiny { 0.0 } else { to_digits(end, 7) })
    });
    format!("{least} to {greatest}")
}

/// Returns a check with one condition on one signal. Its `seen` is still to be filled in.
fn assertion(kind: Kind, name: &str, description: &str, condition: &str) -> Suggestion {
    Suggestion {
        kind,
        subject: name.to_owned(),
        reads: vec![quote_name(name)],
        name: format!("{name} {}", wording(kind).0),
        description: format!("{name} {description}"),
        seen: String::new(),
        lines: vec![format!("assert {condition}")],
        is_proven: false,
    }
}

/// Returns the end of a check's name, and what the check says of each part of a vector.
fn wording(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Rise => ("rises", "never falls"),
        Kind::Rate => ("rate", "changes no faster than this"),
        Kind::Constant => ("stays", "keeps its value"),
        Kind::Values => ("values", "has only these values"),
        Kind::Changes => ("changes", "changes only in these ways"),
        _ => ("range", "stays in its range"),
    }
}

fn of_signal(name: &str, signal: &SignalSummary, left_out: &mut LeftOut) -> Vec<Suggestion> {
    if signal.has_unknowns {
        left_out.add("Some of their samples are NaN or infinite", name);
    } else if signal.has_text && signal.has_numbers {
        left_out.add("They have both text and numbers", name);
    } else if let Some(modes) = &signal.modes {
        let mut numbers = modes.values.iter().filter_map(Value::to_f64);
        if numbers.all(round::is_plausible) {
            return of_modes(name, signal, modes);
        }
        left_out.add(IMPLAUSIBLE, name);
    } else if let Some(range) = signal.range {
        let suggestions = of_numbers(name, signal, range);
        if suggestions.is_empty() {
            left_out.add(IMPLAUSIBLE, name);
        }
        return suggestions;
    }
    Vec::new()
}

/// Joins the checks of one kind that a vector's parts have.
fn of_vector(vector: &str, mut parts: Vec<Suggestion>) -> Option<Suggestion> {
    if parts.len() < 2 {
        return parts.pop();
    }
    let kind = parts[0].kind;
    let (aspect, description) = wording(kind);
    let line = |part: &Suggestion| format!("{}  # seen: {}", part.lines[0], part.seen);
    Some(Suggestion {
        kind,
        subject: vector.to_owned(),
        reads: parts.iter().flat_map(|part| part.reads.clone()).collect(),
        name: format!("{vector} {aspect}"),
        description: format!("each part of {vector} {description}"),
        seen: String::new(),
        lines: parts.iter().map(line).collect(),
        is_proven: parts.iter().all(|part| part.is_proven),
    })
}

/// Suggests one range for all of an array's elements, or for one field of them all.
fn of_array(array: &str, field: &str, elements: &[(&str, &SignalSummary)]) -> Option<Suggestion> {
    let signals = || elements.iter().map(|&(_, signal)| signal);
    if field.contains('[') || signals().any(|signal| signal.has_text) {
        return None;
    }
    let range = signals().fold(None, |range, signal| union(range, signal.range))?;
    let (low, high) = round::range_around(range.0, range.1)?;
    let [low, high] = [low, high].map(show);

    let item = quote_name(&format!("item{field}"));
    let (filter, proviso) = if signals().any(|signal| signal.has_unknowns) {
        (format!(" if not is_nan({item})"), ", unless it is NaN")
    } else {
        (String::new(), "")
    };
    // An event's array is judged in each of its records, however seldom those come.
    let event = elements[0].1.event.as_deref();
    let list = match event.and_then(|event| array.strip_prefix(event)?.strip_prefix('.')) {
        Some(field) => format!("record.{}", quote_name(field)),
        None => quote_name(array),
    };
    let name = format!("{array}{field}");
    let condition = format!("all([in_range({item}, {low}, {high}) for item in {list}{filter}])");
    let trigger = event.map(|event| format!("on @{} as record", quote_name(event)));
    Some(Suggestion {
        lines: trigger
            .into_iter()
            .chain([format!("assert {condition}")])
            .collect(),
        reads: vec![quote_name(elements[0].0)],
        description: format!("each of {name} stays between {low} and {high}{proviso}"),
        seen: show_range(range),
        ..assertion(Kind::Range, &name, "", &condition)
    })
}

/// Suggests which values a signal may have, and which changes it may make.
fn of_modes(name: &str, summary: &SignalSummary, modes: &Modes) -> Vec<Suggestion> {
    let signal = quote_name(name);
    let values: Vec<_> = modes.values.iter().map(literal).collect();
    let is_flag = values == ["false", "true"] || values == ["true", "false"];
    if is_flag || values.iter().any(|value| value.len() > LONGEST_MODE_BYTES) {
        return Vec::new();
    }

    let changes = counted(summary.changes, "change");
    let suggestion = |kind, description: &str, condition: String| Suggestion {
        seen: format!("{changes} in {} samples", summary.samples),
        ..assertion(kind, name, description, &condition)
    };
    let mut suggestions = vec![match &values[..] {
        [only] => suggestion(
            Kind::Constant,
            &format!("stays {only}"),
            format!("{signal} == {only}"),
        ),
        _ => suggestion(
            Kind::Values,
            wording(Kind::Values).1,
            format!("one_of({signal}, [{}])", values.join(", ")),
        ),
    }];
    let allows_any = modes.moves.len() == values.len() * (values.len() - 1);
    if !allows_any && !modes.moves.is_empty() && (values.len() > 2 || summary.has_text) {
        let moves: Vec<_> = modes
            .moves
            .iter()
            .map(|&(from, to)| format!("{}: {}", values[from], values[to]))
            .collect();
        suggestions.push(suggestion(
            Kind::Changes,
            wording(Kind::Changes).1,
            format!("follows({signal}, [{}])", moves.join(", ")),
        ));
    }
    suggestions
}

/// Suggests that a signal never falls, or else its range and its greatest rate of change.
fn of_numbers(name: &str, summary: &SignalSummary, range: (f64, f64)) -> Vec<Suggestion> {
    let (least, greatest) = range;
    let limits = round::range_around(least, greatest);
    // Rounding may spoil a range at the ends of what floats can tell apart.
    let holds = |(low, high): (f64, f64)| low < least && greatest < high;
    let is_proven = summary.is_proven && limits.is_some_and(holds);
    let signal = quote_name(name);
    let suggestion = |kind, description: &str, seen: String, condition: String| Suggestion {
        seen,
        is_proven,
        ..assertion(kind, name, description, &condition)
    };
    let seen = show_range(range);

    // A counter or a clock gets further in a longer run.
    if summary.only_rises {
        let condition = format!("change({signal}) >= 0");
        return vec![suggestion(Kind::Rise, "never falls", seen, condition)];
    }
    let Some((low, high)) = limits else {
        return Vec::new();
    };
    let [low, high] = [low, high].map(show);
    let words = format!("stays between {low} and {high}");
    let condition = format!("in_range({signal}, {low}, {high})");
    let mut suggestions = vec![suggestion(Kind::Range, &words, seen, condition)];

    // Noise jumps across its whole range, and has no rate of its own.
    if summary.changes >= ENOUGH_SAMPLES
        && summary.greatest_step <= (greatest - least) / 3.0
        && summary.steepest > 0.0
        && round::is_plausible(summary.steepest)
    {
        let limit = show(round::number_above(2.0 * summary.steepest));
        suggestions.push(suggestion(
            Kind::Rate,
            &format!("changes by at most {limit} a second"),
            show(to_digits(summary.steepest, 3)),
            format!("abs(derivative({signal})) <= {limit}"),
        ));
    }
    suggestions
}
