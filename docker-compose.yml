# Upwell on PostgreSQL and Redis. docs/operations.md says how to start it.
name: upwell

x-upwell: &upwell
  build: .
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://upwell:${POSTGRES_PASSWORD:?put a random POSTGRES_PASSWORD in .env}@postgres/upwell
    REDIS_URL: redis://redis:6379/0
    UPWELL_SECRET_KEY: ${UPWELL_SECRET_KEY:?put a random UPWELL_SECRET_KEY in .env}
    UPWELL_URL: ${UPWELL_URL:-http://127.0.0.1:8000}
  volumes:
    - data:/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-often: &often
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  web:
    <<: *upwell
    command: [upwell, serve, --host, 0.0.0.0, --port, "8000", --no-worker]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/')"]

  worker:
    <<: *upwell
    command: [upwell, worker, --no-scheduler]
    deploy:
      replicas: 2
    healthcheck:
      <<: *often
      test: [CMD, upwell, health, --worker]

  scheduler:
    <<: *upwell
    command: [upwell, scheduler]
    healthcheck:
      <<: *often
      test: [CMD, upwell, health]

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: upwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a random POSTGRES_PASSWORD in .env}
    volumes:
      # From version 18, the image keeps its data in a subdirectory for each major version.
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, upwell]
      interval: 5s

  redis:
    image: redis:8
    restart: unless-stopped
    # It carries only job ids, which are sent again if lost, so it keeps nothing on disk.
    command: [redis-server, --save, ""]
    user: redis
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  postgres:
