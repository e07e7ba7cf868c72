//! Chooses the order in which the messages are read.
//!
//! A recorder adds rows nearly in time order, which the timeline can finish, and reading them as
//! they lie is fastest. A program that edits a bag may add them in any order. SQLite then sorts
//! their ids into a temporary table, which it keeps on disk.

use rusqlite::Connection;

use crate::model::Time;

/// The order in which to read the messages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RowOrder {
    AsWritten,
    /// The order of the table `temp.by_time`.
    ByTime,
}

/// What a pass over the times of all messages has found.
pub(super) struct Survey {
    pub order: RowOrder,
    /// How many messages there are, or `None` if damage ended the pass.
    pub message_count: Option<u64>,
}

/// Takes the messages in time order, and finds one that was written before a much earlier one.
struct DisorderWatch {
    /// Disorder of up to this is never found, and of over three times this always is.
    tolerance: Time,
    /// When the present stretch of time ends. Each lasts for `tolerance`.
    stretch_end: Time,
    highest_id: i64,
    /// The highest id before the present stretch.
    highest_before_stretch: i64,
    /// The highest id before the stretch before that.
    highest_settled: i64,
    has_found_disorder: bool,
}

impl DisorderWatch {
    fn new(tolerance: Time) -> DisorderWatch {
        DisorderWatch {
            tolerance,
            stretch_end: Time::MIN,
            highest_id: i64::MIN,
            highest_before_stretch: i64::MIN,
            highest_settled: i64::MIN,
            has_found_disorder: false,
        }
    }

    fn see(&mut self, time: Time, id: i64) {
        if time > self.stretch_end {
            self.highest_settled = self.highest_before_stretch;
            self.highest_before_stretch = self.highest_id;
            // After a pause, all that came before is far enough behind.
            if time > self.stretch_end.saturating_add(self.tolerance) {
                self.highest_settled = self.highest_id;
            }
            self.stretch_end = time.saturating_add(self.tolerance);
        }
        self.has_found_disorder |= id < self.highest_settled;
        self.highest_id = self.highest_id.max(id);
    }
}

/// Shows each message to the watch, and returns how many there are. It needs only the index of
/// times, which a bag has. More than `max_rows` mean that damaged pages lead in a circle.
fn watch_times(connection: &Connection, watch: &mut DisorderWatch, max_rows: u64) -> Option<u64> {
    let query = "SELECT timestamp, rowid FROM messages ORDER BY timestamp, rowid";
    let mut statement = connection.prepare(query).ok()?;
    let mut rows = statement.query([]).ok()?;
    let mut count = 0;
    while let Some(row) = rows.next().ok()? {
        if let (Ok(time), Ok(id)) = (row.get(0), row.get(1)) {
            watch.see(time, id);
        }
        count += 1;
        if count > max_rows {
            return None;
        }
    }
    Some(count)
}

/// Counts the messages, and sorts them if some may be later than `lateness` allows.
pub(super) fn survey(connection: &Connection, lateness: Time, max_rows: u64) -> Survey {
    let mut watch = DisorderWatch::new(lateness / 3);
    let message_count = watch_times(connection, &mut watch, max_rows);
    // The sort reads the table and not the index, so damage to the index cannot leave rows out.
    let sort = format!(
        "CREATE TEMP TABLE by_time AS SELECT message FROM \
         (SELECT rowid AS message, timestamp FROM messages NOT INDEXED LIMIT {max_rows}) \
         ORDER BY timestamp, message"
    );
    let order = if watch.has_found_disorder && connection.execute_batch(&sort).is_ok() {
        RowOrder::ByTime
    } else {
        RowOrder::AsWritten
    };
    Survey {
        order,
        message_count,
    }
}
