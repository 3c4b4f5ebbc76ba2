version: "2"

run:
  timeout: 15m
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - gocritic
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        event:
          files: ["${base-path}/event/**"]
          deny:
            - pkg: github.com/alogd/alogd/
              desc: event imports nothing of ours
          allow:
            - github.com/alogd/alogd/event
          list-mode: lax
        beacon:
          files: ["${base-path}/beacon/**"]
          deny:
            - pkg: github.com/alogd/alogd/
              desc: beacon is pure parsing and imports only event
          allow:
            - github.com/alogd/alogd/beacon
            - github.com/alogd/alogd/event
          list-mode: lax
        backends:
          files:
            - $all
            - "!$test"
            - "!${base-path}/cmd/alogd/**"
            - "!${base-path}/e2e/**"
            - "!${base-path}/internal/store/**"
          deny:
            - pkg: github.com/alogd/alogd/sink/
              desc: only cmd/alogd imports a concrete sink
            - pkg: github.com/alogd/alogd/source/
              desc: only cmd/alogd imports a concrete source
            - pkg: github.com/alogd/alogd/internal/store
              desc: only cmd/alogd imports the embedded store
          allow:
            - github.com/alogd/alogd/sink/sinktest
          list-mode: lax
        duckdb:
          files: [$all, "!${base-path}/internal/store/**"]
          deny:
            - pkg: github.com/duckdb/
              desc: internal/store is the only package that needs cgo
  exclusions:
    rules:
      # A deferred Close tidies up. Where Close decides whether data was written, call it in line and check it.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'
      - linters: [errcheck]
        path: _test\.go$
        text: '\.Close` is not checked'
      - linters: [noctx]
        path: _test\.go$

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
