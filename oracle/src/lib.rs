//! Judges runs: weighs what the monitors found against what was lost on the way, and arbitrates between verdicts.
//! Knows neither where the data came from nor how the results are shown.

mod arbiter;
mod cadence;
mod judge;
mod untimed;

pub use arbiter::{CheckResult, Judgement, Losses, RunResult};
pub use judge::Judge;
