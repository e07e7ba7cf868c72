//! When the samples of one of a run's signals have come.

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use crate::cadence::Cadence;

/// The first two are stored as an `Option<Time>` is, which some checkpoints have in this place.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) enum Arrivals {
    #[default]
    Awaited,
    Begun(Time),
    /// The first, and the cadence of those that were counted.
    Counted(Time, Cadence),
}

impl Arrivals {
    pub fn add(&mut self, times: impl Iterator<Item = Time>) {
        let mut times = times.peekable();
        let Some(&next) = times.peek() else { return };
        let mut cadence = self.cadence().unwrap_or_default();
        cadence.add(times);
        *self = Arrivals::Counted(self.first().unwrap_or(next), cadence);
    }

    pub fn first(&self) -> Option<Time> {
        match *self {
            Arrivals::Awaited => None,
            Arrivals::Begun(first) | Arrivals::Counted(first, _) => Some(first),
        }
    }

    pub fn cadence(&self) -> Option<Cadence> {
        if let Arrivals::Counted(_, cadence) = *self { Some(cadence) } else { None }
    }
}
