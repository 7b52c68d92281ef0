//! Who may call the console's server. The page is tested in a browser, in `tests/web`.

use serde_json::json;

use crate::caller::Caller;
use crate::fleet::{Fleet, assert_has, failed};
use crate::support::{Process, Signal, eventually};

fn open(fleet: &Fleet, flags: &[&str]) -> (Process, Caller) {
    let mut command = fleet.command(&["console", "--http", "127.0.0.1:0"]);
    let console = Process::spawn(command.args(flags).env_remove("TENURE_NAMESPACE"));
    let caller = eventually("the console prints its link", || Caller::invited(&console.log()));
    (console, caller)
}

#[test]
fn only_the_links_holder_can_see_or_act_and_never_from_another_origin() {
    let fleet = Fleet::new();
    let _a = fleet.join("a");
    let ((mut console, owner), (_other, others_owner)) = (open(&fleet, &[]), open(&fleet, &[]));
    let pause = json!({ "namespace": "default", "name": "billing", "verb": "pause" });

    let stranger = Caller::new(&owner.address);
    let wrong_link = Caller { address: owner.address.clone(), ..others_owner };
    for caller in [stranger.bearing(""), stranger.bearing("0"), wrong_link, stranger.clone()] {
        let answers =
            [caller.get("/api/live"), caller.get("/api/history?namespace=default&name=billing"), caller.act(&pause)];
        assert_eq!(answers.map(|answer| answer.status), [401; 3]);
    }
    for header in
        ["Origin: http://127.0.0.1:1", "Origin: null", "Sec-Fetch-Site: same-site", "Sec-Fetch-Site: cross-site"]
    {
        assert_eq!(owner.with(header).act(&pause).status, 403, "{header}");
    }
    assert_eq!(owner.with("Content-Type: text/plain").send("POST /api/action", &pause.to_string()).status, 415);
    assert_has(&stranger.get("/").head, "frame-ancestors 'none'");
    fleet.assert_history(&[None]);

    assert_eq!(owner.with(&format!("Origin: http://{}", owner.address)).act(&pause).status, 200);
    assert_has(fleet.json(&["history"])[0]["by"].as_str().unwrap(), "(console)");
    let log = console.log();
    assert!(
        log.lines().any(|line| ["action done", "sam@", "billing", "Pause"].iter().all(|part| line.contains(part))),
        "{log}"
    );
    console.signal(Signal::TERM);
    assert!(console.wait().success());
}

#[test]
fn a_token_is_never_offered_beyond_loopback() {
    let output = Fleet::new().command(&["console", "--http", "0.0.0.0:0"]).output().unwrap();
    assert!(output.stdout.is_empty());
    assert_has(&failed(output), "listen on loopback");
}

#[test]
fn a_console_for_one_namespace_serves_no_other() {
    let fleet = Fleet::new();
    let _a = fleet.join("a");
    let (_console, owner) = open(&fleet, &["--namespace", "other"]);
    assert_eq!(owner.get("/api/live").next().unwrap()["changed"], json!({}));
    assert_eq!(owner.get("/api/history?namespace=default&name=billing").status, 403);
    assert_eq!(owner.act(&json!({ "namespace": "default", "name": "billing", "verb": "pause" })).status, 403);
    assert_eq!(owner.act(&json!({ "namespace": "other", "name": "a\nb", "verb": "pause" })).status, 400);
}

#[test]
fn a_handover_of_a_leadership_that_has_ended_is_refused() {
    let fleet = Fleet::new();
    let _pair = ["a", "b"].map(|id| fleet.join(id));
    let (_console, owner) = open(&fleet, &[]);
    let token = fleet.journal.span(0).token;
    let step_down = json!({ "namespace": "default", "name": "billing", "verb": "step-down", "token": token });
    assert_eq!(owner.act(&step_down).next().unwrap()["leader"], "b");
    assert_has(owner.act(&step_down).next().unwrap()["error"].as_str().unwrap(), "has changed meanwhile");
    fleet.assert_history(&[Some("transferred"), None]);
}

#[test]
fn every_change_of_a_board_is_announced_and_a_quiet_one_announces_nothing() {
    let fleet = Fleet::brisk();
    let mut connection = fleet.nodes[0].connection();
    let mut channel = connection.as_pubsub();
    channel.subscribe("tenure:{default}:0:changes").unwrap();
    let mut announced = || {
        fleet.nodes[0].query::<()>(&["PUBLISH", "tenure:{default}:0:changes", "end"]);
        let names = std::iter::repeat_with(|| channel.get_message().unwrap().get_payload::<String>().unwrap());
        names.take_while(|name| name == "billing").count()
    };
    let _a = fleet.join("a");
    fleet.journal.works_for(crate::support::replica::LEASE / 2);
    assert_eq!(announced(), 2, "a candidate and a leadership");
    fleet.ok(&["pause"]);
    assert!(announced() >= 2, "an order and the end of a leadership");
}
