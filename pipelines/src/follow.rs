//! `invigil check --follow`

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use clap::Args;
use invigil_ingest::{Batch, Bookmark, Catalog, Followed, Format, Patience, Problem};
use invigil_monitors::{Depth, Rules, Verdict};
use invigil_oracle::{Alert, Judgement, Oracles, RunResult, Standing, Watch};
use serde_json::json;

use crate::checkpoint::{self, Refusal};
use crate::input::{Run, is_stdin, wall_time};
use crate::report::events::{self, Raised};
use crate::report::{ReportFormat, board};
use crate::rest::{Looks, Rest};
use crate::standard::Standard;
use crate::storing::StoreArguments;
use crate::{console, files, interrupt, judging};

const CHECKPOINT_EVERY: Duration = Duration::from_secs(1);
const REDRAW_EVERY: Duration = Duration::from_millis(100);

#[derive(Args)]
#[command(next_help_heading = "Following")]
pub struct FollowArguments {
    /// Judge the file as it is written, until Ctrl-C, and tell each violation as soon as it is certain
    #[arg(long, short)]
    pub follow: bool,
    /// End the run once nothing has been written for this long
    #[arg(long, value_name = "DURATION", value_parser = wall_time, requires = "follow")]
    idle: Option<Duration>,
    /// End the run at its first failure
    #[arg(long, requires = "follow")]
    fail_fast: bool,
    /// Keep the state in this file, and carry on from it after a restart
    #[arg(long, value_name = "FILE", requires = "follow")]
    checkpoint: Option<PathBuf>,
}

struct Follower<'a> {
    arguments: &'a FollowArguments,
    oracles: Oracles<'a>,
    digest: String,
    format: ReportFormat,
    source: Followed,
    patience: Patience,
    watch: Watch,
    standings: Vec<Standing>,
    looks: Looks,
    /// Whether records have come since the last checkpoint.
    is_unsaved: bool,
    after_checkpoint: Rest,
    after_drawing: Rest,
    told_losses: usize,
    /// What went wrong beside the judging, which carries on.
    trouble: Result<(), String>,
}

impl FollowArguments {
    /// As [`StoreArguments::judge`], but it tells the run's warnings itself.
    pub fn judge(
        &self,
        standard: &mut Standard,
        runs: Vec<Run>,
        store: &StoreArguments,
        format: ReportFormat,
    ) -> Result<(Judgement, Result<(), String>), String> {
        let [run]: [Run; 1] =
            runs.try_into().map_err(|_| "--follow takes one file; for several, use `publish` and `subscribe`")?;
        standard.rules.iter_mut().for_each(Rules::keep_further_failures);
        let (oracles, digest) = (standard.oracles(), standard.digest(&json!(["follow", run.name, run.settings_to_json()]))?);
        let resumed = self.checkpoint.as_deref().map(|path| resume(path, &run, &digest)).transpose()?.flatten();
        let fresh = || (None, oracles.catalog(), Watch::new(oracles, &run.name, &digest));
        let (bookmark, mut catalog, watch) = resumed.map_or_else(fresh, |(mark, catalog, watch)| (Some(mark), catalog, watch));
        let (store, patience) = (store.open(standard)?, Patience { idle: self.idle, stop: interrupt::stop_flag()? });
        let source = run.followed(patience.clone(), bookmark)?;
        explain_delays(&run);
        let (standings, looks, after_checkpoint, after_drawing) = Default::default();
        let mut follower = Follower {
            arguments: self,
            oracles: standard.oracles(),
            digest,
            format,
            source: source.clone(),
            patience,
            told_losses: watch.judge.losses.first.len(),
            watch,
            standings,
            looks,
            is_unsaved: false,
            after_checkpoint,
            after_drawing,
            trouble: Ok(()),
        };
        follower.looks.owe();
        follower.draw();
        let has_records = follower.watch.judge.records > 0;
        let read = run.read_followed((source.clone(), has_records), &mut catalog, |batch, catalog| follower.take(batch, catalog));
        let (result, trouble) = follower.finish(&catalog, read.err());
        #[cfg(feature = "polars")]
        let trouble =
            store.map_or(Ok(()), |mut store| store.keep_followed(&run, source.digest().to_string(), &result)).and(trouble);
        #[cfg(not(feature = "polars"))]
        let None = store;
        Ok((Judgement { runs: vec![result] }, trouble))
    }
}

fn explain_delays(run: &Run) {
    let (log, settings) = &run.logs[0];
    let options = settings.options();
    if !is_stdin(&log.path) && !log.path.exists() {
        console::note(&format!("{} does not exist yet; waiting for it", log.path.display()));
    }
    if matches!(options.format.or(Format::of_path(&log.path)), Some(Format::Ulog | Format::Mcap))
        && options.max_lateness.is_none()
    {
        console::note(&"records are sorted over 30 s and 8 MB, so alerts lag by that much; --max-lateness 1s would shorten it");
    }
}

fn resume(path: &Path, run: &Run, digest: &str) -> Result<Option<(Bookmark, Catalog, Watch)>, String> {
    let (name, (log, settings)) = (path.display().to_string(), &run.logs[0]);
    if is_stdin(&log.path) || log.path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err("--checkpoint needs a file, as a pipe cannot be read again".to_owned());
    } else if settings.is_trimmed() {
        return Err("--checkpoint cannot be used with --from or --to; give the checks a scope instead".to_owned());
    }
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(format!("{name}: cannot read it: {error}")),
        read => read.unwrap_or_default(),
    };
    if bytes.is_empty() {
        // A folder that cannot be written to must show now, and not after days.
        return files::replace(path, &[]).map(|()| None).map_err(|error| format!("{name}: cannot write it: {error}"));
    }
    let other = format!("{name} was made with other rules or options, or for another log");
    match checkpoint::decode::<(Bookmark, Catalog, Watch)>(&bytes, digest) {
        Ok(state) => {
            console::note(&format!("carrying on from {name}, after {}", crate::report::counted(state.2.judge.records, "record")));
            Ok(Some(state))
        }
        Err(Refusal::OtherStandard { is_replayable: true }) => {
            console::note(&format!("{other}, so the log is judged from its start"));
            Ok(None)
        }
        Err(Refusal::OtherStandard { .. }) => {
            Err(format!("{other}, and its log has been rotated; delete it to judge what is left"))
        }
        Err(Refusal::Damaged) => {
            Err(format!("{name} is damaged, or is no checkpoint; delete it to judge the log from its start"))
        }
        Err(Refusal::Newer(format)) => Err(checkpoint::too_new(&name, format)),
    }
}

impl Follower<'_> {
    fn take(&mut self, batch: &Batch, catalog: &Catalog) -> Result<(), Problem> {
        self.watch.judge.feed(self.oracles, batch, catalog)?;
        if !batch.times.is_empty() || !batch.losses.is_empty() {
            self.looks.owe();
            self.is_unsaved = true;
        }
        self.tell_losses();
        let now = Instant::now();
        if let Some(depth) = if self.source.is_closing() { Some(Depth::Certain) } else { self.looks.due(now, Depth::Certain) } {
            let mut alerts = Vec::new();
            let standings = self.watch.look(self.oracles, depth, catalog, &mut alerts);
            self.standings =
                if depth == Depth::Certain || !alerts.is_empty() { standings } else { std::mem::take(&mut self.standings) };
            self.looks.done(depth, now);
            self.tell(&self.watch.judge.name.clone(), alerts);
        }
        if self.is_unsaved && (self.after_checkpoint.is_over(now) || self.source.is_closing() || self.must_stop()) {
            self.save(catalog);
        }
        if self.after_drawing.is_over(now) {
            self.draw();
        }
        if self.must_stop() { Err(self.early_stop()) } else { Ok(()) }
    }

    fn must_stop(&self) -> bool {
        let is_fatal = |it: &Standing| it.verdict == Verdict::Error || (it.verdict == Verdict::Fail && !it.is_excused);
        self.arguments.fail_fast && self.standings.iter().any(is_fatal)
    }

    fn early_stop(&self) -> Problem {
        Problem::new("--fail-fast has ended the run, and what follows is not judged", "").in_input(&self.watch.judge.name)
    }

    fn draw(&mut self) {
        if let Some(room) = console::footer_room() {
            console::show_footer(&board::render(&self.watch.judge, &self.standings, room));
        }
        self.after_drawing = Rest::after(Instant::now(), 0, REDRAW_EVERY);
    }

    fn save(&mut self, catalog: &Catalog) {
        let began = Instant::now();
        let Some((path, mark)) = self.arguments.checkpoint.as_ref().and_then(|path| Some((path, self.source.bookmark()?))) else {
            return;
        };
        let bytes = checkpoint::seal(&checkpoint::freeze(&(&mark, catalog, &self.watch)), &self.digest, mark.is_in_first_file());
        if let (Err(error), Ok(())) = (files::replace(path, &bytes), &self.trouble) {
            self.trouble = Err(format!("{}: cannot write the checkpoint: {error}", path.display()));
            console::warning(&format!("{}: cannot write the checkpoint, and carries on without: {error}", path.display()));
        }
        (self.is_unsaved, self.after_checkpoint) = (false, Rest::after(began, 10, CHECKPOINT_EVERY));
    }

    fn tell_losses(&mut self) {
        let judge = &self.watch.judge;
        let new = &judge.losses.first[std::mem::replace(&mut self.told_losses, judge.losses.first.len())..];
        new.iter().for_each(|loss| console::warning(loss));
        if self.format == ReportFormat::Jsonl && !new.is_empty() {
            self.print(&new.iter().map(|loss| format!("{}\n", events::loss(&judge.name, loss))).collect::<String>());
        }
    }

    fn tell(&mut self, run: &str, alerts: Vec<Alert>) {
        for raised in alerts.into_iter().map(|alert| Raised::now(run, "", alert)) {
            match self.format {
                ReportFormat::Text => self.print(&raised.to_text()),
                ReportFormat::Jsonl => self.print(&format!("{}\n", raised.to_json())),
                // Standard output must stay one document.
                ReportFormat::Json | ReportFormat::Junit => console::tell(&raised.to_text()),
            }
        }
    }

    /// The run ends once nobody can hear of it. The report will tell of any error.
    fn print(&self, text: &str) {
        if console::offer(text) != Ok(true) {
            self.patience.stop.store(true, Ordering::Relaxed);
        }
    }

    fn finish(mut self, catalog: &Catalog, mut error: Option<Problem>) -> (RunResult, Result<(), String>) {
        console::remove_footer();
        let early_stop = self.early_stop();
        error.take_if(|error| *error == early_stop).into_iter().for_each(|reason| self.watch.judge.break_off(reason));
        let (mut alerts, fresh) = (Vec::new(), Watch::new(Oracles::default(), "", ""));
        let result = std::mem::replace(&mut self.watch, fresh).finish(self.oracles, catalog, error, &mut alerts);
        // A report in text is about to tell them better.
        if self.format == ReportFormat::Jsonl {
            self.tell(&result.name, alerts);
        }
        judging::warn_after(&result, self.format == ReportFormat::Text, self.told_losses);
        (result, self.trouble)
    }
}
