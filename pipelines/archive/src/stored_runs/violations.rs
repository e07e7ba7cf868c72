//! The first violations of each check of some stored runs. A store may have millions, so it is read
//! a part at a time.

use std::collections::HashMap;

use invigil_monitors::Finding;
use itertools::izip;
use polars::prelude::*;

use super::StoredRun;
use crate::error::Result;
use crate::frame::{Row, rows};
use crate::store::{Store, Table};

/// How many violations of a check are read, which is as many as `invigil check` lists.
const LISTED: usize = 5;

/// Where one run's violations go.
struct Destination<'a> {
    /// The revision that is shown. The rows of any other are passed over.
    revision: i64,
    /// The list of failures of each check that has violations, by its id.
    by_check: HashMap<&'a str, &'a mut Vec<Finding>>,
}

/// Adds violations to the runs' checks, which must have been read already.
pub fn read_into(runs: &mut [StoredRun], store: &Store) -> Result<()> {
    let mut by_run = HashMap::new();
    for run in runs {
        let mut by_check = HashMap::new();
        for checked in &mut run.result.checks {
            if checked.outcome.violations > 0 {
                by_check.insert(checked.check.id.as_str(), &mut checked.outcome.failures);
            }
        }
        if !by_check.is_empty() {
            by_run.insert(
                run.id.as_str(),
                Destination {
                    revision: run.revision,
                    by_check,
                },
            );
        }
    }
    if by_run.is_empty() {
        return Ok(());
    }

    let lock = store.lock_to_read()?;
    for segment in store.segments(&lock)? {
        let results = segment.frame(store, Table::Runs, Some(&["run_id"]))?;
        if rows(&results).any(|row| by_run.contains_key(row.word("run_id").as_str())) {
            segment.for_each_part(store, Table::Violations, |part| {
                take_first(part, &mut by_run)
            })?;
        }
    }
    Ok(())
}

/// Adds each row to its check's list, if that is wanted and is not yet full.
fn take_first(violations: &DataFrame, by_run: &mut HashMap<&str, Destination>) -> PolarsResult<()> {
    let run_ids = violations.column("run_id")?.str()?.iter();
    let revisions = violations.column("revision")?.i64()?.iter();
    let check_ids = violations.column("id")?.str()?.iter();
    for (row, run_id, revision, check_id) in izip!(rows(violations), run_ids, revisions, check_ids)
    {
        if let Some(destination) = by_run.get_mut(run_id.unwrap_or_default())
            && revision == Some(destination.revision)
            && let Some(failures) = destination.by_check.get_mut(check_id.unwrap_or_default())
            && failures.len() < LISTED
        {
            failures.push(finding(row));
        }
    }
    Ok(())
}

/// Reads a row of `violations`.
fn finding(row: Row) -> Finding {
    let members = |column| {
        let object = row.json(column).as_object().cloned().unwrap_or_default();
        object
            .into_iter()
            .map(|(name, value)| (name, invigil_ingest::Value::from_json(&value)))
    };
    let interval_start = row.integer("interval_start_ns");
    Finding {
        forbidden_at: None,
        start: row.integer("start_ns").unwrap_or(0),
        end: row.integer("end_ns").unwrap_or(0),
        values: members("observed").collect(),
        reason: row.text("reason"),
        key: members("per")
            .filter_map(|(name, value)| Some((name, value?)))
            .collect(),
        interval: interval_start.zip(row.integer("interval_end_ns")),
    }
}
