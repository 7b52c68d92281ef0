//! The answer to a call that fails.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::admin::Error;
use crate::store::ConfigError;

/// All that a caller is told of Redis's trouble, since a node's complaint may name another namespace's keys.
pub(super) const UNREACHABLE: &str = "cannot reach a majority of Redis";

/// A status, and a reason for the page to show.
#[derive(Debug)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub reason: String,
}

impl Refusal {
    pub fn unauthenticated(reason: &str) -> Self {
        Self { status: StatusCode::UNAUTHORIZED, reason: reason.into() }
    }

    pub fn forbidden(reason: impl Into<String>) -> Self {
        Self { status: StatusCode::FORBIDDEN, reason: reason.into() }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Config(_) => StatusCode::BAD_REQUEST,
            Error::Refused(_) | Error::Unfinished(_) => StatusCode::CONFLICT,
            Error::Unreachable(_) | Error::Undelivered(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        if status != StatusCode::SERVICE_UNAVAILABLE {
            return Self { status, reason: error.to_string() };
        }
        tracing::warn!("{error}");
        Self { status, reason: UNREACHABLE.into() }
    }
}

impl From<ConfigError> for Refusal {
    fn from(error: ConfigError) -> Self {
        Error::from(error).into()
    }
}

/// Without the API server's word nothing is allowed.
impl From<kube::Error> for Refusal {
    fn from(error: kube::Error) -> Self {
        tracing::warn!("cannot have access reviewed: {error}");
        let reason = "Kubernetes could not be asked who may do what; see the console's log".into();
        Self { status: StatusCode::SERVICE_UNAVAILABLE, reason }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, Json(json!({ "error": self.reason }))).into_response()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_node_says_does_not_reach_the_caller() {
        let problems = "NOPERM tenure:{another}:ledger".into();
        assert_eq!(Refusal::from(Error::from(crate::Error::Unreachable { problems })).reason, UNREACHABLE);
    }
}
