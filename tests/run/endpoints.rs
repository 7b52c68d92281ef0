//! What `--http` and the log say on a leader, on a standby and on a replica that cannot compete.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::election::{ENDLESS_LEASE, Election};
use crate::support::replica::{self, LEASE, NAME, Replica};
use crate::support::until;

fn serving(election: &Election, id: &str, flags: &[&str]) -> Replica {
    election.start(id, &[&["--http", &replica::free_address()], flags].concat(), &[])
}

fn await_state(replica: &Replica, state: &str) {
    let label = format!(r#"state="{state}""#);
    let is_it = |line: &str| line.starts_with("tenure_state") && line.contains(&label) && line.ends_with(" 1");
    until(&format!("the state is {state}"), || replica.get("/metrics").1.lines().any(is_it));
}

fn statuses(replica: &Replica) -> [u16; 3] {
    ["/healthz", "/readyz", "/leader"].map(|path| replica.get(path).0)
}

fn assert_promtool_accepts(metrics: &str) {
    let promtool = Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn();
    let mut promtool = promtool.expect("promtool is installed");
    promtool.stdin.take().unwrap().write_all(metrics.as_bytes()).unwrap();
    assert!(promtool.wait().unwrap().success(), "{metrics}");
}

#[test]
fn leader_and_standby_are_ready_and_have_the_same_series() {
    let election = Election::new();
    let mut leader = serving(&election, "leader", ENDLESS_LEASE);
    election.journal.span(0);
    let standby = serving(&election, "standby", ENDLESS_LEASE).standing_by();
    assert_eq!([statuses(&leader), statuses(&standby)], [[200, 200, 200], [200, 200, 503]]);

    let series = [(&leader, 1), (&standby, 0)].map(|(replica, gauge)| {
        let metrics = replica.get("/metrics").1;
        assert_promtool_accepts(&metrics);
        assert!(metrics.contains(&format!("leader_election_master_status{{name=\"{NAME}\"}} {gauge}\n")), "{metrics}");
        metrics.lines().filter_map(|line| Some(line.rsplit_once(' ')?.0.to_owned())).collect::<BTreeSet<_>>()
    });
    assert_eq!(series[0], series[1]);

    leader.stop();
    election.assert_handover();
    assert_eq!(statuses(&standby), [200, 200, 200]);
}

#[test]
fn a_replica_without_redis_is_not_ready_and_says_why() {
    let mut election = Election::new();
    election.redis.kill();
    let replica = serving(&election, "a", &[]);
    replica.await_log("refused");
    await_state(&replica, "unreachable");
    assert_eq!(statuses(&replica), [200, 503, 503]);
    election.redis.restart();
    until("it is ready", || replica.get("/readyz").0 == 200);
}

#[test]
fn a_wrong_password_is_not_taken_for_standing_by() {
    let election = Election::new();
    election.redis.query::<()>(&["CONFIG", "SET", "requirepass", "right"]);
    let replica = serving(&election, "a", &["--password", "hunter2"]);
    replica.await_log("password");
    await_state(&replica, "unreachable");
    assert!(!replica.log().contains("standing by") && !replica.log().contains("hunter2"), "{}", replica.log());
}

#[test]
fn the_log_is_json_on_request_and_quiet_while_nothing_changes() {
    let election = Election::new();
    let flags = &["--log-format", "json"];
    let replicas = [election.leader(flags, &[]).0, election.standby(flags)];
    replicas[0].await_log(r#""leading""#);
    replicas[1].await_log(r#""leader":"leader""#);
    let logs = replicas.each_ref().map(|replica| replica.log());
    election.journal.works_for(LEASE);
    assert_eq!(replicas.each_ref().map(|replica| replica.log()), logs);
    assert!(logs.concat().lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()), "{logs:?}");
}
