//! Chooses the time of each message.
//!
//! A message has a *log time*, at which the recorder got it, and in MCAP a *publish time*. It may
//! also have a *stamp*, which is the field that `--time-field` names. Not every topic has that
//! field. A message without it keeps its log time if the stamps are on the recorder's clock.
//! Otherwise it takes the latest stamp before it, and a note says that its topic's times are rough.

use std::collections::BTreeSet;

use crate::model::time::SECOND;
use crate::model::{Batch, Catalog, DoubtScope, EventId, InputError, Time, TimeUnit};
use crate::order::{NO_TIME, TimeOrigin};
use crate::parse::InputOptions;
use crate::payload::field_tree::StampField;

/// Stamps further than this from the log time come from another clock, such as a simulation's.
const MAX_CLOCK_DIFFERENCE: Time = 60 * SECOND;
/// Messages that come before the first stamp are put at the start. That is near enough if they come
/// within this time.
const MAX_WAIT_FOR_STAMP: Time = 2 * SECOND;

/// Which of a message's times is its record's.
enum TimeSource {
    LogTime,
    PublishTime,
    Stamp(StampField),
}

/// The clock that the stamps are on.
#[derive(Clone, Copy, PartialEq)]
enum StampClock {
    /// Some topic's stamps agree with the log time. That is the file's own clock, whatever other
    /// topics have.
    Log,
    Other,
}

/// The times that one message has.
#[derive(Clone, Copy)]
pub(super) struct MessageTimes {
    pub logged: Time,
    pub published: Option<Time>,
    pub stamp: Option<Time>,
}

/// Chooses messages' times, and learns which clock their stamps are on.
pub(super) struct TimeChooser {
    source: TimeSource,
    /// The stamps' clock, once a message has had a stamp.
    stamp_clock: Option<StampClock>,
    unstamped_messages: u64,
    /// The topics with a message that had no stamp and could not keep its log time.
    rough_topics: BTreeSet<EventId>,
    /// The log time of the first such message.
    first_rough_time: Option<Time>,
}

impl TimeChooser {
    pub fn new(options: &InputOptions) -> TimeChooser {
        let source = match options.time_field.as_deref() {
            None | Some("log_time") => TimeSource::LogTime,
            Some("publish_time") => TimeSource::PublishTime,
            Some(name) => TimeSource::Stamp(StampField {
                name: name.to_owned(),
                unit: options.time_unit.unwrap_or(TimeUnit::Seconds),
            }),
        };
        TimeChooser {
            source,
            stamp_clock: None,
            unstamped_messages: 0,
            rough_topics: BTreeSet::new(),
            first_rough_time: None,
        }
    }

    /// Returns who wrote the times that are chosen.
    pub fn timestamp_source(&self) -> TimeOrigin {
        if self.uses_log_time() {
            TimeOrigin::Recorder
        } else {
            TimeOrigin::Publishers
        }
    }

    #[inline]
    pub fn uses_log_time(&self) -> bool {
        matches!(self.source, TimeSource::LogTime)
    }

    pub fn uses_publish_time(&self) -> bool {
        matches!(self.source, TimeSource::PublishTime)
    }

    pub fn stamp_field(&self) -> Option<&StampField> {
        match &self.source {
            TimeSource::Stamp(field) => Some(field),
            _ => None,
        }
    }

    /// Returns the time of a message of `topic`, or `NO_TIME` if it is to take the latest so far.
    #[inline]
    pub fn choose(&mut self, topic: EventId, times: MessageTimes) -> Time {
        let is_on_log_clock = self.stamp_clock == Some(StampClock::Log);
        match (&self.source, times.stamp) {
            (TimeSource::LogTime, _) => times.logged,
            (TimeSource::PublishTime, _) => times.published.unwrap_or(times.logged),
            (TimeSource::Stamp(_), Some(stamp)) => {
                if stamp > 0 && !is_on_log_clock {
                    self.learn_clock(stamp, times.logged);
                }
                stamp
            }
            (TimeSource::Stamp(_), None) => {
                self.unstamped_messages += 1;
                if is_on_log_clock {
                    return times.logged;
                }
                // On another clock, the best that is known is how far the stamps have got.
                self.rough_topics.insert(topic);
                self.first_rough_time.get_or_insert(times.logged);
                NO_TIME
            }
        }
    }

    fn learn_clock(&mut self, stamp: Time, logged: Time) {
        if (stamp - logged).abs() > MAX_CLOCK_DIFFERENCE {
            self.stamp_clock = Some(StampClock::Other);
            return;
        }
        self.stamp_clock = Some(StampClock::Log);
        if let Some(first) = self.first_rough_time
            && logged - first <= MAX_WAIT_FOR_STAMP
        {
            self.rough_topics.clear();
        }
    }

    /// Adds notes on the messages that had no stamp. It is an error if none had one.
    pub fn finish(&self, catalog: &Catalog, batch: &mut Batch) -> Result<(), InputError> {
        let Some(StampField { name: field, .. }) = self.stamp_field() else {
            return Ok(());
        };
        let count = self.unstamped_messages;
        if count == 0 {
            return Ok(());
        }

        let placed = match self.stamp_clock {
            None => {
                return Err(InputError::new(
                    format!("no message has a time in `{field}`"),
                    "check --time-field",
                ));
            }
            Some(StampClock::Log) => "keep their log time",
            Some(StampClock::Other) => {
                "take the latest stamp before them, as the log time is on another clock"
            }
        };
        batch.notes.push(InputError::new(
            format!("messages without `{field}`, of which there are {count}, {placed}"),
            "",
        ));
        for &topic in &self.rough_topics {
            let topic = catalog.event_name(topic);
            let note = InputError::new(
                format!("`{topic}` has no `{field}`, so its times are rough"),
                "leave out --time-field",
            );
            batch
                .notes
                .push(note.concerning(DoubtScope::Times(topic.to_owned())));
        }
        Ok(())
    }
}
