//! Lends the controlling terminal to the work, whose group would otherwise be stopped by its first read.

use libc::{STDIN_FILENO, getpgrp, tcgetpgrp, tcsetpgrp};

use super::sys::Pid;

/// The controlling terminal, on standard input.
#[derive(Clone, Copy)]
pub struct Terminal {
    /// The group that the user started.
    home: Pid,
}

impl Terminal {
    /// The terminal, if standard input is the controlling one.
    pub fn find() -> Option<Self> {
        // SAFETY: no memory is passed.
        foreground().map(|_| Self { home: unsafe { getpgrp() } })
    }

    /// Puts `group` in the foreground, unless tenure was itself started in the background.
    pub fn lend(self, group: Pid) {
        pass(self.home, group);
    }

    /// Takes the foreground back, if `group` still has it.
    pub fn reclaim(self, group: Pid) {
        pass(group, self.home);
    }
}

fn foreground() -> Option<Pid> {
    // SAFETY: no memory is passed.
    Some(unsafe { tcgetpgrp(STDIN_FILENO) }).filter(|group| *group > 0)
}

fn pass(from: Pid, to: Pid) {
    if foreground() == Some(from) {
        // SAFETY: no memory is passed. SIGTTOU is blocked, so this also works from the background.
        unsafe { tcsetpgrp(STDIN_FILENO, to) };
    }
}
