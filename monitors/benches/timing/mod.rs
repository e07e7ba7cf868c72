//! Times a log in memory, on one core.

use std::hint::black_box;
use std::time::{Duration, Instant};

use invigil_ingest::{Batch, Format, InputOptions, open};
use invigil_monitors::{Ending, Rules, Verdict};

/// Returns the fastest of three timings. Unless `judges` is set, it only decodes what the rules
/// read.
pub fn fastest(rules: &str, log: impl AsRef<[u8]>, format: Format, judges: bool) -> Duration {
    let rules = Rules::parse(rules).expect("the rules are sound");
    let once = |_| {
        let start = Instant::now();
        let mut catalog = rules.catalog();
        let mut monitor = rules.monitor();
        let mut batch = Batch::default();
        let options = InputOptions {
            format: Some(format),
            ..InputOptions::default()
        };
        let mut reader = open("log", log.as_ref(), &options).expect("memory can be read");
        while reader
            .read(&mut catalog, &mut batch)
            .expect("the log is sound")
        {
            if judges {
                monitor.feed(&batch, &catalog).expect("the log is in order");
            }
            black_box(&batch);
        }
        if judges {
            let outcomes = rules.conclude(monitor, Ending::Complete, &catalog).outcomes;
            for (outcome, check) in outcomes.iter().zip(rules.checks()) {
                assert!(
                    outcome.activations > 0 && outcome.verdict != Verdict::Error,
                    "{} is not exercised",
                    check.id
                );
            }
        }
        start.elapsed()
    };
    (0..3).map(once).min().unwrap_or_default()
}
