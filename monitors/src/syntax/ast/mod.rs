//! The syntax tree: a rules file as it was written, before any name is looked up.

pub(crate) mod scenario;

use std::ops::Range;

use invigil_ingest::{Span, Time, Value};

use crate::outcome::Severity;
use crate::values::arithmetic::{Binary, Comparison};
use crate::values::unit::Unit;

/// A name such as `speed`, `att.q[1]` or `c.id`, with any backticks removed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Name {
    pub text: String,
    /// The length of the first part, before any `.` or `[`.
    pub head: usize,
    /// Where the text has a name in place of an index, as `q[i]` does.
    pub index_names: Vec<Range<usize>>,
    pub span: Span,
}

impl Name {
    /// Returns a name that has only one part.
    pub fn undivided(text: &str, span: Span) -> Name {
        Name {
            text: text.to_owned(),
            head: text.len(),
            index_names: Vec::new(),
            span,
        }
    }

    /// Splits off the first part: `c.pose.x` gives `c` and `pose.x`.
    pub fn split(&self) -> (&str, Option<&str>) {
        (
            &self.text[..self.head],
            self.text[self.head..].strip_prefix('.'),
        )
    }
}

/// An expression and where it is written.
#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum ExprKind {
    Literal(Value),
    Duration(Time),
    /// A number with a unit that is not one of time.
    Quantity(Value, Box<Unit>),
    Name(Name),
    Call(Name, Vec<Argument>),
    /// A list. An element `a: b` is itself the list `[a, b]`.
    List(Vec<Expr>),
    /// A list that is written `[element for x in list if condition]`.
    Comprehension(Box<Expr>, Vec<Loop>),
    /// An event with any filter, such as `@Command(id == 3)`.
    Event(Name, Option<Box<Expr>>),
    Negate(Box<Expr>),
    /// Operators of one precedence, applied from the left. Chains are flat so that a long one
    /// cannot overflow the stack.
    Arithmetic(Box<Expr>, Vec<(Binary, Expr)>),
    Compare {
        comparison: Comparison,
        negated: bool,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Implies(Box<Expr>, Box<Expr>),
    Window(Box<Window>),
}

/// An argument of a call, with its name if it is written `name = value`.
#[derive(Debug)]
pub(crate) struct Argument {
    pub name: Option<Name>,
    pub value: Expr,
}

/// The head of a loop: `for a, b in list`.
#[derive(Debug)]
pub(crate) struct Loop {
    pub names: Vec<Name>,
    pub list: Expr,
    /// The conditions after `if`, which only a comprehension has.
    pub filters: Vec<Expr>,
}

/// Which way in time a window looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Past,
    Future,
}

/// A temporal operator: `always`, `eventually`, `historically`, `once`, `until` or `since`.
#[derive(Debug)]
pub(crate) struct Window {
    pub direction: Direction,
    /// Whether the operand must hold at every instant, as opposed to some.
    pub every: bool,
    pub bounds: Option<(Expr, Expr)>,
    /// The left operand of `until` or `since`.
    pub hold: Option<Expr>,
    pub operand: Expr,
}

/// Something that stands at the top level of a file.
#[derive(Debug)]
pub(crate) enum Item {
    Declaration(Declaration),
    Description(Description),
    AssumeCompleteLog,
    AssumeSpellings(Vec<Spelling>),
    Function(Function),
    Template(Template),
    Import(String, Span),
    /// A setting that applies to every check in the file.
    Setting(Setting),
    /// The name of a check that is waived, and the reason.
    Waiver(Name, String),
    Gold {
        /// The span of the keyword.
        word: Span,
        paths: Vec<String>,
        /// The text between the braces.
        settings: Option<Span>,
    },
    Check(Check),
    Scenario(scenario::Scenario),
}

/// The keyword of a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Declared {
    Const,
    Signal,
    Let,
    Measure,
}

/// A `const`, `signal`, `let` or `measure` line.
#[derive(Debug)]
pub(crate) struct Declaration {
    pub kind: Declared,
    pub name: Name,
    pub unit: Option<Unit>,
    /// The value, or `None` if it could not be parsed or the line only describes a signal.
    pub value: Option<Expr>,
    pub max_age: Option<Expr>,
    pub keeps_last: bool,
}

/// A `signal` line for a pattern, or for an event and its fields.
#[derive(Debug)]
pub(crate) struct Description {
    /// The pattern, in which each `*` stands for any text.
    pub pattern: Name,
    pub is_event: bool,
    pub unit: Option<Unit>,
    pub max_age: Option<Expr>,
    pub keeps_last: bool,
}

/// A name or a text that `assume spelling` declares to be meant as it is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Spelling {
    Event(String),
    Field(String),
    Text(String),
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: Name,
    pub default: Option<Expr>,
}

/// A function that is declared with `let name(a, b) = …`.
#[derive(Debug)]
pub(crate) struct Function {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    /// The body, or `None` if it could not be parsed.
    pub body: Option<Expr>,
}

#[derive(Debug)]
pub(crate) struct Template {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub block: Block,
}

#[derive(Debug)]
pub(crate) struct Check {
    pub name: Name,
    pub description: Option<String>,
    /// Whether its failure ends a scenario's run.
    pub is_invariant: bool,
    pub block: Block,
}

/// The body of a check or a template.
#[derive(Debug)]
pub(crate) struct Block {
    pub loops: Vec<Loop>,
    pub lines: Vec<Line>,
    /// The span between the braces.
    pub span: Span,
    /// Whether every line could be parsed.
    pub is_whole: bool,
}

/// One line of a check or a template.
#[derive(Debug)]
pub(crate) enum Line {
    Clause(Clause),
    Setting(Setting),
    Measure(Declaration),
    /// A template's name and the arguments that it is used with.
    Use(Name, Vec<Argument>),
}

/// A line that says where a check applies, or what its result means.
#[derive(Debug)]
pub(crate) struct Setting {
    /// The span of the keyword.
    pub word: Span,
    pub kind: SettingKind,
}

#[derive(Debug)]
pub(crate) enum SettingKind {
    Warmup(Expr),
    Cooldown(Expr),
    /// The parts of a key, and the loop over an array if they are fields of its elements.
    Per(Vec<Name>, Option<Loop>),
    /// What a run must have for the check to apply.
    OnlyWith(Vec<Expr>),
    During(Expr),
    /// A scope that is written with `after`, `until` or both, or with `between`, which must be
    /// closed.
    Span {
        opens: Option<Expr>,
        closes: Option<Expr>,
        must_close: bool,
    },
    Trim(Expr, Option<Expr>),
    Abort(Expr),
    /// A `valid` line, whose clause is `assert`, `initially`, `finally` or `goal`.
    Valid(ClauseKind, Expr),
    Severity(Severity),
    Requirements(Vec<String>),
    Tags(Vec<String>),
    Waive(String),
    Required,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClauseKind {
    When,
    Assert,
    Initially,
    Finally,
    Goal,
    On,
    Expect,
    Forbid,
}

/// A line that says what a check requires, or when.
#[derive(Debug)]
pub(crate) struct Clause {
    pub kind: ClauseKind,
    /// The span of the keyword.
    pub word: Span,
    pub span: Span,
    pub subject: Expr,
    /// Whether `own` stands before the subject.
    pub is_own: bool,
    /// The name after `as`.
    pub binding: Option<Name>,
    /// The duration after `within` or `for`.
    pub limit: Option<Expr>,
    /// The condition after `without`.
    pub veto: Option<Expr>,
    /// The condition after `unless` or `before`.
    pub release: Option<Expr>,
}
