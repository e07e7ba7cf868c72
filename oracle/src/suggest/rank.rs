//! Guesses which checks are most worth having.
//!
//! A check's worth comes from its kind and from the words in its subject's name. Each further check
//! of one topic, or of one kind, is then worth less, so that a short list still covers the system.

use std::collections::HashMap;
use std::hash::Hash;

use super::names::{Element, words};
use super::summary::Summary;
use super::{Kind, Suggestion};

/// The words for what requirements are commonly about, with spaces between them.
const MEASURED: &str = "accel acceleration airspeed altitude angular battery current depth \
    distance effort eph epv force gyro height level load mode output power pressure ram range \
    ranges remaining rpm satellites speed state temp temperature throttle thrust torque usage vel \
    velocity vibration volt voltage volts vx vy vz";
/// The words for a flag or a count that stays as it is while all is well.
const ALARMS: &str = "alarm clipping critical error errors fail failed failsafe failure failures \
    fault faults lost overflow unhealthy warning";
/// The words for what depends on the place, the day or the build, or is of use only in debugging.
const INCIDENTAL: &str = "alt arguments available baro bias count counter cov covariance \
    covariances data debug delta dt ellipsoid file flags function heading index innov instance \
    integral lat latitude length line lon longitude msl offset orientation priority q raw ref req \
    reset states time type var variance variances version yaw";
/// The same, for the name of a topic.
const INCIDENTAL_TOPICS: &str = "baro debug home rosout static timestamps variances";
/// A signal that never gets further from zero than this shows only the noise of rounding.
const NOISE: f64 = 1e-6;
const COMMANDS: &str = "ack cmd command commands goal reply request response";

fn has_any(words: &[String], list: &str) -> bool {
    let mut listed = list.split(' ');
    listed.any(|listed| words.iter().any(|word| word == listed))
}

/// Returns how much a signal's name suggests that it matters, with 1 for an ordinary one.
pub(super) fn interest(name: &str, event: Option<&str>) -> f64 {
    let field = event.and_then(|event| name.strip_prefix(event));
    let in_field = words(field.unwrap_or(name));
    let in_event = words(event.unwrap_or_default());
    let mut interest = if has_any(&in_field, INCIDENTAL) || has_any(&in_event, INCIDENTAL_TOPICS) {
        0.1
    } else if has_any(&in_field, MEASURED) || has_any(&in_field, ALARMS) {
        3.0
    } else {
        1.0
    };
    if has_any(&in_event, MEASURED) {
        interest *= 1.5;
    }
    // A further instance repeats the first, and the order of a list's entries may be by chance.
    let is_in_a_list = Element::of(name, event).is_some_and(|element| !element.field.is_empty());
    if is_in_a_list || event.is_some_and(|event| event.ends_with(']')) {
        interest *= 0.4;
    }
    interest
}

fn worth(suggestion: &Suggestion, event: Option<&str>, summary: &Summary) -> f64 {
    let subject = &suggestion.subject;
    let range = summary.signals.get(subject).and_then(|signal| signal.range);
    let is_noise = range.is_some_and(|(low, high)| low < high && low.abs().max(high.abs()) < NOISE);
    let interest = interest(subject, event) * if is_noise { 0.1 } else { 1.0 };
    let worth = match suggestion.kind {
        Kind::Alarm | Kind::Length => 100.0,
        Kind::Template => 6.0,
        Kind::Answer if has_any(&words(&suggestion.name), COMMANDS) => 10.0,
        // Among a log's many steady topics, some follow others by chance.
        Kind::Answer => 0.3,
        Kind::Silence | Kind::Stillness if suggestion.lines.len() > 1 && event.is_none() => 10.0,
        Kind::Silence => {
            // A topic that comes often is one that the system runs on.
            let rate_hz = summary.events.get(subject).map_or(1.0, |it| it.rate_hz);
            (0.6 + 0.6 * rate_hz.clamp(1.0, 100.0).log10()) * interest.min(1.5)
        }
        Kind::Range | Kind::Values => interest,
        Kind::Constant if is_quiet_alarm(suggestion, summary, event) => 2.0,
        Kind::Changes => 0.6 * interest,
        Kind::Rate | Kind::Stillness => 0.5 * interest,
        Kind::Rise | Kind::Constant => 0.1 * interest,
    };
    let mut reads = suggestion.reads.iter();
    if reads.all(|name| summary.is_in_all_runs(name)) {
        worth
    } else {
        0.7 * worth
    }
}

/// Returns true if the check is of a flag or a count of faults that stayed at zero.
fn is_quiet_alarm(suggestion: &Suggestion, summary: &Summary, event: Option<&str>) -> bool {
    let subject = &suggestion.subject;
    let field = event.and_then(|event| subject.strip_prefix(event));
    let range = summary.signals.get(subject).and_then(|signal| signal.range);
    range == Some((0.0, 0.0)) && has_any(&words(field.unwrap_or(subject)), ALARMS)
}

/// A suggestion while it is ranked.
struct Entry {
    position: usize,
    suggestion: Suggestion,
    /// Its event without the number of the instance, or else its subject.
    topic: String,
    worth: f64,
}

/// Returns the suggestions with the best first, each after its position among those given.
pub(super) fn best_first(
    suggestions: Vec<Suggestion>,
    summary: &Summary,
) -> Vec<(usize, Suggestion)> {
    let mut entries = Vec::new();
    for (position, suggestion) in suggestions.into_iter().enumerate() {
        let subject = suggestion.subject.as_str();
        let ends = subject.match_indices('.').map(|(dot, _)| dot);
        let mut starts = ends.chain([subject.len()]).map(|end| &subject[..end]);
        let event = starts.find(|start| summary.events.contains_key(*start));
        let topic = event.map_or(subject, |event| event.split('[').next().unwrap_or(event));
        entries.push(Entry {
            position,
            topic: topic.to_owned(),
            worth: worth(&suggestion, event, summary),
            suggestion,
        });
    }
    sort(&mut entries);
    discount(&mut entries, 0.5, |entry| entry.topic.clone());
    discount(&mut entries, 0.04, |entry| entry.suggestion.kind);
    let ranked = entries.into_iter();
    ranked
        .map(|entry| (entry.position, entry.suggestion))
        .collect()
}

fn sort(entries: &mut [Entry]) {
    entries.sort_by(|one, other| other.worth.total_cmp(&one.worth));
}

/// Lowers each entry's worth for every better one with the same key, and sorts them again.
fn discount<K: Eq + Hash>(entries: &mut [Entry], rate: f64, key: impl Fn(&Entry) -> K) {
    let mut counts = HashMap::<K, f64>::new();
    for entry in entries.iter_mut() {
        let better = counts.entry(key(entry)).or_default();
        entry.worth /= 1.0 + rate * *better;
        *better += 1.0;
    }
    sort(entries);
}
