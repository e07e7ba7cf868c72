//! Suggests checks from runs that are known to be good: ranges, rates, changes of mode, and answers
//! to commands.
//!
//! 1. `profile` reads a run, and notes what each signal and each event does. `responses` reads it
//!    again, to find which events or switches answer which others.
//! 2. `summary` joins what the runs have shown, by name.
//! 3. `signals`, `liveness` and `ros2` make checks from that, with limits that `round` widens and
//!    tidies. `names` says which signals belong together.
//! 4. `rank` puts the checks that are most worth having first.
//! 5. `trial` tries the best on the runs, except for those that the profile proves. `sampling`
//!    finds the lines that the inconclusive ones need, and any that still does not pass is left
//!    out.
//! 6. `text` writes the file.
//!
//! `alarms` adds the checks that a dictionary asks for, which are tried too but never left out.

mod alarms;
mod liveness;
mod names;
mod profile;
mod rank;
mod responses;
mod ros2;
mod round;
mod sampling;
mod signals;
mod summary;
mod text;
mod trial;

use invigil_ingest::xtce::Alarm;
use invigil_ingest::{Batch, Catalog, InputError, SourceFile, Time};
use sampling::Excuses;
use summary::Summary;
use text::LeftOut;
use trial::Trial;

/// A function that reads the run with this index once more with a catalog, and hands over each
/// batch.
pub type Reread<'a> = dyn FnMut(usize, &mut Catalog, &mut (dyn FnMut(&Batch, &Catalog) + Send)) -> Result<(), InputError>
    + 'a;

/// The choices that `invigil init` offers.
pub struct SuggestOptions {
    /// The most checks to write, apart from those that the pack has.
    pub most_checks: usize,
    /// The built-in pack for the runs' format. It is imported if their topics fit it.
    pub pack: Option<SourceFile>,
    /// The alarms of the runs' XTCE dictionary. Each becomes a check, beyond `most_checks`.
    pub alarms: Vec<Alarm>,
}

impl SuggestOptions {
    /// About as many checks as one person will review.
    pub const MOST_CHECKS: u16 = 80;
}

impl Default for SuggestOptions {
    fn default() -> SuggestOptions {
        SuggestOptions {
            most_checks: SuggestOptions::MOST_CHECKS.into(),
            pack: None,
            alarms: Vec::new(),
        }
    }
}

/// What `invigil init` writes, and what it says of that.
pub struct Suggestions {
    /// A rules file, all of whose suggested checks pass on the runs once their gaps are bridged.
    pub rules: String,
    /// How many checks it suggests.
    pub count: usize,
    /// How many checks it has for a dictionary's alarms.
    pub alarm_checks: usize,
    /// How many of the dictionary's alarms have no check.
    pub alarms_left_out: usize,
    /// The checks of alarms that some run does not pass.
    pub unmet_alarms: Vec<String>,
    /// Whether one of those is more than a warning, or cannot be judged.
    pub is_blocked_by_alarms: bool,
    /// How many checks it imports.
    pub pack_checks: usize,
    /// The pack's checks that fail on some run, and that the file waives.
    pub waived: Vec<String>,
    /// The pack's checks that some run leaves inconclusive or in error. They are not waived, since
    /// a lack of data would then pass.
    pub unsettled: Vec<String>,
    /// How many lines excuse a pause, a late start or shared instants.
    pub excuses: usize,
    /// The runs' longest gap, rounded up.
    pub max_gap: Option<Time>,
    /// The names of the runs' signals.
    pub signals: Vec<String>,
}

/// What a check is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    /// It is an alarm of the dictionary.
    Alarm,
    /// It uses a template of the ROS 2 pack.
    Template,
    Range,
    Rise,
    Rate,
    Length,
    Stillness,
    Silence,
    Constant,
    Values,
    Changes,
    Answer,
}

/// One suggested check.
#[derive(Clone)]
struct Suggestion {
    kind: Kind,
    /// The signal, the array or the event that it is chiefly about.
    subject: String,
    /// The signals and events that a run must have for it, as rules spell them.
    reads: Vec<String>,
    /// What its id is made from.
    name: String,
    description: String,
    /// What the runs did, for a comment.
    seen: String,
    /// The lines of its body.
    lines: Vec<String>,
    /// Whether the profile shows that the check passes, so that it need not be tried.
    is_proven: bool,
}

/// A suggestion as it is tried out.
struct Candidate {
    suggestion: Suggestion,
    /// Its place in the order of the log's signals.
    position: usize,
    id: String,
    /// What it reads that only some runs have.
    only_with: Vec<String>,
    excuses: Excuses,
}

/// Suggests checks for the runs with these names. Each is read for its profile, for the delays of
/// its responses, and a few times to try the checks.
pub fn suggest(
    runs: &[&str],
    options: &SuggestOptions,
    read: &mut Reread,
) -> Result<Suggestions, InputError> {
    let mut left_out = LeftOut::default();
    let summary = Summary::of(runs.len(), read, &mut left_out)?;
    let pack = options.pack.as_ref().filter(|pack| fits(pack, &summary));
    let has_templates = pack.is_some_and(|pack| pack.name == ros2::PACK);

    let mut suggestions = signals::suggest(&summary, &mut left_out);
    suggestions.extend(liveness::of_signals(&summary, !suggestions.is_empty()));
    if has_templates {
        suggestions.extend(ros2::suggest(&summary));
    } else {
        suggestions.extend(liveness::of_events(&summary));
    }
    suggestions.extend(summary.answers.values().map(|(_, answer)| answer.clone()));

    let max_gap = summary.longest_gap.map(round::duration_above);
    let mut trial = Trial::new(runs, pack, max_gap, read);
    let ranked = rank::best_first(suggestions, &summary);
    let alarms = alarms::suggest(&options.alarms, &mut left_out);
    let alarms = trial.review_alarms(alarms, &summary, &mut left_out)?;
    let mut checks = trial.choose(ranked, &summary, options.most_checks, &mut left_out)?;
    let count = checks.len();
    checks.extend(alarms.checks);
    let review = trial.review_pack(&checks)?;

    let warmups = checks.iter().filter_map(|check| check.excuses.warmup());
    Ok(Suggestions {
        rules: text::file(runs, pack, &review, &checks, &left_out),
        count,
        alarm_checks: checks.len() - count,
        alarms_left_out: options.alarms.len() - (checks.len() - count),
        unmet_alarms: alarms.unmet,
        is_blocked_by_alarms: alarms.is_blocking,
        pack_checks: review.checks,
        waived: review.failed.into_keys().collect(),
        unsettled: review.unsettled.into_keys().collect(),
        excuses: text::declarations(&checks).len() + warmups.count(),
        max_gap,
        signals: summary.signals.into_keys().collect(),
    })
}

/// Returns true if the runs have the topics that the pack is for. Other systems write these formats
/// too.
fn fits(pack: &SourceFile, summary: &Summary) -> bool {
    let prefix = match &*pack.name {
        ros2::PACK => "/",
        "pack:px4" => "vehicle_",
        "pack:can" => "frame",
        _ => "",
    };
    summary.events.keys().any(|name| name.starts_with(prefix))
}
