//! The targets for vehicles' formats, and for the files that describe them.

use std::io::{Cursor, Write};

use invigil_ingest::{InputOptions, SideFile, SideFileKind};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::logs;

macro_rules! sample {
    ($name:literal) => {
        include_bytes!(concat!("../../data/", $name)).as_slice()
    };
}

fn options(format: &str, side_file: Option<(SideFileKind, &[u8])>) -> InputOptions {
    let side_file = side_file.map(|(kind, bytes)| SideFile {
        kind,
        // A message takes its name and its package from this.
        name: "rover_msgs/msg/Drive.msg".to_owned(),
        bytes: bytes.into(),
        bus: None,
    });
    InputOptions {
        format: Some(format.parse().expect("it is the name of a format")),
        side_files: Vec::from_iter(side_file),
        ..InputOptions::default()
    }
}

/// Reads a log that needs no other file.
pub fn log(bytes: &[u8], format: &str) {
    logs::read_with(bytes, &options(format, None));
}

/// Reads a log that may have CAN frames.
pub fn can_log(bytes: &[u8], format: &str) {
    let dbc = (SideFileKind::Dbc, sample!("can/car.dbc"));
    logs::read_with(bytes, &options(format, Some(dbc)));
}

pub fn packets(bytes: &[u8]) {
    let dictionary = (SideFileKind::Xtce, sample!("ccsds/probe.xml"));
    logs::read_with(bytes, &options("ccsds", Some(dictionary)));
}

pub fn dbc(bytes: &[u8]) {
    let options = options("candump", Some((SideFileKind::Dbc, bytes)));
    for log in [sample!("dbc/car.log"), sample!("dbc/truck.log")] {
        logs::read_with(log, &options);
    }
}

pub fn xtce(bytes: &[u8]) {
    let options = options("ccsds", Some((SideFileKind::Xtce, bytes)));
    logs::read_with(sample!("ccsds/probe.pkts"), &options);
}

pub fn dialect(bytes: &[u8]) {
    let options = options("tlog", Some((SideFileKind::Dialect, bytes)));
    logs::read_with(sample!("tlog/winch.tlog"), &options);
}

pub fn msg(bytes: &[u8]) {
    let options = options("mcap", Some((SideFileKind::Msg, bytes)));
    logs::read_with(sample!("bags/schemaless.mcap"), &options);
}

/// Reads a sheet's XML in a workbook that is otherwise sound, as a change to a workbook's own bytes
/// would only break a checksum.
pub fn sheet(bytes: &[u8]) {
    let repack = || -> zip::result::ZipResult<Vec<u8>> {
        let mut sound = ZipArchive::new(Cursor::new(sample!("xlsx/bench.xlsx")))?;
        let mut changed = ZipWriter::new(Cursor::new(Vec::new()));
        for index in 0..sound.len() {
            let part = sound.by_index_raw(index)?;
            let name = part.name()?.into_owned();
            if name.starts_with("xl/worksheets/sheet") {
                changed.start_file(name, SimpleFileOptions::default())?;
                changed.write_all(bytes)?;
            } else {
                changed.raw_copy_file(part)?;
            }
        }
        Ok(changed.finish()?.into_inner())
    };
    log(&repack().expect("the sample is sound"), "xlsx");
}
