//! The manual's fencing example, against a real resource.

use crate::support::{Proxy, Redis};
use crate::{SHORT, candidate, soon};

#[tokio::test]
async fn a_fenced_resource_refuses_a_deposed_leaders_late_write() {
    let manual = include_str!("../../docs/library.md");
    let script = manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap();
    let (redis, resource) = (Redis::ready(), Redis::start());
    let write = |token: u64, value: &str| {
        redis::Script::new(script).key("report").arg(token).arg(value).invoke::<()>(&mut resource.connection())
    };
    let proxy = Proxy::to(redis.port);
    let deposed = soon(candidate(&proxy.url(), "a", SHORT).campaign()).await.unwrap();
    write(deposed.token(), "first").unwrap();

    proxy.silence();
    let successor = soon(candidate(&redis.url(), "b", SHORT).campaign()).await.unwrap();
    write(successor.token(), "second").unwrap();
    assert_eq!(write(deposed.token(), "late").unwrap_err().code(), Some("FENCED"));
    assert_eq!(resource.query::<String>(&["HGET", "report", "value"]), "second");
}
