//! Compiles what keeps doubtful samples out of a verdict: masks for outages, and the judging of
//! each sample of a tie.
//!
//! A tie is several samples of a signal at one instant. The graph works with the last of them. A
//! stateless condition is then corrected at that instant, by evaluating it for each sample.
//! Anything else reads the signal as unknown there.

use invigil_ingest::SignalId;

use super::graph::{Built, Detail, GraphBuilder};
use super::lowering::lower;
use super::moving_margins::Extreme;
use crate::engine::data::term::Term;
use crate::engine::graph::Operator;
use crate::engine::graph::mask::Mask;
use crate::engine::graph::tie_correction::{Reduction, TieCorrection, TiePlan};
use crate::engine::input::sources::Source;
use crate::engine::wiring::{Operand, Wire};
use crate::model::formula::{Formula, FormulaId, Formulas, Stream, TieSelection};
use crate::values::arithmetic::Binary;

/// What a signal's value is at a tie, for the formula being compiled.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Tied {
    #[default]
    Unknown,
    /// The value is unknown, except that `highest` and `lowest` take the extreme sample.
    Extremes,
    /// The value is the last sample. This is for the inside of a stateless formula, whose result is
    /// corrected afterwards.
    Last,
}

impl GraphBuilder<'_> {
    /// Returns the tie mode as far as it matters to a node, so that nodes are shared wherever they
    /// can be.
    pub(super) fn tied_for(&self, what: &Built) -> Tied {
        let attributes = |id| self.model.formulas.attributes(id);
        let matters = |id| {
            if self.tied == Tied::Last {
                attributes(id).reads_run
            } else {
                attributes(id).picks_an_extreme
            }
        };
        match *what {
            Built::Condition(id, _) | Built::Value(id) | Built::MovingMargins(id, ..)
                if matters(id) =>
            {
                self.tied
            }
            Built::Order(left, right) if matters(left) || right.is_some_and(matters) => self.tied,
            _ => Tied::Unknown,
        }
    }

    pub(super) fn with_tied<T>(&mut self, tied: Tied, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.tied, tied);
        let built = build(self);
        self.tied = outer;
        built
    }

    /// Builds the mask of a signal, or of a formula that only says where a signal or an event is in
    /// doubt.
    pub(super) fn mask(&mut self, id: FormulaId) -> Wire {
        let (source, tied_signal) = match *self.model.formulas.get(id) {
            Formula::Signal(signal) => (
                Source::Presence(Stream::Signal(signal)),
                (self.tied != Tied::Last).then_some(signal),
            ),
            Formula::Presence(stream) => (Source::Presence(stream), None),
            Formula::Unrepeated(signal) => (Source::Repeats(signal), None),
            _ => unreachable!("nothing else is masked"),
        };
        let values = self.source(id);
        let presence = self.sources.insert_full(source).0;
        let wire = self.wire(
            id,
            Operator::Mask(Mask::new(values.unwrap_or(presence), presence, tied_signal).into()),
        );
        self.marking.add_node(wire.node);
        wire
    }

    /// Returns true if the formula is stateless, reads a signal, and is not a part of a larger
    /// stateless formula.
    pub(super) fn can_be_tied(&self, id: FormulaId) -> bool {
        let attributes = self.model.formulas.attributes(id);
        let is_judged_here =
            !self.model.assumes_complete_log && self.imports.is_none() && self.tied != Tied::Last;
        is_judged_here && attributes.plain_size.is_some() && attributes.reads_run
    }

    /// Compiles a stateless condition that is known at a tie only if all the samples agree on it.
    pub(super) fn agreed(&mut self, id: FormulaId, need: Detail) -> Wire {
        let signals = self.tied_signals(&[id]);
        let term = plain_term(&self.model.formulas, id, &signals);
        let wire = self.own_node(id, need);
        let plan = TiePlan {
            signals,
            term,
            reduction: Reduction::Agreed,
            graded: need.graded,
            negated: wire.negated,
        };
        self.correct(wire, plan)
    }

    /// Compiles the condition and the assertion of a `when` check. If both are stateless, any
    /// sample of a tie that breaks the check is a violation.
    pub(super) fn when_wires(
        &mut self,
        when: Option<FormulaId>,
        assertion: FormulaId,
        need: Detail,
    ) -> (Option<Wire>, Wire) {
        // The guard is the `when` condition, if that is judged for each sample too.
        let guard = when.filter(|&when| self.can_be_tied(when));
        let is_plain = self
            .model
            .formulas
            .attributes(assertion)
            .plain_size
            .is_some();
        if !is_plain || (guard.is_none() && !self.can_be_tied(assertion)) {
            let is_active = when.map(|when| self.condition(when, Detail::TRUTH));
            let moving = need
                .graded
                .then(|| self.with_moving_margins(assertion, Extreme::Least, when));
            return (
                is_active,
                moving
                    .flatten()
                    .unwrap_or_else(|| self.condition(assertion, need)),
            );
        }
        let when = match guard {
            Some(guard) => Some(self.worst(Some(guard), assertion, Detail::TRUTH, true)),
            None => when.map(|when| self.condition(when, Detail::TRUTH)),
        };
        (when, self.worst(guard, assertion, need, false))
    }

    /// Compiles the guard if `is_guard`, and otherwise the assertion. At a tie, the guard turns
    /// true and the assertion false if some sample meets the one and breaks the other.
    fn worst(
        &mut self,
        guard: Option<FormulaId>,
        assertion: FormulaId,
        mut need: Detail,
        is_guard: bool,
    ) -> Wire {
        let id = match guard {
            Some(guard) if is_guard => guard,
            _ => assertion,
        };
        need.graded &= self.model.formulas.attributes(id).has_margin;
        let key = Built::Worst {
            guard,
            assertion,
            need,
            is_guard,
        };
        self.once(key, |this| {
            let signals = this.tied_signals(&[guard.unwrap_or(assertion), assertion]);
            let mut term = plain_term(&this.model.formulas, assertion, &signals);
            if let Some(guard) = guard {
                let is_active =
                    Term::Ungraded(plain_term(&this.model.formulas, guard, &signals).into());
                term = Term::Or([Term::Not(is_active.into()), term].into());
            }
            let wire = this.own_node(id, need);
            let plan = TiePlan {
                signals,
                term,
                reduction: Reduction::Worst,
                graded: need.graded,
                negated: wire.negated != is_guard,
            };
            this.correct(wire, plan)
        })
    }

    /// Compiles a stateless value that is the greatest or the least of its values at a tie.
    pub(super) fn extreme_sample(
        &mut self,
        id: FormulaId,
        pick: TieSelection,
        value: FormulaId,
    ) -> Wire {
        let signals = self.tied_signals(&[value]);
        let term = plain_term(&self.model.formulas, value, &signals);
        let operand = self.with_tied(Tied::Last, |this| this.value(value));
        let wire = self.wire(id, Operator::Copy(operand));
        let reduction = Reduction::Extreme(if pick == TieSelection::Greatest {
            Binary::Max
        } else {
            Binary::Min
        });
        let plan = TiePlan {
            signals,
            term,
            reduction,
            graded: false,
            negated: false,
        };
        self.correct(wire, plan)
    }

    /// Returns the signals in the formulas with their last samples, in the order of their ids.
    fn tied_signals(&mut self, roots: &[FormulaId]) -> Vec<(SignalId, Operand)> {
        let formulas = &self.model.formulas;
        let parts = formulas.parts(roots.iter().copied()).into_iter();
        let signals = parts.filter_map(|(id, _)| Some((formulas.get(id).signal()?, id)));
        let mut signals: Vec<_> = self.with_tied(Tied::Last, |this| {
            signals
                .map(|(signal, id)| (signal, this.value(id)))
                .collect()
        });
        signals.sort_unstable_by_key(|&(signal, _)| signal);
        signals
    }

    /// Compiles a stateless condition so that its last node is new, and no other formula reads it.
    fn own_node(&mut self, id: FormulaId, need: Detail) -> Wire {
        match *self.model.formulas.get(id) {
            Formula::Not(operand) => !self.own_node(operand, need),
            _ => self.with_tied(Tied::Last, |this| this.new_condition(id, need)),
        }
    }

    /// Makes a node correct its output at each tie.
    fn correct(&mut self, wire: Wire, plan: TiePlan) -> Wire {
        self.graph
            .judge_each_sample(wire.node, TieCorrection::new(plan));
        self.marking.add_node(wire.node);
        wire
    }
}

/// Turns a stateless formula into a term, which reads `signals` as its fields.
fn plain_term(formulas: &Formulas, id: FormulaId, signals: &[(SignalId, Operand)]) -> Term {
    lower(formulas, id, &mut |id| {
        let signal = formulas.get(id).signal()?;
        Some(Term::Field(
            signals.partition_point(|&(other, _)| other < signal),
        ))
    })
}
