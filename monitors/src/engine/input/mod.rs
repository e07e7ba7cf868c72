//! Turns a batch of columns into a `chunk`, which is all that the operators see of the run.
//!
//! A batch first has its arrays made into lists by `gather`, its logged NaNs marked by `nans`, its
//! texts inspected by `spelling` and its units changed by `conversion`. The
//! `sampler` then makes a series for each of the `sources`. It uses `hold` for values, `presence`
//! for outages, `ties` for instants with several samples, and `records` for events. A `profile`
//! says how each signal is logged, and `progress` says how far the run has come.

pub(crate) mod chunk;
pub(crate) mod conversion;
pub(crate) mod gather;
pub(crate) mod hold;
pub(crate) mod nans;
pub(crate) mod presence;
pub(crate) mod profile;
pub(crate) mod progress;
mod records;
pub(crate) mod sampler;
pub(crate) mod sources;
pub(crate) mod spelling;
pub(crate) mod ties;
