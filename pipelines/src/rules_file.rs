//! Loads a rules file, and shows its mistakes in their places.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use invigil_monitors::{Mistake, Rules};
use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report};

use crate::console;

const MAX_BYTES: u64 = 4 << 20;
/// A file with more mistakes than this is hardly a rules file.
const MAX_SHOWN: usize = 100;

pub fn load(path: &Path) -> Result<Rules, String> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("{name}: cannot read the rules: {error}"))?;
    let order = "the rules come first: invigil check RULES INPUT";
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("{name}: a rules file may have at most {} MiB; {order}", MAX_BYTES >> 20));
    }
    let (source, ..) = encoding_rs::UTF_8.decode(&bytes);
    Rules::parse(&source).map_err(|mistakes| {
        if !source.contains("check") && mistakes[0].span.end > 0 {
            return format!("{name} has no check in it; {order}");
        }
        show(&name, &source, &mistakes[..mistakes.len().min(MAX_SHOWN)]);
        format!("{name} has {}, so nothing was judged", crate::report::counted(mistakes.len() as u64, "mistake"))
    })
}

fn show(name: &str, source: &str, mistakes: &[Mistake]) {
    // Control characters give way to spaces of the same length, so that the spans stay true.
    let blank = |symbol: char| {
        if symbol.is_control() && !"\n\r\t".contains(symbol) { " ".repeat(symbol.len_utf8()) } else { symbol.into() }
    };
    let source =
        std::sync::Arc::new(NamedSource::new(console::inert(name), source.chars().map(blank).collect::<String>() + "\n"));
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode()).with_wrap_lines(false);
    for mistake in mistakes {
        let diagnostic = MietteDiagnostic::new(console::inert(&mistake.message))
            .with_label(LabeledSpan::underline(mistake.span.clone()))
            .with_help(console::inert(&mistake.remedy));
        let mut text = String::new();
        handler
            .render_report(&mut text, Report::new(diagnostic).with_source_code(source.clone()).as_ref())
            .expect("spans lie in the source");
        console::tell(&(text + "\n"));
    }
}
