//! Suggests checks from a run that is known to be good: ranges, rates, changes of mode, and answers
//! to commands.
//!
//! 1. `profile` reads the run, and notes what each signal and each event does.
//! 2. `signals` makes checks from each profile by itself, with limits that `round` widens and
//!    tidies.
//! 3. `responses` reads the run again, to find which events or switches answer which others.
//! 4. The checks are tried on the run, except for those that the profile proves. `sampling` finds
//!    the lines that the inconclusive ones need, and any that still does not pass is left out.

mod profile;
mod responses;
mod round;
mod sampling;
mod signals;

use std::borrow::Borrow;
use std::collections::{BTreeSet, HashSet};

use invigil_ingest::{Batch, Catalog, InputError, Time};
use invigil_monitors::{Rules, Verdict, quote_text};
use itertools::Itertools;
use profile::Profiles;
use responses::Answers;
use sampling::Sampling;

use crate::judge::{Judge, Oracles};
use crate::verdict::CheckResult;

/// A function that reads the whole run once more with a catalog, and hands over each batch.
pub type Reread<'a> = dyn FnMut(&mut Catalog, &mut (dyn FnMut(&Batch, &Catalog) + Send)) -> Result<(), InputError>
    + 'a;

const INTRODUCTION: &str = "\
    # Each check is a suggestion. It says what one run did, with some room to spare, and not what \
    your system must do.\n\
    # Review it: put in the real limit, and take away `tag suggested`. Delete what does not \
    matter.\n";

const ABOUT_DECLARATIONS: &str = "\n\
    # How this log is sampled. Without these lines, some checks are inconclusive on it. Delete any \
    that hides a fault.\n";

/// What `invigil init` writes, and what it says of that.
pub struct Suggestions {
    /// A rules file, all of whose checks pass on the run once its gaps are bridged.
    pub rules: String,
    /// How many checks it has.
    pub count: usize,
    /// How many lines excuse a pause, a late start or shared instants.
    pub excuses: usize,
    /// The run's longest gap, rounded up.
    pub max_gap: Option<Time>,
    /// The names of the run's signals.
    pub signals: Vec<String>,
}

/// The sections of the rules file, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Ranges,
    Rates,
    Modes,
    Answers,
}

/// One suggested check.
struct Suggestion {
    topic: Topic,
    /// What its id is made from.
    name: String,
    description: String,
    /// What the run did, for a comment.
    seen: String,
    /// The lines of its body.
    lines: Vec<String>,
    /// Whether the profile shows that the check passes, so that it need not be tried.
    is_proven: bool,
}

/// A suggestion as it is tried out.
struct Candidate {
    suggestion: Suggestion,
    id: String,
    /// The `signal` lines that it needs.
    declarations: Vec<String>,
}

impl Topic {
    fn title(self) -> &'static str {
        match self {
            Topic::Ranges => "Ranges",
            Topic::Rates => "Rates",
            Topic::Modes => "Modes",
            Topic::Answers => "Commands and their answers",
        }
    }
}

impl Suggestion {
    fn text(&self, id: &str) -> String {
        let lines: String = self
            .lines
            .iter()
            .map(|line| format!("  {line}\n"))
            .collect();
        let description = quote_text(&format!("Suggested: {}", self.description));
        let seen = in_a_comment(&self.seen);
        format!("\ncheck {id} {description} {{\n  tag suggested  # seen: {seen}\n{lines}}}\n")
    }
}

/// Makes a text safe to put in a comment.
fn in_a_comment(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Suggests checks for the run that `read` reads. It is read up to four times: for its profile, for
/// the delays of its responses, and twice to try the checks.
pub fn suggest(run: &str, read: &mut Reread) -> Result<Suggestions, InputError> {
    let mut catalog = Catalog::everything();
    let mut profile = Profiles::default();
    read(&mut catalog, &mut |batch, catalog| {
        profile.add(batch, catalog)
    })?;
    let mut responses = Answers::new(&profile, &catalog);
    if responses.has_candidates() {
        read(&mut catalog.clone(), &mut |batch, _| responses.add(batch))?;
    }

    let mut left_out = Vec::new();
    let mut suggestions = signals::suggest(&profile, &catalog, &mut left_out);
    if let Some(excess) = responses.excess.take() {
        left_out.push(excess);
    }
    suggestions.extend(responses.suggest(profile.end, &catalog));
    suggestions.sort_by_key(|suggestion| suggestion.topic);
    let checks = keep_those_that_pass(suggestions, read, &mut left_out)?;

    let mut rules = format!(
        "# Written by `invigil init` from {}.\n{INTRODUCTION}{}",
        in_a_comment(run),
        text_of(&checks)
    );
    if !left_out.is_empty() {
        rules += "\n# Left out\n";
    }
    for reason in &left_out {
        rules += &format!("# {}\n", in_a_comment(reason));
    }

    let warmups = checks
        .iter()
        .flat_map(|check| &check.suggestion.lines)
        .filter(|line| line.starts_with("warmup "));
    let signals = profile
        .signals(&catalog)
        .map(|(_, name, _)| name.to_owned());
    Ok(Suggestions {
        rules,
        count: checks.len(),
        excuses: declarations(&checks).len() + warmups.count(),
        max_gap: profile.longest_gap.map(round::duration_above),
        signals: signals.collect(),
    })
}

/// Tries the suggestions on the run, and returns those that pass. `left_out` gets a reason for each
/// other.
fn keep_those_that_pass(
    suggestions: Vec<Suggestion>,
    read: &mut Reread,
    left_out: &mut Vec<String>,
) -> Result<Vec<Candidate>, InputError> {
    let mut checks = Vec::new();
    let mut ids = HashSet::new();
    for suggestion in suggestions {
        let id = unique_id(&suggestion.name, &mut ids);
        // A name may be one that rules cannot spell.
        if Rules::parse(&suggestion.text(&id)).is_ok() {
            checks.push(Candidate {
                suggestion,
                id,
                declarations: Vec::new(),
            });
        } else {
            left_out.push(format!("{}: it cannot be written", suggestion.name));
        }
    }

    let mut unproven: Vec<_> = checks
        .iter_mut()
        .filter(|check| !check.suggestion.is_proven)
        .collect();
    let mut verdicts = settle(&mut unproven, read)?.into_iter();
    let fails = |check: &mut Candidate| {
        !check.suggestion.is_proven && verdicts.next() != Some(Verdict::Pass)
    };
    for check in checks.extract_if(.., fails) {
        let name = check.suggestion.name;
        left_out.push(format!("{name}: this run does not bear it out"));
    }
    Ok(checks)
}

/// Makes a check's id from a name, with a number if that id is taken, and adds it to those taken.
fn unique_id(name: &str, taken: &mut HashSet<String>) -> String {
    let words = name.split(|symbol: char| !symbol.is_alphanumeric());
    let mut stem = words.filter(|word| !word.is_empty()).join("_");
    if !stem.starts_with(char::is_alphabetic) {
        stem.insert(0, '_');
    }
    let mut id = stem.clone();
    let mut number = 1;
    while !taken.insert(id.clone()) {
        number += 1;
        id = format!("{stem}_{number}");
    }
    id
}

/// Returns the `signal` lines that the checks need.
fn declarations(checks: &[impl Borrow<Candidate>]) -> BTreeSet<&String> {
    checks
        .iter()
        .flat_map(|check| &check.borrow().declarations)
        .collect()
}

/// Returns the rules file for some checks, without its introduction.
fn text_of(checks: &[impl Borrow<Candidate>]) -> String {
    let checks: Vec<&Candidate> = checks.iter().map(Borrow::borrow).collect();
    let declarations = declarations(&checks);
    let mut text = String::new();
    if !declarations.is_empty() {
        text += ABOUT_DECLARATIONS;
    }
    text.extend(declarations.into_iter().flat_map(|line| [line, "\n"]));
    for group in checks.chunk_by(|one, next| one.suggestion.topic == next.suggestion.topic) {
        let title = group[0].suggestion.topic.title();
        text += &format!("\n# {title}\n");
        text.extend(group.iter().map(|check| check.suggestion.text(&check.id)));
    }
    text
}

/// Gives the checks that are inconclusive the lines that they need, and returns each one's verdict
/// with those.
fn settle(checks: &mut [&mut Candidate], read: &mut Reread) -> Result<Vec<Verdict>, InputError> {
    if checks.is_empty() {
        return Ok(Vec::new());
    }
    let mut sampling = Sampling::default();
    let (mut results, catalog) = try_out(checks, read, &mut |batch, catalog| {
        sampling.add(batch, catalog)
    })?;
    let mut has_changed = false;
    for (check, result) in checks.iter_mut().zip(&results) {
        if result.outcome.verdict != Verdict::Inconclusive {
            continue;
        }
        let warmup = sampling.warmup(&result.check);
        check.declarations = sampling.declarations(&result.check, &catalog);
        has_changed |= warmup.is_some() || !check.declarations.is_empty();
        if let Some(warmup) = warmup {
            check.suggestion.lines.insert(0, warmup);
        }
    }
    if has_changed {
        (results, _) = try_out(checks, read, &mut |_, _| ())?;
    }
    Ok(results
        .iter()
        .map(|result| result.outcome.verdict)
        .collect())
}

/// Returns each check's result as if nothing were lost, and the catalog that the run was read with.
/// `observe` sees each batch too.
fn try_out(
    checks: &[&mut Candidate],
    read: &mut Reread,
    observe: &mut (dyn FnMut(&Batch, &Catalog) + Send),
) -> Result<(Vec<CheckResult>, Catalog), InputError> {
    let rules = Rules::parse(&text_of(checks))
        .map_err(|diagnostics| InputError::new(&diagnostics[0].message, &diagnostics[0].remedy))?;
    let oracles = Oracles {
        rules: Some(&rules),
        ..Oracles::default()
    };
    let mut judge = Judge::new(oracles, "");
    let mut catalog = oracles.catalog();
    let mut error = None;
    read(&mut catalog, &mut |batch, catalog| {
        let whole = Batch {
            gaps: Vec::new(),
            losses: Vec::new(),
            ..batch.clone()
        };
        observe(&whole, catalog);
        if error.is_none() {
            error = judge.feed(oracles, &whole, catalog).err();
        }
    })?;
    match error {
        Some(error) => Err(error),
        None => Ok((judge.finish(oracles, &catalog, None).checks, catalog)),
    }
}
