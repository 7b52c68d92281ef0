//! Reading and steering behind Sentinel and on a Cluster.

use serde_json::Value;

use crate::fleet::{each, succeeded};
use crate::servers::{Cluster, Sentinels, Setup};
use crate::support::replica::{self, NAME, Replica};
use crate::support::work::Journal;
use crate::support::{Process, tenure, until};

fn verb(url: &str, words: &[&str]) -> String {
    succeeded(tenure().args(words).args(["--redis", url, "--timeout", "10s"]).output().unwrap())
}

/// Starts `status --watch`, and returns a way to wait until its latest report passes a test.
fn watch(url: &str) -> impl Fn(&str, &dyn Fn(&Value) -> bool) {
    let watch = Process::spawn(tenure().args(["status", "-A", "--watch", "-o", "json", "--redis", url]));
    move |what, holds| {
        let latest = || watch.log().lines().last()?.parse::<Value>().ok();
        until(what, || latest().is_some_and(|report| report["stale"].is_null() && holds(&report)));
    }
}

#[test]
fn namespaces_are_found_on_every_primary_of_a_cluster() {
    let (cluster, journal) = (Cluster::start(Setup::default()), Journal::new());
    let (url, namespaces) = (cluster.url(), ["a", "b", "c", "d", "default"]);
    for namespace in namespaces {
        verb(&url, &["init", "-n", namespace]);
        verb(&url, &["pause", "-n", namespace, "--name", NAME]);
    }
    assert!(cluster.members[..3].iter().all(|primary| primary.query::<usize>(&["DBSIZE"]) > 0));
    let shows = watch(&url);
    shows("all are listed", &|report| each(&report["elections"], "namespace") == namespaces);

    let flags = [&crate::fleet::LONG[..], &["--namespace", "b"]].concat();
    let _b = Replica::start(replica::command(std::slice::from_ref(&url), "x", &flags).args(journal.work(&[])));
    verb(&url, &["resume", "-n", "b", "--name", NAME]);
    shows("x leads", &|report| report["elections"][1]["leader"] == "x");
}

#[test]
fn a_watch_follows_a_failover_although_the_old_primary_still_answers() {
    let sentinels = Sentinels::start(Setup::default());
    let url = sentinels.url();
    verb(&url, &["pause", "-n", "default", "--name", "before"]);
    let shows = watch(&url);
    shows("the first pause is shown", &|report| each(&report["elections"], "name") == ["before"]);
    sentinels.fail_over();
    sentinels.primary();
    verb(&url, &["pause", "-n", "default", "--name", "after"]);
    shows("the second is shown", &|report| each(&report["elections"], "name").contains(&"after"));
}
