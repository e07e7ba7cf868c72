//! Chooses the sheet to read.

use calamine::{Reader, Sheet, SheetType, SheetVisible};

use super::outline::{Finding, Outline, examine};
use super::render::Renderer;
use super::{Workbook, in_sheet};
use crate::model::{DoubtScope, InputError};
use crate::parse::InputOptions;
use crate::parse::name_columns::find_column;
use crate::wording::{did_you_mean, list_names};

/// Without `--sheet`, at most this many sheets are searched.
const MAX_SEARCHED_SHEETS: usize = 1000;

pub(super) struct Chosen {
    pub sheet: String,
    pub renderer: Renderer,
    pub note: Option<InputError>,
}

/// How likely a table is to be the log, from the least likely.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    HeaderAlone,
    /// A report often has one row, with the date of the test.
    OneRow,
    Hidden,
    Visible,
}

pub(super) fn choose(
    workbook: &mut Workbook,
    options: &InputOptions,
) -> Result<Chosen, InputError> {
    let sheets = workbook.sheets_metadata().to_vec();
    let Some(wanted) = &options.sheet else {
        return search(workbook, &sheets, options);
    };
    let sheet = named(&sheets, wanted)?;
    let problem = match examine_sheet(workbook, sheet, options)? {
        Finding::Table(outline) => return chosen(workbook, sheet, *outline, None),
        Finding::NoTable { reason, .. } => reason,
        Finding::Empty => InputError::new("there are no cells", "choose another with --sheet"),
    };
    Err(in_sheet(problem, &sheet.name))
}

/// Finds a sheet by its name, or else by its number.
fn named<'a>(sheets: &'a [Sheet], wanted: &str) -> Result<&'a Sheet, InputError> {
    let names: Vec<&str> = sheets.iter().map(|sheet| sheet.name.as_str()).collect();
    let by_number = || wanted.parse::<usize>().ok()?.checked_sub(1);
    let index = find_column(&names, wanted).or_else(by_number);
    index.and_then(|index| sheets.get(index)).ok_or_else(|| {
        InputError::new(
            format!(
                "the sheet `{wanted}` is not among {}",
                list_names(names.iter().copied())
            ),
            did_you_mean(wanted, names.iter().copied())
                .unwrap_or_else(|| "give --sheet one of those, or its number".to_owned()),
        )
    })
}

fn examine_sheet(
    workbook: &mut Workbook,
    sheet: &Sheet,
    options: &InputOptions,
) -> Result<Finding, InputError> {
    if sheet.typ != SheetType::WorkSheet {
        return Ok(Finding::Empty);
    }
    examine(workbook, &sheet.name, options).map_err(|problem| in_sheet(problem, &sheet.name))
}

fn chosen(
    workbook: &mut Workbook,
    sheet: &Sheet,
    outline: Outline,
    note: Option<InputError>,
) -> Result<Chosen, InputError> {
    let renderer = outline.into_renderer(workbook, &sheet.name);
    Ok(Chosen {
        renderer: renderer.map_err(|problem| in_sheet(problem, &sheet.name))?,
        sheet: sheet.name.clone(),
        note,
    })
}

/// Finds the one sheet that has a table with times.
fn search(
    workbook: &mut Workbook,
    sheets: &[Sheet],
    options: &InputOptions,
) -> Result<Chosen, InputError> {
    const CHOOSE: &str = "choose one with --sheet";
    if sheets.len() > MAX_SEARCHED_SHEETS {
        let message = format!("the workbook has more than {MAX_SEARCHED_SHEETS} sheets");
        return Err(InputError::new(message, CHOOSE));
    }
    let mut tables = Vec::new();
    let mut others = Vec::new();
    let mut headless_widths = Vec::new();
    let mut best: Option<(Standing, &Sheet, Box<Outline>)> = None;
    for sheet in sheets {
        match examine_sheet(workbook, sheet, options)? {
            Finding::Empty => {}
            Finding::NoTable {
                reason,
                headless_width,
            } => {
                others.push((sheet.name.as_str(), reason));
                headless_widths.extend(headless_width);
            }
            Finding::Table(outline) => {
                let standing = match outline.timed_rows(options) {
                    0 => Standing::HeaderAlone,
                    1 => Standing::OneRow,
                    _ if sheet.visible == SheetVisible::Visible => Standing::Visible,
                    _ => Standing::Hidden,
                };
                tables.push((sheet.name.as_str(), standing));
                if best.as_ref().is_none_or(|(other, ..)| standing > *other) {
                    best = Some((standing, sheet, outline));
                }
            }
        }
    }

    let Some((standing, sheet, outline)) = best else {
        return Err(no_table(others));
    };
    let rivals = tables.iter().filter(|(_, own)| *own == standing);
    if rivals.clone().count() > 1 {
        let names = list_names(rivals.map(|&(name, _)| name));
        return Err(InputError::new(
            format!("the sheets {names} each have a table"),
            CHOOSE,
        ));
    }
    let all = tables
        .iter()
        .map(|&(name, _)| name)
        .chain(others.iter().map(|&(name, _)| name));
    let passed_over: Vec<&str> = all.filter(|&name| name != sheet.name).collect();
    let note = (!passed_over.is_empty()).then(|| {
        let message = format!(
            "the sheet `{}` is read, and not {}",
            sheet.name,
            list_names(passed_over)
        );
        if headless_widths.contains(&outline.width()) {
            let message = format!("{message}, where its rows may go on without a header");
            let remedy = "join the sheets, or give --sheet if the others are no part of the log";
            InputError::new(message, remedy).concerning(DoubtScope::Everything)
        } else {
            InputError::new(message, "choose with --sheet")
        }
    });
    chosen(workbook, sheet, *outline, note)
}

/// Returns the error for a workbook without a table, from each sheet's reason.
fn no_table(mut sheets: Vec<(&str, InputError)>) -> InputError {
    match sheets.len() {
        0 => InputError::new(
            "the workbook has no cells",
            "check that this is the right file",
        ),
        1 => {
            let (sheet, problem) = sheets.remove(0);
            in_sheet(problem, sheet)
        }
        _ => InputError::new(
            format!(
                "no time field was found in the sheets {}",
                list_names(sheets.iter().map(|&(name, _)| name))
            ),
            "name it with --time-field, or give --sheet to see a sheet's columns",
        ),
    }
}
