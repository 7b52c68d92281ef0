//! `httpGet`.

use axum::body::Body;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::response::Parts;
use hyper::{Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokio::io::{AsyncRead, AsyncWrite};

use super::{Failure, USER_AGENT, authority, connect, tls};
use crate::pod::beside;
use crate::pod::plan::HttpGet;

const MAX_REQUESTS: usize = 10;
const MAX_BODY_BYTES: usize = 10 << 10;
const NOT_IN_URLS: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// Makes the request and returns the last status. Redirects are followed while they stay on the same host.
pub async fn get(get: &HttpGet, pod_ip: &str) -> Result<StatusCode, Failure> {
    let scheme = if get.tls { "https" } else { "http" };
    let origin = authority(get.host.as_deref().unwrap_or(pod_ip), get.port);
    let mut url = parse(&format!("{scheme}://{origin}/{}", get.path.strip_prefix('/').unwrap_or(&get.path)))?;
    let headers = headers(get)?;
    for _ in 0..MAX_REQUESTS {
        let response = request(&url, headers.clone()).await?;
        let location = response.headers.get(header::LOCATION).filter(|_| response.status.is_redirection());
        match location.map(|location| resolve(&url, &String::from_utf8_lossy(location.as_bytes()))).transpose()? {
            Some(next) if next.host() == url.host() => url = next,
            _ => return Ok(response.status),
        }
    }
    Err(format!("stopped after {MAX_REQUESTS} redirects").into())
}

fn parse(url: &str) -> Result<Uri, Failure> {
    Ok(utf8_percent_encode(url, NOT_IN_URLS).to_string().parse()?)
}

fn resolve(base: &Uri, location: &str) -> Result<Uri, Failure> {
    let scheme = base.scheme_str().unwrap_or_default();
    let origin = base.authority().map(ToString::to_string).unwrap_or_default();
    if location.starts_with("//") {
        return parse(&format!("{scheme}:{location}"));
    }
    if location.split(['/', '?']).next().is_some_and(|first| first.ends_with(':')) {
        return parse(location);
    }
    let (mut directory, _) = base.path().rsplit_once('/').unwrap_or_default();
    let mut rest = location.trim_start_matches("./");
    while let Some(below) = rest.strip_prefix("../") {
        (directory, rest) = (directory.rsplit_once('/').unwrap_or_default().0, below);
    }
    match location.chars().next() {
        Some('/') => parse(&format!("{scheme}://{origin}{location}")),
        Some('?') => parse(&format!("{scheme}://{origin}{}{location}", base.path())),
        _ => parse(&format!("{scheme}://{origin}{directory}/{rest}")),
    }
}

fn headers(get: &HttpGet) -> Result<HeaderMap, Failure> {
    let mut headers = HeaderMap::new();
    for (name, value) in &get.headers {
        headers.append(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
    }
    for (name, default) in [(header::USER_AGENT, USER_AGENT), (header::ACCEPT, "*/*")] {
        // An empty value is how a probe asks for no such header.
        if headers.entry(&name).or_insert(HeaderValue::from_static(default)).is_empty() {
            headers.remove(name);
        }
    }
    headers.entry(header::CONNECTION).or_insert(HeaderValue::from_static("close"));
    Ok(headers)
}

async fn request(url: &Uri, mut headers: HeaderMap) -> Result<Parts, Failure> {
    let origin = url.authority().ok_or("the URL has no host")?;
    headers.entry(header::HOST).or_insert(origin.as_str().try_into()?);
    let mut request = Request::get(url.path_and_query().map_or("/", |path| path.as_str())).body(Body::empty())?;
    *request.headers_mut() = headers;
    let secure = url.scheme_str() == Some("https");
    let stream = connect(origin.host(), origin.port_u16().unwrap_or(if secure { 443 } else { 80 })).await?;
    if secure { send(tls::handshake(origin.host(), stream).await?, request).await } else { send(stream, request).await }
}

async fn send(stream: impl AsyncRead + AsyncWrite + Unpin, request: Request<Body>) -> Result<Parts, Failure> {
    let mut http = hyper::client::conn::http1::Builder::new();
    let (mut sender, connection) = http.title_case_headers(true).handshake(TokioIo::new(stream)).await?;
    beside(connection, async {
        let (parts, body) = sender.send_request(request).await?.into_parts();
        // Only the status counts. The body is read so that the application does not log a broken pipe.
        let _ = axum::body::to_bytes(Body::new(body), MAX_BODY_BYTES).await;
        Ok(parts)
    })
    .await
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use axum::Router;
    use axum::response::Redirect;
    use axum::routing::get as route;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    async fn listen() -> (TcpListener, u16) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        (listener, port)
    }

    async fn status(app: Router, path: &str, headers: &[(&str, &str)]) -> Result<u16, String> {
        let (listener, port) = listen().await;
        let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let request = HttpGet { port, path: path.into(), headers, ..HttpGet::default() };
        let status = beside(axum::serve(listener, app).into_future(), get(&request, "127.0.0.1")).await;
        status.map(|status| status.as_u16()).map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn redirects_are_followed_only_on_the_same_host() {
        let app = Router::new()
            .route("/sick", route(async || StatusCode::SERVICE_UNAVAILABLE))
            .route("/moved", route(async || Redirect::temporary("/sick")))
            .route("/away", route(async || Redirect::temporary("http://elsewhere.invalid/")))
            .route("/loop", route(async || Redirect::temporary("loop")));
        assert_eq!(status(app.clone(), "/moved", &[]).await, Ok(503));
        assert_eq!(status(app.clone(), "/away", &[]).await, Ok(307));
        assert_eq!(status(app, "/loop", &[]).await, Err("stopped after 10 redirects".into()));
    }

    #[tokio::test]
    async fn the_request_carries_the_probes_path_query_and_headers() {
        let app = Router::new().fallback(async |url: Uri, headers: HeaderMap| {
            assert_eq!(url, "/a%20b?full=1");
            assert_eq!(headers["host"], "billing.example");
            assert_eq!(headers["user-agent"], USER_AGENT);
            assert_eq!(headers.get_all("x-key").iter().collect::<Vec<_>>(), ["1", "2"]);
            assert!(!headers.contains_key("accept"));
            "x".repeat(MAX_BODY_BYTES * 100)
        });
        let headers = [("Host", "billing.example"), ("X-Key", "1"), ("X-Key", "2"), ("Accept", "")];
        assert_eq!(status(app, "a b?full=1", &headers).await, Ok(200));
    }

    #[test]
    fn a_location_is_resolved_against_the_request() {
        let base = Uri::from_static("http://[::1]:80/a/b/c?q");
        for (location, url) in [
            ("/x?to=http://y", "http://[::1]:80/x?to=http://y"),
            ("./x", "http://[::1]:80/a/b/x"),
            ("../../../x", "http://[::1]:80/x"),
            ("?r", "http://[::1]:80/a/b/c?r"),
            ("//other/x", "http://other/x"),
            ("https://[::1]/x", "https://[::1]/x"),
        ] {
            assert_eq!(resolve(&base, location).unwrap(), url);
        }
    }

    #[tokio::test]
    async fn https_accepts_a_self_signed_certificate_for_another_name() {
        let issued = rcgen::generate_simple_self_signed(["billing.example".into()]).unwrap();
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
        let config = rustls::ServerConfig::builder_with_provider(tls::provider());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![issued.cert.der().clone()], key).unwrap();
        let (listener, port) = listen().await;
        let server = async {
            let (stream, _) = listener.accept().await.unwrap();
            let mut stream = tokio_rustls::TlsAcceptor::from(Arc::new(config)).accept(stream).await.unwrap();
            assert_eq!(stream.read_u8().await.unwrap(), b'G');
            stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
            std::future::pending::<()>().await;
        };
        let request = HttpGet { tls: true, port, ..HttpGet::default() };
        assert_eq!(beside(server, get(&request, "127.0.0.1")).await.unwrap(), 204);
    }
}
