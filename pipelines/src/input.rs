//! From the command line's inputs to batches.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use invigil_ingest::{Batch, Catalog, Format, InputOptions, Merge, Problem, Reader, Source, TimeUnit};

use crate::progress::Progress;

#[derive(Args)]
pub struct InputArguments {
    /// Logs to read; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Join the inputs into one run, by time
    #[arg(long, help_heading = "Input")]
    merge: bool,
    /// csv or jsonl [default: from the file's name, or else its first bytes]
    #[arg(long, value_name = "FORMAT", help_heading = "Input")]
    input_format: Option<Format>,
    /// The field that holds the time [default: time, timestamp, t or the like]
    #[arg(long, value_name = "NAME", help_heading = "Input")]
    time_field: Option<String>,
    /// The unit of numeric times: ns, us, ms, s, min, h or d [default: from the field's name, or else s]
    #[arg(long, value_name = "UNIT", help_heading = "Input")]
    time_unit: Option<TimeUnit>,
}

/// The inputs that make up one run.
pub struct Run<'a> {
    /// Unique among the runs of one command.
    pub name: String,
    pub paths: &'a [PathBuf],
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn stem(path: &Path) -> String {
    if is_stdin(path) { "stdin".to_owned() } else { path.file_stem().unwrap_or(path.as_os_str()).to_string_lossy().into_owned() }
}

impl InputArguments {
    pub fn runs(&self) -> Result<Vec<Run<'_>>, String> {
        if self.inputs.iter().filter(|path| is_stdin(path)).count() > 1 {
            return Err("standard input can be read only once; give `-` once".to_owned());
        }
        if self.merge {
            return Ok(vec![Run {
                name: self.inputs.iter().map(|path| stem(path)).collect::<Vec<_>>().join("+"),
                paths: &self.inputs,
            }]);
        }
        let (mut stems, mut uses) = (HashMap::<_, u32>::new(), HashMap::<_, u32>::new());
        self.inputs.iter().for_each(|path| *stems.entry(stem(path)).or_default() += 1);
        let runs = self.inputs.chunks(1).map(|paths| {
            let name = if stems[&stem(&paths[0])] == 1 { stem(&paths[0]) } else { paths[0].display().to_string() };
            let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            Run { name: if *count == 1 { name } else { format!("{name} ({count})") }, paths }
        });
        Ok(runs.collect())
    }

    pub fn progress(&self) -> Progress {
        let size = |path: &PathBuf| path.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
        Progress::new(self.inputs.iter().map(size).sum())
    }

    /// Hands `take` each batch of a run, those before an error included.
    pub fn read(
        &self,
        run: &Run,
        catalog: &mut Catalog,
        progress: &Progress,
        mut take: impl FnMut(&Batch) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let mut source = match run.paths {
            [path] => self.open(path, progress)?,
            paths => Box::new(Merge::new(paths.iter().map(|path| self.open(path, progress)).collect::<Result<Vec<_>, _>>()?)),
        };
        let mut batch = Batch::default();
        loop {
            let has_more = source.read(catalog, &mut batch);
            take(&batch)?;
            progress.show_if_slow();
            if !has_more? {
                return Ok(());
            }
        }
    }

    fn open<'a>(&self, path: &Path, progress: &'a Progress) -> Result<Box<dyn Source + 'a>, Problem> {
        let name = if is_stdin(path) { "standard input".to_owned() } else { path.display().to_string() };
        let unreadable = |error| Problem::new(format!("cannot open it: {error}"), "check the path").in_input(&name);
        let bytes: Box<dyn Read> =
            if is_stdin(path) { Box::new(std::io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
        let options = InputOptions { format: self.input_format, time_field: self.time_field.clone(), time_unit: self.time_unit };
        Ok(Box::new(Reader::new(&name, progress.count(bytes), options.decoder(Some(path)))))
    }
}
