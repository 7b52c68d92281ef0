//! Retries.

use std::fmt::Display;
use std::time::Duration;

use super::api::{Failure, explain};

/// Paces a loop: a rest after success, and growing pauses after failures, each of which is logged once.
#[derive(Default)]
pub struct Pace {
    failures: u32,
    logged: String,
}

impl Pace {
    /// How long to wait, unless something changes first.
    pub fn after(&mut self, what: impl Display, outcome: Result<(), Failure>, rest: Duration) -> Duration {
        let pause = match outcome {
            Ok(()) => {
                *self = Self::default();
                rest
            }
            Err(failure) => {
                let message = explain(&*failure);
                if message != self.logged {
                    tracing::warn!("cannot {what}, and will try again: {message}");
                }
                *self = Self { failures: self.failures + 1, logged: message };
                rest.min(Duration::from_millis(100) * 2u32.pow(self.failures.min(8)))
            }
        };
        // Loops that started together drift apart.
        pause.mul_f64(0.75 + fastrand::f64() / 4.0)
    }
}
