#!/bin/sh
# Installs the peers that are libraries under target/peers, where the `peers` benchmark looks for them.
set -eu
cd "$(dirname "$0")"
home=../../target/peers

python3 -m venv "$home/venv"
"$home/venv/bin/pip" install --quiet --disable-pip-version-check --requirement requirements.txt
cargo build --release --locked --target-dir "$home"
