//! A rules file as it was written.

use invigil_ingest::{Time, Value};

use crate::arithmetic::{Binary, Comparison};
use crate::mistake::Span;

/// Such as `speed`, `att.q[1]` or `c.id`, with any backticks removed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Name {
    pub text: String,
    /// The length of its first part.
    pub head: usize,
    pub span: Span,
}

impl Name {
    /// `c.pose.x` gives `c` and `pose.x`.
    pub fn split(&self) -> (&str, Option<&str>) {
        (&self.text[..self.head], self.text[self.head..].strip_prefix('.'))
    }
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum ExprKind {
    Literal(Value),
    Duration(Time),
    Name(Name),
    Call(Name, Vec<Expr>),
    Event(Name, Option<Box<Expr>>),
    Negate(Box<Expr>),
    /// Operators of one precedence, applied from the left. Chains are flat so that a long one cannot overflow the stack.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Past,
    Future,
}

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

#[derive(Debug)]
pub(crate) enum Item {
    Declaration(Declaration),
    Grace(Grace),
    Check(Check),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Declared {
    Const,
    Signal,
    Let,
}

#[derive(Debug)]
pub(crate) struct Declaration {
    pub kind: Declared,
    pub name: Name,
    /// `None` if it could not be parsed.
    pub value: Option<Expr>,
}

/// `warmup` or `cooldown`.
#[derive(Debug)]
pub(crate) struct Grace {
    pub at_start: bool,
    pub word: Span,
    pub duration: Expr,
}

#[derive(Debug)]
pub(crate) struct Check {
    pub name: Name,
    pub description: Option<String>,
    pub clauses: Vec<Clause>,
    pub graces: Vec<Grace>,
    /// Whether every clause could be parsed.
    pub is_whole: bool,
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

#[derive(Debug)]
pub(crate) struct Clause {
    pub kind: ClauseKind,
    pub word: Span,
    pub span: Span,
    pub subject: Expr,
    /// `as`
    pub binding: Option<Name>,
    /// `within` or `for`
    pub limit: Option<Expr>,
    /// `without`
    pub veto: Option<Expr>,
    /// `unless` or `before`
    pub release: Option<Expr>,
}
