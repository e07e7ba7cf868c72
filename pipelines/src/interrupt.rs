//! Ctrl-C and SIGTERM. A command that has asked for the flag is left to stop by itself. Any other ends at once, as all do at a
//! second signal, and leaves no file half written.

use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::{fs, io};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

const SIGNALS: [i32; 2] = [SIGINT, SIGTERM];

static STOP: OnceLock<Result<Arc<AtomicBool>, String>> = OnceLock::new();
static LEFTOVERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// Work that must not be cut in two holds it for reading.
static ENDING: RwLock<()> = RwLock::new(());

/// The first signal sets it.
pub fn stop_flag() -> Result<Arc<AtomicBool>, String> {
    let register = || {
        let stop = Arc::new(AtomicBool::new(false));
        for signal in SIGNALS {
            #[cfg(not(unix))]
            flag::register_conditional_default(signal, stop.clone())?;
            flag::register(signal, stop.clone())?;
        }
        Ok(stop)
    };
    STOP.get_or_init(|| register().map_err(|error: io::Error| format!("cannot listen for Ctrl-C: {error}"))).clone()
}

/// If it cannot listen, a signal ends the process in the usual way.
#[cfg(unix)]
pub fn listen() {
    let _ = std::thread::Builder::new().name("signals".to_owned()).spawn(|| {
        let mut signals = signal_hook::iterator::Signals::new(SIGNALS).ok()?;
        let (_, signal) = signals.forever().enumerate().find(|&(earlier, _)| earlier > 0 || STOP.get().is_none())?;
        // Tidying up may hang, on a full pipe or a lost disk.
        SIGNALS.into_iter().for_each(|further| _ = flag::register_conditional_default(further, Arc::new(AtomicBool::new(true))));
        let (_ending, leftovers) = (ENDING.write(), leftovers());
        leftovers.iter().for_each(|path| _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)));
        crate::console::remove_footer();
        crate::console::error(&"interrupted before the work was done");
        signal_hook::low_level::emulate_default_handler(signal).ok()
    });
}

#[cfg(not(unix))]
pub fn listen() {}

/// A signal waits for this work, which must be short, and must not call this again.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _guard = ENDING.read();
    work()
}

fn leftovers() -> MutexGuard<'static, Vec<PathBuf>> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A temporary file or folder, which is removed even if a signal ends the process.
pub struct Scratch<T> {
    // It is dropped first, and so is listed for as long as it exists.
    temporary: T,
    _listing: Listing,
}

struct Listing(PathBuf);

impl<T: AsRef<Path>> Scratch<T> {
    pub fn new(make: impl FnOnce() -> io::Result<T>) -> io::Result<Scratch<T>> {
        let mut leftovers = leftovers();
        let temporary = make()?;
        leftovers.push(temporary.as_ref().to_owned());
        Ok(Scratch { _listing: Listing(temporary.as_ref().to_owned()), temporary })
    }

    /// For giving it its real name.
    pub fn finish<R>(self, persist: impl FnOnce(T) -> R) -> R {
        persist(self.temporary)
    }
}

impl<T> Deref for Scratch<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.temporary
    }
}

impl<T> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.temporary
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        leftovers().retain(|path| *path != self.0);
    }
}
