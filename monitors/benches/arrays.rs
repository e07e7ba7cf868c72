//! Shows what a check on a laser scan costs beside decoding its ranges. Each line times decoding
//! alone, and decoding and judging, on the same log.

mod timing;

use invigil_ingest::Format;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// Each log has this many ranges in all.
const RANGES: usize = 10_000_000;
const MAGIC: &[u8] = b"\x89MCAP0\r\n";

const CHECKS: [&str; 4] = [
    "assert min(scan.ranges) > 0.3",
    "assert all([r > 0.3 and r < 31 for r in scan.ranges if not is_nan(r)])",
    "assert mean([r for r in scan.ranges if r < 20]) > 1",
    "on @scan as m assert length([r for r in m.ranges if r < 1]) < 500",
];

fn json_lines(scans: &[Vec<f32>]) -> Vec<u8> {
    let line = |(index, ranges): (usize, &Vec<f32>)| {
        format!(
            "{{\"time_ms\":{},\"event\":\"scan\",\"ranges\":{ranges:.3?}}}\n",
            index * 25
        )
    };
    scans
        .iter()
        .enumerate()
        .map(line)
        .collect::<String>()
        .into_bytes()
}

fn mcap(scans: &[Vec<f32>]) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let mut file = MAGIC.to_vec();
    let mut record = |opcode: u8, parts: &[&[u8]]| {
        let body = parts.concat();
        file.push(opcode);
        file.extend((body.len() as u64).to_le_bytes());
        file.extend(body);
    };

    let id = 1u16.to_le_bytes();
    record(0x01, &[&text("ros2"), &text("")]);
    record(
        0x03,
        &[
            &id,
            &text("bench/msg/Scan"),
            &text("ros2msg"),
            &text("float32[] ranges"),
        ],
    );
    record(0x04, &[&id, &id, &text("scan"), &text("cdr"), &[0; 4]]);
    for (ranges, index) in scans.iter().zip(0u64..) {
        let time = (index * 25_000_000).to_le_bytes();
        let length = (ranges.len() as u32).to_le_bytes();
        let ranges: Vec<_> = ranges
            .iter()
            .flat_map(|range| range.to_le_bytes())
            .collect();
        record(
            0x05,
            &[&id, &[0; 4], &time, &time, &[0, 1, 0, 0], &length, &ranges],
        );
    }
    record(0x0F, &[&[0; 4]]);
    record(0x02, &[&[0; 20]]);
    file.extend(MAGIC);
    file
}

fn main() {
    println!(
        "{:<90}{:>9}{:>9}{:>7}",
        "an element's cost", "decoded", "judged", "ratio"
    );
    let random = &mut StdRng::seed_from_u64(1);
    for beams in [1_000, 10_000] {
        let mut scan = |_| (0..beams).map(|_| random.random_range(0.5..30.0)).collect();
        let scans: Vec<_> = (0..RANGES / beams).map(&mut scan).collect();
        for (name, format, log) in [
            ("MCAP", Format::Mcap, mcap(&scans)),
            ("JSON", Format::JsonLines, json_lines(&scans)),
        ] {
            for check in CHECKS {
                let [decoded, judged] = [false, true].map(|judges| {
                    let time =
                        timing::fastest(&format!("check c {{ {check} }}"), &log, format, judges);
                    time.as_nanos() as f64 / RANGES as f64
                });
                println!(
                    "{beams:>6} {name}  {check:<77}{decoded:>6.1} ns{judged:>6.1} ns{:>7.2}",
                    judged / decoded
                );
            }
        }
    }
}
