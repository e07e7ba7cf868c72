//! The options that say what matters when a run is held against a gold standard.

use std::path::PathBuf;

use invigil_oracle::internal::Lines;

use crate::error::Result;
use crate::files;

const MAX_ABSTRACTION_BYTES: u64 = 4 << 20;

/// An abstraction: what is compared with a gold standard, and how closely. By default that is
/// everything, exactly, but for the timestamps, ids and the like of a ULog or a bag.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AbstractionOptions {
    /// Files of lines, which are read first.
    pub files: Vec<PathBuf>,
    /// Further lines, such as `mask id` or `tolerance speed 0.5`.
    pub lines: Vec<String>,
}

impl AbstractionOptions {
    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.lines.is_empty()
    }

    /// Returns all the lines, each with the name by which an error refers to it.
    #[doc(hidden)]
    pub fn read(&self) -> Result<Vec<Lines>> {
        let mut all = Vec::new();
        for path in &self.files {
            let text = files::read_text(path, "an abstraction", MAX_ABSTRACTION_BYTES)?;
            all.push(Lines {
                source: path.display().to_string(),
                first_line: Some(1),
                text,
            });
        }
        for line in &self.lines {
            // The command line has a flag for each word that can start a line.
            let keyword = line.split_whitespace().next().unwrap_or_default();
            all.push(Lines {
                source: format!("--{keyword}"),
                first_line: None,
                text: line.clone(),
            });
        }
        Ok(all)
    }
}
