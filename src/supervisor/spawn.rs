//! Starts a process that waits before it executes a command.
//!
//! Where it can, the process shares this one's memory, as after `vfork`. Its `exec` then has no copy of the supervisor
//! to tear down, and the supervisor no pages to copy, both of which would fall within a handover.

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;

use super::sys::{Pid, check};

/// Far more than a process needs that only makes system calls. What it never touches costs nothing.
const STACK_SIZE: usize = 128 << 10;

/// What a new process does.
pub trait Errand {
    /// Ends in `exec` or an exit. It shares this thread's variables, `errno` among them, and so must not allocate,
    /// lock, panic, or write beyond `self` and its stack. A system call that can fail goes through [`raw`].
    fn run(&mut self) -> !;
}

/// The memory that a new process runs on. Dropping this frees it.
pub struct Lent<E>(*mut Memory<E>);

// SAFETY: no thread touches the memory until it is freed.
unsafe impl<E> Send for Lent<E> {}
// SAFETY: as above.
unsafe impl<E> Sync for Lent<E> {}

struct Memory<E> {
    errand: E,
    /// Its items are as aligned as a stack must be.
    stack: Box<[MaybeUninit<u128>]>,
}

impl<E> Drop for Lent<E> {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and the caller of `spawn` has seen the process leave it.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

/// Starts a child that runs `errand`. It has its own files and signal actions.
///
/// # Safety
///
/// The memory must be kept until the child has executed a command or died.
pub unsafe fn spawn<E: Errand>(errand: E) -> io::Result<(Pid, Lent<E>)> {
    extern "C" fn enter<E: Errand>(errand: *mut c_void) -> c_int {
        // SAFETY: the errand is lent to this process alone.
        unsafe { &mut *errand.cast::<E>() }.run()
    }
    let stack = Box::new_uninit_slice(STACK_SIZE / size_of::<u128>());
    let lent = Lent(Box::into_raw(Box::new(Memory { errand, stack })));
    // SAFETY: the memory is ours until the child starts, and an errand keeps to what is allowed after either call.
    unsafe {
        let (errand, top) = ((&raw mut (*lent.0).errand).cast(), (*lent.0).stack.as_mut_ptr_range().end.cast());
        // An emulator may refuse to share memory between processes.
        let pid = share(enter::<E>, top, errand).or_else(|_| check(libc::fork()))?;
        if pid == 0 {
            enter::<E>(errand);
        }
        Ok((pid, lent))
    }
}

type Entry = extern "C" fn(*mut c_void) -> c_int;

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")) => {
        unsafe fn share(entry: Entry, stack: *mut c_void, argument: *mut c_void) -> io::Result<Pid> {
            // SAFETY: the caller's.
            check(unsafe { libc::clone(entry, stack, libc::CLONE_VM | libc::SIGCHLD, argument) })
        }

        /// Makes a system call without touching `errno`.
        macro_rules! raw {
            ($call:ident($($argument:expr),*)) => {
                syscalls::syscall!(syscalls::Sysno::$call, $($argument),*).map_err(std::io::Error::from)
            };
        }
    }
    _ => {
        unsafe fn share(_: Entry, _: *mut c_void, _: *mut c_void) -> io::Result<Pid> {
            Err(io::ErrorKind::Unsupported.into())
        }

        /// Makes a system call. A forked process has an `errno` of its own.
        macro_rules! raw {
            ($call:ident($($argument:expr),*)) => {
                super::sys::check(libc::$call($($argument as _),*)).map(|result| result as usize)
            };
        }
    }
}

pub(super) use raw;
