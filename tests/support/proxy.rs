//! A TCP proxy whose link can be made slow, silent, deaf or broken.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};

#[derive(Clone, Copy, Default)]
struct Weather {
    upstream: u16,
    hold_requests: bool,
    hold_replies: bool,
    delay: Duration,
    /// Connections that were made before the latest cut are closed.
    cuts: u64,
}

/// Bytes that are held up arrive when the link is restored, as TCP would have it, unless their connection is cut.
pub struct Proxy {
    pub port: u16,
    weather: watch::Sender<Weather>,
    requests: Arc<AtomicUsize>,
}

impl Proxy {
    pub fn to(upstream: u16) -> Self {
        Self::to_address((Ipv4Addr::LOCALHOST, upstream).into())
    }

    pub fn to_address(address: SocketAddr) -> Self {
        let listener = std::net::TcpListener::bind(("127.0.0.1", 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let (weather, mut watched) = watch::channel(Weather { upstream: address.port(), ..Weather::default() });
        let requests = Arc::<AtomicUsize>::default();
        let serving = accept(listener, address.ip(), watched.clone(), requests.clone());
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.spawn(serving);
            _ = runtime.block_on(watched.wait_for(|_| false));
        });
        Self { port, weather, requests }
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Nothing passes either way, and nothing is closed.
    pub fn silence(&self) {
        self.weather.send_modify(|weather| (weather.hold_requests, weather.hold_replies) = (true, true));
    }

    /// Requests arrive, and their replies do not.
    pub fn drop_replies(&self) {
        self.weather.send_modify(|weather| weather.hold_replies = true);
    }

    pub fn restore(&self) {
        self.weather.send_modify(|weather| (weather.hold_requests, weather.hold_replies) = (false, false));
    }

    /// Closes the open connections. New ones can be made.
    pub fn cut(&self) {
        self.weather.send_modify(|weather| weather.cuts += 1);
    }

    /// Delays each direction.
    pub fn delay(&self, delay: Duration) {
        self.weather.send_modify(|weather| weather.delay = delay);
    }

    /// Sends new connections to another server.
    pub fn redirect(&self, upstream: u16) {
        self.weather.send_modify(|weather| weather.upstream = upstream);
    }

    /// How many times clients have sent something.
    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }
}

async fn accept(
    listener: std::net::TcpListener,
    host: IpAddr,
    weather: watch::Receiver<Weather>,
    requests: Arc<AtomicUsize>,
) {
    let listener = TcpListener::from_std(listener).unwrap();
    while let Ok((client, _)) = listener.accept().await {
        let (mut weather, requests) = (weather.clone(), requests.clone());
        tokio::spawn(async move {
            let Weather { upstream, cuts, .. } = *weather.borrow();
            let Ok(server) = TcpStream::connect((host, upstream)).await else { return };
            _ = (client.set_nodelay(true), server.set_nodelay(true));
            let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
            let up = carry(from_client, to_server, weather.clone(), |weather| weather.hold_requests, requests);
            let down = carry(from_server, to_client, weather.clone(), |weather| weather.hold_replies, Arc::default());
            tokio::select! {
                biased;
                _ = weather.wait_for(|weather| weather.cuts != cuts) => {}
                _ = async { tokio::join!(up, down) } => {}
            }
        });
    }
}

async fn carry(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    mut weather: watch::Receiver<Weather>,
    held: fn(&Weather) -> bool,
    count: Arc<AtomicUsize>,
) {
    let (sender, mut chunks) = mpsc::unbounded_channel();
    let read = async move {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = from.read(&mut buffer).await {
            count.fetch_add(1, Ordering::SeqCst);
            _ = sender.send((Instant::now(), buffer[..size].to_vec()));
        }
    };
    let write = async move {
        loop {
            let chunk = chunks.recv().await;
            let Ok(delay) = weather.wait_for(|weather| !held(weather)).await.map(|weather| weather.delay) else {
                return;
            };
            let Some((arrived, bytes)) = chunk else { return };
            if !delay.is_zero() {
                // tokio's own timer would add up to two milliseconds.
                _ = tokio::task::spawn_blocking(move || std::thread::sleep(delay.saturating_sub(arrived.elapsed())))
                    .await;
            }
            if to.write_all(&bytes).await.is_err() {
                return;
            }
        }
    };
    tokio::join!(read, write);
}
