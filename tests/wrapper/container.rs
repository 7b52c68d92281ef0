//! A wrapped container: `tenure run` in a folder of its own, where the work, probes and hooks keep a record.

use serde_json::{Value, json};
use tempfile::TempDir;
use tenure::pod::{LIVENESS_PATH, READINESS_PATH};

use crate::support::{Process, free_port, http, tenure, until};

const WORK: &str = "trap 'echo term >>record; exit 0' TERM; echo work >>record; sleep 600 & wait";
const SOCKET: &str = "--pre-stop-socket=socket";

pub fn exec(script: &str) -> Value {
    json!({"exec": ["sh", "-c", script]})
}

pub fn probe(script: &str) -> Value {
    json!({
        "action": exec(script),
        "initialDelaySeconds": 0, "periodSeconds": 1, "timeoutSeconds": 30, "successThreshold": 1, "failureThreshold": 1,
    })
}

pub struct Container {
    pub process: Process,
    port: u16,
    folder: TempDir,
}

impl Container {
    pub fn start(url: &str, plan: Value) -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let mut command = tenure();
        command.args(["run", "--name=app", "--lease=3s", "--redis", url, SOCKET, &format!("--http=localhost:{port}")]);
        command.args(["--", "sh", "-c", WORK]).env("TENURE_POD_PLAN", plan.to_string()).current_dir(&folder);
        let container = Self { process: Process::spawn(&mut command), port, folder };
        assert!(container.passes("/healthz"));
        container
    }

    fn passes(&self, path: &str) -> bool {
        http::get(("127.0.0.1", self.port), path).0 == 200
    }

    pub fn is_live(&self) -> bool {
        self.passes(LIVENESS_PATH)
    }

    pub fn is_ready(&self) -> bool {
        self.passes(READINESS_PATH)
    }

    /// Runs the hook that injection gives the kubelet.
    pub fn pre_stop(&self) -> Result<(), String> {
        let output = tenure().args(["pre-stop", SOCKET]).current_dir(&self.folder).output().unwrap();
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    }

    pub fn write(&self, file: &str, text: &str) {
        // Renamed into place, so that no probe sees it empty.
        std::fs::write(self.folder.path().join("draft"), text).unwrap();
        std::fs::rename(self.folder.path().join("draft"), self.folder.path().join(file)).unwrap();
    }

    pub fn record(&self) -> String {
        let text = std::fs::read_to_string(self.folder.path().join("record")).unwrap_or_default();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn await_record(&self, expected: &str) {
        until(&format!("the record is {expected:?}"), || self.record() == expected);
    }
}
