//! The work's process before it is the work: it waits for its token, and then executes the command.

use std::ffi::{CString, OsStr, c_char};
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;

use super::os::{self, Family};
use super::program::{self, Program};
use super::spawn::{Errand, raw};
use super::{signals, status, sys};

/// The token's variable: its name, `=`, up to 20 digits and a closing zero.
type Variable = [u8; program::TOKEN.len() + 22];

/// What lets a waiter go.
pub fn word(token: u64) -> io::Result<Variable> {
    let mut variable = [0; _];
    write!(&mut variable[..], "{}={token}", program::TOKEN)?;
    Ok(variable)
}

/// Everything that the process needs, allocated before it starts.
pub struct Waiter {
    /// Brings the [`word`], and takes back the reason why `exec` failed.
    gate: RawFd,
    family: Family,
    has_terminal: bool,
    open: Vec<RawFd>,
    path: CString,
    arguments: Strings,
    /// Its first pointer is a place for the token.
    environment: Strings,
}

impl Waiter {
    /// A waiter that will listen at `gate`.
    pub fn new(program: &Program, gate: RawFd, family: Family, has_terminal: bool) -> io::Result<Self> {
        let variables = program.environment.iter().map(|(name, value)| [name, value].map(|part| &**part));
        let variables = variables.map(|pair| pair.join(OsStr::new("=")));
        let open = std::fs::read_dir(os::OPEN_FILES)?;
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

    /// Closes now what `exec` would close later, or the wait would keep the supervisor's old connections open.
    fn close_supervisors_files(&self) {
        for &file in self.open.iter().filter(|file| **file != self.gate) {
            // SAFETY: this process never returns to the code that owns these files.
            unsafe {
                if raw!(fcntl(file, libc::F_GETFD)).is_ok_and(|flags| flags & libc::FD_CLOEXEC as usize != 0) {
                    let _ = raw!(close(file));
                }
            }
        }
    }

    /// Returns whether the whole word came.
    fn listen(&self, mut rest: &mut [u8]) -> bool {
        while !rest.is_empty() {
            // SAFETY: the buffer outlives the call.
            match unsafe { raw!(read(self.gate, rest.as_mut_ptr(), rest.len())) } {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return false,
                Ok(count) => rest = &mut rest[count..],
            }
        }
        true
    }
}

impl Errand for Waiter {
    fn run(&mut self) -> ! {
        self.close_supervisors_files();
        // The inner process has just lowered the same limit. Should it fail now, a sweep would miss the work.
        if !self.family.mark_as_work() {
            sys::exit(status::CRASHED);
        }
        signals::ignore(libc::SIGCHLD, false);
        signals::ignore(libc::SIGPIPE, false);
        if self.has_terminal {
            // The shell would not learn of a Ctrl-Z, and the terminal would hang.
            signals::ignore(libc::SIGTSTP, true);
        }
        // Unblocked before the wait, or a stray signal would stay pending and hit the work when it starts.
        signals::mask(libc::SIG_SETMASK, &signals::set_of(&[]));
        let mut variable: Variable = [0; _];
        if !self.listen(&mut variable) {
            sys::exit(0);
        }
        self.environment.pointers[0] = variable.as_ptr().cast();
        let (arguments, environment) = (self.arguments.pointers.as_ptr(), self.environment.pointers.as_ptr());
        // SAFETY: both arrays end in a null pointer, and every string in a zero.
        let Err(cause) = (unsafe { raw!(execve(self.path.as_ptr(), arguments, environment)) }) else { sys::exit(0) };
        let errno = cause.raw_os_error().unwrap_or_default().to_ne_bytes();
        // SAFETY: the bytes outlive the call.
        let _ = unsafe { raw!(write(self.gate, errno.as_ptr(), errno.len())) };
        sys::exit(program::status_for(&cause))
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
