//! From paths and options to batches of records.
//!
//! [`ReadOptions`] expands files, folders and patterns into [`Log`]s, gives each its [`Settings`]
//! from the options and the [`Project`] file, and groups them into the [`RunInput`] of each run.

mod bag;
mod logs;
mod open;
mod options;
mod overlap;
mod parsed;
mod project;
mod run;
mod settings;
mod side_files;
mod testbed_settings;

pub use logs::Log;
pub use options::{InputOffset, ReadOptions};
pub use parsed::{Duration, Encoding, LongColumns, Parsed};
pub use project::{PROJECT_FILE, Project};
pub use run::{RunInput, progress_of};
pub use settings::Settings;
pub use side_files::SideFileSetting;
pub use testbed_settings::TestbedSettings;
