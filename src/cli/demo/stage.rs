//! The demo's processes: a private Redis, and candidates that are real `tenure run`s.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::journal::{self, Span};
use crate::RedisConfig;
use crate::cli::{Outcome, config};

/// The namespace of the demo's election.
pub const NAMESPACE: &str = "demo";
/// Its name.
pub const NAME: &str = "billing";
/// The lease, which is also the longest lease.
pub const LEASE: Duration = Duration::from_secs(2);

/// How long anything may take before the demo gives up.
const PATIENCE: Duration = Duration::from_secs(30);

/// Everything that the demo has started, in a temporary directory.
pub struct Stage {
    port: u16,
    password: String,
    redis: Option<Child>,
    candidates: BTreeMap<String, Child>,
    home: TempDir,
}

impl Stage {
    /// An empty stage.
    pub fn new() -> Outcome<Self> {
        let stage = Self {
            port: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port(),
            password: crate::Secret::random()?.expose().into(),
            redis: None,
            candidates: BTreeMap::new(),
            home: tempfile::Builder::new()
                .prefix("tenure-demo-")
                .permissions(PermissionsExt::from_mode(0o700))
                .tempdir()?,
        };
        let Self { port, password, .. } = &stage;
        fs::write(
            stage.path("redis.conf"),
            format!("bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave \"\"\n"),
        )?;
        fs::create_dir(stage.path("journal"))?;
        Ok(stage)
    }

    /// The address of the private Redis.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// How to reach it.
    pub fn redis(&self) -> RedisConfig {
        RedisConfig { password: Some(self.password.as_str().into()), ..self.url().as_str().into() }
    }

    /// Starts Redis with no data, after killing the one that runs. Returns once it answers.
    pub async fn restart_redis(&mut self) -> Outcome<()> {
        if let Some(mut redis) = self.redis.take() {
            redis.kill().await?;
        }
        let program = std::env::var_os("REDIS_SERVER").unwrap_or_else(|| "redis-server".into());
        let redis = self.spawn(Command::new(&program).arg("redis.conf")).map_err(|cause| {
            format!("cannot start {program:?}: {cause}; install Redis, or set REDIS_SERVER to its path or Valkey's")
        })?;
        self.redis = Some(redis);
        let redis = self.redis();
        self.wait_for("Redis answered", async || Ok(redis.connect("127.0.0.1", self.port).await.ok().map(drop))).await
    }

    /// Skips the first wait, which is safe on a Redis that nobody has used.
    pub async fn init(&self) -> Outcome<()> {
        let done = self.spawn(&mut self.tenure("init")?)?.wait().await?.success();
        if done { Ok(()) } else { Err(self.failure("`tenure init` failed").into()) }
    }

    /// Starts a candidate.
    pub fn start(&mut self, id: &str) -> Outcome<()> {
        let mut run = self.tenure("run")?;
        run.args(["--name", NAME, "--id", id, "--no-configmap", "--lease", &lease(), "--"]);
        run.arg(std::env::current_exe()?).args(["demo", "work"]).arg(self.path("journal"));
        self.candidates.insert(id.into(), self.spawn(&mut run)?);
        Ok(())
    }

    /// Signals a candidate, and waits until it has gone.
    pub async fn end(&mut self, id: &str, signal: Signal) -> Outcome<()> {
        if let Some(candidate) = self.candidates.get_mut(id) {
            send(candidate, signal);
            candidate.wait().await?;
        }
        Ok(())
    }

    /// Every leadership's work so far.
    pub fn spans(&self) -> Outcome<Vec<Span>> {
        journal::read(&self.path("journal"))
    }

    /// Waits until `look` finds something.
    pub async fn wait_for<T>(&self, what: &str, look: impl AsyncFn() -> Outcome<Option<T>>) -> Outcome<T> {
        let search = async {
            loop {
                if let Some(found) = look().await? {
                    return Ok(found);
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        let late = |_| self.failure(&format!("{PATIENCE:?} passed before {what}"));
        tokio::time::timeout(PATIENCE, search).await.map_err(late)?
    }

    /// Stops every process, and removes the directory.
    pub async fn clear(mut self) {
        self.candidates.values().for_each(|candidate| send(candidate, Signal::TERM));
        for candidate in self.candidates.values_mut() {
            let _ = tokio::time::timeout(PATIENCE, candidate.wait()).await;
        }
        if let Some(redis) = &mut self.redis {
            let _ = redis.kill().await;
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// A verb that is aimed at the private Redis, whatever the user's own settings say.
    fn tenure(&self, verb: &str) -> Outcome<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        for variable in config::variables() {
            command.env_remove(variable);
        }
        command.env("TENURE_PASSWORD", &self.password);
        command.args([verb, "--redis", &self.url(), "--namespace", NAMESPACE, "--max-lease", &lease()]);
        Ok(command)
    }

    fn spawn(&self, command: &mut Command) -> std::io::Result<Child> {
        let log = File::options().create(true).append(true).open(self.path("log"))?;
        command
            .current_dir(&self.home)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .kill_on_drop(true)
            .spawn()
    }

    fn failure(&self, what: &str) -> String {
        format!("{what}; the demo's processes logged:\n{}", fs::read_to_string(self.path("log")).unwrap_or_default())
    }
}

fn lease() -> String {
    humantime::format_duration(LEASE).to_string()
}

fn send(child: &Child, signal: Signal) {
    if let Some(pid) = child.id().and_then(|pid| Pid::from_raw(pid as i32)) {
        let _ = kill_process(pid, signal);
    }
}
