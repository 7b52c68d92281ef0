//! The cluster as a whole, and the installation in it.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Condvar, LazyLock, Mutex};

use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use tokio::runtime::Runtime;

/// The release's namespace.
pub const SYSTEM: &str = "tenure-system";

/// The kubeconfig of the throwaway cluster. No other is ever used.
pub fn kubeconfig() -> PathBuf {
    std::env::var_os("E2E_KUBECONFIG")
        .expect("these tests wreck a cluster: name a throwaway one in E2E_KUBECONFIG")
        .into()
}

static API: LazyLock<(Runtime, kube::Client)> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let file = Kubeconfig::read_from(kubeconfig()).unwrap();
    let connect =
        async { Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.unwrap().try_into() };
    let client = runtime.block_on(connect).unwrap();
    (runtime, client)
});

/// One call to the API server. `kubectl` costs too much CPU to poll with.
pub fn call(method: &str, path: &str, body: Option<&Value>) -> Result<Value, kube::Error> {
    let content = if method == "PATCH" { "merge-patch+json" } else { "json" };
    let request =
        hyper::Request::builder().method(method).uri(path).header("content-type", format!("application/{content}"));
    let (runtime, client) = &*API;
    runtime.block_on(
        client.request(request.body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default()).unwrap()),
    )
}

/// Runs a program, and returns its output; on failure, with its errors.
pub fn run(program: &str, args: &[&str]) -> Result<String, String> {
    let mut command = Command::new(program);
    let output = command.args(args).env("KUBECONFIG", kubeconfig()).current_dir(env!("CARGO_MANIFEST_DIR")).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    if output.status.success() { Ok(stdout) } else { Err(stdout + &stderr) }
}

/// Runs `kubectl`.
pub fn kubectl(args: &[&str]) -> Result<String, String> {
    run("kubectl", args)
}

/// Runs `helm` in the release's namespace.
pub fn helm(args: &[&str]) -> Result<String, String> {
    run("helm", &[&["--namespace", SYSTEM], args].concat())
}

/// Runs an admin verb the way that the chart's notes say.
pub fn operator_verb(args: &[&str]) -> Result<String, String> {
    kubectl(&[&["-n", SYSTEM, "exec", "deploy/tenure-operator", "--", "/tenure"], args].concat())
}

/// The image that is installed.
pub fn tenure_image() -> String {
    let operator =
        call("GET", &format!("/apis/apps/v1/namespaces/{SYSTEM}/deployments/tenure-operator"), None).unwrap();
    operator["spec"]["template"]["spec"]["containers"][0]["image"].as_str().unwrap().into()
}

/// How many namespaces share the installation now, and whether one test has it alone.
static USERS: Mutex<(usize, bool)> = Mutex::new((0, false));
static CHANGED: Condvar = Condvar::new();

thread_local!(static ALONE: Cell<bool> = const { Cell::new(false) });

/// A turn with the installation, which ends on drop.
pub struct Turn {
    alone: bool,
}

/// Waits until no other test uses the installation, for a test that disturbs it. Call it before making namespaces.
pub fn alone() -> Turn {
    CHANGED.wait_while(USERS.lock().unwrap(), |users| *users != (0, false)).unwrap().1 = true;
    ALONE.set(true);
    Turn { alone: true }
}

/// Waits until no other test disturbs the installation.
pub(super) fn share() -> Turn {
    CHANGED.wait_while(USERS.lock().unwrap(), |users| users.1 && !ALONE.get()).unwrap().0 += 1;
    Turn { alone: false }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut users = USERS.lock().unwrap();
        if self.alone {
            users.1 = false;
            ALONE.set(false);
        } else {
            users.0 -= 1;
        }
        CHANGED.notify_all();
    }
}
