//! What the command is given, and what `run` makes of its end.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output, Stdio};

use tenure::protocol::Ending;

use crate::election::{ENDLESS_LEASE, Election, wrap};
use crate::support::replica::{self, NAME};

fn finish(command: &mut Command) -> (i32, String, String) {
    let Output { status, stdout, stderr } = command.stdin(Stdio::null()).output().unwrap();
    (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn run_exits_with_the_commands_status_and_releases() {
    let election = Election::new();
    for (script, status) in
        [("exit 0", 0), ("exit 3", 3), ("exit 255", 255), ("kill -TERM $$", 143), ("kill -9 $$", 137)]
    {
        assert_eq!(finish(election.run("a", ENDLESS_LEASE).args(["sh", "-c", script])).0, status, "{script}");
    }
}

#[test]
fn the_history_has_the_status_of_work_that_exited() {
    let election = Election::new();
    let (_leader, work) = election.leader(ENDLESS_LEASE, &["for=1", "status=9"]);
    assert_eq!(election.ending(&work), (Ending::WorkExited, Some(9)));
}

#[test]
fn standard_streams_and_arguments_pass_through_untouched() {
    let election = Election::new();
    let mut command = election.run("a", ENDLESS_LEASE);
    command.args(["sh", "-c", r#"cat; printf '[%s]' "$@"; echo complaint >&2"#, "sh", "--name", "", "two words"]);
    let mut run = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    run.stdin.take().unwrap().write_all(b"\xff\0input\n").unwrap();
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.stdout, b"\xff\0input\n[--name][][two words]");
    assert!(String::from_utf8_lossy(&output.stderr).lines().any(|line| line == "complaint"));
}

#[test]
fn the_command_inherits_what_it_would_without_tenure() {
    let election = Election::new();
    let with_an_open_file = ["sh", "-c", r#"exec "$@" 7</dev/null"#, "sh"];
    for probe in [&["ls", "/proc/self/fd"][..], &["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]] {
        let alone = finish(&mut wrap(&with_an_open_file, Command::new(probe[0]).args(&probe[1..])));
        let guarded = finish(&mut wrap(&with_an_open_file, election.run("a", ENDLESS_LEASE).args(probe)));
        assert_eq!((guarded.0, guarded.1), (0, alone.1));
    }
}

#[test]
fn the_environment_names_the_leadership_and_holds_no_credentials() {
    let election = Election::new();
    election.redis.query::<()>(&["CONFIG", "SET", "requirepass", "hunter2"]);
    let url = election.redis.url().replace("://", "://:hunter2@");
    for (variable, value) in [("TENURE_PASSWORD", "hunter2"), ("TENURE_REDIS", &url)] {
        let urls = if variable == "TENURE_REDIS" { vec![] } else { vec![election.redis.url()] };
        let mut command = replica::command(&urls, "me", ENDLESS_LEASE);
        command.env(variable, value).env("TENURE_SENTINEL_PASSWORD", "hunter2").env("TENURE_TOKEN", "stale");
        let (status, environment, log) = finish(command.env("OWN", "kept").arg("env"));
        assert_eq!(status, 0, "{log}");
        assert!(!environment.contains("hunter2") && !log.contains("hunter2"), "{environment}{log}");
        assert!(environment.lines().any(|line| line == "OWN=kept"));
        let mut ours: Vec<_> = environment.lines().filter_map(|line| line.strip_prefix("TENURE_")).collect();
        ours.sort_unstable();
        assert_eq!(ours[..2], ["ID=me", &format!("NAME={NAME}")]);
        assert!(matches!(ours[2..], [token] if token.trim_start_matches("TOKEN=").parse::<u64>().is_ok()), "{ours:?}");
    }
}

#[test]
fn a_command_that_cannot_run_fails_before_campaigning() {
    let election = Election::new();
    // A replica that campaigned would now wait for ever.
    let _leader = election.leader(ENDLESS_LEASE, &[]);
    for (command, status, remedy) in [
        ("no-such-command", 127, "check the spelling and PATH"),
        ("./no-such-file", 127, "check the spelling"),
        ("", 127, "check the spelling"),
        ("echo hello", 127, "separately"),
        ("/etc/passwd", 126, "may execute"),
        ("/etc", 126, "may execute"),
    ] {
        let (code, _, log) = finish(election.run("a", ENDLESS_LEASE).arg(command));
        assert!(code == status && log.contains(remedy), "{command:?} gave {code}: {log}");
    }
}

#[test]
fn a_command_that_the_kernel_refuses_is_explained_and_released() {
    let (election, home) = (Election::new(), tempfile::tempdir().unwrap());
    for (text, status, remedy) in [("#!/no/such/shell\n", 127, "interpreter"), ("echo\n", 126, "#! line")] {
        let script = home.path().join(status.to_string());
        fs::write(&script, text).unwrap();
        fs::set_permissions(&script, Permissions::from_mode(0o755)).unwrap();
        let (code, _, log) = finish(election.run("a", ENDLESS_LEASE).arg(&script));
        assert!(code == status && log.contains(remedy), "{text:?} gave {code}: {log}");
    }
}

#[test]
fn a_busy_http_port_fails_before_the_work_starts() {
    let (election, taken) = (Election::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    let (status, output, log) = finish(election.run("a", &["--http", &address]).args(["echo", "ran"]));
    assert!(status == 1 && output.is_empty() && log.contains(&address), "{status}: {log}");
}
