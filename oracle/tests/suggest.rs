//! `init` does not try the checks that a run's profile proves. This tries them all.

use invigil_ingest::{Batch, Catalog, NamedRecords, Time, Value};
use invigil_monitors::{Rules, Verdict};
use invigil_oracle::internal::{Judge, Oracles, SuggestOptions, suggest};
use rand::prelude::*;

/// A record's time and its samples.
type Record = (Time, Vec<(&'static str, Value)>);

/// Returns a run of signals that wander, count or rest, at different rates and with some jitter.
fn random_run(random: &mut StdRng) -> Vec<Record> {
    let step = *[1, 1000, 10_000_000, 60_000_000_000]
        .choose(random)
        .unwrap();
    let jitter = step * random.random_range(0..4);
    let mut time = 0;
    let mut records: Vec<Record> = Vec::new();
    for _ in 0..random.random_range(12..400) {
        records.push((time, Vec::new()));
        time += step + random.random_range(0..=jitter);
    }

    for name in ["a", "b", "c"] {
        let scale = 10f64.powi(random.random_range(-9..12));
        let least_step = *[-1.0, 0.0].choose(random).unwrap();
        let share_of_changes = *[1.0, 0.9, 0.3].choose(random).unwrap();
        let rest = *[0, 0, 3, 40].choose(random).unwrap();
        let rows = records.len() - *[0, 0, 1, 9].choose(random).unwrap();
        let mut value = scale * *[0.0, 1.0, 1e6, 1e15].choose(random).unwrap();
        for row in (0..rows).step_by(random.random_range(1..4)) {
            if row >= rest && random.random_bool(share_of_changes) {
                value += scale * random.random_range(least_step..1.0);
            }
            records[row].1.push((name, Value::Number(value)));
        }
    }
    records
}

fn read(records: &[Record], catalog: &mut Catalog, take: &mut dyn FnMut(&Batch, &Catalog)) {
    for records in records.chunks(50) {
        let mut batch = Batch::default();
        for (time, samples) in records {
            NamedRecords::default()
                .push(*time, None, samples.iter().cloned(), catalog, &mut batch)
                .unwrap();
        }
        take(&batch, catalog);
    }
}

#[test]
fn every_suggested_check_passes_on_its_run() {
    let seeds = std::env::var("INVIGIL_SEEDS").map_or(300, |seeds| seeds.parse().unwrap());
    let mut read_only_once = 0;
    for seed in 0..seeds {
        let records = random_run(&mut StdRng::seed_from_u64(seed));
        let mut readings = 0;
        let suggestions = suggest(
            &["run"],
            &SuggestOptions::default(),
            &mut |_, catalog, take| {
                readings += 1;
                read(&records, catalog, take);
                Ok(())
            },
        );
        let suggestions = suggestions.unwrap();
        if suggestions.count == 0 {
            continue;
        }
        let text = suggestions.rules;
        read_only_once += u64::from(readings == 1);

        let rules = Rules::parse(&text).unwrap();
        let oracles = Oracles {
            rules: Some(&rules),
            ..Oracles::default()
        };
        let mut judge = Judge::new(oracles, "run");
        let mut catalog = oracles.catalog();
        read(&records, &mut catalog, &mut |batch, catalog| {
            judge.feed(oracles, batch, catalog).unwrap()
        });
        for result in judge.finish(oracles, &catalog, None).checks {
            let id = &result.check.id;
            assert_eq!(
                result.outcome.verdict,
                Verdict::Pass,
                "seed {seed}, {id} in\n{text}"
            );
        }
    }
    assert!(read_only_once > seeds / 10, "{read_only_once}");
}
