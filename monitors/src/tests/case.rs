//! A test case: some checks and a run, in the tests' form and in the engine's.

use invigil_ingest::{Batch, Catalog, Format, InputOptions};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::ast::{Check, Run};
use super::{generate, printing};
use crate::{Ending, Monitor, Outcome, Rules};

/// Some checks and a run, with the engine's compiled rules for them.
pub struct Case {
    /// The seed or the fixture that the case came from.
    pub origin: String,
    pub checks: Vec<Check>,
    pub run: Run,
    pub rules: Rules,
    /// The run as JSON Lines.
    log: String,
    /// The origin, the rules and the log, for the message of a failed test.
    pub description: String,
}

/// The properties that are tested on random cases. Each draws its own cases from a seed, so that
/// together they search more widely.
#[derive(Clone, Copy)]
pub enum Property {
    MatchesReference,
    FailsWhenCertain,
    SurvivesGaps,
    NeedsNoAssumption,
    TracesFailures,
}

impl Property {
    pub const ALL: [Property; 5] = [
        Property::MatchesReference,
        Property::FailsWhenCertain,
        Property::SurvivesGaps,
        Property::NeedsNoAssumption,
        Property::TracesFailures,
    ];

    /// Returns the cases of a seed, each with the random numbers for the rest of its test.
    pub fn cases(self, seed: u64) -> Vec<(Case, StdRng)> {
        // Each flag makes one case, and says whether its rules have `assume complete_log`.
        let (scrambled, completeness): (u64, &[bool]) = match self {
            Property::MatchesReference => (seed, &[true, false]),
            Property::FailsWhenCertain => (!seed, &[true, false]),
            Property::SurvivesGaps => (seed << 32, &[true]),
            Property::NeedsNoAssumption => (seed << 24, &[false]),
            Property::TracesFailures => (seed << 16, &[true, false]),
        };
        let mut cases = Vec::new();
        for family in [common_forms, special_forms] {
            for &is_complete in completeness {
                let mut random = StdRng::seed_from_u64(scrambled);
                let (checks, mut run) = family(seed, &mut random);
                if !is_complete {
                    generate::make_doubtful(&mut run, &mut random);
                }
                cases.push((Case::new(&format!("seed {seed}"), checks, run), random));
            }
        }
        cases
    }
}

fn common_forms(seed: u64, random: &mut StdRng) -> (Vec<Check>, Run) {
    match seed % 16 {
        3 | 11 => generate::exchanges(random),
        7 => generate::searches(random),
        _ => generate::case(random, seed % 4 < 2),
    }
}

/// Makes a case about arrays, `expect own` or the margins of moving values.
fn special_forms(seed: u64, random: &mut StdRng) -> (Vec<Check>, Run) {
    match seed % 5 {
        0 => generate::queues(random),
        1 => generate::durations(random),
        other => generate::arrays(random, other == 2),
    }
}

impl Case {
    pub fn new(origin: &str, checks: Vec<Check>, run: Run) -> Case {
        let text = printing::rules_text(&checks, &run);
        let log = run.to_string();
        let rules = Rules::parse(&text)
            .unwrap_or_else(|diagnostics| panic!("{origin}\n{text}\n{diagnostics:?}"));
        Case {
            origin: origin.to_owned(),
            checks,
            run,
            rules,
            description: format!("{origin}\n{text}\n{log}"),
            log,
        }
    }

    /// Decodes the log in pieces whose sizes in bytes come from `next_size`, and visits each batch.
    pub fn decode(
        &self,
        mut next_size: impl FnMut() -> usize,
        mut visit: impl FnMut(&Batch, &Catalog),
    ) -> Catalog {
        let mut catalog = self.rules.catalog();
        let mut decoder = Format::JsonLines.decoder(&InputOptions::default()).unwrap();
        let mut batch = Batch::default();
        let bytes = self.log.as_bytes();

        let mut used = 0;
        let mut offered = 0;
        while offered < bytes.len() {
            offered = bytes.len().min(offered.saturating_add(next_size()));
            let is_last = offered == bytes.len();
            batch.clear();
            used += decoder
                .decode(&bytes[used..offered], is_last, &mut catalog, &mut batch)
                .unwrap();
            assert_eq!(batch.losses, []);
            visit(&batch, &catalog);
        }
        catalog
    }

    /// Judges the log in pieces, and hands the monitor to `after_batch` after each.
    pub fn judge_in_pieces(
        &self,
        next_size: impl FnMut() -> usize,
        mut after_batch: impl FnMut(&mut Monitor, &Catalog),
    ) -> Vec<Outcome> {
        let mut monitor = self.rules.monitor();
        let catalog = self.decode(next_size, |batch, catalog| {
            monitor.feed(batch, catalog).unwrap();
            after_batch(&mut monitor, catalog);
        });
        self.rules
            .conclude(monitor, Ending::Complete, &catalog)
            .outcomes
    }

    /// Judges the log as one batch.
    pub fn judge(&self) -> Vec<Outcome> {
        self.judge_in_pieces(|| usize::MAX, |_, _| ())
    }
}
