//! `tenure demo`.

use crate::support::replica::{Replica, children, is_alive, signal};
use crate::support::{Signal, tenure, until};

/// The demo, with a temporary directory of its own and settings that it must not heed.
fn demo(variables: &[(&str, &str)]) -> (Replica, tempfile::TempDir) {
    let home = tempfile::tempdir().unwrap();
    let mut command = tenure();
    command.arg("demo").env("TMPDIR", home.path()).env("TENURE_LEASE", "1h").envs(variables.iter().copied());
    (Replica::start(&mut command), home)
}

fn descendants(pid: i32) -> Vec<i32> {
    children(pid).into_iter().flat_map(|child| [vec![child], descendants(child)].concat()).collect()
}

fn is_empty(home: &tempfile::TempDir) -> bool {
    home.path().read_dir().unwrap().next().is_none()
}

#[test]
fn the_demo_shows_each_handover_and_cleans_up() {
    let (mut demo, home) = demo(&[]);
    demo.await_log("Restarting Redis");
    let processes = descendants(demo.outer());
    assert_eq!(demo.status(), 0, "{}", demo.log());
    let output = demo.log();
    assert!(output.matches("after a gap of").count() >= 2 && output.contains("no two worked at once"), "{output}");
    assert!(is_empty(&home) && !processes.into_iter().any(is_alive));
}

#[test]
fn an_interrupted_demo_cleans_up_too() {
    let (mut demo, home) = demo(&[]);
    demo.await_log("leads with token");
    let processes = descendants(demo.outer());
    assert!(processes.len() > 4 && !is_empty(&home));
    signal(demo.outer(), Signal::INT);
    assert_eq!(demo.status(), 130);
    assert!(is_empty(&home));
    until("every process is gone", || !processes.iter().copied().any(is_alive));
}

#[test]
fn without_redis_the_demo_says_what_to_install() {
    let (mut demo, home) = demo(&[("REDIS_SERVER", "/no/such/redis-server")]);
    assert_eq!(demo.status(), 1);
    assert!(demo.log().contains("install Redis") && is_empty(&home), "{}", demo.log());
}
