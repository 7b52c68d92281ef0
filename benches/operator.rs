//! Times the operator.

fn main() {}
