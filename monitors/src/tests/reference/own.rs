//! The reference for `expect own`: which records the older instances leave for the next one.

use std::collections::BTreeMap;

use super::steps::{Instance, Moment, comes_before};
use super::truth::Truth;
use crate::tests::ast::{Condition, Run};

/// The indices of the records that an instance may have taken in one step, each with whether one
/// surely has.
#[derive(Clone, Default)]
pub struct Claims(BTreeMap<i64, bool>);

impl Claims {
    /// Returns whether the next instance gets a record, given whether it matches it.
    pub fn leave(&self, index: i64, matches: Option<bool>) -> Option<bool> {
        let is_free = self
            .0
            .get(&index)
            .map_or(Some(true), |is_sure| is_sure.then_some(false));
        Truth::plain(matches).and(Truth::plain(is_free)).holds
    }

    /// Returns the claims as an instance sees them, which takes nothing after one of `ends`.
    pub fn until(&self, run: &Run, ends: [Option<Moment>; 2]) -> Claims {
        let mut claims = self.clone();
        for (record, index) in run.records.iter().zip(0..) {
            let here = Moment {
                time: record.time,
                record: Some(index),
            };
            if ends.iter().any(|&end| comes_before(end, Some(here))) {
                claims.0.insert(index, true);
            }
        }
        claims
    }

    /// Adds what an instance may take, given when each part of its step surely and possibly came.
    pub fn add(
        &mut self,
        instance: &Instance,
        subject: &Condition,
        deadline: Option<i64>,
        surely: [Option<Moment>; 3],
        possibly: [Option<Moment>; 3],
    ) {
        let Instance {
            reading, position, ..
        } = instance;
        let instants = position.time..=deadline.unwrap_or(i64::MAX);
        for (record, index) in reading.run.records.iter().zip(0..) {
            let here = Moment {
                time: record.time,
                record: Some(index),
            };
            // A record that is lost at this very instant is as much in doubt for the next instance.
            let lost_here = Moment {
                record: Some(-1),
                ..here
            };
            let is_over = |parts: [Option<Moment>; 3]| {
                parts
                    .into_iter()
                    .any(|part| part != Some(lost_here) && comes_before(part, Some(here)))
            };
            if !instants.contains(&record.time) || here.record <= position.record || is_over(surely)
            {
                continue;
            }
            let matches = reading.matches(subject, record);
            if matches != Some(false) {
                *self.0.entry(index).or_default() |=
                    matches.is_some() && !is_over(possibly) && !instance.is_doubtful;
            }
        }
    }
}
