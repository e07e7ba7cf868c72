//! The rules language and the engine that judges a run against it. It knows no file, clock or
//! thread.
//!
//! [`Rules`] takes a text through these stages, each of which imports only those before it:
//!
//! | Folder | What it gives |
//! |---|---|
//! | `values` | What the operators make of single values, and units |
//! | `syntax` | Syntax trees, and the mistakes in the text |
//! | `model` | The intermediate representation: checks and interned formulas |
//! | `analysis` | A model, made from the trees, and the linter's findings on it |
//! | `engine` | A [`Monitor`], which reads batches of records |
//! | `compile` | The monitor for a model |
//! | `explain` | Each check's [`Outcome`], from a monitor that has read a run |
//!
//! A [`Tracer`] records a run for the HTML report, and [`Triggers`] drive a scenario. Each runs a
//! second monitor of the same model.
//!
//! ```
//! use invigil_ingest::{Batch, Format, InputOptions};
//! use invigil_monitors::{Ending, Rules, Verdict};
//!
//! let rules = Rules::parse("check limit { assert speed < 120 }").expect("the rules are sound");
//! let mut catalog = rules.catalog();
//! let mut monitor = rules.monitor();
//! let mut batch = Batch::default();
//! let mut decoder = Format::Csv.decoder(&InputOptions::default()).unwrap();
//! decoder.decode(b"time,speed\n0,100\n1,125\n", true, &mut catalog, &mut batch)?;
//! monitor.feed(&batch, &catalog)?;
//! let outcome = &rules.conclude(monitor, Ending::Complete, &catalog).outcomes[0];
//! assert_eq!((outcome.verdict, outcome.margin), (Verdict::Fail, Some(-5.0)));
//! # Ok::<(), invigil_ingest::InputError>(())
//! ```
//!
//! This crate's API is internal, and may change in any release. `docs/library.md` describes the one
//! for other programs.

#![doc(hidden)]

mod analysis;
mod compile;
mod engine;
mod explain;
mod limits;
mod matched_records;
mod model;
mod outcome;
mod rhythm;
mod rules;
mod syntax;
#[cfg(test)]
mod tests;
mod tracer;
mod triggers;
mod values;

pub use analysis::constant_uses::ConstantUse;
pub use analysis::lint::Lint;
pub use engine::input::conversion::Conversions;
pub use engine::input::progress::Ending;
pub use engine::runtime::monitor::Monitor;
pub use engine::steps::stats::{StepOutcome, StepRecord};
pub use explain::round_up;
pub use limits::MAX_FAILURES;
pub use model::scenario::{Action, Call, Cue, Scenario, ScenarioStep};
pub use outcome::{Finding, Labels, Measurement, Outcome, Severity, Verdict};
pub use rhythm::{Rhythm, Silence};
pub use rules::{CheckInfo, Conclusion, GoldReference, Rules, ScanDepth};
pub use syntax::sources::{Importer, LoadOptions};
pub use syntax::{lines, quote_name, quote_text};
pub use tracer::{Breakdown, Instances, Line, Plot, Side, Tracer, Track};
pub use triggers::Triggers;
pub use values::unit::Unit;
