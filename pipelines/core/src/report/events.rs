//! What a live run gives as it goes: as lines for people, and as JSON events, whose fields are a
//! promise.

use invigil_ingest::{InputError, Time, format_time};
use invigil_monitors::Verdict;
use invigil_oracle::internal::{Cause, Judgement, RunResult};
use serde_json::{Value, json};

use super::text::{coloured, run_lines};
use super::{JSON_FORMAT, details, deviations, json};
use crate::alert::RaisedAlert;
use crate::report::style::{BOLD, inert};

fn event(kind: &str, fields: Value) -> Value {
    let mut event = json!({ "format": JSON_FORMAT, "event": kind });
    if let Value::Object(fields) = fields {
        for (name, value) in fields {
            event[name] = value;
        }
    }
    event
}

impl RaisedAlert {
    pub fn start(&self) -> Option<Time> {
        match &self.alert.cause {
            Cause::Violation(finding) => Some(finding.start),
            Cause::Deviation(deviation) => Some(deviation.run.time),
            Cause::Error(_) => None,
        }
    }

    /// Describes the alert. A violation's length is left out, as that may still grow.
    pub fn message(&self) -> String {
        match &self.alert.cause {
            Cause::Violation(finding) => details::finding(&invigil_monitors::Finding {
                end: finding.start + 1,
                ..finding.clone()
            }),
            Cause::Deviation(deviation) => format!(
                "at {}: {}",
                format_time(deviation.run.time),
                deviations::shortened(&deviation.to_string())
            ),
            Cause::Error(explanation) => explanation.replace('\n', "; "),
        }
    }

    fn verdict(&self) -> Verdict {
        if matches!(self.alert.cause, Cause::Error(_)) {
            Verdict::Error
        } else {
            Verdict::Fail
        }
    }

    pub fn to_text(&self) -> String {
        let verdict = coloured(self.verdict(), 0);
        let excuse = if self.alert.is_excused {
            " (excused)"
        } else {
            ""
        };
        format!(
            "{verdict}{excuse} {}: {BOLD}{}{BOLD:#}: {}\n",
            inert(&self.run),
            inert(&self.alert.check),
            inert(&self.message())
        )
    }

    pub fn to_json(&self) -> Value {
        let mut fields = json!({
            "id": self.id(),
            "run": self.run,
            "check": self.alert.check,
            "verdict": self.verdict().to_string(),
            "kind": self.kind(),
            "excused": self.alert.is_excused,
            "start_ns": self.start(),
            "message": self.message(),
            "raised_ns": self.raised_ns,
        });
        match &self.alert.cause {
            Cause::Violation(finding) => fields["finding"] = json::finding(finding),
            Cause::Deviation(deviation) => fields["deviation"] = deviations::deviation(deviation),
            Cause::Error(_) => {}
        }
        event("alert", fields)
    }
}

pub fn loss(run: &str, problem: &InputError) -> Value {
    event(
        "loss",
        json!({ "run": run, "problem": json::problem(problem) }),
    )
}

pub fn result(run: &RunResult) -> Value {
    event("result", json::whole_run(run))
}

pub fn results(judgement: &Judgement) -> String {
    judgement
        .runs
        .iter()
        .map(|run| format!("{}\n", result(run)))
        .collect()
}

pub fn result_text(run: &RunResult) -> String {
    let mut lines = run_lines(run);
    lines[0] = format!("{} {}", coloured(run.verdict, 0), lines[0]);
    if let Some(sentence) = details::left_out(&run.left_out) {
        lines.insert(1, format!("  {}", inert(&sentence)));
    }
    lines.join("\n") + "\n"
}
