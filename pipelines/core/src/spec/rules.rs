//! Loads a rules file with its imports.

use std::cell::RefCell;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use invigil_ingest::{SourceFile, counted};
use invigil_monitors::{LoadOptions, Rules};

use super::packs::{Pack, is_pack};
use crate::error::{Error, Result};
use crate::input::Project;

const MAX_BYTES: u64 = 4 << 20;
/// A file with none of these words is probably a log that was given in place of the rules.
const KEYWORDS: [&str; 5] = ["check", "import", "gold", "scenario", "invariant"];
const ARGUMENT_ORDER: &str = "the rules come first: invigil check RULES INPUT";

/// Returns the rules, and the files that they were read from with the main one first.
/// `constants` are other values for the rules' own.
pub fn load(
    path: &Path,
    constants: &[(String, String)],
    project: &Project,
) -> Result<(Rules, Vec<SourceFile>)> {
    let main = read(
        path,
        &format!("; split it, or if it is a log, {ARGUMENT_ORDER}"),
    )?;
    let name = main.name.clone();
    let has_keyword = KEYWORDS.iter().any(|word| main.text.contains(word));

    let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let files = RefCell::new(IndexMap::from([(real_path, main.clone())]));
    let importer = |from: &str, name: &str| import(from, name, &mut files.borrow_mut());
    let setup = LoadOptions {
        constants: constants.to_vec(),
        units: project.units(),
        importer: Some(&importer),
    };

    match Rules::load(main, &setup) {
        Ok(rules) => Ok((rules, files.take().into_values().collect())),
        Err(diagnostics) if is_pack(path) && diagnostics[0].span.end == 0 => {
            Err(Error::invalid(format!(
                "{name} has only templates, and no check of its own; write `import \"{name}\"` in \
                 a rules file and `use` them, or let `invigil init LOG` do that"
            )))
        }
        Err(diagnostics) if !has_keyword && diagnostics[0].span.end > 0 => Err(Error::invalid(
            format!("{name} has no check in it; {ARGUMENT_ORDER}"),
        )),
        Err(diagnostics) => {
            let count = counted(diagnostics.len() as u64, "mistake");
            Err(Error::Rules {
                summary: format!("{name} has {count}, so nothing was judged"),
                diagnostics,
            })
        }
    }
}

/// Reads the file that `from` imports as `name`. `files` has those so far by their real paths, so
/// a file keeps the name by which it was first reached.
fn import(
    from: &str,
    name: &str,
    files: &mut IndexMap<PathBuf, SourceFile>,
) -> Result<SourceFile, String> {
    if is_pack(name) {
        let file = Pack::named(name).map_err(|error| error.to_string())?.file();
        return Ok(files.entry(name.into()).or_insert(file).clone());
    }
    let path = Path::new(from).with_file_name("").join(name);
    let Some(real_path) = path.canonicalize().ok().filter(|real| real.is_file()) else {
        return Err(format!("there is no file {}", path.display()));
    };
    let file = read(&path, "").map_err(|error| error.to_string())?;
    Ok(files.entry(real_path).or_insert(file).clone())
}

fn read(path: &Path, hint_if_large: &str) -> Result<SourceFile> {
    let name = path.display().to_string();
    if is_pack(path) {
        return Ok(Pack::named(&name)?.file());
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::io(format!("{name}: cannot read the rules"), &error))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::invalid(format!(
            "{name}: a rules file may have at most {} MiB{hint_if_large}",
            MAX_BYTES >> 20
        )));
    }
    Ok(SourceFile {
        name,
        text: encoding_rs::UTF_8.decode(&bytes).0.into_owned(),
    })
}
