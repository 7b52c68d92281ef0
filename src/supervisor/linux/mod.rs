//! What Linux offers: a kill that needs no running supervisor, and a way to find every descendant.

mod deaths;
mod family;
mod fuse;

use std::io::{self, PipeReader, PipeWriter};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::time::Duration;

pub use deaths::Deaths;
pub use family::Family;
pub use fuse::Fuse;
use libc::{c_int, sigset_t};

use super::signals;
use super::sys::{Pid, check};

/// The directory that lists this process's file descriptors.
pub const OPEN_FILES: &str = "/proc/self/fd";

/// Missing from the `libc` crate on some targets.
const F_SETSIG: c_int = 10;

/// Explains the failure of a system call that a sandbox may deny.
fn denied(purpose: &'static str, call: &'static str) -> impl Fn(io::Error) -> io::Error {
    move |cause| io::Error::other(format!("cannot {purpose}: {cause}; the sandbox must allow {call}"))
}

/// A pipe that makes the kernel kill a process group when it closes, whether by drop or by the holder's death.
pub struct Tripwire {
    _ends: (PipeReader, PipeWriter),
}

impl Tripwire {
    /// Arms both ends, since whichever closes first signals the owner of the other.
    pub fn arm(group: Pid) -> io::Result<Self> {
        let ends = io::pipe()?;
        for end in [ends.0.as_raw_fd(), ends.1.as_raw_fd()] {
            for (command, value) in
                [(libc::F_SETOWN, -group), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)]
            {
                // SAFETY: each of these commands takes an integer.
                check(unsafe { libc::fcntl(end, command, value) })?;
            }
        }
        Ok(Self { _ends: ends })
    }
}

/// Waits for one of these blocked signals. Returns it, and whether the kernel sent it, as it does for a terminal.
pub fn next_signal(set: &sigset_t) -> (c_int, bool) {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    loop {
        // SAFETY: `info` is valid when zeroed, and outlives the call.
        if let Ok(number) = check(unsafe { libc::sigwaitinfo(set, info.as_mut_ptr()) }) {
            // SAFETY: as above.
            return (number, unsafe { info.assume_init_ref() }.si_code == libc::SI_KERNEL);
        }
    }
}

/// Waits until a child ends, for `limit` (under a second) at most. SIGCHLD must be blocked.
pub fn await_child(limit: Duration) {
    let limit = libc::timespec { tv_sec: 0, tv_nsec: limit.subsec_nanos() as _ };
    // SAFETY: the set and the limit outlive the call.
    unsafe { libc::sigtimedwait(&signals::set_of(&[libc::SIGCHLD]), std::ptr::null_mut(), &limit) };
}

/// Gives the memory that parsing the command line has freed back to the kernel, before a fork would pin it.
pub fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}
