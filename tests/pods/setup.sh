#!/usr/bin/env bash
# Builds the test images, loads them into a throwaway cluster and installs the chart there.
#
#   E2E_KUBECONFIG   the cluster. It has one node, and this script and the tests run on that node
#   E2E_LOAD_IMAGE   a command that loads the image archive given as its last argument
#   E2E_IMAGE        a tenure image that is loaded already; by default, one is made of a debug build
#
# Needs buildah, helm, redis-server, prometheus, etcd and a static busybox. Run it again after changing the code.
set -euo pipefail
cd "$(dirname "$0")/../.."
export KUBECONFIG=${E2E_KUBECONFIG:?must name the kubeconfig of a throwaway cluster}
: "${E2E_LOAD_IMAGE:?must be a command that loads an image archive}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# add IMAGE PROGRAM [PATH]: copies a program, and the libraries that it needs, into an image's root.
add() {
  local root=$scratch/$1 program library
  program=$(command -v "$2")
  install -D "$program" "$root${3:-/bin/$2}"
  for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do
    install -D "$library" "$root$(realpath -s "$library")"
  done
}

# load IMAGE TAG [ENTRYPOINT]
load() {
  local container archive=$scratch/$1.tar
  container=$(buildah from scratch)
  buildah copy -q "$container" "$scratch/$1" /
  buildah config --user 65532:65532 --env PATH=/bin ${3:+--entrypoint "[\"$3\"]"} "$container"
  buildah commit -q --rm "$container" "docker-archive:$archive:localhost/$1:$2" >/dev/null
  $E2E_LOAD_IMAGE "$archive" >/dev/null
}

if [[ -z ${E2E_IMAGE-} ]]; then
  cargo rustc --bin tenure -- -C target-feature=+crt-static -C strip=symbols
  add tenure "${CARGO_TARGET_DIR:-target}/debug/tenure" /tenure
  E2E_IMAGE=localhost/tenure:$(sha256sum <"$scratch/tenure/tenure" | cut -c-12)
  load tenure "${E2E_IMAGE##*:}" /tenure
fi

add e2e-redis redis-server
add e2e-redis redis-cli
add e2e-redis sh
load e2e-redis 1

helm upgrade --install tenure charts/tenure --namespace tenure-system --create-namespace --wait --timeout 3m \
  --set-string "image.repository=${E2E_IMAGE%:*},image.tag=${E2E_IMAGE##*:}" \
  --set-string redis.image.repository=localhost/e2e-redis,redis.image.tag=1 --set console.enabled=true &
installing=$!

rustc --edition 2024 -O -C target-feature=+crt-static -C strip=symbols -o "$scratch/work" tests/pods/work.rs
add e2e-work "$scratch/work" /work
load e2e-work 1

add e2e-shell "$scratch/work" /work
add e2e-shell busybox
for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "$scratch/e2e-shell/bin/$applet"; done
load e2e-shell 1

add e2e-prometheus prometheus
load e2e-prometheus 1

add e2e-etcd etcd
load e2e-etcd 1

wait $installing
