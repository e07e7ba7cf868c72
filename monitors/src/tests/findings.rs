//! Compares what an outcome describes, beyond its verdict and its counts, with the reference and
//! with itself. Each claim is a sentence, with whether it holds.

use invigil_ingest::Value;

use crate::limits::DESCRIBED;
use crate::tests::ast::{Check, Condition, Form, Run, SIGNALS};
use crate::tests::reference::Reading;
use crate::{Finding, Outcome, Verdict};

/// Returns true if the engine says that lost data or a slow start has withdrawn what would have
/// passed.
pub fn is_unforgiven(outcome: &Outcome) -> bool {
    let phrases = [
        "do not forgive that",
        "has no sample in the first",
        "though it then comes",
    ];
    let says_so = |reason: &str| phrases.iter().any(|phrase| reason.contains(phrase));

    outcome.verdict == Verdict::Inconclusive
        && outcome
            .doubts
            .iter()
            .filter_map(|doubt| doubt.reason.as_deref())
            .any(says_so)
}

/// Returns the first claim about the outcome that does not hold.
pub fn false_claim(check: &Check, run: &Run, outcome: &Outcome) -> Option<&'static str> {
    if outcome.verdict == Verdict::Error {
        return None;
    }

    let mut claims = of_any(run, outcome);
    if check.validity.is_none() {
        claims.extend(of_parts(outcome));
    }
    if let Form::When(..) | Form::On(..) = check.form {
        claims.push((
            "the first violation is described",
            outcome.failures.iter().map(|finding| finding.start).min() == outcome.first_violation,
        ));
    }
    if let Form::When(scope, assertion) = &check.form
        && check.is_plain()
        && Reading::whole(run).judge(check).is_some()
    {
        claims.extend(of_when(run, scope.as_ref(), assertion, outcome));
    }
    claims
        .into_iter()
        .find(|(_, holds)| !holds)
        .map(|(claim, _)| claim)
}

/// Returns the claims about any outcome.
fn of_any(run: &Run, outcome: &Outcome) -> Vec<(&'static str, bool)> {
    let Outcome {
        failures, doubts, ..
    } = outcome;
    let instants = run.start..run.start + Reading::whole(run).length;
    let all = || failures.iter().chain(doubts).chain(&outcome.closest);
    vec![
        (
            "the first few violations are described",
            failures.len() == DESCRIBED.min(outcome.violations as usize),
        ),
        (
            "a few doubts are described, and perhaps an unknown trigger",
            doubts.len() <= DESCRIBED + 1,
        ),
        (
            "an inconclusive check says why",
            outcome.verdict != Verdict::Inconclusive || outcome.explanation.is_some(),
        ),
        (
            "findings lie in the run",
            all().all(|finding| {
                instants.contains(&finding.start)
                    && (finding.start..=instants.end).contains(&finding.end)
            }),
        ),
        (
            "failures lie in their intervals",
            failures.iter().all(|finding| {
                finding
                    .interval
                    .is_none_or(|(from, to)| (from..=to).contains(&finding.start))
            }),
        ),
    ]
}

/// Returns the claims about an outcome's keys or intervals.
fn of_parts(outcome: &Outcome) -> Vec<(&'static str, bool)> {
    let Outcome {
        slices, intervals, ..
    } = outcome;
    let parts = if slices.is_empty() { intervals } else { slices };
    if parts.is_empty() {
        return Vec::new();
    }
    let counted = if slices.is_empty() {
        intervals.len() as u64
    } else {
        slices.iter().map(|slice| slice.interval_count).sum()
    };
    let activations: u64 = parts.iter().map(|part| part.activations).sum();
    let violations: u64 = parts.iter().map(|part| part.violations).sum();
    vec![
        (
            "the parts add up",
            (activations, violations) == (outcome.activations, outcome.violations),
        ),
        (
            "no part is worse than the whole",
            parts.iter().all(|part| part.verdict <= outcome.verdict),
        ),
        (
            "the least margin is the whole's",
            parts.iter().filter_map(|part| part.margin).reduce(f64::min) == outcome.margin,
        ),
        (
            "every interval is counted",
            counted == outcome.interval_count,
        ),
        (
            "intervals follow one another",
            intervals
                .is_sorted_by(|a, b| a.interval.zip(b.interval).is_some_and(|(a, b)| a.1 <= b.0)),
        ),
    ]
}

/// Returns the claims about a `when` check that has no scope, key or validity condition.
fn of_when(
    run: &Run,
    scope: Option<&Condition>,
    assertion: &Condition,
    outcome: &Outcome,
) -> Vec<(&'static str, bool)> {
    let reading = Reading::whole(run);
    let (scope, assertion) =
        reading.when_truths(scope.unwrap_or(&Condition::Constant(true)), assertion);
    let violated: Vec<_> = scope
        .iter()
        .zip(&assertion)
        .map(|(scope, assertion)| scope.and(assertion.not()).holds)
        .collect();
    let instants = |finding: &Finding| {
        (finding.start - run.start) as usize..(finding.end - run.start) as usize
    };
    let is_all = |finding: &Finding, truth| {
        violated[instants(finding)]
            .iter()
            .all(|&other| other == truth)
    };
    let is_maximal = |finding: &Finding| {
        let beside = [
            instants(finding).start.wrapping_sub(1),
            instants(finding).end,
        ];
        beside
            .iter()
            .all(|&time| violated.get(time) != Some(&Some(true)))
    };
    let has_true_values = |finding: &Finding| {
        let show = |number: Option<f64>| format!("{number:?}");
        let mut signals = finding
            .values
            .iter()
            .filter(|(name, value)| SIGNALS.contains(&name.as_str()) && value.is_some());
        signals.all(|(name, value)| {
            show(value.as_ref().and_then(Value::to_f64))
                == show(reading.signal(name, finding.start - run.start))
        })
    };
    // A margin of 0 is less where it is violated than where it is met.
    let is_worst = |time: usize| {
        scope[time].holds == Some(true) && assertion[time].holds == Some(outcome.violations == 0)
    };
    let is_closest = |time: &usize| is_worst(*time) && assertion[*time].margin() == outcome.margin;
    let closest = outcome.margin.and((0..scope.len()).find(is_closest));
    vec![
        (
            "a failure is a whole violation",
            outcome
                .failures
                .iter()
                .all(|finding| is_all(finding, Some(true)) && is_maximal(finding)),
        ),
        (
            "a doubt is unknown throughout",
            is_unforgiven(outcome) || outcome.doubts.iter().all(|finding| is_all(finding, None)),
        ),
        (
            "all that is unknown is unjudged",
            violated.iter().filter(|truth| truth.is_none()).count() as i64 == outcome.unjudged,
        ),
        (
            "values are those of the start",
            outcome
                .failures
                .iter()
                .chain(&outcome.doubts)
                .chain(&outcome.closest)
                .all(has_true_values),
        ),
        (
            "the margin is dated where it was first reached",
            outcome
                .closest
                .as_ref()
                .map(|finding| instants(finding).start)
                == closest,
        ),
    ]
}
