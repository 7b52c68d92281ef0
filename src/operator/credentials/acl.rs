//! Puts the namespaces' users on every Redis server. Redis does not replicate users, so replicas need them too.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::join_all;
use redis::aio::MultiplexedConnection;

use crate::operator::api::Failure;
use crate::operator::settings::USER_PREFIX;
use crate::store::testimony::Member;
use crate::store::{Address, Kind, RedisConfig, Target};

type Users = BTreeMap<String, Vec<String>>;

/// The users on the servers.
pub struct Acl {
    redis: RedisConfig,
    users: Users,
    /// What `ACL LIST` said on each server just after it was given `users`.
    listings: HashMap<Address, Vec<String>>,
    /// The failures of a minority that the log has been told of.
    logged: String,
}

impl Acl {
    /// Needs a user that may run `ACL`.
    pub fn new(redis: RedisConfig) -> Self {
        Self { redis, users: Users::new(), listings: HashMap::new(), logged: String::new() }
    }

    /// Defines `users` wherever they may differ, and deletes those of other namespaces. Fails unless a majority of the servers has them.
    pub async fn apply(&mut self, users: Users) -> Result<(), Failure> {
        if users != self.users {
            self.users = users;
            self.listings.clear();
        }
        let targets = Target::parse_all(&self.redis)?;
        let outcomes = join_all(targets.iter().map(|target| self.apply_to_target(target))).await;
        let outcomes: Vec<_> = outcomes.into_iter().flatten().collect();
        let total = outcomes.len();
        let mut failures = Vec::new();
        for (server, outcome) in outcomes {
            match outcome {
                Ok(listing) => drop(self.listings.insert(server, listing)),
                Err(failure) => failures.push(format!("{server}: {failure}")),
            }
        }
        let (enough, failures) = (failures.len() * 2 < total, failures.join("; "));
        if !enough {
            return Err(failures.into());
        }
        if std::mem::replace(&mut self.logged, failures) != self.logged && !self.logged.is_empty() {
            tracing::warn!("cannot give every Redis server its users, and will try again: {}", self.logged);
        }
        Ok(())
    }

    async fn apply_to_target(&self, target: &Target) -> Vec<(Address, Result<Vec<String>, Failure>)> {
        let apply = async |server: Address| (server.clone(), self.apply_to_server(target, &server).await);
        match self.servers(target).await {
            Ok(servers) => join_all(servers.into_iter().map(apply)).await,
            Err(failure) => vec![(target.addresses[0].clone(), Err(failure))],
        }
    }

    async fn apply_to_server(&self, target: &Target, server: &Address) -> Result<Vec<String>, Failure> {
        let acl = |verb| redis::cmd("ACL").arg(verb).clone();
        let mut connection = connect(&self.redis, target, server).await?;
        let listing: Vec<String> = acl("LIST").query_async(&mut connection).await?;
        if self.listings.get(server) == Some(&listing) {
            return Ok(listing);
        }
        // Rule 8 asks a Cluster's members who the primary is.
        let cluster = (target.kind == Kind::Cluster).then_some(["+cluster|keyslot", "+cluster|nodes", "+asking"]);
        let extra: Vec<_> = cluster.into_iter().flatten().chain((target.database != 0).then_some("+select")).collect();
        for (user, rules) in &self.users {
            acl("SETUSER").arg(user).arg(rules).arg(&extra).exec_async(&mut connection).await?;
        }
        let present = listing.iter().filter_map(|line| line.split(' ').nth(1));
        for user in present.filter(|user| user.starts_with(USER_PREFIX) && !self.users.contains_key(*user)) {
            acl("DELUSER").arg(user).exec_async(&mut connection).await?;
        }
        if let Err(error) = acl("SAVE").exec_async(&mut connection).await {
            tracing::warn!(
                "{server} did not save its users, so after a restart it needs the operator; give it an aclfile: {error}"
            );
        }
        Ok(acl("LIST").query_async(&mut connection).await?)
    }

    /// Every data server behind a URL, according to the first of its addresses that answers.
    async fn servers(&self, target: &Target) -> Result<Vec<Address>, Failure> {
        let mut outcome = Ok(Vec::new());
        for address in &target.addresses {
            outcome = match &target.kind {
                Kind::Plain => Ok(vec![address.clone()]),
                Kind::Sentinel { name } => self.ask_sentinel(target, address, name).await,
                Kind::Cluster => self.ask_member(target, address).await,
            };
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    async fn ask_sentinel(&self, target: &Target, sentinel: &Address, name: &str) -> Result<Vec<Address>, Failure> {
        let login = RedisConfig {
            user: self.redis.sentinel_user.clone(),
            password_file: self.redis.sentinel_password_file.clone(),
            ..self.redis.clone()
        };
        type Fields = HashMap<String, String>;
        let mut questions = redis::pipe();
        questions.cmd("SENTINEL").arg("MASTER").arg(name).cmd("SENTINEL").arg("REPLICAS").arg(name);
        let (primary, replicas): (Fields, Vec<Fields>) =
            questions.query_async(&mut connect(&login, target, sentinel).await?).await?;
        let up = replicas.iter().filter(|replica| replica.get("flags").is_some_and(|flags| !flags.contains("s_down")));
        let address = |fields: &Fields| {
            Some(Address { host: fields.get("ip")?.clone(), port: fields.get("port")?.parse().ok()? })
        };
        Ok(up.chain([&primary]).filter_map(address).collect())
    }

    async fn ask_member(&self, target: &Target, member: &Address) -> Result<Vec<Address>, Failure> {
        let mut connection = connect(&self.redis, target, member).await?;
        let nodes: String = redis::cmd("CLUSTER").arg("NODES").query_async(&mut connection).await?;
        let members = nodes.lines().filter_map(|line| Member::read(line, member, target.tls));
        Ok(members.filter(|member| !member.is("fail") && !member.is("noaddr")).map(|member| member.address).collect())
    }
}

async fn connect(login: &RedisConfig, target: &Target, server: &Address) -> Result<MultiplexedConnection, Failure> {
    let urls = vec![format!("{}://{server}", if target.tls { "rediss" } else { "redis" })];
    Ok(RedisConfig { urls, database: 0, ..login.clone() }.connect(&server.host, server.port).await?)
}
