//! Word of children that end.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::FromRawFd;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::denied;
use crate::supervisor::signals;
use crate::supervisor::sys::check;

/// SIGCHLD, which stays blocked and is read from a file. That wakes the runtime once, where a handler wakes it twice.
pub struct Deaths(AsyncFd<File>);

impl Deaths {
    /// Registers with the runtime.
    pub fn new() -> io::Result<Self> {
        let (set, flags) = (signals::set_of(&[libc::SIGCHLD]), libc::SFD_NONBLOCK | libc::SFD_CLOEXEC);
        // SAFETY: the set outlives the call.
        let file = check(unsafe { libc::signalfd(-1, &set, flags) })
            .map_err(denied("learn when the work ends", "signalfd"))?;
        // SAFETY: the descriptor is new, and is never replaced.
        Ok(Self(unsafe { AsyncFd::register_with_interest(File::from_raw_fd(file), Interest::READABLE) }?))
    }

    /// Waits until a child may have ended since the last call.
    pub async fn next(&mut self) {
        let mut ready = self.0.readable().await.expect("the runtime outlives its tasks");
        ready.clear_ready();
        // Room for two: SIGCHLD can be pending for the process, and for this thread.
        let _ = ready.get_inner().read(&mut [0; 2 * size_of::<libc::signalfd_siginfo>()]);
    }
}
