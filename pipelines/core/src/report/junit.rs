//! The report for CI servers: a suite for each run, and a test for each check. Only `pass` reads as
//! a pass.

use invigil_monitors::Verdict;
use invigil_oracle::internal::{CheckResult, Judgement, RunResult};
use itertools::Itertools;
use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};

use super::details::{details, headline, measurement_lines, run_measurements};

/// No check has this name, short of backticks.
const INPUT_TEST: &str = "(reading the input)";

/// With `require_exercised`, a check that no run exercised is an error instead of being skipped.
pub fn render(judgement: &Judgement, rules: &str, require_exercised: bool) -> String {
    let must_be_exercised = if require_exercised {
        judgement.unexercised()
    } else {
        Vec::new()
    };
    let mut report = Report::new(xml_safe(rules));
    for run in &judgement.runs {
        report.add_test_suite(run_suite(run, &must_be_exercised));
    }
    report.to_string().expect("writing to memory cannot fail")
}

fn run_suite(run: &RunResult, must_be_exercised: &[&str]) -> TestSuite {
    let mut tests = Vec::new();
    if let Some(test) = input_test(run) {
        tests.push(test);
    }
    for result in &run.checks {
        let is_required = must_be_exercised.contains(&result.check.id.as_str());
        tests.push(check_test(result, is_required));
    }
    for id in &run.left_out {
        let mut status = TestCaseStatus::skipped();
        status.set_message("left out by --select or --skip");
        tests.push(TestCase::new(xml_safe(id), status));
    }

    let mut suite = TestSuite::new(xml_safe(&run.name));
    for mut test in tests {
        // GitLab shows the class as the suite, and keeps one test of each class and name.
        test.set_classname(xml_safe(&run.name));
        suite.add_test_case(test);
    }
    for measured in run_measurements(run) {
        suite.add_property(Property::new("measured", xml_safe(&measured)));
    }
    let notes = run.notes.iter().map(ToString::to_string);
    let remarks: Vec<_> = notes.chain(run.warnings.iter().cloned()).collect();
    if !remarks.is_empty() {
        suite.set_system_err(xml_safe_lines(&remarks));
    }
    suite
}

fn check_test(result: &CheckResult, must_be_exercised: bool) -> TestCase {
    let CheckResult { check, outcome, .. } = result;
    let status = match outcome.verdict {
        Verdict::Pass => TestCaseStatus::success(),
        Verdict::Fail if result.is_excused() => TestCaseStatus::skipped(),
        Verdict::Inconclusive if check.labels.waiver.is_some() => TestCaseStatus::skipped(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::None if !must_be_exercised => TestCaseStatus::skipped(),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let summary = match outcome.verdict {
        Verdict::Error | Verdict::None => outcome.explanation.clone().unwrap_or_default(),
        _ => headline(result),
    };
    let mut lines = details(result);
    if let Some(description) = &check.description {
        lines.insert(0, description.clone());
    }

    let mut test = test_case(&check.id, status, outcome.verdict, &summary, &lines);
    for (name, values) in [
        ("requirement", &check.labels.requirements),
        ("tag", &check.labels.tags),
        ("measured", &measurement_lines(outcome)),
    ] {
        for value in values {
            test.add_property(Property::new(name, xml_safe(value)));
        }
    }
    if outcome.verdict == Verdict::Pass {
        test.set_system_out(summary);
    }
    test
}

/// Returns a test in error if the run has lost data, or could not be read to its end.
fn input_test(run: &RunResult) -> Option<TestCase> {
    let problems = run.error.iter().chain(&run.losses.first);
    let lines: Vec<_> = problems.map(ToString::to_string).collect();
    let verdict = if run.error.is_some() {
        Verdict::Error
    } else {
        Verdict::Inconclusive
    };
    let status = TestCaseStatus::non_success(NonSuccessKind::Error);
    Some(test_case(
        INPUT_TEST,
        status,
        verdict,
        lines.first()?,
        &lines,
    ))
}

fn test_case(
    name: &str,
    mut status: TestCaseStatus,
    verdict: Verdict,
    summary: &str,
    lines: &[String],
) -> TestCase {
    status.set_message(xml_safe(&format!("{verdict}: {summary}")));
    status.set_description(xml_safe_lines(lines));
    if !matches!(status, TestCaseStatus::Skipped { .. }) && verdict != Verdict::None {
        status.set_type(verdict.to_string());
    }
    TestCase::new(xml_safe(name), status)
}

fn xml_safe_lines(lines: &[String]) -> String {
    lines.iter().map(|line| xml_safe(line)).join("\n")
}

/// One character that XML forbids, even escaped, makes Jenkins reject the whole report.
fn xml_safe(text: &str) -> String {
    crate::report::style::inert(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
