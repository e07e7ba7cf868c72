//! The report for programs. Its fields are a promise: add to them, and never rename or remove one.

use invigil_ingest::Problem;
use invigil_monitors::Finding;
use invigil_oracle::{CheckResult, Judgement, Losses, RunResult};
use serde_json::{Map, Value, json};

use super::JSON_FORMAT;

pub fn render(judgement: &Judgement) -> String {
    let report = json!({
        "format": JSON_FORMAT,
        "verdict": judgement.verdict().to_string(),
        "unexercised": judgement.unexercised(),
        "runs": judgement.runs.iter().map(run).collect::<Value>(),
    });
    format!("{report:#}\n")
}

fn run(run: &RunResult) -> Value {
    json!({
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
        "checks": run.checks.iter().map(check).collect::<Value>(),
    })
}

pub(super) fn losses(losses: &Losses) -> Value {
    json!({ "count": losses.count, "first": losses.first.iter().map(problem).collect::<Value>() })
}

pub(super) fn problem(problem: &Problem) -> Value {
    let remedy = Some(&problem.remedy).filter(|remedy| !remedy.is_empty());
    json!({ "input": problem.input, "line": problem.line, "message": problem.message, "remedy": remedy })
}

fn check(CheckResult { check, outcome }: &CheckResult) -> Value {
    json!({
        "id": check.id,
        "description": check.description,
        "verdict": outcome.verdict.to_string(),
        "activations": outcome.activations,
        "violations": outcome.violations,
        "first_violation_ns": outcome.first_violation,
        "margin": outcome.margin,
        "margin_at": outcome.closest.as_ref().map(finding),
        "unjudged_ns": outcome.unjudged,
        "unjudged_instances": outcome.unjudged_instances,
        "explanation": outcome.explanation,
        "failures": outcome.failures.iter().map(finding).collect::<Value>(),
        "doubts": outcome.doubts.iter().map(finding).collect::<Value>(),
    })
}

fn finding(finding: &Finding) -> Value {
    let values =
        finding.values.iter().map(|(name, value)| (name.clone(), value.as_ref().map_or(Value::Null, |value| value.to_json())));
    json!({ "start_ns": finding.start, "end_ns": finding.end, "reason": finding.reason, "values": values.collect::<Map<_, _>>() })
}
