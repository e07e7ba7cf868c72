//! Makes signals of the variables that a user has saved.
//!
//! An array takes its times from a vector of the same length that lies beside it, or beside a struct
//! that holds it. The vector is chosen by its name, as a table's time is. A single number or a text
//! holds throughout.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::plan::{Block, Constant, Group, LeftOut, Plan, Series};
use super::variable::{Array, Content, Listing, MAX_VARIABLES, Refusal, too_many_variables};
use crate::model::{DoubtScope, InputError, TimeUnit, Value};
use crate::parse::InputOptions;
use crate::parse::clock::{Evidence, TimeField, no_time_field};
use crate::wording::list_names;

/// What Simulink calls the times of a simulation, which are in seconds.
const SIMULINK_TIME: &str = "tout";
const MAX_GROUPS: usize = 5000;

struct NamedArray {
    name: String,
    array: Array,
    /// The array's dimensions, without those that are 1.
    shape: Vec<u64>,
}

/// A vector that holds times, or a column that does.
struct Clock {
    series: Series,
    rows: u64,
    evidence: Evidence,
    unit: Option<TimeUnit>,
    note: Option<InputError>,
}

/// The clock of the vectors of each length in each struct. The top of the file has the empty name.
type Clocks<'a> = IndexMap<(&'a str, u64), Clock>;

/// Splits a name into that of the struct which has it, and the rest.
fn split_scope(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("", name))
}

impl NamedArray {
    fn new(name: String, array: Array) -> NamedArray {
        let shape = array.dimensions.iter().copied().filter(|&size| size != 1);
        NamedArray {
            name,
            shape: shape.collect(),
            array,
        }
    }

    /// Returns the numbers of times that it may have, with the likelier first.
    fn lengths(&self) -> [u64; 2] {
        let first = self.shape.first().copied().unwrap_or(1);
        let last = self.shape.last().copied().unwrap_or(1);
        // Simulink logs a signal that is a matrix with the time as its last dimension.
        match self.array.dimensions.len() {
            ..=2 => [first, last],
            _ => [last, first],
        }
    }

    fn longest_side(&self) -> u64 {
        let [likelier, other] = self.lengths();
        likelier.max(other)
    }

    /// Returns its signals, for one of its [`NamedArray::lengths`].
    fn series(&self, rows: u64, room: usize) -> Result<Vec<Series>, InputError> {
        let is_last_likelier = self.array.dimensions.len() > 2;
        let is_time_last = self.shape.len() > 1 && (self.lengths()[0] == rows) == is_last_likelier;
        let sizes = match &self.shape[..] {
            [others @ .., _] if is_time_last => others,
            [_, others @ ..] => others,
            [] => &[],
        };
        let block = Block {
            place: self.array.place.clone(),
            encoding: self.array.encoding,
            rows,
            columns: sizes.iter().product(),
            is_by_row: is_time_last,
        };
        if block.columns > room as u64 {
            return Err(too_many_variables());
        }
        let series = (0..block.columns).map(|column| {
            let mut name = self.name.clone();
            let mut rest = column;
            for size in sizes {
                name += &format!("[{}]", rest % size);
                rest /= size;
            }
            block.series(name, column)
        });
        series.collect()
    }
}

pub(super) fn plan(listing: Listing, options: &InputOptions) -> Result<Plan, InputError> {
    let mut plan = Plan {
        cut: listing.cut,
        ..Plan::default()
    };
    let mut arrays = Vec::new();
    let mut names = HashSet::default();
    for variable in listing.variables {
        let name = variable.name;
        if !names.insert(name.clone()) {
            let message = format!("two variables are called `{name}`, and only the first is read");
            let note = InputError::new(message, "load the file, and save it again");
            plan.notes.push(note.concerning(DoubtScope::Values(name)));
            continue;
        }
        match variable.content {
            Content::Constant(value) => plan.constants.push(Constant { name, value }),
            Content::Array(array) => arrays.push(NamedArray::new(name, array)),
            Content::Refused(refusal) => plan.left_out.push(left_out(name, &refusal)),
        }
    }

    add_groups(&arrays, options, &mut plan)?;
    if plan.groups.is_empty() {
        return Err(nothing_to_read(&arrays, plan, options));
    }
    add_simulink_labels(&mut plan, &names);
    let constants = plan.constants.iter().map(|constant| constant.name.clone());
    plan.description.on_change.extend(constants);
    Ok(plan)
}

fn left_out(name: String, refusal: &Refusal) -> LeftOut {
    let message = format!("`{name}` is {}, and is not read", refusal.kind);
    LeftOut {
        note: InputError::new(message, refusal.remedy),
        name,
    }
}

/// Returns the error for a file that has no signal with times.
fn nothing_to_read(arrays: &[NamedArray], mut plan: Plan, options: &InputOptions) -> InputError {
    // An object beside `tout` is what the user has come for.
    let has_only_times = arrays.len() == 1 && arrays[0].shape.len() == 1;
    let is_refused = |variable: &LeftOut| arrays.iter().all(|array| array.name != variable.name);
    if (arrays.is_empty() || has_only_times)
        && let Some(index) = plan.left_out.iter().position(is_refused)
    {
        return plan.left_out.swap_remove(index).note;
    }
    if plan.cut.is_some() {
        return InputError::new("it is cut short before any signal with times", "restore it");
    }
    if has_only_times && choose_clock(&[&arrays[0]], options).is_some() {
        let message = format!("it has only the times `{}`", arrays[0].name);
        return InputError::new(message, "save the signals beside them");
    }
    if !arrays.is_empty() {
        let names: Vec<_> = arrays.iter().map(|array| &array.name).collect();
        let mut error = no_time_field(&names, options);
        if options.time_field.is_none() {
            let matrix = arrays.iter().find(|array| array.shape.len() == 2);
            if let Some(NamedArray { name, .. }) = matrix {
                error.remedy += &format!(", as in --time-field '{name}[0]' for a matrix");
            }
            error.remedy += ", or space the samples with --period";
        }
        return error;
    }
    let message = match plan.constants.len() {
        0 => "it has no variables".to_owned(),
        _ => format!(
            "it has only single values: {}",
            list_names(plan.constants.iter().map(|constant| &*constant.name))
        ),
    };
    InputError::new(
        message,
        "save each signal as a vector, beside a vector of times",
    )
}

/// Puts each array in the group of its clock, or else among those that are left out.
fn add_groups(
    arrays: &[NamedArray],
    options: &InputOptions,
    plan: &mut Plan,
) -> Result<(), InputError> {
    let clocks = find_clocks(arrays, options)?;
    let clock_names: HashSet<_> = clocks.values().map(|clock| &clock.series.name).collect();
    let mut groups: IndexMap<(&str, u64), Group> = IndexMap::new();
    let mut room = MAX_VARIABLES;
    for array in arrays
        .iter()
        .filter(|array| !clock_names.contains(&array.name))
    {
        let key = match options.period {
            Some(_) => Some(("", array.longest_side())),
            None => clock_of(array, &clocks),
        };
        let Some(key @ (_, rows)) = key else {
            let kind = "an array that has no vector of times as long as it";
            let remedy = "save one beside it, or name one with --time-field";
            (plan.left_out).push(left_out(array.name.clone(), &Refusal::new(kind, remedy)));
            continue;
        };
        let mut series = array.series(rows, room)?;
        room -= series.len();
        series.retain(|one| !clock_names.contains(&one.name));

        let group = groups.entry(key).or_default();
        group.rows = rows;
        group.series.append(&mut series);
    }
    if groups.len() > MAX_GROUPS {
        let message = format!("it has over {MAX_GROUPS} vectors of times");
        return Err(InputError::new(
            message,
            "save each run in a file of its own",
        ));
    }

    for (key, mut group) in groups {
        if let Some(clock) = clocks.get(&key) {
            group.time = Some(clock.series.clone());
            group.time_unit = clock.unit;
            plan.notes.extend(clock.note.clone());
            if is_from_simulink(&group) {
                // A solver takes long steps where little happens, and that is no silence.
                let names = group.series.iter().map(|one| one.name.clone());
                plan.description.on_change.extend(names);
                group.time_unit = group.time_unit.or(Some(TimeUnit::Seconds));
            }
        }
        plan.groups.push(group);
    }
    Ok(())
}

/// Returns the key of an array's clock: the surest around it, and of those the nearest.
fn clock_of<'a>(array: &'a NamedArray, clocks: &Clocks) -> Option<(&'a str, u64)> {
    let dots = array.name.rmatch_indices('.');
    let scopes = dots.map(|(dot, _)| &array.name[..dot]).chain([""]);
    let keys = scopes.flat_map(|scope| array.lengths().map(|rows| (scope, rows)));
    let found = keys.filter_map(|key| Some((clocks.get(&key)?.evidence, key)));
    let rank = |evidence: Evidence| match evidence {
        Evidence::UsualName(_) => Evidence::ShortNameOrInstant,
        other => other,
    };
    found
        .min_by_key(|&(evidence, _)| rank(evidence))
        .map(|(_, key)| key)
}

fn find_clocks<'a>(
    arrays: &'a [NamedArray],
    options: &InputOptions,
) -> Result<Clocks<'a>, InputError> {
    let mut clocks = Clocks::new();
    if options.period.is_some() {
        return Ok(clocks);
    }
    let mut vectors: IndexMap<(&str, u64), Vec<&NamedArray>> = IndexMap::new();
    for array in arrays {
        if let [rows] = array.shape[..] {
            let key = (split_scope(&array.name).0, rows);
            vectors.entry(key).or_default().push(array);
        }
    }
    let unguided = InputOptions {
        time_unit: options.time_unit,
        ..InputOptions::default()
    };
    for (key, vectors) in vectors {
        let given = options
            .time_field
            .as_ref()
            .and_then(|_| choose_clock(&vectors, options));
        if let Some(clock) = given.or_else(|| choose_clock(&vectors, &unguided)) {
            clocks.insert(key, clock);
        }
    }

    let is_given = |clock: &Clock| clock.evidence == Evidence::Given;
    if let Some(wanted) = &options.time_field
        && !clocks.values().any(is_given)
    {
        let Some(clock) = clock_by_whole_name(arrays, wanted, options)? else {
            return Ok(Clocks::new());
        };
        clocks.insert(("", clock.rows), clock);
    }
    // A pair such as `sample_time = [0.01 0]` is a setting.
    clocks.retain(|_, clock| clock.rows > 2 || clock.evidence <= Evidence::ShortNameOrInstant);
    Ok(clocks)
}

/// Chooses the times among the vectors of one struct and one length.
fn choose_clock(vectors: &[&NamedArray], options: &InputOptions) -> Option<Clock> {
    let names: Vec<_> = vectors
        .iter()
        .map(|vector| split_scope(&vector.name).1)
        .collect();
    // No value has been read. With this in each cell, a `T` counts as a likely temperature.
    let cells = vec!["1"; names.len()];
    let field = TimeField::find(&names, &[], &cells, options);
    let field = field.filter(|field| field.earlier_parts.is_empty());
    let simulink = names.iter().position(|&name| name == SIMULINK_TIME);
    let (index, evidence, unit, note) = match (field, simulink) {
        (Some(field), _)
            if simulink.is_none() || field.evidence <= Evidence::ShortNameOrInstant =>
        {
            (field.index, field.evidence, field.unit, field.note)
        }
        (_, Some(index)) if options.time_field.is_none() => {
            (index, Evidence::ShortNameOrInstant, options.time_unit, None)
        }
        _ => return None,
    };
    let rows = vectors[index].longest_side();
    Some(Clock {
        series: vectors[index].series(rows, 1).ok()?.pop()?,
        rows,
        evidence,
        unit,
        note,
    })
}

/// Returns the clock that the user has named in full, such as `run.t` or a matrix's `data[0]`.
fn clock_by_whole_name(
    arrays: &[NamedArray],
    wanted: &str,
    options: &InputOptions,
) -> Result<Option<Clock>, InputError> {
    let may_have_it = |array: &&NamedArray| {
        let rest = wanted.strip_prefix(&array.name);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
    };
    let Some(array) = arrays.iter().find(may_have_it) else {
        return Ok(None);
    };
    let rows = array.longest_side();
    let mut all = array.series(rows, MAX_VARIABLES)?.into_iter();
    Ok(all.find(|one| one.name == wanted).map(|series| Clock {
        series,
        rows,
        evidence: Evidence::Given,
        unit: TimeField::by_name(&[wanted], options).and_then(|field| field.unit),
        note: None,
    }))
}

/// Splits the name of a signal in Simulink's structure, such as `out.signals[1].values[2]`, into
/// `out`, `[1]` and `[2]`.
fn split_simulink_name(name: &str) -> Option<[&str; 3]> {
    let (structure, rest) = name.rsplit_once(".signals")?;
    let (signal, element) = rest.split_once(".values")?;
    let is_index = |text: &str| text.is_empty() || (text.starts_with('[') && text.ends_with(']'));
    (is_index(signal) && is_index(element)).then_some([structure, signal, element])
}

fn is_from_simulink(group: &Group) -> bool {
    let mut series = group.series.iter();
    (group.time.as_ref()).is_some_and(|time| split_scope(&time.name).1 == SIMULINK_TIME)
        || series.all(|one| split_simulink_name(&one.name).is_some())
}

/// Gives each of Simulink's signals that has a label of its own a second name, such as `out.speed`.
/// `taken` has the names of all variables.
fn add_simulink_labels(plan: &mut Plan, taken: &HashSet<String>) {
    let mut by_signal = HashMap::default();
    let mut uses: HashMap<String, usize> = HashMap::default();
    for Constant { name, value } in &plan.constants {
        if let (Some(signal), Value::Text(label)) = (name.strip_suffix(".label"), value)
            && let Some((structure, _)) = signal.rsplit_once(".signals")
        {
            // A name that a line has inherited is in angle brackets.
            let alias = format!("{structure}.{}", label.trim_matches(['<', '>']));
            *uses.entry(alias.clone()).or_default() += 1;
            by_signal.insert(signal, alias);
        }
    }
    for group in &mut plan.groups {
        let labelled = group.series.iter().filter_map(|one| {
            let [structure, signal, element] = split_simulink_name(&one.name)?;
            let alias = by_signal.get(&*format!("{structure}.signals{signal}"))?;
            (uses[alias] == 1 && !taken.contains(alias)).then(|| Series {
                name: format!("{alias}{element}"),
                ..one.clone()
            })
        });
        let labelled: Vec<_> = labelled.collect();
        let names = labelled.iter().map(|one| one.name.clone());
        plan.description.on_change.extend(names);
        group.series.extend(labelled);
    }
}
