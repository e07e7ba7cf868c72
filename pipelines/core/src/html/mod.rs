//! The page that shows runs in a browser: as one file that has its data in it, or as the shell of a
//! server. `web/` has what runs there, `editor/` the model editor, and `prediction/` the charts of
//! a prediction.

pub mod assets;
mod comparison;
pub mod detail;
mod document;
mod json_object;
pub mod overview;
pub mod plot_data;
mod traces;

use std::cmp::Reverse;

pub use document::{Document, editor, prediction, shell};
use invigil_ingest::counted;
use invigil_monitors::Verdict;
use invigil_oracle::internal::{Judgement, RunResult};
pub use json_object::JsonObject;
use overview::Overview;
use plot_data::{PlotData, Source};
use rayon::prelude::*;

use crate::observer::Observer;
use crate::report::{details, text};

/// How many entries one file may have, such as samples and events' fields.
pub const BUDGET: usize = 1_000_000;
/// How many bytes an entry of the budget may take once it is compressed.
const ALLOWED_ENTRY_BYTES: usize = 9;
/// How many it takes at most, which is when it is noise of full length.
const MAX_ENTRY_BYTES: usize = 24;
/// The worst runs have plots, and those that follow have their findings unless they passed. The
/// rest have their counts.
const PLOTTED_RUNS: usize = 50;
const DESCRIBED_RUNS: usize = 500;

/// Returns the budget for each run's plots, or `None` for a run that gets no page. A run that did
/// not pass gets four times the share of one that did.
pub fn budgets(verdicts: &[Verdict]) -> Vec<Option<usize>> {
    // Failures come first, as their plots say more than those of errors.
    let mut worst_first: Vec<_> = (0..verdicts.len()).collect();
    worst_first.sort_by_key(|&run| (verdicts[run] != Verdict::Fail, Reverse(verdicts[run])));
    worst_first.truncate(DESCRIBED_RUNS);
    let (plotted, unplotted) = worst_first.split_at(worst_first.len().min(PLOTTED_RUNS));

    let is_notable = |run: usize| verdicts[run] > Verdict::Pass;
    let weight = |run: usize| if is_notable(run) { 4 } else { 1 };
    let total_weight: usize = plotted.iter().map(|&run| weight(run)).sum();
    let mut budgets = vec![None; verdicts.len()];
    for &run in plotted {
        budgets[run] = Some(BUDGET * weight(run) / total_weight);
    }
    for &run in unplotted {
        budgets[run] = is_notable(run).then_some(0);
    }
    budgets
}

/// Returns a run's page. With a `budget`, its log is read again for the plots, and its failures get
/// their sentences. In place of `source` there may be the reason why the log cannot be read.
pub fn describe(
    result: &mut RunResult,
    source: Result<Source, String>,
    budget: usize,
    observer: &dyn Observer,
) -> JsonObject {
    let oracles = source.as_ref().map(|source| source.0).unwrap_or_default();
    let context = detail::DetailContext::of(oracles);
    let plots = source.and_then(|source| {
        if budget == 0 {
            let runs = counted(PLOTTED_RUNS as u64, "run");
            return Err(format!("a report has plots of its {runs} that did worst"));
        }
        PlotData::take(result, source, budget, observer)
    });
    let mut plots = match plots {
        Ok(plots) => plots,
        Err(why) => return detail::render(result, &context, Err(&why)),
    };
    plots.explain(result, oracles);

    // Noise compresses badly, so the plots shrink until the page fits its share of the file.
    let max_bytes = budget * ALLOWED_ENTRY_BYTES;
    loop {
        let page = detail::render(result, &context, Ok(&plots));
        let is_too_large = plots.evidence.size() * MAX_ENTRY_BYTES > max_bytes
            && Document::pack(&page).len() > max_bytes;
        if !is_too_large || !plots.evidence.shrink() {
            return page;
        }
    }
}

/// Returns the report as one HTML file. `sources` has an item for each run, or none at all.
pub fn render(
    judgement: &mut Judgement,
    sources: &[Source],
    title: &str,
    observer: &dyn Observer,
) -> String {
    let verdicts: Vec<_> = judgement.runs.iter().map(|run| run.verdict).collect();
    let runs = judgement.runs.par_iter_mut().zip(budgets(&verdicts));
    let details = runs
        .enumerate()
        .with_max_len(1)
        .filter_map(|(index, (result, budget))| {
            let source = sources.get(index).copied();
            let source = source.ok_or_else(|| "it has no log to plot".to_owned());
            let page = describe(result, source, budget?, observer);
            Some((index.to_string(), Document::pack(&page)))
        })
        .collect();

    let mut overview = Overview::new(title, "report");
    for (index, run) in judgement.runs.iter().enumerate() {
        overview.add(&index.to_string(), run);
    }
    if let Some(sentence) = details::left_out(&judgement.left_out()) {
        overview.note(&sentence);
    }
    let plain = if judgement.runs.len() > 1 {
        text::render_briefly(judgement)
    } else {
        text::render(judgement)
    };
    let document = Document {
        title,
        plain: &plain,
        overview: overview.finish(),
        details,
    };
    document.render()
}
