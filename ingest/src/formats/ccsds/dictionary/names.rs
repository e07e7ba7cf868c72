//! Gives each field of one kind of packet a name of its own.

use foldhash::{HashMap, HashSet};

use super::{ContainerId, Dictionary, FieldId, Parameter, ParameterId};

pub(in super::super) struct FieldNames {
    /// The parameters that share their name with another of the packet.
    ambiguous: HashSet<ParameterId>,
    /// The number of each field whose parameter the packet has more than once.
    ordinals: HashMap<FieldId, usize>,
}

impl FieldNames {
    pub fn of(container: ContainerId, dictionary: &Dictionary) -> FieldNames {
        let mut owners = HashMap::default();
        let mut ambiguous = HashSet::default();
        let mut listings = HashMap::<_, Vec<FieldId>>::default();
        for (id, field) in dictionary.fields_of(container) {
            let Some(parameter) = field.parameter else {
                continue;
            };
            let name = &dictionary.parameters[parameter].name;
            let owner = *owners.entry(name).or_insert(parameter);
            if owner != parameter {
                ambiguous.extend([owner, parameter]);
            }
            listings
                .entry((&field.scope, parameter, &field.path))
                .or_default()
                .push(id);
        }

        // Listings that all have a condition are taken for alternatives, and share their name.
        let mut ordinals = HashMap::default();
        for ids in listings.into_values() {
            if ids.len() > 1 && ids.iter().any(|&id| !dictionary.field(id).is_optional) {
                ordinals.extend(ids.into_iter().zip(0..));
            }
        }
        FieldNames {
            ambiguous,
            ordinals,
        }
    }

    /// Returns the field's name within its packet, with an [`INDEX`](super::INDEX) for each array
    /// that it is in.
    pub fn template(&self, id: FieldId, dictionary: &Dictionary) -> String {
        let field = dictionary.field(id);
        let mut template = String::from(&*field.scope);
        if let Some(parameter) = field.parameter {
            let Parameter { name, system } = &dictionary.parameters[parameter];
            if self.ambiguous.contains(&parameter) {
                template.extend([&**system, "."]);
            }
            template += name;
        }
        if let Some(ordinal) = self.ordinals.get(&id) {
            template += &format!("[{ordinal}]");
        }
        template + field.path.as_str()
    }
}
