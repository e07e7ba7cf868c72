//! A scratch folder in which commands run as a user would type them.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::{env, fs, io};

use tempfile::TempDir;

pub struct Shell {
    folder: TempDir,
}

fn binary() -> io::Result<PathBuf> {
    let beside_the_tests = || Ok(env::current_exe()?.with_file_name("../invigil"));
    let path = env::var_os("INVIGIL_BIN").map_or_else(beside_the_tests, |path| Ok::<_, io::Error>(path.into()))?;
    path.canonicalize().map_err(|error| io::Error::other(format!("{}: {error}; run `cargo test --workspace`", path.display())))
}

impl Shell {
    /// The folder starts with links to `examples/` and to `tests/data/`.
    pub fn new() -> io::Result<Shell> {
        let folder = TempDir::new()?;
        fs::create_dir(folder.path().join(".bin"))?;
        symlink(binary()?, folder.path().join(".bin/invigil"))?;
        symlink(crate::root().join("examples"), folder.path().join("examples"))?;
        symlink(crate::root().join("tests/data"), folder.path().join("data"))?;
        Ok(Shell { folder })
    }

    pub fn write(&self, name: &str, text: &str) -> io::Result<()> {
        let path = self.folder.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, text)
    }

    pub fn has(&self, name: &str) -> bool {
        self.folder.path().join(name).exists()
    }

    pub fn run(&self, command: &str) -> io::Result<Output> {
        self.command(command).output()
    }

    pub fn command(&self, command: &str) -> Command {
        let path = format!("{}/.bin:{}", self.folder.path().display(), env::var("PATH").unwrap_or_default());
        let mut shell = Command::new("bash");
        shell.args(["-c", command]).current_dir(&self.folder).env_clear().env("PATH", path).stdin(Stdio::null());
        shell
    }
}
