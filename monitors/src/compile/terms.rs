//! Turns what depends on a record, an instance or the clock into terms. The rest is left to the
//! graph, and read as an input.

use indexmap::IndexSet;

use super::graph::GraphBuilder;
use super::lowering::lower;
use crate::engine::data::term::Term;
use crate::engine::input::sources::LOST;
use crate::engine::wiring::Operand;
use crate::model::formula::FormulaId;

/// Compiles terms that share one list of inputs from the graph.
pub(super) struct TermBuilder<'b, 'a> {
    pub graph: &'b mut GraphBuilder<'a>,
    operands: IndexSet<Operand>,
    /// The inputs that terms have read since this was last emptied.
    pub used: Vec<usize>,
}

impl<'b, 'a> TermBuilder<'b, 'a> {
    pub fn new(graph: &'b mut GraphBuilder<'a>) -> TermBuilder<'b, 'a> {
        TermBuilder {
            graph,
            operands: IndexSet::from([Operand::Source(LOST)]),
            used: Vec::new(),
        }
    }

    pub fn into_operands(self) -> Vec<Operand> {
        self.operands.into_iter().collect()
    }

    /// Returns the index by which a term reads an operand of the graph.
    pub fn input(&mut self, operand: Operand) -> usize {
        let (input, _) = self.operands.insert_full(operand);
        self.used.push(input);
        input
    }

    pub fn term(&mut self, id: FormulaId) -> Term {
        let formulas = &self.graph.model.formulas;
        lower(formulas, id, &mut |id| {
            let attributes = formulas.attributes(id);
            let is_a_term =
                attributes.reads_field || attributes.reads_capture || attributes.needs_the_clock();
            (!is_a_term).then(|| self.whole(id))
        })
    }

    /// Returns the term that reads a formula from the graph.
    pub fn whole(&mut self, id: FormulaId) -> Term {
        let operand = self.graph.value(id);
        Term::Input(self.input(operand))
    }
}
