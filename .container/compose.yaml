# Meshsite with PostgreSQL. It needs a file .env in this folder: see docs/container.md.
name: meshsite

services:
  meshsite:
    build:
      context: ..
      dockerfile: .container/Dockerfile
    env_file: .env
    environment:
      DATABASE_URL: postgresql://meshsite@postgres/meshsite
      # Apart from the URL, where it would have to be percent-encoded.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      MESHSITE_URL: ${MESHSITE_URL:-http://127.0.0.1:8000}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      # The secret key, the key that signs the ledger, and the logs.
      - home:/data
      - models:/cache
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    # `serve` gives its processes 10 s to hand their work back.
    stop_grace_period: 30s
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17-trixie
    # As for Meshsite's private PostgreSQL. Statements and their errors stay out of the log: they can quote private text.
    command:
      - postgres
      - --max_connections=200
      - --log_min_messages=log
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
      - --log_parameter_max_length=0
    environment:
      POSTGRES_USER: meshsite
      POSTGRES_DB: meshsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that the image runs during its first set-up listens on a socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=meshsite]
      interval: 5s
      start_period: 2m
    shm_size: 256mb
    stop_grace_period: 1m
    restart: unless-stopped

volumes:
  home:
  models:
  database:
