//! Breaks checks down, and decides what has to be recorded of each.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use invigil_ingest::{Span, Time};

use crate::compile::taps::{Probe, ProbeKind};
use crate::model::formula::{Direction, FOREVER, Formula, FormulaId, Window};
use crate::model::{Check, Form, Instant, Model, Pattern, StepKind, Written};
use crate::syntax::quote_name;
use crate::syntax::sources::Sources;
use crate::tracer::breakdown::{Breakdown, Kind, Line, Part, Plot, Shape, StepPart};

/// How many parts a check is broken into, at most.
const MAX_PARTS: usize = 100;

/// Breaks checks down one at a time, and collects the probes of all of them.
pub(super) struct Decomposer<'a> {
    pub model: &'a Model,
    pub sources: &'a Sources,
    /// Where each condition is written.
    written: HashMap<FormulaId, Vec<Span>>,
    pub probes: IndexSet<Probe>,

    // The remaining fields are about the check at hand.
    /// The index of its `per` key.
    group: usize,
    /// The names that it gives to values.
    pub names: HashMap<FormulaId, &'a str>,
    /// Its index, if it has a scope.
    scope: Option<usize>,
    /// How many more parts it may have.
    room: usize,
    /// The nearest enclosing text that is not a function's body, and so has no parameters.
    pub call: Span,
    pub plots: IndexMap<usize, Plot>,
    lines: Vec<Line>,
}

impl<'a> Decomposer<'a> {
    pub fn new(model: &'a Model, sources: &'a Sources) -> Decomposer<'a> {
        let mut written = HashMap::<_, Vec<_>>::default();
        for (&span, ids) in &model.conditions {
            for &id in ids {
                written.entry(id).or_default().push(span);
            }
        }
        Decomposer {
            model,
            sources,
            written,
            probes: IndexSet::new(),
            names: HashMap::default(),
            group: 0,
            scope: None,
            room: 0,
            call: Span::default(),
            plots: IndexMap::new(),
            lines: Vec::new(),
        }
    }

    /// Breaks down the check at `index`. `group` is the index of its `per` key.
    pub fn decompose(&mut self, index: usize, group: usize) -> Breakdown {
        let check = &self.model.checks[index];
        self.group = group;
        self.scope = check.scope.is_some().then_some(index);
        self.room = MAX_PARTS;
        let names = check.names.declared.iter();
        self.names = names
            .map(|(name, named)| (named.id, name.as_str()))
            .collect();

        let mut steps = Vec::new();
        let (shape, gauges) = match &check.form {
            &Form::When {
                guard: written_guard,
                assertion,
            } => {
                let guard = written_guard.map(|guard| guard.id);
                let gauges = [
                    guard.map(ProbeKind::Truth),
                    Some(ProbeKind::Violation(guard, assertion)),
                    self.margin_of(guard, assertion),
                ];
                (self.when_shape(check, written_guard, assertion), gauges)
            }
            &Form::Instant { at, formula } => {
                let margin = self
                    .witnessed(formula.id)
                    .and_then(|id| self.margin_of(None, id));
                let word = match at {
                    Instant::Initially => "initially ",
                    Instant::Goal => "goal ",
                    Instant::Finally => "finally ",
                };
                let part = self.clause(check, word, formula);
                (Shape::Instant(at, part), [None, None, margin])
            }
            Form::On(pattern) => {
                steps.extend(
                    pattern
                        .steps
                        .iter()
                        .map(|step| self.sources.quote(step.span)),
                );
                (self.on_shape(check, pattern), [None; 3])
            }
        };

        let [active, violated, margin] = gauges.map(|kind| kind.map(|kind| self.probe(kind)));
        Breakdown {
            check: index,
            active,
            violated,
            margin,
            lines: std::mem::take(&mut self.lines),
            plots: self.take_plots(check),
            steps,
            look_ahead: self.look_ahead(check),
            look_back: self.look_back(check),
            group,
            shape,
        }
    }

    /// Breaks down the condition of one clause, and lists it after its keyword.
    fn clause(&mut self, check: &Check, word: &str, written: Written) -> Part {
        let mut part = self.part(written.id, written.span, true);
        // Several `assert`s have no one text, and nor has the window that `goal` stands for.
        if part.text.is_none() && written.span != check.body && word != "goal " {
            part.text = Some(self.sources.quote(written.span));
        }
        part.list(word, 0, &mut self.lines);
        part
    }

    fn when_shape(&mut self, check: &Check, guard: Option<Written>, assertion: FormulaId) -> Shape {
        let guard = guard.map(|guard| self.clause(check, "when ", guard));

        // What is asserted is plotted first.
        let guard_plots = std::mem::take(&mut self.plots);
        let assertion = Written {
            id: assertion,
            span: check.body,
        };
        let assertion = self.clause(check, "assert ", assertion);
        for guard_plot in guard_plots.into_values() {
            let plot = self.plot(&guard_plot.side);
            plot.thresholds.extend(guard_plot.thresholds);
            plot.against.extend(guard_plot.against);
        }
        Shape::When(guard, assertion)
    }

    fn on_shape(&mut self, check: &Check, pattern: &Pattern) -> Shape {
        let trigger = self.clause(check, "on ", pattern.trigger);
        let mut subjects = Vec::new();
        for step in &pattern.steps {
            let (word, release_word) = match step.kind {
                StepKind::Assert => ("assert ", "unless "),
                StepKind::Expect => ("expect ", "unless "),
                StepKind::Forbid => ("forbid ", "before "),
            };
            let subject = self.clause(check, word, step.subject);
            subjects.push(StepPart {
                kind: step.kind,
                limit: step.limit,
                subject,
            });
            if let Some(veto) = step.veto {
                self.clause(check, "without ", veto);
            }
            if let Some(release) = step.release {
                self.clause(check, release_word, release);
            }
        }
        Shape::On(trigger, subjects)
    }

    fn look_back(&self, check: &Check) -> Time {
        let formulas = &self.model.formulas;
        let subformulas = formulas.parts(check.form.roots()).into_iter();
        let reaches = subformulas.map(|(id, _)| formulas.attributes(id).look_back);
        reaches.filter(|&reach| reach < FOREVER).max().unwrap_or(0)
    }

    fn look_ahead(&self, check: &Check) -> Time {
        let windows = check
            .form
            .roots()
            .into_iter()
            .map(|id| self.model.formulas.attributes(id).look_ahead)
            .max()
            .unwrap_or(0);
        match &check.form {
            Form::On(pattern) => pattern
                .steps
                .iter()
                .map(|step| step.limit)
                .fold(windows, Time::saturating_add),
            Form::Instant {
                at: Instant::Finally,
                ..
            } => FOREVER,
            _ => windows,
        }
    }

    /// Returns the formula whose margin is worth plotting. For `always F` and `eventually F`, that
    /// is F.
    fn witnessed(&self, id: FormulaId) -> Option<FormulaId> {
        let under_not = |id| {
            if let &Formula::Not(inner) = self.model.formulas.get(id) {
                Some(inner)
            } else {
                None
            }
        };
        match *self.model.formulas.get(under_not(id).unwrap_or(id)) {
            Formula::Window(Window {
                direction: Direction::Future,
                hold: None,
                goal,
                ..
            }) => under_not(id).map_or(Some(goal), |_| under_not(goal)),
            _ => Some(id),
        }
    }

    fn margin_of(&self, guard: Option<FormulaId>, id: FormulaId) -> Option<ProbeKind> {
        (self.model.formulas.attributes(id).has_margin && self.can_trace(id))
            .then_some(ProbeKind::Margin(guard, id))
    }

    /// Returns true if the formula has a series of its own, which needs no record, instance or
    /// clock.
    pub(super) fn can_trace(&self, id: FormulaId) -> bool {
        let attributes = self.model.formulas.attributes(id);
        !(attributes.reads_field
            || attributes.reads_capture
            || attributes.cursors != 0
            || attributes.needs_the_clock())
    }

    /// Returns the index of the probe for a measurement. A signal is the same inside a scope as
    /// outside, so it is recorded for the whole run.
    pub(super) fn probe(&mut self, kind: ProbeKind) -> usize {
        let is_signal = match kind {
            ProbeKind::Value(id) => self.model.formulas.get(id).signal().is_some(),
            _ => false,
        };
        let probe = Probe {
            group: self.group,
            scope: if is_signal { None } else { self.scope },
            kind,
        };
        self.probes.insert_full(probe).0
    }

    /// Breaks down a condition. `around` is the nearest text that it is a part of. A formula that
    /// is written elsewhere has come by a name, unless it is only what a negation made of it.
    fn part(&mut self, id: FormulaId, around: Span, may_be_named: bool) -> Part {
        let spans = self.written.get(&id).map_or(&[][..], Vec::as_slice);
        let inside = spans
            .iter()
            .filter(|&&span| around.contains(span))
            .max_by_key(|span| span.end - span.start);
        let span = match inside {
            None if may_be_named => spans.first().copied(),
            _ => inside.copied(),
        };
        let mut text = span.map(|span| self.sources.quote(span));
        let around = span.unwrap_or(around);

        self.room = self.room.saturating_sub(1);
        let outer_call = self.call;
        if !self.is_generic(around) {
            self.call = around;
        }
        let kind = self.kind(id, around, text.as_deref());
        if let (&Formula::Truth(value), None) = (self.model.formulas.get(id), &text) {
            text = self.name(value, around);
        }
        // A parameter may have stood for the event.
        if let (&Formula::Event(event, _), Some(written)) = (self.model.formulas.get(id), &mut text)
            && !written.contains('`')
            && written.starts_with('@')
        {
            let name = quote_name(self.model.catalog.event_name(event));
            written.replace_range(1..written.find('(').unwrap_or(written.len()), &name);
        }
        self.call = outer_call;

        let truth = match &kind {
            Kind::Not(inner) => inner.truth.map(|(probe, is_negated)| (probe, !is_negated)),
            _ => self
                .can_trace(id)
                .then(|| (self.probe(ProbeKind::Truth(id)), false)),
        };
        Part {
            text,
            is_generic: self.is_generic(around),
            truth,
            kind,
        }
    }

    fn kind(&mut self, id: FormulaId, around: Span, text: Option<&str>) -> Kind {
        let formula = self.model.formulas.get(id);
        let operands = match formula {
            Formula::And(..) | Formula::Or(..) => self.chain(id),
            Formula::Not(_) | Formula::Window(_) => formula.operands().into_vec(),
            &Formula::Compare(comparison, left, right) => {
                return self.comparison(comparison, left, right, around);
            }
            Formula::Event(..) => return Kind::Event,
            _ => return Kind::Whole,
        };
        if operands.len() > self.room {
            return Kind::Whole;
        }

        let is_unequal = |operand| {
            matches!(self.model.formulas.get(operand), Formula::Compare(..))
                && text.is_some_and(|text| text.contains("!="))
        };
        let may_be_named = !(matches!(formula, Formula::Not(_)) && is_unequal(operands[0]));
        let mut parts: Vec<_> = operands
            .into_iter()
            .map(|operand| self.part(operand, around, may_be_named))
            .collect();
        match *formula {
            Formula::And(..) => Kind::And(parts),
            Formula::Or(..) => Kind::Or(parts),
            Formula::Window(window) => Kind::Window(window, parts),
            _ => Kind::Not(parts.remove(0).into()),
        }
    }

    /// Returns the operands of `a and b and c`, which is kept as a tree.
    fn chain(&self, root: FormulaId) -> Vec<FormulaId> {
        let formulas = &self.model.formulas;
        let is_link = |id| {
            std::mem::discriminant(formulas.get(id)) == std::mem::discriminant(formulas.get(root))
        };
        let mut operands = Vec::new();
        let mut waiting = vec![root];
        while operands.len() <= MAX_PARTS
            && let Some(id) = waiting.pop()
        {
            if id == root || (is_link(id) && !self.written.contains_key(&id)) {
                waiting.extend(formulas.get(id).operands().into_iter().rev());
            } else {
                operands.push(id);
            }
        }
        operands
    }

    /// Returns true if the span is in the body of a function.
    pub(super) fn is_generic(&self, span: Span) -> bool {
        self.model.functions.iter().any(|body| body.contains(span))
    }
}
