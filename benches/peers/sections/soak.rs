//! Whether the shortest lease holds on a machine with no core to spare.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Run, millis, seconds};
use crate::field::Field;
use crate::peer::Kind;
use crate::report::{number, row, table};
use crate::support::work::breaches;
use crate::{machine, usage};

/// Leaves three candidates alone, and counts how often the work changed hands or began again.
pub fn measure(run: &mut Run) {
    let (peer, length) = (Kind::Run.lease(millis(500)), run.options.soak_for);
    let threads = if run.options.already_busy { 0 } else { machine::cores() };
    let mut field = Field::new(peer);
    field.settle();
    let loads = keeping_busy(threads, || sample_load(length));

    let spans = field.spans();
    table(
        "The shortest lease, with every core busy",
        &format!(
            "Three candidates and Redis for {}, beside {threads} busy threads.",
            humantime::format_duration(length)
        ),
        "Runner | Needless handovers | Overlaps | Mean load average | Highest",
    );
    let (mean, highest) = (loads.iter().sum::<f64>() / loads.len() as f64, loads.iter().copied().fold(0.0, f64::max));
    row!("{peer} | {} | {} | {} | {}", spans.len() - 1, breaches(&spans).len(), number(mean), number(highest));
    run.targets.never("Needless handovers of a 500 ms lease with every core busy", spans.len() - 1);
    if spans.len() > 1 {
        spans.iter().for_each(|span| eprintln!("{span:?}"));
        field.candidates.iter().for_each(|candidate| eprintln!("--- {}\n{}", candidate.id, candidate.process.log()));
    }
}

fn keeping_busy<T>(threads: usize, job: impl FnOnce() -> T) -> T {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| while !std::hint::black_box(done.load(Ordering::Relaxed)) {});
        }
        let result = job();
        done.store(true, Ordering::Relaxed);
        result
    })
}

fn sample_load(length: Duration) -> Vec<f64> {
    let (start, mut loads) = (Instant::now(), vec![usage::load()]);
    while let Some(left) = length.checked_sub(start.elapsed()) {
        std::thread::sleep(left.min(seconds(5)));
        loads.push(usage::load());
    }
    loads
}
