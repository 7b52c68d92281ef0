//! What the application is told.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::replica::{LEASE, Replica};
use crate::support::{Redis, Signal, free_port, tenure, until};

#[test]
fn all_name_the_leader_and_only_it_has_permission() {
    let redis = Redis::ready();
    let (leader, standby) = Replica::pair(&redis.url(), &redis.url());
    let permission = leader.leads();
    assert!(permission.until < permission.received + LEASE);
    assert_eq!(leader.get("/"), (200, json!({"name": "a"})));
    assert_eq!(standby.get("/"), (200, json!({"name": "a"})));
    assert_eq!(standby.get("/leader"), (503, json!({"name": "a", "token": permission.token, "validForMs": 0})));
    assert_eq!([standby.get("/readyz").0, standby.get("/metrics").0], [200, 200]);
}

#[test]
fn without_redis_the_name_is_empty_and_the_sidecar_unready() {
    let replica = Replica::start(&format!("redis://127.0.0.1:{}", free_port()), "a");
    assert_eq!(replica.get("/"), (200, json!({"name": ""})));
    assert_eq!(replica.get("/leader"), (503, json!({"name": "", "token": null, "validForMs": 0})));
    assert_eq!(replica.get("/readyz").0, 503);
}

#[test]
fn a_standby_never_gives_its_own_id_even_if_the_leader_has_the_same() {
    let redis = Redis::ready();
    let id = "twin \"1\" <é>";
    let leader = Replica::start(&redis.url(), id);
    leader.names(id);
    let twin = Replica::start(&redis.url(), id);
    until("the twin has heard who leads", || twin.get("/readyz").0 == 200);
    assert_eq!(twin.get("/").1["name"], "");
    assert!(twin.ask().is_none());
}

#[test]
fn events_tell_of_each_change_and_give_no_permission() {
    let redis = Redis::ready();
    let (mut leader, standby) = Replica::pair(&redis.url(), &redis.url());
    let lines = BufReader::new(standby.open("/events").unwrap()).lines().map(Result::unwrap);
    let mut events = lines.filter_map(|line| Some(line.strip_prefix("data: ")?.to_owned()));
    assert_eq!(events.next().unwrap(), r#"{"name":"a"}"#);
    leader.process.signal(Signal::TERM);
    assert_eq!(events.find(|event| event != r#"{"name":""}"#).unwrap(), r#"{"name":"b"}"#);
    standby.leads();
}

#[test]
fn a_busy_port_fails_before_any_claim() {
    let redis = Redis::ready();
    let keys: Vec<String> = redis.query(&["KEYS", "*"]);
    let address = format!("--http=:{}", redis.port);
    let output = tenure().args(["sidecar", "--election=a", "--redis", &redis.url(), &address]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("give a free address"));
    assert_eq!(redis.query::<Vec<String>>(&["KEYS", "*"]).len(), keys.len());
}
