# Label Studio and acal, with PostgreSQL and Redis. docs/deployment.md is the guide.
#   cp .env.example .env    # then fill it in
#   docker compose up --detach --build
name: acal

x-acal: &acal
  build:
    context: .
    dockerfile: backend/Dockerfile
    args:
      TORCH_CPU_INDEX: ${TORCH_CPU_INDEX:?Set it in .env}
  init: true
  restart: unless-stopped
  environment:
    LABEL_STUDIO_URL: http://label-studio:8080
    LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:?Set it in .env}
    ACAL_PUBLIC_URL: ${ACAL_PUBLIC_URL:-http://localhost:8080}
    ACAL_BACKEND_URL: http://backend:9090
    ACAL_HOST: 0.0.0.0
    ACAL_PORT: "9090"
    ACAL_GATEWAY_HOST: 0.0.0.0
    ACAL_GATEWAY_PORT: ${ACAL_GATEWAY_PORT:-${GATEWAY_PORT:-9091}}
    # While one of these three is blank, the dashboard can set it.
    ACAL_GATEWAY_URL: ${ACAL_GATEWAY_URL:-}
    ACAL_NOTIFY: ${ACAL_NOTIFY:-}
    ACAL_NOTIFY_ANNOTATORS: ${ACAL_NOTIFY_ANNOTATORS:-}
    ACAL_LLM_API_KEY: ${ACAL_LLM_API_KEY:-}
    HF_TOKEN: ${HF_TOKEN:-}
    # A reverse proxy on the host arrives from Docker's own network, and names the real client.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-172.16.0.0/12,192.168.0.0/16}
    ACAL_PASSWORD: ${ACAL_PASSWORD:?Set it in .env}
    ACAL_HOME: /data
    ACAL_DATABASE_URL: postgresql://postgres@postgres:5432/acal
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    REDIS_URL: redis://redis:6379/0
  depends_on:
    label-studio: { condition: service_healthy }
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-checks: &checks
  interval: 15s
  timeout: 10s
  retries: 5

# A worker has no volume: it finds settings, models, scores and embeddings in PostgreSQL.
x-worker: &worker
  <<: *acal
  healthcheck:
    <<: *checks
    test: [CMD, python, -c, "import os, redis; redis.from_url(os.environ['REDIS_URL']).ping()"]

services:
  postgres:
    image: postgres:15.10
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./backend/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *checks
      # Over TCP, which stays closed while the image is still creating the databases.
      test: [CMD, pg_isready, --host, postgres, --port, "5432"]

  redis:
    image: redis:7.2.7
    restart: unless-stopped
    # It holds only waiting jobs, so it needs no volume.
    command: [redis-server, --port, "6379", --save, ""]
    healthcheck:
      <<: *checks
      test: [CMD, redis-cli, -p, "6379", ping]

  label-studio:
    image: heartexlabs/label-studio:1.23.2
    restart: unless-stopped
    # A legacy token is the only kind that can be chosen before the first start.
    # Label Studio stores the email in lower case, and then looks it up as it was typed.
    command:
      - sh
      - -c
      - >-
        LABEL_STUDIO_USERNAME=$$(echo "$$LABEL_STUDIO_USERNAME" | tr A-Z a-z) exec
        label-studio start --no-browser --internal-host 0.0.0.0 --port 8080 --enable-legacy-api-token
    environment:
      LABEL_STUDIO_HOST: ${ACAL_PUBLIC_URL:-http://localhost:8080}
      CSRF_TRUSTED_ORIGINS: ${ACAL_PUBLIC_URL:-http://localhost:8080}
      LABEL_STUDIO_USERNAME: ${MANAGER_EMAIL:?Set it in .env}
      LABEL_STUDIO_PASSWORD: ${MANAGER_PASSWORD:?Set it in .env}
      LABEL_STUDIO_USER_TOKEN: ${LABEL_STUDIO_API_KEY:?Set it in .env}
      LABEL_STUDIO_BASE_DATA_DIR: /label-studio/data
      DISABLE_SIGNUP_WITHOUT_LINK: "true"
      DJANGO_DB: postgresql
      POSTGRE_HOST: postgres
      POSTGRE_PORT: "5432"
      POSTGRE_NAME: label_studio
      POSTGRE_USER: postgres
      POSTGRE_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      # The backend has a private address, which Label Studio would otherwise refuse to call.
      ML_BLOCK_LOCAL_IP: "false"
      SSRF_PROTECTION_ENABLED: "false"
      COLLECT_ANALYTICS: "false"
      SENTRY_DSN: ""
      FRONTEND_SENTRY_DSN: ""
      LATEST_VERSION_CHECK: "false"
      FEATURE_FLAGS_OFFLINE: "true"
    ports:
      - ${PUBLISH_ON:-127.0.0.1}:8080:8080
    volumes:
      - label-studio:/label-studio/data
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *checks
      start_period: 5m
      test: [CMD, python3, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/health/')"]

  backend:
    <<: *acal
    command: [acal, up]
    volumes:
      - acal:/data
    ports:
      - ${PUBLISH_ON:-127.0.0.1}:9090:9090
      # The only port that annotators need.
      - ${GATEWAY_PUBLISH_ON:-127.0.0.1}:${GATEWAY_PORT:-9091}:${GATEWAY_PORT:-9091}
    healthcheck:
      <<: *checks
      start_period: 1m
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9090/health')"]

  worker:
    <<: *worker
    command: [acal, worker, --queue, routing]

  trainer:
    <<: *worker
    command: [acal, worker, --queue, training]

volumes:
  acal:
  label-studio:
  postgres:
