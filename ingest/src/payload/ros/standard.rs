//! The standard message types of ROS 2, which a bag from Humble or earlier does not define.
//!
//! Each line of `standard.types` is a type, as in `package/Name: float64 x, Other[] others`. A type
//! that has changed has a line for each version, with the releases after its name, as in
//! `package/Name foxy..humble: …`.

use std::ops::RangeInclusive;

const TYPES: &str = include_str!("standard.types");

const RELEASE_NAMES: [&str; 9] = [
    "dashing", "eloquent", "foxy", "galactic", "humble", "iron", "jazzy", "kilted", "lyrical",
];

/// A release of ROS 2, as an index into [`RELEASE_NAMES`].
pub(super) type Release = usize;

/// The releases of ROS 2 that may have recorded a log.
#[derive(Clone)]
pub(crate) struct Releases(pub(super) RangeInclusive<Release>);

fn release_named(name: &str) -> Option<Release> {
    RELEASE_NAMES.iter().position(|known| *known == name)
}

impl Releases {
    pub const ANY: Releases = Releases(0..=RELEASE_NAMES.len() - 1);

    /// Returns the release with this name, or any if none has it.
    #[cfg(feature = "sqlite")]
    pub fn named(name: &str) -> Releases {
        release_named(name).map_or(Releases::ANY, |release| Releases(release..=release))
    }

    /// Returns the releases up to the one with this name.
    #[cfg(feature = "sqlite")]
    pub fn up_to(name: &str) -> Releases {
        release_named(name).map_or(Releases::ANY, |release| Releases(0..=release))
    }
}

/// Returns the `.msg` text of the type with this full name, as that release has it.
pub(super) fn definition(name: &str, release: Release) -> Option<String> {
    TYPES.lines().find_map(|line| {
        let (releases, fields) = line.strip_prefix(name)?.split_once(':')?;
        if !releases.is_empty() {
            let (first, last) = releases.strip_prefix(' ')?.split_once("..")?;
            if !(release_named(first)?..=release_named(last)?).contains(&release) {
                return None;
            }
        }
        Some(fields.replace(',', "\n"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::InputOptions;
    use crate::payload::ros::library::Library;
    use crate::payload::ros::schema::WireFormat;

    #[test]
    fn every_type_is_whole_in_every_release() {
        let mut library = Library::new(&InputOptions::default());
        for release in 0..RELEASE_NAMES.len() {
            library.releases = Releases(release..=release);
            for name in TYPES
                .lines()
                .filter_map(|line| line.split([' ', ':']).next())
            {
                let problem = library.readers(name, WireFormat::Cdr).err();
                assert_eq!(problem, None, "{name}");
            }
        }
    }
}
