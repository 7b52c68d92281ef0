//! GET requests in HTTP/1.0, whose answers are not chunked.

use std::io::Write;
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use super::{PATIENCE, eventually};

/// Sends a request, if something accepts it. No step may take longer than `timeout`.
pub fn ask(address: impl ToSocketAddrs, path: &str, timeout: Duration) -> Option<TcpStream> {
    let address = address.to_socket_addrs().unwrap().next().unwrap();
    let mut stream = TcpStream::connect_timeout(&address, timeout).ok()?;
    stream.set_read_timeout(Some(timeout)).ok()?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {}\r\n\r\n", address.ip()).as_bytes()).ok()?;
    Some(stream)
}

/// The status and the body, if there is an answer.
pub fn answer(stream: TcpStream) -> Option<(u16, String)> {
    let text = std::io::read_to_string(stream).ok()?;
    let (head, body) = text.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.into()))
}

/// Waits until the address listens, and returns its answer.
#[track_caller]
pub fn get(address: impl ToSocketAddrs, path: &str) -> (u16, String) {
    answer(eventually("the server listens", || ask(&address, path, PATIENCE))).expect("the server answers")
}
