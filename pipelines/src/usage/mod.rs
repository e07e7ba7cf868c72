//! A usage model as the commands and the editor take it: what is amiss in it, and how its walks went.

#[cfg(feature = "polars")]
pub mod campaign;
#[cfg(feature = "polars")]
pub mod reliability;
pub mod scenario;

use invigil_simulator::generation::usage::Chain;
use itertools::Itertools;

const LISTED: usize = 20;

pub fn listed<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = names.len().checked_sub(LISTED).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    names.take(LISTED).map(|name| format!("`{name}`")).join(", ") + &more.unwrap_or_default()
}

pub fn point_names<'a>(chain: &Chain<'a>, points: &'a [usize]) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
    let model = chain.model;
    points.iter().map(move |&point| model.points[point].name.as_str())
}

pub fn untaken_ids<'a>(chain: &'a Chain) -> impl ExactSizeIterator<Item = &'a str> {
    chain.untaken.iter().map(|&transition| chain.model.transitions[transition].id.as_str())
}

/// What no walk can test.
pub fn defects(chain: &Chain) -> Vec<String> {
    let lists = [
        ("no walk reaches", listed(point_names(chain, &chain.unreachable))),
        ("there is no way to an exit from", listed(point_names(chain, &chain.trapping))),
        ("no whole walk takes", listed(untaken_ids(chain))),
    ];
    lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(words, list)| format!("{words} {list}")).collect()
}

/// With three significant digits.
pub fn percent(share: f64) -> String {
    let digits = (2.0 - (share * 100.0).max(1e-6).log10().floor()).max(0.0);
    if share == 0.0 { "0%".to_owned() } else { format!("{}%", (share * 100.0 * 10f64.powf(digits)).round() / 10f64.powf(digits)) }
}
