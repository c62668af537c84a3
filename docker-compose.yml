# A lab's server. docs/lab.md says how to fill in .env. There are no default passwords.
name: inductdb

x-worker-settings: &worker-settings
  INDUCTDB_URL: postgresql://worker@postgres/inductdb
  PGPASSWORD: ${WORKER_PASSWORD:?set WORKER_PASSWORD in .env}
  INDUCTDB_BROKER_URL: redis://:${BROKER_PASSWORD:?set BROKER_PASSWORD in .env}@valkey:6379

x-cpu-image: &cpu-image
  build:
    context: .
    args:
      TORCH_INDEX: https://download.pytorch.org/whl/cpu

x-worker: &worker
  environment: *worker-settings
  env_file:
    - path: endpoints.env
      required: false
  volumes: [cache:/cache]
  init: true
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    valkey: {condition: service_healthy}
  healthcheck:
    test: [CMD-SHELL, 'inductdb list workers | grep -q "^$$(hostname):"']
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  postgres:
    image: postgres:18
    user: postgres
    command: [postgres, -c, shared_buffers=1GB, -c, work_mem=32MB, -c, max_wal_size=4GB]
    shm_size: 1gb
    environment:
      POSTGRES_USER: admin
      POSTGRES_DB: inductdb
      POSTGRES_PASSWORD: ${ADMIN_PASSWORD:?set ADMIN_PASSWORD in .env}
    ports: ["${LISTEN_ADDRESS:-127.0.0.1}:${PORT:-5432}:5432"]
    volumes: [postgres:/var/lib/postgresql]
    restart: unless-stopped
    healthcheck:
      # By TCP, because the server that first sets the database up listens on a socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, admin, -d, inductdb]
      interval: 5s
      retries: 24

  # Messages only wake the workers, so none is saved and the port is not published.
  valkey:
    image: valkey/valkey:8
    user: valkey
    command: [sh, -c, 'exec valkey-server --save "" --requirepass "$$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${BROKER_PASSWORD:?set BROKER_PASSWORD in .env}
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s

  migrate:
    <<: *cpu-image
    command:
      - sh
      - -c
      - >-
        inductdb db upgrade &&
        printenv WORKER_PASSWORD | inductdb db add-user worker --role worker --password-stdin --update
    environment:
      INDUCTDB_URL: postgresql://admin@postgres/inductdb
      PGPASSWORD: ${ADMIN_PASSWORD:?set ADMIN_PASSWORD in .env}
      WORKER_PASSWORD: ${WORKER_PASSWORD:?set WORKER_PASSWORD in .env}
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: [*worker, *cpu-image]
    command: [inductdb, worker, --device, cpu]
    deploy:
      replicas: ${CPU_WORKERS:-2}

  # It has no login: each person signs in with their own. Its port is published on loopback alone,
  # for an SSH tunnel or a proxy that adds HTTPS.
  pages:
    <<: *cpu-image
    command:
      [inductdb, serve, --host, 0.0.0.0, --url, "${PAGES_URL:-http://localhost:${PAGES_PORT:-8080}}"]
    environment:
      INDUCTDB_URL: postgresql://postgres/inductdb
      FORWARDED_ALLOW_IPS: "*"
    ports: ["127.0.0.1:${PAGES_PORT:-8080}:8080"]
    volumes: [cache:/cache]
    init: true
    restart: unless-stopped
    depends_on:
      migrate: {condition: service_completed_successfully}

  collector-login:
    <<: *cpu-image
    profiles: [study]
    command:
      - sh
      - -c
      - >-
        printenv COLLECTOR_PASSWORD |
        inductdb db add-user collector --role collector --password-stdin --update
    environment:
      INDUCTDB_URL: postgresql://admin@postgres/inductdb
      PGPASSWORD: ${ADMIN_PASSWORD:?set ADMIN_PASSWORD in .env}
      COLLECTOR_PASSWORD: ${COLLECTOR_PASSWORD:-}
    restart: "no"
    depends_on:
      migrate: {condition: service_completed_successfully}

  # Its port is published on loopback alone, for a proxy that adds HTTPS and says who is asking.
  collector:
    <<: *cpu-image
    profiles: [study]
    command: [inductdb, study, serve, --host, 0.0.0.0]
    environment:
      INDUCTDB_URL: postgresql://collector@postgres/inductdb
      PGPASSWORD: ${COLLECTOR_PASSWORD:-}
      FORWARDED_ALLOW_IPS: "*"
    ports: ["127.0.0.1:${STUDY_PORT:-8000}:8000"]
    init: true
    restart: unless-stopped
    depends_on:
      collector-login: {condition: service_completed_successfully}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: .
    command: [inductdb, worker, --device, cuda]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

volumes:
  postgres:
  cache:
