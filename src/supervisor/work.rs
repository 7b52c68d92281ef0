//! The work's process. It is started while the replica stands by, so that an election leaves it only `exec` to do.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use super::os::{Family, Tripwire};
use super::program::Program;
use super::spawn::{Lent, spawn};
use super::sys::{Pid, check};
use super::waiter::{self, Waiter};

/// The work's first process, which leads a group of its own. Dropping this kills the group, and so does the death of
/// this process.
pub struct Work {
    pid: Pid,
    /// Its far side closes when the child executes the command or dies, and not before.
    gate: UnixStream,
    tripwire: Option<Tripwire>,
    _lent: Lent<Waiter>,
}

impl Work {
    /// Starts a child that waits for [`Self::start`].
    pub fn prepare(program: &Program, family: Family, has_terminal: bool) -> io::Result<Self> {
        let (gate, far_side) = UnixStream::pair()?;
        // SAFETY: dropping the work waits until the child has left the memory.
        let (pid, _lent) = unsafe { spawn(Waiter::new(program, far_side.as_raw_fd(), family, has_terminal)?) }?;
        drop(far_side);
        let mut work = Self { pid, gate, tripwire: None, _lent };
        // SAFETY: no memory is passed.
        check(unsafe { libc::setpgid(pid, pid) })?;
        work.tripwire = Some(Tripwire::arm(pid)?);
        Ok(work)
    }

    /// The id of the process, and of its group.
    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Lets the child execute the command. Fails if something has killed the child.
    pub fn start(&self, token: u64) -> io::Result<()> {
        (&self.gate).write_all(&waiter::word(token)?)
    }

    /// Kills the group.
    pub fn kill(&mut self) {
        self.tripwire = None;
    }

    /// Why the command could not be executed. Ask only once the child has been reaped.
    pub fn failure(&self) -> Option<io::Error> {
        let mut errno = [0; 4];
        (&self.gate).read_exact(&mut errno).ok()?;
        Some(io::Error::from_raw_os_error(i32::from_ne_bytes(errno)))
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        self.kill();
        // A child that has no tripwire yet exits when it hears this.
        let _ = self.gate.shutdown(Shutdown::Write);
        let _ = (&self.gate).read_to_end(&mut Vec::new());
    }
}
