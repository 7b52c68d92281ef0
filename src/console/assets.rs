//! The page's files, and the headers that confine it.

use axum::Router;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;

const STYLE: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: [(&str, &str, &str); 11] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/layout.css", STYLE, include_str!("page/layout.css")),
    ("/parts.css", STYLE, include_str!("page/parts.css")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/api.js", SCRIPT, include_str!("page/api.js")),
    ("/app.js", SCRIPT, include_str!("page/app.js")),
    ("/detail.js", SCRIPT, include_str!("page/detail.js")),
    ("/history.js", SCRIPT, include_str!("page/history.js")),
    ("/list.js", SCRIPT, include_str!("page/list.js")),
    ("/parts.js", SCRIPT, include_str!("page/parts.js")),
    ("/steer.js", SCRIPT, include_str!("page/steer.js")),
];

/// Nothing comes from elsewhere, no text can become markup, and no other page can frame the buttons.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub(super) fn routes() -> Router {
    let add = |routes: Router, (path, kind, text)| routes.route(path, get(([(header::CONTENT_TYPE, kind)], text)));
    FILES.into_iter().fold(Router::new(), add)
}

pub(super) async fn harden(response: Response) -> impl IntoResponse {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, response)
}
