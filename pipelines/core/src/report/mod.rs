//! Results as text or JSON, for people and for programs. Nothing here prints.
//!
//! | Module | What it writes |
//! |---|---|
//! | `text`, `json`, `junit` | The reports of judged runs, among which `crate::render` chooses |
//! | `details`, `deviations` | One check's result, and a diff's, within those reports |
//! | `records` | The records that a failure is about |
//! | `events` | The alerts and results of a live run |
//! | `coverage`, `summary` | What the commands `coverage` and `inspect` show |
//! | `folding` | An array's elements as one line of `inspect` |
//! | `diagnostics` | The mistakes in a user's text |
//! | `layout`, `style` | The tables and colours that the others share |

pub mod coverage;
pub mod details;
pub mod deviations;
pub mod diagnostics;
pub mod events;
mod folding;
pub mod json;
pub mod junit;
pub mod layout;
pub mod records;
pub mod style;
pub mod summary;
pub mod text;

/// The version of the JSON that the commands print. Fields are added without changing it.
pub const JSON_FORMAT: u32 = 1;
