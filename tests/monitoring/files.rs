//! The alerts, and how the files agree with the manual and with what tenure exports.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;
use tenure::operator::names;

use crate::read;
use crate::support::Redis;
use crate::support::replica::{self, Replica};

/// Each alert's name and expression.
pub fn alerts() -> Vec<(String, String)> {
    let file: Value = serde_yaml::from_str(&read("charts/tenure/files/alerts.yaml")).unwrap();
    let rules = file["groups"].as_array().unwrap().iter().flat_map(|group| group["rules"].as_array().unwrap());
    rules.map(|rule| (rule["alert"].as_str().unwrap().into(), rule["expr"].as_str().unwrap().into())).collect()
}

fn metrics_in(text: &str) -> BTreeSet<&str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let names = words.filter(|word| word.starts_with("tenure_") || word.starts_with("leader_election_"));
    names.map(|name| name.trim_end_matches("_bucket").trim_end_matches("_count").trim_end_matches("_sum")).collect()
}

#[test]
fn alerts_fire_and_stay_silent_under_promtool() {
    let mut promtool = Command::new("promtool");
    promtool.args(["test", "rules", "tests/monitoring/alerts-firing.yaml", "tests/monitoring/alerts-silent.yaml"]);
    let output = promtool.output().expect("promtool is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn every_alert_has_a_runbook_entry_and_a_test() {
    let (runbook, tests) = (read("docs/runbook.md"), read("tests/monitoring/alerts-firing.yaml"));
    let entries: Vec<_> = runbook.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    assert_eq!(entries, alerts().iter().map(|(name, _)| name).collect::<Vec<_>>());
    for name in entries {
        assert!(tests.contains(&format!("runbook_url: docs/runbook.md#{}\n", name.to_lowercase())), "{name}");
    }
}

#[test]
fn the_manual_lists_every_metric_and_queries_use_no_other() {
    let (redis, address) = (Redis::start(), replica::free_address());
    let candidate = Replica::start(replica::command(&[redis.url()], "a", &["--http", &address]).args(["sleep", "600"]));
    // The operator exports its gauges only in a cluster.
    let exported = candidate.get("/metrics").1 + &read("src/operator/controller/gauges.rs");
    let exported = metrics_in(&exported);
    assert_eq!(metrics_in(&read("docs/monitoring.md")), exported);
    for file in ["charts/tenure/files/alerts.yaml", "charts/tenure/files/dashboard.json", "docs/runbook.md"] {
        assert_eq!(Vec::from_iter(metrics_in(&read(file)).difference(&exported)), [&""; 0], "{file}");
    }
}

#[test]
fn the_monitor_selects_the_label_and_port_that_the_webhook_adds() {
    let file = read("charts/tenure/files/podmonitors.yaml");
    let monitor: Value = serde_yaml::from_str(file.rsplit("\n---").next().unwrap()).unwrap();
    assert_eq!(monitor["spec"]["selector"]["matchExpressions"][0]["key"], names::INJECTED);
    assert_eq!(monitor["spec"]["podMetricsEndpoints"][0]["port"], names::STATUS_PORT);
}
