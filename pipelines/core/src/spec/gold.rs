//! Loads a gold standard, from a recorded file or from good runs.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use invigil_ingest::{Format, InputError};
use invigil_monitors::Rules;
use invigil_oracle::internal::{Abstraction, Gold, GoldFile, Lines, Recorder, Recording};
use itertools::Itertools;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::files;
use crate::input::{RunInput, progress_of};
use crate::observer::Observer;

const MAX_GOLD_BYTES: u64 = 4 << 30;
/// A recorded gold standard is known by this many of its first bytes.
const SIGNATURE_BYTES: u64 = 32;

/// Loads the gold standard at `paths`, which are one recorded file or else those of `good_runs`.
/// `lines` add to any abstraction that it was recorded with.
pub fn load(
    paths: &[PathBuf],
    lines: &[Lines],
    good_runs: impl FnOnce() -> Result<Vec<RunInput>>,
    observer: &dyn Observer,
) -> Result<Gold> {
    let name = paths.iter().map(|path| path.display()).join(", ");
    for path in paths {
        let Some(file) = open_recorded(path)? else {
            continue;
        };
        if paths.len() > 1 {
            return Err(Error::invalid(format!(
                "{name}: a recorded gold standard stands alone; `gold approve --add` adds runs"
            )));
        }
        let abstraction = extended(file.abstraction.clone(), lines)?;
        let recordings = file.runs(&abstraction)?;
        return Ok(Gold::new(&name, abstraction, recordings)?);
    }
    // A mistake in the lines shows before any in the paths.
    extended(Abstraction::default(), lines)?;
    let runs = good_runs()?;
    let abstraction = extended(default_abstraction(&runs), lines)?;
    let recordings = record(&runs, &abstraction, observer)?;
    Ok(Gold::new(&name, abstraction, recordings)?)
}

/// Returns the abstraction that a new gold standard of these runs starts from. The records of a
/// flight log or a bag carry stamps and ids that no second run repeats.
pub fn default_abstraction(runs: &[RunInput]) -> Abstraction {
    let is_robot_log = |run: &RunInput| {
        run.has_format(&[
            Format::Ulog,
            Format::DataFlash,
            Format::Tlog,
            Format::Mcap,
            Format::Bag,
            Format::Db3,
        ])
    };
    if runs.iter().any(is_robot_log) {
        Abstraction::without_bookkeeping()
    } else {
        Abstraction::default()
    }
}

/// Reads a recorded gold standard, or returns `None` if the file is a log. A pipe is taken for a
/// log, as it cannot be read twice.
pub fn open_recorded(path: &Path) -> Result<Option<GoldFile>> {
    let has_the_extension = path
        .extension()
        .is_some_and(|extension| extension == "gold");
    if !has_the_extension && !starts_as_recorded(path) {
        return Ok(None);
    }
    let name = path.display();
    if !path.exists() {
        return Err(Error::invalid(format!(
            "{name}: there is no such gold standard; record one from a good run, with \
             `invigil gold record LOG --output {name}`"
        )));
    }
    let text = files::read_text(path, "a gold standard", MAX_GOLD_BYTES)?;
    Ok(Some(GoldFile::parse(&name.to_string(), text)?))
}

fn starts_as_recorded(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path)
            .and_then(|file| file.take(SIGNATURE_BYTES).read_to_end(&mut start))
            .is_ok()
        && GoldFile::is_start(&start)
}

/// Returns the lines of an abstraction that some rules have in them.
pub fn lines_of(rules: &Rules) -> Vec<Lines> {
    let mut lines = Vec::new();
    if let Some(gold) = rules.gold() {
        let (text, first_line) = &gold.settings;
        lines.push(Lines {
            source: gold.file.clone(),
            first_line: Some(*first_line as u64),
            text: text.clone(),
        });
    }
    if rules.assumes_complete_log() {
        lines.push(Lines {
            source: "the rules".to_owned(),
            first_line: None,
            text: "assume complete_log".to_owned(),
        });
    }
    lines
}

/// Returns the abstraction with some more lines.
pub fn extended(mut abstraction: Abstraction, texts: &[Lines]) -> Result<Abstraction> {
    for lines in texts {
        abstraction.read(lines)?;
    }
    Ok(abstraction)
}

/// Reads good runs on all cores, and keeps what the abstraction sees of each.
pub fn record(
    runs: &[RunInput],
    abstraction: &Abstraction,
    observer: &dyn Observer,
) -> Result<Vec<Recording>> {
    let progress = progress_of(runs, observer);
    let record_one = |run: &RunInput| {
        let mut recorder = Recorder::new(abstraction, &run.name);
        run.read(&mut Recorder::catalog(), &progress, |batch, catalog| {
            for note in &batch.notes {
                observer.note(note);
            }
            recorder.feed(batch, catalog)
        })?;
        recorder.finish()
    };
    // All are read before any error is looked at, so that the one reported is that of the first.
    let recordings: Vec<Result<_, InputError>> =
        runs.par_iter().with_max_len(1).map(record_one).collect();
    Ok(recordings.into_iter().collect::<Result<_, _>>()?)
}
