//! Judges telemetry against written requirements, in your own process, with the verdicts of the
//! `invigil` command.
//!
//! ```
//! use invigil_oracle::{Rules, Verdict};
//!
//! let rules = Rules::parse("check limit { assert speed < 120 }")?;
//! let mut run = rules.start();
//! run.record(0, [("speed", 100.into())])?;
//! run.record(1_000_000_000, [("speed", 125.5.into())])?;
//! let report = run.finish();
//! assert_eq!((report.verdict, report.checks[0].margin), (Verdict::Fail, Some(-5.5)));
//!
//! let log = "time,speed\n0,100\n1,110\n";
//! assert_eq!(rules.check("drive.csv", log.as_bytes()).verdict, Verdict::Pass);
//! # Ok::<(), invigil_oracle::Error>(())
//! ```
//!
//! What is documented here keeps working in later releases.

mod commands;
mod evidence;
mod gold;
mod judge;
#[warn(missing_docs)]
mod library;
mod plan;
mod quality;
mod statistics;
mod suggest;
mod syntax;
mod verdict;

pub use library::{Check, Error, Report, Rules, Run, Value, Verdict, Violation};

/// The interface for Invigil's own crates, which may change in any release.
///
/// It judges runs against rules, a gold standard and a plan, and weighs what was found against what
/// was lost. It knows neither where the data came from nor how the results are shown. Each module
/// uses only those above it:
///
/// | Module | Its job |
/// |---|---|
/// | `syntax` | Reads abstractions, plan constraints and options in the rules' syntax |
/// | `quality` | Tracks how far a log can be trusted |
/// | `statistics` | Says what many runs show together |
/// | `commands` | Extracts the commands that a run sent |
/// | `gold` | Records gold standards, and compares runs with them |
/// | `verdict` | Holds a run's results, and combines their verdicts |
/// | `plan` | Judges a plan by itself, and a run against it |
/// | `judge` | Follows one run with all its oracles, and raises alerts |
/// | `evidence` | Gathers what a report shows of a run |
/// | `suggest` | Suggests checks from a good run |
/// | `library` | Is the public interface |
#[doc(hidden)]
pub mod internal {
    pub use crate::commands::{CommandOptions, Extraction, Extractor};
    pub use crate::gold::{
        Abstraction, Comparison, Deviation, DeviationKind, Diff, Difference, Event, Excursion,
        GOLD_CHECK, Gold, GoldFile, Place, Recorder, Recording,
    };
    pub use crate::judge::{
        Alert, Cause, CheckStatus, Failure, Judge, LiveJudge, Oracles, Reported, SCENARIO_CHECK,
        alert_seed, argument_field,
    };
    pub use crate::plan::{Constraints, Plan};
    pub use crate::quality::losses::Losses;
    pub use crate::quality::scenario_end::{SCENARIO_END, SCENARIO_START, ScenarioOutcome};
    pub use crate::statistics::{
        Answer, Cell, Coverage, CoverageRow, Exercise, Extent, Objective, SequentialTest,
        TrialCounts, weighted_interval,
    };
    pub use crate::suggest::{SuggestOptions, Suggestions, suggest};
    pub use crate::syntax::Lines;
    pub use crate::verdict::{CheckResult, Judgement, RunResult};

    pub mod evidence {
        pub use crate::evidence::*;
    }
}
