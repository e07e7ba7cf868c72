//! Writes JSON Lines, with one object for each record.

use std::io::{self, Write};

use super::lines::{Line, Lines, LossReport};
use super::number::write_number;
use crate::model::reserved::{
    GAP_FIELD, LOG_FIELD, NAME_FIELDS, TIME_FIELD, UNORDERED, UNTIMED_FIELD,
};
use crate::model::{Batch, Catalog, Description, Time, Value};

/// Writes a batch. `latest` is the time of the last record before this batch. The description goes
/// with the first line, or on one of its own.
pub fn write_json_lines(
    batch: &Batch,
    catalog: &Catalog,
    latest: Time,
    description: &Description,
    text: &mut Vec<u8>,
) -> io::Result<()> {
    let mut member =
        (!description.is_empty()).then(|| format!("\"{LOG_FIELD}\":{}", description.to_json()));
    let lines = Lines::new(batch, catalog);
    let labels = labels(&lines);
    lines.each(latest, |line| {
        write_members(line, &labels, batch.is_order_open, text)?;
        if let Some(member) = member.take() {
            write!(text, ",{member}")?;
        }
        text.extend(b"}\n");
        Ok(())
    })?;
    if let Some(member) = member {
        writeln!(text, "{{{member}}}")?;
    }
    Ok(())
}

/// Hands `take` each record's time and line, and leaves out the losses.
pub(crate) fn each_json_record(
    batch: &Batch,
    catalog: &Catalog,
    mut take: impl FnMut(Time, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut text = Vec::new();
    let lines = Lines::new(batch, catalog);
    let labels = labels(&lines);
    lines.each(0, |line| {
        if matches!(line.gap, Some(LossReport::Unbounded { .. })) {
            return Ok(());
        }
        text.clear();
        write_members(line, &labels, batch.is_order_open, &mut text)?;
        text.extend(b"}\n");
        take(line.time, &text)
    })
}

/// Returns the text that comes before a value of each key.
fn labels(lines: &Lines) -> Vec<String> {
    let names = lines
        .keys
        .iter()
        .map(|key| serde_json::Value::from(key.name()));
    names.map(|name| format!(",{name}:")).collect()
}

/// Writes a record's object, except for the closing brace.
fn write_members(
    line: &Line,
    labels: &[String],
    is_order_open: bool,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let quoted = |text: &str| serde_json::Value::from(text);
    let mut digits = itoa::Buffer::new();
    for part in ["{\"", TIME_FIELD, "\":", digits.format(line.time)] {
        out.write_all(part.as_bytes())?;
    }
    if let Some(event) = line.event {
        for part in [",\"", NAME_FIELDS[0], "\":"] {
            out.extend(part.as_bytes());
        }
        serde_json::to_writer(&mut *out, event)?;
    }
    if line.is_untimed {
        write!(
            out,
            ",\"{UNTIMED_FIELD}\":{}",
            if is_order_open {
                quoted(UNORDERED)
            } else {
                true.into()
            }
        )?;
    }
    match line.gap {
        Some(LossReport::Until(until)) => write!(out, ",\"{GAP_FIELD}\":{{\"until\":{until}}}")?,
        Some(LossReport::Unbounded { reason }) => {
            write!(out, ",\"{GAP_FIELD}\":{{\"reason\":{}}}", quoted(reason))?
        }
        None => {}
    }

    for (key, value) in line.cells() {
        out.extend(labels[key].as_bytes());
        match value {
            Value::Number(number) if number.is_finite() => write_number(number, out),
            Value::Text(text) => serde_json::to_writer(&mut *out, text.as_str())?,
            value => write!(out, "{}", value.to_json_lines())?,
        }
    }
    Ok(())
}
