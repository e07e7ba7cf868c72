//! Works out which multiplexers select each signal of a message.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::definitions::SignalDraft;
use crate::parse::SideFile;
use crate::payload::can::signal::Selector;

/// The most multiplexers above one signal.
const MAX_DEPTH: usize = 16;

/// Gives each signal its selectors, or else the reason why it is not known when it is there.
pub(super) fn resolve(file: &SideFile, signals: &mut [SignalDraft]) {
    let is_top = |draft: &SignalDraft| {
        draft.is_multiplexer && draft.selected_by.is_none() && draft.extended.is_none()
    };
    let tops: Vec<usize> = (0..signals.len())
        .filter(|&index| is_top(&signals[index]))
        .collect();
    let links: Vec<_> = signals.iter().map(|draft| link(draft, &tops)).collect();
    let resolved: Vec<_> = (0..signals.len())
        .map(|index| selectors(signals, &links, index))
        .collect();
    for (draft, selectors) in signals.iter_mut().zip(resolved) {
        match selectors {
            Ok(selectors) => draft.signal.selectors = selectors,
            Err(reason) => draft.signal.refuse(file.error_at(
                draft.line,
                &format!("`{}` is multiplexed, but {reason}", draft.signal.name),
                "mark one signal of the message with `M`, or name the multiplexer in `SG_MUL_VAL_`",
            )),
        }
    }
}

/// A signal's own multiplexer, by its index, and the values of that which select the signal.
struct Link {
    multiplexer: usize,
    values: Arc<[RangeInclusive<u64>]>,
}

/// Returns `None` for a signal that is not multiplexed. `tops` are the multiplexers that are not.
fn link(draft: &SignalDraft, tops: &[usize]) -> Result<Option<Link>, &'static str> {
    match (&draft.extended, draft.selected_by, tops) {
        (Some(extended), _, _) => Ok(Some(Link {
            multiplexer: extended.multiplexer,
            values: extended.values[..].into(),
        })),
        (None, Some(value), &[multiplexer]) => Ok(Some(Link {
            multiplexer,
            values: Arc::new([value..=value]),
        })),
        (None, Some(_), []) => Err("its message has no multiplexer"),
        (None, Some(_), _) => Err("its message has several multiplexers"),
        (None, None, _) => Ok(None),
    }
}

/// Follows a signal's multiplexers upwards.
fn selectors(
    signals: &[SignalDraft],
    links: &[Result<Option<Link>, &str>],
    mut index: usize,
) -> Result<Vec<Selector>, String> {
    let mut selectors = Vec::new();
    while let Some(link) = links[index].as_ref().map_err(ToString::to_string)? {
        let signal = &signals[link.multiplexer].signal;
        if signal.error.is_some() || signal.is_float() {
            return Err(format!("its multiplexer `{}` cannot be used", signal.name));
        }
        if selectors.len() == MAX_DEPTH {
            return Err(format!(
                "its multiplexers form a loop, or are over {MAX_DEPTH} deep"
            ));
        }
        selectors.push(Selector {
            multiplexer: signal.field,
            values: Arc::clone(&link.values),
        });
        index = link.multiplexer;
    }
    selectors.reverse();
    Ok(selectors)
}
