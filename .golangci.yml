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
      # Who may import which library. integration/layout checks the imports within the project.
      rules:
        nats:
          files: [$all, "!$test", "!**/internal/queue/**", "!**/testkit/**", "!**/tools/**"]
          deny:
            - pkg: github.com/nats-io
              desc: only internal/queue talks to NATS
        clouds:
          files: [$all, "!$test", "!**/internal/store/**", "!**/cmd/**", "!**/sink/cloud/**", "!**/tools/**"]
          deny:
            - pkg: github.com/stagescan/stagescan/internal/store/cloud
              desc: only commands link the cloud SDKs
        grpc:
          # integration/layout also finds these where another library brings them in.
          files: [$all]
          deny:
            - pkg: gocloud.dev
              desc: it links gRPC and OpenTelemetry
            - pkg: cloud.google.com/go
              desc: it links gRPC, xDS and OpenTelemetry; internal/store/cloud asks GCS over plain HTTP
            - pkg: google.golang.org/api
              desc: it links gRPC and OpenTelemetry
        arrow:
          files: [$all, "!$test", "!**/sink/**", "!**/analyzer/internal/timeline/**"]
          deny:
            - pkg: github.com/apache/arrow-go
              desc: only sink writes Parquet; Hudi's archived timelines are Parquet too
        cgo:
          files: [$all, "!$test", "!**/testkit/**"]
          deny:
            - pkg: github.com/duckdb
              desc: the binary is pure Go
        iceberg:
          files: [$all, "!$test"]
          deny:
            - pkg: github.com/apache/iceberg-go
              desc: it only checks our metadata, since linking it slows the start of every command
