//! Leader election on Redis that stops the old leader's work before the new one's starts.

#[doc(hidden)]
pub mod protocol;

// The binary's own modules. Its tests and benchmarks reach into them, but they are not a stable interface.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod admin;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod console;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod operator;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod pod;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod supervisor;
