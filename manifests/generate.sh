#!/usr/bin/env bash
# Renders the chart's defaults into install.yaml. With --check, fails if that file is stale instead.
set -euo pipefail
cd "$(dirname "$0")/.."

render() {
  cat <<END
# Generated from charts/tenure by manifests/generate.sh.
apiVersion: v1
kind: Namespace
metadata:
  name: tenure-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
END
  # Helm's versions differ in their blank lines.
  helm template tenure charts/tenure --namespace tenure-system --no-hooks --skip-tests --kube-version 1.34.0 | sed '/^$/d'
}

case "${1-}" in
"") rendered=$(render) && echo "$rendered" >manifests/install.yaml ;;
--check) render | diff -u manifests/install.yaml - || { echo "stale: run manifests/generate.sh" >&2; exit 1; } ;;
*) echo "usage: $0 [--check]" >&2; exit 2 ;;
esac
