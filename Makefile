# See docs/development.md.

PACKAGES ?= ./...
BENCH ?= .
SERVERS ?=

PLATFORMS := linux/amd64 linux/arm64 darwin/arm64 windows/amd64 aix/ppc64
LINTER_VERSION := 2.12.2
LINTER_DIR := $(CURDIR)/.tools/golangci-lint-$(LINTER_VERSION)
LINTER := $(LINTER_DIR)/bin/golangci-lint

.PHONY: build run test test-race lint cross bench servers

build:
	go build -o bin/alogd ./cmd/alogd

run: build
	bin/alogd serve

test:
	@scripts/test.sh $(PACKAGES)

test-race:
	@scripts/test.sh -race $(PACKAGES)

lint: $(LINTER)
	$(LINTER) run $(PACKAGES)

cross:
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		echo "bin/$$os-$$arch/"; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -o bin/$$os-$$arch/ ./cmd/alogd; \
	done

bench:
	go test ./e2e -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h

servers:
	scripts/install-servers.sh $(SERVERS)

# conda-forge has the linter ready built; compiling it takes minutes.
$(LINTER):
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --override-channels --channel conda-forge --prefix $(LINTER_DIR) golangci-lint=$(LINTER_VERSION); \
	else \
		GOBIN=$(LINTER_DIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION); \
	fi
