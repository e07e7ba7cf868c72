//! Works out which multiplexers select each signal of a message.

use super::definitions::SignalDraft;
use crate::parse::SideFile;
use crate::payload::can::signal::Selector;

/// The most multiplexers above one signal.
const MAX_DEPTH: usize = 16;
/// The most ranges of values in all the selectors of one signal.
const MAX_RANGES: usize = 256;

/// Gives each signal its selectors, or else the reason why it is not known when it is there.
pub(super) fn resolve(file: &SideFile, signals: &mut [SignalDraft]) {
    let is_top = |draft: &SignalDraft| {
        draft.is_multiplexer && draft.selected_by.is_none() && draft.extended.is_none()
    };
    let tops: Vec<usize> = (0..signals.len())
        .filter(|&index| is_top(&signals[index]))
        .collect();
    let resolved: Vec<_> = (0..signals.len())
        .map(|index| selectors(signals, index, &tops))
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

/// Follows a signal's multiplexers upwards. `tops` are those that are in every message.
fn selectors(
    signals: &[SignalDraft],
    mut index: usize,
    tops: &[usize],
) -> Result<Vec<Selector>, String> {
    let mut selectors = Vec::new();
    let mut ranges = 0;
    loop {
        let draft = &signals[index];
        let (multiplexer, values) = match (&draft.extended, draft.selected_by, tops) {
            (Some(extended), _, _) => (extended.multiplexer, &extended.values[..]),
            (None, Some(value), &[top]) => (top, &[value..=value][..]),
            (None, Some(_), []) => return Err("its message has no multiplexer".to_owned()),
            (None, Some(_), _) => return Err("its message has several multiplexers".to_owned()),
            (None, None, _) => break,
        };
        let signal = &signals[multiplexer].signal;
        ranges += values.len();
        if signal.error.is_some() || signal.is_float() {
            return Err(format!("its multiplexer `{}` cannot be used", signal.name));
        } else if selectors.len() == MAX_DEPTH {
            return Err(format!(
                "its multiplexers form a loop, or are over {MAX_DEPTH} deep"
            ));
        } else if ranges > MAX_RANGES {
            return Err(format!("over {MAX_RANGES} ranges of values select it"));
        }
        selectors.push(Selector {
            multiplexer: signal.field,
            values: values.to_vec(),
        });
        index = multiplexer;
    }
    selectors.reverse();
    Ok(selectors)
}
