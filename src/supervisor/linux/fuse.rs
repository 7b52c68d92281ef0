//! The kernel's deadline.

use std::io;
use std::ptr::null_mut;

use libc::c_int;

use super::denied;
use crate::protocol::BootTime;
use crate::supervisor::sys::check;

/// A timer that kills this process, even while it is stopped or starved.
///
/// The system calls are made directly, so that a preloaded library such as libfaketime cannot move the deadline.
pub struct Fuse {
    timer: c_int,
}

impl Fuse {
    /// A fuse that is not lit.
    pub fn new() -> io::Result<Self> {
        // SAFETY: all zeros is a valid `sigevent`.
        let mut event: libc::sigevent = unsafe { std::mem::zeroed() };
        event.sigev_notify = libc::SIGEV_SIGNAL;
        event.sigev_signo = libc::SIGKILL;
        let mut timer: c_int = 0;
        // SAFETY: both pointers outlive the call, and the kernel's id for a timer is an `int`.
        check(unsafe { libc::syscall(libc::SYS_timer_create, libc::CLOCK_BOOTTIME, &raw mut event, &raw mut timer) })
            .map_err(denied("create the timer that stops the work", "timer_create on CLOCK_BOOTTIME"))?;
        Ok(Self { timer })
    }

    /// Sets the instant of the kill, or puts the fuse out.
    pub fn set(&self, at: Option<BootTime>) {
        let at = at.unwrap_or_default().0;
        // The kernel's `itimerspec` for this call: no interval, then the expiry. The C library's may be wider.
        let setting: [libc::c_long; 4] = [0, 0, at.as_secs() as _, at.subsec_nanos() as _];
        // SAFETY: the setting outlives the call, and the old one is not asked for.
        let result = unsafe {
            libc::syscall(libc::SYS_timer_settime, self.timer, libc::TIMER_ABSTIME, setting.as_ptr(), null_mut::<u8>())
        };
        check(result).expect("a timer of this process accepts any instant");
    }
}
