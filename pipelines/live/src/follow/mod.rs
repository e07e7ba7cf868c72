//! Judges a file as it is written, and raises each alert as soon as it is certain.
//!
//! [`PreparedRun::new`] reads the checkpoint, if there is one. [`PreparedRun::follow`] then hands
//! each batch to a follower, until the file falls idle or the caller stops it.

mod follower;
mod resume;

use std::path::PathBuf;

use follower::Follower;
pub use follower::{FollowContext, FollowObserver, FollowOutcome};
use invigil_core::files::is_stdin;
use invigil_core::input::RunInput;
use invigil_core::{Observer, Spec};
use invigil_ingest::Format;
use resume::{CheckpointFile, StartingState};
use serde_json::json;

use crate::feed::PageSpec;
use crate::{Error, Result};

/// A run whose checkpoint has been read, and whose log has yet to be opened.
pub struct PreparedRun<'a> {
    run: &'a RunInput,
    checkpoint: Option<CheckpointFile>,
    state: StartingState,
}

impl<'a> PreparedRun<'a> {
    /// Refuses any number of `runs` but one. It makes the spec keep every failure, as each is an
    /// alert.
    pub fn new(
        spec: &mut Spec,
        runs: &'a [RunInput],
        checkpoint_path: Option<PathBuf>,
        observer: &dyn Observer,
    ) -> Result<PreparedRun<'a>> {
        let [run] = runs else {
            return Err(Error::invalid(
                "--follow takes one file; for several, use `publish` and `subscribe`",
            ));
        };
        if let Some(rules) = &mut spec.rules {
            rules.keep_further_failures();
        }

        let spec_digest = spec.digest(&json!(["follow", run.name, run.settings_to_json()]))?;
        let mut state = StartingState::fresh(spec.oracles(), run, &spec_digest);
        let checkpoint = checkpoint_path.map(|path| CheckpointFile { path, spec_digest });
        if let Some(checkpoint) = &checkpoint {
            state = checkpoint.resume(run, state, observer)?;
        }
        Ok(PreparedRun {
            run,
            checkpoint,
            state,
        })
    }

    /// Judges the log to its end. A log that cannot be read gives a result with that error.
    pub fn follow(mut self, context: FollowContext) -> Result<FollowOutcome> {
        // A checkpoint keeps the catalog, and must not depend on whether there is a page.
        if context.page.is_some() && self.checkpoint.is_none() {
            self.state.catalog.want_everything();
        }
        let feed = context
            .page
            .map(|page| page.open(&self.run.name, &PageSpec::of(context.oracles)));
        let StartingState {
            start,
            mut catalog,
            watch,
            reported_losses,
        } = self.state;
        let source = self.run.followed(context.patience.clone(), start)?;
        explain_delays(self.run, context.observer);

        let has_records = watch.judge.records > 0;
        let mut follower = Follower::new(context, source.clone(), watch, reported_losses)
            .with_checkpoint(self.checkpoint)
            .with_feed(feed);
        let read = self
            .run
            .read_followed(source, has_records, &mut catalog, |batch, catalog| {
                follower.judge_batch(batch, catalog)
            });
        Ok(follower.finish(&catalog, read.err()))
    }
}

/// Tells the user why nothing may seem to happen for a while.
fn explain_delays(run: &RunInput, observer: &dyn Observer) {
    let (log, settings) = &run.logs[0];
    if !is_stdin(&log.path) && !log.path.exists() {
        let path = log.path.display();
        observer.note(format!("{path} does not exist yet; waiting for it"));
    }

    let options = settings.options();
    let format = options.format.or(Format::of_path(&log.path));
    if matches!(format, Some(Format::Ulog | Format::Mcap | Format::Bag))
        && options.max_lateness.is_none()
    {
        observer.note(
            "records are sorted over 30 s and 8 MB, so alerts lag by that much; \
             --max-lateness 1s would shorten it",
        );
    }
}
