//! ROS 2 bags in SQLite, in which each message is a row with its topic, its time and its bytes.
//!
//! `database` opens the file, `tables` reads the topics and their types, and `order` chooses the
//! order of the rows. This file reads them, a few thousand at a time, and `payload::channels` turns
//! them into the run's records.

mod database;
mod order;
mod tables;

use database::Database;
use order::{RowOrder, Survey};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use crate::formats::{ProgressCallback, SeekableFile};
use crate::model::{Batch, Catalog, InputError, Source};
use crate::order::LATENESS;
use crate::parse::InputOptions;
use crate::payload::channels::{Channels, Message, not_closed};

/// One query ends after this many rows, or once it has read this many bytes of messages.
const BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;
/// No row takes less of the file, with its place in a page.
const MIN_ROW_BYTES: u64 = 6;
/// After this many damaged places, the rest of the file is left out.
const MAX_DAMAGED_PLACES: usize = 100;

/// Why a query ended.
enum Stop {
    BatchIsFull,
    NoMoreRows,
    Damage,
}

/// How far the messages have been read. A row's *position* is its id, or its rank in time.
struct Cursor {
    order: RowOrder,
    /// The least position that has not been read.
    next: i64,
    rows_read: u64,
    bytes_read: u64,
    /// How many positions were last skipped to get past damage, or 0 if a row has come since.
    skipped: i64,
    damaged_places: usize,
}

struct Db3Source {
    name: String,
    database: Database,
    channels: Channels,
    cursor: Cursor,
    /// How many messages the index has, or `None` if it is damaged.
    indexed_count: Option<u64>,
    has_read_topics: bool,
    on_progress: Option<ProgressCallback>,
    /// How many of the file's bytes have been reported as read.
    reported_bytes: u64,
}

pub(super) fn open(
    input: SeekableFile,
    options: &InputOptions,
) -> Result<Box<dyn Source>, InputError> {
    let mut database = Database::open(&input)?;
    let connection = &database.connection;
    tables::require_bag(connection)?;
    let channels = Channels::of_bag(options, tables::releases(connection)?)?;

    let max_rows = (database.size + database.wal_size) / MIN_ROW_BYTES;
    let lateness = options.max_lateness.unwrap_or(LATENESS);
    let Survey {
        order,
        message_count,
    } = order::survey(connection, lateness, max_rows);
    if message_count != Some(0) && tables::has_only_first_metadata(connection)? {
        database.unfinished.get_or_insert_with(not_closed);
    }
    Ok(Box::new(Db3Source {
        name: input.name,
        database,
        channels,
        cursor: Cursor {
            order,
            next: i64::MIN,
            rows_read: 0,
            bytes_read: 0,
            skipped: 0,
            damaged_places: 0,
        },
        indexed_count: message_count,
        has_read_topics: false,
        on_progress: input.on_progress,
        reported_bytes: 0,
    }))
}

/// Returns the query for the messages from a position on. It leaves out the bytes of those that
/// are not wanted, so SQLite does not read the pages of their large ones.
fn messages_query(order: RowOrder, channels: &Channels) -> String {
    let unread = channels.unread_channels();
    let unread: Vec<_> = unread.map(|id| id.cast_signed().to_string()).collect();
    let unread = unread.join(",");
    let (position, tables) = match order {
        RowOrder::AsWritten => ("messages.rowid", "messages"),
        RowOrder::ByTime => (
            "by_time.rowid",
            "temp.by_time LEFT JOIN messages ON messages.rowid = by_time.message",
        ),
    };
    format!(
        "SELECT {position}, topic_id, timestamp, octet_length(data), \
         CASE WHEN topic_id IN ({unread}) THEN NULL ELSE data END \
         FROM {tables} WHERE {position} >= ? ORDER BY {position}"
    )
}

/// Returns the message in a row of [`messages_query`], or `None` if the row is damaged.
#[inline]
fn parse_message<'a>(row: &'a Row) -> Option<Message<'a>> {
    let number = |column: usize| row.get_ref(column).ok()?.as_i64().ok();
    Some(Message {
        channel: number(1)?.cast_unsigned(),
        logged: number(2)?.try_into().ok()?,
        published: None,
        size: number(3)?.try_into().ok()?,
        payload: match row.get_ref(4).ok()? {
            ValueRef::Blob(bytes) | ValueRef::Text(bytes) => bytes,
            _ => &[],
        },
    })
}

impl Cursor {
    /// Adds the next rows to the channels.
    fn read_rows(
        &mut self,
        connection: &Connection,
        channels: &mut Channels,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Stop, InputError> {
        let query = messages_query(self.order, channels);
        let mut statement = connection.prepare(&query).map_err(database::unreadable)?;
        let mut rows = statement.query([self.next]).map_err(database::unreadable)?;
        let mut payload_bytes = 0;
        for _ in 0..BATCH_ROWS {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Ok(None) => return Ok(Stop::NoMoreRows),
                Err(_) => return Ok(Stop::Damage),
            };
            // Positions rise, unless a page is damaged.
            let Some(position) = row
                .get(0)
                .ok()
                .filter(|&position: &i64| position >= self.next)
            else {
                return Ok(Stop::Damage);
            };
            self.rows_read += 1;
            self.skipped = 0;

            let damage = match parse_message(row) {
                Some(message) => {
                    payload_bytes += message.payload.len();
                    self.bytes_read += message.size as u64;
                    channels.add_message(message, catalog, batch)?
                }
                None => Some("a message is damaged, or has a time before 1970".to_owned()),
            };
            if let Some(damage) = damage {
                let loss = InputError::new(format!("in {}, {damage}", self.place()), "");
                channels.timeline.lose(loss, catalog, batch)?;
            }
            let Some(next) = position.checked_add(1) else {
                return Ok(Stop::NoMoreRows);
            };
            self.next = next;
            if payload_bytes >= BATCH_BYTES {
                break;
            }
        }
        Ok(Stop::BatchIsFull)
    }

    /// Names the last row that was read.
    fn place(&self) -> String {
        match self.order {
            RowOrder::AsWritten => format!("row {}", self.rows_read),
            RowOrder::ByTime => format!("row {} by time", self.rows_read),
        }
    }

    /// Moves on past damage, twice as far each time that no row has come of it. Returns false if
    /// there is nowhere left to go.
    fn skip_damage(&mut self) -> bool {
        if self.skipped == 0 {
            self.damaged_places += 1;
        }
        self.skipped = self.skipped.saturating_mul(2).max(1);
        let Some(next) = self.next.max(0).checked_add(self.skipped) else {
            return false;
        };
        self.next = next;
        self.damaged_places < MAX_DAMAGED_PLACES
    }
}

impl Db3Source {
    /// Adds the next messages to the timeline, and returns true if more may follow.
    fn read_messages(
        &mut self,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<bool, InputError> {
        let connection = &self.database.connection;
        if !std::mem::replace(&mut self.has_read_topics, true) {
            tables::read_topics(connection, &mut self.channels, catalog)?;
        }
        let stop = self
            .cursor
            .read_rows(connection, &mut self.channels, catalog, batch)?;
        let has_more = match stop {
            Stop::BatchIsFull => true,
            Stop::NoMoreRows => false,
            Stop::Damage => {
                if self.cursor.skipped == 0 {
                    let place = match self.cursor.rows_read {
                        0 => "at the start".to_owned(),
                        _ => format!("after {}", self.cursor.place()),
                    };
                    let message = format!("{place}, pages of messages are damaged or missing");
                    let loss = InputError::new(message, "");
                    self.channels.timeline.lose(loss, catalog, batch)?;
                }
                self.cursor.skip_damage()
            }
        };
        if !has_more {
            self.finish(catalog, batch)?;
        }
        Ok(has_more)
    }

    /// Reports what the file as a whole shows to be missing.
    fn finish(&mut self, catalog: &Catalog, batch: &mut Batch) -> Result<(), InputError> {
        let count = self.cursor.rows_read;
        let miscount = match self.indexed_count {
            _ if self.cursor.damaged_places > 0 => None,
            Some(indexed) if indexed == count => None,
            Some(indexed) => Some(format!(
                "the index counts {indexed} messages, but there are {count}"
            )),
            None => Some("the index is damaged, so messages may be missing".to_owned()),
        };
        // Nothing says where those are missing, so the loss has no time.
        batch
            .losses
            .extend(miscount.map(|message| InputError::new(message, "")));
        if let Some(loss) = self.database.unfinished.take() {
            self.channels.timeline.lose(loss, catalog, batch)?;
        }
        self.channels.finish(catalog, batch)
    }

    fn report_progress(&mut self, is_over: bool) {
        let size = self.database.size;
        let done = if is_over {
            size
        } else {
            self.cursor.bytes_read.min(size)
        };
        if let Some(on_progress) = &self.on_progress {
            on_progress(done.saturating_sub(self.reported_bytes));
        }
        self.reported_bytes = done;
    }
}

impl Source for Db3Source {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let has_more = self.read_messages(catalog, batch);
        let is_over = has_more != Ok(true);
        let settled = self.channels.timeline.settle(is_over, catalog, batch);
        self.report_progress(is_over);
        for problem in batch.losses.iter_mut().chain(&mut batch.notes) {
            problem.input.clone_from(&self.name);
        }
        settled
            .and(has_more)
            .map_err(|problem| problem.in_input(&self.name))
    }
}
