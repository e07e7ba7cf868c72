//! The input options for one log.

use std::path::Path;
use std::str::FromStr;

use indexmap::IndexMap;
use invigil_ingest::{
    Adjustments, ArgumentNames, Bound, DateOrder, DecimalMark, Derived, Format, InputError,
    InputOptions, Pattern, SideFileKind, TimeFormat, TimeUnit, Value, Wrap, Zone, parse_number,
};
use serde::{Deserialize, Serialize};

use super::parsed::{Duration, Encoding, LongColumns, Offset, Parsed};
use super::side_files::{SideFileSetting, one_or_many};
use crate::error::Error;
use crate::files;

const SIDE_FILES_HASH: &str = "side-files-hash";

/// Input options, such as the time field and its unit. They are parsed from the lines that would
/// stand under `[input]` in a project file.
///
/// ```
/// let settings: invigil_core::Settings = r#"
///     time-field = "ticks"
///     time-unit = "ms"
/// "#
/// .parse()?;
/// # Ok::<(), invigil_core::Error>(())
/// ```
// A store keeps these fields as JSON and hashes that, so their names and their order stay.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    #[doc(hidden)]
    pub input_format: Option<Parsed<Format>>,
    #[doc(hidden)]
    pub encoding: Option<Parsed<Encoding>>,
    #[doc(hidden)]
    pub pattern: Vec<Parsed<Pattern>>,
    #[doc(hidden)]
    pub missing: Vec<Parsed<String>>,
    #[doc(hidden)]
    pub arguments: Vec<Parsed<ArgumentNames>>,
    #[doc(hidden)]
    pub max_gap: Option<Parsed<Duration>>,
    #[doc(hidden)]
    pub columns: Option<Vec<String>>,
    #[doc(hidden)]
    pub long: Option<Parsed<LongColumns>>,
    #[doc(hidden)]
    pub event_column: Option<String>,
    #[doc(hidden)]
    pub decimal_mark: Option<Parsed<DecimalMark>>,
    #[doc(hidden)]
    pub time_field: Option<String>,
    #[doc(hidden)]
    pub time_unit: Option<Parsed<TimeUnit>>,
    #[doc(hidden)]
    pub time_format: Option<Parsed<TimeFormat>>,
    #[doc(hidden)]
    pub time_zone: Option<Parsed<Zone>>,
    #[doc(hidden)]
    pub time_wrap: Option<Parsed<Wrap>>,
    #[doc(hidden)]
    pub date_order: Option<Parsed<DateOrder>>,
    #[doc(hidden)]
    pub period: Option<Parsed<Duration>>,
    #[doc(hidden)]
    pub max_lateness: Option<Parsed<Duration>>,
    #[doc(hidden)]
    pub offset: Option<Parsed<Offset>>,
    #[doc(hidden)]
    pub from: Option<Parsed<Bound>>,
    #[doc(hidden)]
    pub to: Option<Parsed<Bound>>,
    #[doc(hidden)]
    pub signals: IndexMap<String, SignalSetting>,
    #[doc(hidden)]
    #[serde(deserialize_with = "one_or_many")]
    pub dbc: Vec<SideFileSetting>,
    #[doc(hidden)]
    #[serde(deserialize_with = "one_or_many")]
    pub xtce: Vec<SideFileSetting>,
    #[doc(hidden)]
    #[serde(deserialize_with = "one_or_many")]
    pub dialect: Vec<SideFileSetting>,
    #[doc(hidden)]
    #[serde(deserialize_with = "one_or_many")]
    pub msg: Vec<SideFileSetting>,
    #[doc(hidden)]
    pub sheet: Option<Parsed<String>>,
    #[doc(hidden)]
    pub packet_prefix: Option<Parsed<u16>>,
    /// What the side files held when a stored run was judged.
    #[doc(hidden)]
    pub side_files_hash: Option<String>,
}

impl FromStr for Settings {
    type Err = Error;

    fn from_str(lines: &str) -> Result<Settings, Error> {
        toml::from_str(lines).map_err(|error| Error::invalid(error.message().replace('\n', "; ")))
    }
}

#[doc(hidden)]
impl Settings {
    /// Takes from `other` whatever this leaves unsaid.
    pub fn or(self, other: &Settings) -> Settings {
        fn either<T: Clone>(own: Vec<T>, other: &[T]) -> Vec<T> {
            if own.is_empty() { other.to_vec() } else { own }
        }
        Settings {
            input_format: self.input_format.or_else(|| other.input_format.clone()),
            encoding: self.encoding.or_else(|| other.encoding.clone()),
            pattern: either(self.pattern, &other.pattern),
            missing: either(self.missing, &other.missing),
            arguments: other
                .arguments
                .iter()
                .cloned()
                .chain(self.arguments)
                .collect(),
            max_gap: self.max_gap.or_else(|| other.max_gap.clone()),
            columns: self.columns.or_else(|| other.columns.clone()),
            long: self.long.or_else(|| other.long.clone()),
            event_column: self.event_column.or_else(|| other.event_column.clone()),
            decimal_mark: self.decimal_mark.or_else(|| other.decimal_mark.clone()),
            time_field: self.time_field.or_else(|| other.time_field.clone()),
            time_unit: self.time_unit.or_else(|| other.time_unit.clone()),
            time_format: self.time_format.or_else(|| other.time_format.clone()),
            time_zone: self.time_zone.or_else(|| other.time_zone.clone()),
            time_wrap: self.time_wrap.or_else(|| other.time_wrap.clone()),
            date_order: self.date_order.or_else(|| other.date_order.clone()),
            period: self.period.or_else(|| other.period.clone()),
            max_lateness: self.max_lateness.or_else(|| other.max_lateness.clone()),
            offset: self.offset.or_else(|| other.offset.clone()),
            from: self.from.or_else(|| other.from.clone()),
            to: self.to.or_else(|| other.to.clone()),
            signals: other
                .signals
                .clone()
                .into_iter()
                .chain(self.signals)
                .collect(),
            dbc: either(self.dbc, &other.dbc),
            xtce: either(self.xtce, &other.xtce),
            dialect: either(self.dialect, &other.dialect),
            msg: either(self.msg, &other.msg),
            sheet: self.sheet.or_else(|| other.sheet.clone()),
            packet_prefix: self.packet_prefix.or_else(|| other.packet_prefix.clone()),
            side_files_hash: self.side_files_hash,
        }
    }

    fn side_file_lists(&self) -> [(&'static str, SideFileKind, &[SideFileSetting]); 4] {
        [
            ("dbc", SideFileKind::Dbc, &self.dbc),
            ("xtce", SideFileKind::Xtce, &self.xtce),
            ("dialect", SideFileKind::Dialect, &self.dialect),
            ("msg", SideFileKind::Msg, &self.msg),
        ]
    }

    /// Makes the paths of side files count from a folder.
    pub(super) fn set_folder(&mut self, folder: &Path) {
        let lists = [
            &mut self.dbc,
            &mut self.xtce,
            &mut self.dialect,
            &mut self.msg,
        ];
        for setting in lists.into_iter().flatten() {
            setting.set_folder(folder);
        }
    }

    /// Returns the options that are set, for a project file in `folder`.
    pub fn to_project_json(&self, folder: &Path) -> serde_json::Map<String, serde_json::Value> {
        let mut all = self.to_json().as_object().cloned().unwrap_or_default();
        all.retain(|key, _| key != SIDE_FILES_HASH);
        let folder = files::absolute(folder);
        let from_folder = |path: &Path| {
            let path = files::absolute(path);
            pathdiff::diff_paths(&path, &folder).unwrap_or(path)
        };
        for (key, _, settings) in self.side_file_lists() {
            if let Some(paths) = all.get_mut(key) {
                *paths = settings
                    .iter()
                    .map(|one| one.text_with(from_folder))
                    .collect();
            }
        }
        all
    }

    /// Returns the options that are set, and the hash of any side files, since those change what a
    /// log is read as.
    pub fn to_json(&self) -> serde_json::Value {
        let mut all = serde_json::json!(self);
        let unset = [
            serde_json::Value::Null,
            serde_json::json!([]),
            serde_json::json!({}),
        ];
        if let Some(all) = all.as_object_mut() {
            all.retain(|_, value| !unset.contains(value));
            if let Some(hash) = self
                .options_with_side_files()
                .ok()
                .and_then(|options| options.side_files_digest())
            {
                all.insert(SIDE_FILES_HASH.to_owned(), hash.to_string().into());
            }
        }
        all
    }

    /// Returns an error if a side file cannot be read.
    pub(super) fn require_side_files(&self) -> Result<(), InputError> {
        self.options_with_side_files().map(drop)
    }

    /// Returns all that a decoder needs.
    pub fn options_with_side_files(&self) -> Result<InputOptions, InputError> {
        let mut options = self.options();
        for (_, kind, settings) in self.side_file_lists() {
            for setting in settings {
                options.side_files.extend_from_slice(setting.files(kind)?);
            }
        }
        if let (Some(stored), Some(first)) = (&self.side_files_hash, options.side_files.first())
            && options
                .side_files_digest()
                .is_some_and(|hash| hash.to_string() != *stored)
        {
            let message =
                "it, or another file that describes the log, has changed since the run was judged";
            return Err(InputError::new(message, "").in_input(&first.name));
        }
        Ok(options)
    }

    /// Returns the options without the side files, which are not read.
    pub fn options(&self) -> InputOptions {
        InputOptions {
            format: self.input_format.as_ref().map(|format| format.0),
            encoding: self.encoding.as_ref().map(|encoding| encoding.0.0),
            time_field: self.time_field.clone(),
            time_unit: self.time_unit.as_ref().map(|unit| unit.0),
            time_format: self.time_format.clone().map(|format| format.0),
            time_zone: self.time_zone.clone().map(|zone| zone.0),
            time_wrap: self.time_wrap.as_ref().map(|wrap| wrap.0),
            date_order: self.date_order.as_ref().map(|order| order.0),
            period: self.period.as_ref().map(|period| period.0.0),
            max_lateness: self.max_lateness.as_ref().map(|lateness| lateness.0.0),
            max_gap: self.max_gap.as_ref().map(|gap| gap.0.0),
            event_column: self.event_column.clone(),
            decimal_mark: self.decimal_mark.as_ref().map(|mark| mark.0),
            columns: self.columns.as_ref().map(|columns| {
                columns
                    .iter()
                    .map(|column| column.trim().to_owned())
                    .collect()
            }),
            long: self.long.clone().map(|long| long.0.0),
            patterns: self
                .pattern
                .iter()
                .map(|pattern| pattern.0.clone())
                .collect(),
            argument_names: self.arguments.iter().map(|names| names.0.clone()).collect(),
            sheet: self.sheet.clone().map(|sheet| sheet.0),
            packet_prefix: self.packet_prefix.as_ref().map(|bytes| bytes.0.into()),
            ..InputOptions::default()
        }
    }

    pub fn adjustments(&self) -> Adjustments {
        Adjustments {
            offset: self.offset.as_ref().map_or(0, |offset| offset.0.0),
            missing: self.missing_values(),
            max_gap: self.max_gap.as_ref().map(|gap| gap.0.0),
            signals: self
                .signals
                .iter()
                .map(|(name, setting)| setting.derived(name))
                .collect(),
        }
    }

    /// Places `--from` or `--to` in the time zone of the log.
    pub fn bound(&self, bound: Option<&Parsed<Bound>>) -> Option<Bound> {
        bound.map(|bound| bound.0.in_zone(self.time_zone.as_ref().map(|zone| &zone.0)))
    }

    pub fn is_trimmed(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    fn missing_values(&self) -> Vec<Value> {
        let as_number = |text: &Parsed<String>| parse_number(text.0.replace(',', ".").as_bytes());
        self.missing
            .iter()
            .filter_map(as_number)
            .chain(
                self.missing
                    .iter()
                    .map(|text| Value::Text(text.0.as_str().into())),
            )
            .collect()
    }
}

/// A line under `[signals]`, which renames or scales a signal.
#[derive(Clone, Deserialize, Serialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a signal's name, or a table with `from`, `scale` and `offset`"
)]
pub enum SignalSetting {
    Renamed(String),
    Scaled {
        from: Option<String>,
        scale: Option<f64>,
        offset: Option<f64>,
    },
}

impl SignalSetting {
    pub fn derived(&self, name: &str) -> Derived {
        let (from, scale, offset) = match self {
            SignalSetting::Renamed(from) => (Some(from), None, None),
            SignalSetting::Scaled {
                from,
                scale,
                offset,
            } => (from.as_ref(), *scale, *offset),
        };
        Derived {
            name: name.to_owned(),
            from: from.map_or(name, String::as_str).to_owned(),
            scale: scale.unwrap_or(1.0),
            offset: offset.unwrap_or(0.0),
        }
    }
}
