//! The arguments that say what runs are held against.

use std::path::PathBuf;

use clap::Args;
use invigil_core::{AbstractionOptions, SpecOptions};

use super::input::ReadingArguments;
use super::values::assignment;

#[derive(Args)]
pub struct RulesArguments {
    /// The requirements: a rules file, or a built-in pack such as pack:px4
    #[arg(value_name = "RULES")]
    pub path: PathBuf,
    /// Give a `const` another value. May be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    pub constants: Vec<(String, String)>,
}

#[derive(Args)]
pub struct SpecArguments {
    #[command(flatten)]
    pub rules: RulesArguments,
    /// Also hold each run against this gold standard, in place of any that the rules name. Repeat
    /// it for several good runs
    #[arg(long, value_name = "GOLD")]
    gold: Vec<PathBuf>,
    /// Also hold each run against this plan
    #[arg(long, value_name = "PLAN")]
    plan: Option<PathBuf>,
    /// Judge only the checks with this name, tag or requirement. May be repeated
    #[arg(long, value_name = "WORD")]
    select: Vec<String>,
    /// Leave out the checks with this name, tag or requirement. May be repeated
    #[arg(long, value_name = "WORD")]
    skip: Vec<String>,
}

/// Each option but the first is one line of an abstraction.
#[derive(Args)]
#[command(next_help_heading = "Gold standard")]
pub struct AbstractionArguments {
    /// A file of lines such as the options below, without their dashes. May be repeated, as may
    /// they
    #[arg(long, value_name = "FILE")]
    abstraction: Vec<PathBuf>,
    /// Compare only these events and signals: '@Command, battery.*'
    #[arg(long, value_name = "NAMES")]
    only: Vec<String>,
    /// Leave out these events, fields and signals
    #[arg(long, value_name = "NAMES")]
    ignore: Vec<String>,
    /// Put back these timestamps, ids, sequence numbers and padding, which a gold standard of a
    /// ULog or a bag leaves out: '*.device_id', or '*' for all
    #[arg(long, value_name = "NAMES")]
    compare: Vec<String>,
    /// These fields vary between runs: 'id, Open.handle', or a "regular expression" for parts of
    /// text
    #[arg(long, value_name = "NAMES")]
    mask: Vec<String>,
    /// These events may interleave with the others in any way: '@Power*', 'per robot' or 'per
    /// event'
    #[arg(long, value_name = "EVENTS")]
    stream: Vec<String>,
    /// Compare both runs from here on: '@Launch', or 'speed > 5'
    #[arg(long, value_name = "EVENT")]
    align: Vec<String>,
    /// Events may come this much earlier or later [default: their times are not compared]
    #[arg(long, value_name = "DURATION")]
    timing: Vec<String>,
    /// How far values may differ: '1%', or 'speed 0.5 2% lead 10ms lag 20ms', or '3sigma' [default:
    /// not at all]
    #[arg(long, value_name = "AMOUNTS")]
    tolerance: Vec<String>,
    /// A deviation that must come: 'missing @Image(id == 3)'
    #[arg(long, value_name = "DEVIATION")]
    expect: Vec<String>,
}

impl SpecArguments {
    pub fn options(
        &self,
        abstraction: &AbstractionArguments,
        reading: &ReadingArguments,
    ) -> SpecOptions {
        let mut options = SpecOptions::of_rules(&self.rules.path);
        options.constants = self.rules.constants.clone();
        options.selection.select = self.select.clone();
        options.selection.skip = self.skip.clone();
        options.gold = self.gold.clone();
        options.plan = self.plan.clone();
        options.abstraction = abstraction.options();
        options.reading = reading.options();
        options
    }
}

impl AbstractionArguments {
    pub fn options(&self) -> AbstractionOptions {
        let flags = [
            ("only", &self.only),
            ("ignore", &self.ignore),
            ("compare", &self.compare),
            ("mask", &self.mask),
            ("stream", &self.stream),
            ("align", &self.align),
            ("timing", &self.timing),
            ("tolerance", &self.tolerance),
            ("expect", &self.expect),
        ];
        let mut options = AbstractionOptions::default();
        options.files = self.abstraction.clone();
        for (keyword, values) in flags {
            options
                .lines
                .extend(values.iter().map(|value| format!("{keyword} {value}")));
        }
        options
    }
}
