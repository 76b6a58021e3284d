# A validator and a grader on PostgreSQL and a Temporal server. Copy deploy/example.env to .env first.
name: assay

x-assay: &assay
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    postgres: { condition: service_healthy }
    temporal-namespace: { condition: service_completed_successfully }

x-shared: &shared
  DATABASE_URL: postgres://assay:${POSTGRES_PASSWORD:?set it in .env}@postgres/assay
  TEMPORAL_ADDRESS: temporal:7233
  # A grader serves a validator only if these agree.
  DOCKER_IMAGE: ${DOCKER_IMAGE:-}
  RUST_DOCKER_IMAGE: ${RUST_DOCKER_IMAGE:-}
  DOCKER_MEMORY: ${DOCKER_MEMORY:-}
  DOCKER_CPUS: ${DOCKER_CPUS:-}
  DOCKER_PIDS_LIMIT: ${DOCKER_PIDS_LIMIT:-}
  PER_TEST_TIMEOUT_S: ${PER_TEST_TIMEOUT_S:-}
  REWARD_PARTIAL_CREDIT: ${REWARD_PARTIAL_CREDIT:-}

services:
  postgres:
    image: postgres:16.4
    restart: unless-stopped
    environment:
      POSTGRES_USER: assay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ports: ['127.0.0.1:5432:5432']
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, assay], interval: 5s, retries: 20 }

  temporal-schema:
    image: temporalio/admin-tools:1.31.0
    entrypoint: [sh, /temporal-schema.sh]
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ['./deploy/temporal-schema.sh:/temporal-schema.sh:ro']
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: '5432'
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: assay
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?set it in .env}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
      TEMPORAL_VERSION_CHECK_DISABLED: '1'
    ports: ['127.0.0.1:7233:7233']
    volumes: ['./deploy/temporal.yaml:/etc/temporal/dynamic.yaml:ro']
    healthcheck: { test: [CMD, nc, -z, 127.0.0.1, '7233'], interval: 5s, retries: 30 }
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    image: temporalio/admin-tools:1.31.0
    restart: on-failure
    entrypoint: [sh, -c]
    command:
      [
        'temporal operator namespace describe -n default || temporal operator namespace create -n default --retention 720h',
      ]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DISABLE_NEWS_FETCH: 'true'
    ports: ['127.0.0.1:8233:8080']
    healthcheck: { test: [CMD, nc, -z, 127.0.0.1, '8080'], interval: 30s }
    depends_on:
      temporal: { condition: service_healthy }

  validator:
    <<: *assay
    command: [run, --role, validator]
    env_file: .env
    environment:
      <<: *shared
      WALLET_PATH: /wallets
      DATASET_DIR: ''
      STATUS_HOST: 0.0.0.0
      STATUS_PORT: '8235'
      TEMPORAL_UI_URL: http://127.0.0.1:8233
    ports: ['127.0.0.1:8235:8235']
    volumes:
      - validator:/var/lib/assay
      # The hotkey's file alone, so that the coldkey stays outside. It must be readable by uid 1000.
      - type: bind
        source: ${WALLET_PATH:-~/.bittensor/wallets}/${WALLET_NAME:-default}/hotkeys/${WALLET_HOTKEY:-default}
        target: /wallets/${WALLET_NAME:-default}/hotkeys/${WALLET_HOTKEY:-default}
        read_only: true
    healthcheck: { test: [CMD, assay, status], interval: 60s, start_period: 60s }

  grader:
    <<: *assay
    command: [run, --role, grader]
    environment:
      <<: *shared
      DOCKER_RUNTIME: ${DOCKER_RUNTIME:-}
    group_add: ['${DOCKER_GID:?set it in .env}']
    volumes: ['grader:/var/lib/assay', '/var/run/docker.sock:/var/run/docker.sock']
    healthcheck: { test: [CMD, assay, status, --role, grader], interval: 60s, start_period: 60s }

volumes:
  postgres:
  validator:
  grader:

networks:
  # Without IPv6 here, a miner with an IPv6 axon could not be reached.
  default:
    enable_ipv6: true
    ipam: { config: [{ subnet: 'fd5a:55a7:1::/64' }] }
