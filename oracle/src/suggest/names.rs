//! Reads from a signal's name which others it belongs with.

/// An element of an array, or a field of one, as in `esc_status.esc[2].rpm`.
pub(super) struct Element<'a> {
    pub array: &'a str,
    pub index: usize,
    /// What follows the index, such as `.rpm`.
    pub field: &'a str,
}

impl<'a> Element<'a> {
    /// Splits a name at its first index. One in the event's name numbers a topic's instances.
    pub fn of(name: &'a str, event: Option<&str>) -> Option<Element<'a>> {
        let start = event.map_or(0, str::len);
        let open = start + name.get(start..)?.find('[')?;
        let (index, field) = name[open + 1..].split_once(']')?;
        let is_path = field.is_empty() || field.starts_with(['.', '[']);
        Some(Element {
            array: &name[..open],
            index: index.parse().ok().filter(|_| is_path && open > 0)?,
            field,
        })
    }
}

/// Returns the vector of which this is a part, as `gyro` is for `gyro[1]` and for `gyro.y`.
pub(super) fn vector_of<'a>(name: &'a str, event: Option<&str>) -> Option<&'a str> {
    if let Some(element) = Element::of(name, event).filter(|element| element.field.is_empty()) {
        return Some(element.array);
    }
    let (vector, part) = name.rsplit_once('.')?;
    ["x", "y", "z", "w"].contains(&part).then_some(vector)
}

/// Splits a name into its words, in lower case.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut was_lower = false;
    for symbol in name.chars() {
        if was_lower && symbol.is_uppercase() {
            spaced.push(' ');
        }
        was_lower = symbol.is_lowercase();
        spaced.extend(symbol.to_lowercase());
    }
    let words = spaced.split(|symbol: char| !symbol.is_alphabetic());
    let words = words.filter(|word| !word.is_empty());
    words.map(str::to_owned).collect()
}
