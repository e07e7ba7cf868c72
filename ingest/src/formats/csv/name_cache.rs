//! Looks up the names in a column, which mostly come in the same order again and again.

use foldhash::HashMap;

/// A map from names that first tries the name which followed the last one before.
#[derive(Clone, Default)]
pub(super) struct NameCache<T> {
    entries: Vec<Entry<T>>,
    indices: HashMap<Box<[u8]>, usize>,
    /// The index of the entry that was found last.
    last: usize,
}

#[derive(Clone)]
struct Entry<T> {
    name: Box<[u8]>,
    value: T,
    /// The index of the entry that last came after this one.
    successor: usize,
}

impl<T: Copy> NameCache<T> {
    #[inline(always)]
    pub fn get(&mut self, name: &[u8]) -> Option<T> {
        let mut index = self.entries.get(self.last)?.successor;
        // For short names, a loop is quicker than a call of `memcmp`.
        let expected = &self.entries[index].name;
        if expected.len() != name.len()
            || expected.iter().zip(name).any(|(own, other)| own != other)
        {
            index = *self.indices.get(name)?;
            self.entries[self.last].successor = index;
        }
        self.last = index;
        Some(self.entries[index].value)
    }

    /// Adds a name that it lacks, and returns the value.
    pub fn insert(&mut self, name: &[u8], value: T) -> T {
        self.last = self.entries.len();
        self.indices.insert(name.into(), self.last);
        self.entries.push(Entry {
            name: name.into(),
            value,
            successor: 0,
        });
        value
    }
}
