# Needs Go and Node; it fetches the rest into .tools/ and node_modules/.
# The scripts are in .ci/.

GOLANGCI_VERSION := v2.12.2
export GOLANGCI := $(CURDIR)/.tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
golangci := .tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

# npm writes these files last.
npm := node_modules/.package-lock.json
npm-bench := bench/colyseus/node_modules/.package-lock.json

.PHONY: dist test-dist test-tutorial tools seaweedfs test test-go test-node test-csharp test-c conformance chaos soak alerts fuzz fuzz-wire lint lint-go lint-node fresh schemas api lock cross sim docs generate
.NOTPARALLEL:

# The steps of `make test`. Tests, some of which wait on real time, run one
# after another; beside them run the steps that only compute. No step may write
# a file that a step of the other list reads.
waiting := test-go test-node test-csharp test-c conformance test-tutorial
computing := lint-go lint-node fresh schemas api docs sim fuzz-wire cross

# Everything. It goes on after a failure, so that one run shows them all.
test:
	@MAKE="$(MAKE)" .ci/run-steps "$(waiting)" "$(computing)"

tools: $(npm) $(npm-bench) seaweedfs

test-go: $(npm) seaweedfs
	.ci/test-go

test-node: $(npm)
	.ci/test-node

test-csharp:
	.ci/test-csharp

test-c:
	.ci/test-c

# The four clients through the same scenarios. It ends with a line of JSON.
conformance: $(npm)
	@.ci/conformance

# Outside CI: the demo on a cluster of processes that are killed and restarted. It
# ends with a line of JSON.
chaos:
	@go build -o .tools/chaos/ ./chaos ./cmd/evenstep
	@.tools/chaos/chaos -evenstep .tools/chaos/evenstep

# Outside CI: the demo under 1,000 bots for 15 minutes, then overloaded. It ends with
# a line of JSON. A shorter one: make soak SOAK="-bots 300 -duration 1m".
soak:
	@go build -o .tools/soak/ ./soak ./cmd/evenstep
	@.tools/soak/soak -evenstep .tools/soak/evenstep $(SOAK)

# Outside CI, since it needs promtool.
alerts:
	.ci/test-alerts

test-tutorial: $(npm)
	.ci/test-tutorial

# Too slow for `make test`.
test-dist: $(npm)
	.ci/test-dist

# Release packages, in dist/. docs/install.md has the values.
TARGETS := all
SDKS := all
dist: $(npm)
	go run ./internal/release -targets "$(TARGETS)" -sdks "$(SDKS)"

# An S3 server for the tests of replay/s3.
seaweedfs:
	.ci/fetch-seaweedfs

fuzz:
	.ci/fuzz

# What reads a stranger's bytes first. The other targets' seeds run as tests.
fuzz-wire:
	.ci/fuzz internal/frame internal/lane internal/link internal/seal internal/trunk internal/peerlink internal/lockstep internal/worldpack

lint: lint-go lint-node

lint-go: $(golangci)
	.ci/lint-go
	.ci/check-links
	.ci/test-import-rules

lint-node: $(npm) $(npm-bench)
	npm run lint
	npm run typecheck
	cd bench/colyseus && npm run build -- --noEmit

fresh: $(npm)
	.ci/check-fresh

schemas:
	.ci/check-schemas --frozen

api: $(npm)
	.ci/check-api

lock: $(npm)
	.ci/check-schemas --write-lock
	.ci/check-api --write-lock

docs:
	.ci/check-docs

cross:
	go run ./internal/crosscheck windows/amd64 darwin/arm64 linux/386

sim:
	.ci/check-sim

generate: $(npm)
	.ci/generate

$(golangci):
	.ci/fetch-golangci $(GOLANGCI_VERSION) "$(CURDIR)/$(@D)"

$(npm): package-lock.json
	npm ci --no-audit --no-fund

$(npm-bench): bench/colyseus/package-lock.json
	cd bench/colyseus && npm ci --no-audit --no-fund
