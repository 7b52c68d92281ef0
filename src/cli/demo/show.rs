//! The demo with the console: the tour's faults, over and over, beside some elections that are left in peace.

use std::time::Duration;

use futures_util::future::try_join_all;
use rustix::process::Signal;
use tokio::net::TcpListener;
use tokio::time::sleep;

use super::stage::{LEASE, NAME, NAMESPACE, Stage};
use super::tour;
use crate::admin::{Admin, State};
use crate::cli::{Outcome, console};
use crate::{Client, Error};

/// The time between two faults.
const INTERVAL: Duration = Duration::from_secs(6);
/// The other elections, and how many candidates each has.
const BYSTANDERS: [(&str, usize); 4] =
    [("cache-warmer", 1), ("outbox-relay", 2), ("scheduler", 3), ("search-indexer", 2)];

/// Runs until something fails.
pub async fn give(stage: &mut Stage) -> Outcome<()> {
    tour::open(stage).await?;
    let listener = TcpListener::from_std(crate::http::bind("127.0.0.1:0")?)?;
    let (admin, client) =
        (Admin::new(&stage.redis(), NAMESPACE, LEASE)?, Client::new(&stage.redis(), NAMESPACE, LEASE)?);
    println!("\nThe leader of {NAME} will be stopped or killed every {INTERVAL:?}. Ctrl-C ends the demo.");
    let routes = crate::console::routes(admin.clone(), None, console::invite(&listener)?);
    let replicas = BYSTANDERS.iter().flat_map(|&(name, count)| (0..count).map(move |replica| (name, replica)));
    let bystanders = try_join_all(replicas.map(|(name, replica)| campaign(&client, name, replica)));
    let others = async { tokio::try_join!(bystanders, hold_lock(&client)) };
    tokio::select! {
        failed = console::serve(listener, routes) => failed,
        failed = make_trouble(stage, &admin) => failed,
        failed = others => Ok(failed.map(drop)?),
    }
}

async fn make_trouble(stage: &mut Stage, admin: &Admin) -> Outcome<()> {
    for signal in [Signal::TERM, Signal::KILL].into_iter().cycle() {
        sleep(INTERVAL).await;
        if admin.election(NAMESPACE, NAME).await?.state != State::Led {
            continue;
        }
        match tour::depose(stage, signal).await {
            // The user may have paused it meanwhile, and then no successor comes.
            Err(_) if admin.election(NAMESPACE, NAME).await?.paused => {}
            deposed => deposed?,
        }
    }
    Ok(())
}

/// A candidate without work, which obeys the console.
async fn campaign(client: &Client, name: &str, replica: usize) -> Result<(), Error> {
    let elector = client.elector(name).id(format!("{name}-{replica}")).lease(LEASE).build()?;
    loop {
        elector.campaign().await?.lost().await;
    }
}

async fn hold_lock(client: &Client) -> Result<(), Error> {
    let lock = client.lock("schema-migration").id("migrate-job").lease(LEASE).build()?;
    loop {
        let guard = lock.try_acquire().await;
        sleep(INTERVAL * 10).await;
        drop(guard);
        sleep(INTERVAL / 2).await;
    }
}
