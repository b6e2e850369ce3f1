version: "2"

run:
  build-tags: [integration]
  timeout: 20m

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, revive, unconvert]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point down the layout table of docs/design.md.
      rules:
        model:
          files: ["**/analyzer/app/*.go"]
          list-mode: strict
          allow: [$gostd]
        below-coordinator:
          files: ["**/worker/**", "**/internal/report/**", "**/sink/**", "**/analyzer/**", "!$test"]
          deny:
            - pkg: github.com/stagescan/stagescan/coordinator
        below-worker:
          files: ["**/internal/report/**", "**/sink/**", "**/analyzer/**", "!$test"]
          deny:
            - pkg: github.com/stagescan/stagescan/worker
            - pkg: github.com/stagescan/stagescan/internal/queue
        below-report:
          files: ["**/sink/**", "**/analyzer/**", "!$test"]
          deny:
            - pkg: github.com/stagescan/stagescan/cmd/stagescan/internal/report
        analyzer:
          files: ["**/analyzer/**", "!$test"]
          deny:
            - pkg: github.com/stagescan/stagescan/sink
            - pkg: github.com/stagescan/stagescan/worker/source
        foundations:
          files: ["**/internal/queue/**", "**/internal/archive/**", "**/internal/store/**", "!$test"]
          deny:
            - pkg: github.com/stagescan/stagescan/analyzer
            - pkg: github.com/stagescan/stagescan/coordinator
            - pkg: github.com/stagescan/stagescan/cmd/stagescan/internal/report
            - pkg: github.com/stagescan/stagescan/sink
            - pkg: github.com/stagescan/stagescan/worker
        store:
          files: ["**/internal/store/**", "!$test"]
          deny:
            - pkg: github.com/stagescan/stagescan/internal/archive
            - pkg: github.com/stagescan/stagescan/internal/queue
        nats:
          files: [$all, "!$test", "!**/internal/queue/**", "!**/internal/testserver/**", "!**/tools/**"]
          deny:
            - pkg: github.com/nats-io
              desc: only internal/queue talks to NATS
        clouds:
          files: [$all, "!$test", "!**/internal/store/**", "!**/cmd/**", "!**/tools/**"]
          deny:
            - pkg: gocloud.dev
            - pkg: github.com/stagescan/stagescan/internal/store/cloud
              desc: only commands link the cloud SDKs
        arrow:
          files: [$all, "!$test", "!**/sink/**", "!**/analyzer/internal/timeline/**"]
          deny:
            - pkg: github.com/apache/arrow-go
              desc: only sink writes Parquet; Hudi's archived timelines are Parquet too
        cgo:
          files: [$all, "!$test", "!**/internal/fixture/**"]
          deny:
            - pkg: github.com/duckdb
              desc: the binary is pure Go
