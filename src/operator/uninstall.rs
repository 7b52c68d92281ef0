//! The chart's pre-delete check.

use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use super::api::{Failure, UNFINISHED};
use super::names::INJECTED;

/// Fails, and lists them, while injected pods run.
pub async fn check(client: kube::Client) -> Result<(), Failure> {
    let pods =
        Api::<Pod>::all(client).list_metadata(&ListParams::default().labels(INJECTED).fields(UNFINISHED)).await?;
    let line =
        |pod: &_| format!("  {}/{}\n", ResourceExt::namespace(pod).unwrap_or_default(), ResourceExt::name_any(pod));
    let list: String = pods.iter().map(line).collect();
    if list.is_empty() {
        return Ok(());
    }
    Err(format!(
        "tenure still guards these pods, and their replacements would run unguarded:\n{list}\
         Delete their workloads, or scale them to one replica and remove the label tenure.dev/elect; then uninstall again. \
         To keep tenure instead, `helm rollback` to the current revision"
    )
    .into())
}
