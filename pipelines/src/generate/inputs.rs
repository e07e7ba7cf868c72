//! Reads the files that suites are made from, and shows their mistakes in their places.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use invigil_ingest::Problem;
use invigil_monitors::{Mistake, RulesFile};
use invigil_simulator::Flaw;
use invigil_simulator::generation::usage::UsageModel;
use invigil_simulator::generation::{Dialect, Model, Reading, Table};
use miette::Severity;

use crate::report::counted;
use crate::{console, files, rules_file};

pub const MAX_MODEL_BYTES: u64 = 16 << 20;
const MAX_SUITE_BYTES: u64 = 256 << 20;
const MAX_SHOWN: usize = 20;

#[derive(Args)]
pub struct ModelArguments {
    /// Parameters, values and constraints, as PICT reads them
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,
    /// What separates values in the model
    #[arg(long, value_name = "CHAR", default_value = ",", help_heading = "Model")]
    separator: char,
    /// What separates a value's aliases
    #[arg(long, value_name = "CHAR", default_value = "|", help_heading = "Model")]
    alias_separator: char,
    /// What marks a negative value
    #[arg(long, value_name = "CHAR", default_value = "~", help_heading = "Model")]
    negative_prefix: char,
    /// Tell names and values apart by their letter case
    #[arg(long, help_heading = "Model")]
    case_sensitive: bool,
}

pub struct Source(Arc<RulesFile>);

impl Source {
    /// `what` is its kind, such as "a model".
    pub fn read(path: &Path, what: &str) -> Result<Source, String> {
        let text = files::read_text(path, what, MAX_MODEL_BYTES)?;
        Ok(Source(Arc::new(RulesFile { name: path.display().to_string(), text })))
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    fn show(&self, flaws: &[Flaw], severity: Severity) {
        let mistake = |Flaw { span, message, remedy }| Mistake { file: self.0.clone(), span, message, remedy };
        console::tell(&rules_file::draw(&flaws.iter().take(MAX_SHOWN).cloned().map(mistake).collect::<Vec<_>>(), severity));
    }

    /// Shows them, and returns the message to end with.
    pub fn refuse(&self, flaws: &[Flaw]) -> String {
        self.show(flaws, Severity::Error);
        let above = &self.text()[..flaws.first().map_or(0, |flaw| flaw.span.start)];
        let line = 1 + above.replace("\r\n", "\n").matches(['\n', '\r']).count();
        let first = if flaws.len() > 1 { "the first " } else { "" };
        format!("{} has {}, {first}on line {line}", self.0.name, counted(flaws.len() as u64, "mistake"))
    }
}

impl ModelArguments {
    pub fn load(&self) -> Result<Model, String> {
        let ModelArguments { separator, alias_separator, negative_prefix, case_sensitive: is_case_sensitive, .. } = *self;
        let source = Source::read(&self.path, "a model")?;
        let Reading { model, mistakes, warnings } =
            Model::read(source.text(), Dialect { separator, alias_separator, negative_prefix, is_case_sensitive });
        source.show(&warnings, Severity::Warning);
        if mistakes.is_empty() { Ok(model) } else { Err(source.refuse(&mistakes)) }
    }

    pub fn blame(&self, problem: Problem) -> String {
        located(problem, &self.path)
    }
}

pub fn read_usage_model(path: &Path) -> Result<UsageModel, String> {
    let source = Source::read(path, "a model")?;
    UsageModel::read(source.text()).map_err(|flaws| source.refuse(&flaws))
}

pub fn located(problem: Problem, path: &Path) -> String {
    problem.in_input(&path.display().to_string()).to_string()
}

/// `is_known` tells the header from a title above it.
pub fn read_table(path: &Path, is_known: impl Fn(&str) -> bool) -> Result<Table, String> {
    Table::read(&files::read_text(path, "a suite", MAX_SUITE_BYTES)?, is_known).map_err(|problem| located(problem, path))
}

/// The first few of them.
pub fn warn(messages: impl IntoIterator<Item = String>) {
    let mut messages = messages.into_iter();
    messages.by_ref().take(MAX_SHOWN).for_each(|message| console::warning(&message));
    if let more @ 1.. = messages.count() {
        console::warning(&format!("and {more} more"));
    }
}
