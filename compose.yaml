# Set the three variables, for example each to the output of `openssl rand -hex 32`. Keep the key: it opens the vault.
services:
  patchbay:
    build: .
    init: true
    command: [serve, --host, 0.0.0.0, --public-url, "http://localhost:7410"]
    ports: ["127.0.0.1:7410:7410"]
    environment:
      PATCHBAY_DATABASE_URL: postgres://patchbay:${POSTGRES_PASSWORD:?}@database/patchbay
      PATCHBAY_SECRET_KEY: ${PATCHBAY_SECRET_KEY:?}
      PATCHBAY_TOKEN: ${PATCHBAY_TOKEN:?}
    depends_on:
      database: { condition: service_healthy }

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: patchbay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, patchbay]
      interval: 2s
      retries: 30

volumes:
  database:
