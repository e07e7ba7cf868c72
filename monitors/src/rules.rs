//! [`Rules`], the crate's entry point, which ties the stages together: parse, resolve and compile
//! once, then monitor and explain any number of runs.

use std::borrow::Cow;

use foldhash::HashSet;
use indexmap::IndexMap;
use invigil_ingest::{Catalog, Diagnostic, EventId, SignalId, SourceFile};

use crate::analysis::constant_uses::{ConstantUse, constant_uses};
use crate::analysis::lint::{Lint, lint};
use crate::analysis::resolve::resolve;
use crate::compile::{CheckPosition, compile};
use crate::engine::input::progress::Ending;
use crate::engine::runtime::monitor::Monitor;
use crate::explain::{LoggedNames, Run};
use crate::limits::{DESCRIBED, MAX_FAILURES};

use crate::model::scenario::Scenario;
use crate::model::{Check, Model};
use crate::outcome::{Labels, Measurement, Outcome, Severity};
use crate::syntax::ast::Item;
use crate::syntax::sources::{LoadOptions, ParsedRules, Sources};

use crate::values::unit::Unit;

/// A compiled set of rules, ready to judge any number of runs.
pub struct Rules {
    pub(crate) sources: Sources,
    pub(crate) model: Model,
    checks: Vec<CheckInfo>,
    /// Where each check's state is in the monitor.
    positions: Vec<CheckPosition>,
    /// A monitor that has read nothing. Each run gets a clone of it.
    fresh: Monitor,
    gold: Option<GoldReference>,
    /// The syntax and the given units, from which the rules are resolved again with fewer checks.
    syntax: ParsedRules,
    units: Vec<(String, Unit)>,
    left_out: Vec<String>,
}

/// What callers can know of a check without running it.
#[derive(Clone, Debug, Default)]
pub struct CheckInfo {
    pub id: String,
    pub description: Option<String>,
    pub file: String,
    pub line: usize,
    pub labels: Labels,
    /// Every signal that the check reads.
    pub signals: Vec<SignalId>,
    /// The signals in its scope, or else in its `when` or its trigger.
    pub activating_signals: Vec<SignalId>,
    pub events: Vec<EventId>,
    /// The fields that its filters and bound names read.
    pub fields: Vec<SignalId>,
    /// Whether it measures time, with a deadline or a window's bound, as opposed to only the order
    /// of things.
    pub is_timed: bool,
    /// Whether the order of records matters to it, as opposed to only what each holds.
    pub is_ordered: bool,
}

impl CheckInfo {
    fn new(check: &Check, model: &Model, sources: &Sources) -> CheckInfo {
        let (file, line) = sources.place(check.span);
        CheckInfo {
            id: check.name.clone(),
            description: check.description.clone(),
            file: file.to_owned(),
            line,
            labels: check.labels.clone(),
            signals: model.signals_in(check.roots()).into_iter().collect(),
            activating_signals: model
                .signals_in(check.activating_roots())
                .into_iter()
                .collect(),
            events: model.events_in(check.roots()).into_iter().collect(),
            fields: check.uses.read.iter().map(|&(_, field)| field).collect(),
            is_timed: model.is_timed(check),
            is_ordered: model.is_ordered(check),
        }
    }

    /// Returns the name as it is written, without the items of a `for`.
    pub fn base_name(&self) -> &str {
        base_name(&self.id)
    }

    /// Returns true if a failure is only a warning, or is waived.
    pub fn is_excused(&self) -> bool {
        self.labels.severity == Severity::Warning || self.labels.waiver.is_some()
    }
}

fn base_name(id: &str) -> &str {
    id.split_once('[').map_or(id, |(base, _)| base)
}

/// What the rules say about a gold standard. Comparing runs with it is for the caller.
#[derive(Clone, Debug)]
pub struct GoldReference {
    /// The paths as they are written, relative to the folder of `file`.
    pub paths: Vec<String>,
    pub file: String,
    pub line: usize,
    /// The text between its braces, and the line on which that starts.
    pub settings: (String, usize),
}

impl GoldReference {
    /// Returns the reference that an item makes, if it is a `gold` item.
    fn from_item(item: &Item, sources: &Sources) -> Option<GoldReference> {
        let Item::Gold {
            word,
            paths,
            settings,
        } = item
        else {
            return None;
        };
        let (file, line) = sources.place(*word);
        let settings = match *settings {
            Some(span) => (sources.text(span).to_owned(), sources.place(span).1),
            None => (String::new(), line),
        };
        Some(GoldReference {
            paths: paths.clone(),
            file: file.to_owned(),
            line,
            settings,
        })
    }
}

/// How hard [`Rules::outcomes_so_far`] looks for failures in a run that is still going.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScanDepth {
    /// Finds only the failures that the monitor has counted already, which costs next to nothing.
    Counted,
    /// Also finds those that only wait for another operand, or for their key's turn. This clones
    /// the monitor.
    Certain,
}

/// The results of all the checks and measures on one run.
pub struct Conclusion {
    /// The outcomes, in the order of the checks.
    pub outcomes: Vec<Outcome>,
    /// The measures that stand outside any check.
    pub measurements: Vec<Measurement>,
}

impl Rules {
    /// Compiles rules that import nothing and are given nothing from outside.
    pub fn parse(source: &str) -> Result<Rules, Vec<Diagnostic>> {
        Rules::load(
            SourceFile {
                name: "rules".to_owned(),
                text: source.to_owned(),
            },
            &LoadOptions::default(),
        )
    }

    /// Compiles the main file and its imports. If they have mistakes, it returns all of them, in
    /// order.
    pub fn load(main: SourceFile, setup: &LoadOptions) -> Result<Rules, Vec<Diagnostic>> {
        let mut diagnostics = Vec::new();
        let (sources, syntax) = Sources::read(main, setup, &mut diagnostics);
        let model = resolve(&sources, &syntax, &setup.units, &mut diagnostics);
        if !diagnostics.is_empty() {
            return Err(sources.locate_all(diagnostics));
        }

        let checks = model
            .checks
            .iter()
            .map(|check| CheckInfo::new(check, &model, &sources))
            .collect();
        let (fresh, positions) = compile(&model);
        let gold = syntax
            .files
            .iter()
            .flatten()
            .find_map(|item| GoldReference::from_item(item, &sources));
        Ok(Rules {
            sources,
            model,
            checks,
            positions,
            fresh,
            gold,
            syntax,
            units: setup.units.clone(),
            left_out: Vec::new(),
        })
    }

    /// Drops the checks that have these ids, so that they are neither judged nor decoded for.
    pub fn leave_out(&mut self, ids: &[String]) {
        let ids: HashSet<&str> = ids.iter().map(String::as_str).collect();
        let is_kept = |check: &Check| !ids.contains(check.name.as_str());
        let (kept, dropped): (Vec<_>, Vec<_>) = self.model.checks.iter().partition(|c| is_kept(c));
        if dropped.is_empty() {
            return;
        }
        self.left_out
            .extend(dropped.iter().map(|check| check.name.clone()));

        let names: HashSet<&str> = kept.iter().map(|check| base_name(&check.name)).collect();
        for items in &mut self.syntax.files {
            items.retain(|item| match item {
                Item::Check(check) => names.contains(base_name(&check.name.text)),
                Item::Waiver(name, _) => names.contains(base_name(&name.text)),
                _ => true,
            });
            if !items.iter().any(|item| matches!(item, Item::Check(_))) {
                items.retain(|item| !matches!(item, Item::Setting(_)));
            }
        }
        let mut diagnostics = Vec::new();
        let smaller = resolve(&self.sources, &self.syntax, &self.units, &mut diagnostics);
        // A unit that was inferred from a dropped check still decides how the others read a signal.
        let keeps_units = smaller.inferred_units == self.model.inferred_units;
        if diagnostics.is_empty() && keeps_units {
            self.model = smaller;
        }

        self.model.checks.retain(is_kept);
        let describe = |check| CheckInfo::new(check, &self.model, &self.sources);
        self.checks = self.model.checks.iter().map(describe).collect();
        let failures = self.fresh.limits.failures;
        (self.fresh, self.positions) = compile(&self.model);
        self.keep_failures(failures);
    }

    /// Returns the ids of the checks that [`Rules::leave_out`] has dropped.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// Makes each check describe up to [`MAX_FAILURES`] failures, at a cost in memory.
    pub fn keep_further_failures(&mut self) {
        self.keep_failures(MAX_FAILURES);
    }

    /// Makes each check describe at least `count` failures, if it has that many.
    pub fn keep_failures(&mut self, count: usize) {
        self.fresh.limits.failures = self.fresh.limits.failures.max(count);
    }

    pub fn gold(&self) -> Option<&GoldReference> {
        self.gold.as_ref()
    }

    pub fn scenario(&self) -> Option<&Scenario> {
        self.model.scenario.as_ref()
    }

    pub fn assumes_complete_log(&self) -> bool {
        self.model.assumes_complete_log
    }

    /// Returns the names of the constants, which can be given other values.
    pub fn constants(&self) -> &[String] {
        &self.model.constants
    }

    /// Returns how the rules read each constant that they read at all.
    pub fn constant_uses(&self) -> IndexMap<String, ConstantUse> {
        constant_uses(&self.model.constants, &self.sources)
    }

    /// Returns the linter's findings, in the order of the files. To find names that a log lacks,
    /// pass the rules' catalog as `log`, after that whole log has been read with it.
    pub fn lint(&self, log: Option<&Catalog>) -> Vec<Lint> {
        lint(&self.model, &self.sources, log)
    }

    /// Returns the checks in the order of the file, which is also that of their outcomes.
    pub fn checks(&self) -> &[CheckInfo] {
        &self.checks
    }

    /// Returns a catalog that asks a decoder for just what the rules read. Each run needs its own.
    pub fn catalog(&self) -> Catalog {
        self.model.catalog.clone()
    }

    /// Returns a monitor that has read nothing yet.
    pub fn monitor(&self) -> Monitor {
        self.fresh.clone()
    }

    /// Returns the outcomes of a run that is still going. A `fail` or an `error` is certain, and
    /// the other verdicts may still change.
    ///
    /// Findings are costly, so a check has them only if `is_new` returns true for its number of
    /// violations.
    pub fn outcomes_if_unfinished(
        &self,
        monitor: &Monitor,
        depth: ScanDepth,
        catalog: &Catalog,
        is_news: impl Fn(&CheckInfo, u64) -> bool,
    ) -> Vec<Outcome> {
        let mut monitor = Cow::Borrowed(monitor);
        if depth == ScanDepth::Certain {
            monitor.to_mut().close(Ending::Unfinished);
        }

        let run = self.report_on(&monitor, catalog, Ending::Unfinished);
        let outcomes = self
            .model
            .checks
            .iter()
            .zip(&self.positions)
            .zip(&self.checks)
            .map(|((check, &position), info)| {
                let brief = run.outcome(check, position, false);
                if is_news(info, brief.violations) {
                    run.outcome(check, position, true)
                } else {
                    brief
                }
            });
        outcomes.collect()
    }

    /// Closes the monitor, and returns each check's outcome.
    pub fn conclude(&self, mut monitor: Monitor, ending: Ending, catalog: &Catalog) -> Conclusion {
        monitor.close(ending);
        let run = self.report_on(&monitor, catalog, ending);
        let outcomes = self
            .model
            .checks
            .iter()
            .zip(&self.positions)
            .map(|(check, &position)| {
                let mut outcome = run.outcome(check, position, true);
                outcome.further_failures = outcome
                    .failures
                    .split_off(outcome.failures.len().min(DESCRIBED));
                outcome
            });
        Conclusion {
            outcomes: outcomes.collect(),
            measurements: run.measurements(),
        }
    }

    /// Returns what explains the state of a monitor that was compiled from these rules.
    pub(crate) fn report_on<'a>(
        &'a self,
        monitor: &'a Monitor,
        catalog: &'a Catalog,
        ending: Ending,
    ) -> Run<'a> {
        Run {
            sources: &self.sources,
            model: &self.model,
            monitor,
            catalog,
            names: LoggedNames::default(),
            ending,
        }
    }
}
