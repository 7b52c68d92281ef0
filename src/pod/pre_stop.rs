//! How the kubelet's `preStop` reaches the candidate in the same container.
//!
//! It comes by a Unix socket, since anyone who could reach a port could then take the pod out of the election.
//! Connecting is the notice. The reply, empty unless the application's own hook failed, lets the kubelet go on.

use std::io::ErrorKind::{ConnectionRefused, ConnectionReset, NotFound};
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::path::Path;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;

use super::net::Failure;

/// Tells the candidate that its container is about to be stopped, and waits until it may be.
pub fn notify(socket: &Path) -> Result<(), Failure> {
    let mut complaint = String::new();
    match UnixStream::connect(socket).and_then(|mut stream| stream.read_to_string(&mut complaint)) {
        // The candidate is not there or has just gone, so no work runs.
        Err(error) if matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset) => Ok(()),
        Err(error) => Err(format!("cannot reach tenure at {}: {error}", socket.display()).into()),
        Ok(0) => Ok(()),
        Ok(_) => Err(complaint.into()),
    }
}

/// The candidate's end.
pub struct Listener(UnixListener);

impl Listener {
    /// Listens at `socket`, in place of whatever an earlier run of the container left there.
    pub fn bind(socket: &Path) -> io::Result<Self> {
        // If this fails for any reason but absence, so does the bind.
        let _ = std::fs::remove_file(socket);
        let fault =
            |error: io::Error| io::Error::new(error.kind(), format!("cannot bind {}: {error}", socket.display()));
        UnixListener::bind(socket).map(Self).map_err(fault)
    }

    /// Answers each notice with the outcome of `prepare`. It returns only if the socket fails.
    pub async fn serve(&self, prepare: impl AsyncFn() -> Result<(), Failure>) {
        loop {
            let mut stream = match self.0.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => return tracing::error!("no longer listening for preStop: {error}"),
            };
            let complaint = prepare().await.err().map(|failure| failure.to_string()).unwrap_or_default();
            // The kubelet may have stopped waiting.
            let _ = stream.write_all(complaint.as_bytes()).await;
            // Closing is not enough: a process that was forked meanwhile has a copy.
            let _ = stream.shutdown().await;
        }
    }
}
