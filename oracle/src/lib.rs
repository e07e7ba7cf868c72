//! Judges runs: against rules, a gold standard and a plan. Weighs what was found against what was lost on the way, and
//! arbitrates between verdicts. Knows neither where the data came from nor how the results are shown.

mod actions;
mod arbiter;
mod cadence;
mod checker;
mod commands;
mod conduct;
mod confidence;
mod coverage;
mod diff;
pub mod evidence;
mod gold;
mod judge;
mod lines;
mod plan;
mod sequential;
mod untimed;
mod watch;

pub use actions::argument_field;
pub use arbiter::{CheckResult, Judgement, Losses, RunResult};
pub use commands::{CommandOptions, Extraction, Extractor};
pub use conduct::{Finale, SCENARIO_END, SCENARIO_START};
pub use confidence::{Tally, weighted_interval};
pub use coverage::{Cell, Coverage, CoverageRow, Exercise, Extent};
pub use diff::{Comparison, Deviation, DeviationKind, Diff, Difference, Excursion, Place};
pub use gold::{Abstraction, Event, Gold, GoldFile, Recorder, Recording};
pub use judge::{Judge, Oracles};
pub use lines::Lines;
pub use plan::{Constraints, Plan};
pub use sequential::{Aim, Answer, Inquiry};
pub use watch::{Alert, Cause, Standing, Watch};
