//! A TLS listener whose certificate can change.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::ServerConfig;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_HANDSHAKES: usize = 256;

/// Shakes hands with several clients at once, so that a silent one holds up nobody.
pub struct Listener {
    socket: TcpListener,
    identity: watch::Receiver<Option<Arc<ServerConfig>>>,
    handshakes: JoinSet<io::Result<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl Listener {
    /// Each connection gets the latest identity. Until there is one, connections are closed.
    pub fn new(socket: TcpListener, identity: watch::Receiver<Option<Arc<ServerConfig>>>) -> Self {
        Self { socket, identity, handshakes: JoinSet::new() }
    }
}

impl axum::serve::Listener for Listener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let room = self.handshakes.len() < MOST_HANDSHAKES;
            tokio::select! {
                (stream, peer) = axum::serve::Listener::accept(&mut self.socket), if room => {
                    let Some(acceptor) = self.identity.borrow().clone().map(TlsAcceptor::from) else { continue };
                    self.handshakes.spawn(async move {
                        stream.set_nodelay(true)?;
                        Ok((tokio::time::timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await??, peer))
                    });
                }
                Some(handshake) = self.handshakes.join_next() => match handshake.map_err(io::Error::from).flatten() {
                    Ok(connection) => return connection,
                    Err(error) => tracing::debug!("a TLS handshake failed: {error}"),
                },
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}
