//! Holds what Invigil reads in other people's logs against `tests/conformance/real-logs.json`,
//! which has what pyulog, the MCAP reference readers and pandas find in them. The logs in
//! vehicles' own formats come with such a list, which is in their folder.

use std::path::Path;

use libtest_mimic::{Failed, Trial};
use serde::Deserialize;
use serde_json::Value;

use super::fields::{self, ExpectedFields};
use crate::repository;
use crate::shell::{Shell, items, parse_json};

/// The reference readers give times as floats, which are good to about a microsecond.
const SPAN_TOLERANCE_NS: f64 = 1000.0;

/// The folder of the logs in vehicles' own formats, within that of outside data.
const NATIVE_FOLDER: &str = "native";

#[derive(Deserialize)]
struct Case {
    /// The log's path in the folder of outside data.
    file: String,
    /// The command-line options that reading it takes.
    options: Vec<String>,
    signals: ExpectedFields,
    rules: Option<String>,
    #[serde(default)]
    checks: ExpectedFields,
}

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of(&repository::path("tests/conformance/real-logs.json"), "");
    if let Some(folder) = repository::outside_data() {
        let list = folder.join(NATIVE_FOLDER).join("expected.json");
        trials.extend(trials_of(&list, NATIVE_FOLDER));
    }
    trials
}

fn trials_of(list: &Path, subfolder: &'static str) -> Vec<Trial> {
    let trial = |case: Case| {
        let name = format!("conformance/real-logs/{}", case.file);
        repository::outside_data_trial(name, move |folder| run(&case, &folder.join(subfolder)))
    };
    super::read_cases(list).into_iter().map(trial).collect()
}

fn run(case: &Case, folder: &Path) -> Result<(), Failed> {
    let shell = Shell::new()?;
    // An option may name a side file, which lies among the logs.
    let with_folder = |option: &String| match folder.join(option) {
        path if path.is_file() => path,
        _ => option.into(),
    };
    let invigil = |command: &str| -> Result<Value, Failed> {
        let output = shell
            .command(&format!("invigil {command} \"$@\" --format json"))
            .arg("bash")
            .arg(folder.join(&case.file))
            .args(case.options.iter().map(with_folder))
            .output()?;
        Ok(parse_json(&output)?)
    };

    let signals = with_spans(&invigil("inspect")?["signals"]);
    let mut differences = fields::differences(&case.signals, &signals, "name", matches);
    if let Some(rules) = &case.rules {
        shell.write("case.rules", rules)?;
        let checks = &invigil("check case.rules")?["runs"][0]["checks"];
        differences.extend(fields::differences(&case.checks, checks, "id", matches));
    }
    fields::require_none(&differences)
}

/// Keeps the signals that have samples, and gives each `span_ns`: its last time less its first.
fn with_spans(signals: &Value) -> Value {
    let with_span = |signal: &Value| {
        let span_ns = signal["last_ns"].as_i64()? - signal["first_ns"].as_i64()?;
        let mut signal = signal.clone();
        signal["span_ns"] = span_ns.into();
        Some(signal)
    };
    items(signals).filter_map(with_span).collect()
}

fn matches(field: &str, expected: &Value, found: &Value) -> bool {
    expected == found
        || match field {
            "min" | "max" => fields::is_close(expected, found, 1e-6, 1e-9),
            "margin" => fields::is_close(expected, found, 1e-6, 1e-6),
            "span_ns" => fields::is_close(expected, found, 0.0, SPAN_TOLERANCE_NS),
            _ => false,
        }
}
