//! A page of shared memory, on which the inner process leaves what its survivors need to know.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU64};
use std::time::Duration;

use super::sys::Pid;
use crate::protocol::{AttemptId, BootTime, Term};

/// The writer can be killed between any two instructions, so each flag is raised after the fields that it covers.
/// All zeros is a blank slate.
pub struct Slate {
    held: AtomicBool,
    attempt: AtomicU64,
    token: AtomicU64,
    since: AtomicU64,
    renewed: AtomicU64,
    deadline: AtomicU64,
    group: AtomicI32,
    decided: AtomicBool,
    verdict: AtomicU8,
}

impl Slate {
    /// Maps a slate that this process and those that it forks share for life.
    pub fn map() -> io::Result<&'static Self> {
        let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        // SAFETY: a new mapping at an address of the kernel's choice.
        let page = unsafe { libc::mmap(std::ptr::null_mut(), size_of::<Self>(), access, sharing, -1, 0) };
        if page == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the page is aligned, zeroed and never unmapped, and every field is an atomic.
        Ok(unsafe { &*page.cast() })
    }

    /// Notes the present leadership, or its renewal.
    pub fn hold(&self, term: Term) {
        self.attempt.store(term.attempt.0, SeqCst);
        self.token.store(term.token, SeqCst);
        self.since.store(term.since, SeqCst);
        self.renewed.store(term.renewed.0.as_nanos() as u64, SeqCst);
        self.deadline.store(term.deadline.0.as_nanos() as u64, SeqCst);
        self.held.store(true, SeqCst);
    }

    /// Notes that the leadership has been released.
    pub fn release(&self) {
        self.held.store(false, SeqCst);
    }

    /// The leadership that has not been released, if there is one.
    pub fn term(&self) -> Option<Term> {
        let instant = |nanos: &AtomicU64| BootTime(Duration::from_nanos(nanos.load(SeqCst)));
        self.held.load(SeqCst).then(|| Term {
            attempt: AttemptId(self.attempt.load(SeqCst)),
            token: self.token.load(SeqCst),
            since: self.since.load(SeqCst),
            renewed: instant(&self.renewed),
            deadline: instant(&self.deadline),
        })
    }

    /// Notes the group of the work that is about to start, or that none runs.
    pub fn set_group(&self, group: Option<Pid>) {
        self.group.store(group.unwrap_or_default(), SeqCst);
    }

    /// The group of the work, if it may be running.
    pub fn group(&self) -> Option<Pid> {
        Some(self.group.load(SeqCst)).filter(|group| *group != 0)
    }

    /// Settles the exit status of `run`. From now on no work starts.
    pub fn decide(&self, status: u8) {
        self.verdict.store(status, SeqCst);
        self.decided.store(true, SeqCst);
    }

    /// The exit status of `run`, once that is settled.
    pub fn verdict(&self) -> Option<u8> {
        self.decided.load(SeqCst).then(|| self.verdict.load(SeqCst))
    }
}
