//! Compares a run with a gold standard, as its records come.
//!
//! ```text
//!                       ┌─ events, by stream ─ aligner ─ edits ─ classifier ─┐
//! batch ─ projection ───┤                                                    ├─ deviation_log
//!                       └─ samples, by signal ─ signal, against its tube ────┘
//! ```
//!
//! `aligner` pairs a stream's events with the gold's, with the help of `edit_distance`, and
//! `classifier` turns its edits into deviations. `deviation_log` tells the expected ones from the
//! others. At the run's end, `doubts` finds what could not be compared, and `conclusion` gives the
//! verdict.

mod aligner;
mod classifier;
mod conclusion;
mod deviation;
mod deviation_log;
mod doubts;
mod edit_distance;
mod signal;

use aligner::Aligner;
use classifier::AlignmentContext;
pub use conclusion::Comparison;
pub use deviation::{Deviation, Difference, Excursion, Place};
use deviation_log::DeviationLog;
use indexmap::{IndexMap, IndexSet};
use invigil_ingest::{Batch, Catalog, Time};
use invigil_monitors::Conversions;
use serde::{Deserialize, Serialize};
use signal::{SignalContext, SignalDiff, signal_deviation};

use crate::gold::projection::{Projection, StreamName};
use crate::gold::standard::{Gold, Stream};
use crate::quality::cadence::Track;

/// The id under which a comparison stands among the checks.
pub const GOLD_CHECK: &str = "gold";

/// The comparison of one run. It is plain data, and can be saved between any two batches. Every
/// call must be given the same gold standard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diff {
    projection: Projection,
    streams: IndexMap<StreamName, Aligner, foldhash::fast::RandomState>,
    /// A comparator for each of the gold's tubes, in their order.
    signal_diffs: Vec<SignalDiff>,
    /// The run's signals that the gold lacks.
    added_signals: IndexSet<String>,
    log: DeviationLog,
    /// How many of the run's events have been compared.
    events: u64,
    has_untimed_events: bool,
    /// Whether the run's untimed records may be out of order.
    is_order_open: bool,
    /// For each name after `only`, whether the run has had such an event.
    has_wanted_event: Vec<bool>,
    /// The conversions into the gold's units.
    conversions: Conversions,
    /// The revision of the catalog's units from which those were made.
    metadata_revision: Option<u64>,
}

impl Diff {
    pub fn new(gold: &Gold) -> Diff {
        let shows_absences = !gold.is_of_format_1() && !gold.abstraction.assumes_complete_log;
        Diff {
            projection: Projection::new(shows_absences),
            streams: IndexMap::default(),
            signal_diffs: vec![SignalDiff::default(); gold.tubes.len()],
            added_signals: IndexSet::new(),
            log: DeviationLog::default(),
            events: 0,
            has_untimed_events: false,
            is_order_open: false,
            has_wanted_event: vec![false; gold.abstraction.only.len()],
            conversions: Conversions::default(),
            metadata_revision: None,
        }
    }

    /// Compares the run's next batch. The catalog must want everything.
    pub fn feed(&mut self, gold: &Gold, batch: &Batch, catalog: &Catalog) {
        let revision = Some(catalog.metadata_revision());
        if self.metadata_revision != revision {
            self.metadata_revision = revision;
            self.conversions = gold.conversions(catalog);
        }
        let batch = &*self.conversions.apply(batch);
        let projected = self.projection.look(&gold.abstraction, batch, catalog);
        for &(start, end) in &projected.gaps {
            self.log.add_gap(start, end);
        }
        let Some(origin) = self.projection.sure_origin() else {
            return;
        };

        self.events += projected.events.len() as u64;
        self.is_order_open |= batch.is_order_open;
        for (stream, event) in projected.events {
            self.has_untimed_events |= event.is_untimed;
            for (has_come, pattern) in self.has_wanted_event.iter_mut().zip(&gold.abstraction.only)
            {
                if !*has_come && pattern.is_event {
                    *has_come = pattern.fit(&event.name);
                }
            }
            if self.log.gave_up_at.is_none() {
                self.in_stream(gold, stream.name, |aligner, context| {
                    aligner.push(event, context)
                });
            }
        }

        let tracks = self.sort_by_tube(gold, projected.signals);
        for (index, (name, tube)) in gold.tubes.iter().enumerate() {
            let context = &mut SignalContext {
                gold,
                name,
                tube,
                origin,
                log: &mut self.log,
            };
            let comparator = &mut self.signal_diffs[index];
            comparator.follow(
                &tracks[index],
                &projected.gaps,
                self.projection.length,
                context,
            );
            comparator.cadence.add(&tracks[index], catalog.max_gap());
        }
    }

    /// Returns the samples for each of the gold's tubes, and reports any signal that has no tube.
    fn sort_by_tube(&mut self, gold: &Gold, signals: Vec<Track>) -> Vec<Track> {
        let mut tracks = vec![Track::default(); self.signal_diffs.len()];
        for track in signals {
            match gold.tubes.get_index_of(&track.name) {
                Some(index) if tracks[index].samples.times.is_empty() => tracks[index] = track,
                Some(index) => tracks[index].samples.extend(track.samples.iter()),
                None if self.added_signals.contains(&track.name) => {}
                None => {
                    let first_time = track.samples.times[0];
                    self.deviate(gold, &track.name, first_time, Difference::SignalAdded);
                    self.added_signals.insert(track.name);
                }
            }
        }
        tracks
    }

    /// Takes the unexpected deviations that have become certain since the last call. A missing or
    /// an extra event may later turn out to be a reordered one, and a signal's deviation may last
    /// longer.
    pub fn take_news(&mut self) -> Vec<Deviation> {
        std::mem::take(&mut self.log.news)
    }

    /// Calls `work` with a stream's aligner, which it makes if the stream is new.
    #[inline]
    fn in_stream(
        &mut self,
        gold: &Gold,
        name: StreamName,
        work: impl FnOnce(&mut Aligner, &mut AlignmentContext),
    ) {
        static ABSENT: Stream = Stream {
            events: Vec::new(),
            keys: Vec::new(),
        };
        let mut context = AlignmentContext {
            gold,
            name: &name,
            stream: gold.runs[0].streams.get(&name).unwrap_or(&ABSENT),
            origin: self.projection.origin.unwrap_or(0),
            log: &mut self.log,
        };
        let index = match self.streams.get_index_of(&name) {
            Some(index) => index,
            None => self.streams.insert_full(name.clone(), Aligner::default()).0,
        };
        work(&mut self.streams[index], &mut context);
    }

    /// Records that only one of the runs has a signal. `time` counts from the origin.
    fn deviate(&mut self, gold: &Gold, signal: &str, time: Time, difference: Difference) {
        let origin = self.projection.origin.unwrap_or(0);
        let expectations = &gold.abstraction.expectations;
        let deviation = signal_deviation(gold, signal, origin, time, difference);
        let pending = self.log.projected(deviation, true, expectations);
        self.log.settle(pending, origin, expectations);
    }
}
