//! `invigil generate walk`: chooses walks, and prints them or writes each as a `scenario`. If no
//! walks are asked for, it prints the model's `profile`.

mod profile;
mod scenario;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args, value_parser};
use invigil_core::report::JSON_FORMAT;
use invigil_core::report::style::inert;
use invigil_core::spec::packs;
use invigil_ingest::{Time, counted, parse_duration};
use invigil_monitors::Verdict;
use invigil_testgen::usage::{Chain, Step, UsageModel, Walk};
use itertools::Itertools;
use serde_json::{Value, json};

use super::scenarios::{MAX_SCENARIOS, ScenarioArguments, padded};
use super::usage::{self, defects, point_names, untaken_ids};
use crate::args::TextOrJson;
use crate::error::{Error, Result, bail};
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  invigil generate walk park.toml
  invigil generate walk graphwalker.json --cover --format json
  invigil generate walk park.toml --random 200 --seed 7 --scenarios walks

A model is GraphWalker's JSON, or a TOML file, which the editor of `invigil serve` saves:
  [[point]]
  name = \"gate\"
  x = 0
  y = 0
  start = true

  [[point]]
  name = \"barn\"
  x = 40
  y = 10
  exit = true

  [[transition]]
  from = \"gate\"
  to = \"barn\"
  weight = 5                    # from 1 to 10
  events = { sensor_failure = \"20%\" }

Exit codes: 0 done, 1 --to cannot be reached or the report finds what no walk can test, 2 error";

/// The length of a random walk in a model that has no exit.
const DEFAULT_STEPS: u32 = 100;
/// The most steps of one walk.
const MAX_STEPS: u32 = 10_000_000;
const MAX_TOTAL_STEPS: usize = 1_000_000_000;
const MAX_SCENARIO_STEPS: usize = 5000;

/// Walk a usage model: every transition, at random or to a point. Or report on it
#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("walks").args(["cover", "random", "to"])))]
#[command(mut_arg("scenarios", |arg| arg.requires("walks")))]
pub struct WalkCommand {
    /// Points and transitions: our TOML, or GraphWalker's JSON
    #[arg(value_name = "MODEL")]
    path: PathBuf,
    /// The shortest walks that take every transition with every event
    #[arg(long)]
    cover: bool,
    /// This many walks, drawn by the weights and the events' chances
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000_000))]
    random: Option<u32>,
    /// The shortest walk to this point
    #[arg(long, value_name = "STATE")]
    to: Option<String>,
    /// Chooses the random walks, and the seeds of the scenarios
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// End each random walk after this many [default: 100 if the model has no exit]
    #[arg(long, value_name = "N", requires = "random", value_parser = value_parser!(u32).range(1..=i64::from(MAX_STEPS)))]
    steps: Option<u32>,
    /// How to print the walks or the report
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: TextOrJson,
    #[command(flatten)]
    scenarios: ScenarioArguments,
}

/// The chosen walks. Random ones are drawn anew on each pass, so that millions need no memory.
struct Walks<'a> {
    /// How they were chosen, which begins the names of their scenarios.
    family: &'static str,
    count: usize,
    /// Returns the walk with that index.
    walk: Box<dyn Fn(usize) -> Walk + 'a>,
    /// The fewest steps that any covering walks can have in all.
    lower_bound: Option<usize>,
}

#[derive(Default)]
struct StepCounts {
    total: usize,
    longest_walk: usize,
}

impl<'a> Walks<'a> {
    fn from_list(family: &'static str, walks: Vec<Walk>, lower_bound: Option<usize>) -> Walks<'a> {
        Walks {
            family,
            count: walks.len(),
            walk: Box::new(move |index| walks[index].clone()),
            lower_bound,
        }
    }

    fn iter(&self) -> impl Iterator<Item = Walk> {
        (0..self.count).map(&self.walk)
    }

    /// Counts the steps, and refuses walks that have too many.
    fn count_steps(&self) -> Result<StepCounts> {
        let mut counts = StepCounts::default();
        for (walk, walks_so_far) in self.iter().zip(1..) {
            if walk.len() > MAX_STEPS as usize {
                bail!("a walk has found no exit in {MAX_STEPS} steps; --steps ends it sooner");
            }
            counts.total += walk.len();
            counts.longest_walk = counts.longest_walk.max(walk.len());

            // A twentieth of the limit is enough steps to tell the walks' mean length.
            if counts.total > MAX_TOTAL_STEPS / 20
                && counts.total * self.count / walks_so_far > MAX_TOTAL_STEPS
            {
                bail!("the walks would have over {MAX_TOTAL_STEPS} steps; ask for fewer");
            }
        }
        Ok(counts)
    }
}

impl WalkCommand {
    pub fn run(self) -> Result<ExitCode> {
        let model = usage::read_model(&self.path)?;
        let in_model = |error: Error| error.in_place(self.path.display());
        let chain = Chain::of(&model).map_err(|why| in_model(why.into()))?;
        terminal::first_warnings(chain.bounded.iter().map(|(name, bound)| {
            format!("`{name}` has no limit, so walks keep it from -{bound} to {bound}")
        }));
        if !self.cover && self.random.is_none() && self.to.is_none() {
            return profile::report(&chain, self.format).map_err(in_model);
        }

        terminal::first_warnings(defects(&chain));
        let Some(walks) = self.choose(&chain).map_err(in_model)? else {
            let target = self.to.as_deref().unwrap_or_default();
            terminal::error(&in_model(format!("no walk reaches `{target}`").into()));
            return Ok(terminal::exit_code(Verdict::Fail));
        };
        let steps = walks.count_steps().map_err(in_model)?;

        if self.scenarios.scenarios.is_some() {
            self.write_scenarios(&model, &walks, steps.longest_walk)?;
        }
        terminal::write_whole(None, std::iter::empty(), |out| match self.format {
            TextOrJson::Json => write_json(&chain, &walks, steps.total, out),
            TextOrJson::Text if self.scenarios.scenarios.is_some() => Ok(()),
            TextOrJson::Text => write_text(&model, &walks, out),
        })?;

        let bound = match walks.lower_bound {
            Some(bound) if bound == steps.total => ", which is the least".to_owned(),
            Some(bound) => format!("; the lower bound is {bound}"),
            None => String::new(),
        };
        let walks = counted(walks.count as u64, "walk");
        let steps = counted(steps.total as u64, "step");
        terminal::note(&format!("{walks}, with {steps}{bound}"));
        Ok(ExitCode::SUCCESS)
    }

    /// Returns the walks that the options ask for, or `None` if no walk reaches `--to`.
    fn choose<'a>(&self, chain: &'a Chain) -> Result<Option<Walks<'a>>> {
        if let Some(name) = &self.to {
            let shortest = chain.shortest_to(&chain.model.points_named(name)?);
            return Ok(shortest.map(|walk| Walks::from_list("to", vec![walk], None)));
        }
        if !chain.has_walks() {
            bail!("it has no walk: no transition leads from a start, or on to an exit");
        }
        let Some(count) = self.random else {
            let tour = chain.tour();
            return Ok(Some(Walks::from_list(
                "cover",
                tour.walks,
                Some(tour.at_least),
            )));
        };

        // One step over the limit lets `count_steps` see that a walk has found no exit.
        let default_steps = if chain.model.has_exits() {
            MAX_STEPS + 1
        } else {
            DEFAULT_STEPS
        };
        let steps = self.steps.unwrap_or(default_steps) as usize;
        let seed = self.seed;
        Ok(Some(Walks {
            family: "random",
            count: count as usize,
            walk: Box::new(move |index| chain.draw(seed, index as u64).take(steps).collect()),
            lower_bound: None,
        }))
    }

    fn write_scenarios(
        &self,
        model: &UsageModel,
        walks: &Walks,
        longest_walk: usize,
    ) -> Result<()> {
        if longest_walk == 0 {
            bail!("that point is a start, so there is no step to make a scenario of");
        }
        if longest_walk > MAX_SCENARIO_STEPS || walks.count > MAX_SCENARIOS {
            bail!(
                "--scenarios takes at most {MAX_SCENARIOS} walks, of {MAX_SCENARIO_STEPS} \
                 steps; ask for fewer or shorter"
            );
        }
        let step_timeout = self.step_timeout(model)?;

        // Walks that are alike should still meet other noise, in one campaign and in the next.
        let base_seed = self.seed.wrapping_mul(MAX_SCENARIOS as u64);
        let scenarios = walks.iter().zip(1..).map(|(walk, number)| {
            let seed = base_seed.wrapping_add(number as u64);
            (
                padded(number, walks.count),
                scenario::of_walk(model, &walk, seed, step_timeout),
            )
        });
        let model_rules = model.scenario.rules.as_ref();
        let model_rules = model_rules.map(|rules| packs::named_in(&self.path, rules));
        self.scenarios.write(walks.family, model_rules, scenarios)
    }

    fn step_timeout(&self, model: &UsageModel) -> Result<Time> {
        match parse_duration(model.scenario.step_timeout.as_deref().unwrap_or("10min")) {
            Ok(timeout) if timeout > 0 => Ok(timeout),
            _ => bail!(
                "{}: `step_timeout` is no duration; write one such as \"2min\"",
                self.path.display()
            ),
        }
    }
}

fn write_text(model: &UsageModel, walks: &Walks, out: &mut dyn Write) -> io::Result<()> {
    for walk in walks.iter() {
        writeln!(out, "{}", inert(&describe(model, &walk)))?;
    }
    Ok(())
}

/// Spells a walk as in `1 -> 2 -[sensor_failure]-> 3`. An arrow also shows its transition's name
/// or own id.
fn describe(model: &UsageModel, walk: &[Step]) -> String {
    let start = walk
        .first()
        .map_or("", |step| model.ends(step.transition)[0]);
    let mut text = start.to_owned();
    for &step in walk {
        let [_, to] = model.ends(step.transition);
        let name = model.transitions[step.transition].name.as_deref();
        let name = name.or_else(|| usage::own_id(model, step.transition));
        let label = [name, model.event_name(step)]
            .into_iter()
            .flatten()
            .join(" with ");
        if label.is_empty() {
            text += &format!(" -> {to}");
        } else {
            text += &format!(" -[{label}]-> {to}");
        }
    }
    text.trim_start().to_owned()
}

/// Writes one walk on each line, as the walks are drawn.
fn write_json(chain: &Chain, walks: &Walks, steps: usize, out: &mut dyn Write) -> io::Result<()> {
    let fields: [(_, Value); 5] = [
        ("steps", steps.into()),
        ("at_least", walks.lower_bound.into()),
        (
            "unreachable",
            point_names(chain, &chain.unreachable).collect(),
        ),
        (
            "no_way_to_an_exit",
            point_names(chain, &chain.trapping).collect(),
        ),
        ("untaken", untaken_ids(chain).collect()),
    ];
    write!(out, "{{\n  \"format\": {JSON_FORMAT}")?;
    for (name, value) in fields {
        write!(out, ",\n  \"{name}\": {value}")?;
    }

    let mut write_walks = |name: &str, spell_step: &dyn Fn(Step) -> String| {
        let lines = walks
            .iter()
            .map(|walk| format!("[{}]", walk.into_iter().map(spell_step).join(",")));
        write!(
            out,
            ",\n  \"{name}\": [\n    {}\n  ]",
            lines.format(",\n    ")
        )
    };
    let model = chain.model;
    let ids = model
        .transitions
        .iter()
        .map(|transition| json!(transition.id).to_string())
        .collect_vec();
    write_walks("walks", &|step| ids[step.transition].clone())?;
    if !model.events.is_empty() {
        write_walks("events", &|step| json!(model.event_name(step)).to_string())?;
    }
    writeln!(out, "\n}}")
}
