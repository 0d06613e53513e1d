# rowlift with a PostgreSQL and a Redis of its own. docs/operations.md walks through it.
# There are no default passwords, and only the dashboard is published, on this machine's loopback.
name: rowlift

x-rowlift: &rowlift
  build: .
  restart: unless-stopped
  # Workers take up to 25 s to finish their chunks.
  stop_grace_period: 30s
  environment:
    DATABASE_URL: postgres://app:${POSTGRES_PASSWORD:?put a password of letters and digits in .env}@postgres/app
    REDIS_URL: redis://:${REDIS_PASSWORD:?put a password of letters and digits in .env}@redis
    ROWLIFT_CONFIG: /etc/rowlift/rowlift.toml
    ROWLIFT_LOG_FORMAT: json
  volumes:
    - files:/var/lib/rowlift/files
    - type: bind
      source: ./rowlift.toml
      target: /etc/rowlift/rowlift.toml
      read_only: true
      bind:
        create_host_path: false
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  healthcheck:
    test: [CMD, rowlift, doctor]
    interval: 1m
    timeout: 30s
    start_period: 10s

services:
  api:
    <<: *rowlift
    command: [api]
    ports:
      - 127.0.0.1:8420:8420
    healthcheck:
      test: [CMD, curl, --fail, --silent, http://127.0.0.1:8420/healthz]
      interval: 10s
      timeout: 5s

  worker:
    <<: *rowlift
    command: [worker]
    deploy:
      replicas: 2

  scheduler:
    <<: *rowlift
    command: [scheduler]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: app
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password of letters and digits in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server that makes the cluster at the first start does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=app]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # The queue is only a hint, so Redis keeps nothing on disk.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?put a password of letters and digits in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 30

volumes:
  files:
  postgres:
