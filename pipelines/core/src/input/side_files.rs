//! Loads the files that say how to decode a log, such as a DBC.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use invigil_ingest::{InputError, SideFile, SideFileKind};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use walkdir::WalkDir;

use crate::files;

const MAX_BYTES: u64 = 256 << 20;
/// The most files that one option may stand for, by a folder or by includes.
const MAX_FILES: usize = 20_000;

/// The value of an option that names a side file. Its copies share what it has loaded, so that the
/// file is read once for any number of logs.
#[derive(Clone)]
pub struct SideFileSetting {
    /// A path, or for a DBC also `BUS=PATH`.
    text: String,
    /// Where a relative path starts.
    folder: PathBuf,
    loaded: Arc<OnceLock<Result<Vec<SideFile>, InputError>>>,
}

impl From<String> for SideFileSetting {
    fn from(text: String) -> SideFileSetting {
        SideFileSetting {
            text,
            folder: PathBuf::new(),
            loaded: Arc::default(),
        }
    }
}

impl SideFileSetting {
    pub(super) fn set_folder(&mut self, folder: &Path) {
        self.folder = folder.to_owned();
    }

    /// Returns the bus, if one is named, and the path. A path may itself have a `=`.
    fn bus_and_path(&self) -> (Option<&str>, PathBuf) {
        let whole = self.folder.join(&self.text);
        match self.text.split_once('=') {
            Some((bus, path)) if !whole.exists() && !bus.contains('/') => {
                (Some(bus.trim()), self.folder.join(path))
            }
            _ => (None, whole),
        }
    }

    /// Returns the option's value with its path changed.
    pub(super) fn text_with(&self, change: impl Fn(&Path) -> PathBuf) -> String {
        let (bus, path) = self.bus_and_path();
        let path = change(&path);
        match bus {
            Some(bus) => format!("{bus}={}", path.display()),
            None => path.display().to_string(),
        }
    }

    pub(super) fn files(&self, kind: SideFileKind) -> Result<&[SideFile], InputError> {
        let loaded = self.loaded.get_or_init(|| self.load(kind));
        loaded.as_deref().map_err(InputError::clone)
    }

    fn load(&self, kind: SideFileKind) -> Result<Vec<SideFile>, InputError> {
        let (bus, path) = self.bus_and_path();
        if bus.is_some() && kind != SideFileKind::Dbc {
            let problem = InputError::new("there is no such file", "check the path");
            return Err(problem.in_input(&self.text));
        }

        let mut paths = paths_of(&path, kind)?;
        let mut loaded = Vec::new();
        while let Some(next) = paths.get(loaded.len()).cloned() {
            if paths.len() > MAX_FILES {
                let message = format!("it stands for more than {MAX_FILES} files");
                return Err(in_file(&path, InputError::new(message, "name fewer")));
            }
            let file = SideFile {
                kind,
                name: next.display().to_string(),
                bytes: read(&next)?.into(),
                bus: bus.map(str::to_owned),
            };
            // An include that is not there may be built in, which the decoder knows.
            for include in file.includes() {
                let include = files::absolute(&next.with_file_name(include));
                let is_new = paths.iter().all(|path| files::absolute(path) != include);
                if is_new && include.is_file() {
                    paths.push(include);
                }
            }
            loaded.push(file);
        }
        Ok(loaded)
    }
}

/// Returns the path itself, or the files of this kind below it if it is a folder.
fn paths_of(path: &Path, kind: SideFileKind) -> Result<Vec<PathBuf>, InputError> {
    if !path.is_dir() {
        // The package of a message is the name of a folder above it.
        let is_named_by_folder = kind == SideFileKind::Msg && path.is_file();
        return Ok(vec![if is_named_by_folder {
            files::absolute(path)
        } else {
            path.to_owned()
        }]);
    }
    let extension = kind.extension();
    let mut paths = Vec::new();
    for entry in WalkDir::new(files::absolute(path))
        .follow_links(true)
        .sort_by_file_name()
    {
        let entry = entry.map_err(|error| in_file(path, InputError::new(error.to_string(), "")))?;
        let found = entry.path().extension().unwrap_or_default();
        if entry.file_type().is_file() && found.eq_ignore_ascii_case(extension) {
            paths.push(entry.into_path());
        }
    }
    if paths.is_empty() {
        let message = format!("this folder has no .{extension} file");
        return Err(in_file(path, InputError::new(message, "check the path")));
    }
    Ok(paths)
}

fn read(path: &Path) -> Result<Vec<u8>, InputError> {
    files::read_bytes(path, "a file that describes a log", MAX_BYTES).map_err(|error| {
        let message = error.to_string();
        let without_path = message.strip_prefix(&format!("{}: ", path.display()));
        in_file(path, InputError::new(without_path.unwrap_or(&message), ""))
    })
}

fn in_file(path: &Path, problem: InputError) -> InputError {
    problem.in_input(&path.display().to_string())
}

/// A stored run is judged again from any folder, so its path is stored from the root.
impl Serialize for SideFileSetting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text_with(files::absolute))
    }
}

/// Reads one path, or a list of them.
pub(super) fn one_or_many<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<SideFileSetting>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a path in quotes, or a list of them")]
    enum Paths {
        One(String),
        Many(Vec<String>),
    }

    Ok(match Paths::deserialize(deserializer)? {
        Paths::One(path) => vec![path.into()],
        Paths::Many(paths) => paths.into_iter().map(SideFileSetting::from).collect(),
    })
}
