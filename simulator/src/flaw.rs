//! A mistake in a file that a user wrote, with its place.

use std::ops::Range;

use invigil_ingest::did_you_mean;
use serde::de::DeserializeOwned;
use toml::Spanned;

#[derive(Clone, Debug)]
pub struct Flaw {
    /// The bytes to mark.
    pub span: Range<usize>,
    pub message: String,
    pub remedy: String,
}

impl Flaw {
    pub(crate) fn new(span: Range<usize>, message: impl Into<String>, remedy: impl Into<String>) -> Flaw {
        Flaw { span, message: message.into(), remedy: remedy.into() }
    }

    /// For a file's `format`, which may be left out.
    pub(crate) fn of_other_format(stated: &Option<Spanned<i64>>, known: i64) -> Option<Flaw> {
        let other = stated.as_ref().filter(|format| *format.get_ref() != known)?;
        Some(Flaw::new(other.span(), format!("this Invigil reads format {known}"), "use a later release"))
    }
}

/// The remedy for a name that is not among those `known`.
pub(crate) fn suggestion<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    const LISTED: usize = 12;
    did_you_mean(name, known.clone()).unwrap_or_else(|| {
        let listed: Vec<_> = known.clone().take(LISTED).map(|name| format!("`{name}`")).collect();
        let more = if known.count() > LISTED { " and more" } else { "" };
        if listed.is_empty() { "there is none yet".to_owned() } else { format!("there are {}{more}", listed.join(", ")) }
    })
}

pub(crate) fn from_toml<T: DeserializeOwned>(text: &str, remedy: &str) -> Result<T, Flaw> {
    toml::from_str(text).map_err(|error| Flaw::new(error.span().unwrap_or_default(), error.message().trim(), remedy))
}
