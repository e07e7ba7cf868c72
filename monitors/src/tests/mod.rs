//! Property tests, which compare the engine with a reference implementation of the language on
//! random rules and runs.
//!
//! - `ast` and `arrays` are the tests' own form of rules and runs, `generate` makes random ones, and
//!   `printing` writes them out as text for the engine.
//! - `reference` is the slow, obvious reading of the language. It evaluates that form directly.
//! - `case` joins rules and a run, and feeds them to the engine.
//! - `properties`, `findings` and `tracing` say what must hold for every case.
//! - `fixtures` replays saved cases that few seeds give, and `worked` has cases with stated results.
//! - `rhythm` and `state_size` test silences and the bounds on memory, with inputs of their own.

mod arrays;
mod ast;
mod case;
mod findings;
mod fixtures;
mod generate;
mod printing;
mod properties;
mod reference;
mod rhythm;
mod state_size;
mod tracing;
mod worked;

/// Returns the seeds to try. `INVIGIL_SEEDS=200000` searches further than the default, and
/// `INVIGIL_SEEDS=500..900` searches that range.
fn seeds() -> std::ops::Range<u64> {
    let text = std::env::var("INVIGIL_SEEDS").unwrap_or("400".to_owned());
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let [start, end] = [start, end].map(|bound| bound.parse().expect("a number of seeds"));
    start..end
}

fn seed_count() -> u64 {
    seeds().end - seeds().start
}
