//! The field names that have a meaning of their own, for both readers and writers of logs.

/// The name of the time field in every exported log.
pub(crate) const TIME_FIELD: &str = "time_ns";
/// The fields that may name a record's event, in order of preference.
pub(crate) const NAME_FIELDS: [&str; 2] = ["event", "topic"];
/// The field that marks a gap.
pub(crate) const GAP_FIELD: &str = "$gap";
/// The field that holds a [`super::description::Description`] of the log.
pub const LOG_FIELD: &str = "$log";
/// The field that marks a record whose time is not its own.
pub(crate) const UNTIMED_FIELD: &str = "$untimed";
/// The value of [`UNTIMED_FIELD`] in a record that may even be out of order.
pub(crate) const UNORDERED: &str = "unordered";
/// A prefix that takes away any special meaning that a field's name has.
pub(crate) const PLAIN_PREFIX: &str = "$.";
/// A prefix that marks a signal's whole name, even in a record that has an event name.
pub(crate) const WHOLE_NAME_PREFIX: &str = "$/";
/// The suffix, after a signal's name, of the signal that has the label of each of its values. The
/// label of a value that has none is empty.
pub const LABEL_SUFFIX: &str = ".label";

/// Returns the field that a key or a column stands for, and whether that is a signal's whole name.
pub(crate) fn field_of_key(key: &str) -> (&str, bool) {
    match key.strip_prefix(WHOLE_NAME_PREFIX) {
        Some(whole_name) => (whole_name, true),
        None => (key.strip_prefix(PLAIN_PREFIX).unwrap_or(key), false),
    }
}
