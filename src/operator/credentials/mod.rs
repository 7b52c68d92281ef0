//! Gives each namespace that has elections a Redis user, and a Secret with which its pods log in.

mod acl;
mod vault;

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{Namespace, Secret};
use kube::Api;
use kube::api::{ListParams, Patch, PatchParams};
use kube::runtime::watcher;
use tokio::sync::watch;

pub use self::acl::Acl;
pub use self::vault::{Tenant, Vault};
use super::Installation;
use super::api::{self, Failure};
use super::mirror::{Mirror, named};
use super::names::{CREDENTIALS, OPERATOR};
use super::pace::Pace;
use super::settings::{Access, Login, key, user};
use super::shared_secret::Data;
use crate::store::{RedisConfig, Target};

/// How often to look for a server that has lost its users, and for a rotated file.
const RECHECK: Duration = Duration::from_secs(10);
const PASSWORD_FILE: &str = "password-file";

/// Who makes the namespaces' Redis users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Users {
    /// The operator, on the chart's own Redis, whose password it also makes and writes to --password-file
    Bundled,
    /// The operator, with ACL SETUSER
    Managed,
    /// You, and each namespace's Secret too
    Manual,
    /// Nobody: every namespace gets the operator's own credentials
    Shared,
}

/// The files that pods get a copy of, by flag.
fn copied_files(redis: &RedisConfig, users: Users) -> impl Iterator<Item = (&'static str, &Path)> {
    let files = [
        (PASSWORD_FILE, redis.password_file.as_deref().filter(|_| users == Users::Shared)),
        ("sentinel-password-file", redis.sentinel_password_file.as_deref()),
        ("tls-ca", redis.tls_ca.as_deref()),
        ("tls-cert", redis.tls_cert.as_deref()),
        ("tls-key", redis.tls_key.as_deref()),
    ];
    files.into_iter().filter_map(|(flag, path)| Some((flag, path?)))
}

/// How pods reach the operator's Redis. Its URLs go into pod specs, so they may hold no credentials.
pub fn access(redis: &RedisConfig, users: Users) -> Result<Access, Failure> {
    let in_url = Target::parse_all(redis)?.iter().any(|target| target.user.is_some() || target.password.is_some());
    if in_url || redis.password.is_some() || redis.sentinel_password.is_some() {
        return Err("the operator takes credentials only from --user, --password-file and their Sentinel forms".into());
    }
    let database = (redis.database != 0).then(|| ("database", redis.database.to_string()));
    let own_password = (users != Users::Shared).then_some(PASSWORD_FILE);
    Ok(Access {
        urls: redis.urls.clone(),
        login: if users == Users::Shared { Login::Shared(redis.user.clone()) } else { Login::PerNamespace },
        flags: redis.sentinel_user.iter().map(|user| ("sentinel-user", user.clone())).chain(database).collect(),
        files: own_password.into_iter().chain(copied_files(redis, users).map(|(flag, _)| flag)).collect(),
    })
}

/// Why a namespace's pods cannot log in, for the namespaces where that is so.
pub type Problems = BTreeMap<String, String>;

#[derive(PartialEq)]
struct Lifetime {
    uid: String,
    ending: bool,
}

/// The leading operator's work on credentials.
pub struct Credentials<'a> {
    installation: &'a Installation,
    namespaces: Mirror<Namespace, Lifetime>,
    /// The data of each namespace's Secret; `None` for one that the operator did not make.
    secrets: Mirror<Secret, Option<Data>>,
    vault: Vault,
    acl: Acl,
}

impl<'a> Credentials<'a> {
    /// Starts watching.
    pub fn new(installation: &'a Installation) -> Self {
        let client = &installation.kube;
        Self {
            installation,
            namespaces: Mirror::new(Api::all(client.clone()), watcher::Config::default(), |namespace: Namespace| {
                Some(Lifetime { uid: namespace.metadata.uid?, ending: namespace.metadata.deletion_timestamp.is_some() })
            }),
            secrets: Mirror::new(Api::all(client.clone()), named(CREDENTIALS), |secret: Secret| {
                Some(api::is_managed(&secret).then(|| secret.data.unwrap_or_default()))
            }),
            vault: installation.vault.clone(),
            acl: Acl::new(installation.redis.clone()),
        }
    }

    /// Serves the `wanted` namespaces until dropped.
    pub async fn keep(
        mut self,
        mut wanted: watch::Receiver<BTreeSet<String>>,
        problems: &watch::Sender<Problems>,
    ) -> Infallible {
        let (mut pace, mut pause) = (Pace::default(), RECHECK);
        loop {
            tokio::select! {
                _ = self.namespaces.changed() => {}
                _ = self.secrets.changed() => {}
                Ok(()) = wanted.changed() => {}
                () = tokio::time::sleep(pause) => {}
            }
            if self.namespaces.is_complete() && self.secrets.is_complete() {
                let tenants = wanted.borrow_and_update().iter().filter_map(|name| self.tenant(name)).collect();
                let mut found = Problems::new();
                let outcome = self.step(&tenants, &mut found).await;
                problems.send_if_modified(|known| std::mem::replace(known, found) != *known);
                pause = pace.after("hand out Redis credentials", outcome, RECHECK);
            }
        }
    }

    fn tenant(&self, namespace: &str) -> Option<Tenant> {
        let lifetime = self.namespaces.get("", namespace).filter(|lifetime| !lifetime.ending)?;
        Some(Tenant { namespace: namespace.into(), uid: lifetime.uid.clone() })
    }

    async fn step(&mut self, tenants: &BTreeSet<Tenant>, problems: &mut Problems) -> Result<(), Failure> {
        let users = self.make_users(tenants).await;
        for tenant in tenants {
            let outcome = match &users {
                Ok(()) => self.hand_out(tenant).await.map_err(|failure| failure.to_string()),
                // A namespace that has its Secret had its user too.
                Err(_) if self.secrets.get(&tenant.namespace, CREDENTIALS).is_some() => Ok(()),
                Err(failure) => Err(format!(
                    "cannot make the Redis user {}: {failure}. If this Redis forbids ACL SETUSER, set the chart's \
                     redis.external.users",
                    user(&tenant.namespace)
                )),
            };
            problems.extend(outcome.err().map(|problem| (tenant.namespace.clone(), problem)));
        }
        users?;
        problems.first_key_value().map_or(Ok(()), |(namespace, problem)| Err(format!("{namespace}: {problem}").into()))
    }

    async fn make_users(&mut self, tenants: &BTreeSet<Tenant>) -> Result<(), Failure> {
        if matches!(self.installation.users, Users::Manual | Users::Shared) {
            return Ok(());
        }
        let namespaces = &self.namespaces;
        let uids: BTreeSet<_> = namespaces.within("").map(|(_, lifetime)| lifetime.uid.as_str()).collect();
        let secrets = Api::namespaced(self.installation.kube.clone(), &self.installation.namespace);
        let vault = self.vault.update(&secrets, tenants, |tenant| uids.contains(&*tenant.uid)).await?;
        self.vault = vault;
        self.acl.apply(self.vault.users()).await
    }

    async fn hand_out(&self, tenant: &Tenant) -> Result<(), Failure> {
        let Installation { kube, redis, users, .. } = self.installation;
        let present = self.secrets.get(&tenant.namespace, CREDENTIALS).map(|data| data.as_ref().as_ref());
        match (users, present) {
            (Users::Manual, Some(_)) => return Ok(()),
            (Users::Manual, None) => {
                let user = user(&tenant.namespace);
                return Err(
                    format!("create the Secret {CREDENTIALS}, with the password of the Redis user {user}").into()
                );
            }
            (_, Some(None)) => {
                return Err(format!("the Secret {CREDENTIALS} is not tenure's; rename or delete it").into());
            }
            _ => {}
        }
        let mut data = Data::new();
        for (flag, path) in copied_files(redis, *users) {
            let bytes = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
            data.insert(key(flag).into(), ByteString(bytes));
        }
        let login = match self.vault.tenants.get(tenant) {
            Some(password) => vec![("username", user(&tenant.namespace)), (key(PASSWORD_FILE), password.clone())],
            None => vec![("username", redis.user.clone().unwrap_or_else(|| "default".into()))],
        };
        data.extend(login.into_iter().map(|(key, text)| (key.into(), ByteString(text.into_bytes()))));
        if present.flatten() != Some(&data) {
            api::unless_stale(write(&Api::namespaced(kube.clone(), &tenant.namespace), data).await)
                .map_err(|error| format!("cannot write the Secret {CREDENTIALS}: {error}"))?;
        }
        Ok(())
    }
}

/// The watch may lag, so this reads again, and forces its fields only on the very version that it found to be its own.
async fn write(secrets: &Api<Secret>, data: Data) -> kube::Result<()> {
    let only = ListParams::default().fields(&format!("metadata.name={CREDENTIALS}"));
    let mut secret = Secret { metadata: api::managed(CREDENTIALS), data: Some(data), ..Secret::default() };
    let mut params = PatchParams::apply(OPERATOR);
    match secrets.list_metadata(&only).await?.items.pop() {
        Some(foreign) if !api::is_managed(&foreign) => return Ok(()),
        Some(own) => (secret.metadata.resource_version, params.force) = (own.metadata.resource_version, true),
        None => {}
    }
    secrets.patch(CREDENTIALS, &params, &Patch::Apply(secret)).await.map(drop)
}
