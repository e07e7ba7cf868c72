//! `invigil sequence`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use invigil_ingest::{ArgumentNames, Batch, Catalog, CsvLayout, Format, Problem, Sequence, write_sasf, write_seq_json};
use invigil_monitors::Verdict;
use invigil_oracle::{CommandOptions, Extraction, Extractor, Lines, Losses};
use serde::Serialize;

use crate::input::{InputArguments, progress_of};
use crate::{console, files};

const EXAMPLES: &str = "\
Examples:
  invigil sequence run.jsonl --to sasf --output run.sasf
  invigil sequence run.mcap --to seqjson --event /uplink --stem opcode --arguments SWITCH=device,state

Exit codes: 0 read whole, 2 error, 3 some commands may be missing, which the output records too";

/// Write the commands that a run sent as a sequence
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("to", |end| end.long("until")))]
pub struct SequenceCommand {
    /// What to write [default: from the output's name]
    #[arg(long = "to", value_enum, value_name = "FORMAT", ignore_case = true)]
    target: Option<Target>,
    /// The file to write, which appears only once it is whole [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    commands: CommandArguments,
    #[command(flatten)]
    input: InputArguments,
}

#[derive(Args, Serialize)]
pub struct CommandArguments {
    /// The events that are commands; `*` stands for any text. May be repeated [default: Command or Cmd, in any case]
    #[arg(long, value_name = "NAMES")]
    event: Vec<String>,
    /// The field that names a command, or `event` [default: stem, name, command, cmd, mnemonic, op or opcode]
    #[arg(long, value_name = "FIELD")]
    stem: Option<String>,
}

impl CommandArguments {
    pub fn extractor(&self, dictionary: Vec<ArgumentNames>) -> Result<Extractor, Problem> {
        let events = self.event.iter().map(|text| Lines { source: "--event".to_owned(), first_line: None, text: text.clone() });
        Extractor::new(CommandOptions { events: events.collect(), stem: self.stem.clone(), dictionary })
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Target {
    Sasf,
    Seqjson,
    Csv,
}

impl Target {
    fn of_path(path: &Path) -> Option<Target> {
        match Format::of_path(path)? {
            Format::Sasf => Some(Target::Sasf),
            Format::SeqJson => Some(Target::Seqjson),
            Format::Csv => Some(Target::Csv),
            _ => None,
        }
    }

    pub fn extension(self) -> &'static str {
        ["sasf", "seq.json", "csv"][self as usize]
    }

    pub fn write(self, sequence: &Sequence, mut out: &mut dyn Write) -> io::Result<()> {
        match self {
            Target::Sasf => write_sasf(sequence, &mut out),
            Target::Seqjson => write_seq_json(sequence, &mut out),
            Target::Csv => {
                let (mut catalog, mut batch, mut layout) = (Catalog::everything(), Batch::default(), CsvLayout::default());
                sequence
                    .steps
                    .iter()
                    .try_for_each(|step| step.record(&[], &mut catalog, &mut batch))
                    .map_err(io::Error::other)?;
                batch.losses.extend(sequence.incomplete.iter().map(|reason| Problem::new(reason, "")));
                batch.is_order_open = sequence.is_order_open;
                layout.learn(&batch, &catalog)?;
                layout.write_header(&mut out)?;
                layout.write_rows(&batch, &catalog, 0, &mut out)
            }
        }
    }
}

impl SequenceCommand {
    pub fn run(self) -> Result<ExitCode, String> {
        let target = self.target.or(self.output.as_deref().and_then(Target::of_path));
        let target = target.ok_or("say what to write with --to sasf, --to seqjson or --to csv")?;
        let run = self.input.one_run("sequence", &self.input.project(None)?)?;
        let (mut catalog, mut found, mut losses) = (Catalog::everything(), Extraction::default(), Losses::default());
        let extracted = self.commands.extractor(run.argument_names()).and_then(|extractor| {
            run.read(&mut catalog, &progress_of(std::slice::from_ref(&run)), |batch, catalog| {
                batch.notes.iter().for_each(|note| console::note(note));
                losses.add(batch);
                extractor.feed(&mut found, batch, catalog);
                Ok(())
            })?;
            found.finish(&run.name, &catalog)
        });
        console::losses(&losses);
        let (sequence, note) = extracted.map_err(|problem| problem.to_string())?;
        note.iter().for_each(|note| console::note(note));
        files::write_output(self.output.as_deref(), run.files(), |out| target.write(&sequence, out), |()| true)?;
        sequence
            .incomplete
            .iter()
            .for_each(|reason| console::warning(&format!("{}: the sequence is marked as incomplete: {reason}", run.name)));
        Ok(console::exit_code(if sequence.incomplete.is_some() { Verdict::Inconclusive } else { Verdict::Pass }))
    }
}
