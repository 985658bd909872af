# cbr beside a Docker swarm; see docs/deploy.md.
version: "3.8"

services:
  cbr:
    image: ${CBR_IMAGE:?name the image that you built from deploy/Dockerfile}
    command: watch --source swarm --listen 0.0.0.0:9227 ${CBR_FLAGS:-}
    user: "65532:${DOCKER_GID:?give the group of /var/run/docker.sock}"
    read_only: true
    cap_drop: [ALL]
    volumes:
      # Whoever holds this socket controls the engine, even where it is mounted read-only.
      - /var/run/docker.sock:/var/run/docker.sock:ro
      - store:/var/lib/cbr
    networks: [monitoring]
    deploy:
      labels: {cbr.paused: "true"}
      placement:
        # The store is a local volume, so the advisor stays on one manager.
        constraints:
          - node.role == manager
          - node.hostname == ${CBR_NODE:?name the manager that keeps the store}
      resources:
        reservations: {cpus: "0.05", memory: 128M}

volumes:
  store:

networks:
  monitoring:
    external: true
    name: ${CBR_NETWORK:?name the network that Prometheus is on}
