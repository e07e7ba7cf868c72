//! Tries checks on the good runs, so that the file has none that they do not pass.

use std::borrow::Borrow;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use invigil_ingest::{Batch, Catalog, Description, InputError, SourceFile, Time};
use invigil_monitors::{LoadOptions, Rules, Verdict};
use itertools::Itertools;

use super::sampling::{Excuses, Sampling};
use super::summary::Summary;
use super::text::{self, LeftOut};
use super::{Candidate, Reread, Suggestion};
use crate::judge::{Judge, Oracles};
use crate::verdict::CheckResult;

/// How often further suggestions are tried in place of those that failed. Each round reads the runs
/// up to twice.
const MOST_ROUNDS: usize = 3;

/// The good runs, and the pack that the checks stand beside.
pub(super) struct Trial<'a, 'b> {
    runs: &'a [&'a str],
    pack: Option<&'a SourceFile>,
    /// The gaps up to this length are bridged, as the project file will have it.
    max_gap: Option<Time>,
    read: &'a mut Reread<'b>,
    /// The ids of the checks of alarms.
    alarm_ids: Vec<String>,
}

/// How the pack's own checks fare on the good runs.
#[derive(Default)]
pub(super) struct PackReview {
    pub checks: usize,
    /// Those that fail, each with the first run on which it does.
    pub failed: IndexMap<String, String>,
    /// Those that are inconclusive or in error, likewise.
    pub unsettled: IndexMap<String, String>,
}

/// The checks of a dictionary's alarms, and how they fare on the good runs.
#[derive(Default)]
pub(super) struct AlarmReview {
    pub checks: Vec<Candidate>,
    /// The ids of those that some run does not pass.
    pub unmet: Vec<String>,
    /// Whether one of those keeps its run from passing.
    pub is_blocking: bool,
}

/// The worst that a check has fared on any run.
#[derive(Clone, Copy, Default)]
struct Worst {
    verdict: Verdict,
    /// What the check has counted for in a run's verdict.
    weight: Verdict,
}

impl<'a, 'b> Trial<'a, 'b> {
    pub fn new(
        runs: &'a [&'a str],
        pack: Option<&'a SourceFile>,
        max_gap: Option<Time>,
        read: &'a mut Reread<'b>,
    ) -> Trial<'a, 'b> {
        Trial {
            runs,
            pack,
            max_gap,
            read,
            alarm_ids: Vec::new(),
        }
    }

    /// Returns the first `most` of the ranked suggestions that pass. `left_out` gets the others.
    pub fn choose(
        &mut self,
        ranked: Vec<(usize, Suggestion)>,
        summary: &Summary,
        most: usize,
        left_out: &mut LeftOut,
    ) -> Result<Vec<Candidate>, InputError> {
        let mut waiting = self.candidates(ranked, summary).into_iter();
        let mut checks = Vec::new();
        for _ in 0..MOST_ROUNDS {
            if checks.len() >= most || waiting.len() == 0 {
                break;
            }
            // A few to spare save most runs a second round.
            let wanted = most - checks.len();
            checks.extend(waiting.by_ref().take(wanted + wanted / 2 + 10));
            self.drop_unwritable(&mut checks, left_out);
            let worst = self.settle(&mut checks, left_out)?;
            // A check may be `none` on some runs, but not on all.
            let has_failed = |check: &mut Candidate| {
                let verdict = worst.get(&check.id).map(|worst| worst.verdict);
                !check.suggestion.is_proven && verdict != Some(Verdict::Pass)
            };
            for check in checks.extract_if(.., has_failed) {
                left_out.add("The good runs do not bear them out", &check.id);
            }
        }
        let reason = format!("They rank below the best {most}, and --max-checks raises that");
        for check in checks.drain(most.min(checks.len())..).chain(waiting) {
            left_out.add(&reason, &check.id);
        }
        Ok(checks)
    }

    /// Gives the checks of alarms the lines that they need, and marks those that a run does not
    /// pass. Call it before [`Trial::choose`].
    pub fn review_alarms(
        &mut self,
        alarms: Vec<Suggestion>,
        summary: &Summary,
        left_out: &mut LeftOut,
    ) -> Result<AlarmReview, InputError> {
        let mut review = AlarmReview::default();
        if alarms.is_empty() {
            return Ok(review);
        }
        review.checks = self.candidates(alarms.into_iter().enumerate().collect(), summary);
        self.drop_unwritable(&mut review.checks, left_out);
        let worst = self.settle(&mut review.checks, left_out)?;
        for check in &mut review.checks {
            self.alarm_ids.push(check.id.clone());
            let Worst { verdict, weight } = worst.get(&check.id).copied().unwrap_or_default();
            let seen = match verdict {
                Verdict::None | Verdict::Pass => continue,
                Verdict::Fail => "a good run raises this alarm",
                Verdict::Inconclusive | Verdict::Error => "it cannot be judged on a good run",
            };
            seen.clone_into(&mut check.suggestion.seen);
            review.unmet.push(check.id.clone());
            review.is_blocking |= weight > Verdict::Pass;
        }
        Ok(review)
    }

    /// Judges the runs by the pack, with the `signal` lines that `checks` bring.
    pub fn review_pack(&mut self, checks: &[Candidate]) -> Result<PackReview, InputError> {
        let mut review = PackReview {
            checks: self.pack_ids().len(),
            ..PackReview::default()
        };
        if review.checks == 0 {
            return Ok(review);
        }
        let rules = self.load(checks)?;
        let own: HashSet<_> = checks.iter().map(|check| &check.id).collect();
        for (index, run) in self.runs.iter().enumerate() {
            let (results, _) = self.judge(&rules, index, &mut |_, _| ())?;
            for result in results {
                if own.contains(&result.check.id) {
                    continue;
                }
                let list = match result.weight() {
                    Verdict::None | Verdict::Pass => continue,
                    Verdict::Fail => &mut review.failed,
                    Verdict::Inconclusive | Verdict::Error => &mut review.unsettled,
                };
                let id = result.check.id;
                list.entry(id).or_insert_with(|| (*run).to_owned());
            }
        }
        let failed = &review.failed;
        review.unsettled.retain(|id, _| !failed.contains_key(id));
        Ok(review)
    }

    /// Gives each suggestion an id, and says which of the things that it reads some runs lack.
    fn candidates(&self, ranked: Vec<(usize, Suggestion)>, summary: &Summary) -> Vec<Candidate> {
        let mut ids = Ids {
            taken: self
                .pack_ids()
                .into_iter()
                .chain(self.alarm_ids.clone())
                .collect(),
            numbers: HashMap::new(),
        };
        let candidate = |(position, suggestion): (usize, Suggestion)| {
            let reads = suggestion.reads.iter();
            let partial = reads.filter(|name| !summary.is_in_all_runs(name));
            Candidate {
                id: ids.unique(&suggestion.name),
                only_with: partial.unique().cloned().collect(),
                excuses: Excuses::default(),
                position,
                suggestion,
            }
        };
        ranked.into_iter().map(candidate).collect()
    }

    fn pack_ids(&self) -> Vec<String> {
        // A pack that has only templates does not load by itself.
        let Ok(rules) = self.load::<Candidate>(&[]) else {
            return Vec::new();
        };
        let checks = rules.checks().iter();
        checks.map(|check| check.id.clone()).collect()
    }

    fn load<C: Borrow<Candidate>>(&self, checks: &[C]) -> Result<Rules, InputError> {
        let main = SourceFile {
            name: "the suggested rules".to_owned(),
            text: text::import(self.pack) + &text::body(checks),
        };
        let importer = |_: &str, name: &str| {
            let pack = self.pack.filter(|pack| pack.name == name);
            pack.cloned().ok_or(format!("there is no {name}"))
        };
        let options = LoadOptions {
            importer: Some(&importer),
            ..LoadOptions::default()
        };
        Rules::load(main, &options)
            .map_err(|diagnostics| InputError::new(&diagnostics[0].message, &diagnostics[0].remedy))
    }

    /// Leaves out the checks that do not load. A name may be one that rules cannot spell, or to
    /// which the pack gives another meaning.
    fn drop_unwritable(&self, checks: &mut Vec<Candidate>, left_out: &mut LeftOut) {
        if self.load(checks).is_ok() {
            return;
        }
        for check in checks.extract_if(.., |check| self.load(&[&*check]).is_err()) {
            left_out.add("They cannot be written", &check.id);
        }
    }

    /// Gives the checks that are inconclusive the lines that they need, and returns how each
    /// that is not proven fares then.
    fn settle(
        &mut self,
        checks: &mut Vec<Candidate>,
        left_out: &mut LeftOut,
    ) -> Result<HashMap<String, Worst>, InputError> {
        let before: Vec<_> = checks.iter().map(|check| check.excuses.clone()).collect();
        let worst = self.try_out(checks, true)?;
        if checks.iter().map(|check| &check.excuses).eq(&before) {
            return Ok(worst);
        }
        self.drop_unwritable(checks, left_out);
        self.try_out(checks, false)
    }

    /// Returns how each check that is not proven fares. If it `may_excuse`, it notes what the
    /// inconclusive ones need.
    fn try_out(
        &mut self,
        checks: &mut [Candidate],
        may_excuse: bool,
    ) -> Result<HashMap<String, Worst>, InputError> {
        let is_unproven = |check: &Candidate| !check.suggestion.is_proven;
        let unproven: Vec<_> = checks.iter().filter(|check| is_unproven(check)).collect();
        if unproven.is_empty() {
            return Ok(HashMap::new());
        }
        let rules = self.load(&unproven)?;
        let mut worst = HashMap::<String, Worst>::new();
        for run in 0..self.runs.len() {
            let mut sampling = Sampling::default();
            let (results, catalog) = self.judge(&rules, run, &mut |batch, catalog| {
                if may_excuse {
                    sampling.add(batch, catalog);
                }
            })?;
            for result in results {
                let weight = result.weight();
                let CheckResult { check, outcome, .. } = result;
                if may_excuse
                    && outcome.verdict == Verdict::Inconclusive
                    && let Some(own) = checks.iter_mut().find(|own| own.id == check.id)
                {
                    sampling.excuse(&check, &catalog, &mut own.excuses);
                }
                let worst = worst.entry(check.id).or_default();
                worst.verdict = outcome.verdict.max(worst.verdict);
                worst.weight = weight.max(worst.weight);
            }
        }
        Ok(worst)
    }

    /// Returns each check's result on one run as if nothing were lost, and the catalog that the run
    /// was read with. `observe` sees each batch too.
    fn judge(
        &mut self,
        rules: &Rules,
        run: usize,
        observe: &mut (dyn FnMut(&Batch, &Catalog) + Send),
    ) -> Result<(Vec<CheckResult>, Catalog), InputError> {
        let oracles = Oracles {
            rules: Some(rules),
            ..Oracles::default()
        };
        let mut judge = Judge::new(oracles, "");
        let mut catalog = oracles.catalog();
        catalog.describe(Description {
            max_gap_ns: self.max_gap,
            ..Description::default()
        });
        let mut error = None;
        (self.read)(run, &mut catalog, &mut |batch, catalog| {
            let whole = Batch {
                gaps: Vec::new(),
                losses: Vec::new(),
                ..batch.clone()
            };
            observe(&whole, catalog);
            if error.is_none() {
                error = judge.feed(oracles, &whole, catalog).err();
            }
        })?;
        match error {
            Some(error) => Err(error),
            None => Ok((judge.finish(oracles, &catalog, None).checks, catalog)),
        }
    }
}

/// The ids that checks have so far.
struct Ids {
    taken: HashSet<String>,
    /// The last number that each stem was given.
    numbers: HashMap<String, usize>,
}

impl Ids {
    /// Makes a check's id from a name, with a number if that id is taken.
    fn unique(&mut self, name: &str) -> String {
        let words = name.split(|symbol: char| !symbol.is_alphanumeric());
        let mut stem = words.filter(|word| !word.is_empty()).join("_");
        if !stem.starts_with(char::is_alphabetic) {
            stem.insert(0, '_');
        }
        let mut id = stem.clone();
        while !self.taken.insert(id.clone()) {
            let number = self.numbers.entry(stem.clone()).or_insert(1);
            *number += 1;
            id = format!("{stem}_{number}");
        }
        id
    }
}
