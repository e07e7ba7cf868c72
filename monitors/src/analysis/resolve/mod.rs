//! Turns syntax trees into a [`Model`]: looks names up, expands functions and loops, converts
//! units, and reports what parses but has no meaning.
//!
//! One [`Resolver`] holds all the state, and each file adds its methods for one part of the
//! language. They run in this order:
//!
//! 1. [`declarations`] and [`descriptions`] register the names and what is said about the log.
//! 2. [`scenario`] and [`checks`] resolve the blocks, with [`settings`], [`clauses`] and
//!    [`confirmations`].
//! 3. Those call on [`expressions`] for each expression, which calls on [`names`], [`calls`] and
//!    [`builtins`]. [`paths`] and [`comprehensions`] deal with arrays. [`units`] and [`inference`]
//!    do the dimensional analysis, and [`timestamps`] keeps times of day exact.
//!
//! A method that returns `None` has reported a diagnostic, or depends on something that has. Its
//! callers resolve their other operands before they pass that on, so one run reports every mistake,
//! and reports none twice.

mod builtins;
mod calls;
mod checks;
mod clauses;
mod comprehensions;
mod confirmations;
mod declarations;
mod descriptions;
mod expressions;
mod inference;
mod names;
mod paths;
mod resolved;
mod scenario;
mod settings;
mod timestamps;
mod units;

use descriptions::Described;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use inference::Inference;
use invigil_ingest::{Diagnostic, EventId, Span};
use resolved::{Quantity, Resolved};
use timestamps::Timestamps;

use crate::limits::{MAX_DEPTH, MAX_EXPANSION, MAX_TERM_SIZE};
use crate::model::formula::{Cursor, Formula, FormulaId};
use crate::model::{Capture, FieldUses, Model, ValueNames};
use crate::syntax::ast::{Declaration, Function, Name, Template};
use crate::syntax::sources::{LIBRARY, MAIN, Override, ParsedRules, Sources};
use crate::values::unit::Unit;

/// How far a declaration has been resolved.
#[derive(Clone)]
enum Progress {
    Waiting,
    Underway,
    /// The value is `None` after a mistake, which is not reported again. Each check that reads the
    /// name inherits the field uses of its filters.
    Done(Option<Resolved>, FieldUses, Box<ValueNames>),
}

/// A name that `as` gives to a match.
struct Binding {
    name: Name,
    /// The clause that binds it: 0 for the trigger, and `n + 1` for step `n`.
    bound_by: usize,
    /// The events that may have matched, or `None` if it was a condition.
    events: Option<Vec<EventId>>,
}

/// What names mean at the point that is being resolved.
#[derive(Default)]
struct Environment {
    /// The event whose filter is being resolved.
    filter: Option<EventId>,
    /// Whether this is in a filter, or in the body of a function that a filter calls.
    sees_one_record: bool,
    /// The name being declared, which means the signal of that name in its own definition.
    declaring: Option<String>,
    /// The parameters and loop variables, with the innermost last.
    locals: Vec<(Name, Resolved)>,
    /// The names that this check binds with `as`, including those of later steps.
    all_bound: HashSet<String>,
}

/// What has been collected for the check or declaration that is being resolved.
#[derive(Default)]
struct Collected {
    bindings: Vec<Binding>,
    captures: Vec<(Capture, Quantity)>,
    uses: FieldUses,
    names: ValueNames,
}

/// A name that the user introduced, which the linter reports if nothing reads it.
struct Introduced {
    /// A noun for it, such as "parameter".
    what: &'static str,
    is_read: bool,
}

/// The state of one pass over the rules.
struct Resolver<'a> {
    model: Model,
    sources: &'a Sources,
    diagnostics: &'a mut Vec<Diagnostic>,
    declared: HashMap<&'a str, (&'a Declaration, Progress)>,
    overrides: &'a [Override],
    /// The functions, by whether they are the standard library's and by name.
    functions: HashMap<(bool, &'a str), &'a Function>,
    templates: HashMap<&'a str, &'a Template>,
    /// Each signal's unit, by its name in the run.
    units: HashMap<String, Unit>,
    descriptions: Vec<Described<'a>>,
    inference: Inference,
    place: Environment,
    collected: Collected,
    /// The functions and templates that are being expanded, by which recursion is found.
    expanding: Vec<Span>,
    /// The user's call that the standard library is being expanded for.
    call_site: Span,
    /// The names that were introduced, by their spans.
    introduced: IndexMap<Span, Introduced>,
    /// The partial values that are lower bounds on the true ones.
    lower_bounds: HashSet<FormulaId>,
    timestamps: Timestamps,
    /// What `sum`, `mean` and `rms` make of a signal if it turns out to be an array.
    if_arrays: HashSet<FormulaId>,
    /// The cursor that the next loop over an array gets.
    next_cursor: Cursor,
    /// The products of an angle that is not in radians and a value with no declared unit.
    lost_angles: HashSet<FormulaId>,
    /// How many expressions and declarations are being resolved inside one another.
    depth: u32,
    /// How much work has been counted against [`MAX_EXPANSION`].
    expanded: usize,
}

/// Resolves the rules. `units` has the units of signals that are given from outside.
pub(crate) fn resolve(
    sources: &Sources,
    syntax: &ParsedRules,
    units: &[(String, Unit)],
    diagnostics: &mut Vec<Diagnostic>,
) -> Model {
    let earlier_count = diagnostics.len();
    let (model, inferred) = resolve_once(sources, syntax, units, None, diagnostics);
    if inferred.is_empty() {
        return model;
    }

    // Everything that reads those signals must know their units, so the rules are resolved again.
    diagnostics.truncate(earlier_count);
    let (model, _) = resolve_once(sources, syntax, units, Some(inferred), diagnostics);
    model
}

/// Makes one pass over the rules. Without `inferred`, it infers the units of the signals that need
/// one, and returns them beside the model.
fn resolve_once(
    sources: &Sources,
    syntax: &ParsedRules,
    units: &[(String, Unit)],
    inferred: Option<HashMap<String, Unit>>,
    diagnostics: &mut Vec<Diagnostic>,
) -> (Model, HashMap<String, Unit>) {
    let inference = Inference::new(inferred.is_none());
    let inferred = inferred.unwrap_or_default();
    let mut resolver = Resolver {
        model: Model {
            inferred_units: inferred.keys().cloned().collect(),
            ..Model::default()
        },
        sources,
        diagnostics,
        declared: HashMap::default(),
        overrides: &syntax.overrides,
        functions: HashMap::default(),
        templates: HashMap::default(),
        units: units.iter().cloned().chain(inferred).collect(),
        descriptions: Vec::new(),
        inference,
        place: Environment::default(),
        collected: Collected::default(),
        expanding: Vec::new(),
        call_site: Span::default(),
        introduced: IndexMap::new(),
        lower_bounds: HashSet::default(),
        timestamps: Timestamps::default(),
        next_cursor: 0,
        if_arrays: HashSet::default(),
        lost_angles: HashSet::default(),
        depth: 0,
        expanded: 0,
    };

    let files = &syntax.files;
    resolver.note_assumptions(files);
    resolver.declare(files);
    resolver.scenario(files);
    resolver.checks(files);
    resolver.describe_events();
    resolver.find_idle_descriptions(&files[MAIN]);
    if !resolver.model.assumes_complete_log {
        resolver.want_markers();
    }
    resolver.finish()
}

impl Resolver<'_> {
    /// Returns the finished model, and the units that were inferred.
    fn finish(self) -> (Model, HashMap<String, Unit>) {
        let functions = self
            .functions
            .iter()
            .filter(|((is_standard, _), _)| !is_standard)
            .filter_map(|(_, function)| Some(function.body.as_ref()?.span))
            .collect();
        let unused = self
            .introduced
            .iter()
            .filter(|&(&span, name)| !name.is_read && !self.is_in_standard_rules(span))
            .map(|(&span, name)| (span, name.what))
            .collect();
        let model = Model {
            functions,
            unused,
            units: self.units,
            ..self.model
        };
        (model, self.inference.found)
    }

    fn is_in_standard_rules(&self, span: Span) -> bool {
        self.sources.file_of(span) == LIBRARY
    }

    /// Returns where the user should look: the span itself, or the call that led into the standard
    /// library.
    fn site(&self, span: Span) -> Span {
        if self.is_in_standard_rules(span) {
            self.call_site
        } else {
            span
        }
    }

    fn quote(&self, span: Span) -> String {
        self.sources.quote(self.site(span))
    }

    fn report(&mut self, span: Span, message: impl Into<String>, remedy: impl Into<String>) {
        let diagnostic = Diagnostic::new(self.site(span), message, remedy);
        self.diagnostics.push(diagnostic);
    }

    /// Reports a mistake, and returns `None` for the caller to pass on.
    fn refuse<T>(
        &mut self,
        span: Span,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Option<T> {
        self.report(span, message, remedy);
        None
    }

    /// Records a name, so that the linter can tell if it goes unread.
    fn introduce(&mut self, name: &Name, what: &'static str) {
        self.introduced.entry(name.span).or_insert(Introduced {
            what,
            is_read: false,
        });
    }

    fn mark_read(&mut self, name: Span) {
        if let Some(introduced) = self.introduced.get_mut(&name) {
            introduced.is_read = true;
        }
    }

    /// Interns a formula, within the limits on size and depth.
    fn add(&mut self, formula: Formula, span: Span) -> Option<FormulaId> {
        self.spend(1, span)?;
        if let Some(exact) = self.around_the_origin(&formula, span) {
            return exact;
        }
        let reads_an_element = |operand| self.model.formulas.attributes(operand).cursors != 0;
        if !formula.is_pointwise() && formula.operands().into_iter().any(reads_an_element) {
            let remedy = "put it around the `all`, `min` or the like; or follow each element by itself with `per e.name for e in array`";
            return self.refuse(
                span,
                "this follows a value over time, which an element in a loop does not have",
                remedy,
            );
        }
        for operand in formula.traced_operands() {
            self.traceable(operand, span)?;
        }

        let id = self.model.formulas.add(formula, self.site(span));
        let attributes = self.model.formulas.attributes(id);
        if attributes.size > MAX_TERM_SIZE {
            let message =
                format!("this comes to more than {MAX_TERM_SIZE} operators for each record");
            return self.refuse(span, message, "simplify it, or split the check");
        }
        if attributes.depth > MAX_DEPTH {
            self.too_deep(span)
        } else {
            Some(id)
        }
    }

    /// Refuses a formula that can be judged only at given instants, and not continuously.
    fn traceable(&mut self, id: FormulaId, span: Span) -> Option<()> {
        if !self.model.formulas.attributes(id).is_untraceable {
            return Some(());
        }
        let remedy = "judge it with `finally`, or take it at given instants with `captured(…, at = \
             sampled(x))`";
        let parts = self
            .model
            .formulas
            .parts_within([id], Formula::is_pointwise);
        if parts
            .iter()
            .any(|&(part, _)| matches!(self.model.formulas.get(part), Formula::Reduce(_)))
        {
            let remedy = "judge it at each record, as in `on @Scan as m assert …`";
            return self.refuse(
                span,
                "this compares an array's elements with the clock at every instant",
                remedy,
            );
        }
        self.refuse(
            span,
            "this compares values that curve between samples, so its crossings cannot be \
             found exactly",
            remedy,
        )
    }

    fn too_deep<T>(&mut self, span: Span) -> Option<T> {
        self.refuse(
            span,
            format!("this is more than {MAX_DEPTH} operators and names deep"),
            "group its parts, or split the check",
        )
    }

    /// Counts work against the limit on expansion, and reports passing it only once.
    fn spend(&mut self, steps: usize, span: Span) -> Option<()> {
        let before = self.expanded;
        self.expanded = before.saturating_add(steps);
        if before <= MAX_EXPANSION && self.expanded > MAX_EXPANSION {
            let message = format!(
                "the rules come to more than {MAX_EXPANSION} operators once functions and \
                 loops are expanded"
            );
            self.report(span, message, "split them into several files, and run each");
        }
        (self.expanded <= MAX_EXPANSION).then_some(())
    }

    /// Runs `resolve` one level deeper, within the limits on depth and expansion.
    fn deeper<T>(&mut self, span: Span, resolve: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.spend(1, span)?;
        if self.depth > MAX_DEPTH {
            return self.too_deep(span);
        }
        self.depth += 1;
        let resolved = resolve(self);
        self.depth -= 1;
        resolved
    }
}

/// Returns all the results, or `None` if one is missing. Unlike `collect`, it evaluates every one
/// first, so that each mistake is reported.
fn all<T>(results: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    results
        .into_iter()
        .collect::<Vec<_>>()
        .into_iter()
        .collect()
}

/// Resolves a part that may be left out. It returns `None` after a mistake, and `Some(None)` if the
/// part is absent.
fn optional<W, T>(written: Option<W>, resolve: impl FnOnce(W) -> Option<T>) -> Option<Option<T>> {
    match written {
        Some(written) => resolve(written).map(Some),
        None => Some(None),
    }
}
