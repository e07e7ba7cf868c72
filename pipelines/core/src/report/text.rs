//! The report for a terminal.

use invigil_ingest::counted;
use invigil_monitors::Verdict;
use invigil_oracle::internal::{CheckResult, Judgement, RunResult};

use itertools::Itertools;

use super::details::{details, headline, left_out, measurement_lines, run_measurements};
use crate::report::layout::extent;
use crate::report::style::{BOLD, FAINT, inert, style_of};

pub const WORST_FIRST: [Verdict; 5] = [
    Verdict::Error,
    Verdict::Fail,
    Verdict::Inconclusive,
    Verdict::None,
    Verdict::Pass,
];

/// A longer name pushes the rest of its own line along, not its whole column.
const MAX_NAME_WIDTH: usize = 40;

pub fn render(judgement: &Judgement) -> String {
    let lines = judgement.runs.iter().flat_map(run_lines).collect();
    with_totals(lines, judgement)
}

/// Returns the report of a suite, in which most runs pass and each exercises only some of the
/// checks. It has a line for each run, and then what is wrong with those that did not pass.
pub fn render_briefly(judgement: &Judgement) -> String {
    let runs = &judgement.runs;
    let verdict_width = verdict_width(runs.iter().map(|run| run.verdict));
    let name_width = name_width(runs.iter().map(|run| &*run.name));
    let mut lines = Vec::new();
    for run in runs {
        let exercised = run.checks.iter().filter(|result| result.was_exercised());
        lines.push(format!(
            "{}  {:name_width$}  {} exercised, {}",
            coloured(run.verdict, verdict_width),
            inert(&run.name),
            counted(exercised.count() as u64, "check"),
            extent(run.records, run.span, run.gaps)
        ));
    }
    lines.push(String::new());

    for run in runs {
        let checks = notable_checks(run);
        if run.verdict != Verdict::Pass || !checks.is_empty() {
            lines.extend(run_lines(&RunResult {
                checks,
                ..run.clone()
            }));
        }
    }
    with_totals(lines, judgement)
}

/// Returns the checks of a scenario's run that a brief report lists.
fn notable_checks(run: &RunResult) -> Vec<CheckResult> {
    let mut notable: Vec<CheckResult> = Vec::new();
    // The first result is the scenario's own. If that did not go as intended, the inconclusive
    // checks can only say the same.
    let mut unlisted_up_to = Verdict::Pass;
    for (index, result) in run.checks.iter().enumerate() {
        if result.outcome.verdict > unlisted_up_to {
            notable.push(result.clone());
            if index == 0 {
                unlisted_up_to = Verdict::Inconclusive;
            }
        }
    }
    notable
}

fn verdict_width(verdicts: impl Iterator<Item = Verdict>) -> usize {
    let widths = verdicts.map(|verdict| verdict.to_string().len());
    widths.max().unwrap_or(0)
}

fn name_width<'a>(names: impl Iterator<Item = &'a str>) -> usize {
    let widths = names.map(|name| name.chars().count());
    widths.max().unwrap_or(0).min(MAX_NAME_WIDTH)
}

/// Joins the lines, and ends them with the overall verdict and its counts.
fn with_totals(mut lines: Vec<String>, judgement: &Judgement) -> String {
    let runs = &judgement.runs;
    let checks = || runs.iter().flat_map(|run| &run.checks);
    let mut verdicts = tally(checks().map(|result| result.outcome.verdict));
    let excused = checks().filter(|result| result.is_excused()).count() as u64;
    if excused > 0 {
        verdicts += &format!("; {} waived or only a warning", counted(excused, "failure"));
    }
    let mut totals = format!("{} ({verdicts})", counted(checks().count() as u64, "check"));

    if runs.len() > 1 {
        let run_verdicts = tally(runs.iter().map(|run| run.verdict));
        totals = format!("{} runs ({run_verdicts}), {totals}", runs.len());
        let unexercised = judgement.unexercised();
        if !unexercised.is_empty() {
            lines.push(format!(
                "No run exercised {}.",
                inert(&unexercised.join(", "))
            ));
        }
    }
    let unselected = judgement.left_out();
    if let Some(sentence) = left_out(&unselected) {
        lines.push(inert(&sentence).to_string());
        totals += &format!(", {} left out", unselected.len());
    }
    lines.push(format!("{}: {totals}\n", coloured(judgement.verdict(), 0)));
    lines.join("\n")
}

/// Returns the verdict in its colour, padded to `width`.
pub fn coloured(verdict: Verdict, width: usize) -> String {
    let style = style_of(verdict);
    format!("{style}{verdict:width$}{style:#}")
}

/// Counts each verdict, as in `1 fail, 3 pass`.
fn tally(verdicts: impl Iterator<Item = Verdict> + Clone) -> String {
    let count_of = |verdict: Verdict| {
        let count = verdicts.clone().filter(|&other| other == verdict).count();
        (count > 0).then(|| format!("{count} {verdict}"))
    };
    WORST_FIRST.into_iter().filter_map(count_of).join(", ")
}

/// Returns lines with the run's name and size, and how the reading went.
pub(super) fn input_lines(run: &RunResult) -> Vec<String> {
    let size = if run.is_plan {
        counted(run.records, "token")
    } else {
        extent(run.records, run.span, run.gaps)
    };
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}: {size}", inert(&run.name))];
    for note in &run.notes {
        lines.push(format!(
            "  {FAINT}note: {}{FAINT:#}",
            inert(&note.to_string())
        ));
    }
    if let Some(first) = run.losses.first.first() {
        let place = first
            .line
            .map_or(String::new(), |line| format!(", first at line {line}"));
        lines.push(format!(
            "  data is missing in {}{place}, so no check can pass",
            counted(run.losses.count, "place")
        ));
    }
    if let Some(error) = &run.error {
        let label = coloured(Verdict::Error, 0);
        lines.push(format!("  {label} {}", inert(&error.to_string())));
    }
    lines
}

/// Returns one run's part of the report, which ends in an empty line.
pub(super) fn run_lines(run: &RunResult) -> Vec<String> {
    let mut lines = input_lines(run);
    // Without records, every check has the run's own error.
    if run.records > 0 {
        lines.extend(check_table(&run.checks));
        for measured in run_measurements(run) {
            lines.push(format!("  measured {}", inert(&measured)));
        }
        for result in &run.checks {
            if result.outcome.verdict != Verdict::Pass {
                lines.extend(check_explanation(result));
            }
        }
    }
    lines.push(String::new());
    lines
}

/// Returns a line for each check, with any measurements below it.
fn check_table(checks: &[CheckResult]) -> Vec<String> {
    let verdict_width = verdict_width(checks.iter().map(|result| result.outcome.verdict));
    let id_width = name_width(checks.iter().map(|result| &*result.check.id));
    let mut lines = Vec::new();
    for result in checks {
        let line = format!(
            "  {}  {:id_width$}  {}",
            coloured(result.outcome.verdict, verdict_width),
            inert(&result.check.id),
            headline(result)
        );
        lines.push(line.trim_end().to_owned());
        for measured in measurement_lines(&result.outcome) {
            lines.push(format!("  {:verdict_width$}    {}", "", inert(&measured)));
        }
    }
    lines
}

/// Returns a heading that says where a check is written, and then why it did not pass.
fn check_explanation(result: &CheckResult) -> Vec<String> {
    let check = &result.check;
    let verdict = coloured(result.outcome.verdict, 0);
    let mut heading = format!("\n  {verdict} {BOLD}{}{BOLD:#}", inert(&check.id));
    if let Some(description) = &check.description {
        heading += &format!(": {}", inert(description));
    }
    let mut sources = check.labels.requirements.clone();
    sources.push(format!("{}:{}", check.file, check.line));
    heading += &format!(" {FAINT}({}){FAINT:#}", inert(&sources.join(", ")));

    let mut lines = vec![heading];
    lines.extend(
        details(result)
            .iter()
            .map(|line| format!("    {}", inert(line))),
    );
    lines
}
