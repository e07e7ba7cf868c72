//! Writes the rules file.

use std::borrow::Borrow;

use indexmap::{IndexMap, IndexSet};
use invigil_ingest::SourceFile;
use invigil_monitors::quote_text;
use itertools::Itertools;

use super::sampling::Excuses;
use super::trial::PackReview;
use super::{Candidate, Kind};

/// How many names a comment lists, before it counts the rest.
const LISTED_NAMES: usize = 5;

const INTRODUCTION: &str = "\
    # Each check is a suggestion. It says what good runs did, with some room to spare, and not \
    what your system must do.\n\
    # Review it: put in the real limit, and take away `tag suggested`. Delete what does not \
    matter.\n";

const ABOUT_DECLARATIONS: &str = "\n\
    # How this log is sampled. Without these lines, some checks are inconclusive on it. Delete any \
    that hides a fault.\n";

const ABOUT_WAIVERS: &str = "\n\
    # A good run fails these checks of the pack. Find out why, and then delete the line.\n";

const ABOUT_UNSETTLED: &str = "\n\
    # A good run lacks what it takes to judge these checks of the pack, so it cannot pass.\n\
    # To accept that, take the `#` off a line. Its check then counts for no run.\n";

/// The groups of checks in their order, each with its comment.
const SECTIONS: [(&[Kind], &str); 7] = [
    (
        &[Kind::Alarm],
        "Alarms: these limits are the dictionary's own, and no suggestions.",
    ),
    (
        &[Kind::Template],
        "Topics: each keeps its rate, and its messages are sound and on time.",
    ),
    (
        &[Kind::Range, Kind::Rise],
        "Ranges: each number stays near the values that it had.",
    ),
    (
        &[Kind::Rate],
        "Rates: a number that changed smoothly does not jump.",
    ),
    (
        &[Kind::Length, Kind::Stillness, Kind::Silence],
        "Signs of life: the run is not cut short, and nothing sticks or falls silent.",
    ),
    (
        &[Kind::Constant, Kind::Values, Kind::Changes],
        "Modes: a flag or a state has only the values and the changes that it had.",
    ),
    (
        &[Kind::Answer],
        "Commands and their answers: each answer comes in time.",
    ),
];

/// The signals and the checks that the file lacks, by the reason for that.
#[derive(Default)]
pub(super) struct LeftOut(IndexMap<String, IndexSet<String>>);

impl LeftOut {
    pub fn add(&mut self, reason: &str, name: &str) {
        let names = self.0.entry(reason.to_owned()).or_default();
        names.insert(name.to_owned());
    }
}

/// Makes a text safe to put in a comment.
fn in_a_comment(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Lists the first few names for a comment.
fn some_of(mut names: impl ExactSizeIterator<Item = impl AsRef<str>>) -> String {
    let first = names.by_ref().take(LISTED_NAMES);
    let listed = first.map(|name| in_a_comment(name.as_ref())).join(", ");
    match names.len() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// Returns the whole file.
pub(super) fn file(
    runs: &[&str],
    pack: Option<&SourceFile>,
    review: &PackReview,
    checks: &[Candidate],
    left_out: &LeftOut,
) -> String {
    let runs = some_of(runs.iter());
    let mut text = format!("# Written by `invigil init` from {runs}.\n{INTRODUCTION}");
    text += &import(pack);

    let waiver = |check: &str, reason: String| format!("waive {check} {}\n", quote_text(&reason));
    if !review.failed.is_empty() {
        text += ABOUT_WAIVERS;
    }
    for (check, run) in &review.failed {
        text += &waiver(check, format!("Suggested: it fails on the good run {run}"));
    }
    if !review.unsettled.is_empty() {
        text += ABOUT_UNSETTLED;
    }
    for (check, run) in &review.unsettled {
        let reason = format!("it cannot be judged on the good run {}", in_a_comment(run));
        text += &format!("# {}", waiver(check, reason));
    }

    text += &body(checks);
    if !left_out.0.is_empty() {
        text += "\n# Left out\n";
    }
    for (reason, names) in &left_out.0 {
        text += &format!("# {}: {}\n", in_a_comment(reason), some_of(names.iter()));
    }
    text
}

/// Returns the line that imports the pack, with its comment.
pub(super) fn import(pack: Option<&SourceFile>) -> String {
    pack.map_or(String::new(), |pack| {
        let name = pack.name.trim_start_matches("pack:");
        format!(
            "\n# These rules build on a pack, which `invigil packs {name}` prints.\nimport {}\n",
            quote_text(&pack.name)
        )
    })
}

/// Returns the `signal` lines that the checks need.
pub(super) fn declarations(checks: &[impl Borrow<Candidate>]) -> Vec<String> {
    let mut all = Excuses::default();
    for check in checks {
        all.add_declarations(&check.borrow().excuses);
    }
    all.declarations()
}

/// Returns the checks in their groups, after the lines that they need.
pub(super) fn body(checks: &[impl Borrow<Candidate>]) -> String {
    let declarations = declarations(checks);
    let mut text = String::new();
    if !declarations.is_empty() {
        text += ABOUT_DECLARATIONS;
    }
    text.extend(declarations.iter().flat_map(|line| [line, "\n"]));
    for (kinds, comment) in SECTIONS {
        let group: Vec<&Candidate> = checks
            .iter()
            .map(Borrow::borrow)
            .filter(|check: &&Candidate| kinds.contains(&check.suggestion.kind))
            .sorted_by_key(|check| check.position)
            .collect();
        if !group.is_empty() {
            text += &format!("\n# {comment}\n");
        }
        text.extend(group.into_iter().map(check));
    }
    text
}

fn check(check: &Candidate) -> String {
    let suggestion = &check.suggestion;
    let (preface, tag) = match suggestion.kind {
        Kind::Alarm => ("", "alarm"),
        _ => ("Suggested: ", "suggested"),
    };
    let description = quote_text(&format!("{preface}{}", suggestion.description));
    let mut text = format!("\ncheck {} {description} {{\n  tag {tag}", check.id);
    if !suggestion.seen.is_empty() {
        text += &format!("  # seen: {}", in_a_comment(&suggestion.seen));
    }
    if !check.only_with.is_empty() {
        text += &format!("\n  only_with {}", check.only_with.join(", "));
    }
    for line in check.excuses.warmup().iter().chain(&suggestion.lines) {
        text += &format!("\n  {line}");
    }
    text + "\n}\n"
}
