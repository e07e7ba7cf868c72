//! Keeps what the live page shows of each run. It applies the feeds' updates on a thread of its
//! own, and answers the page's requests from the result.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use invigil_core::html::JsonObject;
use invigil_core::html::detail::{self, DetailContext};
use invigil_core::html::overview::Overview;
use invigil_core::html::plot_data::{PlotData, give_sentences};
use invigil_ingest::{Batch, Catalog, Gap, Time, counted};
use invigil_live::feed::{Counts, PLOTTED_RUNS, PageSpec, RunSnapshot, Update, WeightedUpdate};
use invigil_monitors::{CheckInfo, Ending, Finding, Outcome, Verdict};
use invigil_oracle::internal::evidence::{DETAILED_FAILURES, Evidence, findings_of};
use invigil_oracle::internal::{Alert, Cause, CheckResult, CheckStatus, RunResult};
use serde_json::Value;

use super::Site;
use crate::error::Result;

/// The most entries in one run's plots. An open page fetches them twice a second.
pub const BUDGET: usize = 30_000;
/// How many runs that are over are kept.
const MAX_ENDED_RUNS: usize = 1000;
/// How many runs that are over keep their plots.
const MAX_ENDED_RUNS_WITH_PLOTS: usize = 100;

/// The site behind `--serve`.
pub struct Viewer {
    title: String,
    shown: Mutex<Shown>,
}

/// The runs that the page lists.
#[derive(Default)]
struct Shown {
    /// The runs by their feeds' ids, and so in the order in which they began.
    runs: BTreeMap<u64, LiveRun>,
    /// How many runs have been dropped to make room.
    forgotten: u64,
}

/// One run, as far as its updates have told of it.
#[derive(Clone)]
struct LiveRun {
    spec: Arc<PageSpec>,
    result: RunResult,
    is_open: bool,
    /// The data of its plots, or the reason that the page gives for having none.
    plots: Result<PlotData, String>,
    /// Its page as JSON, if that was made from the whole log once the run had ended.
    page: Option<Arc<str>>,
    /// The number of its updates, by which the page knows when to fetch it again.
    version: u64,
}

impl Viewer {
    /// Starts the thread, which ends once every feed and the page's handle have been dropped.
    pub fn start(
        title: &str,
        updates: Receiver<WeightedUpdate>,
        counts: Arc<Counts>,
    ) -> Arc<Viewer> {
        let viewer = Arc::new(Viewer {
            title: title.to_owned(),
            shown: Mutex::default(),
        });
        let of_thread = Arc::clone(&viewer);
        std::thread::spawn(move || {
            for (id, weight, update) in updates {
                of_thread.shown().apply(id, update);
                counts.backlog.fetch_sub(weight, Relaxed);
            }
        });
        viewer
    }

    fn shown(&self) -> MutexGuard<'_, Shown> {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Copies a run, so that its page can be made without holding up the updates.
    fn copy_of(&self, id: &str) -> Option<LiveRun> {
        self.shown().runs.get(&id.parse().ok()?).cloned()
    }
}

impl Site for Viewer {
    fn overview(&self) -> Result<Value> {
        let shown = self.shown();
        let mut overview = Overview::new(&self.title, "live");
        for (id, run) in &shown.runs {
            let listed = overview.add_run(&id.to_string(), &run.result, run.is_open);
            listed["version"] = run.version.into();
        }
        if shown.forgotten > 0 {
            overview.note(&format!(
                "{} no longer shown. --store keeps them all.",
                counted(shown.forgotten, "earlier run")
            ));
        }
        Ok(overview.finish())
    }

    fn run(&self, id: &str) -> Result<Option<String>> {
        Ok(self.copy_of(id).map(LiveRun::into_page))
    }
}

impl Shown {
    fn apply(&mut self, id: u64, update: Update) {
        let open_run = self.runs.get_mut(&id).filter(|run| run.is_open);
        match (update, open_run) {
            (Update::Began(name, spec, is_plotted), _) => {
                self.runs.insert(id, LiveRun::new(name, spec, is_plotted));
            }
            (_, None) => return,
            (Update::Records(batch, catalog, dropped_from), Some(run)) => {
                run.take(&batch, catalog, dropped_from)
            }
            (Update::Scanned(snapshot), Some(run)) => run.update(*snapshot),
            (Update::Alerts(alerts), Some(run)) => {
                for alert in alerts {
                    run.alert(alert);
                }
            }
            (Update::Left, Some(_)) => {
                self.runs.remove(&id);
            }
            (Update::Ended(result, page), Some(run)) => {
                run.end(*result, page);
                self.forget();
            }
        }

        if let Some(run) = self.runs.get_mut(&id) {
            run.version += 1;
        }
    }

    /// Drops the plots of runs that are over, and then the runs, where they are too many. Passes are
    /// dropped before other runs, and older runs before newer ones.
    fn forget(&mut self) {
        let ended = self.runs.iter().filter(|(_, run)| !run.is_open);
        // The runs that are most worth keeping come first.
        let mut ids: Vec<u64> = ended.map(|(&id, _)| id).rev().collect();
        ids.sort_by_cached_key(|id| self.runs[id].result.verdict <= Verdict::Pass);

        for (rank, id) in ids.into_iter().enumerate().skip(MAX_ENDED_RUNS_WITH_PLOTS) {
            if rank >= MAX_ENDED_RUNS {
                self.runs.remove(&id);
                self.forgotten += 1;
            } else if let Some(run) = self.runs.get_mut(&id) {
                run.drop_plots();
            }
        }
    }
}

/// Returns a check's result before anything is known of it.
fn unjudged(check: CheckInfo) -> CheckResult {
    CheckResult {
        check,
        outcome: Outcome::default(),
        why: None,
        records: Vec::new(),
    }
}

impl LiveRun {
    fn new(name: String, spec: Arc<PageSpec>, is_plotted: bool) -> LiveRun {
        let plots = if is_plotted {
            Ok(PlotData {
                evidence: Evidence::open(spec.tracer.clone(), BUDGET),
                catalog: Catalog::default(),
                caveat: None,
                left_out: 0,
            })
        } else {
            Err(format!("only {PLOTTED_RUNS} runs at a time are plotted"))
        };
        let result = RunResult {
            name,
            checks: spec.checks.iter().cloned().map(unjudged).collect(),
            ..RunResult::default()
        };
        LiveRun {
            spec,
            result,
            is_open: true,
            plots,
            page: None,
            version: 0,
        }
    }

    /// Returns the run's page as JSON.
    fn into_page(mut self) -> String {
        if let Some(page) = self.page {
            return page.to_string();
        }
        // This copy is closed, so that what is certain shows without waiting for the windows beside
        // it.
        if self.is_open
            && let Ok(plots) = &mut self.plots
        {
            plots.evidence.close(Ending::Unfinished);
        }
        let sources = self.spec.sources.iter();
        let context = DetailContext {
            sources: sources.map(|source| Some(source.as_str())).collect(),
            is_open: self.is_open,
            ..DetailContext::default()
        };
        let plots = self.plots.as_ref().map_err(String::as_str);
        detail::render(&self.result, &context, plots).to_string()
    }

    /// Adds records to the plots, after a gap for any that the feed has dropped.
    fn take(&mut self, batch: &Batch, catalog: Option<Box<Catalog>>, dropped_from: Option<Time>) {
        let Ok(plots) = &mut self.plots else {
            return;
        };
        if let Some(catalog) = catalog {
            plots.catalog = *catalog;
        }
        if let Some(from) = dropped_from {
            let gap = Batch {
                times: vec![from],
                gaps: vec![Gap {
                    row: 0,
                    until: batch.times[0],
                }],
                ..Batch::default()
            };
            plots.evidence.feed(&gap, &plots.catalog);
            let caveat = "The plots fell behind, and have gaps that the verdicts do not.";
            plots.caveat = Some(caveat.to_owned());
        }
        plots.evidence.feed(batch, &plots.catalog);
    }

    /// Returns the index of a check's result. It adds one for a check that the rules lack, such as
    /// a gold standard's.
    fn check(&mut self, id: &str) -> usize {
        let checks = &mut self.result.checks;
        if let Some(index) = checks.iter().position(|checked| checked.check.id == id) {
            return index;
        }
        checks.push(unjudged(CheckInfo {
            id: id.to_owned(),
            ..CheckInfo::default()
        }));
        checks.len() - 1
    }

    /// Takes in how the run stood at a scan.
    fn update(&mut self, snapshot: RunSnapshot) {
        for (index, status) in snapshot.statuses.into_iter().enumerate() {
            // The statuses are mostly in the checks' own order, which spares a search.
            let index = match self.result.checks.get(index) {
                Some(checked) if checked.check.id == status.check => index,
                _ => self.check(&status.check),
            };
            advance(&mut self.result.checks[index].outcome, &status);
        }

        let counting = self
            .result
            .checks
            .iter()
            .filter(|checked| !checked.is_excused());
        let worst = counting.map(|checked| checked.outcome.verdict).max();
        self.result.verdict = worst.unwrap_or_default();
        self.result.records = snapshot.records;
        self.result.span = snapshot.span;
        self.result.losses = snapshot.losses;

        if let Ok(plots) = &mut self.plots
            && let Some((start, _)) = snapshot.span
            && plots.evidence.origin.is_some_and(|origin| origin > start)
        {
            let caveat = "The run was resumed from a checkpoint, and its plots begin there.";
            plots.caveat = Some(caveat.to_owned());
        }
    }

    /// Lists an alert among its check's failures, and keeps the plots' detail around it.
    fn alert(&mut self, alert: Alert) {
        let index = self.check(&alert.check);
        let finding = match alert.cause {
            // A violation's end is not known yet, so the page marks only its start.
            Cause::Violation(finding) => Finding {
                end: finding.start + 1,
                ..finding
            },
            Cause::Error(explanation) => {
                self.result.checks[index].outcome.explanation = Some(explanation);
                return;
            }
            Cause::Deviation(deviation) => {
                let finding = Finding {
                    start: deviation.run.time,
                    end: deviation.end(),
                    reason: Some(deviation.to_string()),
                    ..Finding::default()
                };
                let comparison = self.result.comparison.get_or_insert_default();
                comparison.unexpected += 1;
                if comparison.deviations.len() < DETAILED_FAILURES {
                    comparison.deviations.push(*deviation);
                }
                finding
            }
        };

        let failures = &mut self.result.checks[index].outcome.failures;
        if failures.len() < DETAILED_FAILURES {
            if let Ok(plots) = &mut self.plots {
                let is_traced = index < self.spec.checks.len();
                plots.evidence.focus(is_traced.then_some(index), &finding);
            }
            failures.push(finding);
        }
    }

    /// Takes the run's final result, with its page if one was made from the whole log.
    fn end(&mut self, mut result: RunResult, page: Option<JsonObject>) {
        if let Some(page) = page {
            self.page = Some(page.to_string().into());
            // That page has plots of its own, so no reason is ever shown.
            self.plots = Err(String::new());
        } else if let Ok(PlotData { evidence, .. }) = &mut self.plots {
            let traced = result.checks.iter().take(self.spec.checks.len());
            for (index, checked) in traced.enumerate() {
                for finding in findings_of(&checked.outcome) {
                    evidence.focus(Some(index), finding);
                }
            }
            evidence.close(if result.is_unfinished {
                Ending::Unfinished
            } else {
                Ending::Complete
            });
            give_sentences(evidence, &mut result, 0);
        }
        self.result = result;
        self.is_open = false;
    }

    /// Frees all but the result, if the run has plots.
    fn drop_plots(&mut self) {
        if self.page.is_none() && self.plots.is_err() {
            return;
        }
        self.page = None;
        self.plots = Err(format!(
            "only {} that are over keep theirs",
            counted(MAX_ENDED_RUNS_WITH_PLOTS as u64, "run")
        ));
        self.spec = Arc::new(PageSpec {
            checks: Vec::new(),
            sources: Vec::new(),
            tracer: None,
        });
    }
}

/// Adds what a scan has found to a check's outcome. A cheap scan sees less than the costly one
/// before it, so nothing goes back. Only a failure or an error is certain while the run goes on.
fn advance(outcome: &mut Outcome, status: &CheckStatus) {
    if status.verdict >= Verdict::Fail {
        outcome.verdict = outcome.verdict.max(status.verdict);
    }
    outcome.activations = outcome.activations.max(status.activations);
    outcome.violations = outcome.violations.max(status.violations);
    outcome.margin = status.margin.or(outcome.margin);
}
