//! Reads XTCE 1.1 to 1.3 into a [`Dictionary`].
//!
//! `index` finds definitions by name. Starting from each container, `entries` lays out its fields,
//! with the `types`, `encodings` and `expressions` that they use. `hierarchy` then links the
//! containers. Whatever cannot be read becomes a [`Refusal`] in the place that it touches, so the
//! rest of the dictionary stays usable.

mod alarms;
mod encodings;
mod entries;
mod expressions;
mod hierarchy;
mod index;
mod types;
mod xml;

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use index::{Index, Section};
use indexmap::IndexMap;
use xml::{Element, ElementId, File};

use super::dictionary::{Dictionary, INDEX, Parameter, ParameterId, Refusal, Scalar, Variable};
use crate::model::InputError;
use crate::parse::{InputOptions, SideFile, SideFileKind};

/// How deep space systems, containers, types and conditions may each nest.
const MAX_DEPTH: usize = 32;
/// The most entries, members and comparisons, where a definition counts once for each use.
const MAX_PARTS: usize = 2_000_000;

struct Loader<'a> {
    index: &'a Index<'a>,
    dictionary: Dictionary,
    with_alarms: bool,
    scalars: HashMap<ElementId, Result<Arc<Scalar>, Refusal>>,
    /// The parameters that are in use, in the order of their ids.
    parameters: IndexMap<ElementId, Element<'a>, foldhash::fast::RandomState>,
    /// Each variable's parameter and members, in the order of their ids.
    variables: indexmap::IndexSet<(ParameterId, CompactString)>,
    /// The containers that others include.
    included: HashSet<ElementId>,
    /// The containers that inherit from each.
    children: HashMap<ElementId, Vec<Element<'a>>>,
    /// The first time association in the container that is being read.
    time_association: Option<Refusal>,
    parts: usize,
}

/// Reads the options' dictionaries as one. Alarms are of no use in decoding, so they are optional.
pub(super) fn load(options: &InputOptions, with_alarms: bool) -> Result<Dictionary, InputError> {
    let mut sources: Vec<&SideFile> = Vec::new();
    for source in options.side_files_of(SideFileKind::Xtce) {
        if sources.iter().all(|earlier| earlier.bytes != source.bytes) {
            sources.push(source);
        }
    }
    if sources.is_empty() {
        return Err(InputError::new(
            "CCSDS packets cannot be read without their dictionary",
            "name its XTCE file with --xtce",
        ));
    }
    let texts: Vec<_> = sources
        .iter()
        .map(|source| xml::text_of(&source.bytes))
        .collect();
    let files = sources
        .iter()
        .zip(&texts)
        .map(|(source, text)| File::parse(source, text));
    let files = files.collect::<Result<Vec<_>, _>>()?;

    let refuse = |refusal: Refusal| InputError::new(&*refusal, "");
    let index = Index::new(files.iter().map(File::root)).map_err(refuse)?;
    if index.containers.is_empty() {
        let message = format!(
            "{} has no `SequenceContainer`, so it describes no packet",
            sources[0].name
        );
        return Err(InputError::new(
            message,
            "add the file that has them with another --xtce",
        ));
    }
    let mut loader = Loader {
        index: &index,
        dictionary: Dictionary::default(),
        with_alarms,
        scalars: HashMap::default(),
        parameters: IndexMap::default(),
        variables: indexmap::IndexSet::new(),
        included: HashSet::default(),
        children: HashMap::default(),
        time_association: None,
        parts: 0,
    };
    loader.read_containers().map_err(refuse)?;
    loader.bind_variables();
    loader.link_containers().map_err(refuse)?;
    Ok(loader.dictionary)
}

impl<'a> Loader<'a> {
    /// Counts parts against the limit. `depth` is how deep the element is nested.
    fn spend(&mut self, element: Element, parts: usize, depth: usize) -> Result<(), Refusal> {
        self.parts += parts;
        if self.parts > MAX_PARTS {
            Err(element.refusal(&format!(
                "the dictionary unfolds into over {MAX_PARTS} parts"
            )))
        } else if depth > MAX_DEPTH {
            Err(element.refusal(&format!(
                "definitions refer to themselves, or nest over {MAX_DEPTH} deep"
            )))
        } else {
            Ok(())
        }
    }

    fn parameter_id(&mut self, parameter: Element<'a>) -> ParameterId {
        let (id, known) = self.parameters.insert_full(parameter.id(), parameter);
        if known.is_none() {
            self.dictionary.parameters.push(Parameter {
                name: parameter.name().into(),
                system: self.index.path_of(parameter).clone(),
            });
        }
        id
    }

    /// Ties each variable to the fields that give it a value, or else to its initial value.
    fn bind_variables(&mut self) {
        let mut scalars = vec![None; self.variables.len()];
        let read: HashSet<_> = self
            .variables
            .iter()
            .map(|&(parameter, _)| parameter)
            .collect();
        for block in &mut self.dictionary.blocks {
            let mut slots = 0;
            for (index, field) in block.fields.iter_mut().enumerate() {
                if let Some(parameter) = field.parameter.filter(|id| read.contains(id)) {
                    let members = field
                        .path
                        .chars()
                        .filter(|&symbol| symbol != INDEX)
                        .collect();
                    field.variable = self.variables.get_index_of(&(parameter, members));
                }
                if let Some(variable) = field.variable {
                    scalars[variable] = Some(field.scalar.clone());
                }
                // In an array, what a value depends on may differ from one element to the next.
                let is_dependent = field.scalar.reads_variables() || field.validity.is_some();
                if is_dependent && field.is_in_array() {
                    field.slot = Some(slots);
                    slots += 1;
                }
                if field.variable.is_some() || (is_dependent && field.slot.is_some()) {
                    block.eager.push(index);
                }
            }
        }

        // The type of a constant may refer to further variables.
        while let Some((id, members)) = self.variables.get_index(self.dictionary.variables.len()) {
            let parameter = self.parameters[*id];
            let mut variable = Variable {
                name: [parameter.name(), members].concat(),
                scalar: scalars
                    .get(self.dictionary.variables.len())
                    .cloned()
                    .flatten(),
                constant: None,
            };
            if variable.scalar.is_none() && members.is_empty() {
                self.make_constant(parameter, &mut variable);
            }
            self.dictionary.variables.push(variable);
        }
    }

    fn make_constant(&mut self, parameter: Element<'a>, variable: &mut Variable) {
        let Ok(definition) = self
            .index
            .find(parameter, "parameterTypeRef", Section::Types)
        else {
            return;
        };
        let scalar = self.constant_type(definition);
        let initial = parameter
            .attribute("initialValue")
            .or(definition.attribute("initialValue"));
        variable.constant = initial.and_then(|text| scalar.value_of(text));
        variable.scalar = Some(scalar);
    }
}
