//! Turns a labelled pod into a guarded one.
