# Needs Go and Node; it fetches the rest into .tools/ and node_modules/.
# The scripts are in .ci/.

GOLANGCI_VERSION := v2.15.0
export GOLANGCI := $(CURDIR)/.tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
golangci := .tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

# npm writes these files last.
npm := node_modules/.package-lock.json
npm-bench := bench/colyseus/node_modules/.package-lock.json

.PHONY: seaweedfs test test-go test-node fuzz lint lint-go lint-node fresh cross sim docs generate
.NOTPARALLEL:

# Everything. It goes on after a failure, so that one run shows them all.
test:
	@rm -f .tools/skipped
	@$(MAKE) --no-print-directory --keep-going lint fresh docs cross sim test-go fuzz test-node; \
		status=$$?; .ci/report-skips && exit $$status

test-go: $(npm) seaweedfs
	.ci/test-go

test-node: $(npm)
	.ci/test-node

# An S3 server for the tests of replay/s3.
seaweedfs:
	.ci/fetch-seaweedfs

fuzz:
	.ci/fuzz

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

docs:
	.ci/check-docs

cross:
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...
	CGO_ENABLED=0 GOOS=linux GOARCH=386 go build ./...

sim:
	.ci/check-sim

generate: $(npm)
	.ci/generate

$(golangci):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(npm): package-lock.json
	npm ci --no-audit --no-fund

$(npm-bench): bench/colyseus/package-lock.json
	cd bench/colyseus && npm ci --no-audit --no-fund
