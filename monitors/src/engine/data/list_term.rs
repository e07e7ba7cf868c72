//! Evaluates `all`, `min` and the like over a list whose length only the run tells.

use invigil_ingest::Value;
use serde::{Deserialize, Serialize};

use super::elementwise::{Elementwise, least_listed};
use super::term::{Context, Term};
use crate::limits::MAX_CURSORS;
use crate::model::formula::{ListClause, Reducer, Reduction};
use crate::values::arithmetic::{Binary, TypeClash};
use crate::values::robustness::Robustness;

/// A loop over fewer elements than this is not worth vectorising.
const FEW_ELEMENTS: usize = if cfg!(test) { 3 } else { 16 };

/// The index that each loop is at, by its cursor.
pub(crate) type Cursors = [usize; MAX_CURSORS as usize];

/// A reduction, with the values in it that are the same for all its items.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ListTerm {
    /// These are evaluated once, and the reduction reads them as its fields.
    pub invariants: Vec<Term>,
    pub reduction: Reduction<Term>,
}

/// An item of a list: the index of its part, and where that part's loops are.
#[derive(Clone, Copy)]
pub(crate) struct ItemPlace {
    pub part: usize,
    pub cursors: Cursors,
}

/// What the items so far have come to.
struct Tally {
    reducer: Reducer,
    graded: bool,
    /// Whether `deciding` is needed, so that each item must be evaluated by itself.
    is_explaining: bool,
    /// The least of the items of `all`, or of the negated items of `any`.
    least: Robustness,
    /// The result of any other reducer, once there is an item.
    total: Option<Value>,
    /// The item in hand.
    place: ItemPlace,
    /// The last item that changed the result.
    deciding: Option<ItemPlace>,
}

impl ListTerm {
    pub fn value(&self, context: &Context) -> Result<Value, Box<TypeClash>> {
        let tally = self.tally(context, Tally::new(self.reduction.reducer))?;
        Ok(tally.total.unwrap_or(match tally.reducer {
            Reducer::Fold(Binary::Add) => Value::Number(0.0),
            _ => Value::UNKNOWN,
        }))
    }

    pub fn truth(&self, context: &Context, graded: bool) -> Result<Robustness, Box<TypeClash>> {
        let tally = self.tally(
            context,
            Tally {
                graded,
                ..Tally::new(self.reduction.reducer)
            },
        )?;
        Ok(tally.least.negated_if(tally.reducer == Reducer::Any))
    }

    /// Returns the item that the result is due to, if there is one such item.
    pub fn deciding_item(&self, context: &Context) -> Option<ItemPlace> {
        let empty = Tally {
            graded: true,
            is_explaining: true,
            ..Tally::new(self.reduction.reducer)
        };
        self.tally(context, empty).ok()?.deciding
    }

    /// Returns the length of a loop that all the items are in. Where it is unknown, so is the result.
    pub fn outer_length(&self) -> Option<&Term> {
        let [only] = &self.reduction.parts[..] else {
            return None;
        };
        match only.clauses.first()? {
            &ListClause::Loop(_, Term::Field(slot)) => Some(&self.invariants[slot]),
            _ => None,
        }
    }

    fn tally(&self, outer: &Context, mut tally: Tally) -> Result<Tally, Box<TypeClash>> {
        let invariants = self
            .invariants
            .iter()
            .map(|term| Ok(Some(term.value(outer)?.into_owned())));
        let invariants = invariants.collect::<Result<Vec<_>, Box<TypeClash>>>()?;
        tally.place.cursors[..outer.cursors.len()].copy_from_slice(outer.cursors);
        for (index, part) in self.reduction.parts.iter().enumerate() {
            tally.place.part = index;
            tally.walk(&part.clauses, &part.item, Robustness::TRUE, &invariants)?;
        }
        Ok(tally)
    }
}

impl Tally {
    fn new(reducer: Reducer) -> Tally {
        Tally {
            reducer,
            graded: false,
            is_explaining: false,
            least: Robustness::TRUE,
            total: None,
            place: ItemPlace {
                part: 0,
                cursors: Cursors::default(),
            },
            deciding: None,
        }
    }

    /// Takes in the items that `item` gives inside `clauses`. `is_listed` is the truth of the
    /// filters around those.
    fn walk(
        &mut self,
        clauses: &[ListClause<Term>],
        item: &Term,
        is_listed: Robustness,
        fields: &[Option<Value>],
    ) -> Result<(), Box<TypeClash>> {
        let cursors = self.place.cursors;
        let context = Context {
            fields,
            cursors: &cursors,
            ..Context::EMPTY
        };
        match clauses.split_first() {
            None => self.add(item, is_listed, &context),
            Some((ListClause::Filter(condition), inner)) => {
                match is_listed.min(condition.truth(&context)?) {
                    Robustness::FALSE => Ok(()),
                    is_listed => self.walk(inner, item, is_listed, fields),
                }
            }
            Some((&ListClause::Loop(cursor, ref length), inner)) => {
                let Some(length) = length.value(&context)?.to_integer() else {
                    self.least = self.least.min(Robustness::UNKNOWN);
                    self.total = Some(Value::UNKNOWN);
                    return Ok(());
                };
                let length = length as usize;
                let elements = Elementwise {
                    cursor,
                    length,
                    context,
                };
                let is_worth_it =
                    length >= FEW_ELEMENTS && is_listed.is_true() && !self.is_explaining;
                if is_worth_it && self.add_all(inner, item, &elements).is_some() {
                    return Ok(());
                }
                (0..length).try_for_each(|index| {
                    self.place.cursors[usize::from(cursor)] = index;
                    self.walk(inner, item, is_listed, fields)
                })
            }
        }
    }

    /// Takes in one item, which may be in the list or is surely so.
    fn add(
        &mut self,
        item: &Term,
        is_listed: Robustness,
        context: &Context,
    ) -> Result<(), Box<TypeClash>> {
        let decides = if matches!(self.reducer, Reducer::All | Reducer::Any) {
            let truth = if self.graded {
                item.graded_truth(context)?
            } else {
                item.truth(context)?
            };
            let truth = truth
                .negated_if(self.reducer == Reducer::Any)
                .max(!is_listed);
            let is_least = truth < self.least;
            self.least = self.least.min(truth);
            is_least
        } else if is_listed.is_true() {
            self.combine(&*item.value(context)?)?
        } else {
            self.combine(&Value::UNKNOWN)?
        };
        if decides && self.is_explaining {
            self.deciding = Some(self.place);
        }
        Ok(())
    }

    /// Adds a value to the total, and returns true if the total is now due to it alone.
    fn combine(&mut self, value: &Value) -> Result<bool, Box<TypeClash>> {
        let total = match (self.reducer, &self.total) {
            (_, Some(total)) if total.is_unknown() => return Ok(false),
            (Reducer::Fold(function @ Binary::Add), None) => {
                function.of(&Value::Number(0.0), value)?
            }
            (Reducer::Fold(function), total) => {
                function.of(total.as_ref().unwrap_or(value), value)?
            }
            (_, Some(total)) if total != value => Value::UNKNOWN,
            _ => value.clone(),
        };
        let is_new =
            self.reducer != Reducer::Fold(Binary::Add) && self.total.as_ref() != Some(&total);
        Ok(self.total.insert(total).is_unknown() || is_new)
    }

    /// Takes in all the items of an innermost loop at once. Returns `None`, with nothing changed, if
    /// they are not all plain numbers.
    fn add_all(
        &mut self,
        filters: &[ListClause<Term>],
        item: &Term,
        elements: &Elementwise,
    ) -> Option<()> {
        let are_listed = elements.are_listed(filters)?;
        match self.reducer {
            Reducer::All | Reducer::Any => {
                let truths = elements.truths(item, self.graded)?;
                self.least = self.least.min(least_listed(
                    &truths,
                    &are_listed,
                    self.reducer == Reducer::Any,
                ));
            }
            Reducer::Fold(function) if self.total.is_none() => {
                self.total = elements
                    .fold(function, item, &are_listed)?
                    .map(Value::Number);
            }
            Reducer::Fold(_) | Reducer::Only => return None,
        }
        Some(())
    }
}
