//! Judges a followed log batch by batch. Between batches it raises alerts and saves checkpoints.

use std::time::{Duration, Instant};

use invigil_core::Observer;
use invigil_core::alert::RaisedAlert;
use invigil_ingest::{Batch, Catalog, FollowedSource, InputError, StopConditions};
use invigil_monitors::{ScanDepth, Verdict};
use invigil_oracle::internal::{CheckStatus, Judge, LiveJudge, Oracles, RunResult};

use super::resume::CheckpointFile;
use crate::Result;
use crate::feed::{Feed, LivePage};
use crate::throttle::{Cooldown, ScanSchedule};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);
const STANDINGS_INTERVAL: Duration = Duration::from_millis(100);
/// After a checkpoint or the standings, the pause is at least this many times as long as they took.
const COOLDOWN_FACTOR: u32 = 10;

/// Hears of a followed run while it goes on.
pub trait FollowObserver: Observer {
    fn alert(&self, alert: &RaisedAlert);

    /// Takes a place in which the run's data is missing.
    fn loss(&self, run: &str, loss: &InputError);

    /// Takes how each check stands, up to ten times a second.
    fn statuses(&self, judge: &Judge, statuses: &[CheckStatus]);
}

/// What stays the same while a run is followed.
pub struct FollowContext<'a> {
    pub oracles: Oracles<'a>,
    /// This says when the run ends: after a silence, or once a flag is set.
    pub patience: StopConditions,
    /// Whether the first failure ends the run.
    pub fail_fast: bool,
    pub page: Option<&'a LivePage>,
    pub observer: &'a dyn FollowObserver,
}

pub struct FollowOutcome {
    pub result: RunResult,
    /// The alerts that only the run's end made certain. The observer has not had them. With a
    /// checkpoint there are none, as the run may yet go on.
    pub final_alerts: Vec<RaisedAlert>,
    /// How many of the result's losses have been reported, in this process or before a restart.
    pub reported_losses: usize,
    /// The hash of the bytes that were judged.
    pub log_digest: String,
    /// How the last checkpoint went. The judging carries on after an error.
    pub saved: Result<()>,
}

pub(super) struct Follower<'a> {
    context: FollowContext<'a>,
    source: FollowedSource,
    checkpoint: Option<CheckpointFile>,
    feed: Option<Feed>,
    watch: LiveJudge,
    statuses: Vec<CheckStatus>,
    scans: ScanSchedule,
    checkpoint_cooldown: Cooldown,
    standings_cooldown: Cooldown,
    has_unsaved_records: bool,
    reported_losses: usize,
    saved: Result<()>,
}

impl<'a> Follower<'a> {
    pub fn new(
        context: FollowContext<'a>,
        source: FollowedSource,
        watch: LiveJudge,
        reported_losses: usize,
    ) -> Follower<'a> {
        Follower {
            context,
            source,
            checkpoint: None,
            feed: None,
            watch,
            statuses: Vec::new(),
            scans: ScanSchedule::pending(),
            checkpoint_cooldown: Cooldown::default(),
            standings_cooldown: Cooldown::default(),
            has_unsaved_records: false,
            reported_losses,
            saved: Ok(()),
        }
    }

    pub fn with_checkpoint(self, checkpoint: Option<CheckpointFile>) -> Follower<'a> {
        Follower { checkpoint, ..self }
    }

    pub fn with_feed(self, feed: Option<Feed>) -> Follower<'a> {
        Follower { feed, ..self }
    }

    /// An error ends the reading. That is also how `fail_fast` ends it, with an error that
    /// [`Follower::finish`] recognises.
    pub fn judge_batch(&mut self, batch: &Batch, catalog: &Catalog) -> Result<(), InputError> {
        self.watch
            .judge
            .feed(self.context.oracles, batch, catalog)?;
        if let Some(feed) = &mut self.feed {
            feed.send_records(batch, catalog);
        }
        if !batch.times.is_empty() || !batch.losses.is_empty() {
            self.scans.note_records();
            self.has_unsaved_records = true;
        }
        self.report_losses();

        // At a break no cooldown counts, as there may be no later chance to scan or to save.
        let is_at_a_break = self.source.is_at_a_break();
        let now = Instant::now();
        if is_at_a_break {
            self.scan(ScanDepth::Certain, catalog);
        } else if let Some(depth) = self.scans.due(now, ScanDepth::Certain) {
            self.scan(depth, catalog);
        }
        let must_stop = self.must_stop();
        let is_save_due = must_stop || self.checkpoint_cooldown.is_over(now);
        if is_at_a_break || (self.has_unsaved_records && is_save_due) {
            self.save(catalog);
        }
        if self.standings_cooldown.is_over(now) {
            let observer = self.context.observer;
            observer.statuses(&self.watch.judge, &self.statuses);
            self.standings_cooldown =
                Cooldown::proportional(now, COOLDOWN_FACTOR, STANDINGS_INTERVAL);
        }

        if must_stop {
            return Err(self.early_stop());
        }
        Ok(())
    }

    fn scan(&mut self, depth: ScanDepth, catalog: &Catalog) {
        let began = Instant::now();
        let mut alerts = Vec::new();
        let oracles = self.context.oracles;
        let statuses = self.watch.look(oracles, depth, catalog, &mut alerts);
        if let Some(feed) = &self.feed {
            feed.send_scan(&self.watch.judge, &statuses, &alerts);
        }
        // A shallow scan knows less than the last deep one, unless it has found an alert.
        if depth == ScanDepth::Certain || !alerts.is_empty() {
            self.statuses = statuses;
        }
        self.scans.note_scan(depth, began);

        for alert in alerts {
            let raised = RaisedAlert::now(&self.watch.judge.name, "", alert);
            self.context.observer.alert(&raised);
        }
    }

    fn must_stop(&self) -> bool {
        let is_fatal = |status: &CheckStatus| match status.verdict {
            Verdict::Error => true,
            Verdict::Fail => !status.is_excused,
            _ => false,
        };
        self.context.fail_fast && self.statuses.iter().any(is_fatal)
    }

    fn early_stop(&self) -> InputError {
        let message = "--fail-fast has ended the run, and what follows is not judged";
        InputError::new(message, "").in_input(&self.watch.judge.name)
    }

    fn save(&mut self, catalog: &Catalog) {
        let began = Instant::now();
        let Some(checkpoint) = &self.checkpoint else {
            return;
        };
        let Some(position) = self.source.bookmark() else {
            return;
        };
        let saved = checkpoint.save(&position, catalog, &self.watch);
        // One warning is enough for a series of failures.
        if let Err(error) = &saved
            && self.saved.is_ok()
        {
            (self.context.observer as &dyn Observer).warning(error);
        }
        self.saved = saved;
        self.has_unsaved_records = false;
        self.checkpoint_cooldown =
            Cooldown::proportional(began, COOLDOWN_FACTOR, CHECKPOINT_INTERVAL);
    }

    fn report_losses(&mut self) {
        let judge = &self.watch.judge;
        for loss in judge.losses.first.iter().skip(self.reported_losses) {
            self.reported_losses += 1;
            self.context.observer.loss(&judge.name, loss);
        }
    }

    /// Ends the run. `error` is what ended the reading, if that was not the end of the log.
    pub fn finish(mut self, catalog: &Catalog, mut error: Option<InputError>) -> FollowOutcome {
        let early_stop = self.early_stop();
        if let Some(reason) = error.take_if(|error| *error == early_stop) {
            self.watch.judge.break_off(reason);
        }
        let mut alerts = Vec::new();
        let oracles = self.context.oracles;
        let mut result = self.watch.finish(oracles, catalog, error, &mut alerts);
        // A second reading would find other records at the same lines.
        result.is_explained |= self.source.has_moved_on();
        if let Some(feed) = self.feed {
            feed.end(&result, None);
        }

        if self.checkpoint.is_some() {
            alerts.clear();
        }
        let raise = |alert| RaisedAlert::now(&result.name, "", alert);
        FollowOutcome {
            final_alerts: alerts.into_iter().map(raise).collect(),
            reported_losses: self.reported_losses.min(result.losses.first.len()),
            log_digest: self.source.digest().to_string(),
            saved: self.saved,
            result,
        }
    }
}
