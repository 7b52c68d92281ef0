//! The operator's memory, CPU, API writes at rest, publishing delay and admission time, at 100 and 1,000 Elections.
//!
//! It needs an empty, throwaway control plane, named by `E2E_KUBECONFIG`, and leaves it full. The pods are never
//! scheduled; their candidates are electors in this process, on a quorum of three local Redis servers.

#[path = "../tests/support/mod.rs"]
mod support;
#[path = "peers/usage.rs"]
#[allow(dead_code, reason = "it serves another benchmark too")]
mod usage;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use hyper::Request;
use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use k8s_openapi::api::apps::v1::ReplicaSet;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::ListParams;
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use support::{Process, Redis, free_port};
use tenure::operator::election::{self, Election};
use tenure::operator::mirror::named;
use tenure::operator::names::{ELECT, ELECTION, INJECTED, ROLE};
use tenure::{Client, Elector, Leadership, RedisConfig};
use usage::Meter;

const SYSTEM: &str = "tenure-system";
const PER_NAMESPACE: usize = 50;
const HANDOVERS: usize = 100;
const WORKLOADS: usize = 100;
const REPLICAS: usize = 3;
const REST: Duration = Duration::from_secs(30);

/// An election's two candidates.
struct Seat {
    leader: Elector,
    standby: Elector,
    leadership: Option<Leadership>,
}

struct Bench {
    kube: kube::Client,
    redis: RedisConfig,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let kubeconfig = std::env::var("E2E_KUBECONFIG").expect("name an empty, throwaway cluster in E2E_KUBECONFIG");
    let options = KubeConfigOptions::default();
    let config = Config::from_custom_kubeconfig(Kubeconfig::read_from(&kubeconfig).unwrap(), &options);
    let servers = [(); 3].map(|()| Redis::start());
    let redis = RedisConfig { urls: servers.iter().map(Redis::url).collect(), ..RedisConfig::default() };
    let bench = Bench { kube: config.await.unwrap().try_into().unwrap(), redis };
    bench.install().await;

    let port = free_port();
    let mut command = support::tenure();
    command.args(["operator", "--image=tenure", "--http=127.0.0.1:0", "--namespace", SYSTEM]);
    command.arg(format!("--webhook=127.0.0.1:{port}")).env("TENURE_REDIS", bench.redis.urls.join(" "));
    let operator = Process::spawn(command.env("KUBECONFIG", &kubeconfig));

    let mut seats = Vec::new();
    for count in [100, 1000] {
        seats.extend(bench.populate(seats.len() / PER_NAMESPACE..count / PER_NAMESPACE).await);
        bench.settle(count).await;
        let before = bench.writes().await;
        let meters = [operator.pid(), servers[0].process.pid()].map(|pid| Meter::start(&[pid as i32]));
        tokio::time::sleep(REST).await;
        let [ours, theirs] = meters.map(|meter| meter.percent());
        println!("{count} Elections\n  API writes in {REST:?} at rest: {}", bench.writes().await - before);
        println!("  CPU at rest: {ours:.2}% of a core; one Redis node, which the candidates use too, {theirs:.2}%");
        let (mut configmap, mut label) = (Vec::new(), Vec::new());
        for seat in seats.iter_mut().step_by(count / HANDOVERS) {
            let delays = bench.hand_over(seat).await;
            configmap.push(delays.0);
            label.push(delays.1);
        }
        report("handover to ConfigMap", configmap);
        report("handover to label", label);
        report("admission", bench.admit(port, count).await);
        let status = format!("/proc/{}/status", operator.pid());
        let mebibytes = |key| usage::field(&status, key).unwrap().parse::<f64>().unwrap() / 1024.0;
        println!("  resident memory: {:.1} MiB, at its peak {:.1} MiB", mebibytes("VmRSS:"), mebibytes("VmHWM:"));
    }
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort();
    let (median, tail) = (times[times.len() / 2], times[(times.len() * 99).div_ceil(100) - 1]);
    println!("  {what}: median {median:.1?}, 99th percentile {tail:.1?}, of {}", times.len());
}

fn template(app: &str) -> Value {
    let container =
        json!({"name": "app", "image": "app", "command": ["/app"], "readinessProbe": {"httpGet": {"port": 80}}});
    json!({"metadata": {"labels": {"app": app, ELECT: "true"}}, "spec": {"containers": [container]}})
}

impl Bench {
    async fn post(&self, path: &str, object: Value) -> Value {
        let request = Request::post(path).header("content-type", "application/json");
        self.kube.request(request.body(object.to_string().into_bytes()).unwrap()).await.unwrap()
    }

    async fn namespace(&self, name: &str) {
        self.post("/api/v1/namespaces", json!({"metadata": {"name": name}})).await;
        self.post(&format!("/api/v1/namespaces/{name}/serviceaccounts"), json!({"metadata": {"name": "app"}})).await;
    }

    /// The webhook has no rules: only this benchmark calls it.
    async fn install(&self) {
        self.namespace(SYSTEM).await;
        let crd = serde_yaml::from_str(&election::definition()).unwrap();
        self.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd).await;
        let webhook = json!({
            "name": "inject.tenure.dev",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"name": "tenure-operator", "namespace": SYSTEM}},
        });
        let configuration = json!({"metadata": {"name": "tenure"}, "webhooks": [webhook]});
        self.post("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", configuration).await;
    }

    async fn populate(&self, namespaces: Range<usize>) -> Vec<Seat> {
        let mut seats = Vec::new();
        for namespace in namespaces.map(|number| format!("team-{number}")) {
            self.namespace(&namespace).await;
            tenure::store::initialise(&tenure::store::Node::all(&self.redis, &namespace).unwrap()).await.unwrap();
            let client = Client::new(&self.redis, &namespace, Duration::from_secs(10)).unwrap();
            let new = stream::iter(0..PER_NAMESPACE).map(|number| self.seat(&client, format!("app-{number}")));
            seats.extend(new.buffered(4).collect::<Vec<_>>().await);
        }
        seats
    }

    async fn seat(&self, client: &Client, name: String) -> Seat {
        let candidate = async |suffix| {
            let (id, mut pod) = (format!("{name}-{suffix}"), template(&name));
            pod["metadata"] = json!({"name": id, "labels": {INJECTED: "run"}, "annotations": {ELECTION: name, "tenure.dev/name": name}});
            pod["spec"]["serviceAccountName"] = json!("app");
            pod["spec"]["schedulingGates"] = json!([{"name": "never"}]);
            self.post(&format!("/api/v1/namespaces/{}/pods", client.namespace()), pod).await;
            client.elector(&name).id(id).lease(client.max_lease()).build().unwrap()
        };
        let (leader, standby) = (candidate("a").await, candidate("b").await);
        Seat { leadership: Some(leader.campaign().await.unwrap()), leader, standby }
    }

    /// Waits until every Election names a leader, and the writes have ended.
    async fn settle(&self, count: usize) {
        let (started, mut writes) = (Instant::now(), 0);
        loop {
            tokio::time::sleep(Duration::from_secs(3)).await;
            let elections = Api::<Election>::all(self.kube.clone()).list(&ListParams::default()).await.unwrap();
            let led = elections.iter().filter_map(|election| election.status.as_ref()?.leader.as_ref()).count();
            if std::mem::replace(&mut writes, self.writes().await) == writes && led == count {
                return;
            }
            assert!(started.elapsed() < Duration::from_mins(5), "no rest, with {led} of {count} Elections led");
        }
    }

    /// The API server's own count of writes to anything that the operator may write.
    async fn writes(&self) -> u64 {
        let metrics = self.kube.request_text(Request::get("/metrics").body(Vec::new()).unwrap()).await.unwrap();
        let has = |line: &str, label, values: &[&str]| {
            values.iter().any(|value| line.contains(&format!(",{label}=\"{value}\"")))
        };
        let resources = ["elections", "pods", "configmaps", "secrets", "events", "mutatingwebhookconfigurations"];
        let lines = metrics.lines().filter(|line| line.starts_with("apiserver_request_total{"));
        let writes = lines.filter(|line| {
            has(line, "verb", &["POST", "PUT", "PATCH", "APPLY", "DELETE"]) && has(line, "resource", &resources)
        });
        writes.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }

    /// From the release until a watch shows the successor in the ConfigMap, and in the label.
    async fn hand_over(&self, seat: &mut Seat) -> (Duration, Duration) {
        let (namespace, id) = (seat.standby.namespace(), seat.standby.id());
        let names = |map: &ConfigMap| map.data.as_ref().is_some_and(|data| data["leader"] == id);
        let configmap = self.watch(namespace, tenure::kube::default_name(seat.standby.name()), names);
        let label = self.watch(namespace, id.into(), |pod: &Pod| pod.labels().contains_key(ROLE));
        let release = async {
            // Time for the watches to open, for the standby to get in line, and for the last handover's status and Event.
            tokio::time::sleep(Duration::from_millis(200)).await;
            let start = Instant::now();
            seat.leadership.take().unwrap().release().await.unwrap();
            start
        };
        let (won, start, configmap, label) = tokio::join!(seat.standby.campaign(), release, configmap, label);
        seat.leadership = Some(won.unwrap());
        std::mem::swap(&mut seat.leader, &mut seat.standby);
        (configmap - start, label - start)
    }

    /// Watches one object until the moment when it is as wanted.
    fn watch<K>(&self, namespace: &str, name: String, wanted: impl Fn(&K) -> bool) -> impl Future<Output = Instant>
    where
        K: Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>,
        K: Clone + std::fmt::Debug + serde::de::DeserializeOwned + Send + 'static,
    {
        let api = Api::<K>::namespaced(self.kube.clone(), namespace);
        let mut versions = watcher(api, named(&name)).applied_objects().boxed_local();
        async move {
            while !wanted(&versions.try_next().await.unwrap().unwrap()) {}
            Instant::now()
        }
    }

    /// Reviews of the pods of new Deployments, on one TLS connection as the API server's are.
    async fn admit(&self, port: u16, round: usize) -> Vec<Duration> {
        let namespace = format!("admission-{round}");
        self.namespace(&namespace).await;
        for name in (0..WORKLOADS).map(|number| format!("app-{number}")) {
            let spec = json!({"replicas": 0, "selector": {"matchLabels": {"app": name}}, "template": template(&name)});
            let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments");
            self.post(&path, json!({"metadata": {"name": name}, "spec": spec})).await;
        }
        let api = Api::<ReplicaSet>::namespaced(self.kube.clone(), &namespace);
        let mut sets = Vec::new();
        while sets.len() < WORKLOADS {
            tokio::time::sleep(Duration::from_secs(3)).await;
            sets = api.list(&ListParams::default()).await.unwrap().items;
        }
        let mut webhook = self.connect(port).await;
        let mut times = Vec::new();
        for set in sets.iter().flat_map(|set| [set; REPLICAS]) {
            let mut pod = template("app");
            (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
            pod["metadata"]["ownerReferences"] = json!([set.controller_owner_ref(&())]);
            let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
                "uid": "1", "namespace": namespace, "operation": "CREATE", "userInfo": {}, "object": pod,
                "kind": {"group": "", "version": "v1", "kind": "Pod"},
                "resource": {"group": "", "version": "v1", "resource": "pods"},
            }});
            let request = Request::post("/inject").header("content-type", "application/json").body(review.to_string());
            let start = Instant::now();
            webhook.ready().await.unwrap();
            let body = webhook.send_request(request.unwrap()).await.unwrap().into_body();
            let answer = axum::body::to_bytes(axum::body::Body::new(body), usize::MAX).await.unwrap();
            times.push(start.elapsed());
            let answer: Value = serde_json::from_slice(&answer).unwrap();
            assert_eq!(answer["response"]["patchType"], "JSONPatch", "{answer}");
        }
        times
    }

    async fn connect(&self, port: u16) -> hyper::client::conn::http1::SendRequest<String> {
        let configuration = Api::<MutatingWebhookConfiguration>::all(self.kube.clone()).get("tenure").await.unwrap();
        let bundle = configuration.webhooks.unwrap().remove(0).client_config.ca_bundle.unwrap();
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&bundle.0).flatten());
        #[allow(deprecated, reason = "ring is the only provider in the build")]
        let config = rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let socket = tokio::net::TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let host = format!("tenure-operator.{SYSTEM}.svc").try_into().unwrap();
        let stream = tokio_rustls::TlsConnector::from(Arc::new(config)).connect(host, socket).await.unwrap();
        let (sender, connection) =
            hyper::client::conn::http1::handshake(hyper_util::rt::TokioIo::new(stream)).await.unwrap();
        // It ends when the sender is dropped.
        tokio::spawn(connection);
        sender
    }
}
