//! Vehicles' own formats, on every sample of them in `tests/data`.

use std::path::{Path, PathBuf};

use invigil_ingest::{Format, InputOptions, SideFile, SideFileKind};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{Record, read, trickle};

/// A folder, the ending of its logs' names, and their format.
const SAMPLES: [(&str, &str, &str); 16] = [
    ("mdf", ".mf4", "mdf"),
    ("mdf", ".mdf", "mdf"),
    ("can", ".asc", "asc"),
    ("can", ".blf", "blf"),
    ("can", ".log", "candump"),
    ("can", ".trc", "trc"),
    ("dbc", ".log", "candump"),
    ("dataflash", ".bin", "dataflash"),
    ("dataflash", ".log", "dataflash-text"),
    ("tlog", ".tlog", "tlog"),
    ("bags", ".bag", "bag"),
    ("bags", ".db3", "db3"),
    ("ccsds", ".pkts", "ccsds"),
    ("tdms", ".tdms", "tdms"),
    ("xlsx", ".xlsx", "xlsx"),
    ("mat", ".mat", "mat"),
];

/// Returns the options for a log. It is described by the file of its own name, or else by the one
/// that its folder's logs share.
fn options_for(log: &Path, format: Format) -> InputOptions {
    let (kind, shared) = match format.name() {
        "ccsds" => (SideFileKind::Xtce, "sat.xml"),
        "tlog" => (SideFileKind::Dialect, ""),
        _ => (SideFileKind::Dbc, "car.dbc"),
    };
    let candidates = [
        log.with_extension(kind.extension()),
        log.with_file_name(shared),
    ];
    let side_file = candidates.iter().find_map(|path| {
        Some(SideFile {
            kind,
            name: path.display().to_string(),
            bytes: std::fs::read(path).ok()?.into(),
            bus: None,
        })
    });
    let needs_time_field = side_file
        .as_ref()
        .is_some_and(|file| file.name.ends_with("sat.xml"));
    InputOptions {
        format: Some(format),
        side_files: Vec::from_iter(side_file),
        time_field: needs_time_field.then(|| "COARSE + FINE/65536".to_owned()),
        ..InputOptions::default()
    }
}

fn logs_in(folder: &str, ending: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../tests/data")
        .join(folder);
    let entries = std::fs::read_dir(folder).unwrap();
    let mut logs: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    logs.retain(|path| path.to_string_lossy().ends_with(ending));
    logs.sort();
    logs
}

/// Returns the records, and them with the losses as text, since NaN is not equal to itself.
fn outcome(bytes: &[u8], options: &InputOptions, random: &mut StdRng) -> (Vec<Record>, String) {
    let (records, problems) = match invigil_ingest::open("log", trickle(bytes, random), options) {
        Ok(source) => read(source),
        Err(problem) => (Vec::new(), vec![problem]),
    };
    let problems: Vec<_> = problems.iter().map(ToString::to_string).collect();
    let text = format!("{records:?} {problems:?}");
    (records, text)
}

#[test]
fn a_damaged_or_cut_log_is_in_time_order_and_reads_the_same_however_it_arrives() {
    let seeds = std::env::var("INVIGIL_DAMAGE_SEEDS").map_or(12, |count| count.parse().unwrap());
    for (folder, ending, format) in SAMPLES {
        let format: Format = format.parse().unwrap();
        if !cfg!(all(feature = "excel", feature = "sqlite"))
            && ["db3", "xlsx"].contains(&format.name())
        {
            continue;
        }
        let mut record_count = 0;
        for log in logs_in(folder, ending) {
            let options = options_for(&log, format);
            let whole = std::fs::read(&log).unwrap();
            for seed in 0..seeds {
                let random = &mut StdRng::seed_from_u64(seed);
                let bytes = damaged(&whole, seed, random);
                let story = format!("{}, seed {seed}", log.display());
                println!("{story}");
                let (records, text) = outcome(&bytes, &options, random);
                assert!(records.is_sorted_by_key(|record| record.time), "{story}");
                assert_eq!(outcome(&bytes, &options, random).1, text, "{story}");
                record_count += records.len();
            }
        }
        assert!(record_count > 0, "no sample of {format:?} was read");
    }
}

/// Changes up to seven bytes, and for some seeds cuts off the end. Seed 0 changes nothing.
fn damaged(whole: &[u8], seed: u64, random: &mut StdRng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for _ in 0..seed % 8 {
        let place = random.random_range(0..bytes.len());
        bytes[place] = *[0, 0xff, 0x7f, 1, b'\n', b'9', random.random()]
            .choose(random)
            .unwrap();
    }
    if seed % 3 == 2 {
        bytes.truncate(random.random_range(0..whole.len()));
    }
    bytes
}
