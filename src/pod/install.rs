//! Copies this binary into a pod's volume, from an image that has no shell.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Copies the running program to `destination`, for any user to run.
///
/// The kubelet may run an init container again, or kill it half way, so the copy appears whole or not at all.
pub fn install(destination: &Path) -> io::Result<()> {
    let mut copy = tempfile::NamedTempFile::new_in(destination.parent().unwrap_or(destination))?;
    io::copy(&mut File::open(std::env::current_exe()?)?, copy.as_file_mut())?;
    copy.as_file().set_permissions(Permissions::from_mode(0o555))?;
    copy.persist(destination)?;
    Ok(())
}
