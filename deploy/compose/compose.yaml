# `docker compose up --wait` in this folder serves https://localhost:8443.
name: anteroom

x-hardened: &hardened
  image: ${IMAGE:-anteroom:local}
  # The image is built here or loaded, never fetched by a name that anyone could hold.
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Writes secrets and a self-signed certificate on the first start, and nothing after it.
  setup:
    <<: *hardened
    build: ../..
    command: [init, /data, --if-absent, --self-signed, --host, "${PUBLIC_HOST:-localhost:8443}"]
    network_mode: none
    volumes: ["secrets:/data"]

  anteroom:
    <<: *hardened
    depends_on:
      setup: {condition: service_completed_successfully}
    environment:
      ANTEROOM_PROFILE: hosted
      ANTEROOM_PUBLIC_HOST: ${PUBLIC_HOST:-localhost:8443}
      ANTEROOM_ADMIN_SUBJECTS: ${ADMIN_SUBJECTS:-admin@example.test}
      ANTEROOM_TENANTS_FILE: /etc/anteroom/tenants.yaml
      ANTEROOM_HUMAN_SECRET_FILE: /run/anteroom/secrets/human
      ANTEROOM_AGENT_SECRET_FILE: /run/anteroom/secrets/agent
      ANTEROOM_HEALTH_SECRET_FILE: /run/anteroom/secrets/health
      ANTEROOM_TLS_CERT_FILE: /run/anteroom/tls/cert.pem
      ANTEROOM_TLS_KEY_FILE: /run/anteroom/tls/key.pem
    # This machine alone, until PUBLISH says otherwise.
    ports: ["${PUBLISH:-127.0.0.1:8443}:8443"]
    volumes:
      - data:/data
      - secrets:/run/anteroom:ro
      # The folder: a mount of the file alone would keep the old one when an editor replaces it.
      - ./tenants:/etc/anteroom:ro
      # A certificate of your own: a folder with cert.pem and key.pem that user 65532 can read.
      # - ./tls:/run/anteroom/tls:ro
    mem_limit: 2g
    pids_limit: 1024
    restart: unless-stopped
    stop_grace_period: 1m

volumes:
  data:
  secrets:
