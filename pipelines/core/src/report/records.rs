//! The records that a failure is about, in few words.

use indexmap::IndexMap;
use invigil_ingest::{TimeUnit, Value, and_more, format_time, parse_decimal_time};
use invigil_monitors::quote_name;
use invigil_oracle::internal::CheckResult;
use invigil_oracle::internal::evidence::{DECODED_ELEMENTS, Location, MatchedRecord};
use itertools::Itertools;
use serde_json::{Map, json};

const SHOWN_FIELDS: usize = 12;
const JSON_FIELDS: usize = 200;
const SHOWN_CHARACTERS: usize = 200;

fn records_of(result: &CheckResult, failure: usize) -> impl Iterator<Item = &MatchedRecord> {
    let records = result.records.iter();
    records.filter(move |record| record.failure == failure)
}

/// Returns a failure's lines: its own with the place of its samples, and one for each event.
pub fn lines(result: &CheckResult, failure: usize, mut own_line: String) -> Vec<String> {
    let (events, samples): (Vec<_>, Vec<_>) =
        records_of(result, failure).partition(|record| record.event.is_some());
    let mut places = samples
        .iter()
        .filter_map(|record| place(record))
        .unique()
        .collect_vec();
    if let Some(first) = samples.first().filter(|_| !places.is_empty()) {
        places.extend(and_more(first.candidates, samples.len()));
        own_line += &format!(" [{}]", places.join("; "));
    }

    let mut lines = vec![own_line];
    for record in events {
        let mut line = format!("  @{}", quote_name(record.event.as_deref().unwrap_or("")));
        let mut remarks = Vec::from_iter(place(record));
        if record.fields.is_empty() && remarks.is_empty() {
            continue;
        }
        if !record.fields.is_empty() {
            line += &format!("({})", fields(&record.fields));
        }
        if record.candidates > 1 {
            remarks.push(format!("one of {} at that time", record.candidates));
        }
        if !remarks.is_empty() {
            line += &format!(" [{}]", remarks.join(", "));
        }
        lines.push(line);
    }
    lines
}

/// Returns a text such as `line 7, time 1500`. It has the time only if reports write it otherwise.
fn place(record: &MatchedRecord) -> Option<String> {
    let Location {
        input,
        line,
        written_time,
    } = record.location.as_ref()?;
    let is_as_shown = if format_time(record.time).ends_with(" s") {
        parse_decimal_time(written_time.as_bytes(), TimeUnit::Seconds) == Some(record.time)
    } else {
        *written_time == format_time(record.time)
    };
    let parts = [
        input.clone(),
        line.map(|line| format!("line {line}")),
        (!is_as_shown && !written_time.is_empty()).then(|| format!("time {written_time}")),
    ];
    Some(parts.into_iter().flatten().join(", ")).filter(|text| !text.is_empty())
}

/// Lists the first fields. An array of values is one field, and an array of objects has its first
/// object shown.
fn fields(all: &[(String, Value)]) -> String {
    let mut folded: IndexMap<&str, Vec<&Value>> = IndexMap::new();
    let mut arrays = Vec::new();
    let mut hidden = 0;
    for (name, value) in all {
        let element = name
            .strip_suffix(']')
            .and_then(|name| name.rsplit_once('['));
        let name = element.map_or(name.as_str(), |(array, _)| array);
        if name.split('[').skip(1).any(|rest| !rest.starts_with("0]")) {
            hidden += 1;
            continue;
        }
        folded.entry(name).or_default().push(value);
        arrays.extend(element.map(|_| name));
    }

    let field = |(name, values): (&&str, &Vec<&Value>)| {
        let first = values.iter().take(DECODED_ELEMENTS - 1);
        let mut text = first.map(|value| shortened(value)).join(", ");
        if arrays.contains(name) {
            let more = if values.len() < DECODED_ELEMENTS {
                ""
            } else {
                ", …"
            };
            text = format!("[{text}{more}]");
        }
        format!("{} = {text}", quote_name(name))
    };
    let mut shown = folded.iter().take(SHOWN_FIELDS).map(field).collect_vec();
    if hidden > 0 || folded.len() > SHOWN_FIELDS {
        shown.push("…".to_owned());
    }
    shown.join(", ")
}

/// Cuts a long text short.
fn shortened(value: &Value) -> Value {
    match value {
        Value::Text(text) if let Some((end, _)) = text.char_indices().nth(SHOWN_CHARACTERS) => {
            Value::Text([&text[..end], "…"].concat().into())
        }
        other => other.clone(),
    }
}

pub(super) fn json(result: &CheckResult, failure: usize) -> serde_json::Value {
    let to_json = |record: &MatchedRecord| {
        let fields = record.fields.iter().take(JSON_FIELDS);
        let fields: Map<_, _> = fields
            .map(|(name, value)| (name.clone(), shortened(value).to_json()))
            .collect();
        let location = record.location.as_ref();
        json!({
            "time_ns": record.time,
            "event": record.event,
            "fields": fields,
            "input": location.and_then(|location| location.input.as_ref()),
            "line": location.and_then(|location| location.line),
            "written_time": location.map(|location| &location.written_time),
            "candidates": record.candidates,
        })
    };
    records_of(result, failure).map(to_json).collect()
}
