//! A real Redis of a test's own. `REDIS_SERVER` names another program than `redis-server`.

use std::path::Path;
use std::process::Command;

use redis::{Connection, FromRedisValue};
use tempfile::TempDir;
use tenure::elector::DEFAULT_MAX_LEASE;
use tenure::{Client, RedisConfig};

use super::{Process, Signal, free_port, tenure, until};

pub struct Redis {
    pub port: u16,
    pub process: Process,
    arguments: Vec<String>,
    folder: TempDir,
}

impl Redis {
    /// An empty server that saves nothing by itself.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn start_with(arguments: &[&str]) -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let arguments: Vec<_> = arguments.iter().map(|&argument| argument.to_owned()).collect();
        Self { port, process: launch(port, folder.path(), &arguments), arguments, folder }
    }

    /// A server on which the namespace `default` has no quarantine to wait out.
    pub fn ready() -> Self {
        let redis = Self::start();
        redis.init("default");
        redis
    }

    /// Makes one call to the library in the namespace `default`, from a test that has no runtime.
    pub fn with_client<T>(&self, call: impl AsyncFnOnce(Client) -> T) -> T {
        let redis = RedisConfig { timeout: super::PATIENCE, ..self.url().as_str().into() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { call(Client::new(&redis, "default", DEFAULT_MAX_LEASE).unwrap()).await })
    }

    /// The server's program.
    pub fn program() -> Command {
        Command::new(std::env::var_os("REDIS_SERVER").unwrap_or("redis-server".into()))
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn connection(&self) -> Connection {
        redis::Client::open(self.url()).unwrap().get_connection().unwrap()
    }

    #[track_caller]
    pub fn query<T: FromRedisValue>(&self, words: &[&str]) -> T {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut self.connection()).unwrap()
    }

    /// How often a command has run, inside scripts too.
    pub fn calls(&self, command: &str) -> u64 {
        let statistics: String = self.query(&["INFO", "commandstats"]);
        let counted = statistics.split_once(&format!("cmdstat_{command}:calls="));
        counted.map_or(0, |(_, rest)| rest.split(',').next().unwrap().parse().unwrap())
    }

    /// Runs `tenure init`.
    #[track_caller]
    pub fn init(&self, namespace: &str) {
        let output = tenure().args(["init", "--redis", &self.url(), "--namespace", namespace]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Kills it if it runs, and starts it on the same port, with what it last saved.
    pub fn restart(&mut self) {
        self.kill();
        self.process = launch(self.port, self.folder.path(), &self.arguments);
    }

    pub fn freeze(&mut self) {
        self.process.signal(Signal::STOP);
    }

    pub fn thaw(&mut self) {
        self.process.signal(Signal::CONT);
    }
}

fn launch(port: u16, folder: &Path, arguments: &[String]) -> Process {
    let mut command = Redis::program();
    command.args(["--port", &port.to_string(), "--bind", "127.0.0.1", "--save", ""]).args(arguments);
    let mut process = Process::spawn(command.current_dir(folder));
    until("Redis accepts connections", || {
        assert!(process.is_running(), "Redis has exited");
        process.log().to_lowercase().contains("ready to accept connections")
    });
    process
}
