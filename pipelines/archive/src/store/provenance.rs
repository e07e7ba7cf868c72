//! Where a result came from: the log, the spec and the options, with hashes that say when those are
//! the same.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use invigil_core::files::{absolute, is_stdin};
use invigil_core::input::RunInput;
use invigil_core::spec::Spec;
use invigil_core::spec::packs::is_pack;
use invigil_core::tags::{self, Tags};
use invigil_ingest::SourceFile;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::fingerprint::{Fingerprint, Fingerprints, is_pipe};
use crate::error::{Error, Result};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What all the runs of one command have in common.
pub struct Provenance {
    /// The rules and their imports. They are named from the folder that holds them all, so that
    /// where the command was typed makes no difference.
    pub(super) rules_files: Vec<SourceFile>,
    /// Each name in `rules_files`, by the name that the checks have for that file.
    pub(super) file_names: HashMap<String, String>,
    pub rules_hash: Option<String>,
    pub(super) gold: Option<HashedInput>,
    pub(super) plan: Option<HashedInput>,
    options: Map<String, Value>,
    /// A hash of all that bears on a result, but for the log and the settings that it is read with.
    hash: String,
    tags: Tags,
}

/// A gold standard or a plan, as the store names it.
pub struct HashedInput {
    /// Its absolute path, or several with commas between them.
    pub path: String,
    pub hash: String,
}

/// One run, as far as it is known without judging it.
pub struct RunIdentity {
    /// The run's name.
    pub run: String,
    /// The absolute paths of its logs with commas between them, or the topic that it came from.
    pub input: String,
    /// The hash of its logs, or `None` if one cannot be read.
    pub input_hash: Option<String>,
    pub tags: Tags,
    /// The options that bear on its result, as JSON.
    pub options: String,
    /// A hash of all that bears on its result, but for the content of its logs.
    pub setup_hash: String,
    /// Whether only a part of its input came. The store may have a result of the whole already.
    pub is_partial: bool,
}

pub(super) fn short_hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}

/// Returns the absolute paths of the runs' logs, with commas between them.
fn inputs_of<'a>(runs: impl IntoIterator<Item = &'a RunInput>) -> String {
    let name = |path: &Path| {
        if is_stdin(path) {
            "-".to_owned()
        } else {
            absolute(path).display().to_string()
        }
    };
    let logs = runs.into_iter().flat_map(|run| &run.logs);
    logs.map(|(log, _)| name(&log.path)).join(", ")
}

fn untraceable(name: &str) -> Error {
    Error::Invalid(format!(
        "{name}: a stored result must be traceable to its gold standard and its plan; give a \
         file, not a pipe"
    ))
}

impl Provenance {
    /// Hashes what the spec was loaded from. It also readies the spec to keep every failure, and
    /// each pipe to be hashed as it is read.
    pub fn prepare(
        spec: &mut Spec,
        runs: &mut [RunInput],
        tags: Tags,
        fingerprints: &Fingerprints,
    ) -> Result<Provenance> {
        if let Some(rules) = &mut spec.rules {
            rules.keep_further_failures();
        }
        for (log, _) in runs.iter_mut().flat_map(|run| &mut run.logs) {
            if is_pipe(log) {
                log.digest = Some(Box::default());
            }
        }

        let origin = &spec.origin;
        let mut rules_files = Vec::new();
        let mut file_names = HashMap::new();
        for (file, name) in origin
            .rules_files
            .iter()
            .zip(relative_names(&origin.rules_files))
        {
            file_names.insert(file.name.clone(), name.clone());
            rules_files.push(SourceFile {
                name,
                text: file.text.clone(),
            });
        }
        let texts: Vec<_> = rules_files.iter().map(|file| &file.text).collect();
        let rules_hash = if texts.is_empty() {
            None
        } else {
            Some(short_hash(&json!(texts).to_string()))
        };

        let gold = gold_of(&origin.gold_runs, fingerprints)?;
        let plan = match &origin.plan {
            Some(path) => Some(hash_plan(path, fingerprints)?),
            None => None,
        };
        let options = origin.options();
        let hashes = [&gold, &plan].map(|input| input.as_ref().map(|input| &input.hash));
        let hash = short_hash(&json!([VERSION, rules_hash, hashes, options]).to_string());
        Ok(Provenance {
            rules_files,
            file_names,
            rules_hash,
            gold,
            plan,
            options,
            hash,
            tags,
        })
    }

    /// Identifies a run whose files have this fingerprint.
    pub fn subject(&self, run: &RunInput, fingerprint: &Fingerprint) -> RunIdentity {
        self.subject_with_hash(run, fingerprint.hash().map(|hash| hash.to_string()))
    }

    /// Identifies a run whose files have this hash. The command's tags win over its folders' tags.
    pub fn subject_with_hash(&self, run: &RunInput, input_hash: Option<String>) -> RunIdentity {
        let name = run.logs.iter().map(|(log, _)| log.stem()).join("+");
        let mut subject =
            self.subject_of(name, inputs_of([run]), input_hash, run.settings_to_json());

        let (first_log, _) = &run.logs[0];
        let mut tags = tags_of_folders(&first_log.path);
        tags.append(&mut subject.tags);
        RunIdentity { tags, ..subject }
    }

    /// Identifies a run that need not come from a file. `settings` say how its input is read.
    pub fn subject_of(
        &self,
        run: String,
        input: String,
        input_hash: Option<String>,
        settings: Value,
    ) -> RunIdentity {
        let setup_hash = short_hash(&format!("{} {settings}", self.hash));
        let mut options = self.options.clone();
        if settings != json!({}) {
            options.insert("input".to_owned(), settings);
        }
        RunIdentity {
            run,
            input,
            input_hash,
            tags: self.tags.clone(),
            options: Value::from(options).to_string(),
            setup_hash,
            is_partial: false,
        }
    }
}

/// Returns a tag for each folder above the log that is named `KEY=VALUE`. Of two with one key, the
/// inner one wins.
fn tags_of_folders(log: &Path) -> Tags {
    let path = absolute(log);
    match path.parent() {
        Some(folder) if !is_stdin(log) => folder
            .iter()
            .filter_map(|name| name.to_str())
            .filter(|name| name.contains('='))
            .filter_map(|name| tags::parse(name).ok())
            .collect(),
        _ => Tags::new(),
    }
}

fn hash_plan(path: &Path, fingerprints: &Fingerprints) -> Result<HashedInput> {
    let Ok(hash) = fingerprints.of_file(path) else {
        return Err(untraceable(&path.display().to_string()));
    };
    Ok(HashedInput {
        path: absolute(path).display().to_string(),
        hash: hash.to_string(),
    })
}

/// Hashes the good runs of a gold standard, or returns `None` if there are none.
pub fn gold_of(runs: &[RunInput], fingerprints: &Fingerprints) -> Result<Option<HashedInput>> {
    let mut hashes = Vec::new();
    for run in runs {
        let hash = fingerprints
            .of_run(run)
            .hash()
            .ok_or_else(|| untraceable(&run.name))?;
        hashes.push(hash.to_string());
    }
    let hash = match &hashes[..] {
        [] => return Ok(None),
        [only] => only.clone(),
        all => blake3::hash(all.concat().as_bytes()).to_string(),
    };
    Ok(Some(HashedInput {
        path: inputs_of(runs),
        hash,
    }))
}

/// Returns each file's path from the innermost folder that holds them all.
fn relative_names(files: &[SourceFile]) -> Vec<String> {
    let paths: Vec<PathBuf> = files
        .iter()
        .filter(|file| !is_pack(&file.name))
        .map(|file| absolute(Path::new(&file.name)))
        .collect();
    let main = paths.first().map_or(Path::new(""), PathBuf::as_path);
    let holds_all = |folder: &&Path| paths.iter().all(|path| path.starts_with(folder));
    let root = main
        .ancestors()
        .skip(1)
        .find(holds_all)
        .unwrap_or(Path::new(""));
    files
        .iter()
        .map(|file| {
            if is_pack(&file.name) {
                return file.name.clone();
            }
            let path = absolute(Path::new(&file.name));
            path.strip_prefix(root)
                .unwrap_or(&path)
                .display()
                .to_string()
        })
        .collect()
}
