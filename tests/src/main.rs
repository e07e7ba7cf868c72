//! Runs the built binary through every transcript in `cases/`, and through the examples in the manual.
//!
//! `INVIGIL_BIN` names another binary to test. `INVIGIL_UPDATE=1` rewrites the expected output, for review in a diff.

mod kills;
mod manual;
mod shell;
mod transcript;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use similar::TextDiff;
use walkdir::WalkDir;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is inside the workspace")
}

fn files(folder: &str, extension: &'static str) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(root().join(folder)).sort_by_file_name().into_iter();
    entries
        .map(|entry| entry.expect("the folder is readable").into_path())
        .filter(move |path| path.extension() == Some(extension.as_ref()))
}

/// `replay` gives the file's text as it would be with today's output in it.
fn trial(path: PathBuf, replay: fn(&str) -> Result<String, Failed>) -> Trial {
    Trial::test(path.strip_prefix(root()).unwrap_or(&path).display().to_string(), move || {
        let expected = std::fs::read_to_string(&path)?;
        match replay(&expected)? {
            found if found == expected => Ok(()),
            found if std::env::var_os("INVIGIL_UPDATE").is_some() => Ok(std::fs::write(&path, found)?),
            found => Err(TextDiff::from_lines(&expected, &found).unified_diff().header("expected", "found").into()),
        }
    })
}

fn main() {
    let transcripts = files("tests/cases", "txt").map(|path| trial(path, transcript::replay));
    let pages = files("docs", "md").chain([root().join("README.md")]).map(|path| trial(path, manual::replay));
    let kills = Trial::test("reprocess, killed and resumed", kills::trial);
    libtest_mimic::run(&Arguments::from_args(), [kills].into_iter().chain(transcripts).chain(pages).collect()).exit()
}
