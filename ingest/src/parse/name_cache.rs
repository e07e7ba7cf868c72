//! Looks up the names or the words in a log, which mostly come in the same order again and again.

use foldhash::HashMap;

use crate::model::value::are_equal;

/// A cache is given no more than this many bytes of names.
const MAX_BYTES: usize = 1 << 20;
/// What an entry takes beside its name.
const ENTRY_BYTES: usize = 32;

/// A map from names that first tries the name which followed the last one before.
#[derive(Clone)]
pub(crate) struct NameCache<T> {
    entries: Vec<Entry<T>>,
    indices: HashMap<Box<[u8]>, usize>,
    /// The index of the entry that was found last.
    last: usize,
    bytes: usize,
}

#[derive(Clone)]
struct Entry<T> {
    name: Box<[u8]>,
    value: T,
    /// The index of the entry that last came after this one.
    successor: usize,
}

impl<T> Default for NameCache<T> {
    fn default() -> NameCache<T> {
        NameCache {
            entries: Vec::new(),
            indices: HashMap::default(),
            last: 0,
            bytes: 0,
        }
    }
}

impl<T> NameCache<T> {
    #[inline(always)]
    pub fn get(&mut self, name: &[u8]) -> Option<&T> {
        self.last = self.index_after(self.last, name)?;
        Some(self.value(self.last))
    }

    /// Writes the indices of the names up to the first that it lacks, and returns their count.
    #[inline(always)]
    pub fn find_all<'a>(
        &mut self,
        names: impl Iterator<Item = &'a [u8]>,
        indices: &mut [usize],
    ) -> usize {
        let mut last = self.last;
        let mut count = 0;
        for (name, slot) in names.zip(indices) {
            let Some(index) = self.index_after(last, name) else {
                break;
            };
            *slot = index;
            last = index;
            count += 1;
        }
        self.last = last;
        count
    }

    #[inline(always)]
    pub fn value(&self, index: usize) -> &T {
        &self.entries[index].value
    }

    #[inline(always)]
    fn index_after(&mut self, last: usize, name: &[u8]) -> Option<usize> {
        let guess = self.entries.get(last)?.successor;
        if are_equal(&self.entries[guess].name, name) {
            return Some(guess);
        }
        let index = *self.indices.get(name)?;
        self.entries[last].successor = index;
        Some(index)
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
        self.last = self.entries.len();
        self.indices.insert(name.into(), self.last);
        self.entries.push(Entry {
            name: name.into(),
            value,
            successor: 0,
        });
    }
}
