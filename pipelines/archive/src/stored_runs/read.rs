//! Chooses the runs that a page shows, and rebuilds their results from the store's tables.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use invigil_core::Observer;
use invigil_ingest::{InputError, SourceFile};
use invigil_monitors::{CheckInfo, Labels, Outcome, Severity, Verdict};
use invigil_oracle::internal::{CheckResult, RunResult};
use polars::prelude::*;

use super::{RulesByHash, StoredInput, StoredRun, StoredRuns, violations};
use crate::error::Result;
use crate::frame::{Row, guarded, rows};
use crate::sql::Tables;
use crate::store::Store;

/// The most runs that a page shows.
const MAX_RUNS: usize = 2000;
/// A page takes no further run once its runs have this many results of checks between them.
const MAX_CHECK_RESULTS: u64 = 200_000;

/// Which of a store's runs to read.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// The runs that have all of these keys with these values.
    Tagged(&'a [(String, String)]),
    /// The runs with these ids.
    Ids(&'a [&'a str]),
}

impl StoredRuns {
    /// Reads the selected runs, or the latest of them if a page has no room for all.
    pub fn read(
        folder: &Path,
        selection: Selection,
        observer: &dyn Observer,
    ) -> Result<StoredRuns> {
        let tables = Tables::of_store(folder, observer)?;
        let mut frames = tables.frames(&["runs", "checks", "rules"].map(str::to_owned))?;
        let mut table = |name: &str| frames.swap_remove(name).unwrap_or_default();

        let all_runs = collect(table("runs"))?;
        let mut chosen = selection.by_priority(&all_runs);
        let left_out = chosen.split_off(room_for(&chosen));
        chosen.sort_by_cached_key(|row| (row.integer("added_ns"), row.word("input")));
        let mut by_id: IndexMap<_, _> = chosen
            .into_iter()
            .map(|row| (row.word("run_id"), stored_run(row)))
            .collect();

        let ids: Vec<_> = by_id.keys().map(String::as_str).collect();
        let checks = collect(of_runs(table("checks"), ids)?)?;
        for row in rows(&checks) {
            by_id[&row.word("run_id")].result.checks.push(check(row));
        }
        let mut latest: Vec<_> = by_id.into_values().collect();
        violations::read_into(&mut latest, &Store::open(folder, observer)?)?;

        Ok(StoredRuns {
            latest,
            left_out: left_out.into_iter().map(Row::verdict).collect(),
            rules: rules_by_hash(&collect(table("rules"))?),
            summary: None,
        })
    }
}

impl Selection<'_> {
    /// Returns the selected rows of `runs`, with those that a page should leave out last.
    fn by_priority(self, runs: &DataFrame) -> Vec<Row<'_>> {
        let mut chosen: Vec<_> = rows(runs).collect();
        match self {
            Selection::Tagged(tags) => {
                chosen.retain(|row| row.has_tags(tags));
                chosen.sort_by_key(|row| Reverse(row.integer("added_ns")));
            }
            // Runs that are asked for by id are all as current, so the passes are left out first.
            Selection::Ids(ids) => {
                let ids: HashSet<_> = ids.iter().copied().collect();
                chosen.retain(|row| ids.contains(row.word("run_id").as_str()));
                chosen.sort_by_key(|row| {
                    Reverse((row.verdict() > Verdict::Pass, row.integer("added_ns")))
                });
            }
        }
        chosen
    }
}

/// Counts how many of the first runs a page has room for.
fn room_for(runs: &[Row]) -> usize {
    let mut check_results = 0;
    for (taken, run) in runs.iter().enumerate() {
        if taken == MAX_RUNS || check_results >= MAX_CHECK_RESULTS {
            return taken;
        }
        check_results += run.count("checks_rows");
    }
    runs.len()
}

fn collect(table: LazyFrame) -> Result<DataFrame> {
    let mut frame = guarded(|| table.collect())?;
    frame.rechunk_mut();
    Ok(frame)
}

/// Keeps the rows of the runs with these ids, in the table's order.
fn of_runs(table: LazyFrame, ids: Vec<&str>) -> Result<LazyFrame> {
    let options = JoinArgs {
        maintain_order: MaintainOrderJoin::Left,
        ..JoinArgs::new(JoinType::Inner)
    };
    let ids = df!("run_id" => ids)?.lazy();
    Ok(table.join(ids, [col("run_id")], [col("run_id")], options))
}

fn rules_by_hash(table: &DataFrame) -> RulesByHash {
    let mut files: Vec<_> = rows(table).collect();
    files.sort_by_key(|row| row.integer("position"));

    let mut by_hash = RulesByHash::new();
    for row in files {
        let file = SourceFile {
            name: row.word("file"),
            text: row.word("text"),
        };
        by_hash
            .entry(row.word("rules_hash"))
            .or_default()
            .push(file);
    }
    by_hash
}

/// Reads a row of `runs`. The result has no checks yet.
fn stored_run(row: Row) -> StoredRun {
    let input = |column: &str| {
        Some(StoredInput {
            path: row.text(column)?,
            hash: row.text(&format!("{column}_hash")),
        })
    };
    let options = row.json("options");
    let result = RunResult {
        name: row.word("run"),
        verdict: row.verdict(),
        records: row.count("records"),
        span: row.integer("start_ns").zip(row.integer("end_ns")),
        gaps: row.count("gaps"),
        error: row.text("error").map(|error| InputError::new(error, "")),
        warnings: row.word("warnings").lines().map(str::to_owned).collect(),
        left_out: serde_json::from_value(options["left_out"].clone()).unwrap_or_default(),
        ..RunResult::default()
    };
    StoredRun {
        id: row.word("run_id"),
        revision: row.integer("revision").unwrap_or(0),
        tags: serde_json::from_value(row.json("tags")).unwrap_or_default(),
        result,
        input: input("input").unwrap_or_default(),
        gold: input("gold"),
        plan: input("plan"),
        rules_hash: row.text("rules_hash"),
        options,
    }
}

/// Reads a row of `checks`. The outcome lists no violations yet.
fn check(row: Row) -> CheckResult {
    let list = |column| match row.text(column) {
        Some(all) => all.split(", ").map(str::to_owned).collect(),
        None => Vec::new(),
    };
    let labels = Labels {
        severity: match row.word("severity").as_str() {
            "warning" => Severity::Warning,
            _ => Severity::Error,
        },
        requirements: list("requirements"),
        tags: list("check_tags"),
        waiver: row.text("waiver"),
    };
    let check = CheckInfo {
        id: row.word("id"),
        description: row.text("description"),
        file: row.word("file"),
        line: row.count("line") as usize,
        labels,
        ..CheckInfo::default()
    };
    let outcome = Outcome {
        verdict: row.verdict(),
        activations: row.count("activations"),
        violations: row.count("violations"),
        margin: row.number("margin"),
        unjudged: row.integer("unjudged_ns").unwrap_or(0),
        unjudged_instances: row.count("unjudged_instances"),
        explanation: row.text("explanation"),
        ..Outcome::default()
    };
    CheckResult {
        check,
        outcome,
        why: None,
        records: Vec::new(),
    }
}
