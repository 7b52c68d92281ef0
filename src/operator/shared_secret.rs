//! Secrets that any replica may make or change. The first write wins, and the others adopt it.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::PostParams;

use super::api::{self, Failure};

/// A Secret's contents.
pub type Data = BTreeMap<String, ByteString>;

const ATTEMPTS: usize = 4;

/// Returns the Secret's data, after storing what `change` makes of it, if anything. An absent Secret counts as empty.
pub async fn settle(
    secrets: &Api<Secret>,
    name: &str,
    change: impl Fn(&Data) -> Result<Option<Data>, Failure>,
) -> Result<Data, Failure> {
    for _ in 0..ATTEMPTS {
        let found = secrets.get_opt(name).await?;
        let mut secret = found.unwrap_or_else(|| Secret { metadata: api::managed(name), ..Secret::default() });
        let data = secret.data.take().unwrap_or_default();
        let Some(changed) = change(&data)?.filter(|changed| *changed != data) else { return Ok(data) };
        secret.data = Some(changed);
        let written = match secret.metadata.resource_version {
            Some(_) => secrets.replace(name, &PostParams::default(), &secret).await,
            None => secrets.create(&PostParams::default(), &secret).await,
        };
        match written {
            Err(error) if api::is_stale(&error) => {}
            written => return Ok(written?.data.unwrap_or_default()),
        }
    }
    Err(format!("something keeps changing the Secret {name}").into())
}
