//! Lists that are written once and then read in order, and that move to a temporary file when they
//! grow long.

use std::fs::File;
use std::io::{self, Write};
use std::vec;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::input::read_at;

/// A reader holds at most this many of the items that were moved.
const PAGE_ITEMS: usize = 512;

/// The temporary file that all lists share. Most inputs never need it.
#[derive(Default)]
pub(super) struct Spool {
    file: Option<File>,
    length: u64,
}

#[derive(Clone)]
pub(super) struct List<T> {
    pages: Vec<Page>,
    /// The items that come after those in the pages.
    pub held: Vec<T>,
}

/// Where some items lie in the spool.
#[derive(Clone, Copy)]
struct Page {
    offset: u64,
    length: usize,
}

pub(super) struct ListReader<T> {
    current: vec::IntoIter<T>,
    pages: vec::IntoIter<Page>,
    held: Vec<T>,
}

impl<T> Default for List<T> {
    fn default() -> List<T> {
        List {
            pages: Vec::new(),
            held: Vec::new(),
        }
    }
}

impl<T: Clone + Serialize> List<T> {
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty() && self.held.is_empty()
    }

    /// Moves the held items to the spool.
    pub fn spill(&mut self, spool: &mut Spool) -> io::Result<()> {
        for items in std::mem::take(&mut self.held).chunks(PAGE_ITEMS) {
            let bytes = postcard::to_extend(items, Vec::new()).map_err(io::Error::other)?;
            let file = match &mut spool.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile()?),
            };
            file.write_all(&bytes)?;
            self.pages.push(Page {
                offset: spool.length,
                length: bytes.len(),
            });
            spool.length += bytes.len() as u64;
        }
        Ok(())
    }

    pub fn reader(&self) -> ListReader<T> {
        ListReader {
            current: vec::IntoIter::default(),
            pages: self.pages.clone().into_iter(),
            held: self.held.clone(),
        }
    }
}

impl<T: DeserializeOwned> ListReader<T> {
    pub fn next(&mut self, spool: &Spool) -> io::Result<Option<T>> {
        if self.current.as_slice().is_empty() {
            let items = match (self.pages.next(), &spool.file) {
                (Some(page), Some(file)) => {
                    let mut bytes = vec![0; page.length];
                    read_at(file, page.offset, &mut bytes)?;
                    postcard::from_bytes(&bytes).map_err(io::Error::other)?
                }
                _ => std::mem::take(&mut self.held),
            };
            self.current = items.into_iter();
        }
        Ok(self.current.next())
    }
}
