//! Kills `reprocess` at random points, with a second writer at work, and holds the store against
//! that of one clean pass.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use libtest_mimic::{Failed, Trial};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::shell::Shell;
use crate::snapshot;

const KILLS: u32 = 50;
const LOGS: u32 = 240;
const RULES: &str = "measure top = highest(x)
check level { assert x < 990 }
check settles { when x > 900 assert eventually[0, 3s] x < 500 }";
const REPROCESS: &str = "exec invigil reprocess level.rules archive --store store";

/// Counts the rows that stored runs lack. Each run has two checks and one measurement.
const MISSING_ROWS: &str = "invigil query --store store --format csv 'SELECT \
    2 * count(*) - (SELECT count(*) FROM all_checks) AS a, \
    count(*) - (SELECT count(*) FROM all_measurements) AS b FROM all_runs'";
const NONE_MISSING: &str = "a,b\n0,0\n";

/// Prints all of the store but its times of writing, and verifies it.
const DUMP: &str = r#"
for sql in '* EXCLUDE (added_ns, stored_ns) FROM all_runs' \
    '* FROM '{all_checks,all_violations,all_measurements,rules}; do
    invigil query "SELECT $sql" --store store --format csv | sort
done
invigil store verify store"#;

pub fn trial() -> Trial {
    Trial::test("reprocess, killed and resumed", run)
}

/// Returns a command's output. A check may fail, and on a busy machine a command may say that it
/// waits for the store. Nothing else may come on standard error.
fn output(shell: &Shell, command: &str) -> Result<String, Failed> {
    let output = shell.run(command)?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let is_quiet = stderr
        .lines()
        .all(|line| line.starts_with("note: waiting for store/"));
    if is_quiet && matches!(output.status.code(), Some(0 | 1)) {
        return Ok(String::from_utf8(output.stdout)?);
    }
    Err(format!("{command}: {}: {stderr}", output.status).into())
}

fn log_path(log: u32) -> String {
    format!("archive/build={}/{}.csv", log % 4, log / 4)
}

/// Judges one log into the store with `check`.
fn store_log(shell: &Shell, log: u32) -> Result<(), Failed> {
    let path = log_path(log);
    output(
        shell,
        &format!("invigil check level.rules {path} --store store"),
    )?;
    Ok(())
}

fn run() -> Result<(), Failed> {
    let shell = Shell::new()?;
    let mut random = StdRng::seed_from_u64(6);
    shell.write("level.rules", RULES)?;
    for log in 0..LOGS {
        let rows: String = (0..3000)
            .map(|time| format!("{time},{}\n", random.random_range(0..985 + log % 10)))
            .collect();
        shell.write(&log_path(log), &format!("time,x\n{rows}"))?;
    }

    let start = Instant::now();
    output(&shell, REPROCESS)?;
    let clean_pass = start.elapsed();
    let expected = output(&shell, DUMP)?;
    if expected.lines().count() < 4 * LOGS as usize {
        return Err(format!("a clean pass stores too little:\n{expected}").into());
    }

    let mut kills = 0;
    while kills < KILLS {
        output(&shell, "rm -r store")?;
        store_log(&shell, 0)?;
        kills += kill_beside_second_writer(&shell, clean_pass, &mut random)?;
        let found = output(&shell, DUMP)?;
        if found != expected {
            return Err(snapshot::diff(&expected, &found).into());
        }
    }
    Ok(())
}

/// Does [`kill_until_done`] while another thread keeps storing logs with `check`.
fn kill_beside_second_writer(
    shell: &Shell,
    clean_pass: Duration,
    random: &mut StdRng,
) -> Result<u32, Failed> {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let second_writer = scope.spawn(|| {
            let logs = (0..LOGS).rev().cycle().step_by(7);
            logs.take_while(|_| !is_done.load(Ordering::Relaxed))
                .try_for_each(|log| store_log(shell, log))
        });
        let kills = kill_until_done(shell, clean_pass, random);
        is_done.store(true, Ordering::Relaxed);
        second_writer
            .join()
            .map_err(|_| "the second writer panicked")??;
        kills
    })
}

/// Starts and kills `reprocess` until it gets to its end. Returns how often it was killed.
fn kill_until_done(
    shell: &Shell,
    clean_pass: Duration,
    random: &mut StdRng,
) -> Result<u32, Failed> {
    let staging = shell.path("store/.invigil-staging");
    let mut kills = 0;
    loop {
        let mut child = shell.command(REPROCESS).stdout(Stdio::null()).spawn()?;
        thread::sleep(clean_pass.mul_f64(random.random_range(0.0..0.5)));
        // A commit is a small part of the time, so every other kill waits for one.
        while kills % 2 == 0 && !staging.exists() && child.try_wait()?.is_none() {
            thread::sleep(Duration::from_micros(200));
        }
        thread::sleep(Duration::from_micros(random.random_range(0..15_000)));
        child.kill()?;

        let status = child.wait()?;
        let missing = output(shell, MISSING_ROWS)?;
        match status.code() {
            None if missing == NONE_MISSING => kills += 1,
            Some(1) if missing == NONE_MISSING => return Ok(kills),
            _ => return Err(format!("after {kills} kills, {status}; missing:\n{missing}").into()),
        }
    }
}
