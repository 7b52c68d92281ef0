//! Calls to the API server: their bounds, and their errors.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{Request, Response};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use kube::client::Body;
use tokio::sync::Semaphore;

use super::names::MANAGED_BY;

/// Why a step failed, for the log or for a condition.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Selects the pods that run, or still may.
pub const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";

const CALL_TIMEOUT: Duration = Duration::from_secs(8);

/// A client whose calls time out, and of which at most `calls` are in flight: each takes a connection of its own.
pub fn bounded(client: &kube::Client, calls: usize) -> kube::Client {
    let (inner, permits) = (client.clone(), Arc::new(Semaphore::new(calls)));
    let service = tower::service_fn(move |request| {
        let (inner, permits) = (inner.clone(), permits.clone());
        async move {
            let _permit = permits.acquire().await?;
            let response = tokio::time::timeout(CALL_TIMEOUT, exchange(&inner, request)).await;
            Ok::<_, Failure>(response.map_err(|_| "the API server did not answer in time")??)
        }
    });
    kube::Client::new(service, client.default_namespace())
}

/// Waits for the whole answer, unless it is a watch's, which has no end.
async fn exchange(client: &kube::Client, request: Request<Body>) -> kube::Result<Response<Body>> {
    let watches = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
    let (head, body) = client.send(request).await?.into_parts();
    Ok(Response::from_parts(head, if watches { body } else { body.collect_bytes().await?.into() }))
}

/// The metadata of an object that the operator makes.
pub fn managed(name: &str) -> ObjectMeta {
    let labels = [(MANAGED_BY.0.into(), MANAGED_BY.1.into())];
    ObjectMeta { name: Some(name.into()), labels: Some(labels.into()), ..ObjectMeta::default() }
}

/// Whether the operator made an object.
pub fn is_managed(object: &impl ResourceExt) -> bool {
    object.labels().get(MANAGED_BY.0).is_some_and(|manager| manager == MANAGED_BY.1)
}

/// Whether a write lost a race, so that the object it assumed has changed or gone.
pub fn is_stale(error: &kube::Error) -> bool {
    let kube::Error::Api(status) = error else { return false };
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    [404, 409].contains(&status.code) || causes.any(|cause| cause.reason == "NamespaceTerminating")
}

/// A write that lost a race needs no retry: a watch brings the change, and with it another step.
pub fn unless_stale<T>(outcome: kube::Result<T>) -> Result<(), Failure> {
    match outcome {
        Err(error) if !is_stale(&error) => Err(explain(&error).into()),
        _ => Ok(()),
    }
}

/// An error as one sentence. kube's own text for a refusal dumps the whole reply.
pub fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) => status.message.clone(),
        _ => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn a_call_whose_answer_stalls_halfway_times_out() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = kube::Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
        let configmaps = kube::Api::<ConfigMap>::default_namespaced(bounded(&config.try_into().unwrap(), 1));
        let stall = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.readable().await.unwrap();
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{").await.unwrap();
            tokio::time::sleep(CALL_TIMEOUT * 4).await;
        };
        tokio::select! {
            () = stall => panic!("the call is still waiting"),
            answer = configmaps.get("any") => assert!(answer.unwrap_err().to_string().contains("in time")),
        }
    }
}
