//! The definitions for a log that names its types but does not define them: the user's `.msg`
//! files, and after those the standard types.

use std::path::Path;

use foldhash::HashSet;

use super::msg::types_used;
use super::schema::{WireFormat, full_name};
use super::standard::{self, Release, Releases};
use crate::model::InputError;
use crate::model::error::excerpt;
use crate::parse::{InputOptions, SideFile, SideFileKind};
use crate::payload::MessageReader;

const HEADER: &str = "std_msgs/Header";
/// The one standard type of ROS 1 that is built in, as nearly every other uses it.
const ROS1_HEADER_FIELDS: &str = "uint32 seq\ntime stamp\nstring frame_id";
/// How many types one message may use, directly or not.
const MAX_TYPES: usize = 10_000;

/// A `.msg` file of the user's.
struct MsgFile {
    file: SideFile,
    /// The name of the folder above `msg`. Without one, the file stands for a type of any package.
    package: Option<String>,
    /// The type's name within its package.
    own_name: String,
}

/// The text of one type.
struct Definition<'a> {
    text: String,
    /// The file that it comes from, unless it is a standard type.
    file: Option<&'a SideFile>,
}

pub(crate) struct Library {
    files: Vec<MsgFile>,
    /// The releases whose standard types the log may have.
    pub releases: Releases,
}

impl MsgFile {
    fn new(file: &SideFile) -> MsgFile {
        let path = Path::new(&file.name);
        let package = path
            .ancestors()
            .find(|folder| folder.ends_with("msg"))
            .and_then(|folder| folder.parent()?.file_name());
        MsgFile {
            file: file.clone(),
            package: package.map(|name| name.to_string_lossy().into_owned()),
            own_name: path.file_stem().unwrap_or_default().display().to_string(),
        }
    }

    fn definition(&self) -> Definition<'_> {
        let text = String::from_utf8_lossy(&self.file.bytes);
        Definition {
            text: text.trim_start_matches('\u{feff}').to_owned(),
            file: Some(&self.file),
        }
    }
}

/// Returns the words of a `.msg` text, so that comments and spacing do not set two apart.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter_map(|line| line.split('#').next());
    code.flat_map(str::split_whitespace)
}

/// Splits a full name into the package and the type's own name.
fn split_name(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or(("", name))
}

impl Library {
    pub fn new(options: &InputOptions) -> Library {
        let files = options.side_files_of(SideFileKind::Msg);
        Library {
            files: files.map(MsgFile::new).collect(),
            releases: Releases::ANY,
        }
    }

    /// Returns a reader for each version of a type that the log may have, with the latest first.
    /// The error's message is a clause about the topic.
    pub fn readers(&self, name: &str, wire: WireFormat) -> Result<Vec<MessageReader>, InputError> {
        if name.contains("/srv/") || name.contains("/action/") {
            return Err(InputError::new(
                "its type is that of a service or an action",
                "",
            ));
        }
        let mut sources = Vec::new();
        for release in self.releases.0.clone().rev() {
            let source = self.source(&full_name(name), wire, release)?;
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        let reader = |source: &String| {
            MessageReader::from_msg(name, source, wire)
                .map_err(|reason| InputError::new(reason, "check the files of --msg"))
        };
        sources.iter().map(reader).collect()
    }

    /// Returns the text of a type and of all that it uses, as a log would have stored it.
    fn source(&self, root: &str, wire: WireFormat, release: Release) -> Result<String, InputError> {
        let mut source = String::new();
        let mut waiting = vec![root.to_owned()];
        let mut known = HashSet::from_iter(waiting.clone());
        while let Some(name) = waiting.pop() {
            let Definition { text, file } = self.find(&name, wire, release)?;
            let used = types_used(&text, split_name(&name).0, wire).map_err(|line| {
                let file = file.expect("the standard types are well formed");
                let remedy = "write a type and a name, as in `float64 speed`";
                file.error_at(line, "there is neither a field nor a constant", remedy)
            })?;
            waiting.extend(used.into_iter().filter(|used| known.insert(used.clone())));
            if known.len() > MAX_TYPES {
                let message = format!("its type uses more than {MAX_TYPES} others");
                return Err(InputError::new(message, "check the files of --msg"));
            }
            if name != root {
                source += &format!("\nMSG: {name}\n");
            }
            source += &text;
        }
        Ok(source)
    }

    /// Finds one type by its full name.
    fn find(
        &self,
        name: &str,
        wire: WireFormat,
        release: Release,
    ) -> Result<Definition<'_>, InputError> {
        let (package, own_name) = split_name(name);
        if let Some(definition) = self.find_file(Some(package), own_name)? {
            return Ok(definition);
        }
        let standard = match wire {
            WireFormat::Cdr => standard::definition(name, release),
            WireFormat::Ros1 => (name == HEADER).then(|| ROS1_HEADER_FIELDS.to_owned()),
        };
        if let Some(text) = standard {
            return Ok(Definition { text, file: None });
        }
        if let Some(definition) = self.find_file(None, own_name)? {
            return Ok(definition);
        }
        // A bare `Header` has been given the package of the type that uses it.
        if own_name == "Header" {
            return self.find(HEADER, wire, release);
        }

        let path = format!("{package}/msg/{own_name}.msg").replace(char::is_control, " ");
        let remedy = match self.files.iter().find(|file| file.own_name == own_name) {
            Some(namesake) => format!(
                "give --msg {path}, as {} is in another package's folder",
                namesake.file.name
            ),
            None => format!("give --msg {path}"),
        };
        let message = format!("the log does not define {}", excerpt(name.as_bytes()));
        Err(InputError::new(message, remedy))
    }

    /// Finds the user's file for a type. It is an error if there are two that differ.
    fn find_file(
        &self,
        package: Option<&str>,
        own_name: &str,
    ) -> Result<Option<Definition<'_>>, InputError> {
        let mut files = self
            .files
            .iter()
            .filter(|file| file.own_name == own_name && file.package.as_deref() == package);
        let Some(first) = files.next() else {
            return Ok(None);
        };
        let definition = first.definition();
        match files.find(|other| words(&other.definition().text).ne(words(&definition.text))) {
            Some(other) => Err(InputError::new(
                format!("{} and {} differ", first.file.name, other.file.name),
                "give only the one that was recorded with --msg",
            )),
            None => Ok(Some(definition)),
        }
    }
}
