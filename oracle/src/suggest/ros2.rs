//! Makes the checks of a ROS 2 bag's topics, from the templates of the built-in pack.

use std::collections::HashMap;

use invigil_ingest::{Batch, Catalog, EventId, Time, format_duration, to_digits};
use invigil_monitors::quote_name;

use super::liveness::silence_limit;
use super::summary::{EventSummary, Summary};
use super::{Kind, Suggestion, round};

pub(super) const PACK: &str = "pack:ros2";

const SECOND: Time = 1_000_000_000;
/// A stamp that is further than this from its record's time comes from another clock.
const LONGEST_LATENCY: Time = 10 * SECOND;
/// These come when something happens, so their rates mean nothing.
const IRREGULAR_TOPICS: [&str; 3] = ["/rosout", "/parameter_events", "/tf_static"];

/// A template for one type of message.
struct Template {
    /// A field by which the type is known.
    field: &'static str,
    /// The call, up to the topic.
    call: &'static str,
    aspect: &'static str,
    description: &'static str,
}

const TEMPLATES: [Template; 5] = [
    Template {
        field: "transforms[0].child_frame_id",
        call: "ros2_tf_no_jumps(1m, 90deg, topic = ",
        aspect: "does not jump",
        description: "moves no frame by over 1m or 90deg at once",
    },
    Template {
        field: "transforms[0].child_frame_id",
        call: "ros2_tf_fresh(2s, topic = ",
        aspect: "is fresh",
        description: "repeats each frame within 2s",
    },
    Template {
        field: "status[0].level",
        call: "ros2_diagnostics(topic = ",
        aspect: "has no errors",
        description: "reports nothing worse than a warning",
    },
    Template {
        field: "status_list[0].status",
        call: "ros2_goals_not_aborted(",
        aspect: "is not aborted",
        description: "reports no aborted goal",
    },
    Template {
        field: "goal_state.id",
        call: "ros2_no_lifecycle_errors(",
        aspect: "has no errors",
        description: "never enters error processing",
    },
];

/// The least and the greatest time from a header's stamp to its record, for each topic of a run.
#[derive(Default)]
pub(super) struct Latencies(HashMap<EventId, (Time, Time)>);

impl Latencies {
    pub fn add(&mut self, batch: &Batch, catalog: &Catalog) {
        let mut events: Vec<_> = batch.events.iter().map(|event| event.name).collect();
        events.sort_unstable();
        events.dedup();
        for event in events {
            let topic = catalog.event_name(event);
            let part = |part| catalog.signal(&format!("{topic}.header.stamp.{part}"));
            let (Some(seconds), Some(nanoseconds)) = (part("sec"), part("nanosec")) else {
                continue;
            };
            let nanoseconds = batch.column(nanoseconds).samples();
            for ((row, seconds), (_, nanoseconds)) in
                batch.column(seconds).samples().zip(nanoseconds)
            {
                let Some((seconds, nanoseconds)) = seconds.to_f64().zip(nanoseconds.to_f64())
                else {
                    continue;
                };
                let latency = batch.times[row as usize]
                    .saturating_sub((seconds as Time).saturating_mul(SECOND))
                    .saturating_sub(nanoseconds as Time);
                let range = self.0.entry(event).or_insert((latency, latency));
                *range = (range.0.min(latency), range.1.max(latency));
            }
        }
    }

    pub fn of(&self, event: EventId) -> Option<(Time, Time)> {
        self.0.get(&event).copied()
    }
}

/// Returns the checks of all topics.
pub(super) fn suggest(summary: &Summary) -> Vec<Suggestion> {
    let mut suggestions = Vec::new();
    for (name, event) in &summary.events {
        if IRREGULAR_TOPICS.contains(&name.as_str()) {
            continue;
        }
        for template in &TEMPLATES {
            let field = format!("{name}.{}", template.field);
            if summary.signals.contains_key(&field) {
                let call = format!("{}{})", template.call, argument(name));
                suggestions.push(check(name, template.aspect, template.description, &call));
            }
        }
        if let Some(silence) = event.silence {
            suggestions.push(of_dropouts(name, silence));
            suggestions.extend(of_rate(name, event, summary.shortest));
            suggestions.extend(of_latency(name, event));
            if event.latency.is_some() {
                let call = format!("ros2_monotonic_stamps({})", argument(name));
                suggestions.push(check(name, "stamps", "has stamps that rise", &call));
            }
        }
    }
    suggestions
}

/// Returns a topic as the templates take it.
fn argument(topic: &str) -> String {
    format!("@{}", quote_name(topic))
}

fn check(topic: &str, aspect: &str, description: &str, call: &str) -> Suggestion {
    Suggestion {
        kind: Kind::Template,
        subject: topic.to_owned(),
        reads: vec![argument(topic)],
        name: format!("{topic} {aspect}"),
        description: format!("{topic} {description}"),
        seen: String::new(),
        lines: vec![format!("use {call}")],
        is_proven: false,
    }
}

fn of_dropouts(topic: &str, silence: Time) -> Suggestion {
    let limit = format_duration(silence_limit(silence));
    let description = format!("comes at least every {limit}");
    let call = format!("ros2_no_dropouts({}, {limit})", argument(topic));
    Suggestion {
        seen: format!("at most {} apart", format_duration(silence)),
        ..check(topic, "keeps coming", &description, &call)
    }
}

/// Suggests four fifths of the mean rate, in windows that hold enough messages to show that.
fn of_rate(topic: &str, event: &EventSummary, shortest_run: Time) -> Option<Suggestion> {
    let ten_periods = (10e9 / event.rate_hz) as Time;
    if ten_periods.max(5 * SECOND) > shortest_run / 2 {
        return None;
    }
    let window = format_duration(round::duration_above(ten_periods.max(5 * SECOND)));
    let limit = round::number_below(0.8 * event.rate_hz);
    let description = format!("comes at {limit}Hz or more");
    let call = format!("ros2_rate({}, {limit}Hz, over = {window})", argument(topic));
    Some(Suggestion {
        seen: format!("{}Hz", to_digits(event.rate_hz, 3)),
        ..check(topic, "rate", &description, &call)
    })
}

fn of_latency(topic: &str, event: &EventSummary) -> Option<Suggestion> {
    let (least, greatest) = event.latency?;
    if least < -LONGEST_LATENCY || greatest > LONGEST_LATENCY {
        return None;
    }
    let room = |seen: Time| format_duration(round::duration_above((2 * seen).max(SECOND / 1000)));
    let limit = room(greatest);
    let description = format!("is recorded within {limit} of its stamp");
    let call = format!(
        "ros2_latency({}, {limit}, ahead = {})",
        argument(topic),
        room(-least)
    );
    Some(Suggestion {
        seen: format!("at most {}", format_duration(greatest.max(0))),
        ..check(topic, "latency", &description, &call)
    })
}
