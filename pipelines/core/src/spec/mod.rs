//! What runs are held against: rules, a gold standard and a plan, with where each came from.

mod abstraction;
pub mod gold;
mod origin;
pub mod packs;
pub mod rules;
mod selection;

use std::path::{Path, PathBuf};

pub use abstraction::AbstractionOptions;
use invigil_monitors::Rules;
use invigil_oracle::internal::evidence::DETAILED_FAILURES;
use invigil_oracle::internal::{GOLD_CHECK, Gold, Oracles, Plan};
pub use origin::Origin;
pub use selection::CheckSelection;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::files;
use crate::input::{Project, ReadOptions, RunInput};
use crate::observer::{Observer, Silent};

const MAX_PLAN_BYTES: u64 = 256 << 20;
/// The most failures that a page lists of one run. Its checks share them.
const LISTED_FAILURES: usize = 20_000;

/// Says what a [`Spec`] is loaded from. Each field is a flag of `invigil check`.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct SpecOptions {
    /// The rules file, or a built-in pack such as `pack:px4`.
    /// Its imports, and any gold standard or plan that it names, are loaded too.
    pub rules: Option<PathBuf>,
    /// Other values for the rules' constants, each a name and a text such as `120km/h`.
    pub constants: Vec<(String, String)>,
    /// Which of the rules' checks are judged. A gold standard and a plan always are.
    pub selection: CheckSelection,
    /// One recorded gold standard, or some good runs, in place of any that the rules name.
    pub gold: Vec<PathBuf>,
    /// What matters when a run is held against the gold standard.
    pub abstraction: AbstractionOptions,
    /// The plan that each run must carry out.
    pub plan: Option<PathBuf>,
    /// How logs are read, both the gold standard's and those that are judged.
    pub reading: ReadOptions,
}

impl SpecOptions {
    /// Returns the options that load a rules file, and leave all else as it is by default.
    pub fn of_rules(path: impl Into<PathBuf>) -> SpecOptions {
        SpecOptions {
            rules: Some(path.into()),
            ..SpecOptions::default()
        }
    }
}

/// What runs are held against. One spec can judge any number of runs, from any number of threads.
#[derive(Default)]
pub struct Spec {
    #[doc(hidden)]
    pub rules: Option<Rules>,
    #[doc(hidden)]
    pub gold: Option<Gold>,
    #[doc(hidden)]
    pub plan: Option<Plan>,
    #[doc(hidden)]
    pub origin: Origin,
    /// How many of a check's failures the report describes, if that is more than the first few.
    #[doc(hidden)]
    pub reported_failures: usize,
    #[doc(hidden)]
    pub reading: ReadOptions,
    #[doc(hidden)]
    pub project: Project,
}

impl Spec {
    /// Loads the rules, the gold standard and the plan. The options must name at least one.
    ///
    /// The project file is found as the command finds it: in or above the working folder, or
    /// else beside the rules.
    pub fn load(options: &SpecOptions, observer: &dyn Observer) -> Result<Spec> {
        let project = options.reading.project(options.rules.as_deref())?;
        let mut spec = Spec::load_in(project, options, observer)?;
        spec.keep_failures_for_a_page();
        Ok(spec)
    }
}

#[doc(hidden)]
impl Spec {
    /// Loads a spec under a project file that the caller has chosen.
    pub fn load_in(
        project: Project,
        options: &SpecOptions,
        observer: &dyn Observer,
    ) -> Result<Spec> {
        let mut spec = Spec::load_rules_and_plan(project, options)?;
        spec.load_gold(options, observer)?;
        Ok(spec)
    }

    /// Loads a spec, and finds the runs to judge. Those come before the gold standard, which may
    /// take long to read, so that a wrong path shows at once.
    pub fn load_with_runs(
        options: &SpecOptions,
        inputs: &[PathBuf],
        observer: &dyn Observer,
    ) -> Result<(Spec, Vec<RunInput>)> {
        let project = options.reading.project(options.rules.as_deref())?;
        let mut spec = Spec::load_rules_and_plan(project, options)?;
        let runs = spec.find_runs(inputs, observer)?;
        spec.load_gold(options, observer)?;
        Ok((spec, runs))
    }

    /// Returns the runs that some files, folders and patterns stand for.
    pub fn find_runs(&self, inputs: &[PathBuf], observer: &dyn Observer) -> Result<Vec<RunInput>> {
        self.reading
            .runs(inputs, &self.origin.gold_paths, &self.project, observer)
    }

    pub fn oracles(&self) -> Oracles<'_> {
        Oracles {
            rules: self.rules.as_ref(),
            gold: self.gold.as_ref(),
            plan: self.plan.as_ref(),
        }
    }

    /// Has the rules keep as many failures of each check as a page lists.
    pub fn keep_failures_for_a_page(&mut self) {
        self.reported_failures = DETAILED_FAILURES;
        if let Some(rules) = &mut self.rules {
            let share = LISTED_FAILURES / rules.checks().len().max(1);
            self.reported_failures = share.min(DETAILED_FAILURES);
            rules.keep_failures(self.reported_failures);
        }
    }

    /// Returns a hash that is equal for two specs with the same files and options, in any release.
    /// A checkpoint is kept under it. `reading` says how records are read.
    pub fn digest(&self, reading: &Value) -> Result<String> {
        if self
            .rules
            .as_ref()
            .is_some_and(|rules| rules.scenario().is_some())
        {
            return Err(Error::invalid(
                "a scenario is for `invigil run`, or for a finished log; give the rules that \
                 it imports",
            ));
        }
        let origin = &self.origin;
        let gold_digests = origin.gold_runs.iter().map(RunInput::digest);
        let plan_digest = origin.plan.iter().map(|plan| files::digest(plan));
        let Some(digests) = gold_digests.chain(plan_digest).collect::<Option<Vec<_>>>() else {
            return Err(Error::invalid(
                "a live run needs its gold standard and its plan as files, not pipes",
            ));
        };
        let texts: Vec<_> = origin.rules_files.iter().map(|file| &file.text).collect();
        let all = json!([texts, digests, origin.options(), reading]);
        Ok(blake3::hash(all.to_string().as_bytes()).to_hex()[..16].to_owned())
    }

    fn load_rules_and_plan(project: Project, options: &SpecOptions) -> Result<Spec> {
        if options.rules.is_none() && options.gold.is_empty() && options.plan.is_none() {
            return Err(Error::invalid(
                "there is nothing to judge by; give rules, a gold standard or a plan",
            ));
        }
        let mut origin = Origin {
            gold_paths: options.gold.clone(),
            plan: options.plan.clone(),
            ..Origin::default()
        };
        let mut loaded = None;
        if let Some(path) = &options.rules {
            let (mut rules, files) = rules::load(path, &options.constants, &project)?;
            options.selection.apply(&mut rules)?;
            origin.add_selection(&rules, &options.selection);
            origin.add_rules(&rules, files, &options.constants, &project);
            loaded = Some(rules);
        }
        Ok(Spec {
            rules: loaded,
            plan: origin.plan.as_deref().map(load_plan).transpose()?,
            origin,
            reading: options.reading.clone(),
            project,
            ..Spec::default()
        })
    }

    fn load_gold(&mut self, options: &SpecOptions, observer: &dyn Observer) -> Result<()> {
        let paths = &self.origin.gold_paths;
        let named = self.rules.as_ref().and_then(Rules::gold);
        if paths.is_empty() {
            if named.is_some() || !options.abstraction.is_empty() {
                return Err(Error::invalid(
                    "there is an abstraction, but no gold standard; give one with --gold",
                ));
            }
            return Ok(());
        }
        if self
            .rules
            .iter()
            .flat_map(Rules::checks)
            .any(|check| check.id == GOLD_CHECK)
        {
            return Err(Error::invalid(
                "a check is called `gold`, as the gold standard's result is; rename it",
            ));
        }

        // The options' lines follow any that the rules have.
        self.origin.abstraction = options.abstraction.read()?;
        let mut lines = self.rules.as_ref().map_or(Vec::new(), gold::lines_of);
        lines.extend(self.origin.abstraction.iter().cloned());

        let good_runs = || self.reading.expand(paths, &self.project, observer);
        let mut gold = gold::load(paths, &lines, good_runs, observer)?;
        if let Some(named) = named {
            gold.place = (named.file.clone(), named.line);
        }
        self.gold = Some(gold);
        self.origin.gold_runs = self.reading.expand(paths, &self.project, &Silent)?;
        Ok(())
    }
}

/// Reads a plan's JSON file.
pub fn load_plan(path: &Path) -> Result<Plan> {
    let text = files::read_text(path, "a plan", MAX_PLAN_BYTES)?;
    Ok(Plan::parse(&path.display().to_string(), &text)?)
}
