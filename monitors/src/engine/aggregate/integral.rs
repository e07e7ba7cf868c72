//! The area under a held value, over a sliding window. Between changes at either end of the window it is a straight line.

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use super::queue::Queue;
use crate::formula::FOREVER;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Integral {
    width: Time,
    /// The present height, and when it began.
    newest: (f64, Time),
    /// The areas of the steps that lie wholly in the window, each with its height and end.
    whole: Queue<(f64, Time), f64>,
    /// The height and the end of the step in which the window starts, unless that is the newest.
    oldest: Option<(f64, Time)>,
}

impl Integral {
    pub fn new(width: Time) -> Integral {
        Integral { width, newest: (0.0, 0), whole: Queue::default(), oldest: Some((0.0, 0)) }
    }

    #[inline(always)]
    pub fn add(&mut self, time: Time, height: f64) {
        let (previous, since) = self.newest;
        if height != previous {
            self.newest = (height, time);
            match self.oldest {
                Some(_) => self.whole.push((self.width != FOREVER).then_some((previous, time)), previous * (time - since) as f64),
                None => self.oldest = Some((previous, time)),
            }
        }
    }

    #[inline(always)]
    pub fn expire(&mut self, now: Time) -> Time {
        loop {
            match self.oldest.map_or(FOREVER, |(_, end)| end.saturating_add(self.width)) {
                expiry if expiry > now => return expiry,
                _ => self.oldest = self.whole.pop(),
            }
        }
    }

    #[inline(always)]
    pub fn intercept(&self) -> f64 {
        let (height, since) = self.newest;
        match self.oldest {
            Some((oldest, end)) => self.whole.total() + oldest * end.saturating_add(self.width) as f64 - height * since as f64,
            None => height * self.width as f64,
        }
    }

    #[inline(always)]
    pub fn slope(&self) -> f64 {
        self.oldest.map_or(0.0, |(oldest, _)| self.newest.0 - oldest)
    }

    pub fn len(&self) -> usize {
        self.whole.len()
    }
}
