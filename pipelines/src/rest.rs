//! Spaces out work whose cost follows the size of the state, so that it takes a bounded share of the time.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Default)]
pub struct Rest(Option<Instant>);

impl Rest {
    pub fn is_over(self, now: Instant) -> bool {
        self.0.is_none_or(|until| until <= now)
    }

    /// After work that began then, for `times` as long as it took, and no less than `least`.
    pub fn after(began: Instant, times: u32, least: Duration) -> Rest {
        let now = Instant::now();
        Rest(Some(now + ((now - began) * times).max(least)))
    }
}
