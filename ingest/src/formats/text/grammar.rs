//! Says what each line of a log is, by the user's patterns and then by a preset's.

use std::borrow::Cow;
use std::collections::BTreeMap;

use regex::bytes::{Regex, RegexSet};

use super::presets::{Definition, LineForm};
use super::relaxed::relaxed;
use super::repeats;
use super::shapes::Shapes;
use crate::model::Description;
use crate::parse::pattern::{Found, Group, Pattern, fixed_regex, fixed_regex_set};

/// What a line has turned out to be.
pub(super) enum Line<'a> {
    Record(Found<'a>),
    /// See [`LineForm::Channel`].
    Channel(Found<'a>),
    /// A line that the console wrote, but that cannot be read.
    Fragment,
    /// A line that one of the user's patterns would match, but for the text of a field.
    NearMatch,
    /// A line that something else wrote, such as a banner or a stack trace.
    Foreign,
}

/// What a grammar makes of every line of some shape.
pub(super) struct Analysis {
    pub flags: LineFlags,
    reading: Reading,
}

/// A [`Line`] without its text.
enum Reading {
    /// The user's pattern with this index has matched.
    User(usize, Vec<Group>),
    /// The preset's form with this index has matched.
    Preset(usize, Vec<Group>),
    NearMatch,
    Foreign,
}

/// What a line says, or shows, beside its record.
#[derive(Clone, Copy, Default)]
pub(super) struct LineFlags {
    pub is_run_together: bool,
    pub reports_loss: bool,
    pub may_be_repeat: bool,
}

/// A compiled [`LineForm`].
enum Form {
    Record(Pattern),
    Channel(Pattern),
    Fragment(Regex),
}

/// The expressions that find a line's [`LineFlags`].
struct FlagFinder {
    /// Few lines have any sign, and this finds that out in one pass.
    any: Regex,
    run_together: Regex,
    loss_report: Option<Regex>,
    repeat: Option<Regex>,
}

/// The compiled patterns by which a log is read.
pub(super) struct Grammar {
    user_patterns: Vec<Pattern>,
    /// The user's patterns with any text for their fields.
    relaxed_patterns: Vec<Regex>,
    preset_forms: Vec<Form>,
    /// The forms after the first. Most lines that get so far are foreign, and this finds that out
    /// in one pass.
    later_forms: RegexSet,
    sign_finder: Option<FlagFinder>,
    levels: BTreeMap<String, Vec<String>>,
}

impl Form {
    fn groups_in(&self, line: &[u8]) -> Option<Vec<Group>> {
        match self {
            Form::Record(pattern) | Form::Channel(pattern) => pattern.groups_in(line),
            Form::Fragment(regex) => regex.is_match(line).then(Vec::new),
        }
    }

    fn line<'a>(&'a self, line: &'a [u8], groups: Cow<'a, [Group]>) -> Line<'a> {
        match self {
            Form::Record(pattern) => Line::Record(pattern.found(line, groups)),
            Form::Channel(pattern) => Line::Channel(pattern.found(line, groups)),
            Form::Fragment(_) => Line::Fragment,
        }
    }

    fn expression(&self) -> &str {
        match self {
            Form::Record(pattern) | Form::Channel(pattern) => pattern.expression(),
            Form::Fragment(regex) => regex.as_str(),
        }
    }
}

impl FlagFinder {
    fn new(preset: &Definition) -> FlagFinder {
        let loss_report = (!preset.loss_reports.is_empty()).then(|| preset.loss_reports.join("|"));
        let repeat = preset.folds_repeats.then_some(repeats::HINT);
        let all: Vec<&str> = [Some(&*preset.run_together), loss_report.as_deref(), repeat]
            .into_iter()
            .flatten()
            .collect();
        FlagFinder {
            any: fixed_regex(&all.join("|")),
            run_together: fixed_regex(&preset.run_together),
            loss_report: loss_report.as_deref().map(fixed_regex),
            repeat: repeat.map(fixed_regex),
        }
    }
}

impl Grammar {
    pub fn new(mut user_patterns: Vec<Pattern>, preset: Option<&Definition>) -> Grammar {
        let forms = preset
            .iter()
            .flat_map(|preset| &preset.forms)
            .map(|form| match form {
                LineForm::Record(pattern) => Form::Record(Pattern::of_preset(pattern)),
                LineForm::Channel(pattern) => Form::Channel(Pattern::of_preset(pattern)),
                LineForm::Fragment(expression) => Form::Fragment(fixed_regex(expression)),
            });
        let mut forms: Vec<_> = forms.collect();
        let records = forms.iter_mut().filter_map(|form| match form {
            Form::Record(pattern) => Some(pattern),
            _ => None,
        });
        for (number, pattern) in user_patterns.iter_mut().chain(records).enumerate() {
            pattern.number = number;
        }
        let later_forms = fixed_regex_set(forms.iter().skip(1).map(Form::expression));

        // The user's patterns may give a field other texts than the console's own.
        let levels = preset.iter().flat_map(|preset| preset.levels);
        let levels = levels
            .filter(|(signal, _)| !user_patterns.iter().any(|pattern| pattern.may_give(signal)));
        let levels = levels.map(|&(signal, texts)| {
            (
                signal.to_owned(),
                texts.iter().map(|&text| text.to_owned()).collect(),
            )
        });
        Grammar {
            levels: levels.collect(),
            preset_forms: forms,
            later_forms,
            sign_finder: preset.map(FlagFinder::new),
            relaxed_patterns: user_patterns.iter().filter_map(relaxed).collect(),
            user_patterns,
        }
    }

    /// Returns an empty cache for what [`Grammar::analyse`] gives.
    pub fn shapes(&self) -> Shapes<Analysis> {
        let finder = self.sign_finder.iter().flat_map(|finder| {
            let optional = finder.loss_report.iter().chain(&finder.repeat);
            optional.chain([&finder.run_together])
        });
        let others = finder.chain(&self.relaxed_patterns).map(Regex::as_str);
        let users = self.user_patterns.iter().map(Pattern::expression);
        let presets = self.preset_forms.iter().map(Form::expression);
        Shapes::new(&users.chain(presets).chain(others).collect::<Vec<_>>())
    }

    pub fn analyse(&self, line: &[u8]) -> Analysis {
        Analysis {
            flags: self.flags_in(line),
            reading: self.reading(line),
        }
    }

    /// Reads a line by the analysis of one of its shape.
    #[inline]
    pub fn read_as<'a>(&'a self, line: &'a [u8], analysis: &'a Analysis) -> Line<'a> {
        self.line(line, &analysis.reading, Cow::Borrowed)
    }

    /// Reads a line by the user's patterns, and then by the preset's.
    pub fn read<'a>(&'a self, line: &'a [u8]) -> Line<'a> {
        self.line(line, &self.reading(line), |groups| groups.to_vec().into())
    }

    pub fn read_by_preset<'a>(&'a self, line: &'a [u8]) -> Line<'a> {
        let reading = self.preset_reading(line).unwrap_or(Reading::Foreign);
        self.line(line, &reading, |groups| groups.to_vec().into())
    }

    /// Joins a line with its reading. `keep` borrows or copies the groups.
    #[inline]
    fn line<'a, 'r>(
        &'a self,
        line: &'a [u8],
        reading: &'r Reading,
        keep: impl Fn(&'r [Group]) -> Cow<'a, [Group]>,
    ) -> Line<'a> {
        match reading {
            Reading::User(index, groups) => {
                Line::Record(self.user_patterns[*index].found(line, keep(groups)))
            }
            Reading::Preset(index, groups) => self.preset_forms[*index].line(line, keep(groups)),
            Reading::NearMatch => Line::NearMatch,
            Reading::Foreign => Line::Foreign,
        }
    }

    fn reading(&self, line: &[u8]) -> Reading {
        let mut patterns = self.user_patterns.iter().enumerate();
        let by_user = patterns
            .find_map(|(index, pattern)| Some(Reading::User(index, pattern.groups_in(line)?)));
        let mut relaxed = self.relaxed_patterns.iter();
        match by_user.or_else(|| self.preset_reading(line)) {
            Some(reading) => reading,
            None if relaxed.any(|regex| regex.is_match(line)) => Reading::NearMatch,
            None => Reading::Foreign,
        }
    }

    fn preset_reading(&self, line: &[u8]) -> Option<Reading> {
        let by_form = |index: usize| {
            Some(Reading::Preset(
                index,
                self.preset_forms.get(index)?.groups_in(line)?,
            ))
        };
        match by_form(0) {
            None if self.later_forms.is_match(line) => {
                (1..self.preset_forms.len()).find_map(by_form)
            }
            usual => usual,
        }
    }

    fn flags_in(&self, line: &[u8]) -> LineFlags {
        let Some(finder) = self
            .sign_finder
            .as_ref()
            .filter(|finder| finder.any.is_match(line))
        else {
            return LineFlags::default();
        };
        let matches =
            |regex: &Option<Regex>| regex.as_ref().is_some_and(|regex| regex.is_match(line));
        // A pattern of the user's own may be meant for lines that quote others.
        let is_users = self
            .user_patterns
            .iter()
            .any(|pattern| pattern.find(line).is_some());
        LineFlags {
            is_run_together: !is_users && finder.run_together.is_match(line),
            reports_loss: matches(&finder.loss_report),
            may_be_repeat: matches(&finder.repeat),
        }
    }

    fn preset_patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.preset_forms.iter().filter_map(|form| match form {
            Form::Record(pattern) | Form::Channel(pattern) => Some(pattern),
            Form::Fragment(_) => None,
        })
    }

    pub fn has_times(&self) -> bool {
        self.user_patterns
            .iter()
            .chain(self.preset_patterns())
            .any(Pattern::has_time)
    }

    /// Describes the events that the patterns give. A console prints a message when there is
    /// something to say, so its events keep no rhythm.
    pub fn description(&self) -> Description {
        let events: Option<Vec<_>> = self
            .user_patterns
            .iter()
            .chain(self.preset_patterns())
            .map(Pattern::events)
            .collect();
        Description {
            recorded_events: events.map(|events| events.concat()),
            on_change: self
                .preset_patterns()
                .filter_map(Pattern::events)
                .flatten()
                .cloned()
                .collect(),
            levels: self.levels.clone(),
            ..Description::default()
        }
    }
}
