# See docs/development.md.

PACKAGES ?= ./...
BENCH ?= .
SERVERS ?=
DIST ?= dist
URL ?= http://127.0.0.1:8080
RATE ?= 1000
DURATION ?= 10s

PLATFORMS := linux/amd64 linux/arm64 darwin/arm64 windows/amd64 aix/ppc64
BENCHMARKED := ./e2e ./sink/elastic ./source/beats ./sink/beats ./internal/store
LINTER_VERSION := 2.12.2
LINTER_DIR := $(CURDIR)/.tools/golangci-lint-$(LINTER_VERSION)
LINTER := $(LINTER_DIR)/bin/golangci-lint
VEGETA_VERSION := 12.13.0
VEGETA := $(CURDIR)/.tools/vegeta-$(VEGETA_VERSION)/vegeta

.PHONY: build run demo web test test-race lint cross dist bench load servers

build:
	go build -o bin/alogd ./cmd/alogd

run: build
	bin/alogd serve

# Sixty days of made-up traffic, so that the 30-day view has a period to compare with.
demo: build
	rm -rf data-demo
	bin/alogd generate --data data-demo --count 300000 --span 1440h
	bin/alogd serve --data data-demo

# Checks and rebuilds the tracker and the dashboard, and fails if that changed the committed files.
web:
	@set -e; for dir in web/tracker web/dashboard; do \
		(cd $$dir && npm ci --no-audit --no-fund && npm run lint && npm run typecheck && npm run test --if-present && npm run build); \
	done
	@changed=$$(git status --porcelain -- web/tracker/alog.js web/dashboard/dist); \
	test -z "$$changed" || { printf 'the built files differ from the committed ones; commit them:\n%s\n' "$$changed"; exit 1; }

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

dist:
	scripts/dist.sh $(DIST) $(PLATFORMS)

# The page is rewritten only if every benchmark passed.
bench: SHELL := bash
bench:
	@mkdir -p bin
	set -o pipefail; go test -p 1 $(BENCHMARKED) -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h | tee bin/bench.txt
	go run ./scripts/benchtable docs/performance.md <bin/bench.txt

# Sends the beacons of deploy/vegeta.txt to a running collector, which stores them under the site load.test.
load: $(VEGETA)
	sed 's|http://127.0.0.1:8080|$(URL)|' deploy/vegeta.txt | $(VEGETA) attack -rate $(RATE) -duration $(DURATION) | $(VEGETA) report

servers: $(VEGETA)
	scripts/install-servers.sh $(SERVERS)

# The secrets of docker-compose.yml. An existing file is never replaced.
.env:
	@umask 077; for name in ALOGD_ADMIN_PASSWORD ALOGD_ADMIN_TOKEN ALOGD_KEY ELASTIC_PASSWORD KIBANA_PASSWORD; do \
		echo "$$name=$$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"; \
	done >$@
	@echo "wrote .env: the dashboard's password is ALOGD_ADMIN_PASSWORD"

$(VEGETA):
	GOBIN=$(@D) go install github.com/tsenart/vegeta/v12@v$(VEGETA_VERSION)

# conda-forge has the linter ready built; compiling it takes minutes.
$(LINTER):
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --override-channels --channel conda-forge --prefix $(LINTER_DIR) golangci-lint=$(LINTER_VERSION); \
	else \
		GOBIN=$(LINTER_DIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION); \
	fi
