//! A candidate's status, health and metrics, over HTTP.

use std::io;
use std::net::TcpListener;

use axum::http::{StatusCode, header};
use axum::routing::get;
use axum::{Json, Router};
use prometheus::{Registry, TextEncoder};
use serde_json::json;

use crate::Elector;

/// Binds `host:port`. An empty host means every interface, and `localhost` means 127.0.0.1, as in Go.
pub fn bind(address: &str) -> io::Result<TcpListener> {
    let listener = match address.rsplit_once(':') {
        Some(("", port)) => {
            TcpListener::bind(format!("[::]:{port}")).or_else(|_| TcpListener::bind(format!("0.0.0.0:{port}")))
        }
        Some(("localhost", port)) => TcpListener::bind(format!("127.0.0.1:{port}")),
        _ => TcpListener::bind(address),
    };
    let explain = |error: io::Error| {
        let remedy = "give a free address, such as :9090 or 127.0.0.1:9090";
        io::Error::new(error.kind(), format!("cannot listen on {address}: {error}; {remedy}"))
    };
    let listener = listener.map_err(explain)?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// `/metrics`.
fn metrics_route(registry: &Registry) -> Router {
    let registry = registry.clone();
    let metrics = async move || match TextEncoder::new().encode_to_string(&registry.gather()) {
        Ok(text) => Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    };
    Router::new().route("/metrics", get(metrics))
}

/// `/metrics`, `/healthz` and `/readyz`. A standby is healthy, and ready once it has reached Redis.
pub fn status_routes(elector: &Elector, registry: &Registry) -> Router {
    let (alive, informed) = (elector.watch(), elector.watch());
    let healthz = async move || verdict(alive.has_changed().is_ok(), "the elector has stopped\n");
    let readyz = async move || verdict(informed.borrow().informed, "no majority of Redis has been reached yet\n");
    metrics_route(registry).route("/healthz", get(healthz)).route("/readyz", get(readyz))
}

/// `/leader`: 200 on the leader, by the clock, and 503 elsewhere.
pub fn leader_route(elector: &Elector) -> Router {
    let elector = elector.clone();
    let leader = async move || {
        let (status, leading) = (elector.watch().borrow().clone(), !elector.remaining().is_zero());
        let (leader, token) = status.leader.map(|leader| (leader.id, leader.token)).unzip();
        let body = json!({ "id": elector.id(), "state": status.state.label(), "leader": leader, "token": token });
        (verdict(leading, "").0, Json(body))
    };
    Router::new().route("/leader", get(leader))
}

fn verdict(good: bool, otherwise: &'static str) -> (StatusCode, &'static str) {
    if good { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, otherwise) }
}
