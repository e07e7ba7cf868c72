//! Tests the transcripts themselves, by replaying each against a stub that always fails.
//!
//! A command that calls `invigil`, and still gives its expected output, tests nothing. That happens
//! when it compares two outputs of Invigil, which are then both empty. A transcript that never
//! calls `invigil` fails here too.

use std::fs;
use std::path::Path;

use libtest_mimic::{Failed, Trial};

use crate::shell::Shell;
use crate::{repository, transcript};

/// The programs that would wait for what the stub never does, or that need a broker.
const SKIPPED_PROGRAMS: [&str; 3] = ["await", "kafka", "sleep"];

/// Ends a command that waits at a named pipe for the stub. It then counts as having failed.
const TIME_LIMIT_SECONDS: u32 = 1;

/// The file that the stub leaves beside its link when it is called.
const CALL_MARKER: &str = ".bin/invigil.called";

pub fn trials() -> Vec<Trial> {
    transcript::paths()
        .into_iter()
        .map(|path| {
            let name = repository::name_of(&path).replace("tests/cases/", "stub/");
            let is_large = transcript::is_large(&path);
            Trial::test(name, move || check(&path)).with_ignored_flag(is_large)
        })
        .collect()
}

fn check(path: &Path) -> Result<(), Failed> {
    let stub = repository::path("tests/bin/always-fail");
    let mut shell = Shell::with_binary(&stub)?;
    shell.time_limit_seconds = Some(TIME_LIMIT_SECONDS);
    for name in SKIPPED_PROGRAMS {
        shell.install(name, &repository::path("tests/bin/do-nothing"))?;
    }

    let mut calls_invigil = false;
    let mut vacuous_commands = String::new();
    let text = fs::read_to_string(path)?;
    for section in transcript::sections(&text) {
        let Some(outcome) = section.perform(&shell)? else {
            continue;
        };
        let was_called = fs::remove_file(shell.path(CALL_MARKER)).is_ok();
        // On a busy machine, a signal or the time limit can end the stub before it leaves its mark.
        calls_invigil |= was_called || section.heading.contains("invigil ");
        if was_called && transcript::render(&outcome)? == section.body {
            vacuous_commands += section.heading;
        }
    }

    if !calls_invigil {
        return Err("no command calls invigil".into());
    }
    if !vacuous_commands.is_empty() {
        return Err(format!("these pass even if invigil always fails:\n{vacuous_commands}").into());
    }
    Ok(())
}
