//! Looks up the names or the words in a log, of which a few come again and again.

use foldhash::HashMap;

/// A cache is given no more than this many bytes of names.
const MAX_BYTES: usize = 1 << 20;
/// What an entry takes beside its name.
const ENTRY_BYTES: usize = 64;
/// With this many slots for each entry, few share one.
const SLOTS_FOR_AN_ENTRY: usize = 16;

/// A map from names. It first tries the entry in a slot that is chosen by a name's [`Ends`], which
/// takes no loop and no branch that is hard to predict.
#[derive(Clone)]
pub(crate) struct NameCache<T> {
    entries: Vec<Entry<T>>,
    indices: HashMap<Box<[u8]>, u32>,
    /// For each slot, the index of the entry that was last found there.
    slots: Vec<u32>,
    bytes: usize,
}

#[derive(Clone)]
struct Entry<T> {
    ends: Ends,
    name: Box<[u8]>,
    value: T,
}

/// A name's length with its first and last bytes, which are all of it unless it is long.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Ends {
    first: u64,
    last: u64,
    length: usize,
}

impl Ends {
    const WHOLE_BYTES: usize = 16;

    #[inline(always)]
    fn of(name: &[u8]) -> Ends {
        let (first, last) = if let Some((first, last)) = name.first_chunk().zip(name.last_chunk()) {
            (u64::from_le_bytes(*first), u64::from_le_bytes(*last))
        } else if let Some((first, last)) = name.first_chunk().zip(name.last_chunk()) {
            let [first, last] = [first, last].map(|half| u32::from_le_bytes(*half).into());
            (first, last)
        } else {
            let bytes = name.iter().map(|&byte| u64::from(byte));
            (bytes.fold(0, |word, byte| word << 8 | byte), 0)
        };
        Ends {
            first,
            last,
            length: name.len(),
        }
    }

    /// Returns a hash whose low bits are well mixed. The multipliers are odd numbers with such bits.
    #[inline(always)]
    fn hash(self) -> usize {
        let first = u128::from(self.first) * 0x9e37_79b9_7f4a_7c15;
        let last = u128::from(self.last) * 0xc2b2_ae3d_27d4_eb4f;
        let mixed = first ^ last;
        ((mixed >> 64) as u64 ^ (mixed as u64) >> 32) as usize
    }
}

impl<T> Default for NameCache<T> {
    fn default() -> NameCache<T> {
        NameCache {
            entries: Vec::new(),
            indices: HashMap::default(),
            slots: Vec::new(),
            bytes: 0,
        }
    }
}

impl<T> NameCache<T> {
    #[inline(always)]
    pub fn get(&mut self, name: &[u8]) -> Option<&T> {
        let index = self.index_of(name)?;
        Some(self.value(index))
    }

    /// Writes the indices of the names up to the first that it lacks, and returns their count.
    #[inline(always)]
    pub fn find_all<'a>(
        &mut self,
        names: impl Iterator<Item = &'a [u8]>,
        indices: &mut [usize],
    ) -> usize {
        let mut count = 0;
        for (name, slot) in names.zip(indices) {
            let Some(index) = self.index_of(name) else {
                break;
            };
            *slot = index;
            count += 1;
        }
        count
    }

    #[inline(always)]
    pub fn value(&self, index: usize) -> &T {
        &self.entries[index].value
    }

    #[inline(always)]
    fn index_of(&mut self, name: &[u8]) -> Option<usize> {
        let ends = Ends::of(name);
        let slot = ends.hash() & self.slots.len().checked_sub(1)?;
        let guess = self.slots[slot] as usize;
        let entry = &self.entries[guess];
        if entry.ends == ends && (name.len() <= Ends::WHOLE_BYTES || *entry.name == *name) {
            return Some(guess);
        }
        self.slots[slot] = *self.indices.get(name)?;
        Some(self.slots[slot] as usize)
    }

    /// Returns a name's value, which `look_up` gives if the cache lacks it.
    #[inline(always)]
    pub fn get_or<E>(&mut self, name: &[u8], look_up: impl FnOnce() -> Result<T, E>) -> Result<T, E>
    where
        T: Copy,
    {
        if let Some(&value) = self.get(name) {
            return Ok(value);
        }
        let value = look_up()?;
        self.insert(name, value);
        Ok(value)
    }

    /// Adds a name that it lacks, unless it is full.
    pub fn insert(&mut self, name: &[u8], value: T) {
        if self.bytes + name.len() > MAX_BYTES {
            return;
        }
        self.bytes += name.len() + ENTRY_BYTES;
        self.indices.insert(name.into(), self.entries.len() as u32);
        self.entries.push(Entry {
            ends: Ends::of(name),
            name: name.into(),
            value,
        });
        let slots = SLOTS_FOR_AN_ENTRY * self.entries.len().next_power_of_two();
        self.slots.resize(slots, 0);
    }
}
