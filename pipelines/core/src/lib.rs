//! Judges logs against written requirements, with the verdicts of the `invigil` command.
//!
//! A [`Spec`] is what runs are held against: rules with their imports, a gold standard and a plan.
//! Load it once, and judge any number of logs in any format that the command reads.
//!
//! ```
//! use invigil_core::{ReportFormat, Silent, Spec, SpecOptions, Verdict};
//!
//! # std::env::set_current_dir("../..").unwrap();
//! let spec = Spec::load(&SpecOptions::of_rules("examples/pedal/pedal.rules"), &Silent)?;
//! let mut results = spec.judge(["examples/pedal/faulty.csv"], &Silent)?;
//! assert_eq!(results.verdict(), Verdict::Fail);
//! assert!(results.render(ReportFormat::Junit).contains("brake_torque"));
//! # Ok::<(), invigil_core::Error>(())
//! ```
//!
//! The crate prints nothing. It tells an [`Observer`] of notes and progress, and returns an
//! [`Error`] for whatever keeps it from judging.
//!
//! What is documented here keeps working in later releases. The modules that are hidden from this
//! documentation serve Invigil's other crates, and may change.

#![warn(missing_docs)]

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;

#[doc(hidden)]
pub mod alert;
mod error;
#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod html;
#[doc(hidden)]
pub mod input;
#[doc(hidden)]
pub mod judge;
mod observer;
#[doc(hidden)]
pub mod render;
#[doc(hidden)]
pub mod report;
mod results;
#[doc(hidden)]
pub mod spec;
#[doc(hidden)]
pub mod tags;

pub use error::{Error, Result};
pub use input::{InputOffset, ReadOptions, Settings};
#[doc(inline)]
pub use invigil_ingest::{Diagnostic, InputError, SourceFile, Span};
#[doc(inline)]
pub use invigil_oracle::{Check, Error as RunError, Report, Rules, Run, Value, Verdict, Violation};
pub use observer::{Notice, Observer, Progress, Silent};
pub use render::ReportFormat;
pub use results::Results;
pub use spec::{AbstractionOptions, CheckSelection, Spec, SpecOptions};
