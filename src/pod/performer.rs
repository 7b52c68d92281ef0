//! Carries out one action of a probe or a hook.

use std::process::{Command, Stdio};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::net::{self, Failure};
use super::plan::Action;
use super::probes::Check;
use crate::supervisor::Handle;

/// How much of a failed exec probe's output is logged.
const MAX_OUTPUT_BYTES: u64 = 1 << 10;

/// Acts inside the wrapped container.
pub struct Performer {
    /// Runs commands beside the work.
    pub handle: Handle,
    /// Where the kubelet would have connected. An application may listen on nothing else.
    pub pod_ip: String,
}

impl Performer {
    /// Runs a hook. A command's output goes to the container's log, and any HTTP answer is a success.
    pub async fn hook(&self, action: &Action) -> Result<(), Failure> {
        match action {
            Action::Exec(words) => self.exec(words, Stdio::inherit(), Stdio::inherit()).await,
            Action::HttpGet(get) => net::http::get(get, &self.pod_ip).await.map(drop),
            _ => self.check(action).await,
        }
    }

    async fn exec(&self, words: &[String], stdout: Stdio, stderr: Stdio) -> Result<(), Failure> {
        let (program, arguments) = words.split_first().ok_or("the command is empty")?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        let status = self.handle.run(command).await.map_err(|error| format!("cannot run {program:?}: {error}"))?;
        if status.success() { Ok(()) } else { Err(format!("{program:?} ended with {status}").into()) }
    }

    async fn exec_quietly(&self, words: &[String]) -> Result<(), Failure> {
        let (reader, writer) = std::io::pipe()?;
        let mut reader = pipe::Receiver::from_owned_fd(reader.into())?;
        let mut output = Vec::new();
        let read = async {
            (&mut reader).take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await?;
            tokio::io::copy(&mut reader, &mut tokio::io::sink()).await
        };
        // The exit decides, since a child of the command may keep the pipe open.
        let outcome = super::beside(read, self.exec(words, writer.try_clone()?.into(), writer.into())).await;
        outcome.map_err(|failure| format!("{failure}, output {:?}", String::from_utf8_lossy(&output).trim()).into())
    }
}

impl Check for Performer {
    async fn check(&self, action: &Action) -> Result<(), Failure> {
        match action {
            Action::Exec(words) => self.exec_quietly(words).await,
            Action::HttpGet(get) => match net::http::get(get, &self.pod_ip).await? {
                status if status.is_success() || status.is_redirection() => Ok(()),
                status => Err(format!("HTTP status {status}").into()),
            },
            Action::TcpSocket { host, port } => {
                net::connect(host.as_ref().unwrap_or(&self.pod_ip), *port).await.map(drop)
            }
            Action::Grpc { port, service } => net::grpc::check(&self.pod_ip, *port, service).await,
            Action::Sleep { seconds } => {
                tokio::time::sleep(Duration::from_secs(*seconds)).await;
                Ok(())
            }
        }
    }
}
