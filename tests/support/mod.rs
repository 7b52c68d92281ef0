//! What the tests share: real Redis servers, a proxy that breaks links, child processes, and waiting on conditions.

#![allow(dead_code, unused_imports, reason = "each test target uses a part")]

pub mod http;
mod process;
mod proxy;
mod redis;
pub mod replica;
pub mod work;

use std::ops::Range;
use std::process::Command;
use std::time::{Duration, Instant};

pub use self::process::{Process, Signal};
pub use self::proxy::Proxy;
pub use self::redis::Redis;

/// How long a condition may take. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(45);

/// Waits until `probe` gives a value.
#[track_caller]
pub fn eventually<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    poll(what, PATIENCE, Duration::from_millis(1)..Duration::from_millis(20), probe)
}

/// The same, for `patience` at most. The pauses between tries double from the start of `pauses` to its end.
#[track_caller]
pub fn poll<T>(what: &str, patience: Duration, pauses: Range<Duration>, mut probe: impl FnMut() -> Option<T>) -> T {
    let (start, mut pause) = (Instant::now(), pauses.start);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < patience, "gave up waiting until {what}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(pauses.end);
    }
}

/// Waits until `condition` holds.
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(what, || condition().then_some(()));
}

/// The binary, with none of the caller's settings.
pub fn tenure() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tenure"));
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

/// A loopback port that no other test will be given, and on which nothing listens.
///
/// It lies below the kernel's range for outgoing connections, so a server that restarts finds it free. A lock on a
/// file, held until this process ends, keeps other test processes off it.
pub fn free_port() -> u16 {
    let folder = std::env::temp_dir().join(format!("tenure-test-ports-{}", rustix::process::getuid().as_raw()));
    std::fs::create_dir_all(&folder).unwrap();
    eventually("a port is free", || {
        let port = fastrand::u16(12000..22000);
        let claim = std::fs::File::create(folder.join(port.to_string())).unwrap();
        claim.try_lock().ok()?;
        // It must not listen, or the copy in a child that another thread is starting would keep the port busy.
        let probe = tokio::net::TcpSocket::new_v4().unwrap();
        probe.set_reuseaddr(true).unwrap();
        probe.bind(([127, 0, 0, 1], port).into()).ok()?;
        std::mem::forget(claim);
        Some(port)
    })
}
