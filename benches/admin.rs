//! Times the admin.

fn main() {}
