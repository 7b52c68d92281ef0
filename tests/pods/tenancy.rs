//! Least privilege, in Redis and in the API.

use k8s_openapi::ByteString;

use crate::harness::*;

/// A Secret's value as text.
pub fn secret(ns: &Namespace, name: &str, key: &str) -> String {
    let secret = eventually("the Secret exists", || ns.get("secrets", name));
    String::from_utf8(serde_json::from_value::<ByteString>(secret["data"][key].clone()).unwrap().0).unwrap()
}

fn redis(login: &str) -> redis::RedisResult<redis::Connection> {
    let service = Namespace::system().get("services", "tenure-redis-0").unwrap();
    redis::Client::open(format!("redis://{login}{}", service["spec"]["clusterIP"].as_str().unwrap()))?.get_connection()
}

fn tenant(stem: &str) -> (Namespace, String) {
    let ns = Namespace::new(stem);
    ns.apply(json!({"apiVersion": "tenure.dev/v1alpha1", "kind": "Election", "metadata": {"name": "by-hand"}}));
    let [user, password] = ["username", "password"].map(|key| secret(&ns, "tenure-credentials", key));
    (ns, format!("{user}:{password}@"))
}

#[test]
fn one_namespaces_credentials_fail_on_anothers_keys_and_end_with_the_namespace() {
    let ((ours, login), (theirs, _)) = (tenant("ours"), tenant("theirs"));
    let mut connection = redis(&login).unwrap();
    let mut allowed = |words: &[&str]| match redis::cmd(words[0]).arg(&words[1..]).exec(&mut connection) {
        Ok(()) => true,
        Err(error) if ["NoPerm", "can't access", "ACL"].iter().any(|sign| format!("{error:?}").contains(sign)) => false,
        Err(error) => panic!("{words:?}: {error:?}"),
    };
    for (ns, expected) in [(&ours, true), (&theirs, false)] {
        let key = format!("tenure:{{{}}}:probe", ns.name);
        assert_eq!(allowed(&["HGETALL", &key]), expected);
        assert_eq!(allowed(&["DEL", &key]), expected);
        assert_eq!(allowed(&["PUBLISH", &key, "hello"]), expected);
        assert_eq!(allowed(&["EVAL", "return redis.call('DEL', ARGV[1])", "0", &key]), expected);
    }
    assert!(!allowed(&["KEYS", "*"]) && !allowed(&["ACL", "LIST"]));
    assert!(redis("").and_then(|mut anonymous| redis::cmd("PING").exec(&mut anonymous)).is_err());

    let password = secret(&ours, "tenure-credentials", "password");
    ours.patch("secrets", "tenure-credentials", json!({"stringData": {"password": "wrong"}}));
    until("the password is restored", || secret(&ours, "tenure-credentials", "password") == password);
    ours.delete("secrets", "tenure-credentials");
    assert_eq!(secret(&ours, "tenure-credentials", "password"), password);
    drop(ours);
    until("the user is gone", || redis(&login).is_err());
}

#[test]
fn the_operator_can_read_no_other_secret() {
    let ns = Namespace::new("private");
    let operator = "--as=system:serviceaccount:tenure-system:tenure-operator";
    for (ns, line) in [
        (&ns, "get secrets"),
        (&ns, "get secret other"),
        (&ns, "create secret generic other --dry-run=server"),
        (&Namespace::system(), "get secret sh.helm.release.v1.tenure.v1"),
    ] {
        let refusal = ns.kubectl(&line.split(' ').chain([operator]).collect::<Vec<_>>()).unwrap_err();
        assert!(refusal.contains("forbidden"), "{line}: {refusal}");
    }
}

#[test]
fn a_secret_that_is_not_tenures_is_left_alone() {
    let ns = Namespace::new("foreign");
    let metadata = json!({"name": "tenure-credentials"});
    ns.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": "mine"}}));
    ns.apply(json!({"apiVersion": "tenure.dev/v1alpha1", "kind": "Election", "metadata": {"name": "app"}}));
    until("it says why", || condition(&ns.get("elections", "app").unwrap(), "Ready")["reason"] == "NoCredentials");
    assert_eq!(secret(&ns, "tenure-credentials", "password"), "mine");
}
