//! Turns what the engine found into outcomes, and says in words what lies behind them.
//!
//! A [`RunReport`] covers a whole run, and an [`Explainer`] one check on the run or on an interval.
//!
//! - [`checks`] puts a check's outcome together, and [`keys`] combines those of a `per` key.
//! - [`conditions`], [`instances`] and [`intervals`] word the findings of each form of check, and
//!   [`values`] chooses what they show. [`needs`] decides whether a check applies at all.
//! - [`causes`] and [`losses`] say why something was unknown, and what would settle it.
//! - [`errors`], [`arrays`], [`units`], [`log_levels`] and [`spelling`] find where the rules do not
//!   fit the log, which keeps a check from passing. [`names`] indexes the log's names for them.

mod arrays;
mod causes;
mod checks;
mod conditions;
mod errors;
mod instances;
mod intervals;
mod keys;
mod log_levels;
mod losses;
mod names;
mod needs;
mod spelling;
mod units;
mod values;

use std::fmt;

pub use causes::round_up;
use invigil_ingest::{Catalog, Span, Time, Value, format_time};
pub(crate) use names::LoggedNames;

use crate::engine::checks::evaluator::{CheckMonitor, CheckState};
use crate::engine::checks::history::Reading;
use crate::engine::checks::score::Score;
use crate::engine::input::progress::Ending;
use crate::engine::input::sampler::Sampler;
use crate::engine::input::sources::FirstSamples;
use crate::engine::runtime::monitor::Monitor;
use crate::model::{Check, Form, Measure, Model, Written};
use crate::outcome::{Finding, Measurement, Outcome, Verdict};
use crate::syntax::sources::Sources;

/// A monitor's state after a run, and the rules that the run was judged by.
pub(crate) struct Run<'a> {
    pub sources: &'a Sources,
    pub model: &'a Model,
    pub monitor: &'a Monitor,
    pub catalog: &'a Catalog,
    pub names: LoggedNames,
    pub ending: Ending,
}

/// Why something could not be judged, and what would settle it.
struct Cause {
    what: String,
    advice: String,
}

impl Cause {
    fn new(what: impl Into<String>, advice: impl Into<String>) -> Cause {
        Cause {
            what: what.into(),
            advice: advice.into(),
        }
    }
}

/// Explains one form of one check, on the run or on one interval of it.
#[derive(Clone, Copy)]
struct Explainer<'a> {
    run: &'a Run<'a>,
    model: &'a Model,
    check: &'a Check,
    form: &'a Form,
    /// When each signal had its first sample, in this run or interval.
    first_samples: &'a FirstSamples,
    /// The substream's sampler, whose times count from the run's start.
    sampler: &'a Sampler,
    /// The time that the engine's instants count from.
    start: Time,
    /// The first instant that was not judged.
    until: Time,
    cooldown: Time,
    ending: Ending,
    extent: Extent,
}

/// What an [`Explainer`] covers. It is displayed as the word for that.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Run,
    Interval,
}

impl fmt::Display for Extent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Extent::Run => "run",
            Extent::Interval => "interval",
        })
    }
}

impl Run<'_> {
    fn start(&self) -> Time {
        self.monitor.start.unwrap_or(0)
    }

    fn quote(&self, span: Span) -> String {
        format!("`{}`", self.sources.quote(span))
    }

    /// Says that a `when`, a trigger or a scope never came, and names its events that the run does
    /// not have.
    fn never_activated(&self, written: Written, what: &str) -> String {
        let absent = self
            .model
            .events_in([written.id])
            .into_iter()
            .filter(|&event| !self.catalog.has_event(event));
        let absent: Vec<_> = absent
            .map(|event| format!("`@{}`", self.catalog.event_name(event)))
            .collect();
        let cause = if absent.is_empty() {
            String::new()
        } else {
            format!(": the run has no {}", absent.join(" and no "))
        };
        format!("{} {what}{cause}", self.quote(written.span))
    }

    /// Returns the measures that stand outside any check.
    pub fn measurements(&self) -> Vec<Measurement> {
        let substream = &self.monitor.substream;
        let measures = &self.model.measures;
        let gauges = substream
            .evaluator
            .check_states
            .last()
            .map_or(&[][..], |check_state| &check_state.gauges);
        let measurements = measures
            .iter()
            .zip(gauges)
            .map(|((measure, uses), (_, value))| {
                let roots = [measure.value];
                let problem = self
                    .error(&roots, uses, std::slice::from_ref(substream), None)
                    .or_else(|| self.wrong_level(&roots, None));
                let mut measurement = measured(measure, value);
                if problem.is_some() {
                    measurement.value = None;
                    measurement.problem = problem;
                }
                measurement
            });
        measurements.collect()
    }
}

fn measured(measure: &Measure, value: &Value) -> Measurement {
    Measurement {
        name: measure.name.clone(),
        value: if value.is_unknown() || matches!(value, Value::List(_)) {
            None
        } else {
            Some(value.clone())
        },
        unit: measure.unit.as_ref().map(ToString::to_string),
        problem: None,
    }
}

fn measurements<'v>(
    check: &Check,
    values: impl IntoIterator<Item = &'v Value>,
) -> Vec<Measurement> {
    check
        .measures
        .iter()
        .zip(values)
        .map(|(measure, value)| measured(measure, value))
        .collect()
}

/// Returns an outcome with only a verdict and counts. `start` is the time that the score's instants
/// count from.
fn scored(score: Score, start: Time) -> Outcome {
    Outcome {
        verdict: score.verdict,
        activations: score.activations,
        violations: score.violations,
        first_violation: score.first_violation.map(|time| start.saturating_add(time)),
        margin: score.margin,
        ..Outcome::default()
    }
}

impl Explainer<'_> {
    fn score(&self, check_state: &CheckState, index: usize) -> Score {
        check_state.score(index, self.until, self.cooldown, self.ending)
    }

    /// Returns the outcome of one of a check's monitors. It cannot pass if something that it
    /// forgave may be due to lost data.
    fn outcome(&self, check_state: &CheckState, index: usize) -> Outcome {
        let state = &check_state.monitors[index];
        let mut outcome = self.as_forgiven(state);
        let unforgiven =
            check_state.exposures[index].wrongly_forgiven(state, self.until, self.cooldown);
        if outcome.verdict < Verdict::Inconclusive
            && let Some(time) = unforgiven
        {
            let Cause { what, advice } =
                self.cause_of_loss(check_state.exposures[index].marks.lost);
            outcome.doubts = vec![self.remark(
                time,
                format!("{what}; starting up, `warmup` and `cooldown` do not forgive that"),
            )];
            outcome.doubt(advice);
        }
        outcome
    }

    /// Returns the outcome of a monitor, with all that it forgave taken as forgiven.
    fn as_forgiven(&self, state: &CheckMonitor) -> Outcome {
        let outcome = scored(
            state.score(self.until, self.cooldown, self.ending),
            self.start,
        );
        match (state, self.form) {
            (CheckMonitor::When(when, _), _) => self.when(&when.findings, outcome),
            (CheckMonitor::Instant(instant), _) => self.instant(instant, outcome),
            (CheckMonitor::Steps(steps), Form::On(pattern)) => self.steps(steps, pattern, outcome),
            (CheckMonitor::Scoped(scope), _) => self.intervals(scope, outcome),
            _ => Outcome {
                verdict: Verdict::Error,
                ..Outcome::default()
            },
        }
    }

    /// Returns the last instant that was judged.
    fn last_instant(&self) -> Time {
        self.until - 1
    }

    fn absolute(&self, time: Time) -> Time {
        self.start.saturating_add(time)
    }

    fn show(&self, time: Time) -> String {
        format_time(self.absolute(time))
    }

    fn quote(&self, span: Span) -> String {
        self.run.quote(span)
    }

    /// Returns a finding at one instant, without values.
    fn remark(&self, time: Time, reason: String) -> Finding {
        Finding {
            start: self.absolute(time),
            end: self.absolute(time + 1),
            reason: Some(reason),
            ..Finding::default()
        }
    }

    /// Returns a finding from a reading until `until`. Without a reason, it describes any ties
    /// there.
    fn finding(&self, reading: &Reading, until: Time, reason: Option<String>) -> Finding {
        let start = self.absolute(reading.time);
        let end = self.absolute(until);
        let ties = || {
            reading
                .ties
                .iter()
                .map(|tie| self.describe_tie(tie))
                .reduce(|all, next| format!("{all}; {next}"))
        };
        let reason = reason.or_else(ties);

        Finding {
            start,
            end,
            values: self.values_at(reading, true),
            reason,
            ..Finding::default()
        }
    }

    /// Returns a finding of something unknown. It shows the signals themselves, which are what is lacking.
    fn doubtful(&self, reading: &Reading, until: Time, cause: String) -> Finding {
        Finding {
            values: self.values_at(reading, false),
            ..self.finding(reading, until, Some(cause))
        }
    }

    fn never_activated(&self, what: &str) -> Option<String> {
        self.form
            .activation()
            .map(|written| self.run.never_activated(written, what))
    }
}
