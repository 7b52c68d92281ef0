# Each target installs the system packages that it needs and that are missing.

.PHONY: demo test test-servers servers test-web e2e lint bench peers throwaway-cluster

demo:
	@scripts/need redis-server
	cargo run --locked -- demo

# The tests mostly wait for leases to run out, so more of them fit than there are cores.
test:
	@scripts/need redis-server faketime prometheus promtool redis-py
	cargo test --locked --no-fail-fast -- --test-threads 6

# Each has an environment of its own, since valkey-server also installs a redis-server.
SERVERS := $(HOME)/.cache/tenure-tools
SERVER_PROGRAMS := $(SERVERS)/6.2/bin/redis-server $(SERVERS)/8/bin/redis-server $(SERVERS)/valkey/bin/valkey-server
STORE_TESTS := acl:: conformance:: managed:: a_sound_server primary_is_killed half_migrated writable_old_primary \
	rotated_certificates --skip wants_replicas --skip loading --skip without_publish

servers: $(SERVER_PROGRAMS)

$(SERVERS)/%/bin/redis-server:
	micromamba create -qy -p $(SERVERS)/$* -c conda-forge redis-server=$*

$(SERVERS)/valkey/bin/valkey-server:
	micromamba create -qy -p $(SERVERS)/valkey -c conda-forge valkey-server

test-servers: servers
	set -e; for server in $(SERVER_PROGRAMS); do \
		REDIS_SERVER=$$server cargo test --locked --test topologies --test simulation -- --test-threads 6 $(STORE_TESTS); \
	done

test-web: tests/web/node_modules
	@scripts/need redis-server chromium
	cargo build --locked
	npm test --prefix tests/web

e2e: throwaway-cluster
	@scripts/need redis-server promtool buildah busybox-static nft etcd
	tests/pods/setup.sh
	cargo build --locked --example controller
	cargo test --locked --test pods -- --test-threads 8

peers:
	@scripts/need redis-server etcd etcdctl
	benches/rivals/install.sh

# The operator comes last, since it leaves the cluster full.
bench: throwaway-cluster peers
	cargo bench --locked --no-run --bench peers --bench admin --bench operator
	cargo bench --locked --bench peers -- --chart docs/handover.svg
	cargo bench --locked --bench admin
	cargo bench --locked --bench operator

# Also needs cargo-deny, helm, ruff, and mypy with redis-py.
lint: tests/web/node_modules tests/monitoring/node_modules
	@scripts/need shellcheck
	cargo fmt --check
	cargo fmt --check --manifest-path benches/rivals/Cargo.toml
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	cargo deny check licenses bans sources
	git grep -lE '^#!.*(/| )(ba)?sh$$' | xargs shellcheck
	ruff check benches/rivals
	ruff format --check benches/rivals
	mypy --config-file benches/rivals/pyproject.toml benches/rivals
	helm lint --strict charts/tenure
	manifests/generate.sh --check
	npm run lint --prefix tests/web
	npm run lint --prefix tests/monitoring

throwaway-cluster:
	$(if $(E2E_KUBECONFIG),,$(error These tests wreck a cluster. Name a throwaway one in E2E_KUBECONFIG))

%/node_modules: %/package-lock.json
	npm ci --prefix $*
	@touch $@
