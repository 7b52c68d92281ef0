//! The command to guard: finding it, and choosing its environment.

use std::ffi::{CString, OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::sys::check;

/// Where to look when there is no `PATH`, as container runtimes do.
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The variable that holds the fencing token.
pub(super) const TOKEN: &str = "TENURE_TOKEN";

/// A command that exists and may be executed.
#[derive(Clone)]
pub struct Program {
    pub(super) path: PathBuf,
    pub(super) arguments: Vec<OsString>,
    pub(super) environment: Vec<(OsString, OsString)>,
}

/// Why a command cannot be run.
#[derive(Debug, thiserror::Error)]
#[error("cannot run {command:?}: {cause}; {}", self.remedy())]
pub struct Unrunnable {
    pub(super) command: PathBuf,
    pub(super) cause: io::Error,
}

impl Unrunnable {
    /// The status that a shell gives: 127 for a missing command, otherwise 126.
    pub fn status(&self) -> u8 {
        status_for(&self.cause)
    }

    fn remedy(&self) -> &'static str {
        match self.cause.raw_os_error() {
            Some(libc::ENOENT) if self.command.is_absolute() && self.command.exists() => {
                "the file is there, so install the interpreter or loader that it names"
            }
            Some(libc::ENOENT) if self.command.as_os_str().as_bytes().contains(&b' ') => {
                "give the program and each of its arguments separately, or use `sh -c`"
            }
            Some(libc::ENOENT) => "check the spelling and PATH",
            Some(libc::ENOEXEC) => "a script needs a #! line, and a binary must be built for this machine",
            _ => "give a file that this user may execute",
        }
    }
}

pub(super) fn status_for(cause: &io::Error) -> u8 {
    if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}

impl Program {
    /// Finds `arguments[0]` as a shell would. The work gets this process's environment without the `withheld` names.
    pub fn find(arguments: Vec<OsString>, withheld: &[String]) -> Result<Self, Unrunnable> {
        let command = arguments.first().map(PathBuf::from).unwrap_or_default();
        let path = locate(&command).and_then(std::path::absolute).map_err(|cause| Unrunnable { command, cause })?;
        let passes = |name: &OsStr| name != TOKEN && !withheld.iter().any(|hidden| name == hidden.as_str());
        Ok(Self { path, arguments, environment: std::env::vars_os().filter(|(name, _)| passes(name)).collect() })
    }

    /// Sets a variable for the work.
    pub(super) fn set(&mut self, name: &str, value: &str) {
        self.environment.retain(|(other, _)| other != name);
        self.environment.push((name.into(), value.into()));
    }
}

fn locate(command: &Path) -> io::Result<PathBuf> {
    if command.as_os_str().is_empty() || command.as_os_str().as_bytes().contains(&b'/') {
        return executable(command).map(|()| command.into());
    }
    let mut failure = io::Error::from_raw_os_error(libc::ENOENT);
    for directory in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into())) {
        let path = directory.join(command);
        match executable(&path) {
            Ok(()) => return Ok(path),
            Err(error) if path.is_file() => failure = error,
            Err(_) => {}
        }
    }
    Err(failure)
}

fn executable(path: &Path) -> io::Result<()> {
    if path.metadata()?.is_dir() {
        return Err(io::Error::from_raw_os_error(libc::EISDIR));
    }
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the string outlives the call.
    check(unsafe { libc::access(path.as_ptr(), libc::X_OK) }).map(drop)
}
