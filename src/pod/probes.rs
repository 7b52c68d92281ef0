//! Runs the application's probes for one start of the work, with the allowances that the kubelet would have made.

use std::future::pending;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::net::Failure;
use super::plan::{Action, Plan, Probe};

const SHORTEST_RETRY: Duration = Duration::from_millis(50);

/// Makes one check.
pub trait Check: Sync {
    /// Passes or fails. The caller bounds its time.
    fn check(&self, action: &Action) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// The probing of one start of the work.
pub struct Prober<'a, C> {
    checker: &'a C,
    started: Instant,
    /// The unit of a probe's times. Tests shorten it.
    second: Duration,
}

impl<'a, C: Check> Prober<'a, C> {
    /// For work that starts now.
    pub fn new(checker: &'a C) -> Self {
        Self { checker, started: Instant::now(), second: Duration::from_secs(1) }
    }

    /// Reports each change of the work's readiness, and returns when the startup or liveness probe gives it up.
    pub async fn judge(&self, plan: &Plan, report: impl Fn(Result<(), Failure>)) -> String {
        if let Some(probe) = &plan.startup
            && let Err(failure) = self.first_verdict(probe).await
        {
            return format!("the startup probe failed: {failure}");
        }
        let readiness = async {
            match &plan.readiness {
                Some(probe) => self.follow(probe, report).await,
                None => report(Ok(())),
            }
            pending().await
        };
        let Some(probe) = &plan.liveness else { return readiness.await };
        tokio::select! {
            never = readiness => never,
            failure = self.until_failing(probe) => format!("the liveness probe failed: {failure}"),
        }
    }

    async fn check(&self, probe: &Probe) -> Result<(), Failure> {
        let outcome = timeout(self.second * probe.timeout_seconds, self.checker.check(&probe.action)).await;
        outcome.unwrap_or_else(|_| Err(format!("no answer within {}s", probe.timeout_seconds).into()))
    }

    fn period(&self, probe: &Probe) -> Duration {
        self.second * probe.period_seconds
    }

    /// Waits out the probe's initial delay.
    async fn open(&self, probe: &Probe) -> Instant {
        sleep_until(self.started + self.second * probe.initial_delay_seconds).await;
        Instant::now()
    }

    /// Waits for the probe to pass, for at least as long and as many checks as the kubelet would.
    ///
    /// It checks often at first and then ever more slowly, so that a handover does not wait out a long period.
    async fn first_verdict(&self, probe: &Probe) -> Result<(), Failure> {
        let opened = self.open(probe).await;
        let allowance = self.period(probe).saturating_mul(probe.failure_threshold);
        let (mut passes, mut failures) = (0, 0);
        loop {
            let is_last_chance = failures + 1 >= probe.failure_threshold && opened.elapsed() >= allowance;
            match self.check(probe).await {
                Ok(()) if passes + 1 >= probe.success_threshold => return Ok(()),
                Ok(()) => passes += 1,
                Err(failure) if is_last_chance => return Err(failure),
                Err(_) => (passes, failures) = (0, failures + 1),
            }
            let eager = (opened.elapsed() / 4).max(SHORTEST_RETRY).min(self.period(probe));
            sleep(if passes == 0 { eager } else { self.period(probe) }).await;
        }
    }

    /// Checks once a period until enough checks in a row have passed, or failed, and returns the last of them.
    async fn streak(&self, probe: &Probe, of_passes: bool) -> Result<(), Failure> {
        let needed = if of_passes { probe.success_threshold } else { probe.failure_threshold };
        let (mut last, mut streak) = (self.open(probe).await, 0);
        loop {
            sleep_until(last + self.period(probe)).await;
            last = Instant::now();
            let outcome = self.check(probe).await;
            streak = if outcome.is_ok() == of_passes { streak + 1 } else { 0 };
            if streak >= needed.max(1) {
                return outcome;
            }
        }
    }

    async fn until_failing(&self, probe: &Probe) -> Failure {
        self.streak(probe, false).await.expect_err("a streak of failures ends in one")
    }

    async fn follow(&self, probe: &Probe, report: impl Fn(Result<(), Failure>)) {
        let mut verdict = self.first_verdict(probe).await;
        loop {
            let ready = verdict.is_ok();
            report(verdict);
            verdict = self.streak(probe, !ready).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    const SECOND: Duration = Duration::from_millis(20);

    /// Plays each probe's script, one letter a check: `+` passes, `-` fails, and past its end a check never answers.
    #[derive(Default)]
    struct Scripts(Mutex<Vec<String>>);

    impl Check for Scripts {
        async fn check(&self, action: &Action) -> Result<(), Failure> {
            let Action::Exec(words) = action else { unreachable!() };
            let turn = self.note(&words[0]);
            match words[1].chars().nth(turn) {
                Some('+') => Ok(()),
                Some(_) => Err("sick".into()),
                None => pending().await,
            }
        }
    }

    impl Scripts {
        /// Logs an event, and counts the earlier ones like it.
        fn note(&self, event: &str) -> usize {
            let mut log = self.0.lock().unwrap();
            log.push(event.into());
            log.iter().filter(|logged| *logged == event).count() - 1
        }
    }

    fn probe(name: &str, script: &str, success_threshold: u32, failure_threshold: u32) -> Probe {
        let action = Action::Exec(vec![name.into(), script.into()]);
        let (initial_delay_seconds, period_seconds, timeout_seconds) = (0, 1, 1);
        Probe { action, initial_delay_seconds, period_seconds, timeout_seconds, success_threshold, failure_threshold }
    }

    /// The fatal verdict, what happened before it, and how many of the probes' seconds that took at least.
    async fn play(plan: Plan) -> (String, String, u32) {
        let scripts = Scripts::default();
        let prober = Prober { second: SECOND, ..Prober::new(&scripts) };
        let report = |verdict: Result<(), _>| _ = scripts.note(if verdict.is_ok() { "READY" } else { "UNREADY" });
        let verdict = prober.judge(&plan, report).await;
        let log = scripts.0.lock().unwrap().join(" ");
        (verdict, log, prober.started.elapsed().div_duration_f32(SECOND) as u32)
    }

    #[tokio::test]
    async fn the_other_probes_wait_for_the_startup_probe() {
        let (startup, liveness) = (Some(probe("s", "--+", 1, 30)), Some(probe("l", "-+--", 1, 2)));
        let (verdict, log, _) = play(Plan { startup, liveness, ..Plan::default() }).await;
        assert_eq!(verdict, "the liveness probe failed: sick");
        assert_eq!(log, "s s s READY l l l l");
    }

    #[tokio::test]
    async fn eager_checks_do_not_shorten_the_startup_allowance() {
        let startup = Probe { initial_delay_seconds: 5, period_seconds: 10, ..probe("s", &"-".repeat(99), 1, 2) };
        let (verdict, log, seconds) = play(Plan { startup: Some(startup), ..Plan::default() }).await;
        assert_eq!(verdict, "the startup probe failed: sick");
        assert!(seconds >= 25 && !log.contains("READY"), "{seconds} {log}");
    }

    #[tokio::test]
    async fn liveness_waits_for_its_delay_and_counts_silence_as_failure() {
        let liveness = Probe { initial_delay_seconds: 10, ..probe("l", "", 1, 1) };
        let (verdict, _, seconds) = play(Plan { liveness: Some(liveness), ..Plan::default() }).await;
        assert_eq!(verdict, "the liveness probe failed: no answer within 1s");
        assert!(seconds >= 12, "{seconds}");
    }

    #[tokio::test]
    async fn readiness_turns_only_at_its_thresholds() {
        let scripts = Scripts::default();
        let prober = Prober { second: SECOND, ..Prober::new(&scripts) };
        let probe = probe("r", "+-++--+---+-++", 2, 3);
        let (turns, mut seen) = tokio::sync::mpsc::unbounded_channel();
        let report = |verdict: Result<(), _>| turns.send((scripts.0.lock().unwrap().len(), verdict.is_ok())).unwrap();
        let three = async { [seen.recv().await, seen.recv().await, seen.recv().await].map(Option::unwrap) };
        let turns = crate::pod::beside(prober.follow(&probe, report), three).await;
        assert_eq!(turns, [(4, true), (10, false), (14, true)]);
    }
}
