//! What a user can say about how an input is to be read.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use super::side_file::{SideFile, SideFileKind};
use crate::model::{Time, TimeUnit};
use crate::parse::timestamp::{TimeFormat, Wrap, Zone};

/// How to read an input. Whatever is `None` is worked out from the input itself.
#[derive(Clone, Debug, Default)]
pub struct InputOptions {
    pub format: Option<Format>,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    pub time_field: Option<String>,
    pub time_unit: Option<TimeUnit>,
    pub time_format: Option<TimeFormat>,
    /// The zone of dates that state no offset, either in their cells or in their field's name.
    pub time_zone: Option<Zone>,
    pub time_wrap: Option<Wrap>,
    pub date_order: Option<DateOrder>,
    /// The spacing of the records, in a log that has no times.
    pub period: Option<Time>,
    /// The time reached by an earlier log that this one continues. It settles the day, the year or
    /// the order of a date.
    pub continues_from: Option<Time>,
    /// How far a record may lie behind one that comes before it. Each format has its own default.
    pub max_lateness: Option<Time>,
    /// The longest gap that is bridged. Only a decoder that marks a gap in some signals alone needs
    /// it, since a [`crate::Gap`] is bridged after decoding.
    pub max_gap: Option<Time>,
    pub decimal_mark: Option<DecimalMark>,
    /// The names of the columns of a table without a header.
    pub columns: Option<Vec<String>>,
    /// The columns that hold a signal's name and its value, in a table with one sample a row.
    pub long: Option<[String; 2]>,
    /// The column that names the events of a table's rows, or `none`.
    pub event_column: Option<String>,
    /// The regular expressions that turn the lines of a text log into records.
    pub patterns: Vec<Pattern>,
    /// The names of commands' arguments, for a sequence that gives them only by position.
    pub argument_names: Vec<ArgumentNames>,
    /// The files that say how to decode the input. A format uses those that it takes.
    pub side_files: Vec<SideFile>,
    /// The sheet of a workbook, by its name or its number from 1.
    pub sheet: Option<String>,
    /// How many bytes an archive has put before each CCSDS packet.
    pub packet_prefix: Option<usize>,
    /// Whether samples with an impossible time keep their values instead of becoming unknown. That
    /// suits a summary, but not a verdict.
    pub keeps_misplaced_values: bool,
    /// Whether records that hold nothing wanted may be merely counted. That is faster, but leaves
    /// no way to trim the count.
    pub may_leave_unlisted: bool,
    /// The times, in order, whose records each get a note that says where they are. See
    /// [`crate::InputError::located_time`].
    pub times_to_locate: Vec<Time>,
}

impl InputOptions {
    /// Returns the side files of one kind, in the order in which they were given.
    pub fn side_files_of(&self, kind: SideFileKind) -> impl Iterator<Item = &SideFile> {
        self.side_files.iter().filter(move |file| file.kind == kind)
    }

    /// Returns a hash of the side files' contents and order, or `None` if there are none. They
    /// change the records, so this belongs in the hash of a stored result and of a checkpoint.
    pub fn side_files_digest(&self) -> Option<blake3::Hash> {
        if self.side_files.is_empty() {
            return None;
        }
        let mut hasher = blake3::Hasher::new();
        for file in &self.side_files {
            hasher.update(blake3::hash(&file.bytes).as_bytes());
            if let Some(bus) = &file.bus {
                hasher.update(blake3::hash(bus.as_bytes()).as_bytes());
            }
        }
        Some(hasher.finalize())
    }
}

/// A log format. It is the key of a row in the registry of formats, where its methods are, and is
/// parsed from any of that row's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(&'static str);

/// The formats that other code refers to.
#[expect(non_upper_case_globals)]
impl Format {
    pub const Csv: Format = Format("csv");
    pub const JsonLines: Format = Format("jsonl");
    pub const Ulog: Format = Format("ulog");
    pub const Mcap: Format = Format("mcap");
    pub const Parquet: Format = Format("parquet");
    pub const DataFlash: Format = Format("dataflash");
    pub const Tlog: Format = Format("tlog");
    pub const Bag: Format = Format("bag");
    pub const Db3: Format = Format("db3");
    pub const Ccsds: Format = Format("ccsds");
    pub const Sasf: Format = Format("sasf");
    pub const SeqJson: Format = Format("seqjson");
}

impl Format {
    /// `name` must be the first name of a row in the registry.
    pub(crate) fn from_main_name(name: &'static str) -> Format {
        Format(name)
    }

    /// Returns the name under which messages list it.
    pub fn name(self) -> &'static str {
        self.0
    }
}

/// The order of the parts of a date such as 03/04/26.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

/// The character between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<DateOrder, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "dmy" => Ok(DateOrder::DayFirst),
            "mdy" => Ok(DateOrder::MonthFirst),
            "ymd" => Ok(DateOrder::YearFirst),
            _ => Err("the orders are dmy, mdy and ymd"),
        }
    }
}

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<DecimalMark, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "point" | "." => Ok(DecimalMark::Point),
            "comma" | "," => Ok(DecimalMark::Comma),
            _ => Err("the marks are point and comma"),
        }
    }
}

/// A command's stem, and the names of its arguments in order.
#[derive(Clone, Debug)]
pub struct ArgumentNames {
    pub stem: String,
    pub names: Vec<String>,
}

impl FromStr for ArgumentNames {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<ArgumentNames, Self::Err> {
        let (stem, names) = text
            .split_once('=')
            .ok_or("write a stem and its arguments, as in SWITCH=device,state")?;
        let names = names
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect();
        Ok(ArgumentNames {
            stem: stem.trim().to_owned(),
            names,
        })
    }
}
