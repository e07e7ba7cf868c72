//! Runs the examples in the README and in `docs/`. What is done with a fenced block depends on the
//! words after its opening fence:
//!
//! - `csv drive.csv`, or any language and a name: the block is written to that file.
//! - `rules`: the block must have no mistakes.
//! - `console`: its commands must give the output shown. If any program in them fails, the exit
//!   codes follow in order, as in `console exit=1,2`. A rendered page does not show them.

use itertools::Itertools;
use libtest_mimic::{Failed, Trial};

use crate::shell::Shell;
use crate::{repository, snapshot};

const CLOSING_FENCE: &str = "```\n";

/// Makes a test of each page.
pub fn trials() -> Vec<Trial> {
    let mut pages = repository::files("docs", "md");
    pages.push(repository::path("README.md"));
    pages
        .into_iter()
        .map(|path| snapshot::trial(path, replay))
        .collect()
}

/// Returns the page with the output that its commands give now.
fn replay(page: &str) -> Result<String, Failed> {
    let shell = Shell::new()?;
    // A page names a sample as a reader would from the repository's root.
    if page.contains(" tests/data/") {
        std::fs::create_dir(shell.path("tests"))?;
        std::os::unix::fs::symlink(repository::path("tests/data"), shell.path("tests/data"))?;
    }
    let mut replayed = String::new();
    let mut lines = page.split_inclusive('\n');
    while let Some(line) = lines.next() {
        let Some(mut words) = line.strip_prefix("```").map(str::split_whitespace) else {
            replayed += line;
            continue;
        };
        let block: String = lines
            .by_ref()
            .take_while(|line| *line != CLOSING_FENCE)
            .collect();

        let language = words.next();
        if language == Some("console") {
            replayed += &replay_console(&shell, &block)?;
            continue;
        }
        if let Some(name) = words.next() {
            shell.write(name, &block)?;
        }
        if language == Some("rules") {
            check_rules(&shell, &block)?;
        }
        replayed.extend([line, &block, CLOSING_FENCE]);
    }
    Ok(replayed)
}

/// Runs the commands of a `console` block, and returns the whole block with its fences.
fn replay_console(shell: &Shell, block: &str) -> Result<String, Failed> {
    let mut session = String::new();
    let mut exit_codes = Vec::new();
    for command in block.lines().filter_map(|line| line.strip_prefix("$ ")) {
        let outcome = shell.run_recording_exit_codes(&format!("exec 2>&1; {command}"))?;
        session += &format!("$ {command}\n{}", outcome.stdout);
        exit_codes.extend(outcome.exit_codes);
    }

    let mut fence = "```console".to_owned();
    if !exit_codes.is_empty() {
        fence += &format!(" exit={}", exit_codes.iter().join(","));
    }
    Ok(format!("{fence}\n{session}{CLOSING_FENCE}"))
}

/// Fails if the rules have a mistake, in which case `check` writes no report.
fn check_rules(shell: &Shell, rules: &str) -> Result<(), Failed> {
    shell.write(".block.rules", rules)?;
    shell.json("printf 'time\\n0\\n' | invigil check .block.rules - --format json")?;
    Ok(())
}
