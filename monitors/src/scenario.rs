//! A scenario as plain data: what is to be done to a testbed, and when. Doing it is for the caller.

use std::ops::Range;

use invigil_ingest::Time;

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub description: Option<String>,
    pub file: String,
    pub line: usize,
    /// With its parameters.
    pub testbed: Option<Call>,
    pub seed: u64,
    pub timeout: Time,
    /// As it is written, from the folder of `file`.
    pub plan: Option<String>,
    pub steps: Vec<ScenarioStep>,
}

/// Durations among the arguments are in seconds.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<(String, serde_json::Value)>,
    pub line: usize,
}

#[derive(Clone, Debug)]
pub struct ScenarioStep {
    pub line: usize,
    /// Its bytes in the file.
    pub span: Range<usize>,
    /// On one line.
    pub text: String,
    pub cue: Cue,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    Setup,
    /// Counted from the run's start.
    At(Time),
    /// `trigger` is its number for [`crate::Triggers`]. With no `nth`, every firing counts.
    On {
        trigger: usize,
        nth: Option<u64>,
        delay: Time,
    },
}

#[derive(Clone, Debug)]
pub enum Action {
    Command(Call),
    /// With how long the fault lasts, if it is to be cleared.
    Inject(Call, Option<Time>),
    Stop,
}
