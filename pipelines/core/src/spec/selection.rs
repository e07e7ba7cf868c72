//! Chooses which of the rules' checks are judged.

use invigil_ingest::{did_you_mean, list_names};
use invigil_monitors::{CheckInfo, Rules};
use itertools::Itertools;

use crate::error::{Error, Result};

/// The words of `--select` and `--skip`. Each is a check's name, a tag or a requirement.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckSelection {
    /// Only the checks that one of these fits are judged. With none, all are.
    pub select: Vec<String>,
    /// The checks that one of these fits are left out, even if they are selected.
    pub skip: Vec<String>,
}

/// Returns every word that fits a check.
fn words_of(check: &CheckInfo) -> impl Iterator<Item = &str> {
    let labels = check.labels.tags.iter().chain(&check.labels.requirements);
    [check.id.as_str(), check.base_name()]
        .into_iter()
        .chain(labels.map(String::as_str))
}

impl CheckSelection {
    /// Drops the checks that are not chosen. A word that fits no check is an error, since a
    /// misspelling must not change what is judged.
    pub(super) fn apply(&self, rules: &mut Rules) -> Result<()> {
        let checks = rules.checks();
        let known = || checks.iter().flat_map(words_of);
        for (flag, words) in [("--select", &self.select), ("--skip", &self.skip)] {
            if let Some(word) = words.iter().find(|word| !known().any(|own| own == *word)) {
                let remedy = did_you_mean(word, known()).unwrap_or_else(|| list(known()));
                return Err(Error::invalid(format!(
                    "{flag} {word}: no check has this name, tag or requirement; {remedy}"
                )));
            }
        }

        let fits = |check, words: &[String]| {
            words_of(check).any(|own| words.iter().any(|word| word == own))
        };
        let is_left_out = |check| {
            fits(check, &self.skip) || !(self.select.is_empty() || fits(check, &self.select))
        };
        let left_out = checks.iter().filter(|&check| is_left_out(check));
        let ids: Vec<_> = left_out.map(|check| check.id.clone()).collect();
        if !ids.is_empty() && ids.len() == checks.len() {
            return Err(Error::invalid(
                "--skip leaves no check to judge; skip fewer, or select others",
            ));
        }
        rules.leave_out(&ids);
        Ok(())
    }
}

fn list<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let words: Vec<_> = words.unique().collect();
    if words.is_empty() {
        return "the rules have no checks".to_owned();
    }
    format!("the rules have {}", list_names(words))
}
