//! Signals that are made of others: the elements of an array as one list, or the first of several
//! names that a run has.
//!
//! Decoders know nothing of them. They register `ranges[7]` as they do any field, and the catalog
//! wants it because it is a *member* of the composite `ranges[*]`. Whoever asked for a composite
//! gathers its samples from the columns of its members.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Catalog, SignalId};

/// What follows an array's name in the name of its length.
const LENGTH_SUFFIX: &str = ".length";

/// A name in which some indices are left open, such as `tf.transforms[*].child`. It is kept as the
/// texts around those indices.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamePattern(pub Vec<String>);

/// A signal that is made of others.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Composite {
    /// What it is made of, in order of preference. A signal of its own name comes before them all.
    pub alternatives: Vec<NamePattern>,
    /// The signals of the run that fit an alternative, in order of appearance.
    pub members: Vec<Member>,
}

/// A signal that a composite is made of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub signal: SignalId,
    /// The index of the alternative that it fits.
    pub alternative: usize,
    /// What its name has in place of the open indices.
    pub indices: Vec<u32>,
    /// Whether it is the length of the array that those indices lead to, and not a value.
    pub is_length: bool,
}

/// Splits `[7].x` into 7 and `.x`.
fn split_index(name: &str) -> Option<(u32, &str)> {
    let (digits, rest) = name.strip_prefix('[')?.split_once(']')?;
    let is_usual = digits == "0" || !digits.starts_with(['0', '+']);
    Some((digits.parse().ok().filter(|_| is_usual)?, rest))
}

impl NamePattern {
    /// Returns the pattern that only this name fits.
    pub fn exactly(name: impl Into<String>) -> NamePattern {
        NamePattern(vec![name.into()])
    }

    /// Returns how many indices are open.
    pub fn depth(&self) -> usize {
        self.0.len() - 1
    }

    /// Returns the text before the first open index, which is the name of the outermost array.
    pub fn head(&self) -> &str {
        &self.0[0]
    }

    /// Returns the name that has these indices. Any further ones are 0.
    pub fn name_at(&self, indices: &[usize]) -> String {
        let indices = indices.iter().chain(std::iter::repeat(&0));
        let mut name = self.head().to_owned();
        for (part, index) in self.0[1..].iter().zip(indices) {
            name += &format!("[{index}]{part}");
        }
        name
    }

    /// Follows a name as far as it fits. Returns its indices, the part of the pattern that comes
    /// after those, and the rest of the name.
    fn follow<'a>(&'a self, mut name: &'a str) -> (Vec<u32>, &'a str, &'a str) {
        let mut indices = Vec::new();
        while indices.len() < self.depth()
            && let Some(after) = name.strip_prefix(&self.0[indices.len()])
            && let Some((index, rest)) = split_index(after)
        {
            indices.push(index);
            name = rest;
        }
        let part = &self.0[indices.len()];
        (indices, part, name)
    }

    /// Returns the indices in a name that fits, and whether it is the length of an array.
    fn fit(&self, name: &str) -> Option<(Vec<u32>, bool)> {
        let (indices, part, rest) = self.follow(name);
        let is_length = indices.len() < self.depth();
        let expected = if is_length { LENGTH_SUFFIX } else { "" };
        (rest.strip_prefix(part)? == expected).then_some((indices, is_length))
    }

    /// Returns true if the name fits, or is that of an object or an array with something that does.
    pub(crate) fn is_reached_by(&self, name: &str) -> bool {
        let (_, part, rest) = self.follow(name);
        let beyond = part.strip_prefix(rest);
        beyond.is_some_and(|beyond| beyond.is_empty() || beyond.starts_with(['.', '[']))
            || self.fit(name).is_some()
    }

    /// Returns true if the name is that of an array whose index is open.
    pub(crate) fn has_array(&self, name: &str) -> bool {
        let (indices, part, rest) = self.follow(name);
        indices.len() < self.depth() && part == rest
    }

    /// Returns the pattern as a field of each event that it may belong to, and of none.
    fn as_fields(&self) -> impl Iterator<Item = NamePattern> {
        let starts = self.head().match_indices('.').map(|(dot, _)| dot + 1);
        starts.chain([0]).map(|start| {
            let mut field = self.clone();
            field.0[0].drain(..start);
            field
        })
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.join("[*]"))
    }
}

impl Catalog {
    /// Adds an alternative to what a wanted signal is made of. Call it before decoding starts.
    pub fn want_composite(&mut self, signal: SignalId, alternative: NamePattern) {
        let alternatives = &mut self.composites.entry(signal).or_default().alternatives;
        if !alternatives.contains(&alternative) {
            alternatives.push(alternative);
        }
    }

    pub fn composites(&self) -> impl Iterator<Item = (SignalId, &Composite)> {
        let all = self.composites.iter();
        all.map(|(&signal, composite)| (signal, composite))
    }

    /// Returns what a signal may be made of, which is nothing for an ordinary one.
    pub fn alternatives(&self, signal: SignalId) -> &[NamePattern] {
        let composite = self.composites.get(&signal);
        composite.map_or(&[], |composite| &composite.alternatives)
    }

    /// Returns the alternative that stands for a composite in this run, if there is one.
    pub fn chosen_alternative(&self, signal: SignalId) -> Option<&NamePattern> {
        let composite = self.composites.get(&signal)?;
        let fitted = composite.members.iter().map(|member| member.alternative);
        let best = fitted.min().filter(|_| self.rank(signal) == 0)?;
        Some(&composite.alternatives[best])
    }

    /// Returns the signal's name, which for a composite is spelt as this run has it.
    pub fn name_in_run(&self, signal: SignalId) -> String {
        match self.chosen_alternative(signal) {
            Some(chosen) => chosen.to_string(),
            None => self.signal_name(signal).to_owned(),
        }
    }

    /// Returns true if the signal has this name, or may be made of one that has.
    pub fn draws_on(&self, signal: SignalId, name: &str) -> bool {
        let mut alternatives = self.alternatives(signal).iter();
        self.signal_name(signal) == name || alternatives.any(|own| own.fit(name).is_some())
    }

    /// Returns the signals of the run that give a composite its values.
    pub(super) fn value_members(&self, signal: SignalId) -> impl Iterator<Item = SignalId> {
        let composite = self.composites.get(&signal).into_iter();
        let members = composite.flat_map(|composite| &composite.members);
        members
            .filter(|member| !member.is_length)
            .map(|member| member.signal)
    }

    fn all_alternatives(&self) -> impl Iterator<Item = &NamePattern> {
        let composites = self.composites.values();
        composites.flat_map(|composite| &composite.alternatives)
    }

    /// Returns true if a signal of this name would be a member of some composite.
    pub(crate) fn is_member(&self, name: &str) -> bool {
        self.all_alternatives().any(|own| own.fit(name).is_some())
    }

    /// Returns true if a member of some composite has this name, or is a part of what has.
    pub(super) fn has_member_within(&self, name: &str) -> bool {
        self.all_alternatives().any(|own| own.is_reached_by(name))
    }

    /// Returns true if a member of some composite could be this field of a record, or a part of it.
    pub(super) fn may_have_member_in(&self, field: &str) -> bool {
        let mut as_fields = self.all_alternatives().flat_map(NamePattern::as_fields);
        as_fields.any(|own| own.is_reached_by(field))
    }

    /// Returns true if every element of this array is wanted.
    pub(crate) fn wants_elements_of(&self, array: &str) -> bool {
        self.all_alternatives().any(|own| own.has_array(array))
    }

    /// Returns the patterns of the fields whose every element may be wanted.
    pub(crate) fn listed_fields(&self) -> Vec<NamePattern> {
        let lists = self.all_alternatives().filter(|own| own.depth() > 0);
        lists.flat_map(NamePattern::as_fields).collect()
    }

    /// Returns the texts of all composites' alternatives, which may have fixed indices in them.
    pub(super) fn alternative_parts(&self) -> impl Iterator<Item = &str> {
        let parts = self.all_alternatives().flat_map(|own| &own.0);
        parts.map(String::as_str)
    }

    /// Makes a signal that the run has just named a member of each composite that it fits.
    pub(super) fn enrol(&mut self, signal: SignalId) {
        let name = &*self.signals.all[signal.index()];
        for composite in self.composites.values_mut() {
            for (alternative, pattern) in composite.alternatives.iter().enumerate() {
                if let Some((indices, is_length)) = pattern.fit(name) {
                    composite.members.push(Member {
                        signal,
                        alternative,
                        indices,
                        is_length,
                    });
                    self.members.insert(signal);
                }
            }
        }
    }
}
