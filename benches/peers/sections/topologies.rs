//! `tenure run` on each kind of Redis, and over slow links.

use std::time::{Duration, Instant};

use super::{millis, seconds};
use crate::field::{Fault, Field, Setup};
use crate::groups::{self, Certificates, Cluster, Sentinels};
use crate::peer::Kind;
use crate::report::{Times, row, table, time};
use crate::server::{Server, nodes};
use crate::support::{Proxy, Redis, tenure};

/// Measures start-up and handover on each.
pub fn measure() {
    table(
        "Other kinds of Redis",
        "Start-up runs from launching `tenure run` on a free election to its work's first instruction; a handover, from \
         the work's exit to the successor's.",
        &format!("Redis | Start-up, median | Handover: {}", Times::HEADINGS.replacen('M', "m", 1)),
    );
    let plain = groups::Setup::default();
    on("One node", &Redis::start().url(), &[]);
    on("Three independent nodes", &nodes(3).1, &[]);
    on("Sentinel", &Sentinels::start(plain).url(), &[]);
    on("Cluster", &Cluster::start(plain).url(), &[]);

    let certificates = Certificates::new();
    let (_redis, port) = groups::Setup { tls: Some(&certificates), ..plain }.server(&[]);
    let files = [("TENURE_TLS_CA", "ca.crt"), ("TENURE_TLS_CERT", "client.crt"), ("TENURE_TLS_KEY", "client.key")];
    let variables = files.map(|(variable, file)| (variable, certificates.path(file)));
    on("TLS, with client certificates", &format!("rediss://127.0.0.1:{port}"), &variables);

    for delay in [millis(1), millis(20)] {
        let redis = Redis::start();
        let link = Proxy::to(redis.port);
        link.delay(delay / 2);
        on(&format!("{delay:?} of delay (a round trip takes {})", time(round_trip(&link))), &link.url(), &[]);
    }
}

fn on(title: &str, urls: &str, variables: &[(&'static str, String)]) {
    let init = tenure().arg("init").env("TENURE_REDIS", urls).envs(variables.iter().cloned()).output().unwrap();
    assert!(init.status.success(), "{}", String::from_utf8_lossy(&init.stderr));
    let setup = Setup { variables: variables.into(), ..Kind::Run.usual().into() };
    let mut field = Field::on(Server::Urls(urls.into()), setup);
    let start_ups: Times = (0..9).map(|_| field.start_up()).collect();
    let handovers = Times::gaps(field.repeat(Fault::Stop, 50, seconds(4)));
    row!("{title} | {} | {}", time(start_ups.median()), handovers.cells());
}

fn round_trip(link: &Proxy) -> Duration {
    let mut connection = redis::Client::open(link.url()).unwrap().get_connection().unwrap();
    let ping = |_| {
        let start = Instant::now();
        redis::cmd("PING").exec(&mut connection).unwrap();
        start.elapsed()
    };
    (0..21).map(ping).collect::<Times>().median()
}
