//! `invigil.toml`: the input options that a team would otherwise type each time, its signals'
//! units, and its testbeds.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use invigil_ingest::line_at;
use invigil_monitors::Unit;
use serde::Deserialize;

use super::parsed::Parsed;
use super::settings::{Settings, SignalSetting};
use super::testbed_settings::TestbedSettings;
use crate::error::{Error, Result};

pub const PROJECT_FILE: &str = "invigil.toml";
const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Project {
    #[serde(skip)]
    pub path: Option<PathBuf>,
    input: Settings,
    signals: IndexMap<String, SignalSetting>,
    units: IndexMap<String, Parsed<Unit>>,
    /// The options for some inputs only, by a pattern for their paths.
    inputs: IndexMap<String, Settings>,
    pub testbeds: IndexMap<String, TestbedSettings>,
}

/// Returns true if a pattern matches the path or its last parts, as `*.ulg` and `rig-b/*.csv` do.
pub fn is_named_by(pattern: &str, path: &Path) -> bool {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let matches = |pattern: String| {
        glob::Pattern::new(&pattern).is_ok_and(|pattern| pattern.matches_path(&whole))
    };
    path == Path::new(pattern)
        || whole.ends_with(pattern)
        || matches(format!("**/{}", pattern.trim_start_matches("./")))
        || matches(pattern.to_owned())
}

impl Project {
    /// Loads the given file, or else the nearest in or above the working folder, or else the one
    /// beside the rules.
    pub fn load(given: Option<&Path>, rules: Option<&Path>) -> Result<Project> {
        let depth = std::env::current_dir().map_or(1, |folder| folder.ancestors().count());
        let above = (0..depth).map(|levels| PathBuf::from("../".repeat(levels)).join(PROJECT_FILE));
        let nearest = || {
            above
                .chain(rules.map(|rules| rules.with_file_name(PROJECT_FILE)))
                .find(|path| path.is_file())
        };
        let Some(path) = given.map(Path::to_owned).or_else(nearest) else {
            return Ok(Project::default());
        };
        let name = path.display();
        let text = crate::files::read_text(&path, "a project file", MAX_BYTES)?;
        let mut project: Project = toml::from_str(&text).map_err(|error| {
            let line = line_at(&text, error.span().map_or(0, |span| span.start));
            Error::invalid(format!(
                "{name}, line {line}: {}",
                error.message().replace('\n', "; ")
            ))
        })?;
        for pattern in project.inputs.keys() {
            if let Err(error) = glob::Pattern::new(pattern) {
                return Err(Error::invalid(format!(
                    "{name}: `{pattern}`: {}",
                    error.msg
                )));
            }
        }
        for settings in project.inputs.values_mut().chain([&mut project.input]) {
            settings.set_folder(&path.with_file_name(""));
        }
        Ok(Project {
            path: Some(path),
            ..project
        })
    }

    /// Does as [`Project::load`]. A suite has folders, so the file may also lie above the scenario.
    pub fn load_above(given: Option<&Path>, scenario: &Path) -> Result<Project> {
        Project::load(
            given,
            scenario
                .ancestors()
                .find(|path| path.with_file_name(PROJECT_FILE).is_file()),
        )
    }

    /// Returns the settings for a testbed's log, whose format and times are not the project's to
    /// say.
    pub fn signals_alone(&self) -> Settings {
        let signals = self
            .input
            .signals
            .clone()
            .into_iter()
            .chain(self.signals.clone());
        Settings {
            signals: signals.collect(),
            ..Settings::default()
        }
    }

    pub fn units(&self) -> Vec<(String, Unit)> {
        self.units
            .iter()
            .map(|(signal, unit)| (signal.clone(), unit.0.clone()))
            .collect()
    }

    /// Where several sections match, the later has the last word.
    pub fn settings_for(&self, path: &Path) -> Settings {
        let mut general = self.input.clone();
        general.signals.extend(self.signals.clone());
        let matching = self
            .inputs
            .iter()
            .filter(|(pattern, _)| is_named_by(pattern, path));
        matching.fold(general, |earlier, (_, settings)| {
            settings.clone().or(&earlier)
        })
    }
}
