//! Finds a type, a parameter or a container by a reference to it.

use std::sync::Arc;

use foldhash::HashMap;

use super::super::dictionary::Refusal;
use super::MAX_DEPTH;
use super::xml::{Element, ElementId};
use crate::model::catalog::MAX_NAME_BYTES;
use crate::model::error::excerpt;

/// The system above those of all the files, where an absolute path starts.
const TOP: usize = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Types,
    Parameters,
    Containers,
}

pub(super) struct Index<'a> {
    systems: Vec<System<'a>>,
    /// Every sequence container, in the order of the files.
    pub containers: Vec<Element<'a>>,
    /// For a definition whose name is defined again in another way, that other definition.
    redefinitions: HashMap<ElementId, Element<'a>>,
}

#[derive(Default)]
struct System<'a> {
    name: &'a str,
    /// Its name after those of its parents, without the outermost.
    path: Arc<str>,
    parent: usize,
    /// The outermost system of its file.
    root: usize,
    children: HashMap<&'a str, usize>,
    sections: [HashMap<&'a str, Element<'a>>; 3],
}

/// What a reference names.
pub(super) struct Target<'a> {
    pub element: Element<'a>,
    /// The members that follow a parameter's name, each after a `.` or a `/`.
    pub members: &'a str,
}

impl<'a> Index<'a> {
    pub fn new(roots: impl Iterator<Item = Element<'a>>) -> Result<Index<'a>, Refusal> {
        let mut index = Index {
            systems: vec![System::default()],
            containers: Vec::new(),
            redefinitions: HashMap::default(),
        };
        for root in roots {
            index.add_system(root, TOP, 0)?;
        }
        Ok(index)
    }

    fn add_system(
        &mut self,
        element: Element<'a>,
        parent: usize,
        depth: usize,
    ) -> Result<(), Refusal> {
        let id = self.systems.len();
        let element = element.in_system(id);
        let name = element.name();
        let path = match depth {
            0 | 1 => name.into(),
            _ => Arc::<str>::from(format!("{}.{name}", self.systems[parent].path)),
        };
        if depth > MAX_DEPTH || path.len() > MAX_NAME_BYTES {
            return Err(element.refusal(&format!(
                "space systems nest over {MAX_DEPTH} deep, or have a path of over {MAX_NAME_BYTES} bytes"
            )));
        }
        self.systems[parent].children.entry(name).or_insert(id);
        self.systems.push(System {
            name,
            path,
            parent,
            root: if parent == TOP {
                id
            } else {
                self.systems[parent].root
            },
            ..System::default()
        });
        for child in element.children() {
            match child.tag() {
                "SpaceSystem" => self.add_system(child, id, depth + 1)?,
                "TelemetryMetaData" | "CommandMetaData" => self.add_definitions(child),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_definitions(&mut self, metadata: Element<'a>) {
        for set in metadata.children() {
            let section = match set.tag() {
                "ParameterTypeSet" => Section::Types,
                "ParameterSet" => Section::Parameters,
                "ContainerSet" => Section::Containers,
                _ => continue,
            };
            for item in set.children() {
                let Some(name) = item.attribute("name") else {
                    continue;
                };
                let known = &mut self.systems[item.system].sections[section as usize];
                let first = *known.entry(name).or_insert(item);
                if first.id() != item.id() {
                    // Generators often write a definition once for each use.
                    let is_harmless = first.has_same_source(item)
                        || metadata.tag() == "CommandMetaData"
                        || (section == Section::Parameters && first.has_same_type(item));
                    if is_harmless {
                        continue;
                    }
                    self.redefinitions.insert(first.id(), item);
                }
                if section == Section::Containers {
                    self.containers.push(item);
                }
            }
        }
    }

    pub fn path_of(&self, element: Element) -> &Arc<str> {
        &self.systems[element.system].path
    }

    /// Returns a number that is the same for the elements of one file.
    pub fn file_of(&self, element: Element) -> usize {
        self.systems[element.system].root
    }

    /// Returns what an attribute names, which may not be a member.
    pub fn find(
        &self,
        from: Element<'a>,
        attribute: &str,
        section: Section,
    ) -> Result<Element<'a>, Refusal> {
        match self.find_target(from, attribute, section)? {
            Target {
                element,
                members: "",
            } => Ok(element),
            _ => Err(undefined(from, attribute)),
        }
    }

    /// A relative path is tried from the element's own system, then from each around it, and then
    /// from the outermost systems of the other files that have the same name.
    pub fn find_target(
        &self,
        from: Element<'a>,
        attribute: &str,
        section: Section,
    ) -> Result<Target<'a>, Refusal> {
        let path = from.required(attribute)?.trim();
        if path.len() > MAX_NAME_BYTES {
            return Err(undefined(from, attribute));
        }
        let own_root = self.systems[from.system].root;
        let roots_named = |name: &'a str| {
            let roots = (1..self.systems.len()).filter(|&id| self.systems[id].parent == TOP);
            let roots = [own_root].into_iter().chain(roots);
            roots.filter(move |&id| self.systems[id].name == name)
        };
        let follow = |system, path| self.follow(system, path, section);
        let found = if let Some(absolute) = path.strip_prefix('/') {
            let (root, rest) = absolute.split_once('/').unwrap_or((absolute, ""));
            roots_named(root).find_map(|system| follow(system, rest))
        } else {
            let parent = |&id: &usize| (id != TOP).then(|| self.systems[id].parent);
            let mut around = std::iter::successors(Some(from.system), parent);
            around.find_map(|system| follow(system, path)).or_else(|| {
                roots_named(self.systems[own_root].name).find_map(|system| follow(system, path))
            })
        };
        let found = found.ok_or_else(|| undefined(from, attribute))?;
        match self.redefinitions.get(&found.element.id()) {
            None => Ok(found),
            Some(second) => {
                let name = excerpt(second.name().as_bytes());
                Err(second.refusal(&format!("{name} is defined again, and differently")))
            }
        }
    }

    fn follow(&self, mut id: usize, mut path: &'a str, section: Section) -> Option<Target<'a>> {
        loop {
            let system = &self.systems[id];
            let names = &system.sections[section as usize];
            if let Some(&element) = names.get(path) {
                return Some(Target {
                    element,
                    members: "",
                });
            }
            let next = path.split_once('/').and_then(|(step, rest)| match step {
                "" | "." => Some((id, rest)),
                ".." => Some((system.parent, rest)),
                _ => Some((*system.children.get(step)?, rest)),
            });
            if let Some(next) = next {
                (id, path) = next;
                continue;
            }
            // A parameter's own name may have dots, so the longest name is tried first.
            return path.rmatch_indices(['.', '/']).find_map(|(end, _)| {
                let element = *names.get(&path[..end])?;
                Some(Target {
                    element,
                    members: &path[end..],
                })
            });
        }
    }
}

fn undefined(from: Element, attribute: &str) -> Refusal {
    let path = excerpt(from.attribute(attribute).unwrap_or("").as_bytes());
    from.refusal(&format!(
        "the `{attribute}` {path} names nothing in the dictionary"
    ))
}
