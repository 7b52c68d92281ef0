//! `grpc`: one call of the standard health service. Its two messages have one field each, so they are coded here.

use axum::body::Body;
use hyper::{Request, header};
use hyper_util::rt::{TokioExecutor, TokioIo};

use super::{Failure, USER_AGENT, authority, connect};
use crate::pod::beside;

/// Field 1 of `HealthCheckResponse`, with the value `SERVING`.
const SERVING: [u8; 2] = [0x08, 1];
/// A compression flag and a length precede each message.
const FRAME_HEADER_BYTES: usize = 5;
const MAX_REPLY_BYTES: usize = 10 << 10;

/// Passes if the server says that `service` is serving.
pub async fn check(host: &str, port: u16, service: &str) -> Result<(), Failure> {
    let request = Request::post(format!("http://{}/grpc.health.v1.Health/Check", authority(host, port)))
        .header(header::CONTENT_TYPE, "application/grpc")
        .header(header::TE, "trailers")
        .header(header::USER_AGENT, USER_AGENT)
        .body(Body::from(framed_request(service)))?;
    let stream = TokioIo::new(connect(host, port).await?);
    let (mut sender, connection) = hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await?;
    beside(connection, async {
        let (parts, body) = sender.send_request(request).await?.into_parts();
        // A call that fails outright has its status among the headers, and no message.
        if let Some(status) = parts.headers.get("grpc-status").filter(|status| *status != "0") {
            return Err(format!("the health call failed with gRPC status {}", status.to_str()?).into());
        }
        let reply = axum::body::to_bytes(Body::new(body), MAX_REPLY_BYTES).await?;
        match reply.get(FRAME_HEADER_BYTES..) {
            Some(message) if parts.status.is_success() && message.starts_with(&SERVING) => Ok(()),
            _ => Err(format!("the service {service:?} is not SERVING").into()),
        }
    })
    .await
}

/// A `HealthCheckRequest`, whose field 1 is the service's name.
fn framed_request(service: &str) -> Vec<u8> {
    let mut message = vec![0x0a];
    let mut length = service.len();
    while length >= 0x80 {
        message.push(length as u8 | 0x80);
        length >>= 7;
    }
    message.push(length as u8);
    message.extend(service.as_bytes());
    [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat()
}

#[cfg(test)]
mod tests {
    use hyper::Response;
    use hyper::body::Incoming;

    use super::*;

    /// Checks a server that gives this `ServingStatus`.
    async fn check_against(status: u8) -> Result<(), String> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let reply = hyper::service::service_fn(move |request: Request<Incoming>| async move {
            assert_eq!(request.uri().path(), "/grpc.health.v1.Health/Check");
            Response::builder().body(Body::from(vec![0, 0, 0, 0, 2, 0x08, status]))
        });
        let server = async {
            let stream = TokioIo::new(listener.accept().await.unwrap().0);
            hyper::server::conn::http2::Builder::new(TokioExecutor::new()).serve_connection(stream, reply).await
        };
        let outcome = beside(server, check("127.0.0.1", listener.local_addr().unwrap().port(), "db")).await;
        outcome.map_err(|failure| failure.to_string())
    }

    #[tokio::test]
    async fn only_serving_passes() {
        assert_eq!(check_against(1).await, Ok(()));
        assert_eq!(check_against(2).await, Err("the service \"db\" is not SERVING".into()));
    }

    #[test]
    fn the_services_name_is_framed_at_any_length() {
        assert_eq!(framed_request("db"), [0, 0, 0, 0, 4, 0x0a, 2, b'd', b'b']);
        assert_eq!(framed_request(&"x".repeat(300))[..8], [0, 0, 0, 1, 47, 0x0a, 0xac, 0x02]);
    }
}
