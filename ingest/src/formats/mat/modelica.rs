//! The result of a simulation, as Dymola and OpenModelica save it in matrices of version 4.
//!
//! The text `Aclass` gives the layout's version, and says whether the other matrices are
//! transposed. Version 1.0 has `names`, and their values in `data`. Version 1.1 has `name` and
//! `description`, and `dataInfo` gives each name a matrix `data_N` and a column in it, whose sign is
//! that of the values. The first column is always the time. `data_1` has the parameters, with one
//! row for the start and one for the stop.

use std::collections::BTreeMap;

use super::cursor::Storage;
use super::plan::{Block, Constant, Group, Plan, negated};
use super::variable::{Place, text_of_bytes};
use super::version4::{Matrices, Matrix};
use crate::model::catalog::{MAX_NAME_BYTES, MAX_NAMES, name_too_long, too_many_names};
use crate::model::error::excerpt;
use crate::model::{InputError, TimeUnit, Value, format_time, parse_decimal_time};
use crate::parse::InputOptions;
use crate::parse::clock::no_time_field;

/// A matrix of texts is read in pieces of this many letters.
const PIECE_LETTERS: u64 = 1 << 16;
/// A longer description is cut, and so has no unit.
const MAX_TEXT_BYTES: usize = 2 * MAX_NAME_BYTES;
const PARAMETER_BLOCK: u64 = 1;
const MAIN_BLOCK: u64 = 2;
const MAX_BLOCKS: usize = 100;

/// Where a variable's values are.
#[derive(Clone, Copy)]
struct Location {
    /// The number of its matrix, or 0 for the time.
    block: u64,
    /// Its column, from 0.
    column: u64,
    is_negated: bool,
}

struct Reader<'a> {
    storage: &'a Storage,
    matrices: &'a Matrices,
    /// Whether each text, and the values of each time, are a column and not a row.
    is_transposed: bool,
}

/// Returns the plan for a result, or `None` if the matrices are not one.
pub(super) fn plan(
    storage: &Storage,
    matrices: &Matrices,
    options: &InputOptions,
) -> Result<Option<Plan>, InputError> {
    if matrices.named("Aclass").is_none() {
        return Ok(None);
    }
    let mut reader = Reader {
        storage,
        matrices,
        is_transposed: false,
    };
    let class = reader.texts("Aclass")?;
    let line = |index: usize| class.get(index).map_or("", String::as_str);
    if line(0) != "Atrajectory" {
        return Ok(None);
    }
    reader.is_transposed = line(3) == "binTrans";
    let mut plan = match (line(1), line(3)) {
        ("1.0", _) => reader.plotted_result()?,
        ("1.1", "binTrans" | "binNormal") => reader.full_result()?,
        (version, layout) => {
            let what = excerpt(format!("{version} {layout}").as_bytes());
            let message = format!("this result has the layout {what}, which is not read");
            return Err(InputError::new(message, "export it as CSV"));
        }
    };

    for group in &mut plan.groups {
        choose_time(group, options)?;
    }
    // A solver takes long steps where little happens, and that is no silence.
    plan.description.on_change.push("*".to_owned());
    Ok(Some(plan))
}

/// Applies the user's options to the simulation's own time, which is in seconds.
fn choose_time(group: &mut Group, options: &InputOptions) -> Result<(), InputError> {
    group.time_unit = options.time_unit.or(Some(TimeUnit::Seconds));
    let own = group.time.as_ref().map_or("", |time| &time.name);
    if options.period.is_some() {
        group.time = None;
    } else if let Some(wanted) = &options.time_field
        && !wanted.eq_ignore_ascii_case(own)
    {
        let Some(index) = group.series.iter().position(|one| one.name == *wanted) else {
            let others = group.series.iter().map(|one| &*one.name);
            let names: Vec<_> = [own].into_iter().chain(others).collect();
            return Err(no_time_field(&names, options));
        };
        group.time = Some(group.series.remove(index));
    }
    Ok(())
}

/// Returns the unit at the end of a description such as `Torque [N.m|kN.m]`, as rules spell it.
/// What follows a `|` is only how the tool shows the values.
fn unit_in(description: &str) -> Option<String> {
    let (_, bracketed) = description.strip_suffix(']')?.rsplit_once('[')?;
    let unit = bracketed.split(['|', ':']).next()?;
    if unit.contains([' ', ','])
        || !unit.contains(|symbol: char| symbol.is_alphabetic() || symbol == '%')
    {
        return None;
    }
    Some(
        match (
            unit,
            unit.strip_suffix(')')
                .and_then(|rest| rest.split_once("/(")),
        ) {
            // In other logs, these two stand for degrees.
            ("C", _) => "A*s".to_owned(),
            ("F", _) => "A*s/V".to_owned(),
            (_, Some((above, below))) if !below.contains(['/', '(']) => {
                format!("{}/{}", above.replace('.', "*"), below.replace('.', "/"))
            }
            _ => unit.replace('.', "*"),
        },
    )
}

impl Reader<'_> {
    fn damage(&self, cause: &str) -> InputError {
        match self.matrices.cut {
            Some(_) => InputError::new(
                format!("the result is cut short or damaged: {cause}"),
                "simulate again",
            ),
            None => InputError::new(format!("the result is damaged: {cause}"), "simulate again"),
        }
    }

    fn matrix(&self, name: &str) -> Result<&Matrix, InputError> {
        let matrix = self.matrices.named(name);
        matrix.ok_or_else(|| self.damage(&format!("it has no matrix `{name}`")))
    }

    /// Returns a matrix as if it were not transposed.
    fn block(&self, matrix: &Matrix) -> Block {
        let (rows, columns) = match self.is_transposed {
            true => (matrix.columns(), matrix.rows()),
            false => (matrix.rows(), matrix.columns()),
        };
        Block {
            place: Place::plain(matrix.offset),
            encoding: matrix.encoding(),
            rows,
            columns,
            is_by_row: self.is_transposed,
        }
    }

    /// Returns a matrix of values. If a simulator has left its last one unfinished, that has as
    /// many rows as the file has room for, whatever its header says.
    fn data_block(&self, name: &str) -> Result<Block, InputError> {
        let matrix = self.matrix(name)?;
        let mut block = self.block(matrix);
        if block.columns == 0 {
            return Err(self.damage(&format!("`{name}` has no times")));
        }
        let is_last = self
            .matrices
            .all
            .last()
            .is_some_and(|last| last.offset == matrix.offset);
        if is_last && block.is_by_row && self.matrices.cut.is_some() {
            let room = self.storage.size.saturating_sub(matrix.offset);
            block.rows = room / (block.columns * block.encoding.size());
        }
        Ok(block)
    }

    /// Hands `take` the row, the column and the bytes of each cell of a matrix that must be whole.
    fn for_each_cell(
        &self,
        matrix: &Matrix,
        mut take: impl FnMut(usize, usize, &[u8]),
    ) -> Result<(), InputError> {
        if matrix.end() > self.storage.size {
            return Err(self.damage(&format!("`{}` is not whole", matrix.name)));
        }
        let size = matrix.encoding().size();
        let mut cursor = self.storage.cursor(matrix.offset..matrix.end());
        let mut bytes = Vec::new();
        let (mut inner, mut outer) = (0, 0);
        loop {
            cursor.read_up_to((PIECE_LETTERS * size) as usize, &mut bytes)?;
            if bytes.is_empty() {
                return Ok(());
            }
            for cell in bytes.chunks_exact(size as usize) {
                match self.is_transposed {
                    true => take(outer, inner, cell),
                    false => take(inner, outer, cell),
                }
                inner += 1;
                if inner as u64 == matrix.rows() {
                    inner = 0;
                    outer += 1;
                }
            }
        }
    }

    /// Returns the number of rows of a matrix that has one for each variable.
    fn count_entries(&self, matrix: &Matrix) -> Result<usize, InputError> {
        let count = usize::try_from(self.block(matrix).rows).ok();
        count
            .filter(|&count| count <= MAX_NAMES)
            .ok_or_else(too_many_names)
    }

    /// Reads a matrix of texts. Most of it is padding, which is never stored.
    fn texts(&self, name: &str) -> Result<Vec<String>, InputError> {
        let matrix = self.matrix(name)?;
        let encoding = matrix.encoding();
        let mut texts = vec![Vec::new(); self.count_entries(matrix)?];
        self.for_each_cell(matrix, |row, column, cell| {
            let letter = match *cell {
                [byte] => byte,
                _ => encoding.value(cell).to_f64().unwrap_or(0.0) as u8,
            };
            if !matches!(letter, 0 | b' ')
                && column < MAX_TEXT_BYTES
                && let Some(text) = texts.get_mut(row)
            {
                text.resize(column, b' ');
                text.push(letter);
            }
        })?;
        Ok(texts.into_iter().map(|text| text_of_bytes(&text)).collect())
    }

    fn names(&self, matrix: &str) -> Result<Vec<String>, InputError> {
        let names = self.texts(matrix)?;
        if names.iter().any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(name_too_long());
        }
        Ok(names)
    }

    fn locations(&self) -> Result<Vec<Location>, InputError> {
        let matrix = self.matrix("dataInfo")?;
        let mut pairs = vec![[0.0; 2]; self.count_entries(matrix)?];
        self.for_each_cell(matrix, |row, column, cell| {
            if let Some(entry) = pairs.get_mut(row).and_then(|pair| pair.get_mut(column)) {
                *entry = matrix.encoding().value(cell).to_f64().unwrap_or(0.0);
            }
        })?;
        let location = |[block, column]: [f64; 2]| Location {
            block: block as u64,
            column: (column.abs() as u64).wrapping_sub(1),
            is_negated: column < 0.0,
        };
        Ok(pairs.into_iter().map(location).collect())
    }

    /// Reads one value of a block, unless the file ends before it.
    fn cell(&self, block: &Block, row: u64, column: u64) -> Result<Option<Value>, InputError> {
        let index = match block.is_by_row {
            true => row.saturating_mul(block.columns).saturating_add(column),
            false => column.saturating_mul(block.rows).saturating_add(row),
        };
        let size = block.encoding.size();
        let mut cursor = block
            .place
            .after(index.saturating_mul(size))
            .cursor(self.storage)?;
        let mut bytes = Vec::new();
        cursor.read_up_to(size as usize, &mut bytes)?;
        Ok((bytes.len() as u64 == size).then(|| block.encoding.value(&bytes)))
    }

    /// Returns the first and the last time of a block.
    fn span(&self, block: &Block) -> Result<Option<[f64; 2]>, InputError> {
        let Some(last_row) = block.rows.checked_sub(1) else {
            return Ok(None);
        };
        let time = |row| Ok(self.cell(block, row, 0)?.and_then(|time| time.to_f64()));
        Ok(time(0)?.zip(time(last_row)?).map(<[f64; 2]>::from))
    }

    fn plotted_result(&self) -> Result<Plan, InputError> {
        let names = self.names("names")?;
        let block = self.data_block("data")?;
        if names.len() as u64 != block.columns {
            return Err(self.damage("`names` and `data` differ in size"));
        }
        let series = (names.into_iter().zip(0..)).map(|(name, column)| block.series(name, column));
        let mut series = series.collect::<Result<Vec<_>, _>>()?;
        let group = Group {
            rows: block.rows,
            time: Some(series.remove(0)),
            series,
            ..Group::default()
        };
        Ok(Plan {
            groups: vec![group],
            cut: self.loss(&block, None)?,
            ..Plan::default()
        })
    }

    fn full_result(&self) -> Result<Plan, InputError> {
        let names = self.names("name")?;
        let locations = self.locations()?;
        if names.len() != locations.len() || names.is_empty() {
            return Err(self.damage("`name` and `dataInfo` differ in size"));
        }
        let mut plan = Plan::default();
        if self.matrices.named("description").is_some() {
            let descriptions = self.texts("description")?;
            let units = names.iter().zip(descriptions);
            let units = units.filter_map(|(name, text)| Some((name.clone(), unit_in(&text)?)));
            plan.description.units = units.collect();
        }

        let main = self.data_block("data_2")?;
        let parameters = self
            .data_block("data_1")
            .ok()
            .filter(|block| block.rows <= 2);
        let has_time = locations[0].column == 0;
        let time_name = if has_time {
            names[0].clone()
        } else {
            "time".to_owned()
        };
        let mut by_block = BTreeMap::from([(MAIN_BLOCK, Vec::new())]);
        for (name, location) in names.into_iter().zip(locations).skip(has_time.into()) {
            let block = Some(location.block).filter(|&block| block > 0);
            let variables = by_block.entry(block.unwrap_or(MAIN_BLOCK)).or_default();
            variables.push((name, location));
        }
        if by_block.len() > MAX_BLOCKS {
            return Err(self.damage(&format!("it names over {MAX_BLOCKS} matrices of data")));
        }

        plan.cut = self.loss(&main, parameters.as_ref())?;
        let mut closing = Vec::new();
        for (number, variables) in by_block {
            let block = self.data_block(&format!("data_{number}"))?;
            if let Some((name, _)) = variables.iter().find(|(_, at)| at.column >= block.columns) {
                return Err(self.damage(&format!("`{name}` is in no column of `data_{number}`")));
            }
            if number == PARAMETER_BLOCK && parameters.is_some() {
                plan.constants = self.parameters(&block, 0, &variables)?;
                if plan.cut.is_none() {
                    closing = self.parameters(&block, 1, &variables)?;
                }
            } else {
                let mut group = group_of(&block, &time_name, variables)?;
                group.closing = std::mem::take(&mut closing);
                plan.groups.push(group);
            }
        }
        Ok(plan)
    }

    /// Returns the values that the variables have in one row of their block, if it has that row.
    fn parameters(
        &self,
        block: &Block,
        row: u64,
        variables: &[(String, Location)],
    ) -> Result<Vec<Constant>, InputError> {
        if row >= block.rows {
            return Ok(Vec::new());
        }
        let mut values = Vec::new();
        self.for_each_cell(self.matrix("data_1")?, |own_row, _, cell| {
            if own_row as u64 == row && values.len() <= MAX_NAMES {
                values.push(block.encoding.value(cell));
            }
        })?;
        let constant = |(name, location): &(String, Location)| {
            let value = values.get(location.column as usize)?;
            Some(Constant {
                name: name.clone(),
                value: if location.is_negated {
                    negated(value)
                } else {
                    value.clone()
                },
            })
        };
        Ok(variables.iter().filter_map(constant).collect())
    }

    /// Returns the loss if the file is cut, or if the run ends before the stop time that is stored
    /// with the parameters.
    fn loss(
        &self,
        main: &Block,
        parameters: Option<&Block>,
    ) -> Result<Option<InputError>, InputError> {
        let span = self.span(main)?;
        let as_time = |seconds: f64| {
            parse_decimal_time(format!("{seconds:.9}").as_bytes(), TimeUnit::Seconds)
        };
        if let Some(cut) = self.matrices.cut.clone() {
            // Unless the matrix is transposed, whole signals are missing.
            let last = span
                .filter(|_| main.is_by_row)
                .and_then(|[_, last]| as_time(last));
            return Ok(Some(cut.after(last)));
        }
        let stated = parameters.map(|block| self.span(block)).transpose()?;
        let (Some([first, last]), Some([_, stop])) = (span, stated.flatten()) else {
            return Ok(None);
        };
        // The last step may fall short of the stop time, and the times may be 32-bit floats.
        let step = (last - first) / main.rows as f64;
        let slack = 2.0 * step + stop.abs() * f64::from(f32::EPSILON);
        let times = as_time(last).zip(as_time(stop));
        Ok(times.filter(|_| last + slack < stop).map(|(last, stop)| {
            let message = format!(
                "the simulation ends at {}, before its stop time of {}",
                format_time(last),
                format_time(stop)
            );
            let remedy = "if the model ends it on purpose, judge the part before that with --until";
            InputError::new(message, remedy).after(Some(last))
        }))
    }
}

fn group_of(
    block: &Block,
    time_name: &str,
    variables: Vec<(String, Location)>,
) -> Result<Group, InputError> {
    let mut group = Group {
        rows: block.rows,
        time: Some(block.series(time_name.to_owned(), 0)?),
        ..Group::default()
    };
    for (name, location) in variables {
        let mut series = block.series(name, location.column)?;
        series.is_negated = location.is_negated;
        group.series.push(series);
    }
    Ok(group)
}
