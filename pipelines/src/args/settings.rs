//! The flags that say how a log is read. A project file spells them in the same way.

use clap::Args;
use invigil_core::input::{Duration, Encoding, LongColumns, Parsed, Settings, SideFileSetting};
use invigil_ingest::{
    ArgumentNames, Bound, DateOrder, DecimalMark, Format, Pattern, TimeFormat, TimeUnit, Wrap, Zone,
};

#[derive(Args, Clone, Default)]
pub struct SettingsArguments {
    #[arg(long, value_name = "FORMAT", help_heading = "Input", help = format_help())]
    input_format: Option<Parsed<Format>>,
    /// The encoding of text that is neither UTF-8 nor marked as UTF-16
    #[arg(long, value_name = "NAME", help_heading = "Input")]
    encoding: Option<Parsed<Encoding>>,
    /// Read lines of text with this regular expression. Its named groups are the time, the event
    /// and fields. May be repeated
    #[arg(
        long,
        value_name = "REGEX",
        help_heading = "Input",
        allow_hyphen_values = true
    )]
    pattern: Vec<Parsed<Pattern>>,
    /// A value that means "no reading", and is taken as unknown. May be repeated
    #[arg(
        long,
        value_name = "VALUE",
        help_heading = "Input",
        allow_hyphen_values = true
    )]
    missing: Vec<Parsed<String>>,
    /// The names of a command's arguments, in their order. May be repeated
    #[arg(long, value_name = "STEM=A,B", help_heading = "Input")]
    arguments: Vec<Parsed<ArgumentNames>>,
    /// Bridge gaps up to this long, and report them
    #[arg(long, value_name = "DURATION", help_heading = "Input")]
    max_gap: Option<Parsed<Duration>>,

    /// The DBC that names the signals in CAN frames, for one bus or for all. May be repeated
    #[arg(long, value_name = "[BUS=]FILE", help_heading = "Vehicles' formats")]
    dbc: Vec<SideFileSetting>,
    /// The XTCE dictionary of a file of CCSDS packets. May be repeated
    #[arg(long, value_name = "FILE", help_heading = "Vehicles' formats")]
    xtce: Vec<SideFileSetting>,
    /// How many bytes come before each CCSDS packet
    #[arg(long, value_name = "BYTES", help_heading = "Vehicles' formats")]
    packet_prefix: Option<Parsed<u16>>,
    /// The XML of a MAVLink dialect that is not built in. May be repeated
    #[arg(long, value_name = "FILE", help_heading = "Vehicles' formats")]
    dialect: Vec<SideFileSetting>,
    /// A .msg file, or a folder of them, for a ROS 2 bag that lacks its definitions. May be
    /// repeated
    #[arg(long, value_name = "PATH", help_heading = "Vehicles' formats")]
    msg: Vec<SideFileSetting>,

    /// The sheet of a workbook, by its name or its number [default: the one with a time column]
    #[arg(long, value_name = "NAME", help_heading = "Tables")]
    sheet: Option<Parsed<String>>,
    /// The names of the columns of a table without a header
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        help_heading = "Tables"
    )]
    columns: Option<Vec<String>>,
    /// Each row is one sample: the columns of its signal's name and of its value
    #[arg(long, value_name = "NAME,VALUE", help_heading = "Tables")]
    long: Option<Parsed<LongColumns>>,
    /// The column, or JSON key, that names a record's event, or `none` [default: event, or else
    /// topic]
    #[arg(long, value_name = "NAME", help_heading = "Tables")]
    event_column: Option<String>,
    /// point or comma, where a number such as 1,234 could have either
    #[arg(long, value_name = "MARK", help_heading = "Tables")]
    decimal_mark: Option<Parsed<DecimalMark>>,

    /// The field that holds the time, or several with commas between them [default: by the names,
    /// units and first cells]
    #[arg(long, value_name = "NAME", help_heading = "Time")]
    time_field: Option<String>,
    /// The unit of numeric times: ns, us, ms, s, min, h or d [default: from the field's name, or
    /// else s]
    #[arg(long, value_name = "UNIT", help_heading = "Time")]
    time_unit: Option<Parsed<TimeUnit>>,
    /// How times are spelt, as for strptime: %H%M%S, or '%d %m %Y %H.%M'
    #[arg(long, value_name = "FORMAT", help_heading = "Time")]
    time_format: Option<Parsed<TimeFormat>>,
    /// The zone of dates that state no offset: Europe/Berlin, or -07:00 [default: UTC]
    #[arg(
        long,
        value_name = "ZONE",
        help_heading = "Time",
        allow_hyphen_values = true
    )]
    time_zone: Option<Parsed<Zone>>,
    /// The clock starts again from 0 at this count or after this long: 2^32, or 24h
    #[arg(long, value_name = "RANGE", help_heading = "Time")]
    time_wrap: Option<Parsed<Wrap>>,
    /// dmy, mdy or ymd, where a date such as 03/04/2026 could be either
    #[arg(long, value_name = "ORDER", help_heading = "Time")]
    date_order: Option<Parsed<DateOrder>>,
    /// The records have no time: space them this far apart, from 0
    #[arg(long, value_name = "DURATION", help_heading = "Time")]
    period: Option<Parsed<Duration>>,
    /// Reorder records that are up to this late
    #[arg(long, value_name = "DURATION", help_heading = "Time")]
    max_lateness: Option<Parsed<Duration>>,
    /// Start the run here: 12.5s, a date, or +10s from its start
    #[arg(
        long,
        value_name = "TIME",
        help_heading = "Time",
        allow_hyphen_values = true
    )]
    from: Option<Parsed<Bound>>,
    /// End the run here
    #[arg(
        long,
        visible_alias = "until",
        value_name = "TIME",
        help_heading = "Time",
        allow_hyphen_values = true
    )]
    to: Option<Parsed<Bound>>,
}

impl From<SettingsArguments> for Settings {
    fn from(given: SettingsArguments) -> Settings {
        Settings {
            input_format: given.input_format,
            encoding: given.encoding,
            pattern: given.pattern,
            missing: given.missing,
            arguments: given.arguments,
            max_gap: given.max_gap,
            columns: given.columns,
            long: given.long,
            event_column: given.event_column,
            decimal_mark: given.decimal_mark,
            time_field: given.time_field,
            time_unit: given.time_unit,
            time_format: given.time_format,
            time_zone: given.time_zone,
            time_wrap: given.time_wrap,
            date_order: given.date_order,
            period: given.period,
            max_lateness: given.max_lateness,
            from: given.from,
            to: given.to,
            offset: None,
            signals: Default::default(),
            dbc: given.dbc,
            xtce: given.xtce,
            dialect: given.dialect,
            msg: given.msg,
            sheet: given.sheet,
            packet_prefix: given.packet_prefix,
            side_files_hash: None,
        }
    }
}

fn format_help() -> String {
    format!(
        "{} [default: from the file's name and first bytes]",
        Format::names_for_help()
    )
}
