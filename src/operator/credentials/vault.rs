//! The operator's own Secret: its password on the bundled Redis, each namespace's, and the ACL file made of them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;

use crate::operator::api::Failure;
use crate::operator::names::OPERATOR;
use crate::operator::settings::user;
use crate::operator::shared_secret::{self, Data};
use crate::store::acl_rules;

const SECRET: &str = "tenure-redis";
const OWN_PASSWORD: &str = "password";
const ACL_FILE: &str = "users.acl";

/// A namespace. One that is deleted and made again may belong to somebody else, and gets a new password.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tenant {
    /// Its name.
    pub namespace: String,
    /// Its UID.
    pub uid: String,
}

/// The passwords.
#[derive(Clone, Default, PartialEq)]
pub struct Vault {
    /// The operator's.
    pub own: String,
    /// The namespaces'.
    pub tenants: BTreeMap<Tenant, String>,
}

impl Vault {
    /// Reads the Secret, or makes it.
    pub async fn open(secrets: &Api<Secret>) -> Result<Self, Failure> {
        Self::default().update(secrets, &BTreeSet::new(), |_| true).await
    }

    /// Gives each wanted tenant a password, and forgets those that no longer exist. A Secret that has been deleted is
    /// restored from `self`, since Redis still has those users.
    pub async fn update(
        &self,
        secrets: &Api<Secret>,
        wanted: &BTreeSet<Tenant>,
        exists: impl Fn(&Tenant) -> bool,
    ) -> Result<Self, Failure> {
        let change = |data: &Data| {
            let mut vault = if data.is_empty() { self.clone() } else { Self::read(data) };
            vault.tenants.retain(|tenant, _| exists(tenant));
            for tenant in wanted {
                vault.tenants.entry(tenant.clone()).or_default();
            }
            for empty in vault.tenants.values_mut().chain([&mut vault.own]).filter(|password| password.is_empty()) {
                *empty = password()?;
            }
            Ok(Some(vault.write()))
        };
        Ok(Self::read(&shared_secret::settle(secrets, SECRET, change).await?))
    }

    /// Each tenant's user, with the `ACL SETUSER` rules that define it whatever it was before.
    pub fn users(&self) -> BTreeMap<String, Vec<String>> {
        let define = |(Tenant { namespace, .. }, password): (&Tenant, &String)| {
            let login = ["reset".into(), "on".into(), format!(">{password}")];
            (user(namespace), login.into_iter().chain(acl_rules(namespace)).collect())
        };
        self.tenants.iter().map(define).collect()
    }

    fn read(data: &Data) -> Self {
        // Anything but one word would break the ACL file, and is replaced.
        let word = |bytes: &ByteString| {
            String::from_utf8(bytes.0.clone())
                .ok()
                .filter(|text| text.chars().all(|letter| letter.is_ascii_alphanumeric()))
        };
        let tenant = |(key, password): (&String, _)| {
            let (namespace, uid) = key.split_once('_')?;
            Some((Tenant { namespace: namespace.into(), uid: uid.into() }, word(password).unwrap_or_default()))
        };
        Self {
            own: data.get(OWN_PASSWORD).and_then(word).unwrap_or_default(),
            tenants: data.iter().filter_map(tenant).collect(),
        }
    }

    fn write(&self) -> Data {
        let mut file = format!("user default off\nuser {OPERATOR} on >{} ~* &* +@all\n", self.own);
        file.extend(self.users().iter().map(|(user, rules)| format!("user {user} {}\n", rules.join(" "))));
        let tenants =
            self.tenants.iter().map(|(Tenant { namespace, uid }, password)| (format!("{namespace}_{uid}"), password));
        let entries = tenants.chain([(OWN_PASSWORD.into(), &self.own), (ACL_FILE.into(), &file)]);
        entries.map(|(key, text)| (key, ByteString(text.clone().into_bytes()))).collect()
    }
}

fn password() -> Result<String, Failure> {
    Ok(crate::Secret::random()?.expose().into())
}
