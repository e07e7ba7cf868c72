//! Turns a formula that reads only the present instant into a term.

use indexmap::IndexSet;

use crate::engine::data::list_term::ListTerm;
use crate::engine::data::term::Term;
use crate::model::formula::{Formula, FormulaId, Formulas, Literal, Reduction};
use crate::values::arithmetic::Binary;

/// Gives the term by which a formula is read as a whole, or `None` if it is to be taken apart. It
/// must give one for whatever reads the run.
pub(crate) type Leaves<'a> = dyn FnMut(FormulaId) -> Option<Term> + 'a;

pub(crate) fn lower(formulas: &Formulas, id: FormulaId, leaves: &mut Leaves) -> Term {
    if let Formula::Literal(Literal(value)) = formulas.get(id) {
        return Term::Literal(value.clone());
    }
    if let Some(leaf) = leaves(id) {
        return leaf;
    }

    let mut term = |id| lower(formulas, id, leaves);
    match *formulas.get(id) {
        Formula::Clock => Term::Clock,
        Formula::Field(slot) => Term::Field(slot),
        Formula::Capture(slot) => Term::Capture(slot),
        Formula::Has(operand) => Term::Has(term(operand).into()),
        Formula::Element(cursor, list) => Term::Element(cursor, term(list).into()),
        Formula::Reduce(ref reduction) => {
            Term::Reduce(lower_reduction(formulas, reduction, leaves).into())
        }
        Formula::Map(ref mapping, operand) => Term::Map(mapping.clone(), term(operand).into()),
        Formula::Unary(function, operand) => Term::Unary(function, term(operand).into()),
        Formula::Binary(function, a, b) => Term::Binary(function, [a, b].map(term).into()),
        Formula::Total(a, b) => Term::Binary(Binary::Keep, [a, b].map(term).into()),
        Formula::Compare(comparison, a, b) => {
            let compared = Term::Compare(comparison, [a, b].map(term).into());
            if formulas.attributes(id).has_margin {
                compared
            } else {
                Term::Ungraded(compared.into())
            }
        }
        Formula::Truth(operand) => Term::Ungraded(term(operand).into()),
        Formula::Not(operand) => Term::Not(term(operand).into()),
        Formula::And(a, b) => Term::And([a, b].map(term).into()),
        Formula::Or(a, b) => Term::Or([a, b].map(term).into()),
        _ => unreachable!("a temporal formula is a leaf, or reads a bound name and is sliced"),
    }
}

/// Lowers a reduction, and takes what is the same for all its items out of its loops. A condition
/// with a margin stays inside, since a value has only its truth.
pub(crate) fn lower_reduction(
    formulas: &Formulas,
    reduction: &Reduction,
    leaves: &mut Leaves,
) -> ListTerm {
    let own = reduction.cursors();
    let mut invariants = IndexSet::new();
    let mut inner_leaves = |id| {
        let attributes = formulas.attributes(id);
        let is_logic = matches!(
            formulas.get(id),
            Formula::Compare(..) | Formula::Not(_) | Formula::And(..) | Formula::Or(..)
        );
        let stays = attributes.cursors & own != 0 || (is_logic && attributes.has_margin);
        (!stays).then(|| Term::Field(invariants.insert_full(id).0))
    };
    let reduction = reduction.map(|&id| lower(formulas, id, &mut inner_leaves));
    ListTerm {
        invariants: invariants
            .into_iter()
            .map(|id| lower(formulas, id, leaves))
            .collect(),
        reduction,
    }
}
