//! Ctrl-C, for the commands that have no end of their own.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The first signal sets it, and a second ends the process at once.
pub fn stop_flag() -> Result<Arc<AtomicBool>, String> {
    static STOP: LazyLock<Result<Arc<AtomicBool>, String>> = LazyLock::new(listen);
    STOP.clone()
}

fn listen() -> Result<Arc<AtomicBool>, String> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, stop.clone())
            .and_then(|_| flag::register(signal, stop.clone()))
            .map_err(|error| format!("cannot listen for Ctrl-C: {error}"))?;
    }
    Ok(stop)
}
