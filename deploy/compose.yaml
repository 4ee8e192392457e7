# docker compose --file deploy/compose.yaml up --build
name: basisfit
services:
  basisfit:
    build: ..
    image: basisfit:0.1.0
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      BASISFIT_API_KEY: # passed on if it is set where Compose runs
      BASISFIT_MAX_MEMORY_BYTES: 4GiB
    cpus: 2
    mem_limit: 5g
    read_only: true
    tmpfs:
      - /tmp:size=128m
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 90s
    restart: unless-stopped
