//! The report for programs. Its fields are a promise: add to them, and never rename or remove one.

use invigil_ingest::{InputError, Time};
use invigil_monitors::{Finding, Measurement, Outcome};
use invigil_oracle::internal::{CheckResult, Judgement, Losses, RunResult};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::{JSON_FORMAT, details, records};

pub fn render(judgement: &Judgement) -> String {
    let report = Report::of(judgement, whole_run);
    serde_json::to_string_pretty(&report).expect("JSON values can be written") + "\n"
}

pub(super) fn whole_run(result: &RunResult) -> Value {
    with_comparison(run(result), result)
}

/// Returns the report of `diff`, which has its one run's deviations at the top level.
pub fn render_diff(judgement: &Judgement) -> String {
    let report = json!(Report::of(judgement, run));
    format!("{:#}\n", with_comparison(report, &judgement.runs[0]))
}

/// The top level of the report.
#[derive(Serialize)]
struct Report<'a> {
    format: u32,
    verdict: String,
    unexercised: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    left_out: Vec<&'a str>,
    runs: Runs<'a>,
}

/// A list that converts one run at a time, as all of them at once would take much memory.
struct Runs<'a> {
    results: &'a [RunResult],
    convert: fn(&RunResult) -> Value,
}

impl Report<'_> {
    fn of(judgement: &Judgement, convert: fn(&RunResult) -> Value) -> Report<'_> {
        Report {
            format: JSON_FORMAT,
            verdict: judgement.verdict().to_string(),
            unexercised: json!(judgement.unexercised()),
            left_out: judgement.left_out(),
            runs: Runs {
                results: &judgement.runs,
                convert,
            },
        }
    }
}

impl Serialize for Runs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.results.iter().map(self.convert))
    }
}

fn with_comparison(mut object: Value, run: &RunResult) -> Value {
    if let Some(comparison) = &run.comparison {
        super::deviations::add_to_json(&mut object, comparison);
    }
    object
}

fn run(run: &RunResult) -> Value {
    let mut object = json!({
        "run": run.name,
        "verdict": run.verdict.to_string(),
        "records": run.records,
        "start_ns": run.span.map(|(start, _)| start),
        "end_ns": run.span.map(|(_, end)| end),
        "gaps": run.gaps,
        "losses": losses(&run.losses),
        "error": run.error.as_ref().map(problem),
        "notes": run.notes.iter().map(problem).collect::<Value>(),
        "warnings": run.warnings,
        "measurements": measurements(&run.measurements),
    });
    if !run.left_out.is_empty() {
        object["left_out"] = json!(run.left_out);
    }
    // The macro would copy them.
    object["checks"] = run.checks.iter().map(check).collect();
    object
}

pub(super) fn losses(losses: &Losses) -> Value {
    json!({ "count": losses.count, "first": losses.first.iter().map(problem).collect::<Value>() })
}

pub(super) fn problem(problem: &InputError) -> Value {
    let remedy = Some(&problem.remedy).filter(|remedy| !remedy.is_empty());
    json!({
        "input": problem.input,
        "line": problem.line,
        "message": problem.message,
        "remedy": remedy,
    })
}

fn check(result: &CheckResult) -> Value {
    let CheckResult { check, outcome, .. } = result;
    let failure = |(index, failure)| {
        let mut object = finding(failure);
        object["records"] = records::json(result, index);
        object
    };
    json!({
        "id": check.id,
        "description": check.description,
        "file": check.file,
        "line": check.line,
        "verdict": outcome.verdict.to_string(),
        "severity": check.labels.severity.to_string(),
        "waiver": check.labels.waiver,
        "requirements": check.labels.requirements,
        "tags": check.labels.tags,
        "invalid": outcome.is_invalid,
        "activations": outcome.activations,
        "violations": outcome.violations,
        "first_violation_ns": outcome.first_violation,
        "margin": outcome.margin,
        "margin_at": outcome.closest.as_ref().map(finding),
        "unjudged_ns": outcome.unjudged,
        "unjudged_instances": outcome.unjudged_instances,
        "explanation": outcome.explanation,
        "why": result.why.clone().or_else(|| outcome.failures.first().map(details::finding)),
        "failures": outcome.failures.iter().enumerate().map(failure).collect::<Value>(),
        "doubts": outcome.doubts.iter().map(finding).collect::<Value>(),
        "measurements": measurements(&outcome.measurements),
        "interval_count": outcome.interval_count,
        "intervals_trimmed_away": outcome.trimmed_away,
        "intervals": outcome.intervals.iter().map(interval).collect::<Value>(),
        "slices": outcome.slices.iter().map(slice).collect::<Value>(),
    })
}

fn slice(outcome: &Outcome) -> Value {
    let own = json!({
        "key": key(&outcome.key),
        "invalid": outcome.is_invalid,
        "interval_count": outcome.interval_count,
        "intervals_trimmed_away": outcome.trimmed_away,
        "intervals": outcome.intervals.iter().map(interval).collect::<Value>(),
    });
    part(own, outcome)
}

fn interval(outcome: &Outcome) -> Value {
    part(outcome.interval.map_or(json!({}), bounds), outcome)
}

/// Adds what slices and intervals both have.
fn part(mut own: Value, outcome: &Outcome) -> Value {
    own["verdict"] = outcome.verdict.to_string().into();
    own["activations"] = outcome.activations.into();
    own["violations"] = outcome.violations.into();
    own["first_violation_ns"] = outcome.first_violation.into();
    own["margin"] = outcome.margin.into();
    own["measurements"] = measurements(&outcome.measurements);
    own
}

fn bounds((start, end): (Time, Time)) -> Value {
    json!({ "start_ns": start, "end_ns": end })
}

pub fn key(parts: &[(String, invigil_ingest::Value)]) -> Value {
    parts
        .iter()
        .map(|(name, value)| (name.clone(), value.to_json()))
        .collect::<Map<_, _>>()
        .into()
}

fn measurements(measurements: &[Measurement]) -> Value {
    let to_json = |measurement: &Measurement| {
        json!({
            "name": measurement.name,
            "value": measurement.value.as_ref().map(|value| value.to_json()),
            "unit": measurement.unit,
        })
    };
    measurements.iter().map(to_json).collect()
}

pub fn values(finding: &Finding) -> Value {
    let values = finding.values.iter().map(|(name, value)| {
        (
            name.clone(),
            value.as_ref().map_or(Value::Null, |value| value.to_json()),
        )
    });
    values.collect::<Map<_, _>>().into()
}

pub(super) fn finding(finding: &Finding) -> Value {
    json!({
        "start_ns": finding.start,
        "end_ns": finding.end,
        "reason": finding.reason,
        "values": values(finding),
        "key": (!finding.key.is_empty()).then(|| key(&finding.key)),
        "interval": finding.interval.map(bounds),
    })
}
