//! Finds pairs in which one thing always answers another: two events, by an id or in turn, or two
//! switches.
//!
//! The run's profile gives the candidates, which are the pairs whose counts fit. A second reading
//! follows each of them. A pair is refuted if a command comes again before it is answered, and it
//! is suggested if its answers were prompt and none is overdue at the end.

use std::collections::{BTreeMap, HashMap};

use invigil_ingest::{Batch, Catalog, EventId, SignalId, Time, Value, format_duration};
use invigil_monitors::quote_name;
use itertools::Itertools;

use super::profile::{Profiles, Rhythm};
use super::signals::literal;
use super::{Kind, Suggestion, round};

/// Fewer answered commands than this show no pattern.
const ENOUGH_COMMANDS: u64 = 3;
const MOST_CANDIDATES: usize = 2000;
/// The most stimuli that are taken from each group. Every two of them are considered.
const MOST_CUES: usize = 500;
/// A pair with more unanswered commands than this is refuted.
const MOST_OPEN: usize = 10_000;

/// Something that happens, and that may be a command or an answer.
#[derive(Clone)]
enum Stimulus {
    /// An event comes. It may have a field whose id ties it to the other.
    Event(EventId, Option<SignalId>),
    /// A signal takes this value. The flag says whether it has the value now.
    Switch(SignalId, Value, bool),
}

/// A command and its supposed answer, and what the run has shown of them.
struct Pair {
    command: Stimulus,
    answer: Stimulus,
    /// When each unanswered command came, by its id.
    open: HashMap<String, Time>,
    answered: u64,
    /// The longest delay of an answer.
    longest: Time,
    /// The shortest time between two commands.
    shortest_pause: Time,
    /// The time of the latest command.
    latest: Option<Time>,
    is_refuted: bool,
}

/// The pairs that have not been refuted so far.
pub(super) struct Answers {
    pairs: Vec<Pair>,
    /// What to say if there were too many to try.
    pub excess: Option<String>,
}

/// Sorts the stimuli into groups whose members may answer one another: the events that have an id
/// of one name, all events in turn, and the signals that have two values.
fn groups(profile: &Profiles, catalog: &Catalog) -> Vec<Vec<(Stimulus, Rhythm)>> {
    let events: BTreeMap<_, _> = profile.events().collect();
    let mut by_id = BTreeMap::<&str, Vec<_>>::new();
    let mut switches = Vec::new();
    for (signal, name, seen) in profile.signals(catalog) {
        let is_an_id =
            !seen.has_fractions && !seen.has_unknowns && seen.changes * 2 >= seen.rhythm.count;
        if is_an_id
            && let Some(event) = catalog.event_of(signal)
            && let Some(&times) = events.get(&event)
        {
            let field = &name[catalog.event_name(event).len() + 1..];
            if !field.to_lowercase().contains("time") && !field.contains("stamp") {
                let group = by_id.entry(field).or_default();
                group.push((Stimulus::Event(event, Some(signal)), times));
            }
        } else if let Some([_, other]) = seen.modes() {
            switches.push((
                Stimulus::Switch(signal, other.clone(), false),
                seen.arrivals[1],
            ));
        }
    }
    let in_turn = events
        .iter()
        .map(|(&event, &times)| (Stimulus::Event(event, None), times))
        .collect();
    by_id.into_values().chain([in_turn, switches]).collect()
}

impl Answers {
    pub fn new(profile: &Profiles, catalog: &Catalog) -> Answers {
        let groups = groups(profile, catalog);
        let mut candidates = groups.iter().flat_map(|group| {
            let stimuli = || group.iter().take(MOST_CUES).enumerate();
            let all = stimuli().flat_map(move |(one, command)| {
                stimuli()
                    .filter(move |(other, _)| *other != one)
                    .map(move |(_, answer)| (command, answer))
            });
            all.filter_map(|(command, answer)| Pair::of(command, answer))
        });
        let pairs = candidates.by_ref().take(MOST_CANDIDATES).collect();
        let is_cut =
            candidates.next().is_some() || groups.iter().any(|group| group.len() > MOST_CUES);
        let excess =
            format!("only {MOST_CANDIDATES} pairs are tried, among {MOST_CUES} of each kind");
        Answers {
            pairs,
            excess: is_cut.then_some(excess),
        }
    }

    pub fn has_candidates(&self) -> bool {
        !self.pairs.is_empty()
    }

    pub fn add(&mut self, batch: &Batch) {
        for pair in &mut self.pairs {
            pair.add(batch);
        }
        self.pairs.retain(|pair| !pair.is_refuted);
    }

    /// Returns the checks that a run that ended at `end` bears out, each after its deadline. Two
    /// events are paired once, by an id if they have one.
    pub fn suggest(self, end: Time, catalog: &Catalog) -> Vec<(Time, Suggestion)> {
        self.pairs
            .iter()
            .filter_map(|pair| pair.suggest(end, catalog))
            .unique_by(|(_, suggestion)| suggestion.name.clone())
            .collect()
    }
}

impl Stimulus {
    /// Returns the rows in which it comes, each with its id.
    fn find(&mut self, batch: &Batch) -> Vec<(u32, String)> {
        match self {
            Stimulus::Event(_, Some(id)) => batch
                .column(*id)
                .samples()
                .map(|(row, id)| (row, id.to_string()))
                .collect(),
            Stimulus::Event(name, None) => batch
                .events
                .iter()
                .filter(|event| event.name == *name)
                .map(|event| (event.row, String::new()))
                .collect(),
            Stimulus::Switch(signal, on, is_on) => {
                let mut rows = Vec::new();
                for (row, value) in batch.column(*signal).samples() {
                    let was_on = std::mem::replace(is_on, value == *on);
                    if *is_on && !was_on {
                        rows.push((row, String::new()));
                    }
                }
                rows
            }
        }
    }

    fn has_id(&self) -> bool {
        matches!(self, Stimulus::Event(_, Some(_)))
    }

    /// Returns the name of its event or its signal.
    fn name<'a>(&self, catalog: &'a Catalog) -> &'a str {
        match self {
            Stimulus::Event(event, _) => catalog.event_name(*event),
            Stimulus::Switch(signal, ..) => catalog.signal_name(*signal),
        }
    }

    /// Returns its event or its signal as `only_with` spells that.
    fn source(&self, catalog: &Catalog) -> String {
        match self {
            Stimulus::Event(..) => self.spelling(catalog),
            Stimulus::Switch(..) => quote_name(self.name(catalog)),
        }
    }

    /// Returns it as rules spell it.
    fn spelling(&self, catalog: &Catalog) -> String {
        let name = quote_name(self.name(catalog));
        match self {
            Stimulus::Event(..) => format!("@{name}"),
            Stimulus::Switch(_, on, _) => format!("{name} == {}", literal(on)),
        }
    }
}

impl Pair {
    /// Returns a pair to follow, if the counts and the times allow that one answers the other.
    fn of(command: &(Stimulus, Rhythm), answer: &(Stimulus, Rhythm)) -> Option<Pair> {
        let (command, commands) = command;
        let (answer, answers) = answer;
        let counts_fit = if command.has_id() {
            answers.count * 2 >= commands.count
        } else {
            // The last command may still be unanswered.
            (commands.count.saturating_sub(1)..=commands.count).contains(&answers.count)
        };
        if !counts_fit || commands.count < ENOUGH_COMMANDS || commands.first > answers.last {
            return None;
        }
        Some(Pair {
            command: command.clone(),
            answer: answer.clone(),
            open: HashMap::new(),
            answered: 0,
            longest: 0,
            shortest_pause: Time::MAX,
            latest: None,
            is_refuted: false,
        })
    }

    fn add(&mut self, batch: &Batch) {
        let mut occurrences = Vec::new();
        for (stimulus, is_answer) in [(&mut self.command, false), (&mut self.answer, true)] {
            let found = stimulus.find(batch).into_iter();
            occurrences.extend(found.map(|(row, id)| (row, is_answer, id)));
        }
        occurrences.sort_by_key(|&(row, is_answer, _)| (row, is_answer));

        for (row, is_answer, id) in occurrences {
            let time = batch.times[row as usize];
            if !is_answer {
                if let Some(latest) = self.latest.replace(time) {
                    self.shortest_pause = self.shortest_pause.min(time.saturating_sub(latest));
                }
                let was_open = self.open.insert(id, time).is_some();
                self.is_refuted |= was_open || self.open.len() > MOST_OPEN;
            } else if let Some(since) = self.open.remove(&id) {
                self.answered += 1;
                self.longest = self.longest.max(time.saturating_sub(since));
            }
        }
    }

    /// Returns the pair's deadline and its check, if a run that ended at `end` bears it out.
    fn suggest(&self, end: Time, catalog: &Catalog) -> Option<(Time, Suggestion)> {
        let limit = round::duration_above(self.longest.saturating_mul(2));
        // Two things that merely take turns, or that have one clock, answer nothing.
        let is_prompt = self.command.has_id() || self.longest < self.shortest_pause / 4;
        let is_overdue = self
            .open
            .values()
            .any(|&since| end.saturating_sub(since) >= limit);
        if self.answered < ENOUGH_COMMANDS || self.longest == 0 || !is_prompt || is_overdue {
            return None;
        }

        let command = self.command.name(catalog);
        let answer = self.answer.name(catalog);
        let trigger = self.command.spelling(catalog);
        let expected = self.answer.spelling(catalog);
        let deadline = format_duration(limit);
        let (binding, filter) = match self.command {
            Stimulus::Event(_, Some(id)) => {
                let field = quote_name(&catalog.signal_name(id)[command.len() + 1..]);
                (" as sent", format!("({field} == sent.{field})"))
            }
            _ => ("", String::new()),
        };
        let suggestion = Suggestion {
            kind: Kind::Answer,
            subject: command.to_owned(),
            reads: vec![self.command.source(catalog), self.answer.source(catalog)],
            is_proven: false,
            name: format!("{answer} answers {command}"),
            description: format!("{answer} answers {command} within {deadline}"),
            seen: format!(
                "{} times, after at most {}",
                self.answered,
                format_duration(self.longest)
            ),
            lines: vec![
                format!("on {trigger}{binding}"),
                format!("expect {expected}{filter} within {deadline}"),
                format!("cooldown {deadline}"),
            ],
        };
        Some((limit, suggestion))
    }
}
