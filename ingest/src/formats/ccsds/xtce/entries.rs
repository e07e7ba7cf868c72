//! Turns a container's entries into steps, and unfolds the aggregates, arrays and containers that
//! they name.

use std::sync::Arc;

use compact_str::{CompactString, format_compact};

use super::super::dictionary::{
    Amount, Anchor, Block, BlockId, Condition, Field, INDEX, MAX_PACKET_BITS, ParameterId, Refusal,
    Repeat, Scalar, Size, Step,
};
use super::Loader;
use super::index::Section;
use super::xml::Element;
use crate::model::catalog::MAX_NAME_BYTES;

/// A name counts as one more part for each this many bytes.
const NAME_BYTES_PER_PART: usize = 16;

/// What the fields that are being added belong to. [`Field`] explains the names.
#[derive(Clone, Default)]
pub(super) struct Owner {
    scope: CompactString,
    parameter: Option<ParameterId>,
    path: CompactString,
    validity: Option<Arc<Condition>>,
    is_optional: bool,
    depth: usize,
}

impl Owner {
    fn deeper(&self) -> Owner {
        Owner {
            depth: self.depth + 1,
            ..self.clone()
        }
    }

    fn optional(&self) -> Owner {
        Owner {
            is_optional: true,
            ..self.clone()
        }
    }

    fn member(&self, name: &str) -> Owner {
        Owner {
            path: format_compact!("{}.{name}", self.path),
            ..self.deeper()
        }
    }

    fn element(&self) -> Owner {
        let mut element = self.deeper();
        match self.parameter {
            Some(_) => element.path.push(INDEX),
            None => element.scope.extend([INDEX, '.']),
        }
        element
    }

    fn field(&self, offset: usize, scalar: Arc<Scalar>) -> Field {
        Field {
            scope: self.scope.clone(),
            parameter: self.parameter,
            path: self.path.clone(),
            offset,
            scalar,
            is_optional: self.is_optional,
            validity: self.validity.clone(),
            variable: None,
            slot: None,
        }
    }
}

/// The extent of one dimension, or of an entry that repeats.
struct Extent {
    first_index: usize,
    count: Amount,
    spacing: Amount,
}

impl<'a> Loader<'a> {
    /// Adds the container's own entries, without those of its base.
    pub(super) fn add_entries(
        &mut self,
        container: Element<'a>,
        owner: &Owner,
        steps: &mut Vec<Step>,
    ) {
        let encoding = container.child("BinaryEncoding");
        if let Some(checksum) = encoding.and_then(|encoding| encoding.child("ErrorDetectCorrect")) {
            self.note_checksum(checksum);
        }
        if let Some(algorithm) =
            encoding.and_then(|encoding| encoding.child("FromBinaryTransformAlgorithm"))
        {
            steps.push(Step::Refused(algorithm.unsupported()));
        }
        for entry in container.items_of("EntryList") {
            if let Err(refusal) = self.add_entry(entry, owner, steps) {
                steps.push(Step::Refused(refusal));
            }
            if self.parts > super::MAX_PARTS {
                break;
            }
        }
    }

    fn add_entry(
        &mut self,
        entry: Element<'a>,
        owner: &Owner,
        steps: &mut Vec<Step>,
    ) -> Result<(), Refusal> {
        self.spend(entry, 1, owner.depth)?;
        self.note_time_association(entry);
        let Some(condition) = entry.child("IncludeCondition") else {
            return self.add_located(entry, owner, steps);
        };
        let mut body = Vec::new();
        if let Err(refusal) = self.add_located(entry, &owner.optional(), &mut body) {
            body.push(Step::Refused(refusal));
        }
        steps.push(Step::If(self.criteria(condition), body));
        Ok(())
    }

    fn note_time_association(&mut self, element: Element) {
        if let Some(association) = element.child("TimeAssociation") {
            self.time_association
                .get_or_insert_with(|| association.unsupported());
        }
    }

    fn add_located(
        &mut self,
        entry: Element<'a>,
        owner: &Owner,
        steps: &mut Vec<Step>,
    ) -> Result<(), Refusal> {
        let Some(location) = entry.child("LocationInContainerInBits") else {
            return self.add_content(entry, owner, steps);
        };
        let amount = self.amount(location);
        let anchor = match location.attribute("referenceLocation") {
            None | Some("previousEntry") if matches!(amount, Ok(Amount::Fixed(0))) => {
                return self.add_content(entry, owner, steps);
            }
            None | Some("previousEntry") => Some(Anchor::PreviousEntry),
            Some("containerStart") => Some(Anchor::ContainerStart),
            _ => None,
        };
        let mut content = Vec::new();
        self.add_content(entry, owner, &mut content)?;
        let is_from_packet_end =
            location.attribute("referenceLocation") == Some("containerEnd") && owner.depth == 0;
        let anchor = match content[..] {
            [Step::Block(block)] if is_from_packet_end => {
                Ok(Anchor::PacketEnd(self.dictionary.blocks[block].bits))
            }
            _ => anchor.ok_or_else(|| location.bad_value("referenceLocation")),
        };
        let seek = anchor.and_then(|anchor| Ok(Step::Seek(anchor, amount?)));
        steps.push(seek.unwrap_or_else(Step::Refused));
        steps.append(&mut content);
        Ok(())
    }

    fn add_content(
        &mut self,
        entry: Element<'a>,
        owner: &Owner,
        steps: &mut Vec<Step>,
    ) -> Result<(), Refusal> {
        let repeat = entry
            .child("RepeatEntry")
            .map(|repeat| self.repetition(repeat))
            .transpose()?;
        let repeat = repeat.filter(|repeat| !matches!(repeat.count, Amount::Fixed(1)));
        match entry.tag() {
            "ParameterRefEntry" | "ArrayParameterRefEntry" => {
                let parameter = self
                    .index
                    .find(entry, "parameterRef", Section::Parameters)?;
                let definition = self
                    .index
                    .find(parameter, "parameterTypeRef", Section::Types)?;
                let owner = self.parameter_owner(parameter, owner);
                let dimensions = entry.child("DimensionList");
                self.add_repeated(repeat, &owner, steps, |loader, owner, steps| {
                    loader.add_type(definition, dimensions, owner, steps)
                })
            }
            "ContainerRefEntry" => {
                let container = self
                    .index
                    .find(entry, "containerRef", Section::Containers)?;
                let mut owner = owner.deeper();
                if repeat.is_some() {
                    owner.scope += container.name();
                }
                self.add_repeated(repeat, &owner, steps, |loader, owner, steps| {
                    loader.add_container(container, owner, steps)
                })
            }
            _ => Err(entry.unsupported()),
        }
    }

    fn parameter_owner(&mut self, parameter: Element<'a>, outer: &Owner) -> Owner {
        let mut owner = outer.deeper();
        owner.parameter = Some(self.parameter_id(parameter));
        if let Some(properties) = parameter.child("ParameterProperties") {
            self.note_time_association(properties);
            let condition = properties.child("ValidityCondition");
            owner.validity = condition.map(|condition| Arc::new(self.criteria(condition)));
        }
        owner
    }

    fn repetition(&mut self, repeat: Element<'a>) -> Result<Extent, Refusal> {
        let spacing = match repeat.child("Offset") {
            Some(offset) => self.amount(offset)?,
            None => Amount::Fixed(repeat.parsed("offsetSizeInBits")?.unwrap_or(0)),
        };
        Ok(Extent {
            first_index: 0,
            count: self.amount(repeat.required_child("Count")?)?,
            spacing,
        })
    }

    fn dimension(&mut self, dimension: Element<'a>) -> Result<Extent, Refusal> {
        let (first_index, count) = if dimension.tag() == "Size" {
            (0, self.amount(dimension)?)
        } else {
            let start = dimension.required_child("StartingIndex")?;
            let first = match self.amount(start)? {
                Amount::Fixed(first) if (0..=MAX_PACKET_BITS as i64).contains(&first) => first,
                _ => {
                    return Err(start.refusal(
                        "a `StartingIndex` that varies or is out of range is not supported",
                    ));
                }
            };
            (
                first as usize,
                self.amount(dimension.required_child("EndingIndex")?)?
                    .plus(1 - first),
            )
        };
        Ok(Extent {
            first_index,
            count,
            spacing: Amount::Fixed(0),
        })
    }

    /// Adds what `add` adds: as it is if there is no extent, or else as the elements of an array.
    fn add_repeated(
        &mut self,
        extent: Option<Extent>,
        owner: &Owner,
        steps: &mut Vec<Step>,
        add: impl FnOnce(&mut Self, &Owner, &mut Vec<Step>) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let Some(Extent {
            first_index,
            count,
            spacing,
        }) = extent
        else {
            return add(self, owner, steps);
        };
        let length = (!matches!(count, Amount::Fixed(_))).then(|| {
            let field = Field {
                slot: Some(0),
                validity: None,
                ..owner
                    .member("length")
                    .field(0, Arc::new(Scalar::unsigned(32)))
            };
            self.new_block(0, field)
        });
        let mut body = Vec::new();
        if let Err(refusal) = add(self, &owner.element(), &mut body) {
            body.push(Step::Refused(refusal));
        }
        steps.push(Step::Repeat(Box::new(Repeat {
            first_index,
            count,
            spacing,
            body,
            length,
        })));
        Ok(())
    }

    /// Adds a container that another includes, after its bases.
    fn add_container(
        &mut self,
        container: Element<'a>,
        owner: &Owner,
        steps: &mut Vec<Step>,
    ) -> Result<(), Refusal> {
        let mut lineage = vec![container];
        while let Some(base) = lineage.last().and_then(|last| last.child("BaseContainer")) {
            self.spend(base, 1, lineage.len())?;
            lineage.push(self.index.find(base, "containerRef", Section::Containers)?);
        }
        let mut body = Vec::new();
        for &ancestor in lineage.iter().rev() {
            self.included.insert(ancestor.id());
            self.add_entries(ancestor, owner, &mut body);
        }
        self.add_variants(container, owner, &mut body)?;
        let size = container
            .child("BinaryEncoding")
            .and_then(|encoding| encoding.child("SizeInBits"));
        if let Some(size) = size {
            body.push(Step::Seek(Anchor::ContainerStart, self.amount(size)?));
        }
        match body[..] {
            [Step::Block(_)] => steps.append(&mut body),
            _ => steps.push(Step::Nested(body)),
        }
        Ok(())
    }

    /// An included container that is abstract goes on with whichever of its children fits.
    fn add_variants(
        &mut self,
        container: Element<'a>,
        owner: &Owner,
        steps: &mut Vec<Step>,
    ) -> Result<(), Refusal> {
        if !container.flag("abstract", false) {
            return Ok(());
        }
        let owner = owner.deeper().optional();
        for child in self
            .children
            .get(&container.id())
            .cloned()
            .unwrap_or_default()
        {
            self.spend(child, 1, owner.depth)?;
            let condition = self.restriction(child);
            let mut body = Vec::new();
            self.add_entries(child, &owner, &mut body);
            self.add_variants(child, &owner, &mut body)?;
            steps.push(Step::If(condition, body));
        }
        Ok(())
    }

    /// `dimensions` are those of an entry, which overrule those of an array's type.
    fn add_type(
        &mut self,
        definition: Element<'a>,
        dimensions: Option<Element<'a>>,
        owner: &Owner,
        steps: &mut Vec<Step>,
    ) -> Result<(), Refusal> {
        let name_bytes = owner.scope.len() + owner.path.len();
        self.spend(
            definition,
            1 + name_bytes / NAME_BYTES_PER_PART,
            owner.depth,
        )?;
        if name_bytes > MAX_NAME_BYTES {
            return Err(
                definition.refusal(&format!("a name is longer than {MAX_NAME_BYTES} bytes"))
            );
        }
        match definition.tag() {
            "AggregateParameterType" => {
                for member in definition.required_child("MemberList")?.children() {
                    let own = self.index.find(member, "typeRef", Section::Types)?;
                    self.add_type(own, None, &owner.member(member.required("name")?), steps)?;
                }
                Ok(())
            }
            "ArrayParameterType" => {
                let list =
                    dimensions.map_or_else(|| definition.required_child("DimensionList"), Ok)?;
                let dimensions: Vec<_> = list.children().collect();
                if dimensions.is_empty() {
                    return Err(list.lacks("Dimension"));
                }
                let element = self
                    .index
                    .find(definition, "arrayTypeRef", Section::Types)?;
                self.add_array(element, &dimensions, owner, steps)
            }
            _ => {
                let scalar = self.scalar(definition)?;
                self.add_scalar(scalar, owner, steps);
                Ok(())
            }
        }
    }

    fn add_array(
        &mut self,
        element: Element<'a>,
        dimensions: &[Element<'a>],
        owner: &Owner,
        steps: &mut Vec<Step>,
    ) -> Result<(), Refusal> {
        let Some((&outermost, inner)) = dimensions.split_first() else {
            return self.add_type(element, None, owner, steps);
        };
        self.spend(outermost, 1, owner.depth)?;
        let extent = self.dimension(outermost)?;
        self.add_repeated(Some(extent), owner, steps, |loader, owner, steps| {
            loader.add_array(element, inner, owner, steps)
        })
    }

    fn add_scalar(&mut self, scalar: Arc<Scalar>, owner: &Owner, steps: &mut Vec<Step>) {
        match (&scalar.size, steps.last()) {
            (&Size::Fixed(bits), Some(&Step::Block(last))) => {
                let block = &mut self.dictionary.blocks[last];
                block.fields.push(owner.field(block.bits, scalar));
                block.bits += bits;
            }
            (&Size::Fixed(bits), _) => {
                steps.push(Step::Block(self.new_block(bits, owner.field(0, scalar))))
            }
            _ => steps.push(Step::Sized(self.new_block(0, owner.field(0, scalar)))),
        }
    }

    fn new_block(&mut self, bits: usize, field: Field) -> BlockId {
        self.dictionary.blocks.push(Block {
            bits,
            fields: vec![field],
            eager: Vec::new(),
        });
        self.dictionary.blocks.len() - 1
    }
}
