//! The clocks. Deadlines are on `CLOCK_BOOTTIME`, which goes on counting while the machine is suspended.

use std::time::{Duration, SystemTime};

use rustix::time::{ClockId, clock_gettime};

use crate::protocol::{BootTime, Now};

#[cfg(any(target_os = "linux", target_os = "android"))]
const CLOCK: ClockId = ClockId::Boottime;
#[cfg(not(any(target_os = "linux", target_os = "android")))]
const CLOCK: ClockId = ClockId::Monotonic;

/// The present instant.
pub fn now() -> BootTime {
    let time = clock_gettime(CLOCK);
    BootTime(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// Microseconds since 1970. It never decides who may work.
pub fn wall() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64)
}

pub(super) fn both() -> Now {
    Now { boot: now(), wall: wall() }
}

/// Waits until `instant` has passed.
pub async fn sleep_until(instant: BootTime) {
    while now() < instant {
        tokio::time::sleep(instant - now()).await;
    }
}
