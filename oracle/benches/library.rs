//! Compares the ways in which a program can hand records to the library. The baseline judges the
//! same records from a log in memory.

use std::fmt::Write;
use std::time::Instant;

use invigil_oracle::{Report, Rules, Verdict};

const RECORDS: usize = 1_000_000;
const SHORT_RUN_RECORDS: usize = 100;
const TURNS: usize = 5;
const MILLISECOND: i64 = 1_000_000;
const RANGES: &str = "check a { assert temp < 120 } check b { assert volt < 40 }";
const ANSWERS: &str = "check a { on @Command as c expect @Ack(id == c.id) within 5s }";

fn readings(index: usize) -> [(&'static str, f64); 3] {
    let noise = |step: usize| (index * step % 997) as f64 / 100.0;
    [
        ("temp", 80.0 + noise(7)),
        ("volt", 25.0 + noise(11)),
        ("amp", noise(13)),
    ]
}

fn event(index: usize) -> (&'static str, f64) {
    (["Command", "Ack"][index % 2], (index / 2) as f64)
}

fn table(records: usize) -> String {
    let mut log = "time_ms,temp,volt,amp\n".to_owned();
    for index in 0..records {
        let [temp, volt, amp] = readings(index).map(|(_, value)| value);
        writeln!(log, "{index},{temp:.2},{volt:.2},{amp:.2}").expect("memory can be written");
    }
    log
}

fn json_lines() -> String {
    let mut log = String::new();
    for index in 0..RECORDS {
        let (name, id) = event(index);
        writeln!(log, r#"{{"time_ms":{index},"event":"{name}","id":{id}}}"#)
            .expect("memory can be written");
    }
    log
}

fn give_readings(rules: &Rules, records: usize) -> Report {
    let mut run = rules.start();
    for index in 0..records {
        let fields = readings(index).map(|(name, value)| (name, value.into()));
        run.record(index as i64 * MILLISECOND, fields)
            .expect("the records are sound");
    }
    run.finish()
}

fn give_events(rules: &Rules) -> Report {
    let mut run = rules.start();
    for index in 0..RECORDS {
        let (name, id) = event(index);
        run.event(index as i64 * MILLISECOND, name, [("id", id.into())])
            .expect("the records are sound");
    }
    run.finish()
}

/// Returns the least time that a million records take, in runs of some length.
fn seconds(run_records: usize, judge: &dyn Fn() -> Report) -> f64 {
    let turn = |_| {
        let start = Instant::now();
        for _ in 0..RECORDS / run_records {
            assert_eq!(judge().verdict, Verdict::Pass);
        }
        start.elapsed().as_secs_f64()
    };
    (0..TURNS).map(turn).fold(f64::INFINITY, f64::min)
}

fn compare(name: &str, run_records: usize, given: &dyn Fn() -> Report, read: &dyn Fn() -> Report) {
    let [given, read] = [given, read].map(|judge| seconds(run_records, judge));
    let rate = RECORDS as f64 / given / 1e6;
    let ratio = given / read;
    println!("{name:<22}{rate:>6.1} million records a second, {ratio:.2} times as long as a log");
}

fn main() {
    let [ranges, answers] = [RANGES, ANSWERS].map(|text| Rules::parse(text).expect("it is sound"));
    for (name, records) in [
        ("record", RECORDS),
        ("record, in short runs", SHORT_RUN_RECORDS),
    ] {
        let log = table(records);
        let given = || give_readings(&ranges, records);
        let read = || ranges.check("log.csv", log.as_bytes());
        compare(name, records, &given, &read);
    }
    let log = json_lines();
    let read = || answers.check("log.jsonl", log.as_bytes());
    compare("event", RECORDS, &|| give_events(&answers), &read);
}
