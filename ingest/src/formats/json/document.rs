//! Finds the records in a JSON object that holds a whole log, as data frames and web services write
//! them.
//!
//! An object that has a time field of its own is a record, unless it is the whole file and names no
//! event: an export may say when it was made. In any other object, a table is sought at each level
//! in turn: lists side by side, `columns` beside rows, a data frame's indexed objects, and then a
//! list of records. A table counts only if it has a time.

use super::structure::{is_single, members, parts, unquoted};
use crate::model::InputError;
use crate::model::error::excerpt;
use crate::model::reserved::NAME_FIELDS;
use crate::parse::InputOptions;
use crate::parse::clock::{CellKind, Evidence, TimeField};

/// How many objects deep a table is sought, and a table's columns.
const MAX_DEPTH: usize = 4;
/// What the rows are called beside a list of `columns`.
const ROWS_KEYS: [&[u8]; 3] = [b"data", b"values", b"rows"];

/// A key without its quotes, and the text of its value.
type Member<'a> = (&'a [u8], &'a [u8]);
/// A key as it is written between its quotes, and a value for each record.
type Column<'a> = (Vec<u8>, Vec<&'a [u8]>);

/// The records in a document.
pub(super) enum Table<'a> {
    /// A list of objects.
    Records(&'a [u8]),
    /// A list of values for each key. The time comes first.
    Columns(Vec<Column<'a>>),
}

/// Returns each table with the path of keys that leads to it. There is none if the object is a
/// record itself. Returns `None` if that depends on more bytes than `following`.
pub(super) fn tables<'a>(
    object: &'a [u8],
    following: &[u8],
    at_end: bool,
    options: &InputOptions,
) -> Option<Vec<(String, Table<'a>)>> {
    let members = members(object);
    let is_stamp = |value: &[u8]| {
        parts(value)
            .next()
            .is_some_and(|key| key.starts_with(b"\"sec") || key.starts_with(b"\"n"))
    };
    let single = members.iter().filter_map(|&(key, value)| match value {
        [b'{', ..] => is_stamp(value).then_some((key, &[][..])),
        _ => is_single(value).then_some((key, value)),
    });
    let single: Vec<_> = single.collect();
    let mut found = Vec::new();
    let has_own_time = time_among(&single, options).is_some_and(|time| time.is_named);
    let names_event = single
        .iter()
        .any(|(key, _)| NAME_FIELDS.map(str::as_bytes).contains(key));
    let is_record = has_own_time && (names_event || !following.trim_ascii().is_empty());
    if options.period.is_none() && !is_record {
        search(String::new(), &members, options, 0, &mut found);
    }
    found.retain(|(_, table)| !has_own_time || table.has_several_records());
    (at_end || !has_own_time || found.is_empty()).then_some(found)
}

fn time_among(cells: &[Member], options: &InputOptions) -> Option<TimeField> {
    let (names, cells): (Vec<_>, Vec<_>) = cells
        .iter()
        .map(|&(key, value)| (String::from_utf8_lossy(key), unquoted(value)))
        .unzip();
    TimeField::find(&names, &[], &cells, options).filter(|time| time.evidence < Evidence::CapitalT)
}

/// Adds to `found` the tables in the object at `path`, whose members are `own`.
fn search<'a>(
    path: String,
    own: &[Member<'a>],
    options: &InputOptions,
    depth: usize,
    found: &mut Vec<(String, Table<'a>)>,
) {
    let columns = of_lists(own, options)
        .or_else(|| of_rows(own, options))
        .or_else(|| of_indexed_objects(own, options));
    if let Some(columns) = columns {
        found.push((path, Table::Columns(columns)));
        return;
    }
    if depth >= MAX_DEPTH {
        return;
    }
    for &(key, value) in own.iter().filter(|(key, _)| !key.starts_with(b"$")) {
        let path = format!("{path}.{}", String::from_utf8_lossy(key));
        if value.starts_with(b"{") {
            search(path, &members(value), options, depth + 1, found);
        } else if let Some(first) = parts(value).next().map(members) {
            let single: Vec<_> = first
                .iter()
                .copied()
                .filter(|(_, value)| is_single(value))
                .collect();
            match time_among(&single, options) {
                Some(_) => found.push((path, Table::Records(value))),
                None => {
                    for (index, element) in parts(value).enumerate() {
                        search(
                            format!("{path}[{index}]"),
                            &members(element),
                            options,
                            depth + 1,
                            found,
                        );
                    }
                }
            }
        }
    }
}

/// Puts the time first. A data frame's index is the time if no column is, and it holds dates.
fn with_time<'a>(
    mut columns: Vec<Column<'a>>,
    index: Vec<&'a [u8]>,
    options: &InputOptions,
) -> Option<Vec<Column<'a>>> {
    let first_cells: Vec<_> = columns
        .iter()
        .map(|(key, values)| (&key[..], values.first().copied().unwrap_or_default()))
        .collect();
    let time =
        time_among(&first_cells, options).filter(|time| is_single(first_cells[time.index].1));
    let is_date = |cell: &[u8]| match CellKind::of(cell, options.time_format.as_ref()) {
        CellKind::Number => cell.iter().take_while(|byte| byte.is_ascii_digit()).count() >= 10,
        kind => kind.is_time(),
    };
    match time {
        Some(time) => columns[..=time.index].rotate_right(1),
        None if index.first().is_some_and(|first| is_date(unquoted(first))) => {
            columns.insert(0, (b"time".to_vec(), index))
        }
        None => return None,
    }
    Some(columns)
}

/// Reads a table of the form `{"time": [0, 1], "v": [5, 6]}`.
fn of_lists<'a>(own: &[Member<'a>], options: &InputOptions) -> Option<Vec<Column<'a>>> {
    let first_cells = own
        .iter()
        .filter(|(_, value)| value.starts_with(b"["))
        .filter_map(|&(key, list)| Some((key, parts(list).next()?)));
    time_among(
        &first_cells
            .filter(|(_, cell)| is_single(cell))
            .collect::<Vec<_>>(),
        options,
    )?;
    if own.iter().any(|&(key, _)| key == b"columns")
        && own.iter().any(|(key, _)| ROWS_KEYS.contains(key))
    {
        return None;
    }
    let mut columns = Vec::new();
    add_lists(b"", own, 0, &mut columns);
    with_time(columns, Vec::new(), options)
}

/// Adds a column for each list among the members, and for those in nested objects.
fn add_lists<'a>(prefix: &[u8], own: &[Member<'a>], depth: usize, columns: &mut Vec<Column<'a>>) {
    for &(key, value) in own {
        if value.starts_with(b"[") {
            columns.push(([prefix, key].concat(), parts(value).collect()));
        } else if depth < MAX_DEPTH {
            add_lists(
                &[prefix, key, b"."].concat(),
                &members(value),
                depth + 1,
                columns,
            );
        }
    }
}

/// Reads a table of the form `{"columns": ["time", "v"], "data": [[0, 5], [1, 6]]}`.
fn of_rows<'a>(own: &[Member<'a>], options: &InputOptions) -> Option<Vec<Column<'a>>> {
    let list = |wanted: &[u8]| {
        own.iter()
            .find(|&&(key, value)| key == wanted && value.starts_with(b"["))
            .map(|&(_, list)| list)
    };
    let mut columns: Vec<Column> = parts(list(b"columns")?)
        .map(|name| (unquoted(name).to_vec(), Vec::new()))
        .collect();
    for row in parts(ROWS_KEYS.into_iter().find_map(list)?) {
        let cells: Vec<_> = parts(row).collect();
        // An empty value is not valid JSON, so a row of another width is reported as lost.
        let is_complete = cells.len() == columns.len();
        for (place, (_, values)) in columns.iter_mut().enumerate() {
            values.push(if is_complete { cells[place] } else { &[] });
        }
    }
    with_time(
        columns,
        list(b"index").into_iter().flat_map(parts).collect(),
        options,
    )
}

/// Reads a table of the form `{"time": {"0": 0, "1": 1}, "v": {"0": 5, "1": 6}}`, which pandas
/// writes by default.
fn of_indexed_objects<'a>(own: &[Member<'a>], options: &InputOptions) -> Option<Vec<Column<'a>>> {
    let index_of = |object: &'a [u8]| {
        parts(if object.starts_with(b"{") {
            object
        } else {
            &[]
        })
        .step_by(2)
    };
    let index: Vec<_> = index_of(own.first()?.1).collect();
    let is_indexed = |&(_, object): &Member<'a>| index_of(object).eq(index.iter().copied());
    let is_table = index
        .first()
        .is_some_and(|key| CellKind::of(unquoted(key), None).is_time())
        && own.iter().all(is_indexed);
    if !is_table {
        return None;
    }
    let columns = own
        .iter()
        .map(|&(key, object)| (key.to_vec(), parts(object).skip(1).step_by(2).collect()));
    with_time(columns.collect(), index, options)
}

impl Table<'_> {
    fn has_several_records(&self) -> bool {
        match self {
            Table::Records(list) => parts(list).nth(1).is_some(),
            Table::Columns(columns) => columns[0].1.len() > 1,
        }
    }

    /// Gives each record as an object, and returns a note on each column that does not fit.
    pub fn each_record(
        self,
        mut take: impl FnMut(&[u8]) -> Result<(), InputError>,
    ) -> Result<Vec<InputError>, InputError> {
        let mut columns = match self {
            Table::Records(list) => return parts(list).try_for_each(take).map(|()| Vec::new()),
            Table::Columns(columns) => columns,
        };
        let rows = columns[0].1.len();
        let mut record = Vec::new();
        let misfits = columns
            .extract_if(.., |(_, values)| values.len() != rows)
            .map(|(key, values)| {
                let message = format!(
                    "{} is left out, as its length is {} and not {rows}",
                    excerpt(&key),
                    values.len()
                );
                InputError::new(message, "give it a value for each time, or `null`")
            });
        let notes = misfits.collect();

        for row in 0..rows {
            record.clear();
            for (key, values) in &columns {
                let opening: &[u8] = if record.is_empty() { b"{\"" } else { b",\"" };
                for part in [opening, key, b"\":", values[row]] {
                    record.extend_from_slice(part);
                }
            }
            record.push(b'}');
            take(&record)?;
        }
        Ok(notes)
    }
}
