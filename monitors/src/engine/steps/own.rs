//! Gives a record to the oldest instance that it matches, for a step with `expect own`.

use smallvec::SmallVec;

use super::instance::{Moment, SUBJECT};
use super::matcher::Matcher;
use super::pool::{Handle, Pool};
use crate::engine::data::error::UnlocatedError;
use crate::engine::data::term::robustness_of;
use crate::engine::input::chunk::Record;
use crate::engine::wiring::record_buffer::Frame;
use crate::values::robustness::Robustness;

/// Notes a record on the instance that takes it. Where it is unknown whether an older instance does,
/// it is unknown for the next one too.
pub(super) fn offer(
    matchers: &mut [Matcher],
    record: &Record,
    frame: &Frame,
    pool: &mut Pool,
) -> Result<(), UnlocatedError> {
    let mut listening = matchers
        .iter_mut()
        .filter(|matcher| matcher.name == record.name);
    let Some(first) = listening.next() else {
        return Ok(());
    };
    let candidates = match listening.next() {
        None => first.candidates(record, frame, pool)?,
        Some(_) => None,
    };
    let notes = match candidates {
        Some(handles) => takers(handles.into_iter(), matchers, record, frame, pool)?,
        None => takers(
            pool.iter().map(|(handle, _)| handle),
            matchers,
            record,
            frame,
            pool,
        )?,
    };
    for (handle, robustness) in notes {
        pool.note(handle, SUBJECT, robustness, Moment::of_record(record));
    }
    Ok(())
}

/// Returns the instances that may take the record, each with whether it surely does. `handles` must
/// be in order of arrival.
fn takers(
    handles: impl Iterator<Item = Handle>,
    matchers: &[Matcher],
    record: &Record,
    frame: &Frame,
    pool: &Pool,
) -> Result<SmallVec<[(Handle, Robustness); 2]>, UnlocatedError> {
    let mut takers = SmallVec::new();
    for handle in handles {
        let Some(waiting) = pool
            .get(handle)
            .filter(|own| own.surely == [Moment::NEVER; 3])
        else {
            continue;
        };
        let context = frame.context(record.time, &record.fields, &waiting.instance.captures);
        let mut matches = Robustness::FALSE;
        for matcher in matchers
            .iter()
            .filter(|matcher| matcher.name == record.name)
        {
            matches = matches.max(robustness_of(matcher.filter.as_ref(), &context)?);
        }
        if matches.is_false() {
            continue;
        }

        takers.push((
            handle,
            if takers.is_empty() {
                matches
            } else {
                Robustness::UNKNOWN
            },
        ));
        let surely_waits =
            waiting.possibly == [Moment::NEVER; 3] && waiting.instance.doubted_step.is_none();
        if matches.is_true() && surely_waits {
            break;
        }
    }
    Ok(takers)
}
