//! Flags, variables and the YAML file, through the binary.

#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use support::{Process, Redis, tenure};
use tempfile::NamedTempFile;

fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

/// Runs work that prints its name and id.
fn names(command: &mut Command) -> String {
    let mut process = Process::spawn(command.args(["--", "sh", "-c", r#"echo "<$TENURE_NAME|$TENURE_ID>""#]));
    assert!(process.wait().success());
    process.log().lines().find(|line| line.starts_with('<')).unwrap().to_owned()
}

fn refusal(command: &mut Command) -> String {
    let mut process = Process::spawn(command);
    assert!(!process.wait().success());
    process.log()
}

#[test]
fn flags_win_over_variables_and_variables_over_the_file() {
    let redis = Redis::ready();
    let config = file(&format!("redis: {}\nname: file\nid: file\n", redis.url()));
    let run = || {
        let mut command = tenure();
        command.arg("run").env("TENURE_CONFIG", config.path()).env("TENURE_PORT", "tcp://10.0.0.1:443");
        command
    };
    assert_eq!(names(run().env("TENURE_ID", "")), "<file|file>");
    assert_eq!(names(run().env("TENURE_ID", "variable")), "<file|variable>");
    assert_eq!(names(run().env("TENURE_ID", "variable").args(["--id", "flag"])), "<file|flag>");
}

#[test]
fn a_setting_also_wins_over_its_rival_from_a_lower_source() {
    let redis = Redis::ready();
    let config = file(&format!("redis: [{}]\nname: a\nid: b\nconfigmap: Not Valid\n", redis.url()));
    assert_eq!(names(tenure().arg("run").arg("--config").arg(config.path()).env("TENURE_NO_CONFIGMAP", "1")), "<a|b>");
}

#[test]
fn a_file_means_the_same_however_it_was_saved_and_values_stay_text() {
    let redis = Redis::ready();
    redis.query::<()>(&["CONFIG", "SET", "requirepass", "1.10"]);
    let clean = format!("redis: {}\npassword: 1.10\nname: 007\nid: no\n", redis.url());
    for text in
        [clean.clone(), format!("\u{feff}{}", clean.replace('\n', " \r\n")), format!("---\n# ours\n{clean}\n\n")]
    {
        assert_eq!(names(tenure().arg("run").arg("--config").arg(file(&text).path())), "<007|no>");
    }
    for text in ["1.10", "1.10\n", "\u{feff}1.10\r\n"] {
        let (password, flags) = (file(text), ["run", "--name=a", "--id=b", "--redis", &redis.url(), "--password-file"]);
        assert_eq!(names(tenure().args(flags).arg(password.path())), "<a|b>");
    }
}

#[test]
fn a_faulty_file_is_refused_with_its_cause_and_without_its_password() {
    for (text, cause) in [
        ("leas: 5s", "unknown key \"leas\""),
        ("max_lease: 5s", "write max-lease"),
        ("lease: 5", "the key lease in"),
        ("lease: 1s\nlease: 2s", "appears twice"),
        ("```yaml\nlease: 5s", "a stray quote"),
        ("lease:", "has no value"),
        ("no-configmap: maybe", "write true or false"),
        ("password=hunter2", "lease: 5s"),
        ("password:hunter2\nlease: 5s", "a space after the colon"),
        ("password:hunter2: x", "unknown key"),
        ("password: [hunter2]", "line 1"),
        ("redis:\n  password: hunter2", "one value or a list"),
        (&"#".repeat(2 << 20), "over 1 MiB"),
    ] {
        let config = file(text);
        let message = refusal(tenure().env("TENURE_CONFIG", config.path()).args(["run", "--name=a", "--", "true"]));
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn faulty_flags_are_refused_at_the_start_with_a_remedy() {
    let long = format!("--name={}", "n".repeat(254));
    for (flag, remedy) in [
        ("--lease=5", "such as 500ms"),
        ("--lease=499ms", "use 500ms to 24h"),
        ("--lease=11s", "raise max-lease on every candidate"),
        ("--redis=redis://localhost:1/2", "list each server once"),
        ("--redis=localhost:6379", "must start with redis://"),
        (&long, "use 1 to 253"),
        ("--id=two\nlines", "remove it"),
        ("--namespace=a}b", "use 1 to 63"),
        ("--priority=1001", "use -1000 to 1000"),
        ("--password-file=/nowhere", "give a readable file"),
        ("--tls-ca=/dev/null", "start the URL with rediss"),
        ("--configmap=Billing", "lower-case"),
        ("--http=9090", "such as :9090"),
    ] {
        let message = refusal(tenure().args(["run", "--redis=redis://127.0.0.1:1", "--name=a", flag, "--", "true"]));
        assert!(message.contains(remedy), "{flag}: {message}");
    }
}

#[test]
fn init_refuses_a_namespace_that_is_in_use() {
    let redis = Redis::ready();
    let leader =
        Process::spawn(tenure().args(["run", "--redis", &redis.url(), "--name=a", "--id=b", "--", "sleep", "600"]));
    leader.await_log("leading");
    assert!(refusal(tenure().args(["init", "--redis", &redis.url()])).contains("\"b\" holds \"a\""));
}

#[test]
fn json_logs_say_why_a_replica_waits() {
    let redis = Redis::start();
    let replica =
        Process::spawn(tenure().args(["run", "--redis", &redis.url(), "--name=a", "--log-format=json", "--", "true"]));
    replica.await_log("of quarantine left");
    let line: serde_json::Value = serde_json::from_str(replica.log().lines().next().unwrap()).unwrap();
    assert_eq!((&line["level"], &line["name"]), (&"INFO".into(), &"a".into()));
}

#[test]
fn bash_completes_a_flag() {
    let script = file(&String::from_utf8(tenure().args(["completions", "bash"]).output().unwrap().stdout).unwrap());
    let complete =
        r#"source "$0"; COMP_WORDS=(tenure run --max-l) COMP_CWORD=2; _tenure tenure --max-l run; echo "$COMPREPLY""#;
    let output = Command::new("bash").args(["-c", complete]).arg(script.path()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--max-lease\n");
}
