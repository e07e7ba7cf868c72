//! Finds which containers a packet is of, and where their fields lie in it.
//!
//! Only the fields that decide the layout are read here. The rest are left for whoever wants them.

use smallvec::SmallVec;

use super::dictionary::{
    Amount, Anchor, BlockId, ContainerId, Dictionary, Encoding, Field, MAX_PACKET_BITS, Obstacle,
    Reference, Repeat, Size, Step, Variables,
};
use super::framing::HEADER_BYTES;
use crate::model::{InputError, Value};

/// The index of an element in each array that it is in, from the outermost.
pub(super) type Indices = SmallVec<[u32; 4]>;

/// Where a block lies in a packet.
pub(super) struct Placement {
    pub block: BlockId,
    pub indices: Indices,
    /// Its first bit, unless something before it has hidden that.
    pub start: Option<usize>,
    /// The bits from one copy to the next. For a field whose size varies, this is that size.
    pub stride: usize,
    /// How many copies follow each other, as the last index counts up.
    pub copies: usize,
    /// Where the values of its fields that have a slot begin.
    first_slot: usize,
}

/// A packet, as one container describes it.
pub(super) struct Match<'a> {
    pub container: ContainerId,
    pub packet: &'a [u8],
    pub placements: &'a [Placement],
    pub variables: &'a Variables,
    /// How many bits the container accounts for.
    pub bits: usize,
    /// The first thing that has hidden where some fields are.
    pub obstacle: Option<&'a Obstacle>,
    slots: &'a [Sample],
}

/// What a field holds in one packet.
#[derive(Clone)]
pub(super) enum Sample {
    Valid(Value),
    /// The dictionary says that this value is not to be trusted.
    Invalid(Value),
    /// The bits are there, but stand for no value.
    Undefined,
    Missing,
}

/// What is called for each container that a packet is of.
pub(super) trait OnMatch: FnMut(&Match) -> Result<(), InputError> {}
impl<F: FnMut(&Match) -> Result<(), InputError>> OnMatch for F {}

pub(super) struct Walker {
    variables: Variables,
    placements: Vec<Placement>,
    slots: Vec<Sample>,
    indices: Indices,
    /// How many more elements may be walked one by one in this packet.
    fuel: usize,
    /// The containers that the last packet may or may not be of.
    pub undecided: Vec<(ContainerId, Obstacle)>,
}

/// A walk through one packet.
struct Walk<'a> {
    walker: &'a mut Walker,
    dictionary: &'a Dictionary,
    packet: &'a [u8],
    cursor: Cursor,
}

#[derive(Clone)]
struct Cursor {
    /// The bit after the last entry, if that is known.
    position: Option<usize>,
    /// The first bit of the innermost container.
    origin: Option<usize>,
    /// The furthest that any entry has reached.
    end: usize,
    obstacle: Option<Obstacle>,
}

impl Sample {
    #[inline]
    fn of(field: &Field, raw: Option<Value>, variables: &Variables) -> Sample {
        let Some(raw) = raw else {
            return Sample::Missing;
        };
        let Some(value) = field.scalar.convert(&raw, variables) else {
            return Sample::Undefined;
        };
        let mut validity = field.validity.iter();
        if field.scalar.is_in_valid_range(&raw, &value)
            && validity.all(|condition| matches!(condition.holds(variables), Ok(true)))
        {
            Sample::Valid(value)
        } else {
            Sample::Invalid(value)
        }
    }
}

impl Placement {
    /// Returns the first bit of a field in one of the copies.
    #[inline]
    pub fn start_of(&self, field: &Field, copy: usize) -> Option<usize> {
        Some(self.start? + copy * self.stride + field.offset)
    }

    #[inline]
    pub fn raw(&self, field: &Field, copy: usize, packet: &[u8]) -> Option<Value> {
        field
            .scalar
            .read(packet, self.start_of(field, copy)?, self.stride)
    }
}

impl Match<'_> {
    #[inline]
    pub fn sample(&self, placement: &Placement, field: &Field, copy: usize) -> Sample {
        match field.slot {
            Some(slot) => self.slots[placement.first_slot + slot].clone(),
            None => Sample::of(
                field,
                placement.raw(field, copy, self.packet),
                self.variables,
            ),
        }
    }
}

impl Walker {
    pub fn new(dictionary: &Dictionary) -> Walker {
        Walker {
            variables: Variables::new(&dictionary.variables),
            placements: Vec::new(),
            slots: Vec::new(),
            indices: Indices::new(),
            fuel: 0,
            undecided: Vec::new(),
        }
    }

    /// Calls `on_match` for each container that the packet is of, and of whose children it is not.
    #[inline]
    pub fn walk(
        &mut self,
        dictionary: &Dictionary,
        packet: &[u8],
        stream: usize,
        on_match: &mut impl OnMatch,
    ) -> Result<(), InputError> {
        self.variables.start_packet(stream);
        self.undecided.clear();
        self.fuel = 16 * packet.len();
        for &root in &dictionary.roots {
            self.placements.clear();
            self.slots.clear();
            let cursor = Cursor {
                position: Some(0),
                origin: Some(0),
                end: 0,
                obstacle: None,
            };
            let mut walk = Walk {
                walker: self,
                dictionary,
                packet,
                cursor,
            };
            walk.descend(root, on_match)?;
        }
        Ok(())
    }

    /// Returns the containers that a packet with these first bytes could be of.
    pub fn candidates(dictionary: &Dictionary, first_bytes: &[u8]) -> Vec<ContainerId> {
        let mut walker = Walker::new(dictionary);
        let mut candidates = Vec::new();
        // Only the callback could fail.
        let _ = walker.walk(dictionary, first_bytes, 0, &mut |found: &Match| {
            candidates.push(found.container);
            Ok(())
        });
        for (container, _) in &walker.undecided {
            candidates.extend(walker.possible_under(*container, dictionary));
        }
        candidates
    }

    /// Returns the containers, from this one down, that the values of the last packet leave open.
    fn possible_under(&self, top: ContainerId, dictionary: &Dictionary) -> Vec<ContainerId> {
        let is_possible = |&id: &ContainerId| {
            let lineage = dictionary.lineage(id);
            let mut criteria = lineage.iter().map(|container| &container.criteria);
            criteria.all(|criteria| !criteria.is_ruled_out_by_packet(&self.variables))
        };
        let packets = dictionary.packets_under(&[top]).into_iter();
        packets.filter(is_possible).collect()
    }
}

impl Walk<'_> {
    fn descend(&mut self, id: ContainerId, on_match: &mut impl OnMatch) -> Result<(), InputError> {
        let container = &self.dictionary.containers[id];
        self.run(&container.steps);
        let children = self.matching_children(id);
        let Some((&last, others)) = children.split_last() else {
            // Many dictionaries do not call the container of the primary header abstract.
            let is_bare_header = !container.children.is_empty()
                && self.cursor.end <= 8 * HEADER_BYTES
                && self.cursor.obstacle.is_none();
            if container.is_abstract || is_bare_header {
                return Ok(());
            }
            return on_match(&Match {
                container: id,
                packet: self.packet,
                placements: &self.walker.placements,
                variables: &self.walker.variables,
                bits: self.cursor.end,
                obstacle: self.cursor.obstacle.as_ref(),
                slots: &self.walker.slots,
            });
        };
        for &child in others {
            let (cursor, placed) = (self.cursor.clone(), self.walker.placements.len());
            self.descend(child, on_match)?;
            self.cursor = cursor;
            self.walker.placements.truncate(placed);
        }
        self.descend(last, on_match)
    }

    #[inline]
    fn matching_children(&mut self, id: ContainerId) -> SmallVec<[ContainerId; 2]> {
        let containers = &self.dictionary.containers;
        let Walker {
            variables,
            undecided,
            ..
        } = &mut *self.walker;
        let narrowed = containers[id].dispatch.as_ref().and_then(|dispatch| {
            let raw = Reference {
                variable: dispatch.variable,
                is_calibrated: false,
            };
            let listed = dispatch
                .by_value
                .get(&variables.get(raw).ok()?.to_integer()?);
            Some([listed.map_or(&[][..], Vec::as_slice), &dispatch.others[..]])
        });
        let mut matching = SmallVec::new();
        for children in narrowed.unwrap_or([&containers[id].children, &[]]) {
            for &child in children {
                match containers[child].criteria.holds(variables) {
                    Ok(true) => matching.push(child),
                    Ok(false) => {}
                    Err(obstacle) => undecided.push((child, obstacle)),
                }
            }
        }
        matching
    }

    fn run(&mut self, steps: &[Step]) {
        for step in steps {
            let result = match step {
                Step::Block(block) => {
                    self.place(*block, self.dictionary.blocks[*block].bits);
                    Ok(())
                }
                Step::Sized(block) => {
                    let size = self
                        .size_of(*block)
                        .inspect_err(|obstacle| self.lose(obstacle));
                    self.place(*block, size.unwrap_or(0));
                    Ok(())
                }
                Step::Seek(anchor, amount) => self.seek(*anchor, amount),
                Step::If(condition, body) => {
                    let holds = condition.holds(&self.walker.variables);
                    if holds
                        .inspect_err(|obstacle| self.lose(obstacle))
                        .unwrap_or(true)
                    {
                        self.run(body);
                    }
                    Ok(())
                }
                Step::Repeat(repeat) => self.repeat(repeat),
                Step::Nested(body) => {
                    self.nested(body);
                    Ok(())
                }
                Step::Refused(refusal) => Err(Obstacle::Refused(refusal.clone())),
            };
            if let Err(obstacle) = result {
                self.lose(&obstacle);
            }
        }
    }

    /// Notes that the position is no longer known.
    #[cold]
    fn lose(&mut self, obstacle: &Obstacle) {
        self.cursor.position = None;
        self.cursor.obstacle.get_or_insert_with(|| obstacle.clone());
    }

    #[inline]
    fn push_placement(&mut self, block: BlockId, stride: usize, copies: usize) {
        let walker = &mut *self.walker;
        walker.placements.push(Placement {
            block,
            indices: Indices::from_slice(&walker.indices),
            start: self.cursor.position,
            stride,
            copies,
            first_slot: walker.slots.len(),
        });
    }

    #[inline]
    fn advance(&mut self, bits: usize) {
        if let Some(position) = &mut self.cursor.position {
            *position += bits;
            self.cursor.end = self.cursor.end.max(*position);
        }
    }

    /// Puts a block of this size at the position, and reads those of its fields that cannot wait.
    #[inline]
    fn place(&mut self, id: BlockId, bits: usize) {
        self.push_placement(id, bits, 1);
        let block = &self.dictionary.blocks[id];
        let Walker {
            variables, slots, ..
        } = &mut *self.walker;
        for &index in &block.eager {
            let field = &block.fields[index];
            let start = self.cursor.position.map(|position| position + field.offset);
            let read = || field.scalar.read(self.packet, start?, bits);
            if let Some(variable) = field.variable {
                variables.set(variable, &field.scalar, read());
            }
            if field.slot.is_some() {
                slots.push(Sample::of(field, read(), variables));
            }
        }
        self.advance(bits);
    }

    /// Returns an amount that a packet can hold.
    fn amount(&self, amount: &Amount) -> Result<usize, Obstacle> {
        let amount = usize::try_from(amount.get(&self.walker.variables)?).ok();
        amount
            .filter(|&amount| amount <= MAX_PACKET_BITS)
            .ok_or(Obstacle::Misfit)
    }

    fn size_of(&self, block: BlockId) -> Result<usize, Obstacle> {
        let scalar = &self.dictionary.blocks[block].fields[0].scalar;
        match (&scalar.size, &scalar.encoding, self.cursor.position) {
            (Size::Dynamic(amount), ..) => self.amount(amount),
            (Size::Delimited(limit), Encoding::Text(text), Some(start)) => text
                .measure(self.packet, start, *limit)
                .ok_or(Obstacle::Misfit),
            _ => Err(Obstacle::Misfit),
        }
    }

    fn seek(&mut self, anchor: Anchor, amount: &Amount) -> Result<(), Obstacle> {
        let amount = amount.get(&self.walker.variables)?;
        let (from, offset) = match anchor {
            Anchor::ContainerStart => (self.cursor.origin, amount),
            Anchor::PreviousEntry => (self.cursor.position, amount),
            Anchor::PacketEnd(bits) => (
                (8 * self.packet.len()).checked_sub(bits),
                amount.saturating_neg(),
            ),
        };
        let position = from.and_then(|from| usize::try_from(offset.checked_add(from as i64)?).ok());
        let position = position.filter(|&position| position <= MAX_PACKET_BITS);
        self.cursor.position = Some(position.ok_or(Obstacle::Misfit)?);
        Ok(())
    }

    /// Walks a container inside another. It ends where its furthest entry does.
    fn nested(&mut self, body: &[Step]) {
        let start = self.cursor.position;
        let origin = std::mem::replace(&mut self.cursor.origin, start);
        let end = std::mem::replace(&mut self.cursor.end, start.unwrap_or(0));
        self.run(body);
        self.cursor.position = self.cursor.position.and(Some(self.cursor.end));
        self.cursor.origin = origin;
        self.cursor.end = self.cursor.end.max(end);
    }

    fn repeat(&mut self, repeat: &Repeat) -> Result<(), Obstacle> {
        let count = self.amount(&repeat.count);
        if let Some(block) = repeat.length {
            self.push_placement(block, 0, 1);
            self.walker.slots.push(match count {
                Ok(count) => Sample::Valid(Value::Number((repeat.first_index + count) as f64)),
                Err(_) => Sample::Missing,
            });
        }
        let (count, spacing) = (count?, self.amount(&repeat.spacing)?);
        self.walker.indices.push(repeat.first_index as u32);
        let result = match repeat.body[..] {
            [Step::Block(block)] if self.dictionary.blocks[block].eager.is_empty() => {
                self.place_copies(block, count, spacing)
            }
            _ => self.walk_elements(&repeat.body, count, spacing),
        };
        self.walker.indices.pop();
        result
    }

    /// Places all the elements of an array at once. Of those that the packet lacks, only the first
    /// is placed, which is enough to make the array unknown.
    fn place_copies(
        &mut self,
        block: BlockId,
        count: usize,
        spacing: usize,
    ) -> Result<(), Obstacle> {
        let stride = self.dictionary.blocks[block].bits + spacing;
        let room = self.cursor.position.map_or(0, |position| {
            (8 * self.packet.len() + spacing).saturating_sub(position)
        });
        let fitting = room / stride.max(1);
        self.push_placement(block, stride, count.min(fitting + 1));
        if count > fitting {
            return Err(Obstacle::Misfit);
        }
        self.advance((count * stride).saturating_sub(spacing));
        Ok(())
    }

    fn walk_elements(
        &mut self,
        body: &[Step],
        count: usize,
        spacing: usize,
    ) -> Result<(), Obstacle> {
        for element in 0..count {
            if element > 0 {
                self.advance(spacing);
            }
            if self.walker.fuel == 0 {
                self.lose(&Obstacle::Misfit);
            }
            self.walker.fuel = self.walker.fuel.saturating_sub(1);
            self.run(body);
            if self
                .cursor
                .position
                .is_none_or(|position| position > 8 * self.packet.len())
            {
                return Err(Obstacle::Misfit);
            }
            if let Some(index) = self.walker.indices.last_mut() {
                *index += 1;
            }
        }
        Ok(())
    }
}
