//! Judges an `on` check. The trigger starts instances, and each step is a stage that passes them on or ends them.

pub(crate) mod instance;
pub(crate) mod matcher;
mod pairing;
pub(crate) mod pool;
pub(crate) mod slices;
pub(crate) mod stage;
pub(crate) mod tally;
pub(crate) mod trigger;

use pairing::pair_off;
use serde::{Deserialize, Serialize};
use stage::Stage;
use tally::Tally;
use trigger::Trigger;

use super::fault::Fault;
use super::graph::View;
use super::inbox::{Frame, Inbox};
use crate::formula::FOREVER;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StepsMonitor {
    pub inbox: Inbox,
    pub trigger: Trigger,
    pub stages: Vec<Stage>,
    pub tally: Tally,
}

impl StepsMonitor {
    pub fn step(&mut self, view: &View) -> Result<(), Fault> {
        let mut cap = FOREVER;
        for stage in &mut self.stages {
            cap = cap.min(stage.receive(view)?);
        }
        let in_trigger = Fault::in_formula(self.trigger.formula);
        self.inbox.release(view, cap, |frame| {
            self.tally.begin(frame.until, view.feed);
            let unpaired = pair_off(&self.trigger, &mut self.stages, frame, &mut self.tally);
            let frame = &Frame { records: if unpaired.is_some() { &[] } else { frame.records }, ..*frame };
            let fired = self.trigger.fire(frame, &mut self.tally).map_err(&in_trigger)?;
            let mut arrivals = unpaired.unwrap_or(fired);
            for stage in &mut self.stages {
                arrivals = stage.run(frame, view.feed, arrivals, &mut self.tally)?;
            }
            Ok(())
        })?;
        self.inbox.check_size(view.feed.limits).map_err(in_trigger)
    }
}
