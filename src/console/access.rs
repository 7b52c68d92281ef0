//! Who is calling, and what they may do.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::Api;
use kube::api::PostParams;

use super::{Console, Refusal};
use crate::Secret;
use crate::admin::local_user;

/// How the console tells who may use it.
pub enum Access {
    /// Whoever has this token may do everything.
    Token(Secret),
    /// The API server authenticates each token, and authorises each view and action on `elections`.
    Kubernetes(kube::Client),
}

/// Somebody who has been authenticated.
pub(super) struct Viewer {
    pub name: String,
    token: Secret,
    user: UserInfo,
}

/// What a viewer may be allowed in a namespace.
#[derive(Clone, Copy)]
pub(super) enum Right<'a> {
    /// To see all of its elections and locks.
    View,
    /// To act on the election of this name.
    Steer(&'a str),
}

impl Right<'_> {
    /// The RBAC verb. Whoever may patch an `Election` can already stop its work, through `spec.paused`.
    pub fn verb(self) -> &'static str {
        match self {
            Self::View => "list",
            Self::Steer(_) => "patch",
        }
    }
}

impl Access {
    /// Access by a new random token, and the link that opens the console at `address` with it. The token is in the
    /// fragment, which a browser does not send.
    pub fn by_link(address: std::net::SocketAddr) -> std::io::Result<(Self, String)> {
        let token = Secret::random()?;
        let link = format!("http://{address}/#token={}", token.expose());
        Ok((Self::Token(token), link))
    }

    async fn identify(&self, token: Option<&str>) -> Result<Viewer, Refusal> {
        let viewer = |name, user| Viewer { name, user, token: token.unwrap_or_default().into() };
        match (self, token) {
            (Self::Token(secret), Some(token)) if is_same(secret.expose(), token) => {
                Ok(viewer(format!("{} (console)", local_user()), UserInfo::default()))
            }
            (Self::Token(_), _) => {
                Err(Refusal::unauthenticated("open the link that the console printed when it started"))
            }
            (Self::Kubernetes(_), None) => {
                Err(Refusal::unauthenticated("give a Kubernetes token, such as one from `kubectl create token`"))
            }
            (Self::Kubernetes(kube), Some(token)) => {
                let spec = TokenReviewSpec { token: token.into(), audiences: None };
                let review = TokenReview { spec, ..TokenReview::default() };
                let status = Api::all(kube.clone()).create(&PostParams::default(), &review).await?.status;
                let user = status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user);
                let known = user.and_then(|user| Some(viewer(user.username.clone()?, user)));
                known.ok_or(Refusal::unauthenticated("Kubernetes does not accept this token; it may have expired"))
            }
        }
    }

    /// Authenticates a viewer again: a token may expire or be revoked while its page is open.
    pub(super) async fn renew(&self, viewer: &Viewer) -> Result<Viewer, Refusal> {
        self.identify(Some(viewer.token.expose())).await
    }

    /// Whether the viewer has a right in one namespace, or with `None` in all.
    pub(super) async fn allows(
        &self,
        viewer: &Viewer,
        right: Right<'_>,
        namespace: Option<&str>,
    ) -> Result<bool, Refusal> {
        let Self::Kubernetes(kube) = self else { return Ok(true) };
        let UserInfo { username: user, uid, groups, extra } = viewer.user.clone();
        let resource_attributes = Some(ResourceAttributes {
            group: Some("tenure.dev".into()),
            resource: Some("elections".into()),
            verb: Some(right.verb().into()),
            namespace: namespace.map(String::from),
            name: if let Right::Steer(name) = right { Some(name.into()) } else { None },
            ..ResourceAttributes::default()
        });
        let spec =
            SubjectAccessReviewSpec { user, uid, groups, extra, resource_attributes, non_resource_attributes: None };
        let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
        let status = Api::all(kube.clone()).create(&PostParams::default(), &review).await?.status;
        Ok(status.is_some_and(|status| status.allowed))
    }
}

impl FromRequestParts<Arc<Console>> for Viewer {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, console: &Arc<Console>) -> Result<Self, Refusal> {
        let credentials = text(&request.headers, header::AUTHORIZATION.as_str()).and_then(|text| text.split_once(' '));
        let token =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        console.access.identify(token).await
    }
}

/// Refuses a browser's call from any other origin. A login proxy in front may turn a cookie into the bearer token.
pub(super) fn check_origin(headers: &HeaderMap) -> Result<(), Refusal> {
    let own = match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(headers, "host")),
        (None, None) => true,
    };
    if own { Ok(()) } else { Err(Refusal::forbidden("an action must come from the console's own page")) }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Takes as long wherever the two differ.
fn is_same(a: &str, b: &str) -> bool {
    let difference = a.bytes().zip(b.bytes()).fold(0, |seen, (a, b)| std::hint::black_box(seen | (a ^ b)));
    a.len() == b.len() && difference == 0
}
