//! Recent values of the signals, so that a verdict reached later can say what they were.

use std::collections::VecDeque;

use invigil_ingest::{SignalId, Time, Value};
use serde::{Deserialize, Serialize};

use crate::engine::data::backlog::Backlog;
use crate::engine::data::series::Series;
use crate::engine::data::trace::Piecewise;
use crate::engine::input::chunk::Chunk;
use crate::engine::input::sources::{LOST, Source};
use crate::engine::input::ties::Tie;
use crate::engine::wiring::View;
use crate::engine::wiring::record_buffer::Inputs;
use crate::model::formula::FormulaId;

/// The most changes of one signal that are kept for the sake of a report.
const MAX_CHANGES: usize = 1 << 17;
/// The same for a signal whose values are lists.
const MAX_LIST_CHANGES: usize = 1 << 10;

/// The values of some signals at one instant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub time: Time,
    /// Each signal's value, which is `None` before its first sample. A signal is left out if its
    /// value is no longer kept.
    pub values: Vec<(SignalId, Option<Value>)>,
    /// The values of the formulas that [`Shown`] records, as far as they are kept.
    pub recorded: Vec<(FormulaId, Value)>,
    pub in_gap: bool,
    /// The ties that these signals have at this instant.
    pub ties: Vec<Tie>,
}

/// The recent part of each source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct History {
    sources: Vec<Backlog<Series>>,
    ties: VecDeque<Tie>,
}

/// What a check's findings show.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shown {
    /// The sources of its signals.
    pub sources: Vec<usize>,
    /// The parts of its named values that cannot be worked out from the signals' present values.
    pub formulas: Vec<FormulaId>,
    /// The recent values of those parts.
    pub recorded: Inputs,
}

impl Shown {
    /// Takes in the latest chunk. Nothing before `needed` will be read any more.
    pub fn receive(&mut self, view: &View, needed: Time) {
        for kept in &mut self.recorded.series {
            trim(kept, needed);
        }
        self.recorded.receive(view);
    }

    pub fn read(&self, history: &History, time: Time, chunk: &Chunk) -> Reading {
        let recorded = self.formulas.iter().zip(&self.recorded.series);
        let recorded = recorded
            .filter(|(_, kept)| (kept.from..kept.reach).contains(&time))
            .map(|(&id, kept)| (id, kept.held.at(time).into_owned()));
        Reading {
            recorded: recorded.collect(),
            ..history.read(&self.sources, time, chunk)
        }
    }
}

/// Drops what comes before `needed`, and the oldest changes if there are too many.
fn trim(kept: &mut Backlog<Series>, needed: Time) {
    let has_lists = matches!(&kept.held, Series::Mixed(own) if matches!(own.values.last(), Some(Value::List(_))));
    let room = if has_lists {
        MAX_LIST_CHANGES
    } else {
        MAX_CHANGES
    };
    let oldest = kept
        .held
        .len()
        .checked_sub(room)
        .map_or(0, |index| kept.held.ends()[index]);
    kept.forget_before(needed.max(oldest).min(kept.reach));
}

impl History {
    pub fn push(&mut self, chunk: &Chunk) {
        self.sources
            .resize_with(chunk.first_samples.sources.len(), Backlog::default);
        let sources = chunk.sources.iter().zip(&chunk.first_samples.sources);
        for (kept, (next, (source, _))) in self.sources.iter_mut().zip(sources) {
            if matches!(source, Source::Lost | Source::Values(..)) {
                kept.push(next);
            }
        }
        let mut ties = chunk.ties.to_vec();
        ties.sort_by_key(|tie| tie.time);
        self.ties.extend(ties);
    }

    /// Returns a snapshot. `signals` has indexes of sources.
    fn read(&self, signals: &[usize], time: Time, chunk: &Chunk) -> Reading {
        let value = |source: usize| {
            let kept = &self.sources[source];
            (kept.from <= time).then(|| kept.held.at(time).into_owned())
        };
        let values = signals.iter().filter_map(|&place| {
            let (source, first_sample) = chunk.first_samples.sources[place];
            let signal = source.signal()?;
            let value = value(place)?;
            let has_begun = first_sample.is_some_and(|first| first <= time);
            Some((signal, has_begun.then_some(value)))
        });
        let values: Vec<_> = values.collect();
        let ties = self
            .ties
            .range(self.ties.partition_point(|tie| tie.time < time)..)
            .take_while(|tie| tie.time == time);
        let ties = ties
            .filter(|tie| values.iter().any(|(signal, _)| *signal == tie.signal))
            .cloned()
            .collect();
        Reading {
            time,
            values,
            recorded: Vec::new(),
            in_gap: value(LOST) == Some(Value::Number(1.0)),
            ties,
        }
    }

    /// Drops what is no longer needed. Each reader gives the signals that it reads, and the
    /// earliest instant that it may still ask about.
    pub fn trim<'a>(&mut self, now: Time, readers: impl Iterator<Item = (&'a [usize], Time)>) {
        let mut needed = vec![now; self.sources.len()];
        for (signals, from) in readers {
            for source in signals.iter().copied().chain([LOST]) {
                needed[source] = needed[source].min(from);
            }
        }

        let stale_ties = self.ties.partition_point(|tie| tie.time < needed[LOST]);
        self.ties
            .drain(..stale_ties.max(self.ties.len().saturating_sub(MAX_CHANGES)));
        for (kept, needed) in self.sources.iter_mut().zip(needed) {
            trim(kept, needed);
        }
    }
}
