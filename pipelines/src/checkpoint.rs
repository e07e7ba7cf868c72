//! A checkpoint's bytes: a line of JSON that says what it is, then the state, with its floats bit for bit.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Label {
    #[serde(rename = "invigil-checkpoint")]
    format: u32,
    /// See [`crate::standard::Standard::digest`].
    #[serde(default)]
    standard: String,
    /// Whether all that the state came from can be read again.
    #[serde(default)]
    replayable: bool,
    #[serde(default)]
    blake3: String,
}

pub enum Refusal {
    /// It is no checkpoint, or is not whole.
    Damaged,
    Newer(u32),
    OtherStandard {
        is_replayable: bool,
    },
}

/// The part of the work that needs the state to stand still.
pub fn freeze(state: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(state).expect("every list in a state knows its length")
}

pub fn seal(body: &[u8], standard: &str, replayable: bool) -> Vec<u8> {
    let label = Label { format: FORMAT, standard: standard.to_owned(), replayable, blake3: blake3::hash(body).to_string() };
    [format!("{}\n", serde_json::json!(label)).as_bytes(), body].concat()
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8], standard: &str) -> Result<T, Refusal> {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let (label, body) = parts.next().zip(parts.next()).ok_or(Refusal::Damaged)?;
    match serde_json::from_slice(label).map_err(|_| Refusal::Damaged)? {
        Label { format, .. } if format > FORMAT => Err(Refusal::Newer(format)),
        Label { blake3, .. } if blake3 != *blake3::hash(body).to_hex() => Err(Refusal::Damaged),
        label if label.standard != standard => Err(Refusal::OtherStandard { is_replayable: label.replayable }),
        _ => postcard::take_from_bytes(body)
            .ok()
            .filter(|(_, rest)| rest.is_empty())
            .map(|(state, _)| state)
            .ok_or(Refusal::Damaged),
    }
}

pub fn looks_like_one(bytes: &[u8]) -> bool {
    bytes.starts_with(br#"{"invigil-checkpoint""#)
}

pub fn too_new(name: &str, format: u32) -> String {
    format!("{name} has format {format}, and this Invigil reads {FORMAT}; upgrade it")
}
