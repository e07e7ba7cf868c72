//! Names a group's signals to the catalog, and learns which of them are wanted.

use super::layout::{Channel, Group, Role};
use crate::model::{Catalog, Description, DoubtScope, InputError, LABEL_SUFFIX, SignalId};

/// A channel whose value or label is wanted.
pub(super) struct Wanted<'a> {
    pub channel: &'a Channel,
    pub value: Option<SignalId>,
    pub label: Option<SignalId>,
}

/// Returns the channels that are wanted and can be read. The other wanted ones get a doubt in
/// `notes`. `untimed` is why the group has no times, if it has none.
pub(super) fn announce<'a>(
    group: &'a Group,
    untimed: Option<&InputError>,
    catalog: &mut Catalog,
    notes: &mut Vec<InputError>,
) -> Result<Vec<Wanted<'a>>, InputError> {
    let mut readable = Vec::new();
    for channel in &group.channels {
        if channel.role == Role::TimeMaster {
            continue;
        }
        let name = &channel.name;
        let mut wanted = Wanted {
            channel,
            value: catalog.see_field(None, name)?,
            label: None,
        };
        if channel.has_labels() {
            wanted.label = catalog.see_field(None, &format!("{name}{LABEL_SUFFIX}"))?;
        }
        let (reason, remedy) = match (untimed, &channel.refusal) {
            (Some(error), _) => (error.message.clone(), error.remedy.as_str()),
            (None, Some(reason)) => (format!("it {reason}"), ""),
            (None, None) => {
                if wanted.signals().next().is_some() {
                    wanted.describe(catalog);
                    readable.push(wanted);
                }
                continue;
            }
        };
        // A rule may want a part of it, such as an element that an array would have had.
        if group.count != Some(0) && (wanted.value.is_some() || catalog.wants_within(name)) {
            let label = wanted.label.map(|label| catalog.signal_name(label));
            notes.extend([name.as_str()].into_iter().chain(label).map(|name| {
                InputError::new(format!("`{name}` is not read, as {reason}"), remedy)
                    .concerning(DoubtScope::Values(name.to_owned()))
            }));
        }
    }
    Ok(readable)
}

impl Wanted<'_> {
    pub fn signals(&self) -> impl Iterator<Item = SignalId> {
        self.value.into_iter().chain(self.label)
    }

    /// Gives the catalog the value's unit and the label's levels.
    fn describe(&self, catalog: &mut Catalog) {
        let Channel {
            unit, conversion, ..
        } = self.channel;
        if let Some(value) = self.value.filter(|_| &**unit != "-") {
            catalog.state_unit(value, unit);
        }
        if let Some(label) = self.label
            && let Some(levels) = conversion.as_ref().and_then(|rule| rule.levels())
        {
            catalog.describe(Description {
                levels: [(catalog.signal_name(label).to_owned(), levels)].into(),
                ..Description::default()
            });
        }
    }
}
