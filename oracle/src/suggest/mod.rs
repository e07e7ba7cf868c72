//! Suggests checks from a run that is known to be good: ranges, rates, changes of mode, and answers to commands.

mod answers;
mod habits;
mod round;
mod signals;

use std::collections::HashSet;

use answers::Answers;
use habits::Habits;
use invigil_ingest::{Batch, Catalog, Problem, Time};
use invigil_monitors::{Rules, Verdict, quote_text};

use crate::{Judge, Oracles};

/// Reads the whole run once more with that catalog, and hands over each batch.
pub type Reread<'a> = dyn FnMut(&mut Catalog, &mut dyn FnMut(&Batch, &Catalog)) -> Result<(), Problem> + 'a;

const INTRODUCTION: &str = "\
# Each check is a suggestion. It says what one run did, with some room to spare, and not what your system must do.
# Review it: put in the real limit, and take away `tag suggested`. Delete what does not matter.
";

pub struct Suggestions {
    /// A rules file, all of whose checks pass on the run once its gaps are bridged.
    pub rules: String,
    pub count: usize,
    /// The longest gap, rounded up.
    pub max_gap: Option<Time>,
    pub signals: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Ranges,
    Rates,
    Modes,
    Answers,
}

struct Suggestion {
    topic: Topic,
    /// What its id is made from.
    name: String,
    description: String,
    /// What the run did.
    seen: String,
    lines: Vec<String>,
}

impl Suggestion {
    fn text(&self, id: &str) -> String {
        let lines: String = self.lines.iter().map(|line| format!("  {line}\n")).collect();
        let (description, seen) = (quote_text(&format!("Suggested: {}", self.description)), in_a_comment(&self.seen));
        format!("\ncheck {id} {description} {{\n  tag suggested  # seen: {seen}\n{lines}}}\n")
    }
}

fn in_a_comment(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Reads the run up to three times: for its habits, for the delays of its answers, and to try the checks.
pub fn suggest(run: &str, read: &mut Reread) -> Result<Suggestions, Problem> {
    let (mut catalog, mut habits) = (Catalog::everything(), Habits::default());
    read(&mut catalog, &mut |batch, _| habits.add(batch))?;
    let mut answers = Answers::new(&habits, &catalog);
    if answers.has_candidates() {
        read(&mut catalog.clone(), &mut |batch, _| answers.add(batch))?;
    }
    let (mut suggestions, mut left_out) = signals::suggest(&habits, &catalog);
    left_out.extend(answers.excess.take());
    suggestions.extend(answers.suggest(habits.span.1, &catalog));
    suggestions.sort_by_key(|suggestion| suggestion.topic);
    let mut checks: Vec<_> = suggestions.iter().zip(ids(&suggestions)).map(|(it, id)| (it, it.text(&id))).collect();
    // A name may be one that rules cannot spell.
    checks
        .retain(|(it, text)| Rules::parse(text).map_err(|_| left_out.push(format!("{}: it cannot be written", it.name))).is_ok());
    let mut verdicts = try_out(&checks.iter().map(|(_, text)| &**text).collect::<String>(), read)?.into_iter();
    for (suggestion, _) in checks.extract_if(.., |_| verdicts.next() != Some(Verdict::Pass)) {
        left_out.push(format!("{}: this run does not bear it out", suggestion.name));
    }
    let mut rules = format!("# Written by `invigil init` from {}.\n{INTRODUCTION}", in_a_comment(run));
    for group in checks.chunk_by(|(one, _), (next, _)| one.topic == next.topic) {
        let title = ["Ranges", "Rates", "Modes", "Commands and their answers"][group[0].0.topic as usize];
        rules.extend([&*format!("\n# {title}\n")].into_iter().chain(group.iter().map(|(_, text)| &**text)));
    }
    rules.extend(left_out.first().map(|_| "\n# Left out\n"));
    rules.extend(left_out.iter().map(|reason| format!("# {}\n", in_a_comment(reason))));
    let signals = habits.signals(&catalog).map(|(_, name, _)| name.to_owned()).collect();
    Ok(Suggestions { rules, count: checks.len(), max_gap: habits.longest_gap.map(round::duration_above), signals })
}

fn ids(suggestions: &[Suggestion]) -> Vec<String> {
    let mut taken = HashSet::new();
    let unique = |suggestion: &Suggestion| {
        let words = suggestion.name.split(|symbol: char| !symbol.is_alphanumeric()).filter(|word| !word.is_empty());
        let stem = words.collect::<Vec<_>>().join("_");
        let stem = if stem.starts_with(char::is_alphabetic) { stem } else { format!("_{stem}") };
        let numbered = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}_{number}") });
        numbered.into_iter().find(|id| taken.insert(id.clone())).unwrap_or_default()
    };
    suggestions.iter().map(unique).collect()
}

/// Each check's verdict, were nothing lost.
fn try_out(checks: &str, read: &mut Reread) -> Result<Vec<Verdict>, Problem> {
    if checks.is_empty() {
        return Ok(Vec::new());
    }
    let rules = Rules::parse(checks).map_err(|mistakes| Problem::new(&mistakes[0].message, &mistakes[0].remedy))?;
    let oracles = Oracles { rules: Some(&rules), ..Oracles::default() };
    let (mut judge, mut catalog, mut error) = (Judge::new(oracles, ""), oracles.catalog(), None);
    read(&mut catalog, &mut |batch, catalog| {
        let whole = Batch { gaps: Vec::new(), losses: Vec::new(), ..batch.clone() };
        error = error.take().or_else(|| judge.feed(oracles, &whole, catalog).err());
    })?;
    let verdicts = || judge.finish(oracles, &catalog, None).checks.iter().map(|result| result.outcome.verdict).collect();
    error.map_or_else(|| Ok(verdicts()), Err)
}
