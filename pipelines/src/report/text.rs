//! The report for a terminal.

use invigil_monitors::Verdict;
use invigil_oracle::{CheckResult, Judgement, RunResult};

use super::details::{details, headline};
use super::{counted, extent};
use crate::console::{BOLD, FAINT, inert, style_of};

const WORST_FIRST: [Verdict; 5] = [Verdict::Error, Verdict::Fail, Verdict::Inconclusive, Verdict::None, Verdict::Pass];

pub fn render(judgement: &Judgement, rules: &str) -> String {
    let mut lines: Vec<String> = judgement.runs.iter().flat_map(|run| run_lines(run, rules)).collect();
    let checks = judgement.runs.iter().flat_map(|run| &run.checks).map(|result| result.outcome.verdict);
    let mut totals = format!("{} ({})", counted(checks.clone().count() as u64, "check"), tally(checks));
    if let runs @ [_, _, ..] = &judgement.runs[..] {
        totals = format!("{} runs ({}), {totals}", runs.len(), tally(runs.iter().map(|run| run.verdict)));
        if let unexercised @ [_, ..] = &judgement.unexercised()[..] {
            lines.push(format!("No run exercised {}.", inert(&unexercised.join(", "))));
        }
    }
    lines.push(format!("{}: {totals}\n", coloured(judgement.verdict(), 0)));
    lines.join("\n")
}

fn coloured(verdict: Verdict, width: usize) -> String {
    let style = style_of(verdict);
    format!("{style}{verdict:width$}{style:#}")
}

fn tally(verdicts: impl Iterator<Item = Verdict> + Clone) -> String {
    let counts = WORST_FIRST.map(|verdict| (verdicts.clone().filter(|&other| other == verdict).count(), verdict));
    counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, verdict)| format!("{count} {verdict}"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn run_lines(run: &RunResult, rules: &str) -> Vec<String> {
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}: {}", inert(&run.name), extent(run.records, run.span, run.gaps))];
    lines.extend(run.notes.iter().map(|note| format!("  {FAINT}note: {}{FAINT:#}", inert(&note.to_string()))));
    if let Some(first) = run.losses.first.first() {
        let place = first.line.map_or(String::new(), |line| format!(", first at line {line}"));
        lines.push(format!("  data is missing in {}{place}, so no check can pass", counted(run.losses.count, "place")));
    }
    if let Some(error) = &run.error {
        lines.push(format!("  {} {}", coloured(Verdict::Error, 0), inert(&error.to_string())));
    }
    let checks = if run.records == 0 { &[][..] } else { &run.checks };
    let verdict_width = checks.iter().map(|result| result.outcome.verdict.to_string().len()).max().unwrap_or(0);
    let id_width = checks.iter().map(|result| result.check.id.chars().count()).max().unwrap_or(0).min(40);
    lines.extend(checks.iter().map(|CheckResult { check, outcome }| {
        let line =
            format!("  {}  {:id_width$}  {}", coloured(outcome.verdict, verdict_width), inert(&check.id), headline(outcome));
        line.trim_end().to_owned()
    }));
    for CheckResult { check, outcome } in checks.iter().filter(|result| result.outcome.verdict != Verdict::Pass) {
        let description = check.description.as_ref().map_or(String::new(), |description| format!(": {}", inert(description)));
        let source = format!("{FAINT}({}:{}){FAINT:#}", inert(rules), check.line);
        lines.push(format!("\n  {} {BOLD}{}{BOLD:#}{description} {source}", coloured(outcome.verdict, 0), inert(&check.id)));
        lines.extend(details(outcome).iter().map(|line| format!("    {}", inert(line))));
    }
    lines.push(String::new());
    lines
}
