//! Edits are planted in a long run, and the diff must find those and nothing else.

use invigil_monitors::Verdict;
use invigil_oracle::internal::{Comparison, Deviation, DeviationKind, Diff};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::seq::index::sample;
use rand::{Rng, SeedableRng};

use crate::{compare, compare_in_pieces, gold, restore, seeds, stored_and_opened};

const NAMES: [&str; 5] = ["Command", "Ack", "Move", "Stop", "Beat"];
/// Edits are at least half this many events apart.
const SPACING: usize = 60;

/// One event of one robot.
#[derive(Clone, Copy)]
struct Record {
    ms: i64,
    name: &'static str,
    robot: usize,
    value: u32,
}

/// Each robot has an event every second. The signal `volts` has a sample half-way between them.
struct Run {
    robots: Vec<Vec<Record>>,
    volts: Vec<f64>,
}

/// A deviation's kind, its robot, and its second in the gold.
type Found = (DeviationKind, usize, i64);

impl Run {
    /// Makes a random run. With few `values`, many events are alike.
    fn new(seconds: i64, robots: usize, values: u32, random: &mut StdRng) -> Run {
        let mut record = |robot, second| Record {
            ms: 1_000 * second,
            name: NAMES.choose(random).unwrap(),
            robot,
            value: random.random_range(0..values),
        };
        let robots: Vec<Vec<_>> = (0..robots)
            .map(|robot| (0..seconds).map(|second| record(robot, second)).collect())
            .collect();
        Run {
            volts: robots[0]
                .iter()
                .map(|_| random.random_range(27.0..29.0))
                .collect(),
            robots,
        }
    }

    /// Writes the run as JSON Lines. Every event gets a new id, and a jitter that shuffles the
    /// robots.
    fn log(&self, start_ms: i64, random: &mut StdRng) -> String {
        let mut lines = vec![
            (-500, String::new()),
            (1_000 * self.volts.len() as i64, String::new()),
        ];
        for &Record {
            ms,
            name,
            robot,
            value,
        } in self.robots.iter().flatten()
        {
            let id: u32 = random.random();
            lines.push((
                ms + random.random_range(0..100),
                format!(r#","event":"{name}","robot":{robot},"id":{id},"value":{value}"#),
            ));
        }
        lines.extend(
            self.volts
                .iter()
                .zip(0..)
                .map(|(volts, second)| (1_000 * second + 500, format!(r#","volts":{volts}"#))),
        );
        lines.sort_by_key(|&(ms, _)| ms);
        lines
            .iter()
            .map(|(ms, fields)| format!("{{\"time_ms\":{}{fields}}}\n", start_ms + ms))
            .collect()
    }

    /// Makes some edits of these kinds, and returns the deviations that they should give.
    fn plant(&mut self, kinds: &[DeviationKind], random: &mut StdRng) -> Vec<Found> {
        let free_slots = self.volts.len() / SPACING;
        let count = random.random_range(1..=free_slots.min(20));
        let mut slots = sample(random, free_slots, count).into_vec();
        slots.sort_unstable();
        let plant_one = |slot: usize| {
            let kind = *kinds.choose(random).unwrap();
            let robot = random.random_range(0..self.robots.len());
            let records = &mut self.robots[robot];
            let place = slot * SPACING + random.random_range(10..SPACING / 2);
            match kind {
                DeviationKind::Missing => {
                    records.remove(place);
                }
                DeviationKind::Extra => records.push(Record {
                    ms: records[place].ms + 400,
                    name: "Fault",
                    ..records[place]
                }),
                DeviationKind::Changed => records[place].value += 1_000_000,
                DeviationKind::Reordered => {
                    records[place].ms += 1_000 * [-9, -3, 2, 8].choose(random).unwrap() + 400
                }
                DeviationKind::Timing => records[place].ms += [-600, 600].choose(random).unwrap(),
                DeviationKind::Signal => self.volts[place] += 0.2,
            }
            (
                kind,
                if kind == DeviationKind::Signal {
                    0
                } else {
                    robot
                },
                place as i64,
            )
        };
        let mut planted: Vec<_> = slots.into_iter().rev().map(plant_one).collect();
        planted.sort_unstable();
        planted
    }
}

/// Returns the deviations that a comparison found, in order.
fn found(comparison: &Comparison, gold_start_ms: i64) -> Vec<Found> {
    let one = |deviation: &Deviation| {
        let robot = deviation.event().map_or(0, |event| {
            event.fields()["robot"].to_integer().unwrap() as usize
        });
        (
            deviation.kind(),
            robot,
            (deviation.gold.time / 1_000_000 - gold_start_ms).div_euclid(1_000),
        )
    };
    let mut found: Vec<_> = comparison.deviations.iter().map(one).collect();
    found.sort_unstable();
    found
}

#[test]
fn it_reports_the_planted_edits_and_nothing_else() {
    use DeviationKind::{Changed, Extra, Missing, Reordered, Signal, Timing};
    let mut seen = std::collections::BTreeSet::new();
    for seed in seeds(100) {
        let random = &mut StdRng::seed_from_u64(seed);
        // Among events that are alike, only their times tell which one was edited, and nothing
        // tells which one moved.
        let (timing, values, kinds) = match seed % 3 {
            0 => ("timing 200ms", 1_000_000, &DeviationKind::ALL[..]),
            1 => (
                "",
                1_000_000,
                &[Missing, Extra, Changed, Reordered, Signal][..],
            ),
            _ => (
                "timing 200ms",
                1,
                &[Missing, Extra, Changed, Timing, Signal][..],
            ),
        };
        let robots = [1, 4][seed as usize % 2];
        // Long runs outgrow the lookahead. Most runs are short, so that many seeds can be tried.
        let events = if seed % 1_000 < 12 { 10_000 } else { 1_000 };
        let mut run = Run::new(events / robots as i64, robots, values, random);
        let gold = gold(
            &format!("mask id\nstream per robot\ntolerance volts 0.1\n{timing}"),
            &[run.log(5_000, random)],
        );
        let (verdict, unedited) = compare(&gold, &run.log(70_000, random));
        assert_eq!(verdict, Verdict::Pass, "seed {seed}");
        assert_eq!(unedited.deviations, [], "seed {seed}");

        let planted = run.plant(kinds, random);
        let log = run.log(90_000, random);
        let (verdict, whole) = compare(&gold, &log);
        assert_eq!(verdict, Verdict::Fail, "seed {seed}");
        assert_eq!(found(&whole, 5_000), planted, "seed {seed}");
        let (_, against_stored) = compare(&stored_and_opened(&gold), &log);
        assert_eq!(found(&against_stored, 500), planted, "seed {seed}");

        let mut announced = 0;
        let between = |diff: &mut Diff| {
            announced += diff.take_news().len();
            restore(diff);
        };
        let longest = [100, 1_000, 30_000][random.random_range(0..3)];
        let size = || random.random_range(longest / 2..longest) * 5;
        let (_, in_pieces) = compare_in_pieces(&gold, &log, size, between);
        assert_eq!(in_pieces, whole, "seed {seed}");
        assert_eq!(
            announced,
            planted.len(),
            "each is told before the run ends, seed {seed}"
        );
        seen.extend(planted.into_iter().map(|(kind, ..)| kind));
    }
    assert_eq!(seen.len(), DeviationKind::ALL.len());
}

/// Writes a log with an event each second. Equal numbers give equal events.
fn numbered_log(events: &[u32]) -> String {
    let mut log = String::new();
    for (time, &number) in events.iter().enumerate() {
        let name = NAMES[number as usize / 2];
        let field = number % 2;
        log += &format!("{{\"time\":{time},\"event\":\"{name}\",\"n\":{field}}}\n");
    }
    log
}

/// However dense the edits, and however alike the events, the deviations account for the
/// difference.
#[test]
fn only_equal_runs_pass() {
    for seed in seeds(1_500) {
        let random = &mut StdRng::seed_from_u64(seed);
        let kinds = random.random_range(1..5);
        let length = random.random_range(1..150);
        let good: Vec<u32> = (0..length).map(|_| random.random_range(0..kinds)).collect();
        let mut edited = good.clone();
        for _ in 0..[0, 1, 2, 5, 60][seed as usize % 5] {
            let place = random.random_range(0..edited.len());
            match random.random_range(0..3) {
                0 if edited.len() > 1 => {
                    edited.remove(place);
                }
                1 => edited[place] = random.random_range(0..=kinds),
                _ => edited.insert(place, random.random_range(0..=kinds)),
            }
        }

        let gold = gold("lookahead 20", &[numbered_log(&good)]);
        let log = numbered_log(&edited);
        let (verdict, whole) = compare(&gold, &log);
        let expected = if good == edited {
            Verdict::Pass
        } else {
            Verdict::Fail
        };
        assert_eq!(verdict, expected, "seed {seed}");
        let (_, in_pieces) =
            compare_in_pieces(&gold, &log, || random.random_range(1..200), restore);
        assert_eq!(in_pieces, whole, "seed {seed}");

        if whole.gave_up_at.is_none() && whole.deviations.len() as u64 == whole.unexpected {
            let count = |kind| {
                whole
                    .deviations
                    .iter()
                    .filter(|deviation| deviation.kind() == kind)
                    .count()
            };
            assert_eq!(
                good.len() + count(DeviationKind::Extra),
                edited.len() + count(DeviationKind::Missing),
                "seed {seed}"
            );
        }
    }
}
