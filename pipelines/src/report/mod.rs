//! Results as text, for people and for programs.

mod details;
pub mod json;
pub mod junit;
pub mod summary;
pub mod text;

use invigil_ingest::{Time, format_duration, format_time};

/// The version of the JSON that the commands print. Fields are added without changing it.
pub const JSON_FORMAT: u32 = 1;

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `1200 records, 0 s to 11.99 s (11.99s)`.
fn extent(records: u64, span: Option<(Time, Time)>, gaps: u64) -> String {
    let span = span.map(|(start, end)| {
        format!("{} to {} ({})", format_time(start), format_time(end), format_duration(end.saturating_sub(start)))
    });
    let parts = [Some(counted(records, "record")), span, (gaps > 0).then(|| counted(gaps, "gap"))];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
