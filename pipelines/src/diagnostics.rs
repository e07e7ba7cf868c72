//! Draws mistakes in their places in a file.

use std::sync::Arc;

use invigil_ingest::line_at;
use invigil_monitors::Mistake;
use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report, Severity};

use crate::console;

/// A longer line is not quoted.
const MAX_LINE_BYTES: usize = 2000;

/// Each mistake with its lines, and a mark under its place.
pub fn draw(mistakes: &[Mistake], severity: Severity) -> String {
    // Control characters give way to spaces of the same length, so that the spans stay true.
    let blank = |symbol: char| {
        if symbol.is_control() && !"\n\r\t".contains(symbol) { " ".repeat(symbol.len_utf8()) } else { symbol.into() }
    };
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode()).with_wrap_lines(false);
    let mut text = String::new();
    for in_one_file in mistakes.chunk_by(|one, next| Arc::ptr_eq(&one.file, &next.file)) {
        let file = &in_one_file[0].file;
        let source =
            Arc::new(NamedSource::new(console::inert(&file.name), file.text.chars().map(blank).collect::<String>() + "\n"));
        for mistake in in_one_file {
            let diagnostic = MietteDiagnostic::new(console::inert(&mistake.message))
                .with_severity(severity)
                .with_help(console::inert(&mistake.remedy));
            let diagnostic = if is_quotable(mistake) {
                diagnostic.with_label(LabeledSpan::underline(mistake.span.clone()))
            } else {
                let place = format!("{}, line {}", console::inert(&file.name), line_at(&file.text, mistake.span.start));
                MietteDiagnostic { message: format!("{place}: {}", diagnostic.message), ..diagnostic }
            };
            let report = Report::new(diagnostic).with_source_code(source.clone());
            handler.render_report(&mut text, report.as_ref()).expect("spans lie in the source");
            text.push('\n');
        }
    }
    text
}

/// The lines on either side of it are quoted too.
fn is_quotable(Mistake { file, span, .. }: &Mistake) -> bool {
    let (before, after) = (file.text[..span.start].rsplit('\n').take(2), file.text[span.end..].split('\n').take(2));
    before.chain(file.text[span.clone()].split('\n')).chain(after).all(|line| line.len() <= MAX_LINE_BYTES)
}
