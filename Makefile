# Each target installs the system packages that it needs and that are missing.

.PHONY: demo test test-web e2e lint bench throwaway-cluster

demo:
	@scripts/need redis-server
	cargo run --locked -- demo

# The tests mostly wait for leases to run out, so more of them fit than there are cores.
test:
	@scripts/need redis-server faketime promtool redis-py
	cargo test --locked --no-fail-fast -- --test-threads 6

test-web: tests/web/node_modules
	@scripts/need redis-server chromium
	cargo build --locked
	npm test --prefix tests/web

e2e: throwaway-cluster
	@scripts/need redis-server promtool buildah busybox-static nft
	tests/pods/setup.sh
	cargo build --locked --example controller
	cargo test --locked --test pods -- --test-threads 8

# Also needs cargo-deny and helm.
lint: tests/web/node_modules tests/monitoring/node_modules
	@scripts/need shellcheck
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	cargo deny check licenses bans sources
	git grep -lE '^#!.*(/| )(ba)?sh$$' | xargs shellcheck
	helm lint --strict charts/tenure
	manifests/generate.sh --check
	npm run lint --prefix tests/web
	npm run lint --prefix tests/monitoring

throwaway-cluster:
	$(if $(E2E_KUBECONFIG),,$(error These tests wreck a cluster. Name a throwaway one in E2E_KUBECONFIG))

%/node_modules: %/package-lock.json
	npm ci --prefix $*
	@touch $@
