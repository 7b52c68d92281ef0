//! The inner process's end of its socket to the outer one.

use std::io::{self, Read};

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::signals::Signal;

/// What the outer process has to say.
#[derive(Clone, Copy)]
pub enum Message {
    /// It has received this.
    Signal(Signal),
    /// It has died.
    Orphaned,
}

/// Carries one byte for each signal, and closes when the outer process dies.
pub struct Link(AsyncFd<std::os::unix::net::UnixStream>);

impl Link {
    /// Registers the socket with the runtime.
    pub fn new(socket: std::os::unix::net::UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        // SAFETY: the socket owns its descriptor, and is never replaced.
        Ok(Self(unsafe { AsyncFd::register_with_interest(socket, Interest::READABLE) }?))
    }

    /// The next message. Cancel-safe.
    pub async fn next(&self) -> Message {
        self.0.async_io(Interest::READABLE, |_| self.read()).await.unwrap_or(Message::Orphaned)
    }

    /// A message that has already arrived, even if the runtime has not noticed it yet.
    pub fn pending(&self) -> Option<Message> {
        self.read().ok()
    }

    fn read(&self) -> io::Result<Message> {
        let mut byte = [0];
        let count = self.0.get_ref().read(&mut byte)?;
        Ok(if count == 0 { Message::Orphaned } else { Message::Signal(Signal::decode(byte[0])) })
    }
}
