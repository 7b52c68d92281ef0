//! What the chart renders, and what it refuses.

use crate::harness::*;

fn render(values: &str) -> Result<String, String> {
    helm(&["template", "tenure", "charts/tenure", "--set", values])
}

#[test]
fn rendering_twice_gives_the_same_bytes_and_no_secret() {
    let rendered = render("console.enabled=true").unwrap();
    assert_eq!(rendered, render("console.enabled=true").unwrap());
    assert!(!rendered.contains("\nkind: Secret"));
}

#[test]
fn a_mistyped_key_and_a_password_in_a_url_are_refused() {
    for values in
        ["imge.tag=1", "redis.external.url=redis://a", "redis.external.urls={redis://:hunter2@a}", "maxLeaseSeconds=1"]
    {
        assert!(render(values).unwrap_err().contains("schema"), "{values}");
    }
}

#[test]
fn an_external_redis_replaces_the_bundled_one() {
    let rendered = render("redis.external.urls={redis+sentinel://a/main},redis.external.secret.name=login").unwrap();
    assert!(rendered.contains("redis+sentinel://a/main") && rendered.contains("--users=managed"));
    assert!(!rendered.contains("kind: StatefulSet"));
}
