//! What a release has stored opens in every later one. Add a case for each new format; never change one.

use tenure::{Ending, State};

use crate::support::Redis;
use crate::{LONG, candidate, client, led_by, sees, soon};

const LEDGER: &str = "tenure:{default}:ledger";

#[tokio::test]
async fn a_ledger_and_a_board_of_format_1_open_whole() {
    let redis = Redis::start();
    let info: String = redis.query(&["INFO", "replication"]);
    let replid = info.lines().find_map(|line| line.strip_prefix("master_replid:")).unwrap();
    let entry = "7 00000000000000ab 600000 1800000000000000 1800000000000000 election app 1";
    let header = [["format", "1"], ["replid", replid], ["term", ""], ["epoch", "0123456789abcdef006b49d20001e240"]];
    let counters = [["age", "86400000"], ["floor", "1800000000000000"], ["writes", "7"], [":billing", entry]];
    redis.query::<()>(&[&["HSET", LEDGER], header.as_flattened(), counters.as_flattened()].concat());
    let record = r#"{"token":5,"id":"app 0","start":5,"until":9,"reason":"work_exited","status":3,"by":null}"#;
    redis.query::<()>(&["ZADD", "tenure:{default}:history:billing", "5", record]);
    let pause = r#"{"version":11,"by":"ops","what":{"paused":true}}"#;
    redis.query::<()>(&["HSET", "tenure:{default}:orders:billing", "manual", pause]);

    let elector = candidate(&redis.url(), "app 2", LONG);
    assert_eq!(sees(&elector, led_by("app 1")).await.leader.unwrap().token, 1_800_000_000_000_000);
    sees(&elector, |status| status.state == State::Paused).await;
    let history = elector.client().inspect("billing").await.unwrap().history;
    assert_eq!((&*history[0].id, history[0].reason, history[0].status), ("app 0", Some(Ending::WorkExited), Some(3)));
}

#[tokio::test]
async fn a_ledger_of_a_later_format_is_refused_and_left_alone() {
    let redis = Redis::start();
    redis.query::<()>(&["HSET", LEDGER, "format", "2", "novel", "kept"]);
    let error = soon(client(&[redis.url()], LONG).connected()).await.unwrap_err();
    assert!(error.to_string().contains("format 2; upgrade tenure"), "{error}");
    assert_eq!(redis.query::<usize>(&["HLEN", LEDGER]), 2);
}
