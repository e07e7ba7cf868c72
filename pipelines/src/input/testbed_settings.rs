//! How to reach a testbed, as said on the command line or in `invigil.toml`.

use std::num::NonZeroU8;

use clap::builder::TypedValueParser;
use clap::{Args, value_parser};
use serde::Deserialize;

/// Spelt alike on the command line and under `[testbeds.NAME]`.
#[derive(Args, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TestbedSettings {
    /// Start this program as the testbed, once for each scenario. No shell is involved
    #[arg(long, value_name = "COMMAND", conflicts_with = "brokers")]
    pub program: Option<String>,
    /// Reach the testbed through these Kafka brokers
    #[arg(long, value_name = "HOST:PORT,...", requires_all = ["telemetry_topic", "command_topic"])]
    pub brokers: Option<String>,
    /// The topic that it writes to
    #[arg(long, value_name = "TOPIC", requires = "brokers")]
    pub telemetry_topic: Option<String>,
    /// The topic that it reads
    #[arg(long, value_name = "TOPIC", requires = "brokers")]
    pub command_topic: Option<String>,
    /// Take it to hang once its time has stood still for this long [default: 30s]
    #[arg(long, value_name = "DURATION")]
    pub patience: Option<String>,
    /// How many scenarios may run at once [default: one for each core, or 1 over Kafka]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u8).range(1..).try_map(NonZeroU8::try_from))]
    pub jobs: Option<NonZeroU8>,
}
