//! The work's process. It is forked while the replica stands by, so that an election leaves it only `exec` to do.

use std::ffi::{CString, OsStr, c_char};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use super::os::{Family, Tripwire};
use super::program::{self, Program};
use super::signals;
use super::sys::{self, Pid, check};

/// Room for the token's variable: its name, `=`, up to 20 digits and a closing zero.
const VARIABLE_SIZE: usize = program::TOKEN.len() + 22;

/// The work's first process, which leads a group of its own. Dropping this kills the group, and so does the death of
/// this process.
pub struct Work {
    pid: Pid,
    /// Carries the token to the child, and back the reason why `exec` failed.
    gate: UnixStream,
    _tripwire: Tripwire,
}

impl Work {
    /// Forks a child that waits for [`Self::start`].
    pub fn prepare(program: &Program, family: Family, has_terminal: bool) -> io::Result<Self> {
        let (gate, far_side) = UnixStream::pair()?;
        let mut child = Child::new(program, far_side, family, has_terminal)?;
        // SAFETY: there may be other threads, so the child neither allocates nor takes a lock.
        let pid = check(unsafe { libc::fork() })?;
        if pid == 0 {
            child.wait_and_exec();
        }
        // On an error the gate closes, and the child exits.
        // SAFETY: no memory is passed.
        check(unsafe { libc::setpgid(pid, pid) })?;
        gate.set_nonblocking(true)?;
        Ok(Self { pid, gate, _tripwire: Tripwire::arm(pid)? })
    }

    /// The id of the process, and of its group.
    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Lets the child execute the command. Fails if something has killed the child.
    pub fn start(&self, token: u64) -> io::Result<()> {
        // Written out here, since each page of code that the child has not run yet would cost it a page fault.
        let mut variable = [0; VARIABLE_SIZE];
        write!(&mut variable[..], "{}={token}", program::TOKEN)?;
        (&self.gate).write_all(&variable)
    }

    /// Kills the group. If the command could not be executed, returns why.
    pub fn kill(self) -> Option<io::Error> {
        let mut errno = [0; 4];
        (&self.gate).read_exact(&mut errno).ok()?;
        Some(io::Error::from_raw_os_error(i32::from_ne_bytes(errno)))
    }
}

/// Everything that the child needs, allocated before the fork.
struct Child {
    gate: UnixStream,
    family: Family,
    has_terminal: bool,
    open: Vec<RawFd>,
    path: CString,
    arguments: Strings,
    /// Its first pointer is a place for the token.
    environment: Strings,
}

impl Child {
    fn new(program: &Program, gate: UnixStream, family: Family, has_terminal: bool) -> io::Result<Self> {
        let variables = program.environment.iter().map(|(name, value)| [name, value].map(|part| &**part));
        let variables = variables.map(|pair| pair.join(OsStr::new("=")));
        let open = std::fs::read_dir(Path::new(super::os::OPEN_FILES))?;
        Ok(Self {
            gate,
            family,
            has_terminal,
            open: open.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect(),
            path: CString::new(program.path.as_os_str().as_bytes())?,
            arguments: Strings::new(&program.arguments)?,
            environment: Strings::new([program::TOKEN.into()].into_iter().chain(variables))?,
        })
    }

    fn wait_and_exec(&mut self) -> ! {
        self.close_supervisors_files();
        self.family.mark_as_work();
        signals::ignore(libc::SIGCHLD, false);
        signals::ignore(libc::SIGPIPE, false);
        if self.has_terminal {
            // The shell would not learn of a Ctrl-Z, and the terminal would hang.
            signals::ignore(libc::SIGTSTP, true);
        }
        // Unblocked before the wait, or a stray signal would stay pending and hit the work when it starts.
        signals::mask(libc::SIG_SETMASK, &signals::set_of(&[]));
        let mut variable = [0; VARIABLE_SIZE];
        if self.gate.read_exact(&mut variable).is_err() {
            sys::exit(0);
        }
        self.environment.pointers[0] = variable.as_ptr().cast();
        // SAFETY: both arrays end in a null pointer, and every string in a zero.
        unsafe {
            libc::execve(self.path.as_ptr(), self.arguments.pointers.as_ptr(), self.environment.pointers.as_ptr())
        };
        let cause = io::Error::last_os_error();
        let _ = self.gate.write(&cause.raw_os_error().unwrap_or_default().to_ne_bytes());
        sys::exit(program::status_for(&cause))
    }

    /// Closes now what `exec` would close later, or the wait would keep the supervisor's old connections open.
    fn close_supervisors_files(&self) {
        for &file in self.open.iter().filter(|file| **file != self.gate.as_raw_fd()) {
            // SAFETY: this process never returns to the code that owns these files.
            unsafe {
                if libc::fcntl(file, libc::F_GETFD) & libc::FD_CLOEXEC != 0 {
                    libc::close(file);
                }
            }
        }
    }
}

/// An array of strings, as `execve` takes it.
struct Strings {
    pointers: Vec<*const c_char>,
    _owners: Vec<CString>,
}

impl Strings {
    fn new(strings: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<Self> {
        let owners = strings.into_iter().map(|string| CString::new(string.as_ref().as_bytes()));
        let owners = owners.collect::<Result<Vec<_>, _>>()?;
        let pointers = owners.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(Self { pointers, _owners: owners })
    }
}
