//! The process's streams and its exit code.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use invigil_monitors::Verdict;

pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

pub fn exit_code(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Error => 2,
        Verdict::Inconclusive => 3,
        Verdict::None => 4,
    })
}

pub fn style_of(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::Fail | Verdict::Error => AnsiColor::Red,
        Verdict::Inconclusive => AnsiColor::Yellow,
        Verdict::None => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}

/// Text from a log or a rules file, made unable to move the cursor or start a line.
pub fn inert(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_control) { text.replace(char::is_control, "\u{fffd}").into() } else { text.into() }
}

/// Writes to standard output, with colour only on a terminal. A reader that has gone away is no error.
pub fn print(results: &str) -> Result<(), String> {
    let mut out = anstream::stdout().lock();
    match out.write_all(results.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write the results: {error}")),
        _ => Ok(()),
    }
}

/// Writes to standard error. If even that fails, nobody is left to tell.
pub fn tell(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

fn labelled(style: Style, label: &str, message: &dyn Display) {
    tell(&format!("{style}{label}:{style:#} {}\n", inert(&message.to_string())));
}

pub fn error(message: &dyn Display) {
    labelled(style_of(Verdict::Error), "error", message);
}

pub fn warning(message: &dyn Display) {
    labelled(style_of(Verdict::Inconclusive), "warning", message);
}

pub fn deviation(message: &dyn Display) {
    labelled(style_of(Verdict::Fail), "deviation", message);
}

pub fn note(message: &dyn Display) {
    labelled(BOLD, "note", message);
}

pub fn losses(losses: &invigil_oracle::Losses) {
    losses.first.iter().for_each(|loss| warning(loss));
    if let Some(last) = losses.first.last().filter(|_| losses.count > losses.first.len() as u64) {
        warning(&format!("{}: data is missing in {} more places", last.input, losses.count - losses.first.len() as u64));
    }
}
