//! Ctrl-C: the first asks all work to wind down, the second ends the program at once.

use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// Becomes readable on the first signal and is never drained, so it wakes every waiter.
static WAKER: OnceLock<UnixStream> = OnceLock::new();

/// Takes over SIGINT and SIGTERM.
pub fn install() -> io::Result<()> {
    let (reader, writer) = UnixStream::pair()?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, REQUESTED.clone())?;
        signal_hook::flag::register(signal, REQUESTED.clone())?;
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    WAKER.get_or_init(|| reader);
    Ok(())
}

/// Whether work should wind down.
pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

/// Asks work to wind down, as when nobody reads the output any more.
pub fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

/// Lets work go on after [`request`], for a server whose last search was cancelled.
pub fn reset() {
    REQUESTED.store(false, Ordering::Relaxed);
}

pub(crate) fn waker() -> Option<RawFd> {
    WAKER.get().map(AsRawFd::as_raw_fd)
}
