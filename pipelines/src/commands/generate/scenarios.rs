//! Writes generated cases into a folder, as scenarios.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use invigil_core::files;
use invigil_core::files::temporary;
use invigil_core::files::temporary::uninterrupted;
use invigil_core::input::Project;
use invigil_core::spec::packs::is_pack;
use invigil_ingest::counted;
use invigil_monitors::quote_text;
use itertools::Itertools;

use crate::error::{Result, bail};
use crate::terminal;

/// The first line of each generated file. A file without it is never replaced or removed.
const MARKER: &str = "# Written by `invigil generate`, which replaces it while it has this line.\n";
pub const MAX_SCENARIOS: usize = 100_000;

#[derive(Args)]
#[command(next_help_heading = "Scenarios")]
pub struct ScenarioArguments {
    /// Write each case as a scenario in this folder, in place of those that this command wrote
    /// there before
    #[arg(long, value_name = "DIR")]
    pub scenarios: Option<PathBuf>,
    /// The rules that each imports [default: those that the model names]
    #[arg(long, value_name = "FILE", requires = "scenarios")]
    rules: Option<PathBuf>,
}

/// The parts of a generated scenario's file.
pub struct ScenarioText {
    /// The declarations that come before the `scenario` block.
    pub constants: String,
    pub title: String,
    /// The lines inside the `scenario` block.
    pub lines: Vec<String>,
    /// The checks that come after the block.
    pub checks: String,
}

impl ScenarioText {
    fn render(&self, header: &str) -> String {
        let title = quote_text(&self.title);
        let block = format!("scenario {title} {{\n  {}\n}}\n", self.lines.join("\n  "));
        [header, &self.constants, &block, &self.checks]
            .iter()
            .filter(|part| !part.is_empty())
            .join("\n")
    }
}

/// Pads a number with zeros to the width of `count`, so that files sort in their order.
pub fn padded(number: usize, count: usize) -> String {
    format!("{number:0width$}", width = count.to_string().len())
}

impl ScenarioArguments {
    /// Writes each case to `FAMILY-NAME.scenario`, in place of the family's earlier files. They
    /// import the `default_rules` unless `--rules` is given. Does nothing without `--scenarios`.
    pub fn write(
        &self,
        family: &str,
        default_rules: Option<PathBuf>,
        cases: impl Iterator<Item = (String, ScenarioText)>,
    ) -> Result<()> {
        let Some(folder) = &self.scenarios else {
            return Ok(());
        };
        let unwritable = |error: io::Error| {
            invigil_core::Error::unwritable(format!("into {}", folder.display()), &error)
        };
        fs::create_dir_all(folder).map_err(unwritable)?;
        let absolute_folder = folder.canonicalize().map_err(unwritable)?;

        let rules = self.rules.clone().or(default_rules);
        let mut header = MARKER.to_owned();
        if let Some(pack) = rules.as_ref().filter(|rules| is_pack(rules)) {
            header += &format!("import {}\n", quote_text(&pack.to_string_lossy()));
        } else if let Some(rules) = &rules
            && let Some(path) = pathdiff::diff_paths(files::absolute(rules), &absolute_folder)
        {
            header += &format!("import {}\n", quote_text(&path.to_string_lossy()));
        }

        // All files are staged first, so that a failure leaves the earlier ones as they were.
        let staging = temporary::folder_in(folder).map_err(unwritable)?;
        let mut names = Vec::new();
        for (case, text) in cases {
            let name = format!("{family}-{}.scenario", files::safe_name(&case));
            let target = folder.join(&name);
            if target.exists() && !is_generated(&target) {
                bail!(
                    "{} was not generated, and would be replaced; choose another folder",
                    target.display()
                );
            }
            let staged = staging.path().join(&name);
            let mut file = uninterrupted(|| File::create_new(&staged)).map_err(unwritable)?;
            file.write_all(text.render(&header).as_bytes())
                .map_err(unwritable)?;
            names.push(name);
        }
        uninterrupted(|| {
            remove_family(folder, family)?;
            for name in &names {
                fs::rename(staging.path().join(name), folder.join(name))?;
            }
            Ok(())
        })
        .map_err(unwritable)?;

        // Loading one scenario shows at once any mistake in the rules or in the testbed's line.
        if let Some(name) = names.first() {
            let path = folder.join(name);
            invigil_core::spec::rules::load(&path, &[], &Project::load_above(None, &path)?)?;
        }
        if rules.is_none() {
            terminal::warning(
                &"the scenarios import no rules; --rules names those that should judge them",
            );
        }
        let scenarios = counted(names.len() as u64, "scenario");
        terminal::note(&format!("{scenarios} in {}", folder.display()));
        Ok(())
    }
}

/// Removes the generated scenarios of one family.
fn remove_family(folder: &Path, family: &str) -> io::Result<()> {
    let prefix = format!("{family}-");
    let entries: Vec<_> = fs::read_dir(folder)?.try_collect()?;
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(&prefix) && name.ends_with(".scenario") && is_generated(&entry.path()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Returns true if the file begins with the marker, whatever ends that line.
fn is_generated(path: &Path) -> bool {
    let mut beginning = [0; MARKER.len() - 1];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut beginning));
    read.is_ok() && MARKER.as_bytes().starts_with(&beginning)
}
