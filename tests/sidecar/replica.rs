//! A sidecar, and an application that asks it and believes each answer for as long as it may.

use std::net::TcpStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{PATIENCE, Process, eventually, free_port, http, tenure, until};

/// A lease that a loaded machine keeps, and that a test can wait out.
pub const LEASE: Duration = Duration::from_secs(3);

pub struct Replica {
    pub process: Process,
    pub id: String,
    port: u16,
    folder: TempDir,
}

/// An answer that allowed work.
#[derive(Clone, Copy, Debug)]
pub struct Permission {
    pub token: u64,
    pub received: Instant,
    pub until: Instant,
}

impl Permission {
    #[track_caller]
    pub fn assert_follows(self, earlier: Self) {
        assert!(self.received >= earlier.until, "two applications could work for {:?}", earlier.until - self.received);
        assert!(self.token > earlier.token);
    }
}

impl Replica {
    pub fn start(url: &str, id: &str) -> Self {
        Self::start_with(url, id, &[])
    }

    /// Uses the flags of the electors that it replaces.
    pub fn start_with(url: &str, id: &str, flags: &[&str]) -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let mut command = tenure();
        command.args(["sidecar", "--election=billing", "--election-namespace=default", "--redis", url, "--id", id]);
        command.args([format!("--ttl={LEASE:?}"), format!("--http=localhost:{port}")]).args(flags);
        let process = Process::spawn(command.arg("--pre-stop-socket").arg(socket(&folder)));
        let replica = Self { process, id: id.into(), port, folder };
        until("the sidecar answers", || replica.try_get("/healthz").is_some());
        replica
    }

    /// A leader, and then a standby that knows of it.
    pub fn pair(leader_url: &str, standby_url: &str) -> (Self, Self) {
        let leader = Self::start(leader_url, "a");
        leader.leads();
        let standby = Self::start(standby_url, "b");
        standby.names("a");
        (leader, standby)
    }

    /// Sends a request.
    pub fn open(&self, path: &str) -> Option<TcpStream> {
        http::ask(("127.0.0.1", self.port), path, PATIENCE)
    }

    pub fn try_get(&self, path: &str) -> Option<(u16, Value)> {
        read(self.open(path)?)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> (u16, Value) {
        self.try_get(path).expect("the sidecar answers")
    }

    /// Waits until `/` gives this name.
    #[track_caller]
    pub fn names(&self, name: &str) {
        until(&format!("{} names {name:?}", self.id), || {
            let (status, body) = self.get("/");
            assert_eq!(status, 200);
            body["name"] == name
        });
    }

    pub fn ask(&self) -> Option<Permission> {
        let sent = Instant::now();
        let (_, body) = self.try_get("/leader").filter(|(status, _)| *status == 200)?;
        let until = sent + Duration::from_millis(body["validForMs"].as_u64().unwrap());
        Some(Permission { token: body["token"].as_u64().unwrap(), received: Instant::now(), until })
    }

    #[track_caller]
    pub fn leads(&self) -> Permission {
        eventually(&format!("{} leads", self.id), || self.ask())
    }

    /// Asks until refused, and returns the permission that lasts longest.
    #[track_caller]
    pub fn last_permission(&self, mut last: Permission) -> Permission {
        until("the leader is refused", || self.ask().map(|next| last.until = last.until.max(next.until)).is_none());
        last
    }

    /// Does what the kubelet does when the pod starts to terminate.
    pub fn pre_stop(&self) {
        assert!(tenure().args(["pre-stop", "--pre-stop-socket"]).arg(socket(&self.folder)).status().unwrap().success());
    }
}

fn socket(folder: &TempDir) -> PathBuf {
    folder.path().join("socket")
}

/// The status, and the body if it is JSON.
pub fn read(stream: TcpStream) -> Option<(u16, Value)> {
    http::answer(stream).map(|(status, body)| (status, serde_json::from_str(&body).unwrap_or_default()))
}
