//! Judges a run against its plan: every token ran, inside its windows, and the relations held.
//!
//! While the run is read, only the time of each token's start and end is noted. At its end those
//! times are checked against each edge of the plan's network, and then against the network as a
//! whole.

use std::collections::BTreeMap;

use foldhash::HashSet;
use invigil_ingest::{
    Batch, Catalog, DoubtScope, Time, format_duration, format_time, parse_number,
};
use invigil_monitors::{Outcome, Verdict};
use serde::{Deserialize, Serialize};

use super::file::id_of;
use super::findings::PartialOutcome;
use super::network::{Edge, Network, ORIGIN, Point};
use super::{Origin, Plan, Source, point, token_at};
use crate::verdict::CheckResult;

/// The id and the description of each check.
const CHECKS: [(&str, &str); 3] = [
    ("plan.tokens", "Every token runs, once"),
    (
        "plan.windows",
        "Each token starts and ends inside its windows",
    ),
    ("plan.relations", "The relations between tokens hold"),
];
const REMEDY: &str = "record the whole of the plan's execution, with times";

/// What a run has shown of its plan so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Execution {
    /// When each point came, on the run's clock.
    pub(super) times: Vec<Option<Time>>,
    /// The start and the end of each gap, on the run's clock.
    gaps: Vec<(Time, Time)>,
    /// The time of the first token's event that had none of its own.
    untimed: Option<Time>,
    /// Whether some token's event had no id, and so may have been any token's.
    has_nameless_events: bool,
    /// Whether an earlier record may have been the origin.
    is_origin_unsure: bool,
    /// The tokens whose ids a table would read as numbers, such as `007`, by those numbers.
    numbered: BTreeMap<String, usize>,
    /// The findings of `plan.tokens`.
    tokens: PartialOutcome,
}

/// When a point of the plan may come, on the run's clock.
#[derive(Clone, Copy)]
struct DueWindow {
    earliest: Time,
    latest: Time,
}

/// The findings of `plan.windows` and of `plan.relations`.
#[derive(Default)]
struct Timing {
    windows: PartialOutcome,
    relations: PartialOutcome,
}

impl Plan {
    /// Asks a decoder for what an execution reads. Returns false if that cannot all be named, so
    /// that the catalog must want everything.
    pub(crate) fn ask(&self, catalog: &mut Catalog) -> bool {
        for event in [&self.events.start, &self.events.end] {
            catalog.want_event(event);
            catalog.want_signal(&format!("{event}.{}", self.events.id_field));
        }
        matches!(self.origin, Origin::At(_))
    }

    /// Returns true if such a doubt about a log could change the verdict on its execution.
    pub(crate) fn depends_on(&self, concern: &DoubtScope) -> bool {
        match concern {
            DoubtScope::Everything | DoubtScope::Durations => true,
            DoubtScope::Times(event)
            | DoubtScope::Fields(event)
            | DoubtScope::Records(event)
            | DoubtScope::Occurrences(event) => self.is_token_event(event),
            DoubtScope::Values(signal) => signal
                .split_once('.')
                .is_some_and(|(event, _)| self.is_token_event(event)),
            DoubtScope::Signal(_) => false,
        }
    }

    fn is_token_event(&self, event: &str) -> bool {
        event == self.events.start || event == self.events.end
    }

    /// Returns true if a run should report this point.
    fn is_executed(&self, point: Point) -> bool {
        point == ORIGIN || self.timelines[self.tokens[token_at(point)].timeline].is_executed
    }
}

impl Execution {
    pub fn new(plan: &Plan) -> Execution {
        let mut times = vec![None; plan.points()];
        if let Origin::At(time) = plan.origin {
            times[ORIGIN] = Some(time);
        }
        let number =
            |(token, id): (usize, &String)| Some((parse_number(id.as_bytes())?.to_string(), token));
        let numbered = plan.tokens.keys().enumerate().filter_map(number).collect();
        Execution {
            times,
            gaps: Vec::new(),
            untimed: None,
            has_nameless_events: false,
            is_origin_unsure: false,
            numbered,
            tokens: PartialOutcome::default(),
        }
    }

    pub fn feed(&mut self, plan: &Plan, batch: &Batch, catalog: &Catalog) {
        for gap in &batch.gaps {
            self.gaps.push((batch.times[gap.row as usize], gap.until));
        }
        for event in &batch.events {
            let name = catalog.event_name(event.name);
            let time = batch.times[event.row as usize];
            let field = |field: &str| batch.field(catalog, event.row, name, field);

            let mut is_origin = false;
            if let Origin::Event(pattern) = &plan.origin
                && self.times[ORIGIN].is_none()
                && pattern.names.fit(name)
            {
                let holds = pattern.holds(field, |_| None);
                let follows_gap = self.gaps.first().is_some_and(|&(start, _)| start < time);
                self.is_origin_unsure |= holds.is_none() || follows_gap;
                is_origin = holds == Some(true);
            }
            if is_origin {
                self.times[ORIGIN] = Some(time);
            }

            let is_token_event = plan.is_token_event(name);
            if (is_origin || is_token_event) && batch.untimed.binary_search(&event.row).is_ok() {
                self.untimed.get_or_insert(time);
            }
            if !is_token_event {
                continue;
            }
            let id_field = &plan.events.id_field;
            if let Some(id) = field(id_field) {
                self.observe(plan, &id_of(id), name != plan.events.start, time);
            } else {
                let reason = format!("this `@{name}` has no field `{id_field}`");
                self.tokens.doubt(time, reason);
                self.has_nameless_events = true;
            }
        }
    }

    /// Notes that the token with this id started, or with `is_end` that it ended.
    fn observe(&mut self, plan: &Plan, id: &str, is_end: bool, time: Time) {
        let verb = if is_end { "ended" } else { "started" };
        let token = plan.tokens.get_index_of(id);
        let Some(token) = token.or_else(|| self.numbered.get(id).copied()) else {
            let reason = format!("{id} {verb}, but it is not in the plan");
            self.tokens.fail(time, reason);
            return;
        };
        let seen = &mut self.times[point(token, is_end)];
        if seen.is_some() {
            let reason = format!("{} {verb} again", plan.label(token));
            self.tokens.fail(time, reason);
        } else {
            *seen = Some(time);
        }
    }

    /// Returns the results of the three checks. `span` has the times of the run's first and last
    /// record. Without `is_whole`, the run was not read to its end.
    pub fn finish(self, plan: &Plan, span: (Time, Time), is_whole: bool) -> Vec<CheckResult> {
        let place = (plan.name.clone(), 1);
        CHECKS
            .into_iter()
            .zip(self.outcomes(plan, span, is_whole))
            .map(|((id, description), outcome)| {
                CheckResult::of_oracle(id, description, &place, Vec::new(), outcome)
            })
            .collect()
    }

    /// Returns an outcome for each of `CHECKS`.
    fn outcomes(mut self, plan: &Plan, span: (Time, Time), is_whole: bool) -> [Outcome; 3] {
        let unjudged = |verdict, explanation: &str| {
            CHECKS.map(|_| Outcome {
                verdict,
                explanation: Some(explanation.to_owned()),
                ..Outcome::default()
            })
        };
        let edges = plan.edges();
        let network = match Network::new(plan.points(), &edges) {
            Ok(network) => network,
            Err(conflict) => {
                let explanation = format!(
                    "no run can meet the plan, as {}",
                    plan.describe_conflict(conflict)
                );
                return unjudged(Verdict::Error, &explanation);
            }
        };
        let Some(origin) = self.times[ORIGIN] else {
            let explanation = "the event from which the plan's times count never comes";
            return unjudged(Verdict::Inconclusive, explanation);
        };
        if self.is_origin_unsure {
            let explanation = "the event from which the plan's times count may have come earlier";
            return unjudged(Verdict::Inconclusive, explanation);
        }

        self.find_absent(plan, &network, origin, span, is_whole);
        let (_, end) = span;
        let Timing { windows, relations } = self.judge_times(plan, edges, origin, end);
        let no_timeline = "the plan has no executed timeline";
        [
            self.tokens.outcome(REMEDY, no_timeline),
            windows.outcome(REMEDY, no_timeline),
            relations.outcome(REMEDY, "the plan relates no executed tokens"),
        ]
    }

    /// Reports the tokens that lack a start or an end. That is a failure only if the log covers all
    /// the time in which it could have come, and a doubt otherwise.
    fn find_absent(
        &mut self,
        plan: &Plan,
        network: &Network,
        origin: Time,
        span: (Time, Time),
        is_whole: bool,
    ) {
        let (start, end) = span;
        let on_clock = |time: i128| {
            time.saturating_add(origin.into())
                .clamp(Time::MIN.into(), Time::MAX.into()) as Time
        };
        // Each gap is given the latest end so far, so that one search finds any that covers a time.
        let mut lost_until = Time::MIN;
        for (_, until) in &mut self.gaps {
            lost_until = lost_until.max(*until);
            *until = lost_until;
        }
        let was_watched = |&DueWindow { earliest, latest }: &DueWindow| {
            let earlier_gaps = &self.gaps[..self.gaps.partition_point(|&(from, _)| from <= latest)];
            let has_gap = earlier_gaps
                .last()
                .is_some_and(|&(_, until)| until > earliest);
            let is_over = latest < end || (is_whole && (latest == end || latest == Time::MAX));
            start <= earliest && is_over && !has_gap && !self.has_nameless_events
        };

        for token in (0..plan.tokens.len()).filter(|&token| plan.is_executed(point(token, false))) {
            self.tokens.activate();
            let mut absent = [point(token, false), point(token, true)]
                .into_iter()
                .filter(|&point| self.times[point].is_none())
                .map(|point| DueWindow {
                    earliest: on_clock(network.earliest[point]),
                    latest: on_clock(network.latest[point]),
                });
            let has_started = self.times[point(token, false)].is_some();
            let what = if has_started { "end" } else { "start" };
            if let Some(due) = absent.clone().find(was_watched) {
                let reason = format!("{} did not {what}", plan.label(token));
                self.tokens.fail(due.latest.min(end), reason);
            } else if let Some(due) = absent.next() {
                let reason = format!(
                    "{} may {what} at a time that the log lacks",
                    plan.label(token)
                );
                self.tokens.doubt(due.earliest.clamp(start, end), reason);
            }
        }
        if let Some(&(from, _)) = self.gaps.first() {
            self.tokens.doubt(from, "data was lost".to_owned());
        }
    }

    /// Checks the times that were observed against the plan's edges. `end` is the time of the run's
    /// last record.
    fn judge_times(
        &self,
        plan: &Plan,
        edges: Vec<Edge<Source>>,
        origin: Time,
        end: Time,
    ) -> Timing {
        let mut timing = Timing::default();
        if let Some(time) = self.untimed {
            for outcome in [&mut timing.windows, &mut timing.relations] {
                outcome.doubt(time, "a token's event has no time of its own".to_owned());
            }
            return timing;
        }

        // A token's windows or a relation have several edges, but are counted and reported once.
        let mut counted = HashSet::default();
        let mut doubted = HashSet::default();
        let mut failed = HashSet::default();
        for edge in &edges {
            let (outcome, subject) = match edge.source {
                Source::Start(token) | Source::End(token) | Source::Duration(token) => {
                    if !plan.is_executed(point(token, false)) {
                        continue;
                    }
                    (&mut timing.windows, Source::Start(token))
                }
                _ if !plan.is_executed(edge.from) && !plan.is_executed(edge.to) => continue,
                other => (&mut timing.relations, other),
            };
            let is_absent = |point: Point| self.times[point].is_none() && plan.is_executed(point);
            if is_absent(edge.from) || is_absent(edge.to) {
                if doubted.insert(subject) {
                    let reason = format!(
                        "the log lacks a start or an end, so it is unknown whether {}",
                        plan.describe(edge.source)
                    );
                    outcome.doubt(end, reason);
                }
                continue;
            }
            if counted.insert(subject) {
                outcome.activate();
            }
            if let Some((time, reason)) = self.violation(plan, edge, origin)
                && failed.insert(edge.source)
            {
                outcome.fail(time, reason);
            }
        }

        if !timing.windows.has_failed() && !timing.relations.has_failed() {
            self.judge_together(plan, edges, origin, &mut timing.relations);
        }
        timing
    }

    /// Returns when and how the run broke an edge, if both its points came and it did.
    fn violation(&self, plan: &Plan, edge: &Edge<Source>, origin: Time) -> Option<(Time, String)> {
        let from = self.times[edge.from]?;
        let to = self.times[edge.to]?;
        let excess = i128::from(to) - i128::from(from) - edge.at_most;
        if excess <= 0 {
            return None;
        }

        let mut points = [edge.from, edge.to];
        points.sort_by_key(|&point| self.times[point]);
        let seen: Vec<_> = points
            .into_iter()
            .filter_map(|point| Some(Source::Observed(point, self.since_origin(point, origin)?)))
            .map(|observed| plan.describe(observed))
            .collect();
        let planned = plan.describe(edge.source);
        let by = format_duration(excess.min(Time::MAX.into()) as Time);
        let reason = format!(
            "{}, which is {by} off: the plan says that {planned}",
            seen.join(" and ")
        );
        let time = match (edge.from, edge.to) {
            (ORIGIN, _) => to,
            (_, ORIGIN) => from,
            _ => from.max(to),
        };
        Some((time, reason))
    }

    /// Pins each observed point in the network, and fails if that makes a conflict. This finds what
    /// no single edge shows, since tokens that no run reports can still tie the executed ones
    /// together.
    fn judge_together(
        &self,
        plan: &Plan,
        mut edges: Vec<Edge<Source>>,
        origin: Time,
        relations: &mut PartialOutcome,
    ) {
        for point in 0..plan.points() {
            if let Some(time) = self.since_origin(point, origin) {
                let source = Source::Observed(point, time);
                edges.push(Edge {
                    from: ORIGIN,
                    to: point,
                    at_most: time.into(),
                    source,
                });
                edges.push(Edge {
                    from: point,
                    to: ORIGIN,
                    at_most: -i128::from(time),
                    source,
                });
            }
        }
        let Err(conflict) = Network::new(plan.points(), &edges) else {
            return;
        };
        let times = conflict.iter().filter_map(|source| match *source {
            Source::Observed(_, time) => Some(time),
            _ => None,
        });
        let time = times.max().unwrap_or(0);
        let reason = format!(
            "what ran up to {} leaves no way to meet the plan",
            format_time(time)
        );
        relations.activate();
        relations.fail(origin.saturating_add(time), reason);
        relations.explain(plan.describe_conflict(conflict));
    }

    /// Returns when a token's point came, counted from the origin.
    fn since_origin(&self, point: Point, origin: Time) -> Option<Time> {
        if point == ORIGIN {
            return None;
        }
        Some(self.times[point]?.saturating_sub(origin))
    }
}
