# A cluster on one machine, to try things out: NATS, an S3 server, two workers and the server.
#
#   docker compose -f deploy/compose.yaml up --build --detach
#   docker compose -f deploy/compose.yaml run --rm coordinator
#
# Then open http://localhost:18080, as any user, with the token below for a password.
# Set LOGS to scan a folder other than the sample logs. The passwords are
# examples, and the published ports are on loopback.
name: stagescan

x-stagescan: &stagescan
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    AWS_ENDPOINT_URL: http://s3:9000
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: example
    AWS_SECRET_ACCESS_KEY: example-secret
    STAGESCAN_COORDINATOR_NATS: nats://stagescan:example@nats:4222
    STAGESCAN_WORKER_NATS: nats://stagescan:example@nats:4222
  volumes:
    - ${LOGS:-../testdata/logs}:/logs:ro
  depends_on: [nats, s3]

services:
  nats:
    image: nats:2.15.3
    command: [--config, /etc/nats/nats.conf]
    environment:
      NATS_PASSWORD: example
    volumes:
      - ./kubernetes/nats.conf:/etc/nats/nats.conf:ro

  s3:
    image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    entrypoint: [sh, -c, mkdir -p /data/analytics && exec minio server /data]
    environment:
      MINIO_ROOT_USER: example
      MINIO_ROOT_PASSWORD: example-secret
      MINIO_UPDATE: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["dataset:/data"]

  worker:
    <<: *stagescan
    command: [worker, --memory=2GiB, --allow-source=/logs, "--allow-dest=s3://analytics/stagescan"]
    restart: unless-stopped
    stop_grace_period: 40s # longer than the worker's drain timeout
    deploy:
      replicas: 2

  coordinator:
    <<: *stagescan
    command: [coordinator, /logs, "--out=s3://analytics/stagescan"]
    profiles: [scan] # runs on demand, not with "up"

  server:
    <<: *stagescan
    command: [serve, "s3://analytics/stagescan", "--addr=:18080", --token-file=/token, --allow-source=/logs]
    configs: [token]
    ports: ["127.0.0.1:18080:18080"]
    restart: unless-stopped # it exits until the first scan has made the dataset

configs:
  token:
    content: example-token-of-the-server

volumes:
  dataset:
