//! `invigil packs`

use std::process::ExitCode;

use clap::Args;
use invigil_core::spec::packs::{self, Pack};

use crate::error::Result;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  invigil packs px4 > flight.rules
  invigil packs
  invigil check pack:px4 flight.ulg";

/// List the built-in rule packs, or print one
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Packs {
    /// The pack to print
    name: Option<String>,
}

impl Packs {
    pub fn run(self) -> Result<ExitCode> {
        match &self.name {
            Some(name) => terminal::print(Pack::named(name)?.text)?,
            None => terminal::print(&list())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list() -> String {
    let widths = packs::ALL.iter().map(|pack| pack.name.len());
    let width = widths.max().unwrap_or_default();
    packs::ALL
        .map(|pack| format!("{:width$}  {}\n", pack.name, pack.summary()))
        .concat()
}
