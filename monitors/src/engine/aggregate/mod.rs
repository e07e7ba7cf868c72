//! Turns observations into a series: the summary of those in the window that ends at each instant.

mod accumulator;
mod extreme;
mod integral;
mod moments;
pub(crate) mod observer;
mod percentile;
mod queue;

use accumulator::Accumulator;
use invigil_ingest::{Time, Value};
use observer::Observer;
use serde::{Deserialize, Serialize};

use super::fault::{Trouble, clash_at};
use super::graph::View;
use super::series::Series;
use crate::formula::{FOREVER, Summary};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Aggregator {
    observer: Observer,
    accumulator: Accumulator,
    width: Time,
}

/// Writes the output of one step.
struct Writer<'a> {
    accumulator: &'a mut Accumulator,
    out: &'a mut Series,
    from: Time,
    reach: Time,
}

impl Aggregator {
    pub fn new(summary: &Summary, observer: Observer, width: Time) -> Aggregator {
        Aggregator { observer, accumulator: Accumulator::new(summary, width), width }
    }

    pub(super) fn step(&mut self, from: Time, view: &View, out: &mut Series) -> Result<(), Trouble> {
        let (mut writer, width) = (Writer { accumulator: &mut self.accumulator, out, from, reach: from }, self.width);
        let reach = self.observer.step(from, view, |start, end, value: &Value| {
            writer.advance(start);
            let expiry = if width == FOREVER { FOREVER } else { end - 1 + width };
            writer.accumulator.add(start, expiry, value).map_err(clash_at(start))
        })?;
        writer.advance(reach);
        Ok(())
    }

    pub(super) fn waiting(&self) -> usize {
        self.observer.waiting() + self.accumulator.len()
    }
}

impl Writer<'_> {
    #[inline(always)]
    fn advance(&mut self, until: Time) {
        while self.reach < until {
            let end = self.accumulator.expire(self.reach).min(until);
            self.accumulator.write(self.from, end, self.out);
            self.reach = end;
        }
    }
}
