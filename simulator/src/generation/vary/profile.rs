//! A mission's profile: the time that it spends in each context, and how likely each off-nominal value is.

use indexmap::IndexMap;
use invigil_ingest::parse_duration;
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::flaw::{Flaw, from_toml};
use crate::generation::pict::wildcard;
use crate::generation::{Choice, Matcher, Model, place_of};

const MAX_CONTEXTS: f64 = 100_000.0;

type Name = Spanned<String>;
/// A value's likelihood is the first whose context applies.
type Likelihoods = Vec<(Option<Choice>, f64)>;
type Tables = IndexMap<Name, IndexMap<Name, Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default)]
    time: Tables,
    likelihood: Tables,
}

pub struct Profile {
    /// For each parameter that is a context, its values' shares of the time.
    pub(super) times: Vec<Vec<(Choice, f64)>>,
    pub(super) likelihoods: IndexMap<Choice, Likelihoods>,
}

fn number(value: &Value) -> Option<f64> {
    let percentage = || Some(value.as_str()?.strip_suffix('%')?.trim().parse::<f64>().ok()? / 100.0);
    value.as_float().or(value.as_integer().map(|whole| whole as f64)).or_else(percentage).filter(|it| (0.0..1e100).contains(it))
}

fn pattern(name: &Name) -> Option<Regex> {
    Some(name.get_ref()).filter(|name| name.contains(['*', '?'])).and_then(|name| wildcard(&name.to_lowercase()))
}

/// A name, or a pattern such as `Valve *`.
fn parameters(model: &Model, name: &Name) -> Result<Vec<usize>, Flaw> {
    let pattern = pattern(name);
    match model.names().positions(|it| pattern.as_ref().is_some_and(|pattern| pattern.is_match(&it.to_lowercase()))).collect_vec()
    {
        places if !places.is_empty() => Ok(places),
        _ => place_of(name.get_ref(), model.names()).map(|place| vec![place]).ok_or_else(|| {
            let remedy = crate::flaw::suggestion(name.get_ref(), model.names());
            Flaw::new(name.span(), format!("the model has no parameter `{name}`"), remedy)
        }),
    }
}

/// Of those parameters, the values with that name, or else those that fit it as a pattern.
fn choices(model: &Model, matcher: &Matcher, parameters: &[usize], name: &Name) -> Result<Vec<Choice>, Flaw> {
    let (mut found, mut lacks): (Vec<_>, Vec<_>) =
        parameters.iter().map(|&it| matcher.value(it, name.get_ref()).map(|value| (it, value))).partition_result();
    if let Some(pattern) = pattern(name).filter(|_| found.is_empty()) {
        let all = parameters.iter().flat_map(|&it| (0..).take(model.parameters[it].values.len()).map(move |value| (it, value)));
        found.extend(all.filter(|&choice| pattern.is_match(&model.value_name(choice).to_lowercase())));
    }
    lacks.pop().filter(|_| found.is_empty()).map_or(Ok(found), |(message, remedy)| Err(Flaw::new(name.span(), message, remedy)))
}

impl Profile {
    pub fn read(text: &str, model: &Model) -> Result<Profile, Flaw> {
        let written: Written = from_toml(text, "a profile has tables such as [time.Phase] and [likelihood.Camera]")?;
        let (matcher, mut times) = (Matcher::new(model), IndexMap::new());
        for (name, spent) in &written.time {
            for parameter in parameters(model, name)? {
                times.insert(parameter, shares(model, &matcher, parameter, name, spent)?);
            }
            if times.values().map(|shares| shares.len() as f64).product::<f64>() > MAX_CONTEXTS {
                return Err(Flaw::new(name.span(), format!("this makes over {MAX_CONTEXTS} contexts"), "take fewer"));
            }
        }
        let (contexts, times): (Vec<_>, _) = times.into_iter().unzip();
        let mut likelihoods = IndexMap::new();
        for (name, values) in &written.likelihood {
            let parameters = parameters(model, name)?;
            for (value, likelihood) in values {
                let likelihood = by_context(&matcher, &contexts, likelihood)
                    .map_err(|(message, remedy)| Flaw::new(value.span(), message, remedy))?;
                likelihoods.extend(choices(model, &matcher, &parameters, value)?.into_iter().map(|it| (it, likelihood.clone())));
            }
        }
        Ok(Profile { times, likelihoods })
    }
}

fn shares(
    model: &Model,
    matcher: &Matcher,
    parameter: usize,
    table: &Name,
    spent: &IndexMap<Name, Value>,
) -> Result<Vec<(Choice, f64)>, Flaw> {
    let duration = |value: &Value| Some(parse_duration(value.as_str()?).ok().filter(|&time| time >= 0)? as f64);
    let mut times = vec![None; model.parameters[parameter].values.len()];
    for (name, value) in spent {
        let remedy = "write a duration, as in \"90min\", or a share";
        let time = number(value).or_else(|| duration(value)).ok_or_else(|| Flaw::new(name.span(), "this has no time", remedy))?;
        choices(model, matcher, &[parameter], name)?.into_iter().for_each(|(_, value)| times[usize::from(value)] = Some(time));
    }
    if !spent.values().filter(|&it| number(it) != Some(0.0)).map(|it| (number(it).is_some(), it.is_str())).all_equal() {
        return Err(Flaw::new(
            table.span(),
            "these times are of different kinds",
            "write them all as durations, or all as shares",
        ));
    }
    let total: f64 = times.iter().flatten().sum();
    let share = |(value, time): (_, Option<f64>)| {
        let lack = || format!("`{}` has no time", model.describe(&[(parameter, value)]));
        let time = time.ok_or_else(|| Flaw::new(table.span(), lack(), "give it one, or 0 if the mission never comes to it"))?;
        Ok(((parameter, value), if time > 0.0 { time / total } else { 0.0 }))
    };
    (0..).zip(times).map(share).collect()
}

/// A number, or a table of them by a value of a context, with `*` for the rest.
fn by_context(matcher: &Matcher, contexts: &[usize], written: &Value) -> Result<Likelihoods, (String, String)> {
    let likelihood = |value: &Value| {
        let lack = || ("this has no likelihood".to_owned(), "write a number from 0 to 1, or a percentage".to_owned());
        number(value).filter(|&number| number <= 1.0).ok_or_else(lack)
    };
    let Some(table) = written.as_table() else { return Ok(vec![(None, likelihood(written)?)]) };
    let context = |name: &str| {
        let mut fits = contexts.iter().filter_map(|&it| Some((it, matcher.value(it, name).ok()?)));
        let choice =
            matcher.choice(name).ok().filter(|choice| contexts.contains(&choice.0)).or_else(|| fits.by_ref().exactly_one().ok());
        choice.ok_or_else(|| {
            let remedy = "name a value from a [time] table, as \"Phase=Cruise\" if several have it, or \"*\" for the rest";
            (format!("`{name}` is not one context"), remedy.to_owned())
        })
    };
    let entries = table.iter().sorted_by_key(|(name, _)| *name == "*");
    entries.map(|(name, value)| Ok(((name != "*").then(|| context(name)).transpose()?, likelihood(value)?))).collect()
}
