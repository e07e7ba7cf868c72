//! Standard output, standard error, and a footer that stays below both on a terminal.

use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressStyle};
use invigil_core::report::style;

use crate::error::Result;

/// What stays at the foot of a terminal while other output scrolls above it.
static FOOTER: OnceLock<ProgressBar> = OnceLock::new();

/// Writes to standard output, with colour only on a terminal. A reader that has gone away is no
/// error.
pub fn print(results: &str) -> Result<()> {
    offer(results)?;
    Ok(())
}

/// Writes as [`print`] does, and returns true if there still is a reader.
pub fn offer(results: &str) -> Result<bool> {
    let written = above_the_footer(|| {
        // Stripping colours is slow, and a large report has none.
        let is_control = |byte: u8| (byte < b' ' && byte != b'\n') | (byte == 0x7f);
        if results
            .bytes()
            .fold(false, |any, byte| any | is_control(byte))
        {
            anstream::stdout().write_all(results.as_bytes())?;
        } else {
            std::io::stdout().write_all(results.as_bytes())?;
        }
        std::io::stdout().flush()
    });
    match written {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(invigil_core::Error::unwritable("the results", &error).into()),
    }
}

/// Writes to standard error. If even that fails, nobody is left to tell.
pub fn tell(text: &str) {
    let _ = above_the_footer(|| anstream::stderr().write_all(text.as_bytes()));
}

fn above_the_footer<T>(write: impl FnOnce() -> T) -> T {
    match FOOTER.get() {
        Some(footer) if !footer.is_finished() => footer.suspend(write),
        _ => write(),
    }
}

/// Returns how many lines a footer may have, or `None` if standard error is no terminal.
pub fn footer_room() -> Option<usize> {
    let footer = FOOTER.get_or_init(|| {
        let style = ProgressStyle::with_template("{msg}").expect("the template is fixed");
        ProgressBar::no_length().with_style(style)
    });
    if footer.is_hidden() {
        return None;
    }
    let (rows, _) = console::Term::stderr().size();
    Some(usize::from(rows / 2).max(3))
}

/// Replaces the footer's text. It shows only once [`footer_room`] has been asked.
pub fn show_footer(text: &str) {
    let Some(footer) = FOOTER.get() else { return };
    let has_colour =
        anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
    footer.set_message(if has_colour {
        text.to_owned()
    } else {
        style::plain(text)
    });
}

pub fn remove_footer() {
    if let Some(footer) = FOOTER.get() {
        footer.finish_and_clear();
    }
}
