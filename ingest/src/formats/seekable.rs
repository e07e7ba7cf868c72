//! What a format that needs random access is given to read.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

/// A function that is told the size in bytes of each part of a file that has been dealt with.
pub type ProgressCallback = Arc<dyn Fn(u64) + Send + Sync>;

/// An uncompressed regular file, positioned at its start. It is either the input itself or a
/// temporary copy of it.
pub struct SeekableFile {
    /// What messages call the input.
    pub name: String,
    pub file: File,
    /// Where the file is, for a format that has further files beside it. A copy has no path.
    pub path: Option<PathBuf>,
    /// Where to report progress. It is `None` if nobody shows progress, or if the bytes were
    /// counted while they were copied.
    pub on_progress: Option<ProgressCallback>,
}
