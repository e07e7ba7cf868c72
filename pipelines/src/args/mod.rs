//! The groups of flags that several commands share, and their conversion to the libraries' options.

#[cfg(feature = "polars")]
pub mod answer;
mod follow;
mod format;
mod input;
#[cfg(feature = "kafka")]
pub mod kafka;
mod model_file;
mod reports;
mod rows;
#[cfg(feature = "kafka")]
pub mod secrets;
mod sequence;
mod settings;
mod spec;
pub mod store;
mod testbed;
mod values;

pub use follow::FollowArguments;
pub use format::{TextOrJson, report_format};
pub use input::{InputArguments, ReadingArguments, only_run};
pub use model_file::ModelFile;
pub use reports::ReportArguments;
pub use rows::RowArguments;
pub use sequence::{CommandArguments, sequence_format};
pub use spec::{AbstractionArguments, RulesArguments, SpecArguments};
pub use testbed::TestbedArguments;
pub use values::{assignment, speed, wall_time};
