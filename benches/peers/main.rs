//! Times tenure beside its peers.

fn main() {}
