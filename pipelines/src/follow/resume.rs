//! What a followed run's checkpoint holds, and whether it can be carried on from.

use std::io::ErrorKind;
use std::path::Path;

use invigil_ingest::{Bookmark, Catalog};
use invigil_oracle::internal::Watch;

use crate::checkpoint::{self, Refusal};
use crate::input::{Run, is_stdin};
use crate::{console, files};

pub fn save(path: &Path, state: (&Bookmark, &Catalog, &Watch), digest: &str) -> Result<(), String> {
    let bytes = checkpoint::seal(&checkpoint::freeze(&state), digest, state.0.is_in_first_file());
    files::replace(path, &bytes).map_err(|error| files::unwritable(path.display(), &error))
}

/// `None` if the run is to start afresh.
pub fn load(path: &Path, run: &Run, digest: &str) -> Result<Option<(Bookmark, Catalog, Watch)>, String> {
    let (name, (log, settings)) = (path.display().to_string(), &run.logs[0]);
    if is_stdin(&log.path) || log.path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err("--checkpoint needs a file, as a pipe cannot be read again".to_owned());
    } else if settings.is_trimmed() {
        return Err("--checkpoint cannot be used with --from or --to; give the checks a scope instead".to_owned());
    }
    if files::absolute(path) == files::absolute(&log.path) {
        return Err(format!("{name} is the log; give --checkpoint a file of its own"));
    }
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(format!("{name}: cannot read it: {error}")),
        read => read.unwrap_or_default(),
    };
    if bytes.is_empty() {
        // A folder that cannot be written to must show now, and not after days.
        return files::aside_in(&files::absolute(path).with_file_name(""))
            .map(|_| None)
            .map_err(|error| files::unwritable(&name, &error));
    }
    let other = format!("{name} was made with other rules or options, or for another log");
    match checkpoint::decode::<(Bookmark, Catalog, Watch)>(&bytes, digest) {
        Ok(state) => {
            console::note(&format!("carrying on from {name}, after {}", crate::words::counted(state.2.judge.records, "record")));
            Ok(Some(state))
        }
        Err(Refusal::OtherStandard { is_replayable: true }) => {
            console::note(&format!("{other}, so the log is judged from its start"));
            Ok(None)
        }
        Err(Refusal::OtherStandard { .. }) => {
            Err(format!("{other}, and its log has been rotated; delete it to judge what is left"))
        }
        Err(_) if !checkpoint::looks_like_one(&bytes) => {
            Err(format!("{name} is no checkpoint; give --checkpoint a file of its own"))
        }
        Err(Refusal::Damaged) => Err(format!("{name} is damaged; delete it to judge the log from its start")),
        Err(Refusal::Newer(format)) => Err(checkpoint::too_new(&name, format)),
    }
}
