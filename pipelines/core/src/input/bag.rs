//! Finds the files of a bag that is a folder: a ROS 2 bag, or the parts of a split ROS 1 bag.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use invigil_ingest::{InputError, has_log_name, without_compression};
use itertools::Itertools;
use serde::Deserialize;

const METADATA_FILE: &str = "metadata.yaml";
const ROS2_EXTENSIONS: [&str; 2] = [".mcap", ".db3"];
const ROS1_EXTENSION: &str = ".bag";
/// What ROS 1 adds to the name of the file that it is writing.
const ROS1_OPEN_SUFFIX: &str = ".active";
/// The shape of the time that ROS 1 puts in a file's name, with 0 for any digit.
const ROS1_TIME_SHAPE: &str = "0000-00-00-00-00-00";

#[derive(Deserialize)]
#[serde(expecting = "a mapping")]
struct Metadata {
    rosbag2_bagfile_information: Information,
}

#[derive(Deserialize)]
#[serde(expecting = "a mapping")]
struct Information {
    relative_file_paths: Vec<PathBuf>,
    message_count: Option<u64>,
}

/// Returns a bag's files in order, or `None` if the folder is no bag. A file that is missing is
/// listed too, so that reading it gives an error.
pub fn parts(folder: &Path) -> Result<Option<Vec<PathBuf>>, InputError> {
    match fs::read_to_string(folder.join(METADATA_FILE)) {
        Ok(text) if text.contains("rosbag2_bagfile_information") => {
            listed_parts(folder, &text).map(Some)
        }
        // A recorder that crashed leaves no metadata, only files numbered after the folder.
        _ => numbered_parts(folder),
    }
}

/// Returns how many messages the bag's metadata says that it has.
pub fn message_count(folder: &Path) -> Option<u64> {
    let text = fs::read_to_string(folder.join(METADATA_FILE)).ok()?;
    let metadata: Metadata = serde_yaml_ng::from_str(&text).ok()?;
    metadata.rosbag2_bagfile_information.message_count
}

fn listed_parts(folder: &Path, metadata: &str) -> Result<Vec<PathBuf>, InputError> {
    let metadata: Metadata = serde_yaml_ng::from_str(metadata).map_err(|error| {
        let message = format!("its {METADATA_FILE} cannot be read: {error}");
        InputError::new(message, "run `ros2 bag reindex`")
    })?;
    let bag = metadata.rosbag2_bagfile_information;
    let names = bag
        .relative_file_paths
        .iter()
        .filter_map(|path| path.file_name());
    Ok(names.map(|name| folder.join(name)).collect())
}

/// What a file's name says of its place in a recording.
struct Part {
    number: u16,
    extension: &'static str,
}

fn numbered_parts(folder: &Path) -> Result<Option<Vec<PathBuf>>, InputError> {
    let absolute = std::path::absolute(folder).unwrap_or_default();
    let folder_prefix = format!("{}_", absolute.file_name().unwrap_or_default().display());
    let entries = fs::read_dir(folder)
        .map_err(|error| InputError::new(format!("cannot open it: {error}"), ""))?;
    let mut names: Vec<_> = entries
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    // A crash while a part is compressed leaves both files. The whole one then comes first.
    names.sort_unstable();
    let prefix = prefix_of_timed_parts(folder, &names).unwrap_or(&folder_prefix);

    let mut found = BTreeMap::new();
    let mut first_extension = None;
    for name in &names {
        let Some(part) = parse_part(name, prefix) else {
            continue;
        };
        let known = *found.entry(part.number).or_insert(name);
        if without_compression(known) != without_compression(name) {
            // Two parts with one number are from two recordings.
            return Ok(None);
        }
        if part.number == 0 {
            first_extension = Some(part.extension);
        }
    }
    let Some(extension) = first_extension else {
        return Ok(None);
    };

    let last = found.keys().copied().max().unwrap_or(0);
    let part = |number| match found.get(&number) {
        Some(name) => folder.join(name),
        None => folder.join(format!("{prefix}{number}{extension}")),
    };
    Ok(Some((0..=last).map(part).collect()))
}

/// Returns what comes before the time in the names of a split ROS 1 bag, if the folder holds that
/// bag and no other log or folder. Such names come from `rosbag record --split`.
fn prefix_of_timed_parts<'a>(folder: &Path, names: &'a [String]) -> Option<&'a str> {
    let mut prefixes = Vec::new();
    for name in names {
        match ros1_stem(name) {
            Some(stem) => prefixes.push(split_timed(stem)?.0),
            None if has_log_name(Path::new(name)) || folder.join(name).is_dir() => return None,
            None => {}
        }
    }
    prefixes.into_iter().all_equal_value().ok()
}

/// Reads the name of a file in a bag's folder, whose parts' names have this prefix.
fn parse_part(name: &str, prefix: &str) -> Option<Part> {
    if let Some(stem) = ros1_stem(name) {
        let number = match split_timed(stem) {
            Some((own_prefix, number)) => (own_prefix == prefix).then_some(number)?,
            None => stem.strip_prefix(prefix)?.parse().ok()?,
        };
        return Some(Part {
            number,
            extension: ROS1_EXTENSION,
        });
    }
    ROS2_EXTENSIONS.into_iter().find_map(|extension| {
        let number = ros2_number(without_compression(name).strip_suffix(extension)?, prefix)?;
        Some(Part { number, extension })
    })
}

fn ros1_stem(name: &str) -> Option<&str> {
    let name = without_compression(name);
    let closed_name = name.strip_suffix(ROS1_OPEN_SUFFIX).unwrap_or(name);
    closed_name.strip_suffix(ROS1_EXTENSION)
}

/// Returns what comes before the time in a stem that ends as `TIME_NUMBER`, and the number.
fn split_timed(stem: &str) -> Option<(&str, u16)> {
    let (start, number) = stem.rsplit_once('_')?;
    let (prefix, time) = start.split_at_checked(start.len().checked_sub(ROS1_TIME_SHAPE.len())?)?;
    let shape = time.replace(|symbol: char| symbol.is_ascii_digit(), "0");
    (shape == ROS1_TIME_SHAPE).then_some((prefix, number.parse().ok()?))
}

/// Reads `BAG_NUMBER`, or `NUMBER_BAG_TIME` as later releases of ROS 2 write it.
fn ros2_number(stem: &str, prefix: &str) -> Option<u16> {
    if let Some(number) = stem.strip_prefix(prefix) {
        return number.parse().ok();
    }
    let (number, rest) = stem.split_once('_')?;
    if !rest.starts_with(prefix) {
        return None;
    }
    number.parse().ok()
}
