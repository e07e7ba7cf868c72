//! The names of formats, and what a file's name says about its format.

use std::path::Path;
use std::str::FromStr;

use super::registry::{Entry, FORMATS};
use crate::parse::Format;

const COMPRESSION_EXTENSIONS: [&str; 3] = [".gz", ".zst", ".zstd"];
/// An extension that marks a log, but not its format.
const LOG_EXTENSION: &str = ".log";
/// Files with these extensions often lie among logs without being one.
const DOCUMENT_EXTENSIONS: [&str; 3] = [".xlsx", ".xlsm", ".mat"];

impl Format {
    /// Returns every format, whether or not this build can read it.
    pub fn all() -> impl Iterator<Item = Format> {
        FORMATS.iter().map(Entry::format)
    }

    /// Returns the format that a file's extension suggests, looking past that of a compression.
    pub fn of_path(path: &Path) -> Option<Format> {
        entries_for_path(path).first().map(|entry| entry.format())
    }

    /// Returns the names of all formats, as the help of `--input-format` lists them.
    pub fn names_for_help() -> String {
        let names = |is_preset: bool| {
            let formats = Format::all().filter(|format| format.is_preset() == is_preset);
            formats.map(Format::name).collect::<Vec<_>>().join(", ")
        };
        format!("{}, or a text preset: {}", names(false), names(true))
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Format, String> {
        let name = name.to_ascii_lowercase();
        if let Some(entry) = FORMATS.iter().find(|entry| entry.names.contains(&&*name)) {
            return Ok(entry.format());
        }
        let mut names: Vec<_> = Format::all().map(Format::name).collect();
        let last = names.pop().unwrap_or_default();
        Err(format!("the formats are {} and {last}", names.join(", ")))
    }
}

/// Returns the formats that have the longest extension which fits the file's name.
pub(super) fn entries_for_path(path: &Path) -> Vec<&'static Entry> {
    let name = lower_case_name(path);
    let name = without_compression(&name);
    let longest = FORMATS
        .iter()
        .flat_map(|entry| entry.extensions)
        .filter(|&extension| name.ends_with(extension))
        .max_by_key(|extension| extension.len());
    let Some(longest) = longest else {
        return Vec::new();
    };
    let has_extension = |entry: &&Entry| entry.extensions.contains(longest);
    FORMATS.iter().filter(has_extension).collect()
}

/// Returns true if a file's name alone shows that it is a log.
pub fn has_log_name(path: &Path) -> bool {
    let name = lower_case_name(path);
    let name = without_compression(&name);
    let may_be_a_document = DOCUMENT_EXTENSIONS
        .iter()
        .any(|extension| name.ends_with(extension));
    (Format::of_path(path).is_some() && !may_be_a_document) || name.ends_with(LOG_EXTENSION)
}

/// Returns a file's name without the extension of a compression, such as `.gz`.
pub fn without_compression(name: &str) -> &str {
    COMPRESSION_EXTENSIONS
        .iter()
        .find_map(|extension| name.strip_suffix(extension))
        .unwrap_or(name)
}

/// Returns a file's name without its compression and its extension. A format's usual extension is
/// removed whole, even if it has two parts, as `.seq.json` does.
pub fn file_stem(name: &str) -> &str {
    let name = without_compression(name);
    FORMATS
        .iter()
        .filter_map(|entry| name.strip_suffix(entry.extensions.first()?))
        .min_by_key(|stem| stem.len())
        .or_else(|| Some(name.rsplit_once('.')?.0))
        .unwrap_or(name)
}

fn lower_case_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().to_ascii_lowercase()
}
