//! Signals that are no fields of a log, but say something about one.

use compact_str::CompactString;

/// The suffix, after a list's name, of the marker that says how many elements a record has in that
/// list. Rules read it as `.length`.
pub const LENGTH_MARKER: &str = "$length";
/// The suffix, after a signal's name, of the marker that says a record has something else in the
/// signal's place, such as an object or another member of a `oneof`.
pub const ABSENT_MARKER: &str = "$absent";
/// The suffix, after a signal's name, of the marker that says its NaN in a copy of a run stands for
/// a value that could not be read.
pub const UNKNOWN_MARKER: &str = "$unknown";
/// The suffix, after a topic's name, of the marker that has each message's publish time.
pub const PUBLISH_TIME_MARKER: &str = "$publish_time";
pub(super) const MARKERS: [&str; 4] = [
    LENGTH_MARKER,
    ABSENT_MARKER,
    UNKNOWN_MARKER,
    PUBLISH_TIME_MARKER,
];

/// Returns the name that rules must read for a marker to be wanted, or `None` if the name is not a
/// marker's.
pub(super) fn marker_in_rules(name: &str) -> Option<CompactString> {
    match name.rsplit_once('.')? {
        (list, LENGTH_MARKER) => Some([list, ".length"].into_iter().collect()),
        (_, ABSENT_MARKER | PUBLISH_TIME_MARKER) => Some(name.into()),
        (signal, UNKNOWN_MARKER) => Some(signal.into()),
        _ => None,
    }
}
