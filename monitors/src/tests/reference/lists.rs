//! The reference for comprehensions over arrays, and for `is_nan`.

use std::collections::BTreeMap;

use super::truth::{Truth, UNKNOWN};
use super::{Match, Reading};
use crate::tests::arrays::{Comprehension, Element, unpack};
use crate::tests::ast::{Condition, Number, field};

/// The items of a list, each after whether its filter lets it in.
type Items<T> = Vec<(Option<bool>, T)>;

impl Reading<'_> {
    /// Returns the list at every instant, or `None` where its array is unknown.
    fn items<T, U: Copy>(
        &self,
        list: &Comprehension<T>,
        evaluate: impl Fn(&Self, &T) -> Vec<U>,
    ) -> Vec<Option<Items<U>>> {
        let arrays = self.numbers(&list.array);
        let over_time = |element: Element| {
            let mut inner = self.clone();
            inner.elements.push(element);
            let filter = list.filter.as_ref().map(|filter| inner.truths(filter));
            (filter, evaluate(&inner, &list.item))
        };
        // Elements have few values, and each is worked out only once.
        let mut by_element = BTreeMap::new();
        self.each(|time| {
            let time = time as usize;
            let item = |element| {
                let (filter, items) = by_element
                    .entry(element)
                    .or_insert_with(|| over_time(element));
                let is_listed = filter.as_ref().map_or(Some(true), |own| own[time].holds);
                (is_listed, items[time])
            };
            Some(unpack(arrays[time])?.into_iter().map(item).collect())
        })
    }

    /// Evaluates `all` or `any`.
    pub fn quantified(&self, word: &str, list: &Comprehension<Condition>) -> Vec<Truth> {
        let judge = |items: Items<Truth>| {
            let pairs = items
                .into_iter()
                .map(|(is_listed, item)| (Truth::plain(is_listed), item));
            if word == "all" {
                pairs.fold(Truth::plain(Some(true)), |all, (is_listed, item)| {
                    all.and(is_listed.not().or(item))
                })
            } else {
                pairs.fold(Truth::plain(Some(false)), |any, (is_listed, item)| {
                    any.or(is_listed.and(item))
                })
            }
        };
        let lists = self.items(list, Self::truths).into_iter();
        lists.map(|items| items.map_or(UNKNOWN, judge)).collect()
    }

    /// Evaluates `min`, `max`, `sum`, `length` or `mean`.
    pub fn folded(&self, function: &str, list: &Comprehension<Number>) -> Vec<f64> {
        let fold = |items: Items<f64>| {
            let mut listed = Vec::new();
            for (is_listed, item) in items {
                if is_listed? {
                    // An item counts towards a length whatever its value, or NaNs could not be counted.
                    listed.push((!item.is_nan() || function == "length").then_some(item)?);
                }
            }
            let (sum, count) = (listed.iter().sum::<f64>() + 0.0, listed.len() as f64);
            match function {
                "min" => listed.into_iter().reduce(f64::min),
                "max" => listed.into_iter().reduce(f64::max),
                "sum" => Some(sum),
                "length" => Some(count),
                _ => Some(sum / count),
            }
        };
        let lists = self.items(list, Self::numbers).into_iter();
        lists
            .map(|items| items.and_then(fold).unwrap_or(f64::NAN))
            .collect()
    }

    /// Returns what the log has for a signal, a field or an element. That may be NaN, and is `None`
    /// where the data is missing, stale or lost.
    pub fn logged(&self, number: &Number, time: i64) -> Option<f64> {
        match number {
            Number::Signal(name) | Number::DeclaredSignal(name) => self.vouched_for(name, time),
            Number::Field(name) | Number::FieldOf(_, name) => field(self.record.unwrap(), name),
            Number::Bound(name, part) => {
                let (_, matched) = self.names.iter().find(|(other, _)| other == name).unwrap();
                match *matched {
                    Match::Record(index) => field(&self.run.records[index], part),
                    Match::Instant(time) => self.vouched_for(part, time),
                }
            }
            Number::Element(depth, _) => self.elements[*depth].logged(),
            _ => unreachable!("anything else is worked out, and not logged"),
        }
    }
}
