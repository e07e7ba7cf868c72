//! Finds the name that a misspelt one was meant to be.

/// The candidate that `name` was most likely meant to be, if any is near.
pub fn nearest_name<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let folded = name.to_lowercase();
    let allowed = (folded.chars().count() / 3).min(3);
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        // `speed` for `vehicle.speed` or `Speed (km/h)`, and the reverse: the same name, more or less qualified.
        let qualifies = |long: &str, short: &str| {
            long.strip_suffix(short).is_some_and(|head| head.ends_with(['.', '/']))
                || long.strip_prefix(short).is_some_and(|tail| tail.starts_with([' ', '(', '[', '.']))
        };
        let edits = (candidate.len().abs_diff(folded.len()) <= 4 * allowed).then(|| strsim::osa_distance(&folded, &candidate));
        let by_edits = edits.filter(|&edits| edits <= allowed).map(|edits| 2 * edits);
        by_edits.or_else(|| (qualifies(&candidate, &folded) || qualifies(&folded, &candidate)).then_some(1))
    };
    let near = candidates.into_iter().filter(|&candidate| candidate != name);
    near.filter_map(|candidate| Some((distance(candidate)?, candidate)))
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}

/// The remedy for a name that is not among the candidates, if any is near.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest_name(name, candidates).map(|near| format!("did you mean `{near}`?"))
}
