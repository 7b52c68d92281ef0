//! `tenure run` as injection starts it, with the test in the kubelet's place.

mod container;
#[path = "../support/mod.rs"]
mod support;

use container::{Container, exec, probe};
use serde_json::json;
use support::{Proxy, Redis, Signal, free_port, tenure, until};
use tenure::elector::{Client, DEFAULT_MAX_LEASE};
use tenure::protocol::Hold;

#[test]
fn the_installed_copy_runs_and_can_be_installed_over() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("tenure");
    for _ in 0..2 {
        assert!(tenure().arg("install").arg(&copy).status().unwrap().success());
    }
    assert!(std::process::Command::new(&copy).arg("--version").output().unwrap().stdout.starts_with(b"tenure "));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_standby_is_live_and_ready_once_it_has_reached_redis() {
    let redis = Redis::ready();
    let leader = Container::start(&redis.url(), json!({}));
    leader.await_record("work");
    let proxy = Proxy::to(free_port());
    let failing = probe("echo probe >>record; false");
    let standby = Container::start(&proxy.url(), json!({"liveness": failing, "readiness": failing}));
    assert!(standby.is_live() && !standby.is_ready());
    proxy.redirect(redis.port);
    until("the standby is ready", || standby.is_ready());
    assert_eq!(standby.record(), "");
}

#[test]
fn the_leader_is_judged_by_the_applications_probes() {
    let redis = Redis::ready();
    let plan = json!({"readiness": probe("test -e ready"), "liveness": probe("! cat sick")});
    let leader = Container::start(&redis.url(), plan);
    leader.await_record("work");
    assert!(leader.is_live() && !leader.is_ready());
    leader.write("ready", "");
    until("the leader is ready", || leader.is_ready());
    leader.write("sick", "out of disk");
    until("the leader is not live", || !leader.is_live());
    assert!(leader.process.log().contains("out of disk"));
}

#[test]
fn each_start_of_the_work_has_its_own_hook_and_must_earn_its_readiness() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let plan = json!({"postStart": exec("until rm go 2>/dev/null; do sleep 0.05; done; echo post >>record")});
    let leader = Container::start(&proxy.url(), plan);
    leader.await_record("work");
    leader.write("go", "");
    until("the leader is ready", || leader.is_ready());
    proxy.silence();
    leader.process.await_log("stopped the work");
    proxy.restore();
    until("the work starts again", || leader.record().matches("work").count() == 2);
    assert!(!leader.is_ready());
    leader.write("go", "");
    until("the leader is ready again", || leader.is_ready());
    assert_eq!(leader.record().matches("post").count(), 2);
}

#[test]
fn a_failed_post_start_ends_the_container() {
    let redis = Redis::ready();
    let mut leader =
        Container::start(&redis.url(), json!({"postStart": exec("until test -e go; do sleep 0.05; done; exit 3")}));
    leader.write("go", "");
    assert!(!leader.process.wait().success());
    assert!(leader.process.log().contains("postStart failed: \"sh\" ended with exit status: 3"));
}

#[test]
fn pre_stop_runs_once_and_only_on_the_leader_whose_work_goes_on() {
    let redis = Redis::ready();
    let plan = json!({"preStop": exec("echo pre >>record; exit 4")});
    let mut leader = Container::start(&redis.url(), plan.clone());
    leader.await_record("work");
    let standby = Container::start(&redis.url(), plan);
    assert_eq!(standby.pre_stop(), Ok(()));
    assert!(leader.pre_stop().unwrap_err().contains("exit status: 4"));
    assert_eq!(leader.pre_stop(), Ok(()));
    assert_eq!(leader.record(), "work pre");
    leader.process.signal(Signal::TERM);
    assert!(leader.process.wait().success());
    assert_eq!([leader.record(), standby.record()], ["work pre term", ""]);
}

#[test]
fn a_terminating_standby_never_starts_the_work() {
    let redis = Redis::ready();
    let mut leader = Container::start(&redis.url(), json!({}));
    leader.await_record("work");
    let mut standby = Container::start(&redis.url(), json!({}));
    until("the standby is ready", || standby.is_ready());
    standby.pre_stop().unwrap();
    leader.process.signal(Signal::TERM);
    leader.process.wait();
    Container::start(&redis.url(), json!({})).await_record("work");
    standby.process.signal(Signal::TERM);
    assert!(standby.process.wait().success());
    assert_eq!(standby.record(), "");
}

#[test]
fn a_terminating_leader_that_loses_its_lease_ends_its_hook_and_never_starts_again() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let leader = Container::start(&proxy.url(), json!({"preStop": exec("echo pre >>record; sleep 600")}));
    leader.await_record("work");
    std::thread::scope(|scope| {
        scope.spawn(|| leader.pre_stop().unwrap());
        leader.await_record("work pre");
        proxy.silence();
    });
    proxy.restore();
    Container::start(&redis.url(), json!({})).await_record("work");
    assert_eq!(leader.record().matches("work").count(), 1);
}

#[test]
fn a_pause_runs_pre_stop_before_the_signal() {
    let redis = Redis::ready();
    let leader = Container::start(&redis.url(), json!({"preStop": exec("sleep 0.3; echo pre >>record")}));
    leader.await_record("work");
    let pause = async {
        let client = Client::new(&redis.url().as_str().into(), "default", DEFAULT_MAX_LEASE)?;
        client.connected().await?;
        Ok(client.hold("app", Hold::Manual, true, "test").await?)
    };
    tenure::cli::block_on(pause).unwrap();
    leader.await_record("work pre term");
    until("it stands by", || leader.is_ready());
}

#[test]
fn work_that_fails_its_liveness_probe_while_draining_keeps_its_grace_period() {
    let redis = Redis::ready();
    let leader =
        Container::start(&redis.url(), json!({"preStop": exec(": >sick"), "liveness": probe("! test -e sick")}));
    leader.await_record("work");
    leader.pre_stop().unwrap();
    until("the probe has failed", || !leader.is_ready());
    assert!(leader.is_live());
}
