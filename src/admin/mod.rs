//! Inspects and steers elections.
