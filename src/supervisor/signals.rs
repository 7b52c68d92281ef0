//! Which signals the supervisors take, and what each one means.

use std::mem::MaybeUninit;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGWINCH, c_int, sigset_t};

/// A signal from outside, on its way from the outer process to the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal {
    /// Its number.
    pub number: c_int,
    /// Whether it may be a request to stop, and so ends a standby.
    pub stops: bool,
}

impl Signal {
    /// Images name TERM, INT, QUIT, USR1 and WINCH as their stop signals. A terminal's WINCH is only a resize, and HUP
    /// means a reload unless there is a terminal to hang up.
    pub fn classify(number: c_int, from_terminal: bool, can_hang_up: bool) -> Self {
        let stops = match number {
            SIGTERM | SIGINT | SIGQUIT | SIGUSR1 => true,
            SIGWINCH => !from_terminal,
            SIGHUP => can_hang_up,
            _ => false,
        };
        Self { number, stops }
    }

    /// Whether it surely asks for a stop. To many programs USR1 and WINCH mean something else.
    pub fn is_final(self) -> bool {
        self.stops && !matches!(self.number, SIGUSR1 | SIGWINCH)
    }

    /// The signal as one byte.
    pub fn encode(self) -> u8 {
        self.number as u8 | u8::from(self.stops) << 7
    }

    /// The reverse of [`Self::encode`].
    pub fn decode(byte: u8) -> Self {
        Self { number: c_int::from(byte & 0x7f), stops: byte >> 7 == 1 }
    }
}

/// Job control is not passed on: suspended work would keep its lease, and nobody would work.
pub const JOB_CONTROL: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

/// Signals that report a fault of this very process, and keep their usual effect.
const FAULTS: [c_int; 8] = [
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGSEGV,
    libc::SIGSYS,
    libc::SIGTRAP,
    libc::SIGPIPE,
];

/// The signals that the supervisors block, and the outer one waits for.
pub fn taken() -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initialises the set.
    unsafe {
        libc::sigfillset(set.as_mut_ptr());
        for signal in FAULTS {
            libc::sigdelset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// The set of these signals.
pub fn set_of(signals: &[c_int]) -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// Changes this thread's mask of blocked signals. Allowed between `fork` and `exec`.
pub fn mask(how: c_int, set: &sigset_t) {
    // SAFETY: the set is initialised, and the old one is not asked for.
    unsafe { libc::pthread_sigmask(how, set, std::ptr::null_mut()) };
}

/// Ignores a signal, or gives it its default effect. Returns whether it was ignored before. Allowed between `fork`
/// and `exec`.
pub fn ignore(signal: c_int, ignored: bool) -> bool {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, if ignored { libc::SIG_IGN } else { libc::SIG_DFL }) == libc::SIG_IGN }
}
