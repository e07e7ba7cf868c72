//! Reads the containers, links each to its base, and finds those at which a packet starts.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::super::dictionary::{
    Comparison, Condition, Container, ContainerId, Dictionary, Dispatch, Operand, Operator,
    Refusal, VariableId,
};
use super::entries::Owner;
use super::index::Section;
use super::xml::Element;
use super::{Loader, MAX_DEPTH};
use crate::wording::list_names;

impl<'a> Loader<'a> {
    pub(super) fn read_containers(&mut self) -> Result<(), Refusal> {
        let index = self.index;
        let ids = index.containers.iter().enumerate();
        let ids: HashMap<_, _> = ids.map(|(id, element)| (element.id(), id)).collect();
        let mut bases = Vec::new();
        let mut namesakes = HashMap::<_, usize>::default();
        for &element in &index.containers {
            // Without its base, nothing says which packets a container would have claimed.
            let base = element.child("BaseContainer");
            let base = base
                .map(|base| index.find(base, "containerRef", Section::Containers))
                .transpose()?;
            if let Some(base) = base {
                self.children.entry(base.id()).or_default().push(element);
            }
            bases.push(base.map(|base| ids[&base.id()]));
            *namesakes.entry(element.name()).or_default() += 1;
        }

        for (&element, base) in index.containers.iter().zip(bases) {
            let first_block = self.dictionary.blocks.len();
            let mut steps = Vec::new();
            self.add_entries(element, &Owner::default(), &mut steps);
            let container = Container {
                name: match namesakes[element.name()] {
                    1 => element.name().to_owned(),
                    _ => format!("{}.{}", index.path_of(element), element.name()),
                },
                is_abstract: element.flag("abstract", false),
                base,
                criteria: self.restriction(element),
                steps,
                blocks: first_block..self.dictionary.blocks.len(),
                children: Vec::new(),
                dispatch: None,
                time_association: self.time_association.take(),
            };
            self.dictionary.containers.push(container);
            self.spend(element, 1, 0)?;
        }
        Ok(())
    }

    pub(super) fn restriction(&mut self, container: Element<'a>) -> Condition {
        let base = container.child("BaseContainer");
        let criteria = base.and_then(|base| base.child("RestrictionCriteria"));
        criteria.map_or(Condition::ALWAYS, |criteria| self.criteria(criteria))
    }

    pub(super) fn link_containers(&mut self) -> Result<(), Refusal> {
        for id in 0..self.dictionary.containers.len() {
            let containers = &self.dictionary.containers;
            let lineage = std::iter::successors(Some(id), |&id| containers[id].base);
            let depth = lineage.take(MAX_DEPTH + 1).count();
            self.spend(self.index.containers[id], 0, depth)?;
            if let Some(base) = self.dictionary.containers[id].base {
                self.dictionary.containers[base].children.push(id);
            }
        }
        for id in 0..self.dictionary.containers.len() {
            self.dictionary.containers[id].dispatch = dispatch(id, &self.dictionary);
        }
        self.dictionary.roots = self.roots()?;
        Ok(())
    }

    /// XTCE does not mark a root. It is a container with no base, under which packets are told
    /// apart by criteria. Failing that, it is the only container that is not part of another.
    fn roots(&self) -> Result<Vec<ContainerId>, Refusal> {
        let Dictionary { containers, .. } = &self.dictionary;
        let elements = &self.index.containers;
        let is_included = |id: ContainerId| self.included.contains(&elements[id].id());
        let file_of = |id: ContainerId| self.index.file_of(elements[id]);

        let restricted = (0..containers.len()).filter(|&id| !containers[id].criteria.is_always());
        let root_of =
            |id: ContainerId| std::iter::successors(Some(id), |&id| containers[id].base).last();
        let mut roots: Vec<_> = restricted.filter_map(root_of).collect();
        roots.sort_unstable();
        roots.dedup();
        let free = roots.iter().filter(|&&id| !is_included(id));
        let files_with_free_root: HashSet<_> = free.map(|&id| file_of(id)).collect();
        roots.retain(|&id| !is_included(id) || !files_with_free_root.contains(&file_of(id)));

        let is_top = |&id: &ContainerId| {
            containers[id].base.is_none()
                && !is_included(id)
                && !self.dictionary.packets_under(&[id]).is_empty()
        };
        let tops: Vec<_> = (0..containers.len()).filter(is_top).collect();
        if tops.len() == 1 && roots.iter().all(|&id| is_included(id)) {
            return Ok(tops);
        } else if !roots.is_empty() {
            return Ok(roots);
        }
        let names = list_names(tops.iter().map(|&id| containers[id].name.as_str()));
        Err(match tops.first() {
            Some(&first) => elements[first].refusal(&format!(
                "no `RestrictionCriteria` say which of {names} a packet is"
            )),
            None => elements[0].refusal("every container is abstract, so none describes a packet"),
        })
    }
}

/// Returns an index of the container's children, by the variable that tells most of them apart.
fn dispatch(id: ContainerId, dictionary: &Dictionary) -> Option<Dispatch> {
    let children = &dictionary.containers[id].children;
    let mut indexes = BTreeMap::<VariableId, HashMap<i128, Vec<ContainerId>>>::new();
    for &child in children {
        let requirements = dictionary.containers[child]
            .criteria
            .requirements()
            .into_iter();
        let values = requirements.filter_map(|comparison| {
            Some((
                comparison.left.variable,
                required_raw_value(comparison, dictionary)?,
            ))
        });
        for (variable, value) in values.collect::<BTreeMap<_, _>>() {
            indexes
                .entry(variable)
                .or_default()
                .entry(value)
                .or_default()
                .push(child);
        }
    }
    let (variable, by_value) = indexes.into_iter().max_by_key(|(_, index)| index.len())?;
    let listed: HashSet<_> = by_value.values().flatten().collect();
    let others = children
        .iter()
        .copied()
        .filter(|child| !listed.contains(child))
        .collect();
    Some(Dispatch {
        variable,
        by_value,
        others,
    })
}

fn required_raw_value(comparison: &Comparison, dictionary: &Dictionary) -> Option<i128> {
    let Operand::Literal { text, number } = &comparison.right else {
        return None;
    };
    let scalar = dictionary.variables[comparison.left.variable]
        .scalar
        .as_ref()?;
    let is_raw =
        !comparison.left.is_calibrated || (scalar.is_verbatim() && !scalar.has_label(text));
    number
        .as_ref()
        .filter(|_| is_raw && comparison.operator == Operator::Equal)?
        .to_integer()
}
