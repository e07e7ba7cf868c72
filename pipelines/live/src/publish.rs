//! Sends logs to a topic, each as a run.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use invigil_core::Progress;
use invigil_core::input::RunInput;
use invigil_ingest::bus::kafka::{Admin, Connection, KafkaPublisher};
use invigil_ingest::bus::{Header, MessagePacker, Publisher};
use invigil_ingest::{Batch, Catalog, InputError, Start, StopConditions};
use rayon::prelude::*;

use crate::{Error, Result};

/// How many logs are sent side by side when they are followed, or replayed at a given speed.
const MAX_PACED_RUNS: usize = 1000;
/// How long a message may wait for Kafka to come back.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(120);

/// Returns a publisher whose messages are small enough for the topic.
pub fn connect(connection: &Connection, topic: &str) -> Result<KafkaPublisher> {
    let publisher =
        KafkaPublisher::connect(connection, topic, Some(DELIVERY_TIMEOUT)).map_err(Error::Bus)?;
    let admin = Admin::connect(connection).map_err(Error::Bus)?;
    let max_message_bytes = runtime()?.block_on(admin.max_message_bytes(topic));
    Ok(publisher.within(max_message_bytes))
}

/// Returns a runtime on the calling thread, with timers.
pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .map_err(|error| invigil_core::Error::io("cannot start a timer", &error).into())
}

/// Returns 128 random bits in hex.
pub fn unique_id() -> String {
    let random = || RandomState::new().hash_one(SystemTime::now());
    format!("{:016x}{:016x}", random(), random())
}

pub struct RunSender<'a> {
    pub bus: &'a dyn Publisher,
    pub topic: &'a str,
    /// What every run's messages start from, such as the name of their source.
    pub header: Header,
    /// How many times as fast as their records' times the logs are sent. `None` is no limit.
    pub speed: Option<f64>,
    /// If this is set, the logs are sent as they are written.
    pub follow: Option<StopConditions>,
    pub progress: Progress,
}

impl RunSender<'_> {
    /// Returns each run's last header, once every message is delivered.
    pub fn send_all(self, runs: &[RunInput]) -> Result<Vec<Header>> {
        if self.follow.is_some() && runs.len() > MAX_PACED_RUNS {
            return Err(Error::invalid(format!(
                "at most {MAX_PACED_RUNS} files can be followed at once"
            )));
        }
        let mut pool = rayon::ThreadPoolBuilder::new();
        // A paced run mostly waits, so it gets a thread of its own.
        if self.speed.is_some() || self.follow.is_some() {
            pool = pool.num_threads(runs.len().min(MAX_PACED_RUNS));
        }
        let pool = pool.build().map_err(|error| {
            Error::invalid(format!("cannot start a thread for each run: {error}"))
        })?;

        let sends = runs.par_iter().with_max_len(1).map(|run| self.send(run));
        let last_headers = pool.install(|| sends.collect::<Result<_>>())?;
        self.bus.flush().map_err(Error::Bus)?;
        Ok(last_headers)
    }

    fn header_of(&self, run: &RunInput) -> Header {
        // A log that is sent again has the same id, so a worker drops what it has of it already.
        let digest = match self.follow {
            None => run.digest(),
            Some(_) => None,
        };
        let mut header = self.header.clone();
        header.id = digest.unwrap_or_else(unique_id);
        header.mapped = run
            .logs
            .iter()
            .flat_map(|(_, settings)| settings.signals.keys().cloned())
            .collect();
        header
    }

    fn send(&self, run: &RunInput) -> Result<Header> {
        let header = self.header_of(run);
        let mut packer = MessagePacker::new(self.bus, self.topic, &run.name, header, self.speed);
        let is_live = self.follow.is_some() || run.files().any(|path| !path.is_file());

        // An error of the bus stops the reading too, but must not be sent as the log's own.
        let mut bus_error = None;
        let send_batch = |batch: &Batch, catalog: &Catalog| {
            let mut sent = packer.pack(batch, catalog);
            if is_live && sent.is_ok() {
                sent = packer.flush();
            }
            sent.map_err(|error| InputError::new(bus_error.insert(error).clone(), ""))
        };
        let mut catalog = Catalog::for_a_copy();
        let read = match &self.follow {
            Some(patience) => {
                let source = run.followed(patience.clone(), Start::Fresh)?;
                run.read_followed(source, false, &mut catalog, send_batch)
            }
            None => run.read_on_this_thread(&mut catalog, &self.progress, send_batch),
        };

        if let Some(error) = bus_error {
            return Err(Error::Bus(error));
        }
        packer.finish(&catalog, read.err()).map_err(Error::Bus)
    }
}
