//! Builds the formulas that make a result unknown where its data is missing, stale or tied.

use invigil_ingest::{SignalId, Span};

use crate::analysis::resolve::{Resolver, all};
use crate::model::formula::{Formula, FormulaId, Stream, TieSelection};
use crate::values::arithmetic::{Binary, Comparison, Unary};

impl Resolver<'_> {
    /// Says which of a stateless value's samples at one instant is meant. Any other value stays as
    /// it is.
    pub(super) fn picked(
        &mut self,
        pick: TieSelection,
        value: FormulaId,
        span: Span,
    ) -> Option<FormulaId> {
        let attributes = self.model.formulas.attributes(value);
        let can_be_tied = attributes.plain_size.is_some()
            && attributes.reads_run
            && !self.model.assumes_complete_log;
        if can_be_tied {
            self.add(Formula::Picked(pick, value), span)
        } else {
            Some(value)
        }
    }

    /// Builds a condition that is true where the value is known, and unknown elsewhere.
    pub(super) fn is_known(&mut self, value: FormulaId, span: Span) -> Option<FormulaId> {
        let value = self.picked(TieSelection::Only, value, span)?;
        if self.model.formulas.get(value).is_condition() {
            let opposite = self.add(Formula::Not(value), span)?;
            return self.add(Formula::Or(value, opposite), span);
        }
        self.add(Formula::Compare(Comparison::Equal, value, value), span)
    }

    /// Builds a condition that is unknown where the filter is unknown, or where the filter is true
    /// and the value is unknown. It is true elsewhere.
    pub(super) fn is_known_where(
        &mut self,
        value: FormulaId,
        filter: Option<FormulaId>,
        span: Span,
    ) -> Option<FormulaId> {
        let known = self.is_known(value, span)?;
        let Some(filter) = filter else {
            return Some(known);
        };
        let counts = self.add(Formula::And(filter, known), span)?;
        let is_left_out = self.add(Formula::Not(filter), span)?;
        self.add(Formula::Or(is_left_out, counts), span)
    }

    /// Makes `value`, which was taken at the samples of `source`, unknown while one of those
    /// signals is past its `max_age` or in an outage.
    pub(super) fn while_fresh(
        &mut self,
        value: FormulaId,
        source: FormulaId,
        span: Span,
    ) -> Option<FormulaId> {
        let mut signals = self.model.signals_in([source]);
        signals.retain(|signal| self.model.max_ages.contains_key(signal));
        let value = signals.into_iter().try_fold(value, |value, signal| {
            let signal = self.comparable(signal, span)?;
            let is_fresh = self.add(Formula::Compare(Comparison::Equal, signal, signal), span)?;
            self.keep(value, is_fresh, span)
        })?;
        self.while_present(value, source, span)
    }

    /// Builds a value that is known just where the signal is. An array cannot be compared, so its
    /// length stands for it.
    fn comparable(&mut self, signal: SignalId, span: Span) -> Option<FormulaId> {
        let value = self.add(Formula::Signal(signal), span)?;
        let mut names = self.model.catalog.alternatives(signal).iter();
        if names.all(|name| name.depth() == 0) {
            return Some(value);
        }
        let length = self.add(Formula::Unary(Unary::Length, value), span)?;
        let scalar = self.add(Formula::Unary(Unary::Scalar, value), span)?;
        self.add(Formula::Binary(Binary::Either, length, scalar), span)
    }

    /// Makes `value` unknown during an outage of what `source` reads. A total stays a bound on the
    /// true one.
    pub(super) fn while_present(
        &mut self,
        value: FormulaId,
        source: FormulaId,
        span: Span,
    ) -> Option<FormulaId> {
        let formulas = &self.model.formulas;
        let mut streams = Vec::new();
        if !self.model.assumes_complete_log {
            streams.extend(
                self.model
                    .signals_in([source])
                    .into_iter()
                    .map(Stream::Signal),
            );
        }
        let present = formulas.parts_within([source], Formula::is_pointwise);
        let events = present
            .into_iter()
            .filter_map(|(id, _)| formulas.get(id).event());
        streams.extend(events.map(Stream::Event));

        let each_is_present = all(streams.into_iter().map(|stream| {
            let presence = self.add(Formula::Presence(stream), span)?;
            self.is_known(presence, span)
        }))?;
        if each_is_present.is_empty() {
            return Some(value);
        }
        let is_present = self.join(&each_is_present, &Formula::And, span)?;
        match *self.model.formulas.get(value) {
            Formula::Total(partial, complete) => {
                let complete = self.add(Formula::And(complete, is_present), span)?;
                self.add(Formula::Total(partial, complete), span)
            }
            _ => self.keep(value, is_present, span),
        }
    }

    /// Keeps the condition from being true where the samples that `moments` stands for cannot be
    /// counted, because several share an instant.
    pub(super) fn unless_repeated(
        &mut self,
        condition: FormulaId,
        moments: FormulaId,
        span: Span,
    ) -> Option<FormulaId> {
        let parts = self
            .model
            .formulas
            .parts_within([moments], Formula::is_pointwise);
        parts.into_iter().try_fold(condition, |condition, (id, _)| {
            match *self.model.formulas.get(id) {
                Formula::Sampled(signal) if !self.model.assumes_complete_log => {
                    let is_alone = self.add(Formula::Unrepeated(signal), span)?;
                    self.add(Formula::And(condition, is_alone), span)
                }
                _ => Some(condition),
            }
        })
    }
}
