//! Makes the checks that one signal or one event suggests by itself.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexSet;
use invigil_ingest::{Catalog, Time, Value, counted, format_duration, to_digits};
use invigil_monitors::{quote_name, quote_text};

use super::profile::{ENOUGH_SAMPLES, Profiles, SignalProfile};
use super::{Suggestion, Topic, round};

/// The most signals that get checks, and the most events. It keeps the file within the limit on
/// rules.
const MOST_SUBJECTS: usize = 2000;
/// The most elements of one array that get checks. More would be an image or a buffer, and too many
/// to review.
const MOST_ELEMENTS: usize = 16;
/// A longer text is taken for a message, and not for a mode.
const LONGEST_MODE_BYTES: usize = 60;

/// Returns the checks of all signals and events. `left_out` gets the reasons why some have none.
pub(super) fn suggest(
    profile: &Profiles,
    catalog: &Catalog,
    left_out: &mut Vec<String>,
) -> Vec<Suggestion> {
    let mut suggestions = of_signals(profile, catalog, left_out);
    let mut events = profile.events();
    for (event, times) in events.by_ref().take(MOST_SUBJECTS) {
        if let Some(silence) = times.steady_silence(profile.end) {
            let name = catalog.event_name(event);
            let age = format!("time_since(@{})", quote_name(name));
            suggestions.push(of_silence(name, silence, [age], false));
        }
    }
    if let Some((event, _)) = events.next() {
        let name = catalog.event_name(event);
        left_out.push(format!(
            "@{name} and all after it: there are over {MOST_SUBJECTS} events"
        ));
    }
    suggestions
}

fn of_signals(
    profile: &Profiles,
    catalog: &Catalog,
    left_out: &mut Vec<String>,
) -> Vec<Suggestion> {
    let mut suggestions = Vec::new();
    // Signals that pause equally long, or stay the same equally long, share a check.
    let mut by_silence = BTreeMap::<Time, Vec<&str>>::new();
    let mut by_stillness = BTreeMap::<Time, Vec<&str>>::new();
    let mut long_arrays = IndexSet::new();
    let mut subjects = 0;
    let mut proven = HashSet::new();
    for (signal, name, seen) in profile.signals(catalog) {
        if let Some(array) = long_array(name) {
            long_arrays.insert(array);
            continue;
        }
        if subjects == MOST_SUBJECTS {
            left_out.push(format!(
                "{name} and all after it: there are over {MOST_SUBJECTS} signals"
            ));
            break;
        }
        subjects += 1;
        if profile.proves(signal, catalog) {
            proven.insert(name);
        }

        if seen.has_unknowns {
            left_out.push(format!("{name}: some of its samples are NaN or infinite"));
        } else if seen.has_text && seen.has_numbers {
            left_out.push(format!("{name}: it has both text and numbers"));
        } else if let Some(modes) = seen.modes() {
            suggestions.extend(of_modes(name, seen, modes));
        } else {
            suggestions.extend(of_numbers(name, seen, proven.contains(name)));
        }
        if catalog.event_of(signal).is_none()
            && let Some(silence) = seen.rhythm.steady_silence(profile.end)
        {
            by_silence.entry(silence).or_default().push(name);
        }
        if !seen.has_unknowns
            && let Some(stillness) = seen.novelties.steady_silence(profile.end)
        {
            let stillness = round::duration_above(stillness);
            by_stillness.entry(stillness).or_default().push(name);
        }
    }
    for array in long_arrays {
        left_out.push(format!(
            "{array}: its elements after the first {MOST_ELEMENTS}"
        ));
    }

    if !suggestions.is_empty()
        && let Some(suggestion) = of_length(profile.length(), !proven.is_empty())
    {
        suggestions.push(suggestion);
    }
    let are_proven = |names: &[&str]| names.iter().all(|name| proven.contains(name));
    for (stillness, names) in by_stillness {
        suggestions.push(of_stillness(&names, stillness, are_proven(&names)));
    }
    for (silence, names) in by_silence {
        let ages = names
            .iter()
            .map(|name| format!("age({})", quote_name(name)));
        suggestions.push(of_silence(
            subject(&names),
            silence,
            ages,
            are_proven(&names),
        ));
    }
    suggestions
}

/// Returns what a check's name and description call these signals.
fn subject<'a>(names: &[&'a str]) -> &'a str {
    match names {
        [only] => only,
        _ => "each signal",
    }
}

/// Returns a value as rules spell it.
pub(super) fn literal(value: &Value) -> String {
    if let Value::Text(text) = value {
        quote_text(text)
    } else {
        value.to_string()
    }
}

/// Returns the array's name, if this is one of its later elements or a part of one.
fn long_array(name: &str) -> Option<&str> {
    let index = |open: usize| name[open + 1..].split_once(']')?.0.parse::<usize>().ok();
    name.match_indices('[')
        .find(|&(open, _)| index(open) >= Some(MOST_ELEMENTS))
        .map(|(open, _)| &name[..open])
}

/// Suggests that a run lasts at least a quarter as long as this one.
fn of_length(length: Time, is_proven: bool) -> Option<Suggestion> {
    let quarter = length / 4;
    if quarter <= 0 {
        return None;
    }
    let limit = format_duration(round::duration_above(quarter));
    Some(Suggestion {
        topic: Topic::Rates,
        name: "run is whole".to_owned(),
        description: format!("the run lasts at least {limit}"),
        seen: format_duration(length),
        lines: vec![format!("finally elapsed() >= {limit}")],
        is_proven,
    })
}

/// Suggests that signals keep changing, which were the same for at most `stillness`.
fn of_stillness(names: &[&str], stillness: Time, is_proven: bool) -> Suggestion {
    let subject = subject(names);
    let limit = format_duration(round::duration_above(stillness.saturating_mul(2)));
    Suggestion {
        topic: Topic::Rates,
        is_proven,
        name: format!("{subject} is not stuck"),
        description: format!("{subject} changes at least every {limit}"),
        seen: format!("the same for at most {}", format_duration(stillness)),
        lines: names
            .iter()
            .map(|name| {
                format!(
                    "assert time_since(changed({})) <= {limit}",
                    quote_name(name)
                )
            })
            .collect(),
    }
}

/// Suggests that something keeps coming. `ages` are expressions for the time since it last came.
fn of_silence(
    subject: &str,
    silence: Time,
    ages: impl IntoIterator<Item = String>,
    is_proven: bool,
) -> Suggestion {
    let limit = format_duration(round::duration_above(silence.saturating_mul(3)));
    Suggestion {
        topic: Topic::Rates,
        is_proven,
        name: format!("{subject} keeps coming"),
        description: format!("{subject} comes at least every {limit}"),
        seen: format!("at most {} apart", format_duration(silence)),
        lines: ages
            .into_iter()
            .map(|age| format!("assert {age} <= {limit}"))
            .collect(),
    }
}

/// Suggests which values a signal may have, and which changes it may make.
fn of_modes(name: &str, profile: &SignalProfile, modes: &[Value]) -> Vec<Suggestion> {
    let signal = quote_name(name);
    let modes: Vec<_> = modes.iter().map(literal).collect();
    let is_flag = modes == ["false", "true"] || modes == ["true", "false"];
    if is_flag || modes.iter().any(|mode| mode.len() > LONGEST_MODE_BYTES) {
        return Vec::new();
    }

    let changes = counted(profile.changes, "change");
    let seen = format!("{changes} in {} samples", profile.rhythm.count);
    let suggestion = |aspect: &str, description: String, condition: String| Suggestion {
        topic: Topic::Modes,
        is_proven: false,
        name: format!("{name} {aspect}"),
        description,
        seen: seen.clone(),
        lines: vec![format!("assert {condition}")],
    };
    let mut suggestions = vec![match &modes[..] {
        [only] => suggestion(
            "stays",
            format!("{name} stays {only}"),
            format!("{signal} == {only}"),
        ),
        _ => suggestion(
            "values",
            format!("{name} has only these values"),
            format!("one_of({signal}, [{}])", modes.join(", ")),
        ),
    }];
    let allows_any = profile.moves.len() == modes.len() * (modes.len() - 1);
    if !allows_any && (modes.len() > 2 || profile.has_text) {
        let moves: Vec<_> = profile
            .moves
            .iter()
            .map(|&(from, to)| format!("{}: {}", modes[from], modes[to]))
            .collect();
        let condition = format!("follows({signal}, [{}])", moves.join(", "));
        suggestions.push(suggestion(
            "changes",
            format!("{name} changes only in these ways"),
            condition,
        ));
    }
    suggestions
}

/// Suggests that a signal never falls, or else its range and its greatest rate of change.
fn of_numbers(name: &str, profile: &SignalProfile, is_proven: bool) -> Vec<Suggestion> {
    let Some((least, greatest)) = profile.range else {
        return Vec::new();
    };
    let (low, high) = round::range_around(least, greatest);
    // Rounding may spoil a range at the ends of what floats can tell apart.
    let is_proven = is_proven && low < least && greatest < high && (high - low).is_normal();
    let signal = quote_name(name);
    let show = |number: f64| Value::Number(number).to_string();
    let suggestion =
        |topic, aspect: &str, description: String, seen: String, condition: String| Suggestion {
            topic,
            is_proven,
            name: format!("{name} {aspect}"),
            description: format!("{name} {description}"),
            seen,
            lines: vec![format!("assert {condition}")],
        };
    let seen = format!(
        "{} to {}",
        show(to_digits(least, 7)),
        show(to_digits(greatest, 7))
    );

    // A counter or a clock gets further in a longer run.
    if profile.falls == 0
        && profile.changes >= ENOUGH_SAMPLES
        && (!profile.has_fractions || profile.changes + 1 == profile.rhythm.count)
    {
        return vec![suggestion(
            Topic::Ranges,
            "rises",
            "never falls".to_owned(),
            seen,
            format!("change({signal}) >= 0"),
        )];
    }

    let [low, high] = [low, high].map(show);
    let words = format!("stays between {low} and {high}");
    let condition = format!("in_range({signal}, {low}, {high})");
    let mut suggestions = vec![suggestion(Topic::Ranges, "range", words, seen, condition)];

    // Noise jumps across its whole range, and has no rate of its own.
    if profile.changes >= ENOUGH_SAMPLES
        && profile.greatest_step <= (greatest - least) / 3.0
        && profile.steepest.is_finite()
    {
        let limit = show(round::number_above(2.0 * profile.steepest));
        let words = format!("changes by at most {limit} a second");
        let seen = show(to_digits(profile.steepest, 3));
        suggestions.push(suggestion(
            Topic::Rates,
            "rate",
            words,
            seen,
            format!("abs(derivative({signal})) <= {limit}"),
        ));
    }
    suggestions
}
