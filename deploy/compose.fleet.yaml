# LiveKit, its SIP service, Redis, PostgreSQL, a web node and workers, on one Linux host.
# Copy env.example to .env and fill it in: no secret has a default.
name: hookflash-fleet

x-hookflash: &hookflash
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    additional_contexts:
      project: ${HOOKFLASH_PROJECT:-./no-project}
  network_mode: host
  env_file:
    - path: .env
      required: false
  environment:
    LIVEKIT_URL: ws://127.0.0.1:7880
    LIVEKIT_API_KEY: ${LIVEKIT_API_KEY:?name the key in deploy/.env}
    LIVEKIT_API_SECRET: ${LIVEKIT_API_SECRET:?make one with openssl rand -hex 32}
    HOOKFLASH_LIVEKIT_PUBLIC_URL: ${HOOKFLASH_LIVEKIT_PUBLIC_URL:?where browsers reach LiveKit}
    HOOKFLASH_DATABASE_URL: postgresql://hookflash:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@127.0.0.1/hookflash
  volumes: [data:/data]
  depends_on:
    livekit: { condition: service_started }
    postgres: { condition: service_healthy }
  stop_grace_period: 630s # HOOKFLASH_DRAIN_SECONDS, plus time to close the remaining calls
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  web:
    <<: *hookflash
    command: [serve, --livekit]

  worker:
    <<: *hookflash
    command: [worker, --port, "0"] # they share the host's ports
    deploy:
      replicas: ${WORKERS:-2}

  livekit:
    image: livekit/livekit-server:v1.13.11
    network_mode: host
    environment:
      LIVEKIT_KEYS: "${LIVEKIT_API_KEY}: ${LIVEKIT_API_SECRET}"
      LIVEKIT_CONFIG: |
        port: 7880
        rtc:
          tcp_port: 7881
          port_range_start: 50000
          port_range_end: 60000
          use_external_ip: false
          node_ip: "${PUBLIC_IP:?the address at which callers and the trunk reach this host}"
          # Its own TURN server answers STUN. Without this line, callers are sent to Google's.
          stun_servers: ["${PUBLIC_IP}:3478"]
        turn:
          enabled: true
          udp_port: 3478
        redis:
          address: 127.0.0.1:6379
          password: "${REDIS_PASSWORD:?make one with openssl rand -hex 32}"
    depends_on:
      redis: { condition: service_healthy }
    restart: unless-stopped

  sip:
    image: livekit/sip:v1.23.0
    network_mode: host
    environment:
      LIVEKIT_API_KEY: ${LIVEKIT_API_KEY}
      LIVEKIT_API_SECRET: ${LIVEKIT_API_SECRET}
      SIP_CONFIG_BODY: |
        ws_url: ws://127.0.0.1:7880
        sip_port: 5060
        rtp_port: 10000-20000
        nat_1_to_1_ip: "${PUBLIC_IP}"
        hide_inbound_port: true
        redis:
          address: 127.0.0.1:6379
          password: "${REDIS_PASSWORD}"
    depends_on: [livekit]
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    # Redis stores the SIP trunks and dispatch rules, so it is persisted to disk.
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports: ["127.0.0.1:6379:6379"]
    volumes: [redis:/data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
    restart: unless-stopped

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: hookflash
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    ports: ["127.0.0.1:5432:5432"]
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hookflash]
      interval: 2s
      start_period: 1m
    restart: unless-stopped

volumes:
  data:
  postgres:
  redis:
