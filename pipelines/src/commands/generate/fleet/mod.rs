//! `invigil generate fleet`: builds the cases, and writes each as a `scenario` or in `json`.

mod json;
mod scenario;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, value_parser};
use invigil_core::report::layout::table;
use invigil_core::spec::packs;
use invigil_ingest::counted;
use invigil_testgen::warehouse::{Criteria, FleetCase, FleetSuite, Order, Unmet};

use super::scenarios::{MAX_SCENARIOS, ScenarioArguments, padded};
use crate::args::{ModelFile, TextOrJson};
use crate::error::{Result, bail};
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  invigil generate fleet --criteria 'starts in a single-robot area, must wait' --count 5
  invigil generate fleet suite.toml --scenarios cases

Criteria on the first robot as it sets out, which `not` turns round:
  starts in, ends in or passes a plain, single-robot or one-way area
  skirts a forbidden area; skirts a one-way area; there is no way
  must wait; the fastest path is a detour; just in time; just too late
On what follows:
  a reservation is added; a reservation is cancelled; an area is blocked; an area reopens
  3 robots; robots meet
On reservations, each named by a letter:
  a before b, or: after, meets, met by, overlaps, overlapped by, starts, started by, during, contains,
  finishes, finished by, equals, shares an area with

A suite is a TOML file, of which each part may be left out:
  rules = \"fleet.rules\"
  columns = [4, 2, 6]           # the seed graph in metres: a grid, or else [areas]
  rows = [4, 4]

  [[case]]
  name = \"detour\"
  criteria = [\"the fastest path is a detour\", \"not must wait\"]
  count = 3

Exit codes: 0 all were built, 1 some criteria cannot be met, 2 error";

/// Build warehouse cases for a fleet's planner, each with its fastest travel time
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Fleet {
    /// A seed graph, and the cases that are wanted [default: a grid of twelve areas]
    #[arg(value_name = "SUITE")]
    path: Option<PathBuf>,
    /// Build cases that meet all of these, in place of the suite's. May be repeated
    #[arg(
        long,
        value_name = "TEXT,...",
        value_delimiter = ',',
        alias = "criterion"
    )]
    criteria: Vec<String>,
    /// How many cases of each kind [default: 1, or as the suite says]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_SCENARIOS as i64))]
    count: Option<u32>,
    /// The same seed gives the same cases
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// How to print the cases
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: TextOrJson,
    #[command(flatten)]
    scenarios: ScenarioArguments,
}

/// What the search for one case has come to: a [`FleetCase`], or the reason that there is none.
struct Named<'a, T> {
    name: String,
    criteria: &'a [String],
    found: T,
}

/// The cases that were built, and those that could not be.
#[derive(Default)]
struct Cases<'a> {
    built: Vec<Named<'a, FleetCase>>,
    unmet: Vec<Named<'a, Unmet>>,
}

impl Fleet {
    pub fn run(self) -> Result<ExitCode> {
        let suite = self.load()?;
        let cases = self.build(&suite);

        let suite_rules = self.path.as_ref().zip(suite.rules.as_ref());
        let suite_rules = suite_rules.map(|(suite, rules)| packs::named_in(suite, rules));
        let scenarios = cases.built.iter().map(|case| {
            (
                case.name.clone(),
                scenario::of_case(&case.found, case.criteria),
            )
        });
        self.scenarios.write("fleet", suite_rules, scenarios)?;

        terminal::print(&match self.format {
            TextOrJson::Json => json::render(&cases),
            TextOrJson::Text if self.scenarios.scenarios.is_some() => String::new(),
            TextOrJson::Text => to_text(&cases.built),
        })?;
        for Named { name, found, .. } in &cases.unmet {
            let claim = if found.is_proven {
                "cannot be met"
            } else {
                "were not met"
            };
            terminal::error(&format!("{name}: its criteria {claim}: {}", found.reason));
        }
        Ok(terminal::pass_or_fail(cases.unmet.is_empty()))
    }

    /// Reads the suite, and applies `--criteria` and `--count` to it.
    fn load(&self) -> Result<FleetSuite> {
        let mut suite = match &self.path {
            Some(path) => {
                let file = ModelFile::read(path, "a suite")?;
                FleetSuite::read(file.text()).map_err(|diagnostics| file.error(&diagnostics))?
            }
            None => FleetSuite::default(),
        };

        if !self.criteria.is_empty() || suite.orders.is_empty() {
            let mut criteria = Criteria::default();
            for text in self.criteria.iter().filter(|text| !text.trim().is_empty()) {
                criteria
                    .add(text)
                    .map_err(|error| format!("--criteria: {}; {}", error.message, error.remedy))?;
            }
            suite.orders = vec![Order {
                name: "case".to_owned(),
                criteria,
                count: 1,
            }];
        }
        for request in &mut suite.orders {
            request.count = self.count.unwrap_or(request.count);
        }

        let counts = suite.orders.iter().map(|request| request.count as usize);
        if counts.sum::<usize>() > MAX_SCENARIOS {
            bail!("a suite has at most {MAX_SCENARIOS} cases; ask for fewer");
        }
        Ok(suite)
    }

    /// Builds the cases of each request, up to the first that cannot be built.
    fn build<'a>(&self, suite: &'a FleetSuite) -> Cases<'a> {
        let mut cases = Cases::default();
        for request in &suite.orders {
            let criteria = &request.criteria.texts;
            for number in 1..=request.count {
                let digits = padded(number as usize, request.count as usize);
                let name = format!("{}-{digits}", request.name);
                match suite.case(request, self.seed, number) {
                    Ok(found) => cases.built.push(Named {
                        name,
                        criteria,
                        found,
                    }),
                    Err(found) => {
                        cases.unmet.push(Named {
                            name,
                            criteria,
                            found,
                        });
                        break;
                    }
                }
            }
        }
        cases
    }
}

/// Returns a table with a row for each journey.
fn to_text(built: &[Named<FleetCase>]) -> String {
    let mut rows = Vec::new();
    for Named {
        name, found: case, ..
    } in built
    {
        for journey in &case.journeys {
            rows.push(vec![
                name.clone(),
                journey.robot.clone(),
                case.floor.areas[journey.from].name.clone(),
                case.floor.areas[journey.to].name.clone(),
                journey
                    .fastest
                    .map_or("no way".to_owned(), |time| format!("{time}s")),
                case.reservations.len().to_string(),
            ]);
        }
    }
    let journeys = table(
        &["case", "robot", "from", "to", "fastest", "reservations"],
        rows,
    );
    let text = format!("{journeys}\n{}\n", counted(built.len() as u64, "case"));
    text.trim_start().to_owned()
}
