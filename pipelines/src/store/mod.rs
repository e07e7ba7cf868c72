//! The results store: a folder of Parquet files that several processes may write to. `docs/analytics.md` has its layout.

mod command;
mod fingerprint;
mod folder;
mod index;
mod live;
mod provenance;
mod segment;
mod tables;
mod upkeep;
mod writer;

use std::path::Path;
use std::sync::Arc;

pub use command::StoreCommand;
pub use fingerprint::Fingerprints;
pub use folder::Store;
pub use index::{Entry, Index};
use invigil_oracle::internal::Judgement;
pub use live::LiveStore;
pub use provenance::{Provenance, Subject, gold_of};
pub use tables::{Table, empty_frame, row_count};
pub use writer::Writer;

use crate::input::{Run, progress_of};
use crate::judging::{judge_one, on_all_cores};
use crate::standard::Standard;
use crate::storing::Tags;

/// In SQL, the rows of `checks` whose failure counts.
pub const NOT_EXCUSED: &str = "severity <> 'warning' AND waiver IS NULL";

/// See [`crate::storing::StoreArguments::judge`].
pub fn judge_into(
    folder: &Path,
    tags: Tags,
    standard: &mut Standard,
    runs: &mut [Run],
) -> Result<(Judgement, Result<(), String>), String> {
    let fingerprints = Fingerprints::default();
    let provenance = Arc::new(Provenance::prepare(standard, runs, tags, &fingerprints)?);
    let mut writer = Writer::open(folder, provenance.clone())?;
    let progress = progress_of(runs);
    let judged = on_all_cores(runs, |run| {
        let before = fingerprints.of_run(run);
        let result = judge_one(standard.oracles(), run, &progress);
        (before.after_reading(run).map(|print| provenance.subject(run, &print)), result)
    });
    let (subjects, results): (Vec<_>, Vec<_>) = judged.into_iter().unzip();
    let steady = subjects.iter().zip(&results).filter_map(|(subject, result)| Some((subject.as_ref().ok()?, result)));
    let stored = writer.commit(steady).and_then(|()| subjects.into_iter().try_for_each(|subject| subject.map(drop)));
    Ok((Judgement { runs: results }, stored))
}
