//! Ready patterns for common consoles. The manual lists their events and fields.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

use super::{Pattern, is_line_break, without_colours};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preset(usize);

/// The ground system's own time tag. The date beside it is local time, with no zone to say so.
macro_rules! gds_time {
    () => {
        r"\(\d+\(\d+\)-(?<time>\d+):(?<microseconds>\d+)\)"
    };
}

/// A line that several presets match belongs to the first, and so does a log by its first such line.
const PRESETS: [(&str, &[&str]); 7] = [
    (
        "ros2",
        &[
            r"@log (?:\[(?<process>[^\]]+)\] )?\[ ?(?<level>DEBUG|INFO|WARN|ERROR|FATAL)\] \[(?<time>\d+\.\d+)\] \[(?<node>[^\]]*)\]:(?<text>.*)",
            r"@log \[ ?(?<level>DEBUG|INFO|WARN|ERROR|FATAL)\] \[(?<time>\d+\.\d+)(?:, [\d.]+)?\]:(?<text>.*)",
            r"@launch (?:^(?<time>\d+\.\d+) )?\[(?<level>DEBUG|INFO|WARNING|ERROR|CRITICAL)\] \[(?<process>[^\]]+)\]:(?<text>.*)",
        ],
    ),
    (
        "fprime-console",
        &[concat!(
            r"@event EVENT: \((?<id>\d+)\) \(\d+:(?<time>\d+),(?<microseconds>\d+)\) (?<severity>\w+): ",
            r"(?:\((?<component>[^)]*)\) )?(?<name>\w+) ?:(?<text>.*)"
        )],
    ),
    (
        "fprime-event",
        &[concat!(
            "@event ",
            gds_time!(),
            r",(?:(?<component>[\w.]+)\.)?(?<name>\w+),(?<id>\d+),(?:\w+\.)?(?<severity>FATAL|WARNING_\w\w|COMMAND|ACTIVITY_\w\w|DIAGNOSTIC),(?<text>.*)"
        )],
    ),
    (
        "fprime-command",
        &[concat!("@command ", gds_time!(), r",(?:(?<component>[\w.]+)\.)?(?<name>\w+),(?<opcode>\d+),\[(?<text>(?:'.*)?)\]$")],
    ),
    ("fprime-channel", &[concat!(gds_time!(), r",(?<signal>[\w.]+),\d+,(?<value>.*)")]),
    (
        "cfs",
        &[
            r"@evs EVS Port(?<port>\d+) (?:(?<time>\d{4}-\d{3}-[\d:.]+) )?(?<spacecraft>\d+)/(?<cpu>\d+)/(?<app>\S+) (?<id>\d+):(?<text>.*)",
            r"@syslog (?<time>\d{4}-\d{3}-\d\d:\d\d:\d\d\.\d+) (?<text>.*)",
        ],
    ),
    (
        "syslog",
        &[
            concat!(
                r#"@log ^<(?<priority>\d+)>1 (?:-|(?<time>\S+)) (?<host>\S+) (?<app>\S+) (?:-|(?<pid>\S+)) \S+ "#,
                r#"(?:-|(?:\[(?:[^\]\\]|\\.)*\])+)(?: (?:\xef\xbb\xbf)?(?<text>.*))?$"#
            ),
            concat!(
                r"@log ^(?:<(?<priority>\d+)>)?(?<time>[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+][\d:]+)) ",
                r"(?<host>\S+) (?<app>[^\s:\[]+)(?:\[(?<pid>\d+)\])?:(?<text>.*)"
            ),
        ],
    ),
];

/// Every preset's expressions, and whose each is.
static ALL: LazyLock<(RegexSet, Vec<Preset>)> = LazyLock::new(|| {
    let all = || {
        PRESETS
            .iter()
            .enumerate()
            .flat_map(|(index, (_, patterns))| patterns.iter().map(move |pattern| (Preset(index), *pattern)))
    };
    let expressions = all()
        .map(|(_, pattern)| pattern.strip_prefix('@').and_then(|named| named.split_once(' ')).map_or(pattern, |(_, rest)| rest));
    (
        RegexSetBuilder::new(expressions).unicode(false).build().expect("the presets are fixed"),
        all().map(|(preset, _)| preset).collect(),
    )
});

impl Preset {
    pub(crate) fn named(name: &str) -> Option<Preset> {
        PRESETS.iter().position(|(known, _)| *known == name).map(Preset)
    }

    pub(crate) fn recognise(lines: &[u8]) -> Option<Preset> {
        lines.split(is_line_break).find_map(|line| ALL.0.matches(&without_colours(line)).iter().next()).map(|index| ALL.1[index])
    }

    pub(super) fn patterns(self) -> impl Iterator<Item = Pattern> {
        PRESETS[self.0].1.iter().map(|pattern| pattern.parse().expect("the presets are fixed"))
    }
}
