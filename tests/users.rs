//! The operator's per-namespace users, on a Redis that is not the chart's own.

#[path = "topologies/servers/mod.rs"]
mod servers;
mod support;

use std::time::Duration;

use servers::{Certificates, Cluster, Sentinels, Setup};
use support::{PATIENCE, Redis};
use tenure::operator::credentials::{Acl, Tenant, Vault};
use tenure::{Client, RedisConfig};

const PASSWORD: &str = "tenants-own";

fn admin(url: String) -> RedisConfig {
    RedisConfig { timeout: PATIENCE, connect_timeout: PATIENCE, ..url.into() }
}

async fn apply(acl: &mut Acl, namespaces: &[&str]) -> Result<(), String> {
    let tenant = |&namespace: &&str| (Tenant { namespace: namespace.into(), uid: "1".into() }, PASSWORD.into());
    let vault = Vault { tenants: namespaces.iter().map(tenant).collect(), ..Vault::default() };
    acl.apply(vault.users()).await.map_err(|failure| failure.to_string())
}

fn users(server: &Redis) -> Vec<String> {
    server.query(&["ACL", "USERS"])
}

/// Makes the user of one namespace, checks that every server has it, and wins an election with it.
async fn elect_as_tenant(admin: RedisConfig, servers: &[Redis]) {
    apply(&mut Acl::new(admin.clone()), &["shop"]).await.unwrap();
    assert!(servers.iter().all(|server| users(server) == ["default", "tenure.shop"]));
    let tenant = RedisConfig { user: Some("tenure.shop".into()), password: Some(PASSWORD.into()), ..admin };
    let lease = Duration::from_secs(2);
    let elector = Client::new(&tenant, "shop", lease).unwrap().elector("app").lease(lease).build().unwrap();
    assert!(tokio::time::timeout(PATIENCE, elector.campaign()).await.unwrap().is_ok());
}

#[tokio::test]
async fn under_sentinel_with_tls_and_a_database_the_replica_gets_the_user_too() {
    let tls = Certificates::new();
    let group = Sentinels::start(Setup { tls: Some(&tls), ..Setup::default() });
    let [tls_ca, tls_cert, tls_key] = ["ca.crt", "client.crt", "client.key"].map(|file| Some(tls.path(file).into()));
    elect_as_tenant(RedisConfig { tls_ca, tls_cert, tls_key, database: 2, ..admin(group.url()) }, &group.servers).await;
}

#[tokio::test]
async fn every_member_of_a_cluster_gets_the_user() {
    let cluster = Cluster::start(Setup::default());
    elect_as_tenant(admin(cluster.url()), &cluster.members).await;
}

#[tokio::test]
async fn lost_users_come_back_and_a_later_operator_deletes_only_those_of_former_namespaces() {
    let mut redis = Redis::start();
    let mut acl = Acl::new(admin(redis.url()));
    apply(&mut acl, &["a", "b"]).await.unwrap();
    redis.restart();
    redis.query::<()>(&["ACL", "SETUSER", "tenure-operator"]);
    apply(&mut acl, &["a", "b"]).await.unwrap();
    assert_eq!(users(&redis), ["default", "tenure-operator", "tenure.a", "tenure.b"]);
    apply(&mut Acl::new(admin(redis.url())), &["b"]).await.unwrap();
    assert_eq!(users(&redis), ["default", "tenure-operator", "tenure.b"]);
}

#[tokio::test]
async fn a_redis_that_forbids_setuser_is_named_without_the_password() {
    let redis = Redis::start();
    redis.query::<()>(&["ACL", "SETUSER", "default", "-acl|setuser"]);
    let failure = apply(&mut Acl::new(admin(redis.url())), &["a"]).await.unwrap_err();
    assert!(failure.contains(&redis.port.to_string()) && failure.contains("setuser") && !failure.contains(PASSWORD));
}
