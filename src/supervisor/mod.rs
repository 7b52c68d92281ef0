//! Runs the guarded work, and stops it in time.
