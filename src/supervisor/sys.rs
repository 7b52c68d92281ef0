//! Thin, safe forms of the system calls that the rest of the module shares.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use libc::c_int;
pub use libc::pid_t as Pid;

/// Turns the C convention of -1 and `errno` into a result.
pub fn check<T: PartialEq + From<i8>>(value: T) -> io::Result<T> {
    if value == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(value) }
}

/// Signals a process or, if `target` is negative, a group. Returns whether there was one that could be signalled.
pub fn kill(target: Pid, signal: c_int) -> bool {
    assert!(target.abs() > 1, "{target} would address every process, or tenure itself");
    // SAFETY: no memory is passed.
    unsafe { libc::kill(target, signal) == 0 }
}

/// What [`reap`] found.
pub enum Reaped {
    /// This child had ended, and is now gone.
    Child(Pid, ExitStatus),
    /// Every child is still running.
    Nothing,
    /// There is no child at all.
    Childless,
}

/// Collects one child that has ended, without waiting.
pub fn reap() -> Reaped {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    match unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) } {
        -1 => Reaped::Childless,
        0 => Reaped::Nothing,
        pid => Reaped::Child(pid, ExitStatus::from_raw(status)),
    }
}

/// Collects every child that has ended. Returns whether any is left.
pub fn reap_all(mut ended: impl FnMut(Pid, ExitStatus)) -> bool {
    loop {
        match reap() {
            Reaped::Child(pid, status) => ended(pid, status),
            Reaped::Nothing => return true,
            Reaped::Childless => return false,
        }
    }
}

/// An exit status as a shell reports it.
pub fn code(status: ExitStatus) -> u8 {
    status.signal().map_or_else(|| status.code().unwrap_or_default() as u8, killed_by)
}

/// The status that a shell reports for a process that `signal` killed.
pub const fn killed_by(signal: c_int) -> u8 {
    128 + signal as u8
}

/// Ends this process now, without running any destructor.
pub fn exit(status: u8) -> ! {
    // SAFETY: always allowed, also between `fork` and `exec`.
    unsafe { libc::_exit(status.into()) }
}
