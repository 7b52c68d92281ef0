//! The dashboard and the alerts, on a real Prometheus that scrapes real candidates.

mod files;
mod grafana;
mod prometheus;
#[path = "../support/mod.rs"]
mod support;

use axum::Router;
use axum::routing::get;
use tenure::protocol::{Handover, Hold};
use tenure::{Client, RedisConfig};
use tokio::runtime::Runtime;

use self::grafana::Grafana;
use self::prometheus::Prometheus;
use self::support::replica::{self, LEASE, NAME, NAMESPACE, Replica};
use self::support::work::Journal;
use self::support::{Redis, Signal, until};

/// The codes of the leader timeline.
const LEADING: f64 = 1.0;
const STANDBY: f64 = 2.0;
const PAUSED: f64 = 3.0;
const UNREACHABLE: f64 = 5.0;

const BILLING: &str = "default/billing";
/// Long enough that a busy machine ends no leadership.
const STEADY: [&str; 4] = ["--lease", "4s", "--max-lease", "4s"];

/// A file of the project.
fn read(path: &str) -> String {
    std::fs::read_to_string(path).expect(path)
}

/// Waits until the conditions of exactly these alerts hold. How long each must hold is left to promtool's tests.
#[track_caller]
fn pending(prometheus: &Prometheus, expected: &[&str]) {
    let mut alerts = files::alerts();
    // So early in a leadership, one renewal that a busy machine delays would meet this condition.
    alerts.retain(|(name, _)| name != "TenureRenewalsFailing");
    until(&format!("only {expected:?} are pending"), || {
        alerts.iter().filter(|(_, expr)| !prometheus.instant(expr).is_empty()).map(|(name, _)| name).eq(expected)
    });
}

#[track_caller]
fn handovers(grafana: &Grafana, counts: &[(&str, f64)]) {
    let none = ["expired", "paused", "released", "transferred", "work_exited", "work_failed"].map(|why| (why, 0.0));
    grafana.shows("Handovers by reason", &[&none, counts].concat());
}

#[test]
fn every_panel_follows_a_failover_and_the_loss_of_redis() {
    let (mut nodes, journal) = ([(); 3].map(|()| Redis::ready()), Journal::new());
    let urls = nodes.each_ref().map(Redis::url);
    let targets = ["a", "b", "c"].map(|id| (id, replica::free_address()));
    let prometheus = Prometheus::scraping(&targets.each_ref().map(|(id, address)| (*id, address.as_str())));
    let start = |index: usize| {
        let flags = [&STEADY[..], &["--http", &targets[index].1]].concat();
        Replica::start(replica::command(&urls, targets[index].0, &flags).args(journal.work(&[])))
    };
    let a = start(0);
    journal.span(0);
    let _standbys = [start(1).standing_by(), start(2).standing_by()];
    let grafana = Grafana::open(&prometheus);
    let row = |id: &str| format!("{BILLING} {id}");
    let stat = |title, value| grafana.shows(title, &[(title, value)]);
    let health = |codes: [f64; 3]| {
        let addresses = urls.each_ref().map(|url| url.trim_start_matches("redis://"));
        grafana.shows("Redis health", &Vec::from_iter(addresses.into_iter().zip(codes)));
    };

    grafana.shows("Leader timeline", &[(&row("a"), LEADING), (&row("b"), STANDBY), (&row("c"), STANDBY)]);
    grafana.shows("Leaders per election", &[(BILLING, 1.0)]);
    grafana.shows("Standbys per election", &[(BILLING, 2.0)]);
    grafana.shows_between("Renewal latency", &[&row("p50"), &row("p99")], 0.0, 2.5);
    grafana.shows_between("Lease headroom", &[BILLING], 0.75, 1.0);
    grafana.shows("Failed renewals", &[(BILLING, 0.0)]);
    for (title, value) in [("Elections", 1.0), ("Without a leader", 0.0), ("Paused", 0.0), ("Redis nodes down", 0.0)] {
        stat(title, value);
    }
    health([2.0; 3]);
    handovers(&grafana, &[]);
    pending(&prometheus, &[]);

    a.signal_both(Signal::KILL);
    let (next, other) = if journal.span(1).id == "b" { ("b", "c") } else { ("c", "b") };
    grafana.shows("Leader timeline", &[(&row(next), LEADING), (&row(other), STANDBY)]);
    grafana.shows("Leaders per election", &[(BILLING, 1.0)]);
    grafana.shows("Standbys per election", &[(BILLING, 1.0)]);
    handovers(&grafana, &[("expired", 1.0)]);
    let course = grafana.course("Leader timeline");
    assert!(course[&row("a")].ends_with(&[LEADING]) && course[&row(next)].ends_with(&[STANDBY, LEADING]), "{course:?}");
    assert!(!course[&row(other)].contains(&LEADING), "{course:?}");
    assert!(grafana.course("Leaders per election")[BILLING].ends_with(&[1.0, 0.0, 1.0]));
    pending(&prometheus, &[]);

    nodes[0].kill();
    health([0.0, 2.0, 2.0]);
    stat("Redis nodes down", 1.0);
    pending(&prometheus, &["TenureQuorumDegraded"]);

    nodes[1].kill();
    grafana.shows("Leader timeline", &[(&row("b"), UNREACHABLE), (&row("c"), UNREACHABLE)]);
    grafana.shows("Leaders per election", &[(BILLING, 0.0)]);
    grafana.shows("Lease headroom", &[]);
    grafana.shows_between("Failed renewals", &[BILLING], 0.0, 2.0);
    stat("Without a leader", 1.0);
    pending(&prometheus, &["TenureNoLeader", "TenureRedisUnreachable"]);

    assert_eq!(journal.assert_exclusive().len(), 2);
    assert_eq!(grafana.unchecked(), [""; 0]);
}

#[test]
fn handovers_count_after_their_leaders_have_gone_and_a_pause_alerts_nobody() {
    let (redis, journal, address) = (Redis::ready(), Journal::new(), replica::free_address());
    let prometheus = Prometheus::scraping(&[("a", &address)]);
    let start = |flags: &[&str], work: &[&str]| {
        Replica::start(replica::command(&[redis.url()], "a", &[&STEADY, flags].concat()).args(journal.work(work)))
    };
    assert_eq!(start(&[], &["for=1"]).status(), 0);
    assert_eq!(start(&[], &["for=1", "status=3"]).status(), 3);
    let mut leaving = start(&[], &[]);
    journal.span(2);
    leaving.stop();

    let _scraped = start(&["--http", &address], &[]);
    let runtime = Runtime::new().unwrap();
    let _inside = runtime.enter();
    let client = Client::new(&RedisConfig::from(&*redis.url()), NAMESPACE, LEASE * 2).unwrap();
    let step_down = Handover { token: journal.span(3).token, to: None, firm: true };
    runtime.block_on(client.hand_over(NAME, step_down, "test")).unwrap();
    journal.span(4);
    let grafana = Grafana::open(&prometheus);
    pending(&prometheus, &["TenureNoStandby"]);
    runtime.block_on(client.hold(NAME, Hold::Manual, true, "test")).unwrap();

    grafana.shows("Leader timeline", &[("default/billing a", PAUSED)]);
    grafana.shows("Paused", &[("Paused", 1.0)]);
    grafana.shows("Without a leader", &[("Without a leader", 0.0)]);
    handovers(&grafana, &["work_exited", "work_failed", "released", "transferred", "paused"].map(|why| (why, 1.0)));
    pending(&prometheus, &[]);
}

#[test]
fn variables_choose_elections_by_their_exact_names() {
    const ODD: &str = r"b.*|(x) \d 'é' <i>{1}$";
    let (redis, journal) = (Redis::ready(), Journal::new());
    redis.init("shop");
    let elections = [("default", "billing"), ("default", ODD), ("shop", "billing")];
    let addresses = elections.map(|_| replica::free_address());
    let start = |((namespace, name), address): ((&str, &str), &String)| {
        let flags = [&STEADY[..], &["--namespace", namespace, "--name", name, "--http", address]].concat();
        Replica::start(replica::command(&[redis.url()], "a", &flags).args(journal.work(&[])))
    };
    let _candidates: Vec<_> = elections.into_iter().zip(&addresses).map(start).collect();
    let (runtime, operator) = (Runtime::new().unwrap(), replica::free_address());
    runtime.spawn(report_an_election_without_candidates(operator.clone()));
    let [a, b, c] = &addresses;
    let prometheus = Prometheus::scraping(&[("a", a), ("b", b), ("c", c), ("operator", &operator)]);
    let (mut grafana, odd) = (Grafana::open(&prometheus), format!("default/{ODD}"));

    grafana.shows("Leaders per election", &[(BILLING, 1.0), (&odd, 1.0), ("shop/billing", 1.0), ("shop/gone", 0.0)]);
    grafana.shows("Without a leader", &[("Without a leader", 1.0)]);
    assert_eq!(grafana.menu("namespace"), ["default", "shop"]);
    grafana.choose("namespace", &["shop"]);
    assert_eq!(grafana.menu("election"), ["billing", "gone"]);
    grafana.shows("Standbys per election", &[("shop/billing", 0.0), ("shop/gone", 0.0)]);
    grafana.choose("namespace", &["default"]);
    assert_eq!(grafana.menu("election"), [ODD, "billing"]);
    grafana.choose("election", &[ODD]);
    grafana.shows("Leaders per election", &[(&odd, 1.0)]);
    grafana.shows("Without a leader", &[("Without a leader", 0.0)]);
    for title in grafana.unchecked() {
        let course = grafana.course(&title);
        assert!(course.keys().all(|legend| !legend.contains("billing") && !legend.contains("shop")), "{course:?}");
    }
}

/// Stands in for the operator, which needs a cluster.
async fn report_an_election_without_candidates(address: String) {
    let gauge =
        |(name, value)| format!("tenure_election_{name}{{election_namespace=\"shop\",name=\"gone\"}} {value}\n");
    let gauges = [("has_leader", 0), ("paused", 0), ("leader_expected", 1), ("candidates", 0)].map(gauge).concat();
    let listener = tokio::net::TcpListener::bind(address).await.unwrap();
    axum::serve(listener, Router::new().route("/metrics", get(async || gauges))).await.unwrap();
}
