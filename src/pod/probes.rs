//! Runs the application's probes for one start of the work, on the schedule that the kubelet would have kept.

use std::time::Duration;

use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep, sleep_until, timeout};

use super::net::Failure;
use super::plan::{Action, Plan, Probe};

const SHORTEST_RETRY: Duration = Duration::from_millis(50);

/// Probes work that began at `started` and reports each change of its readiness, which is false at first.
///
/// Returns, with the reason, when the start-up or liveness probe gives the work up.
pub async fn judge(
    plan: &Plan,
    started: Instant,
    perform: impl AsyncFn(&Action) -> Result<(), Failure>,
    report: impl Fn(Result<(), Failure>),
) -> String {
    let prober = Prober { started, perform };
    if let Some(probe) = &plan.startup {
        // The kubelet gives up after this many checks, the first of which may come a whole period late.
        let allowance = seconds(probe.initial_delay_seconds) + period(probe).saturating_mul(probe.failure_threshold);
        let is_spent = |failures| failures >= probe.failure_threshold && started.elapsed() >= allowance;
        if let Err(failure) = prober.first_pass(probe, is_spent).await {
            return format!("the startup probe failed: {failure}");
        }
    }
    let readiness = async {
        match &plan.readiness {
            Some(probe) => prober.readiness(probe, report).await,
            None => report(Ok(())),
        }
        std::future::pending().await
    };
    let Some(probe) = &plan.liveness else { return readiness.await };
    tokio::select! {
        never = readiness => never,
        failure = prober.until_failing(probe) => format!("the liveness probe failed: {failure}"),
    }
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

fn period(probe: &Probe) -> Duration {
    seconds(probe.period_seconds.max(1))
}

struct Prober<P> {
    started: Instant,
    perform: P,
}

impl<P: AsyncFn(&Action) -> Result<(), Failure>> Prober<P> {
    async fn check(&self, probe: &Probe) -> Result<(), Failure> {
        let outcome = timeout(seconds(probe.timeout_seconds), (self.perform)(&probe.action)).await;
        outcome.unwrap_or_else(|_| Err(format!("no answer within {}s", probe.timeout_seconds).into()))
    }

    fn opening(&self, probe: &Probe) -> Instant {
        (self.started + seconds(probe.initial_delay_seconds)).max(Instant::now())
    }

    /// Checks often at first and then ever more slowly, so that a handover does not wait out a long period.
    async fn first_pass(&self, probe: &Probe, is_spent: impl Fn(u32) -> bool) -> Result<(), Failure> {
        let opening = self.opening(probe);
        sleep_until(opening).await;
        let mut failures = 0_u32;
        while let Err(failure) = self.check(probe).await {
            failures = failures.saturating_add(1);
            if is_spent(failures) {
                return Err(failure);
            }
            sleep((opening.elapsed() / 4).clamp(SHORTEST_RETRY, period(probe))).await;
        }
        Ok(())
    }

    /// Checks once a period until `count` outcomes in a row are `wanted`, and returns the last of them.
    async fn streak(&self, probe: &Probe, count: u32, wanted: fn(&Result<(), Failure>) -> bool) -> Result<(), Failure> {
        let mut ticks = interval_at(self.opening(probe) + period(probe), period(probe));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut streak, mut outcome) = (0, Ok(()));
        while streak < count {
            ticks.tick().await;
            outcome = self.check(probe).await;
            streak = if wanted(&outcome) { streak + 1 } else { 0 };
        }
        outcome
    }

    async fn until_failing(&self, probe: &Probe) -> Failure {
        let last = self.streak(probe, probe.failure_threshold.max(1), Result::is_err).await;
        last.expect_err("a streak of failures ends in one")
    }

    async fn readiness(&self, probe: &Probe, report: impl Fn(Result<(), Failure>)) {
        let is_overdue = |_| self.started.elapsed() >= seconds(probe.initial_delay_seconds) + period(probe) * 3;
        let mut first = self.first_pass(probe, is_overdue).await;
        if first.is_ok() {
            for _ in 1..probe.success_threshold {
                sleep(period(probe)).await;
                first = self.check(probe).await;
                if first.is_err() {
                    break;
                }
            }
        }
        let mut ready = first.is_ok();
        report(first);
        loop {
            report(match ready {
                true => Err(self.until_failing(probe).await),
                false => self.streak(probe, probe.success_threshold.max(1), Result::is_ok).await,
            });
            ready = !ready;
        }
    }
}
