//! `invigil check`

use std::process::ExitCode;

use clap::Args;
use invigil_core::input::RunInput;
use invigil_core::{ReportFormat, Results, Spec};
use invigil_ingest::StopConditions;
use invigil_live::feed::LivePage;
use invigil_live::follow::{FollowContext, PreparedRun};
use invigil_oracle::internal::Judgement;

use crate::args::store::StoreArguments;
use crate::args::{
    AbstractionArguments, FollowArguments, InputArguments, ReportArguments, SpecArguments,
};
use crate::error::{Error, Result};
use crate::server::{self, ServeArguments};
use crate::terminal::{self, FollowDisplay, Terminal, signals};

const EXAMPLES: &str = "\
Examples:
  invigil check pedal.rules drive.csv
  invigil check flight.rules logs/*.jsonl --format junit > results.xml
  invigil check flight.rules today.ulg --format html > report.html
  invigil check flight.rules today.ulg --report results.xml --report report.html
  invigil check flight.rules today.ulg --select battery --skip cell_sag
  invigil check flight.rules today.ulg --store results --tag build=412
  invigil check soak.rules rig.csv --follow --idle 5min --checkpoint rig.checkpoint

Exit codes: 0 pass, 1 fail, 2 error, 3 inconclusive, 4 nothing was exercised";

/// Judge logs against a rules file
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("serve", |serve| serve.requires("follow")))]
pub struct Check {
    #[command(flatten)]
    standard: SpecArguments,
    /// How to print the results
    #[arg(long, value_parser = crate::args::report_format(), default_value = "text", ignore_case = true)]
    format: ReportFormat,
    #[command(flatten)]
    reports: ReportArguments,
    /// Exit with 4 instead of 0 if some check was exercised by no input
    #[arg(long)]
    require_exercised: bool,
    #[command(flatten)]
    store: StoreArguments,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    abstraction: AbstractionArguments,
    #[command(flatten)]
    following: FollowArguments,
    #[command(flatten)]
    serving: ServeArguments,
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        let options = self
            .standard
            .options(&self.abstraction, &self.input.reading);
        let (mut spec, mut runs) = Spec::load_with_runs(&options, &self.input.inputs, &Terminal)?;
        self.reports.validate(&spec, &runs)?;
        let finished_runs = if self.following.follow {
            &mut []
        } else {
            &mut runs[..]
        };
        terminal::prepare_report(self.format, &mut spec, finished_runs)?;
        self.reports.prepare(&mut spec, finished_runs)?;
        let live = self.serving.start(&spec.origin.title())?;

        let (judgement, stored) = if self.following.follow {
            self.follow(&mut spec, &runs, live.as_ref())?
        } else {
            let (judgement, stored) = self.store.judge(&mut spec, &mut runs)?;
            terminal::warn_of(&judgement, self.format);
            (judgement, stored)
        };

        let mut results = Results::new(&spec, runs, judgement);
        let printed = terminal::print(&results.render_in_colour(
            self.format,
            self.require_exercised,
            &Terminal,
        ));
        let written = self.reports.write(&mut results, self.require_exercised);
        printed?;
        if live.is_some() {
            server::linger(false)?;
        }
        stored.and(written)?;
        Ok(terminal::exit_code_of(
            results.judgement(),
            self.require_exercised,
        ))
    }

    /// Judges a log as it is written. The inner error is that of the store or the checkpoint, and
    /// is for after the report.
    fn follow(
        &self,
        spec: &mut Spec,
        runs: &[RunInput],
        page: Option<&LivePage>,
    ) -> Result<(Judgement, Result<()>)> {
        let prepared = PreparedRun::new(spec, runs, self.following.checkpoint.clone(), &Terminal)?;
        let store = self.store.open(spec)?;
        let stop = signals::stop_flag()?;
        let display = FollowDisplay {
            format: self.format,
            stop: &stop,
        };
        let outcome = prepared.follow(FollowContext {
            oracles: spec.oracles(),
            patience: StopConditions {
                idle: self.following.idle,
                stop: stop.clone(),
            },
            fail_fast: self.following.fail_fast,
            page,
            observer: &display,
        })?;
        display.finish(&outcome);

        let stored: Result<()> = match store {
            None => Ok(()),
            #[cfg(feature = "polars")]
            Some(mut store) => store
                .keep_followed(&runs[0], outcome.log_digest, &outcome.result)
                .map_err(Error::from),
        };
        let runs = vec![outcome.result];
        Ok((
            Judgement { runs },
            stored.and(outcome.saved.map_err(Error::from)),
        ))
    }
}
