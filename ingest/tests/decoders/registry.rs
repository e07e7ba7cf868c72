//! What the registry of formats says about names, contents and side files.

use std::path::Path;

use invigil_ingest::{Format, InputOptions, SideFile, SideFileKind, file_stem, has_log_name};

use crate::read;

#[test]
fn every_format_has_its_own_name_and_a_reader() {
    for format in Format::all() {
        assert_eq!(format.name().to_uppercase().parse(), Ok(format));
        assert_eq!(Format::all().filter(|&other| other == format).count(), 1);
        let has_decoder = format.decoder(&InputOptions::default()).is_some();
        let is_seekable = ["parquet", "mdf", "db3", "tdms", "xlsx", "mat"].contains(&format.name());
        assert_eq!(has_decoder, !is_seekable, "{format:?}");
    }
}

#[test]
fn help_and_errors_list_every_format() {
    let help = Format::names_for_help();
    let error = "unheard-of".parse::<Format>().unwrap_err();
    assert!(help.starts_with("csv, jsonl, ") && help.contains(", or a text preset: ros2, "));
    assert!(error.starts_with("the formats are csv, jsonl, ") && error.ends_with(" and syslog"));
    assert!(
        Format::all().all(|format| help.contains(format.name()) && error.contains(format.name()))
    );
}

#[test]
fn a_file_name_gives_a_format_and_a_stem() {
    let cases = [
        ("a.b.csv.gz", Some(Format::Csv), "a.b"),
        ("A.ULG", Some(Format::Ulog), "A"),
        ("a.json", Some(Format::JsonLines), "a"),
        ("a.seq.json.zst", Some(Format::SeqJson), "a"),
        ("a.parquet.gzip", Some(Format::Parquet), "a.parquet"),
        ("a.syslog", None, "a"),
        ("csv", None, "csv"),
    ];
    for (name, format, stem) in cases {
        assert_eq!(Format::of_path(Path::new(name)), format, "{name}");
        assert_eq!(has_log_name(Path::new(name)), format.is_some(), "{name}");
        assert_eq!(file_stem(name), stem);
    }
    assert!(has_log_name(Path::new("logs/console.LOG.gz")));
}

#[test]
fn content_decides_where_the_name_does_not() {
    let json_lines = r#"{"time":1,"a":2}"#;
    let sequence = r#"{"id":"s","metadata":{},"steps":[
        {"type":"command","stem":"GO","args":[],"time":{"type":"COMMAND_RELATIVE","tag":"00:00:01"}}]}"#;
    let cases = [
        ("log", "time,a\n1,2\n", Format::Csv),
        ("log", "PARENT,time\n1,2\n", Format::Csv),
        ("log", json_lines, Format::JsonLines),
        ("log", sequence, Format::SeqJson),
        ("log.json", json_lines, Format::JsonLines),
        ("log.json", sequence, Format::SeqJson),
    ];
    for (name, text, format) in cases {
        let [detected, stated] = [None, Some(format)].map(|format| {
            let options = InputOptions {
                format,
                ..InputOptions::default()
            };
            read(invigil_ingest::open(name, text.as_bytes(), &options).unwrap())
        });
        assert!(!stated.0.is_empty(), "{text}: {:?}", stated.1);
        assert_eq!(detected, stated, "{text}");
    }
}

#[test]
fn the_digest_of_side_files_depends_on_their_contents_alone() {
    let digest = |files: &[(&str, &str)]| {
        let side_file = |&(name, text): &(&str, &str)| SideFile {
            kind: SideFileKind::Dbc,
            bus: None,
            name: name.to_owned(),
            bytes: text.as_bytes().into(),
        };
        let side_files = files.iter().map(side_file).collect();
        InputOptions {
            side_files,
            ..InputOptions::default()
        }
        .side_files_digest()
    };
    assert_eq!(digest(&[]), None);
    assert_eq!(digest(&[("a.dbc", "xy")]), digest(&[("moved/a.dbc", "xy")]));
    assert_ne!(digest(&[("a.dbc", "xy")]), digest(&[("a.dbc", "xz")]));
    assert_ne!(
        digest(&[("a", "x"), ("b", "yz")]),
        digest(&[("a", "xy"), ("b", "z")])
    );
}
