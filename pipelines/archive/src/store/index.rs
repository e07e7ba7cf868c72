//! What a store has of each run, as far as is needed to tell what is new and what has changed.
//!
//! A run is a log with some tags. The log is known by its name and its content, so a run stays the
//! same when its log is moved, and one log may have several runs, such as one for each build. A new
//! result goes to every run of its log whose tags it does not contradict. That is how `reprocess`
//! can bring tagged runs up to date without being told their tags.
//!
//! Each selection of checks makes a run of its own, so a partial result never replaces a whole one.

use std::collections::HashMap;
use std::path::Path;

use invigil_core::tags::Tags;
use invigil_monitors::Verdict;
use polars::prelude::*;
use serde_json::{Value, json};

use super::folder::Store;
use super::provenance::RunIdentity;
use super::segment::Segment;
use super::tables::Table;
use crate::error::Result;

/// The columns of text in `runs` that an [`Entry`] is read from, in the order that
/// `Index::insert_rows` expects.
const TEXT_COLUMNS: [&str; 12] = [
    "run_id",
    "run",
    "input",
    "input_hash",
    "tags",
    "setup_hash",
    "result_hash",
    "verdict",
    "failed",
    "error",
    "options",
    "rules_hash",
];

/// A run's latest result. Most fields are the columns of `runs` with the same names.
#[derive(Clone)]
pub struct Entry {
    pub run_id: String,
    pub revision: i64,
    pub run: String,
    pub input: String,
    pub input_hash: Option<String>,
    pub tags: Tags,
    pub added_ns: i64,
    pub setup_hash: String,
    pub result_hash: String,
    pub verdict: Verdict,
    /// The ids of the checks that failed, with commas between them.
    pub failed: Option<String>,
    pub error: Option<String>,
    pub options: String,
    /// Whether rules judged it. The result of a diff alone has none.
    pub has_rules: bool,
    /// The result that it had before it was last judged in another way. A diff, or an error in
    /// between, does not count.
    pub earlier: Option<Summary>,
}

/// As much of a result as a list of changes shows.
#[derive(Clone, PartialEq)]
pub struct Summary {
    pub verdict: Verdict,
    /// The ids of the checks that failed, with commas between them.
    pub failed: Option<String>,
}

/// The latest result of each run of a store.
#[derive(Clone, Default)]
pub struct Index {
    entries: Vec<Entry>,
    /// The position in `entries` of each run.
    by_id: HashMap<String, usize>,
    /// The positions of each log's runs, by [`log_key`]. It may also list runs that have since
    /// become another log's.
    by_log: HashMap<String, Vec<usize>>,
    /// The last commit that has been read.
    pub(super) through: u64,
}

/// Identifies a log by its name and its content, wherever it is moved to. One that cannot be read
/// has only its path.
fn log_key(run: &str, input: &str, input_hash: Option<&str>) -> String {
    // The file's name is part of it, since the extension can decide how the content is read.
    format!(
        "{run}/{}/{}",
        Path::new(input).file_name().unwrap_or_default().display(),
        input_hash.unwrap_or(input)
    )
}

/// Hashes an identity to twelve letters and digits. That is the longest text that Polars and DuckDB
/// hold inline, which speeds every join.
fn run_id(identity: &Value) -> String {
    let hash = blake3::hash(identity.to_string().as_bytes());
    hash.as_bytes()[..12]
        .iter()
        .filter_map(|byte| char::from_digit(u32::from(byte % 36), 36))
        .collect()
}

/// Returns the part of a run's stored options that says how its log is read.
fn input_settings(options: &str) -> Option<Value> {
    let mut options: Value = serde_json::from_str(options).ok()?;
    Some(options["input"].take())
}

/// Returns the words that chose a run's checks, or `None` if all of them were judged.
fn selection(options: &str) -> Option<Value> {
    let options: Value = serde_json::from_str(options).ok()?;
    options.get("left_out")?;
    Some(json!([options.get("select"), options.get("skip")]))
}

impl Entry {
    /// Returns true if this is the result of judging the subject as it is now to be judged, and has
    /// all its tags.
    pub(super) fn covers(&self, subject: &RunIdentity) -> bool {
        self.setup_hash == subject.setup_hash
            && self.input_hash == subject.input_hash
            && subject.tags.keys().all(|key| self.tags.contains_key(key))
    }

    fn contradicts(&self, tags: &Tags) -> bool {
        tags.iter()
            .any(|(key, value)| self.tags.get(key).is_some_and(|own| own != value))
    }

    /// Returns true if the system refused something, which it may allow another time.
    fn has_transient_error(&self) -> bool {
        self.error
            .as_ref()
            .is_some_and(|error| error.contains("(os error "))
    }

    /// Replaces this result with a later one of the same run, and keeps what that is to be compared
    /// with.
    fn supersede(&mut self, mut later: Entry) {
        let is_retagged =
            self.setup_hash == later.setup_hash && self.result_hash == later.result_hash;
        let is_error_in_between = self.verdict == Verdict::Error && self.earlier.is_some();
        later.earlier = if is_retagged || !self.has_rules || is_error_in_between {
            self.earlier.take()
        } else {
            Some(Summary {
                verdict: self.verdict,
                failed: self.failed.take(),
            })
        };
        *self = later;
    }
}

impl Index {
    /// Reads the table `runs` of a store.
    pub fn of(store: &Store) -> Result<Index> {
        let lock = store.lock_to_read()?;
        let mut index = Index::default();
        index.catch_up(store, &store.segments(&lock)?)?;
        Ok(index)
    }

    /// Returns the runs in the order in which they were first stored.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Reads those of the segments that have commits which it does not know yet.
    pub(super) fn catch_up(&mut self, store: &Store, segments: &[Segment]) -> Result<()> {
        let columns = [&TEXT_COLUMNS[..], &["revision", "added_ns"]].concat();
        for segment in segments {
            if segment.commits.last <= self.through {
                continue;
            }
            let runs = segment.frame(store, Table::Runs, Some(&columns))?;
            self.read(&runs)
                .map_err(|error| segment.misread(store, Table::Runs, &error))?;
            self.through = segment.commits.last;
        }
        Ok(())
    }

    fn read(&mut self, runs: &DataFrame) -> PolarsResult<()> {
        let mut texts = TEXT_COLUMNS
            .iter()
            .map(|name| Ok(runs.column(name)?.str()?.iter()))
            .collect::<PolarsResult<Vec<_>>>()?;
        let revisions = runs.column("revision")?.i64()?.iter();
        let times_added = runs.column("added_ns")?.i64()?.iter();

        for (revision, added_ns) in revisions.zip(times_added) {
            let [
                run_id,
                run,
                input,
                input_hash,
                tags,
                setup_hash,
                result_hash,
                verdict,
                failed,
                error,
                options,
                rules_hash,
            ] = std::array::from_fn(|column| texts[column].next().flatten().map(str::to_owned));
            let entry = || {
                Some(Entry {
                    run_id: run_id?,
                    revision: revision?,
                    run: run?,
                    input: input?,
                    input_hash,
                    tags: serde_json::from_str(&tags?).ok()?,
                    added_ns: added_ns?,
                    setup_hash: setup_hash?,
                    result_hash: result_hash?,
                    verdict: verdict?.parse().ok()?,
                    failed,
                    error,
                    options: options?,
                    has_rules: rules_hash.is_some(),
                    earlier: None,
                })
            };
            let Some(entry) = entry() else {
                polars_bail!(ComputeError: "a run lacks a value that it must have");
            };
            self.insert(entry);
        }
        Ok(())
    }

    /// Adds a result. A revision that it has already is left out, since a merged segment may begin
    /// with commits that it knows.
    pub(super) fn insert(&mut self, entry: Entry) {
        let position = *self
            .by_id
            .entry(entry.run_id.clone())
            .or_insert(self.entries.len());
        let key = log_key(&entry.run, &entry.input, entry.input_hash.as_deref());
        let of_log = self.by_log.entry(key).or_default();
        if !of_log.contains(&position) {
            of_log.push(position);
        }

        match self.entries.get_mut(position) {
            None => self.entries.push(entry),
            Some(old) if old.revision < entry.revision => old.supersede(entry),
            Some(_) => {}
        }
    }

    /// Returns the runs of the subject's log whose tags do not contradict its own. A log that could
    /// not be read before keeps its runs.
    pub(crate) fn runs_of(&self, subject: &RunIdentity) -> Vec<&Entry> {
        let mut runs = self.runs_with_hash(subject, subject.input_hash.as_deref());

        // A copy is the same run only if it is read in the same way, which a project file may set
        // by the path.
        let has_own = runs.iter().any(|entry| entry.input == subject.input);
        runs.retain(|entry| {
            entry.input == subject.input
                || (!has_own && input_settings(&entry.options) == input_settings(&subject.options))
                || !Path::new(&entry.input).exists()
        });

        if runs.is_empty() {
            self.runs_with_hash(subject, None)
        } else {
            runs
        }
    }

    /// Returns the runs that the subject would belong to if its log had this hash.
    fn runs_with_hash(&self, subject: &RunIdentity, hash: Option<&str>) -> Vec<&Entry> {
        let Some(positions) = self
            .by_log
            .get(&log_key(&subject.run, &subject.input, hash))
        else {
            return Vec::new();
        };
        positions
            .iter()
            .map(|&position| &self.entries[position])
            .filter(|entry| {
                entry.input_hash.as_deref() == hash
                    && !entry.contradicts(&subject.tags)
                    && selection(&entry.options) == selection(&subject.options)
            })
            .collect()
    }

    /// Returns true if judging the subject again would add nothing.
    pub(crate) fn is_current(&self, subject: &RunIdentity) -> bool {
        let runs = self.runs_of(subject);
        subject.input_hash.is_some()
            && !runs.is_empty()
            && runs
                .iter()
                .all(|entry| entry.covers(subject) && !entry.has_transient_error())
    }

    /// Returns the id that the subject gets as a new run. Its path counts only if a copy of the log
    /// at another path has taken the id that it would get otherwise.
    pub(super) fn own_id(&self, subject: &RunIdentity) -> String {
        let mut key = log_key(&subject.run, &subject.input, subject.input_hash.as_deref());
        if let Some(words) = selection(&subject.options) {
            key = format!("{key}/{words}");
        }
        let id = run_id(&json!([key, subject.tags]));
        match self.get(&id) {
            Some(copy) if copy.input != subject.input => {
                run_id(&json!([key, subject.tags, subject.input]))
            }
            _ => id,
        }
    }

    pub(super) fn get(&self, run_id: &str) -> Option<&Entry> {
        self.by_id
            .get(run_id)
            .map(|&position| &self.entries[position])
    }
}
