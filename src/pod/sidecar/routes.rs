//! What the application asks the sidecar.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Answer, Sidecar};

impl Sidecar {
    /// `/`, `/leader` and `/events`.
    pub fn routes(&self) -> Router {
        let routes = Router::new().route("/", get(name)).route("/leader", get(leader)).route("/events", get(events));
        routes.with_state(self.clone())
    }

    fn name<'a>(&'a self, answer: &'a Answer) -> &'a str {
        match answer {
            Answer::Me { .. } => self.0.elector.id(),
            Answer::Other { id, .. } => id,
            Answer::Nobody => "",
        }
    }
}

impl Answer {
    fn token(&self) -> Option<u64> {
        match *self {
            Self::Me { token, .. } | Self::Other { token, .. } => Some(token),
            Self::Nobody => None,
        }
    }
}

fn reply(status: StatusCode, body: Value) -> Response {
    (status, [(header::CACHE_CONTROL, "no-store")], Json(body)).into_response()
}

/// This answer cannot say how long it holds, so the name goes early enough for an application that polls to stop.
async fn name(State(sidecar): State<Sidecar>) -> Response {
    let answer = sidecar.answer(sidecar.0.elector.lease() / 4);
    reply(StatusCode::OK, json!({"name": sidecar.name(&answer)}))
}

async fn leader(State(sidecar): State<Sidecar>) -> Response {
    let answer = sidecar.answer(Duration::from_millis(1));
    let (status, valid_for_ms) = match answer {
        Answer::Me { valid_for, .. } => (StatusCode::OK, valid_for.as_millis() as u64),
        _ => (StatusCode::SERVICE_UNAVAILABLE, 0),
    };
    reply(status, json!({"name": sidecar.name(&answer), "token": answer.token(), "validForMs": valid_for_ms}))
}

/// Who leads now, and then each change. An event may be read at any time after it was sent, so it promises nothing.
async fn events(State(sidecar): State<Sidecar>) -> impl IntoResponse {
    let start = (sidecar.0.elector.watch(), sidecar.0.turned.subscribe(), sidecar, None);
    let changes = futures_util::stream::unfold(start, async |(mut status, mut turned, sidecar, told)| {
        loop {
            let answer = sidecar.look(&sidecar.pledge(), Duration::ZERO);
            if told != Some(answer.token()) {
                let event = Event::default().data(json!({"name": sidecar.name(&answer)}).to_string());
                return Some((Ok::<_, Infallible>(event), (status, turned, sidecar, Some(answer.token()))));
            }
            tokio::select! {
                changed = status.changed() => changed.ok()?,
                changed = turned.changed() => changed.ok()?,
            }
        }
    });
    Sse::new(changes).keep_alive(KeepAlive::default())
}
