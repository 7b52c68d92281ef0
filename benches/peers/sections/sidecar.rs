//! How long an application waits to hear who leads.

use std::time::Instant;

use crate::report::{Times, row, table};
use crate::support::replica::{Replica, free_address};
use crate::support::{Redis, tenure, until};

/// Asks a leading sidecar each of its questions.
pub fn measure() {
    let (redis, address) = (Redis::ready(), free_address());
    let sidecar =
        Replica::start(tenure().args(["sidecar", "--name", "billing", "--redis", &redis.url(), "--http", &address]));
    until("the sidecar leads", || sidecar.get("/leader").0 == 200);
    table("The sidecar's answers", "Each request opens a connection.", &format!("Path | {}", Times::HEADINGS));
    for path in ["/", "/leader", "/readyz", "/metrics"] {
        let ask = |_| {
            let start = Instant::now();
            assert_eq!(sidecar.get(path).0, 200);
            start.elapsed()
        };
        row!("`{path}` | {}", (0..1000).map(ask).collect::<Times>().cells());
    }
}
