//! The tables that describe a bag. Each version of its schema has added some:
//!
//! 1. `topics` and `messages`.
//! 2. The topics' quality of service.
//! 3. `schema`, which names the release of ROS, and `metadata`.
//! 4. `message_definitions`.
//!
//! What a file has is found by looking, since the first two state no version.

use std::sync::Arc;

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Row};

use super::database::unreadable;
use crate::model::{Catalog, InputError};
use crate::payload::channels::{Channel, Channels, Releases, Schema, says_latched};

/// Returns true if the database stores such a table. A view or a virtual table has no root page.
fn has_table(connection: &Connection, name: &str) -> Result<bool, InputError> {
    let query = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 AND name = ?";
    let exists = connection
        .prepare(query)
        .and_then(|mut query| query.exists([name]));
    exists.map_err(unreadable)
}

fn has_column(connection: &Connection, table: &str, column: &str) -> Result<bool, InputError> {
    let query = "SELECT 1 FROM pragma_table_info(?) WHERE name = ?";
    let exists = connection
        .prepare(query)
        .and_then(|mut query| query.exists([table, column]));
    exists.map_err(unreadable)
}

/// Returns a column's bytes, which are none if it is null.
fn bytes<'a>(row: &'a Row, column: usize) -> Result<&'a [u8], InputError> {
    let value = row.get_ref(column).map_err(unreadable)?;
    let bytes = value
        .as_bytes_or_null()
        .map_err(|error| unreadable(error.into()))?;
    Ok(bytes.unwrap_or_default())
}

fn text(row: &Row, column: usize) -> Result<String, InputError> {
    Ok(String::from_utf8_lossy(bytes(row, column)?).into_owned())
}

fn for_each_row(
    connection: &Connection,
    query: &str,
    mut take: impl FnMut(&Row) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let mut statement = connection.prepare(query).map_err(unreadable)?;
    let mut rows = statement.query([]).map_err(unreadable)?;
    while let Some(row) = rows.next().map_err(unreadable)? {
        take(row)?;
    }
    Ok(())
}

/// Refuses a database that is no bag.
pub(super) fn require_bag(connection: &Connection) -> Result<(), InputError> {
    let needed = [
        ("topics", ["name", "type", "serialization_format"]),
        ("messages", ["topic_id", "timestamp", "data"]),
    ];
    let no_bag = |lack: String| {
        InputError::new(
            format!("this is an SQLite database, but no ROS 2 bag, as it has no {lack}"),
            "export its table as CSV",
        )
    };
    for (table, columns) in needed {
        if !has_table(connection, table)? {
            return Err(no_bag(format!("table `{table}`")));
        }
        for column in columns {
            if !has_column(connection, table, column)? {
                return Err(no_bag(format!("column `{table}.{column}`")));
            }
        }
    }
    Ok(())
}

/// Returns the releases of ROS that may have recorded the bag.
pub(super) fn releases(connection: &Connection) -> Result<Releases, InputError> {
    if !has_table(connection, "schema")? {
        return Ok(Releases::up_to("humble"));
    }
    let name: Option<String> = connection
        .query_row("SELECT CAST(ros_distro AS TEXT) FROM schema", [], |row| {
            row.get(0)
        })
        .optional()
        .map_err(unreadable)?
        .flatten();
    Ok(Releases::named(&name.unwrap_or_default()))
}

/// Returns true if the bag has only the metadata that a recorder writes when it starts. Since Iron,
/// it adds a second row when it ends.
pub(super) fn has_only_first_metadata(connection: &Connection) -> Result<bool, InputError> {
    if !has_table(connection, "metadata")? {
        return Ok(false);
    }
    let mut is_empty_bag = Vec::new();
    for_each_row(connection, "SELECT metadata FROM metadata LIMIT 2", |row| {
        is_empty_bag.push(text(row, 0)?.lines().any(|line| line == "message_count: 0"));
        Ok(())
    })?;
    Ok(is_empty_bag == [true])
}

/// Returns the definitions that the bag stores, by the names of their types.
fn read_schemas(
    connection: &Connection,
    channels: &mut Channels,
) -> Result<HashMap<String, Arc<Schema>>, InputError> {
    let mut schemas = HashMap::default();
    if !has_table(connection, "message_definitions")? {
        return Ok(schemas);
    }
    let query = "SELECT topic_type, encoding, encoded_message_definition FROM message_definitions";
    for_each_row(connection, query, |row| {
        let schema = Schema {
            name: text(row, 0)?,
            encoding: text(row, 1)?,
            data: bytes(row, 2)?.to_vec(),
        };
        let size = schema.name.len() + schema.encoding.len() + schema.data.len();
        channels.count_definition(size + size_of::<Schema>())?;
        schemas
            .entry(schema.name.clone())
            .or_insert(Arc::new(schema));
        Ok(())
    })?;
    Ok(schemas)
}

/// Adds a channel for each topic.
pub(super) fn read_topics(
    connection: &Connection,
    channels: &mut Channels,
    catalog: &mut Catalog,
) -> Result<(), InputError> {
    let schemas = read_schemas(connection, channels)?;
    let quality = if has_column(connection, "topics", "offered_qos_profiles")? {
        "offered_qos_profiles"
    } else {
        "NULL"
    };
    let query = format!("SELECT id, name, type, serialization_format, {quality} FROM topics");
    for_each_row(connection, &query, |row| {
        let id: i64 = row.get(0).map_err(unreadable)?;
        let type_name = text(row, 2)?;
        let size = bytes(row, 1)?.len() + type_name.len() + bytes(row, 3)?.len();
        let schema = schemas.get(&type_name).cloned().unwrap_or_else(|| {
            Arc::new(Schema {
                name: type_name,
                encoding: String::new(),
                data: Vec::new(),
            })
        });
        let channel = Channel {
            topic: bytes(row, 1)?.to_vec(),
            encoding: text(row, 3)?,
            schema: Some(schema),
            is_latched: says_latched(bytes(row, 4)?),
        };
        if channels.add_channel(id.cast_unsigned(), channel, size, catalog)? {
            Ok(())
        } else {
            let message = format!("two topics have the id {id}");
            Err(InputError::new(message, "restore the file"))
        }
    })
}
