//! Picks out what an aggregate sums up.

use std::sync::Arc;

use invigil_ingest::{EventId, Time, Value};
use serde::{Deserialize, Serialize};

use crate::engine::backlog::Backlog;
use crate::engine::fault::{Trouble, clash_at};
use crate::engine::graph::{Operand, View, Wire};
use crate::engine::inbox::{Frame, Inbox};
use crate::engine::series::Series;
use crate::engine::term::Term;
use crate::engine::trace::{Levels, Piecewise};
use crate::formula::FOREVER;
use crate::level::Level;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Observer {
    Throughout(Operand),
    /// With no operand, the value is the clock.
    Instants {
        moments: (Wire, Backlog<Levels>),
        value: Option<(Operand, Backlog<Series>)>,
    },
    Records {
        alternatives: Arc<[Alternative]>,
        inbox: Inbox,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Alternative {
    pub name: EventId,
    pub filter: Option<Term>,
    pub value: Term,
}

impl Observer {
    /// Hands over each observation with its start and end, and returns how far they reach.
    /// One that may or may not have happened has an unknown value.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        from: Time,
        view: &View,
        mut observe: impl FnMut(Time, Time, &Value) -> Result<(), Trouble>,
    ) -> Result<Time, Trouble> {
        match self {
            Observer::Throughout(operand) => {
                let (series, mut start) = (view.series(*operand), from);
                for (index, &end) in series.ends().iter().enumerate() {
                    observe(std::mem::replace(&mut start, end), end, &series.get(index))?;
                }
                Ok(start)
            }
            Observer::Instants { moments: (wire, levels), value } => {
                let (mut scratch, next) = (<(Levels, Series)>::default(), view.levels(*wire));
                let reach = value.as_ref().map_or(FOREVER, |(operand, held)| held.reach_with(view.series(*operand)));
                let until = levels.reach_with(next).min(reach);
                let values = value.as_mut().map(|(operand, held)| held.release(view.series(*operand), until, &mut scratch.1));
                at_instants((*wire, levels.release(next, until, &mut scratch.0)), values, from, observe).map(|()| until)
            }
            Observer::Records { alternatives, inbox } => {
                let until =
                    inbox.release(view, FOREVER, |frame| in_records(alternatives, frame, observe).map(|()| frame.until))?;
                inbox.check_size(view.feed.limits).map(|()| until)
            }
        }
    }

    pub(super) fn waiting(&self) -> usize {
        match self {
            Observer::Instants { moments, value } => moments.1.waiting() + value.as_ref().map_or(0, |(_, held)| held.waiting()),
            _ => 0,
        }
    }
}

#[inline(always)]
fn at_instants(
    (wire, levels): (Wire, &Levels),
    values: Option<&Series>,
    from: Time,
    mut observe: impl FnMut(Time, Time, &Value) -> Result<(), Trouble>,
) -> Result<(), Trouble> {
    let (mut start, mut index, ends) = (from, 0, values.map_or(&[FOREVER][..], Series::ends));
    for (end, &level) in levels.iter() {
        let level = wire.read(level);
        if level.is_unknown() {
            observe(start, start + 1, &Value::UNKNOWN)?;
        }
        for time in start..if level.is_true() { end } else { start } {
            while ends[index] <= time {
                index += 1;
            }
            match values {
                Some(values) => observe(time, time + 1, &values.get(index))?,
                None => observe(time, time + 1, &Value::from_integer(time.into()))?,
            }
        }
        start = end;
    }
    Ok(())
}

fn in_records(
    alternatives: &[Alternative],
    frame: &Frame,
    mut observe: impl FnMut(Time, Time, &Value) -> Result<(), Trouble>,
) -> Result<(), Trouble> {
    let (mut records, mut start) = (frame.records.iter().peekable(), frame.from);
    while start < frame.until {
        let (is_lost, end) = frame.loss_at(start);
        let mut doubted = is_lost.then_some(start);
        while let Some(record) = records.next_if(|record| record.time < end) {
            let (time, context) = (record.time, frame.context(record.time, &record.fields, &[]));
            for alternative in alternatives.iter().filter(|alternative| alternative.name == record.name) {
                let filter = alternative.filter.as_ref();
                let value = match filter.map_or(Ok(Level::TRUE), |filter| filter.truth(&context)).map_err(clash_at(time))? {
                    Level::FALSE => continue,
                    Level::TRUE => alternative.value.value(&context).map_err(clash_at(time))?,
                    _ => std::borrow::Cow::Owned(Value::UNKNOWN),
                };
                // A lost record may have come just before this one, or just after it.
                doubted.take().map_or(Ok(()), |time| observe(time, time + 1, &Value::UNKNOWN))?;
                observe(time, time + 1, &value)?;
                doubted = is_lost.then_some(time);
                break;
            }
        }
        doubted.map_or(Ok(()), |time| observe(time, time + 1, &Value::UNKNOWN))?;
        start = end;
    }
    Ok(())
}
