//! The rules files that are built into the program, and named as in `pack:px4`.

use std::path::{Path, PathBuf};

use invigil_ingest::SourceFile;
use itertools::Itertools;

use crate::error::{Error, Result};

const PREFIX: &str = "pack:";

pub const ARDUPILOT: Pack = Pack {
    name: "ardupilot",
    text: include_str!("ardupilot.rules"),
};
pub const CAN: Pack = Pack {
    name: "can",
    text: include_str!("can.rules"),
};
pub const PX4: Pack = Pack {
    name: "px4",
    text: include_str!("px4.rules"),
};
pub const ROS2: Pack = Pack {
    name: "ros2",
    text: include_str!("ros2.rules"),
};
pub const ALL: [Pack; 4] = [ARDUPILOT, CAN, PX4, ROS2];

/// A built-in rules file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pack {
    pub name: &'static str,
    pub text: &'static str,
}

impl Pack {
    /// Returns the pack with this name, which may have the prefix.
    pub fn named(name: &str) -> Result<Pack> {
        let name = name.strip_prefix(PREFIX).unwrap_or(name);
        ALL.into_iter()
            .find(|pack| pack.name == name)
            .ok_or_else(|| {
                let names = ALL.iter().map(|pack| pack.name).join(", ");
                Error::invalid(format!("there is no pack `{name}`; the packs are {names}"))
            })
    }

    /// Returns its first comment line, which says what it is for.
    pub fn summary(self) -> &'static str {
        let comment = self.text.lines().find_map(|line| line.strip_prefix('#'));
        comment.unwrap_or_default().trim()
    }

    pub fn file(self) -> SourceFile {
        SourceFile {
            name: format!("{PREFIX}{}", self.name),
            text: self.text.to_owned(),
        }
    }
}

/// Returns the rules that the file at `from` names, which are a pack or a path from its folder.
pub fn named_in(from: &Path, rules: impl AsRef<Path>) -> PathBuf {
    if is_pack(&rules) {
        rules.as_ref().to_owned()
    } else {
        from.with_file_name("").join(rules)
    }
}

/// Returns true if this names a pack and not a file, so that it lies in no folder.
pub fn is_pack(path: impl AsRef<Path>) -> bool {
    let name = path.as_ref().to_str();
    name.is_some_and(|name| name.starts_with(PREFIX))
}
