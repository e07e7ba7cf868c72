//! Reads models, missions and suites, and shows their mistakes in their places.

use std::path::Path;
use std::sync::Arc;

use invigil_ingest::{Problem, line_at};
use invigil_monitors::{Mistake, RulesFile};
use invigil_simulator::Flaw;
use invigil_simulator::generation::Table;
use miette::Severity;

use crate::words::counted;
use crate::{console, files};

pub const MAX_MODEL_BYTES: u64 = 16 << 20;
const MAX_SUITE_BYTES: u64 = 256 << 20;
pub const MAX_SHOWN: usize = 20;

pub struct ModelFile(Arc<RulesFile>);

impl ModelFile {
    /// `what` is its kind, such as "a model".
    pub fn read(path: &Path, what: &str) -> Result<ModelFile, String> {
        let text = files::read_text(path, what, MAX_MODEL_BYTES)?;
        Ok(ModelFile(Arc::new(RulesFile { name: path.display().to_string(), text })))
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    pub fn show(&self, flaws: &[Flaw], severity: Severity) {
        let mistake = |Flaw { span, message, remedy }| Mistake { file: self.0.clone(), span, message, remedy };
        console::tell(&crate::diagnostics::draw(
            &flaws.iter().take(MAX_SHOWN).cloned().map(mistake).collect::<Vec<_>>(),
            severity,
        ));
    }

    /// Shows them, and returns the message to end with.
    pub fn refuse(&self, flaws: &[Flaw]) -> String {
        self.show(flaws, Severity::Error);
        let line = line_at(self.text(), flaws.first().map_or(0, |flaw| flaw.span.start));
        let first = if flaws.len() > 1 { "the first " } else { "" };
        format!("{} has {}, {first}on line {line}", self.0.name, counted(flaws.len() as u64, "mistake"))
    }
}

pub fn located(problem: Problem, path: &Path) -> String {
    problem.in_input(&path.display().to_string()).to_string()
}

/// `is_known` tells the header from a title above it.
pub fn read_table(path: &Path, is_known: impl Fn(&str) -> bool) -> Result<Table, String> {
    Table::read(&files::read_text(path, "a suite", MAX_SUITE_BYTES)?, is_known).map_err(|problem| located(problem, path))
}
