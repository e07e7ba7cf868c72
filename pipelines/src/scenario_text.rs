//! A generated scenario, before it is written.

pub struct ScenarioText {
    pub constants: String,
    pub title: String,
    /// Those of its block.
    pub lines: Vec<String>,
    pub checks: String,
}
