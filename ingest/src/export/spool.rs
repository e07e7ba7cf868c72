//! Keeps values in a temporary file, until a writer has seen enough to begin.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Values of one type, in a file that is made for the first of them.
#[derive(Default)]
pub struct Spool {
    file: Option<File>,
    /// The size of each value.
    lengths: Vec<usize>,
    bytes: Vec<u8>,
}

impl Spool {
    pub fn push(&mut self, value: &impl Serialize) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            empty => empty.insert(tempfile::tempfile()?),
        };
        self.bytes.clear();
        postcard::to_io(value, &mut self.bytes).map_err(io::Error::other)?;
        self.lengths.push(self.bytes.len());
        file.write_all(&self.bytes)
    }

    /// Hands `take` each value, in order.
    pub fn each<T: DeserializeOwned>(
        mut self,
        mut take: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(mut file) = self.file else {
            return Ok(());
        };
        file.rewind()?;
        for length in self.lengths {
            self.bytes.resize(length, 0);
            file.read_exact(&mut self.bytes)?;
            take(postcard::from_bytes(&self.bytes).map_err(io::Error::other)?)?;
        }
        Ok(())
    }
}
