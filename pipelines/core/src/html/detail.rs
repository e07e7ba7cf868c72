//! One run as its page takes it. Times are nanoseconds from the run's start, which a browser's
//! floats can hold.

use std::iter::once;

use indexmap::IndexSet;
use invigil_ingest::{Catalog, Time, counted, format_seconds, format_time};
use invigil_monitors::{Finding, Outcome};
use invigil_oracle::internal::evidence::{
    DETAILED_FAILURES, Evidence, MAX_SIGNALS, MAX_TOKENS, Token, first_of_the_rules,
};
use invigil_oracle::internal::{CheckResult, Gold, Oracles, Plan, RunResult};
use itertools::Itertools;
use serde_json::{Value, json};

use super::comparison;
use super::json_object::JsonObject;
use super::overview::status;
use super::plot_data::PlotData;
use super::traces::{self, Tracks};
use crate::report::layout::extent;
use crate::report::{details, records};

/// How many of a check's keys have their intervals drawn.
const MAX_INTERVAL_ROWS: usize = 64;
/// Further warnings are folded away with the notes.
const SHOWN_WARNINGS: usize = 3;

/// What a run was judged by, as far as its page shows that.
#[derive(Default)]
pub struct DetailContext<'a> {
    /// For each of the result's checks, its text if it has one.
    pub sources: Vec<Option<&'a str>>,
    /// The index of the rules' first check among the result's. A scenario's own result is earlier.
    pub first_of_the_rules: usize,
    pub gold: Option<&'a Gold>,
    pub plan: Option<&'a Plan>,
    /// Whether the run is still going on.
    pub is_open: bool,
}

impl<'a> DetailContext<'a> {
    pub fn of(oracles: Oracles<'a>) -> DetailContext<'a> {
        let first_of_the_rules = first_of_the_rules(oracles);
        let mut sources = vec![None; first_of_the_rules];
        if let Some(rules) = oracles.rules {
            sources.extend((0..rules.checks().len()).map(|check| Some(rules.source_of(check))));
        }
        DetailContext {
            sources,
            first_of_the_rules,
            gold: oracles.gold,
            plan: oracles.plan,
            is_open: false,
        }
    }
}

/// Returns a run's page. In place of `plots` there may be the reason why it has none.
pub fn render(
    run: &RunResult,
    context: &DetailContext,
    plots: Result<&PlotData, &str>,
) -> JsonObject {
    let evidence = plots.ok().map(|plots| &plots.evidence);
    let (start, end) = run.span.unwrap_or_default();
    let origin = evidence
        .and_then(|evidence| evidence.origin)
        .unwrap_or(start);
    let plotted_length = evidence.map_or(0, |evidence| evidence.length);
    let tokens = evidence.map_or(Vec::new(), |evidence| {
        evidence.tokens.tokens(context.plan, (origin, end))
    });

    let mut page = JsonObject::default();
    page.insert("name", json!(run.name));
    page.insert("verdict", json!(status(run.verdict, 1, context.is_open)));
    page.insert("open", context.is_open);
    page.insert("extent", json!(extent(run.records, run.span, run.gaps)));
    page.insert("origin", json!(format_seconds(origin)));
    page.insert("dated", !format_time(origin).ends_with(" s"));
    page.insert("length", end.saturating_sub(origin).max(plotted_length));
    page.insert("problems", json!(problems(run, plots)));
    page.insert("notes", json!(notes(run, plots.ok(), tokens.len())));
    page.insert("measured", json!(details::run_measurements(run)));

    let mut tracks = Tracks::default();
    let checks = run.checks.iter().enumerate().map(|(index, result)| {
        let traced = TracedCheck::find(evidence, index, context);
        let mut check = check(result, origin, traced, context.is_open);
        check["source"] = context.sources.get(index).copied().flatten().into();
        check["breakdown"] = traced
            .map(|traced| tracks.breakdown(traced.tracer, traced.index))
            .into();
        check
    });
    page.insert_array("checks", checks);

    let comparison = run.comparison.as_ref();
    let gold = comparison.map(|found| comparison::render(found, context.gold, origin, end));
    page.insert("gold", Value::from(gold));
    let gaps = evidence.map_or(json!([]), |evidence| traces::spans(&evidence.gaps));
    page.insert("gaps", gaps);
    match plots {
        Ok(plots) => {
            page.insert_array("signals", signals(&plots.evidence, &plots.catalog));
            page.insert_array("events", events(&plots.evidence, &plots.catalog));
        }
        Err(_) => {
            page.insert_array("signals", []);
            page.insert_array("events", []);
        }
    }
    page.insert_array("tokens", tokens.iter().map(token));
    page.insert("tracks", tracks.finish());
    page
}

/// Returns the messages that stand at the top of the page.
fn problems(run: &RunResult, plots: Result<&PlotData, &str>) -> Vec<String> {
    let input_problems = run.error.iter().chain(&run.losses.first);
    let mut problems: Vec<_> = input_problems.map(ToString::to_string).collect();
    problems.extend(details::left_out(&run.left_out));
    match plots.map(|plots| &plots.caveat) {
        Err(why) => problems.push(format!("There are no plots, as {why}.")),
        Ok(Some(caveat)) => problems.push(caveat.clone()),
        Ok(None) => {}
    }
    problems.extend(run.warnings.iter().take(SHOWN_WARNINGS).cloned());
    problems
}

/// Returns the messages that are folded away, which end with what the plots leave out.
fn notes(run: &RunResult, plots: Option<&PlotData>, token_count: usize) -> Vec<String> {
    let mut notes: Vec<_> = run.notes.iter().map(ToString::to_string).collect();
    notes.extend(run.warnings.iter().skip(SHOWN_WARNINGS).cloned());
    let Some(plots) = plots else {
        return notes;
    };
    if plots.left_out > 0 {
        notes.push(format!(
            "the run is long, so this leaves out {} that no check reads; a part of it, by \
             --from and --to, has them",
            counted(plots.left_out as u64, "signal")
        ));
    }
    if plots.catalog.seen_signals().count() > MAX_SIGNALS {
        notes.push(format!("only the first {MAX_SIGNALS} signals are shown"));
    }
    let unshown_records = plots.evidence.events.of_further_kinds;
    if unshown_records > 0 {
        let records = counted(unshown_records, "record");
        notes.push(format!("further kinds of event are not shown: {records}"));
    }
    if token_count == MAX_TOKENS {
        notes.push(format!("only the first {MAX_TOKENS} tokens are shown"));
    }
    notes
}

/// A check whose conditions were traced over the run.
#[derive(Clone, Copy)]
struct TracedCheck<'a> {
    evidence: &'a Evidence,
    tracer: &'a invigil_monitors::Tracer,
    /// The check's index among the tracer's.
    index: usize,
}

impl<'a> TracedCheck<'a> {
    fn find(
        evidence: Option<&'a Evidence>,
        result_index: usize,
        context: &DetailContext,
    ) -> Option<Self> {
        let evidence = evidence?;
        let tracer = evidence.tracer.as_ref()?;
        let index = result_index.checked_sub(context.first_of_the_rules)?;
        (index < tracer.breakdowns.len()).then_some(TracedCheck {
            evidence,
            tracer,
            index,
        })
    }

    fn substream_of(self, finding: &Finding) -> Option<usize> {
        self.tracer
            .substream_of(&self.tracer.breakdowns[self.index], finding)
    }
}

fn check(result: &CheckResult, origin: Time, traced: Option<TracedCheck>, is_open: bool) -> Value {
    let CheckResult { check, outcome, .. } = result;
    let explanation = match &outcome.explanation {
        Some(text) if details::is_explanation_a_remedy(outcome) => {
            Some(format!("To settle it: {text}"))
        }
        other => other.clone(),
    };
    let labels = check.labels.requirements.iter().chain(&check.labels.tags);
    let interval_rows = once(outcome)
        .chain(&outcome.slices)
        .filter(|whole| whole.interval_count > 0)
        .take(MAX_INTERVAL_ROWS)
        .map(|whole| interval_row(whole, origin));
    json!({
        "id": check.id,
        "description": check.description,
        "verdict": status(outcome.verdict, outcome.activations, is_open),
        "excused": result.is_excused(),
        "waiver": check.labels.waiver,
        "labels": labels.collect::<Vec<_>>(),
        "place": format!("{}:{}", check.file, check.line),
        "headline": details::headline(result),
        "violations": outcome.violations,
        "explanation": explanation,
        "measured": details::measurement_lines(outcome),
        "findings": findings(result, origin, traced),
        "intervals": interval_rows.collect::<Value>(),
    })
}

/// Lists the violations, then the place of the least margin, and then the doubts.
fn findings(result: &CheckResult, origin: Time, traced: Option<TracedCheck>) -> Vec<Value> {
    let outcome = &result.outcome;
    let to_json = |kind: &str, finding: &Finding, why: Option<String>| {
        json!({
            "kind": kind,
            "start": finding.start.saturating_sub(origin),
            "end": finding.end.saturating_sub(origin),
            "text": details::finding(finding),
            "why": why,
            "substream": traced.and_then(|traced| traced.substream_of(finding)),
        })
    };
    let mut findings = Vec::new();
    let failures = outcome.failures.iter().chain(&outcome.further_failures);
    for (index, failure) in failures.take(DETAILED_FAILURES).enumerate() {
        let why = traced.and_then(|traced| traced.evidence.sentence(traced.index, failure));
        let mut violation = to_json("violation", failure, why);
        let lines = records::lines(result, index, details::finding(failure));
        violation["text"] = lines.iter().map(|line| line.trim_start()).join("; ").into();
        findings.push(violation);
    }
    if let Some(closest) = &outcome.closest {
        findings.push(to_json("closest", closest, None));
    }
    for doubt in &outcome.doubts {
        findings.push(to_json("doubt", doubt, None));
    }
    findings
}

/// Returns the intervals of a check, or of one of its keys, with their verdicts.
fn interval_row(whole: &Outcome, origin: Time) -> Value {
    let interval = |part: &Outcome| {
        let (start, end) = part.interval?;
        Some(json!([
            start.saturating_sub(origin),
            end.saturating_sub(origin),
            part.verdict.to_string()
        ]))
    };
    json!({
        "key": traces::key_text(whole.key.iter().map(|(_, value)| value)),
        "whole": whole.intervals.len() as u64 == whole.interval_count,
        "list": whole.intervals.iter().filter_map(interval).collect::<Value>(),
    })
}

fn signals(evidence: &Evidence, catalog: &Catalog) -> impl Iterator<Item = Value> {
    let signals = evidence.signals.iter();
    let in_order = signals.sorted_by_key(|(signal, _)| catalog.rank(**signal));
    in_order.map(|(&signal, curve)| {
        json!({
            "name": catalog.signal_name(signal),
            "field": catalog.event_of(signal).is_some(),
            "curve": traces::curve(curve),
        })
    })
}

/// Returns each kind of event. An entry is its time, its order, and then the index and the value of
/// each of its fields.
fn events(evidence: &Evidence, catalog: &Catalog) -> impl Iterator<Item = Value> {
    evidence.events.kinds.iter().map(|kind| {
        let mut fields = IndexSet::new();
        let mut entries = Vec::new();
        for entry in &kind.entries {
            let mut cells: Vec<Value> = vec![entry.time.into(), entry.order.into()];
            for (field, value) in &entry.fields {
                let (index, _) = fields.insert_full(*field);
                cells.extend([index.into(), value.to_string().into()]);
            }
            entries.push(Value::from(cells));
        }

        let name = catalog.event_name(kind.name);
        // A field's signal is called `EVENT.FIELD`.
        let field_name = |field| &catalog.signal_name(field)[name.len() + 1..];
        json!({
            "name": name,
            "count": kind.count,
            "fields": fields.into_iter().map(field_name).collect::<Value>(),
            "entries": Value::from(entries),
        })
    })
}

fn token(token: &Token) -> Value {
    json!({
        "id": token.id,
        "type": token.kind,
        "timeline": token.timeline,
        "starts": token.starts,
        "ends": token.ends,
        "started": token.started,
        "ended": token.ended,
        "flaw": token.error,
    })
}
