//! Makes random runs, and the flaws that they have without `assume complete_log`.

use rand::Rng;
use rand::rngs::StdRng;

use super::{EVENTS, Generator};
use crate::tests::ast::{Record, Run, SIGNALS, field};

impl Generator<'_> {
    pub fn run(&mut self) -> Run {
        self.run_with_events(0.5)
    }

    pub fn run_with_events(&mut self, share: f64) -> Run {
        let chance_of_nan = self.pick(&[0.0, 0.0, 0.1]);
        let chance_of_gap = self.pick(&[0.0, 0.0, 0.0, 0.06]);
        let mut time = 0;
        let mut records = Vec::new();
        for _ in 0..1 + self.below(36) {
            let event = self.sometimes(share, |this| this.pick(&EVENTS));
            let mut record = Record {
                time,
                event,
                ..Record::default()
            };
            let (names, chance_of_field) = match event {
                Some(_) => (&["id", "n"][..], 1.0 - chance_of_nan),
                None => (&SIGNALS[..], 0.75),
            };
            for &name in names {
                let value = self
                    .sometimes(chance_of_nan, |_| f64::NAN)
                    .unwrap_or(self.below(3) as f64);
                if self.random.random_bool(chance_of_field) {
                    record.fields.push((name, value));
                }
            }
            let gap = self.sometimes(chance_of_gap, |this| Record {
                time,
                gap_until: Some(time + 1 + this.below(4)),
                ..Record::default()
            });
            records.push(gap.unwrap_or(record));
            time += self.pick(&[0, 0, 1, 1, 1, 2, 4]);
        }
        Run {
            start: self.pick(&[0, -17, 1_798_217_775_000_000_000]),
            records,
            max_age_of_c: None,
            layout: None,
            is_complete: true,
        }
    }
}

/// Takes `assume complete_log` away, and gives the run some of the flaws that then count.
pub fn make_doubtful(run: &mut Run, random: &mut StdRng) {
    run.is_complete = false;
    if random.random_bool(0.5) {
        // Without ties, the reference can judge more kinds of check.
        let mut sampled = std::collections::HashSet::new();
        for record in run
            .records
            .iter_mut()
            .filter(|record| record.event.is_none())
        {
            record
                .fields
                .retain(|&(name, _)| name == "k" || sampled.insert((record.time, name)));
        }
    }
    let share_lacking = [0.0, 0.0, 0.2][random.random_range(0..3)];
    for record in run
        .records
        .iter_mut()
        .filter(|record| record.event.is_none() && record.gap_until.is_none())
    {
        let name = SIGNALS[random.random_range(0..SIGNALS.len())];
        if random.random_bool(share_lacking)
            && record.fields.iter().all(|&(other, _)| other != name)
        {
            record.lacks = Some(name);
        }
    }
    if random.random_bool(0.15) {
        start_with_bursts(run, random);
    }
}

/// Puts bursts of samples before the run. One or two pauses after bursts are silences, and three
/// are a rhythm.
fn start_with_bursts(run: &mut Run, random: &mut StdRng) {
    let key_of = |name: &str| {
        let sample = run
            .records
            .iter()
            .find(|record| record.event.is_none() && field(record, name).is_some())?;
        Some(("k", field(sample, "k")?))
    };
    let mut records = Vec::new();
    let mut time = 0;
    for _ in 0..[1, 1, 1, 2, 3][random.random_range(0..5)] {
        for _ in 0..random.random_range(3..7) {
            for name in SIGNALS {
                let fields = [(name, f64::from(random.random_range(0..3)))]
                    .into_iter()
                    .chain(key_of(name))
                    .collect();
                records.push(Record {
                    time,
                    fields,
                    ..Record::default()
                });
            }
            time += 1;
        }
        time += random.random_range(48..56);
    }
    let later = |record: &Record| Record {
        time: record.time + time,
        gap_until: record.gap_until.map(|until| until + time),
        ..record.clone()
    };
    records.extend(run.records.iter().map(later));
    run.records = records;
}
