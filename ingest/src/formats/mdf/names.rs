//! Gives each channel a name that no other signal has.
//!
//! Channels that share a name each get a prefix, so that the bare name is no signal at all, and a
//! rule cannot read one of them by accident. The prefix is the first of these that tells all of them
//! apart: the group's name, the device's name, and the group's number.

use foldhash::{HashMap, HashSet};

use super::layout::{Channel, Group, Layout, Role};
use crate::model::catalog::{MAX_NAME_BYTES, name_too_long};
use crate::model::{InputError, LABEL_SUFFIX};

const PREFIXES: [fn(&Group, &Channel) -> String; 3] = [
    |group, _| group.name.clone(),
    |_, channel| channel.device.to_string(),
    |group, _| format!("group{}", group.number),
];

/// A channel's place in the layout.
#[derive(Clone, Copy)]
struct Place {
    group: usize,
    channel: usize,
}

pub(super) fn make_unique(layout: &mut Layout) -> Result<(), InputError> {
    let mut groups: Vec<&mut Group> = layout.groups_mut().collect();
    let mut namesakes: HashMap<&str, Vec<Place>> = HashMap::default();
    for (group, owner) in groups.iter().enumerate() {
        for (channel, Channel { name, role, .. }) in owner.channels.iter().enumerate() {
            if name.len() > MAX_NAME_BYTES {
                return Err(name_too_long());
            }
            if *role != Role::TimeMaster {
                namesakes
                    .entry(name)
                    .or_default()
                    .push(Place { group, channel });
            }
        }
    }
    let repeated: Vec<Vec<Place>> = (namesakes.into_iter())
        .filter_map(|(name, places)| (places.len() > 1 || name.is_empty()).then_some(places))
        .collect();
    for places in repeated {
        for (place, prefix) in places.iter().zip(prefixes(&groups, &places)) {
            let name = &mut groups[place.group].channels[place.channel].name;
            *name = if name.is_empty() {
                prefix
            } else {
                format!("{prefix}.{name}")
            };
        }
    }

    // What is still the same, as within one group, is numbered.
    let mut taken: HashSet<String> = HashSet::default();
    let mut repeats: HashMap<String, usize> = HashMap::default();
    let channels = groups.into_iter().flat_map(|group| &mut group.channels);
    for channel in channels.filter(|channel| channel.role != Role::TimeMaster) {
        let name = channel.name.clone();
        let has_labels = channel.has_labels();
        let label = |name: &str| has_labels.then(|| format!("{name}{LABEL_SUFFIX}"));
        while taken.contains(&channel.name)
            || label(&channel.name).is_some_and(|label| taken.contains(&label))
        {
            let number = repeats.entry(name.clone()).or_insert(1);
            *number += 1;
            channel.name = format!("{name}#{number}");
        }
        taken.extend(label(&channel.name));
        taken.insert(channel.name.clone());
    }
    Ok(())
}

/// Returns a prefix for each of the channels that share a name.
fn prefixes(groups: &[&mut Group], places: &[Place]) -> Vec<String> {
    /// A longer name of a group or of a device is a remark.
    const MAX_PREFIX_BYTES: usize = 100;
    let mut prefixes = Vec::new();
    for prefix_of in PREFIXES {
        prefixes.clear();
        let mut seen = HashSet::default();
        let mut are_distinct = true;
        for place in places {
            let group = &groups[place.group];
            let mut prefix = prefix_of(group, &group.channels[place.channel]);
            if prefix.len() > MAX_PREFIX_BYTES {
                prefix = String::new();
            }
            are_distinct &= !prefix.is_empty() && seen.insert(prefix.clone());
            prefixes.push(prefix);
        }
        if are_distinct {
            break;
        }
    }
    prefixes
}
