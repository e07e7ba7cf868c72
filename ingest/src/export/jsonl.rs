//! One object a record.

use std::io::{self, Write};

use super::{Lost, TIME_FIELD, each_line, plain_field};
use crate::decoder::{GAP_FIELD, NAME_FIELDS, UNORDERED, UNTIMED_FIELD};
use crate::{Batch, Catalog, Time};

/// `latest` is the time of the last record before this batch.
pub fn write_json_lines(batch: &Batch, catalog: &Catalog, latest: Time, out: &mut impl Write) -> io::Result<()> {
    let quoted = |text: &str| serde_json::Value::from(text);
    each_line(batch, catalog, latest, |line| {
        write!(out, "{{\"{TIME_FIELD}\":{}", line.time)?;
        line.event.map_or(Ok(()), |event| write!(out, ",\"{}\":{}", NAME_FIELDS[0], quoted(event)))?;
        if line.is_untimed {
            write!(out, ",\"{UNTIMED_FIELD}\":{}", if batch.is_order_open { quoted(UNORDERED) } else { true.into() })?;
        }
        match line.gap {
            Some(Lost::Until(until)) => write!(out, ",\"{GAP_FIELD}\":{{\"until\":{until}}}")?,
            Some(Lost::Unbounded { reason }) => write!(out, ",\"{GAP_FIELD}\":{{\"reason\":{}}}", quoted(reason))?,
            None => {}
        }
        for (field, value) in &line.fields {
            out.write_all(b",")?;
            serde_json::to_writer(&mut *out, &plain_field(field))?;
            write!(out, ":{}", value.to_json_lines())?;
        }
        writeln!(out, "}}")
    })
}
