# One machine, nothing else needed. Settings and keys go in deploy/.env.
name: hookflash

services:
  hookflash:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      additional_contexts:
        project: ${HOOKFLASH_PROJECT:-./no-project}
    # Host networking keeps callers' real addresses, and SIP needs it. It listens on loopback, for a TLS proxy.
    network_mode: host
    command: [serve] # for phones: [serve, --sip, "203.0.113.10:5060"]
    env_file:
      - path: .env
        required: false
    volumes: [data:/data]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]
      start_period: 2m
    stop_grace_period: 630s # HOOKFLASH_DRAIN_SECONDS, plus time to close the remaining calls
    restart: unless-stopped
    init: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

volumes:
  data:
