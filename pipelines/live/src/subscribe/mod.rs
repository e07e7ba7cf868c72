//! The worker: one member of a group that judges the runs on a topic as they come.
//!
//! ```text
//! transport ─ worker ─ partition ─ run        judge messages, and give an `Output`
//!               │
//!             sink ─ committer ─ checkpoint_store
//! ```
//!
//! The `event_loop` decides when the worker reads, scans for alerts and checkpoints. The `sink`
//! sends alerts at once. On another thread, the `committer` stores results and then checkpoints.
//! No result depends on timing, so a replay after a crash gives the same results again.

mod checkpoint_store;
mod committer;
mod config;
mod event_loop;
mod observer;
mod output;
mod partition;
mod run;
#[cfg(test)]
mod simulation;
mod sink;
mod status;
mod transport;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use checkpoint_store::{CheckpointStore, FolderStore, MemoryStore};
use committer::{Committer, SequenceFolder};
use config::WorkerConfig;
use event_loop::EventLoop;
use invigil_core::export::sequence::{CommandFilter, SequenceFormat};
use invigil_core::input::Settings;
use invigil_core::{Spec, files};
use invigil_ingest::bus::SubscriberOptions;
pub use observer::{NoStore, ResultStore, WorkerObserver};
pub use output::FinishedRun;
use serde_json::json;
use sink::ThreadedSink;
pub use status::Status;
pub use transport::{KafkaOptions, REPLAY_TOPIC, Transport};
use worker::Worker;

use crate::feed::{LivePage, PageSpec};
use crate::{Error, Result, publish};

pub struct WorkerOptions {
    /// How the records in the messages are read.
    pub settings: Settings,
    /// The folder that the group's workers share for checkpoints. Without one, a restart reads the
    /// topic from its start.
    pub state_folder: Option<PathBuf>,
    pub checkpoint_interval: Duration,
    /// A run ends once it has been silent for this long.
    pub idle: Option<Duration>,
    /// The worker stops once its group has caught up, and nothing has come for this long.
    pub until_idle: Option<Duration>,
    /// How many runs may be open in one partition.
    pub max_runs: usize,
    pub sequences: Option<SequenceOptions>,
    pub page: Option<LivePage>,
}

/// Where and how the commands that each run sent are written.
pub struct SequenceOptions {
    pub folder: PathBuf,
    pub format: SequenceFormat,
    pub filter: CommandFilter,
}

/// Judges runs until the observer says to stop, or `until_idle` is met. Returns the last status.
pub fn subscribe(
    spec: &mut Spec,
    options: &WorkerOptions,
    mut transport: Transport,
    results: &mut dyn ResultStore,
    observer: &dyn WorkerObserver,
) -> Result<Status> {
    // Each failure is an alert.
    if let Some(rules) = &mut spec.rules {
        rules.keep_further_failures();
    }
    let config = options.worker_config(spec, &transport)?;
    let checkpoints = options.checkpoint_store(&transport, &config.spec_digest)?;
    let runtime = publish::runtime()?;
    let (wake, wakeups) = tokio::sync::mpsc::channel(1);
    let subscription = transport.join(Arc::new(move || {
        // If the channel is full, a wakeup is waiting already.
        let _ = wake.try_send(());
    }))?;

    let bus = transport.publisher();
    let committer = Committer {
        results,
        observer,
        bus,
        checkpoints: &*checkpoints,
        spec_digest: &config.spec_digest,
        results_topic: transport.results_topic(),
        sequences: options.sequences.as_ref().map(|sequences| SequenceFolder {
            path: &sequences.folder,
            format: sequences.format,
        }),
    };
    let mut worker = Worker::new(&config, subscription, bus, &*checkpoints, observer);
    let worked = std::thread::scope(|scope| {
        let mut sink = ThreadedSink::start(scope, committer, transport.dead_letter_topic());
        let event_loop = EventLoop::new(&mut worker, &mut sink, &transport, observer)
            .with_checkpoint_interval(options.checkpoint_interval)
            .until_idle(options.until_idle);
        runtime.block_on(event_loop.run(wakeups))?;
        Ok::<_, Error>(sink.status)
    });
    transport::leave_group(worker.subscription);

    let status = worked?;
    bus.flush().map_err(Error::Bus)?;
    transport.finish()?;
    Ok(status)
}

impl WorkerOptions {
    fn worker_config<'a>(&self, spec: &'a Spec, transport: &Transport) -> Result<WorkerConfig<'a>> {
        let mut extractor = None;
        if let Some(sequences) = &self.sequences {
            files::make_folder(&sequences.folder)?;
            let argument_names = self.settings.options().argument_names;
            extractor = Some(sequences.filter.extractor(argument_names)?);
        }
        let filter = self.sequences.as_ref().map(|sequences| &sequences.filter);
        let page = self.page.clone();
        Ok(WorkerConfig {
            oracles: spec.oracles(),
            extractor,
            reading: SubscriberOptions {
                options: self.settings.options_with_side_files()?,
                adjustments: self.settings.adjustments(),
            },
            spec_digest: spec.digest(&json!(["subscribe", self.settings.to_json(), filter]))?,
            topic: transport.topic().to_owned(),
            may_be_compacted: transport.may_be_compacted(),
            idle: self.idle,
            max_runs: self.max_runs,
            page: page.map(|page| (page, PageSpec::of(spec.oracles()))),
        })
    }

    fn checkpoint_store(
        &self,
        transport: &Transport,
        spec_digest: &str,
    ) -> Result<Box<dyn CheckpointStore>> {
        let (Some(folder), Some(group)) = (&self.state_folder, transport.group()) else {
            return Ok(Box::new(MemoryStore::default()));
        };
        let store = FolderStore::open(folder, group, transport.topic(), spec_digest)?;
        Ok(Box::new(store))
    }
}
