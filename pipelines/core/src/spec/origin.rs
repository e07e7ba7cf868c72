//! Where a spec came from, which a store and a checkpoint need in order to know it again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use invigil_ingest::SourceFile;
use invigil_monitors::Rules;
use invigil_oracle::internal::Lines;
use serde_json::{Map, Value, json};

use super::CheckSelection;
use crate::input::{Project, RunInput};

/// The files and options that it takes to load a spec again.
#[derive(Default)]
pub struct Origin {
    /// The main rules file, and then its imports.
    pub rules_files: Vec<SourceFile>,
    pub constants: Vec<(String, String)>,
    /// The words that chose among the checks, if they left any out.
    pub selection: CheckSelection,
    /// The ids of the checks that they left out.
    pub left_out: Vec<String>,
    /// The signals' units from the project file.
    pub units: Vec<(String, String)>,
    /// The lines of the abstraction that the options gave. The rules may have more.
    pub abstraction: Vec<Lines>,
    /// The gold standard as it was named, perhaps by a folder or a pattern.
    pub gold_paths: Vec<PathBuf>,
    /// The runs that those paths stand for. A recorded gold standard counts as one run.
    pub gold_runs: Vec<RunInput>,
    pub plan: Option<PathBuf>,
}

impl Origin {
    /// Records how the rules were loaded. A gold standard or a plan that they name is taken too,
    /// unless the options have given one.
    pub(super) fn add_rules(
        &mut self,
        rules: &Rules,
        files: Vec<SourceFile>,
        constants: &[(String, String)],
        project: &Project,
    ) {
        let beside = |file: &str, path: &str| Path::new(file).with_file_name("").join(path);
        if let Some(gold) = rules.gold()
            && self.gold_paths.is_empty()
        {
            self.gold_paths = gold
                .paths
                .iter()
                .map(|path| beside(&gold.file, path))
                .collect();
        }
        if let Some(plan) = rules.scenario().and_then(|scenario| scenario.plan.as_ref()) {
            self.plan
                .get_or_insert_with(|| beside(&files[0].name, plan));
        }
        self.rules_files = files;
        self.constants = constants.to_vec();
        self.units = project
            .units()
            .into_iter()
            .map(|(signal, unit)| (signal, unit.to_string()))
            .collect();
    }

    /// Records a selection. One that leaves out nothing gives a whole result, and so is none.
    pub(super) fn add_selection(&mut self, rules: &Rules, selection: &CheckSelection) {
        self.left_out = rules.left_out().to_vec();
        if !self.left_out.is_empty() {
            self.selection = selection.clone();
        }
    }

    /// Returns the name by which a report calls the spec.
    pub fn title(&self) -> String {
        if let Some(main) = self.rules_files.first() {
            return main.name.clone();
        }
        let path = self.gold_paths.first().or(self.plan.as_ref());
        path.map_or(String::new(), |path| path.display().to_string())
    }

    /// Returns all that bears on a result, other than the files' content. Stores keep this JSON.
    pub fn options(&self) -> Map<String, Value> {
        let sorted =
            |pairs: &[(String, String)]| json!(pairs.iter().cloned().collect::<BTreeMap<_, _>>());
        let gold_settings = self
            .gold_runs
            .iter()
            .map(RunInput::settings_to_json)
            .filter(|settings| *settings != json!({}));
        let words = |words: &[String]| json!(words.iter().collect::<BTreeSet<_>>());
        let options = [
            ("set", sorted(&self.constants)),
            ("units", sorted(&self.units)),
            (
                "abstraction",
                self.abstraction.iter().map(|lines| &*lines.text).collect(),
            ),
            ("gold_input", gold_settings.collect()),
            ("select", words(&self.selection.select)),
            ("skip", words(&self.selection.skip)),
            ("left_out", json!(self.left_out)),
        ];
        let given = options
            .into_iter()
            .filter(|(_, value)| *value != json!({}) && *value != json!([]));
        given
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }
}
