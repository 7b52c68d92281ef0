//! A caller of the console's API. It speaks HTTP/1.0, in which a stream has no chunks.

#![allow(dead_code, reason = "each test target uses a part")]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

#[derive(Clone)]
pub struct Caller {
    pub address: String,
    pub headers: Vec<String>,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    body: BufReader<TcpStream>,
}

impl Caller {
    pub fn new(address: &str) -> Self {
        Self { address: address.into(), headers: vec![format!("Host: {address}")] }
    }

    /// The holder of the link in a console's output, once that has one.
    pub fn invited(output: &str) -> Option<Self> {
        let (address, token) = output.split_once("is at http://")?.1.split_once('\n')?.0.split_once("/#token=")?;
        Some(Self::new(address).bearing(token))
    }

    pub fn with(&self, header: &str) -> Self {
        Self { headers: [&self.headers[..], &[header.into()]].concat(), ..self.clone() }
    }

    pub fn bearing(&self, token: &str) -> Self {
        self.with(&format!("Authorization: Bearer {token}"))
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), "")
    }

    pub fn act(&self, request: &Value) -> Answer {
        self.with("Content-Type: application/json").send("POST /api/action", &request.to_string())
    }

    pub fn send(&self, line: &str, body: &str) -> Answer {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let (headers, length) = (self.headers.join("\r\n"), body.len());
        stream
            .write_all(format!("{line} HTTP/1.0\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let (mut body, mut head) = (BufReader::new(stream), String::new());
        while body.read_line(&mut head).unwrap() > 2 {}
        Answer { status: head.split(' ').nth(1).unwrap().parse().unwrap(), head, body }
    }
}

/// The body's lines of JSON.
impl Iterator for Answer {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        Some((&mut self.body).lines().next()?.unwrap().parse().unwrap())
    }
}
