//! TLS with a private authority and client certificates.

use crate::election::{AMPLE_LEASE, Election};
use crate::servers::{Certificates, Cluster, Sentinels, Setup};

fn over(certificates: &Certificates) -> Setup<'_> {
    Setup { tls: Some(certificates), ..Setup::default() }
}

#[test]
fn rotated_certificates_are_used_for_the_next_connection() {
    let certificates = Certificates::new();
    let (mut redis, port) = over(&certificates).server(&[]);
    let election = Election::at(&format!("rediss://127.0.0.1:{port}")).lease(AMPLE_LEASE).with(&certificates.flags());
    let _a = election.lead();
    assert!(election.must(&["doctor", "--lease=10s"]).contains("certificate is valid"));
    certificates.rotate();
    redis.restart();
    election.assert_leader_moves_to(&redis);
}

#[test]
fn a_failover_is_followed_through_sentinels_over_tls() {
    let certificates = Certificates::new();
    let group = Sentinels::start(over(&certificates));
    let election = Election::at(&group.url()).lease(AMPLE_LEASE).with(&certificates.flags());
    let a = election.lead();
    group.fail_over();
    a.await_log("new ledger");
    election.assert_leader_moves_to(&group.servers[1]);
}

#[test]
fn a_migration_is_followed_in_a_cluster_over_tls() {
    let certificates = Certificates::new();
    let cluster = Cluster::start(over(&certificates));
    let election = Election::at(&cluster.url()).lease(AMPLE_LEASE).with(&certificates.flags());
    let a = election.lead();
    cluster.begin_migration(0, 2);
    cluster.move_keys(0, 2, |_| true);
    a.await_log("new ledger");
    cluster.finish_migration(0, 2);
    election.assert_leader_moves_to(&cluster.members[2]);
}

#[test]
fn each_mistake_with_tls_is_refused_and_named() {
    let (certificates, strangers) = (Certificates::new(), Certificates::new());
    let (redis, port) = over(&certificates).server(&[]);
    let ([ca, cert, key], [other_ca, other_cert, other_key]) = (certificates.flags(), strangers.flags());
    let url = format!("rediss://127.0.0.1:{port}");
    for (url, flags, remedy) in [
        (url.clone(), vec![&other_ca, &cert, &key], "tls-ca"),
        (url.clone(), vec![&cert, &key], "tls-ca"),
        (url.replace("127.0.0.1", "localhost"), vec![&ca, &cert, &key], "host name"),
        (url.clone(), vec![&ca], "client certificate"),
        (url.clone(), vec![&ca, &other_cert, &other_key], "client certificate"),
        (url.clone(), vec![&ca, &cert, &other_key], "tls-key"),
        (url.replace("rediss", "redis"), vec![], "TLS"),
        (redis.url().replace("redis", "rediss"), vec![&ca, &"--connect-timeout=200ms".into()], "TLS"),
    ] {
        let (works, report) = Election::at(&url).with(&flags).verb(&["doctor"]);
        assert!(!works && report.contains(remedy), "{url} {flags:?}: {report}");
    }
}
