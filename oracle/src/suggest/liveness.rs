//! Makes the checks that a run goes on, that its records keep coming, and that its signals keep
//! changing.

use std::collections::BTreeMap;

use invigil_ingest::{Time, format_duration};
use invigil_monitors::quote_name;

use super::names::Element;
use super::summary::Summary;
use super::{Kind, Suggestion, rank, round, signals};

/// The most signals in one check. More would be too many to review.
const MOST_SIGNALS: usize = 200;
/// The most fields of one event in a check, since they come from one source and stick together.
const MOST_FIELDS: usize = 3;

/// What the signals that share a check have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    /// How long they pause, or stay the same.
    longest: Time,
    event: Option<&'a str>,
    /// A signal that only some runs have stands alone, so that its lack excuses no other.
    alone: Option<&'a str>,
}

/// Returns the checks of the signals, and that of the run's length if the run `has_checks` already.
pub(super) fn of_signals(summary: &Summary, has_checks: bool) -> Vec<Suggestion> {
    let long_arrays = signals::long_arrays(summary);
    let mut by_silence = BTreeMap::<_, Vec<&str>>::new();
    let mut by_stillness = BTreeMap::<_, Vec<&str>>::new();
    for (name, signal) in &summary.signals {
        let event = signal.event.as_deref();
        let element = Element::of(name, event);
        if signal.is_passed_over || element.is_some_and(|it| long_arrays.contains(it.array)) {
            continue;
        }
        let group = |longest| Group {
            longest,
            event,
            alone: (!summary.is_in_all_runs(&quote_name(name))).then_some(name.as_str()),
        };
        if let Some(silence) = signal.silence.filter(|_| event.is_none()) {
            by_silence.entry(group(silence)).or_default().push(name);
        }
        if let Some(stillness) = signal.stillness.filter(|_| !signal.has_unknowns) {
            let group = group(round::duration_above(stillness));
            by_stillness.entry(group).or_default().push(name);
        }
    }

    let mut suggestions = Vec::new();
    if has_checks {
        let is_proven = summary.signals.values().any(|signal| signal.is_proven);
        suggestions.extend(of_length(summary.shortest, is_proven));
    }
    let complete = |suggestion, names: &[&str]| Suggestion {
        reads: names.iter().map(|name| quote_name(name)).collect(),
        is_proven: names.iter().all(|&name| summary.signals[name].is_proven),
        ..suggestion
    };
    for (group, names) in by_stillness {
        let names = group.best(names);
        suggestions.push(complete(of_stillness(&group, &names), &names));
    }
    for (group, names) in by_silence {
        let names = group.best(names);
        let age = |name: &&str| format!("age({})", quote_name(name));
        let check = of_silence(&group.title(&names), group.longest, names.iter().map(age));
        suggestions.push(complete(check, &names));
    }
    suggestions
}

/// Suggests that each steady event keeps coming.
pub(super) fn of_events(summary: &Summary) -> impl Iterator<Item = Suggestion> {
    summary.events.iter().filter_map(|(name, event)| {
        let spelling = format!("@{}", quote_name(name));
        let age = format!("time_since({spelling})");
        Some(Suggestion {
            reads: vec![spelling],
            ..of_silence(name, event.silence?, [age])
        })
    })
}

impl Group<'_> {
    /// Keeps the signals that matter most, if there are too many.
    fn best<'a>(&self, mut names: Vec<&'a str>) -> Vec<&'a str> {
        let most = self.event.map_or(MOST_SIGNALS, |_| MOST_FIELDS);
        if self.event.is_some() || names.len() > most {
            // Positive floats are in the order of their bits.
            names.sort_by_cached_key(|name| !rank::interest(name, self.event).to_bits());
            names.truncate(most);
        }
        names
    }

    /// Returns what a check's name and description call these signals.
    fn title(&self, names: &[&str]) -> String {
        match (names, self.event) {
            ([only], _) => (*only).to_owned(),
            (_, Some(event)) => event.to_owned(),
            _ => "each signal".to_owned(),
        }
    }
}

/// Suggests that a run lasts at least a quarter as long as the shortest.
fn of_length(length: Time, is_proven: bool) -> Option<Suggestion> {
    let quarter = length / 4;
    if quarter <= 0 {
        return None;
    }
    let limit = format_duration(round::duration_above(quarter));
    Some(Suggestion {
        kind: Kind::Length,
        subject: String::new(),
        reads: Vec::new(),
        name: "run is whole".to_owned(),
        description: format!("the run lasts at least {limit}"),
        seen: format_duration(length),
        lines: vec![format!("finally elapsed() >= {limit}")],
        is_proven,
    })
}

/// Suggests that signals keep changing.
fn of_stillness(group: &Group, names: &[&str]) -> Suggestion {
    let title = group.title(names);
    let limit = format_duration(round::duration_above(group.longest.saturating_mul(2)));
    let line = |name: &&str| {
        let signal = quote_name(name);
        format!("assert time_since(changed({signal})) <= {limit}")
    };
    Suggestion {
        kind: Kind::Stillness,
        subject: names[0].to_owned(),
        reads: Vec::new(),
        is_proven: false,
        name: format!("{title} is not stuck"),
        description: format!("{title} changes at least every {limit}"),
        seen: format!("the same for at most {}", format_duration(group.longest)),
        lines: names.iter().map(line).collect(),
    }
}

/// Returns how long something may be silent that was so for at most `silence`.
pub(super) fn silence_limit(silence: Time) -> Time {
    round::duration_above(silence.saturating_mul(3))
}

/// Suggests that something keeps coming. `ages` are expressions for the time since it last came.
fn of_silence(subject: &str, silence: Time, ages: impl IntoIterator<Item = String>) -> Suggestion {
    let limit = format_duration(silence_limit(silence));
    Suggestion {
        kind: Kind::Silence,
        subject: subject.to_owned(),
        reads: Vec::new(),
        is_proven: false,
        name: format!("{subject} keeps coming"),
        description: format!("{subject} comes at least every {limit}"),
        seen: format!("at most {} apart", format_duration(silence)),
        lines: ages
            .into_iter()
            .map(|age| format!("assert {age} <= {limit}"))
            .collect(),
    }
}
