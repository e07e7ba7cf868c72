//! The short cuts for long logs give what the plain reading does: several threads, and lines of a
//! known shape.

use std::io::Write;

use invigil_ingest::{FileOptions, Format, InputOptions, open_file};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{open, read};

/// Each changes what a decoder knows, or needs its care. `T` is the time.
const ODD_ROWS: [&str; 12] = [
    "T;n/a;1;",
    "T;word;1;",
    "T;1,5;2;",
    "T;1.234;2;",
    "T;\"two\nlines\";3;",
    "T;1;2;Command",
    "T;1;2;Another",
    "T;1",
    "# a remark",
    "time;a;b;event",
    "0;1;2;",
    "soon;1;2;",
];
const ODD_LINES: [&str; 11] = [
    r#"{"time":"T","new":[]}"#,
    r#"{"time":"T","nothing":{}}"#,
    r#"{"time":"T","nothing":1}"#,
    r#"{"time":"T","new":1}"#,
    r#"{"time":"T","nothing":null}"#,
    r#"{"time":"T","event":"Command","a":"x\ny"}"#,
    r#"{"time":"T","$gap":{"until":"T"}}"#,
    r#"{"time":"T","$untimed":true}"#,
    r#"{"time":"T","a":"#,
    r#"{"time":"0","a":1}"#,
    "",
];

fn large_log(is_csv: bool, random: &mut StdRng) -> Vec<u8> {
    let (is_clock, has_events, oddity) = (
        random.random(),
        random.random(),
        *[0.0, 0.0002, 0.001].choose(random).unwrap(),
    );
    let mut text = if is_csv {
        format!("time;a;b;{}\n", if has_events { "event" } else { "c" })
    } else {
        String::new()
    };
    let padding = " ".repeat(120);
    for row in 0..9000 {
        let tick = row * 97;
        let time = if is_clock {
            format!(
                "{}:{:02}:{:02}",
                tick / 3600 % 24,
                tick / 60 % 60,
                tick % 60
            )
        } else {
            tick.to_string()
        };
        let line = match (is_csv, random.random_bool(oddity)) {
            (true, true) => ODD_ROWS.choose(random).unwrap().to_string(),
            (false, true) => ODD_LINES.choose(random).unwrap().to_string(),
            // Many line breaks inside quotes, so that some piece begins there.
            (true, false) if row == 4000 && has_events => {
                format!("T;\"{}\";1;", "9999999;1;2;\n".repeat(30_000))
            }
            (true, false) => format!(
                "T;{row};{};{padding}",
                if row % 50 == 49 { "n/a" } else { "7" }
            ),
            (false, false) => format!(
                r#"{{"time":"T","a":{row}.5,"b":{}}}{padding}"#,
                row % 3 == 0
            ),
        };
        text += &(line.replace('T', &time) + "\n");
    }
    if random.random_bool(0.8) {
        return text.into_bytes();
    }
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn helpers_change_no_record_and_no_problem() {
    for seed in 0..40 {
        let random = &mut StdRng::seed_from_u64(seed);
        let (is_csv, helpers) = (seed % 3 > 0, random.random_range(1..4));
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&large_log(is_csv, random)).unwrap();
        let [alone, helped] = [0, helpers].map(|helper_threads| {
            let file_options = FileOptions {
                helper_threads,
                ..FileOptions::default()
            };
            let file = file.reopen().unwrap();
            read(open_file("log", file, &InputOptions::default(), file_options).unwrap())
        });
        assert!(!alone.0.is_empty(), "seed {seed}");
        assert_eq!(alone.1, helped.1, "seed {seed}");
        // Through their text, since NaN is not equal to itself.
        assert!(
            format!("{:?}", alone.0) == format!("{:?}", helped.0),
            "seed {seed}"
        );
    }
}

#[test]
fn a_line_reads_the_same_whether_or_not_its_shape_is_known() {
    let lines = [
        r#"{"time":5,"event":"Ack","id":"c17","ok":true,"v":-12.5}"#,
        r#"{"topic": "imu", "time": 5, "a_rather_long_name_for_a_field": {"q": [1, 2e-3, null]}, "x": 0.12345678901234567}"#,
        r#"{"time":5,"event":"","topic":"t","text":"a text of over sixteen bytes","no":false}"#,
    ];
    for seed in 0..20_000 {
        let random = &mut StdRng::seed_from_u64(seed);
        let known = lines.choose(random).unwrap();
        let mut line = known.as_bytes().to_vec();
        for _ in 0..random.random_range(1..3) {
            let (place, byte) = (
                random.random_range(0..line.len()),
                *b"\"\\,:.-+eE09 {}[]tn\n\xff".choose(random).unwrap(),
            );
            line.splice(
                place..place + random.random_range(0..2),
                random.random_bool(0.8).then_some(byte),
            );
        }
        let [taught, untaught] =
            [known.replace("5,", "0,"), r#"{"time":0}"#.to_owned()].map(|first| {
                let log = [first.as_bytes(), b"\n", &line].concat();
                let (records, problems) = read(open(&log, Format::JsonLines, random));
                format!("{:?} {problems:?}", &records[1..])
            });
        assert_eq!(
            taught,
            untaught,
            "seed {seed}: {}",
            String::from_utf8_lossy(&line)
        );
    }
}
