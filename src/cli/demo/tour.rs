//! The demo's script. Every figure that it prints comes from the work's own notes.

use std::io::Write;
use std::time::Duration;

use rustix::process::Signal;

use super::journal::Span;
use super::stage::{LEASE, NAME, Stage};
use crate::cli::Outcome;
use crate::elector::clock;

const CANDIDATES: [&str; 3] = ["alpha", "bravo", "charlie"];

/// Time for the reader, and for a new candidate to stand by.
const BEAT: Duration = Duration::from_millis(800);

/// Prints a line. Unlike `println!` it fails without a panic, so that `tenure demo | head` cleans up too.
macro_rules! say {
    ($($text:tt)*) => { writeln!(std::io::stdout(), $($text)*)? };
}

/// Shows each fault once, then checks the guarantee.
pub async fn give(stage: &mut Stage) -> Outcome<()> {
    open(stage).await?;
    depose(stage, Signal::TERM).await?;
    depose(stage, Signal::KILL).await?;
    restart_redis(stage).await?;
    judge(&stage.spans()?)
}

/// Starts Redis and the candidates, and waits for a leader.
pub async fn open(stage: &mut Stage) -> Outcome<()> {
    stage.restart_redis().await?;
    stage.init().await?;
    say!("Started a private Redis at {}, and three replicas of", stage.url());
    say!("  tenure run --name {NAME} --lease {LEASE:?} -- WORK");
    say!("The work notes the time every millisecond, and each gap below is read from those notes.\n");
    CANDIDATES.iter().try_for_each(|id| stage.start(id))?;
    let first = stage.wait_for("a replica led", async || Ok(stage.spans()?.pop())).await?;
    say!("  {} leads with token {}", first.id, first.token);
    Ok(())
}

/// Ends the leader with `signal`, reports the handover, and starts the old leader again as a standby.
pub async fn depose(stage: &mut Stage, signal: Signal) -> Outcome<()> {
    let (verb, how) = match signal {
        Signal::KILL => ("Killing", "SIGKILL, as a crash does"),
        _ => ("Stopping", "SIGTERM, as a rollout does"),
    };
    tokio::time::sleep(BEAT).await;
    let (index, leader) = latest(stage)?;
    say!("\n{verb} {} with {how}", leader.id);
    // Nothing is read or started meanwhile, which would compete with the handover for the CPU.
    stage.end(&leader.id, signal).await?;
    tokio::time::sleep(BEAT / 8).await;
    let handed_over = handover(stage, index).await;
    stage.start(&leader.id).and(handed_over)
}

/// Restarts Redis, and watches the work for longer than a lease.
async fn restart_redis(stage: &mut Stage) -> Outcome<()> {
    tokio::time::sleep(BEAT).await;
    let (index, leader) = latest(stage)?;
    say!("\nRestarting Redis, which forgets the lock");
    stage.restart_redis().await?;
    let until = clock::now() + LEASE * 5 / 4;
    stage.wait_for("the work went on", async || Ok(stage.spans()?.pop().filter(|span| span.last > until))).await?;
    if latest(stage)?.0 > index {
        return handover(stage, index).await;
    }
    say!("  {} still leads with token {}: it restored its lock, and its work never stopped", leader.id, leader.token);
    Ok(())
}

fn latest(stage: &Stage) -> Outcome<(usize, Span)> {
    Ok(stage.spans()?.into_iter().enumerate().next_back().ok_or("the work's notes have gone")?)
}

/// Reports the successor of the leadership at `index`.
async fn handover(stage: &Stage, index: usize) -> Outcome<()> {
    let pair = async || Ok(stage.spans()?.array_windows().nth(index).cloned());
    let [old, new] = stage.wait_for("a successor led", pair).await?;
    let gap = (new.first - old.last).as_secs_f64() * 1000.0;
    say!("  {} leads with token {}, after a gap of {gap:.1} ms", new.id, new.token);
    Ok(())
}

fn judge(spans: &[Span]) -> Outcome<()> {
    if let Some([old, new]) = spans.array_windows().find(|[old, new]| new.first <= old.last || new.token <= old.token) {
        return Err(format!("the guarantee was broken between {old:?} and {new:?}; please report this").into());
    }
    say!("\n{} leaderships: no two worked at once, and each token was higher than the last.", spans.len());
    Ok(())
}
