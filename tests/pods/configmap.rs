//! The ConfigMap that `tenure run` and the library publish, on the real API server. The candidates run on the node.

use std::process::Command;

use kube::config::Kubeconfig;
use tempfile::NamedTempFile;

use crate::harness::{Namespace, Value, eventually, http_get, json, kubeconfig, until};
use crate::support::{Process, Proxy, Redis, Signal, free_port, tenure};

/// A namespace, a Redis, and a way to the API server that can be stalled.
struct Scene {
    namespace: Namespace,
    redis: Redis,
    api: Proxy,
    kubeconfig: NamedTempFile,
}

impl Scene {
    /// With a `user`, the candidates have only that one's rights.
    fn new(user: Option<&str>) -> Self {
        let (namespace, redis) = (Namespace::new("configmap"), Redis::start());
        redis.init(&namespace.name);
        let mut config = Kubeconfig::read_from(kubeconfig()).unwrap();
        let cluster = config.clusters[0].cluster.as_mut().unwrap();
        let server: hyper::Uri = cluster.server.as_ref().unwrap().parse().unwrap();
        let api = Proxy::to_address(server.authority().unwrap().as_str().parse().unwrap());
        cluster.server = Some(format!("https://127.0.0.1:{}", api.port));
        cluster.tls_server_name = server.host().map(String::from);
        config.contexts[0].context.as_mut().unwrap().namespace = Some(namespace.name.clone());
        config.auth_infos[0].auth_info.as_mut().unwrap().impersonate = user.map(String::from);
        let kubeconfig = NamedTempFile::new().unwrap();
        serde_json::to_writer(&kubeconfig, &config).unwrap();
        Self { namespace, redis, api, kubeconfig }
    }

    /// A candidate, and the port of its metrics.
    fn candidate(&self, id: &str) -> (Process, u16) {
        let (mut command, port) = (tenure(), free_port());
        command.env("KUBECONFIG", self.kubeconfig.path()).args(["run", "--name=billing", "--configmap=billing-leader"]);
        command.args(["--redis", &self.redis.url(), "-n", &self.namespace.name, "--id", id]);
        (Process::spawn(command.args([&format!("--http=127.0.0.1:{port}"), "--", "sleep", "600"])), port)
    }

    #[track_caller]
    fn published(&self, name: &str, leader: &str) -> Value {
        let shown = || self.namespace.get("configmaps", name).filter(|map| map["data"]["leader"] == leader);
        eventually(&format!("the ConfigMap names {leader:?}"), shown)
    }
}

fn metric(port: u16, name: &str) -> f64 {
    let read = || {
        http_get("127.0.0.1", port, "/metrics")?
            .1
            .lines()
            .find_map(|line| line.strip_prefix(name)?.rsplit(' ').next()?.parse().ok())
    };
    eventually(name, read)
}

fn token(map: &Value) -> u64 {
    map["data"]["token"].as_str().unwrap().parse().unwrap()
}

#[test]
fn the_configmap_follows_the_leader_keeps_other_keys_and_rests_in_between() {
    let scene = Scene::new(None);
    let tomorrow = tenure::elector::clock::wall() + 86_400_000_000;
    let (mut a, port) = scene.candidate("a");
    let first = scene.published("billing-leader", "a");
    scene.namespace.patch(
        "configmaps",
        "billing-leader",
        json!({"data": {"note": "kept", "token": tomorrow.to_string()}}),
    );
    let before = scene.api.requests();
    let (mut b, _) = scene.candidate("b");
    b.await_log("standing by");
    until("the standby has read the ConfigMap", || scene.api.requests() > before);

    let renewals = || metric(port, "tenure_renewal_duration_seconds_count");
    until("two renewals pass without a call to the API server", || {
        let (calls, from) = (scene.api.requests(), renewals());
        until("the leader renews twice", || renewals() >= from + 2.0);
        scene.api.requests() == calls
    });

    a.signal(Signal::TERM);
    let second = scene.published("billing-leader", "b");
    assert!(token(&second) > tomorrow && tomorrow > token(&first));
    assert!(second["data"]["since"].as_str() > first["data"]["since"].as_str());
    b.signal(Signal::TERM);
    let last = scene.published("billing-leader", "");
    assert_eq!((token(&last), &last["data"]["note"]), (token(&second), &json!("kept")));
}

#[test]
fn a_stalled_api_server_delays_the_configmap_and_not_the_election() {
    let scene = Scene::new(None);
    scene.api.silence();
    let (_a, port) = scene.candidate("a");
    until("publishing has timed out twice", || metric(port, "tenure_publish_errors_total") >= 2.0);
    assert_eq!(metric(port, "leader_election_master_status"), 1.0);
    let leadership = metric(port, "tenure_token");
    scene.api.restore();
    assert_eq!(token(&scene.published("billing-leader", "a")) as f64, leadership);
}

#[test]
fn missing_rights_give_one_message_with_rules_that_suffice() {
    let scene = Scene::new(Some("candidate"));
    let (a, port) = scene.candidate("a");
    until("publishing has failed thrice", || metric(port, "tenure_publish_errors_total") >= 3.0);
    a.await_log("leading");
    let log = a.log();
    assert_eq!(log.matches("cannot publish").count(), 1, "{log}");

    let rules = log.split("with the rules ").nth(1).unwrap().split(" configmap=").next().unwrap();
    let (rules, rbac): (Value, _) = (serde_yaml::from_str(rules).unwrap(), "rbac.authorization.k8s.io/v1");
    scene.namespace.apply(json!({"apiVersion": rbac, "kind": "Role", "metadata": {"name": "publish"}, "rules": rules}));
    scene.namespace.kubectl(&["create", "rolebinding", "publish", "--role=publish", "--user=candidate"]).unwrap();
    scene.published("billing-leader", "a");
}

#[test]
fn the_example_controller_reconciles_publishes_and_serves_metrics() {
    let (scene, port) = (Scene::new(None), free_port());
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_tenure")).with_file_name("examples/controller");
    let mut command = Command::new(program);
    command.env("KUBECONFIG", scene.kubeconfig.path()).env("REDIS", scene.redis.url());
    let mut controller = Process::spawn(command.env("LISTEN", format!("127.0.0.1:{port}")));
    let metadata = json!({"name": "counted", "labels": {"example.com/count": "true"}});
    scene
        .namespace
        .apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "", "b": ""}}));
    until("it has counted", || {
        scene.namespace.get("configmaps", "counted").unwrap()["metadata"]["annotations"]["example.com/keys"] == "2"
    });
    scene.published("key-counter-leader", &tenure::elector::host_name());
    assert_eq!(metric(port, "leader_election_master_status"), 1.0);
    controller.signal(Signal::TERM);
    assert!(controller.wait().success());
    scene.published("key-counter-leader", "");
}
