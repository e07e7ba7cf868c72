//! Values of a TOML file that people write in more than one way.

use toml::Value;

/// A number that is not negative, or a percentage in quotes.
pub fn share(value: &Value) -> Option<f64> {
    let percentage = || Some(value.as_str()?.strip_suffix('%')?.trim().parse::<f64>().ok()? / 100.0);
    value.as_float().or(value.as_integer().map(|whole| whole as f64)).or_else(percentage).filter(|it| (0.0..1e100).contains(it))
}

/// Text, or a whole number that stands for its digits.
pub fn text_of(value: &Value) -> Option<String> {
    value.as_str().map(|text| text.trim().to_owned()).or(value.as_integer().map(|whole| whole.to_string()))
}
