# browser -> nginx -> collector -> Kafka or Redis -> indexer -> Elasticsearch -> dashboard
#
#     make .env                      # random secrets; the dashboard's password is in there
#     docker compose up -d --wait
#
# Beacons: port 8080. Dashboard: http://localhost:8081/. Demo page: http://localhost:8081/demo/.
# See docs/deploying.md for Redis, Kibana and the other variables.

name: alogd

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotates, which the default driver does not

x-probe: &probe
  interval: 10s
  timeout: 5s
  start_period: 3m

# alogd waits for brokers and clusters by itself, so its services depend on no others.
x-alogd: &alogd
  <<: *service
  build:
    context: .
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  stop_grace_period: 45s
  healthcheck:
    <<: *probe
    test: [CMD, curl, -fsS, "http://127.0.0.1:8081/readyz"]

x-alogd-environment: &alogd-environment
  ALOGD_CONFIG: /etc/alogd/alogd.yaml
  ALOGD_KEY: ${ALOGD_KEY:?run make .env}
  ALOGD_ADMIN_PASSWORD: ${ALOGD_ADMIN_PASSWORD:?run make .env}
  ALOGD_ADMIN_TOKEN: ${ALOGD_ADMIN_TOKEN:-}
  BROKER_URL: ${BROKER_URL:-kafka://kafka:9092/alog}
  PUBLIC_URL: ${PUBLIC_URL:-http://localhost:${HTTP_PORT:-8080}}
  TIMEZONE: ${TIMEZONE:-UTC}

services:
  nginx:
    <<: *service
    image: nginx:1.30.4
    # By address, not by name: nginx must start, and keep its fallback log, while the collector is down.
    command:
      - sh
      - -c
      - >-
        sed 's/server 127.0.0.1:8080/server ${EDGE_NET:-10.213.0}.3:8080/' /etc/alogd/nginx.conf > /run/alog-nginx.conf &&
        exec nginx -c /run/alog-nginx.conf -g 'daemon off;'
    ports: ["${HTTP_PORT:-8080}:80"]
    volumes:
      - ./deploy/nginx.conf:/etc/alogd/nginx.conf:ro
      - nginx-logs:/var/log/alog
      - nginx-cache:/var/cache/alog-nginx
    networks:
      edge:
        ipv4_address: ${EDGE_NET:-10.213.0}.2
    ulimits:
      nofile: 16384
    healthcheck:
      <<: *probe
      # Any answer will do, since /healthz would be the collector's.
      test: [CMD, curl, -sS, -o, /dev/null, "http://127.0.0.1:80/"]

  collector:
    <<: *alogd
    command: [serve, --listen, ":8080", --admin, ":8081"]
    environment:
      <<: *alogd-environment
      NGINX_ADDRESS: ${EDGE_NET:-10.213.0}.2
    ports: ["127.0.0.1:8082:8081"]
    volumes:
      - ./deploy/compose/collector.yaml:/etc/alogd/alogd.yaml:ro
      - collector:/var/lib/alogd
      - nginx-logs:/var/log/alog:ro
    networks:
      default:
      edge:
        ipv4_address: ${EDGE_NET:-10.213.0}.3

  # Also the dashboard, since only the indexer knows how far behind the data is, and the demo page,
  # whose collector is why the command is serve and not index.
  indexer:
    <<: *alogd
    command: [serve, --listen, "127.0.0.1:8080", --admin, ":8081"]
    environment:
      <<: *alogd-environment
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD:?run make .env}
    ports: ["127.0.0.1:8081:8081"]
    volumes:
      - ./deploy/compose/indexer.yaml:/etc/alogd/alogd.yaml:ro
      - indexer:/var/lib/alogd

  kafka:
    <<: *service
    image: apache/kafka:4.1.0
    scale: ${KAFKA_SCALE:-1}
    environment:
      CLUSTER_ID: YWxvZ2QtY29tcG9zZS0wMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # alogd creates its topic, with several partitions.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # With no replica to rely on, it syncs before it acknowledges.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      # The longest outage of the indexer that loses nothing.
      KAFKA_LOG_RETENTION_HOURS: 168
    volumes: ["kafka:/var/lib/kafka/data"]
    stop_grace_period: 1m
    healthcheck:
      <<: *probe
      test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/9092"]

  redis:
    <<: *service
    profiles: [redis]
    image: redis:7.4.11
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory, 1gb, --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *probe
      test: [CMD-SHELL, "redis-cli -u redis://127.0.0.1:6379 ping | grep -q PONG"]

  elasticsearch:
    <<: *service
    image: &elasticsearch elasticsearch:8.19.20
    environment:
      discovery.type: single-node
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false"
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD:?run make .env}
      ES_JAVA_OPTS: -Xms${ELASTIC_HEAP:-1g} -Xmx${ELASTIC_HEAP:-1g}
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]
    stop_grace_period: 1m
    healthcheck:
      <<: *probe
      test:
        - CMD-SHELL
        - curl -fsS -u "elastic:$$ELASTIC_PASSWORD" 'http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=3s'

  # Kibana refuses to connect as the superuser, and its own user has no password at first.
  kibana-password:
    profiles: [kibana]
    image: *elasticsearch
    entrypoint: [sh, -c]
    command:
      - >-
        curl -fsS --retry 10 -u "elastic:$$ELASTIC_PASSWORD" -H 'Content-Type: application/json'
        -d "{\"password\":\"$$KIBANA_PASSWORD\"}" http://elasticsearch:9200/_security/user/kibana_system/_password
    environment:
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD:?run make .env}
      KIBANA_PASSWORD: ${KIBANA_PASSWORD:?run make .env}
    depends_on:
      elasticsearch: {condition: service_healthy}

  kibana:
    <<: *service
    profiles: [kibana]
    image: kibana:8.19.20
    environment:
      ELASTICSEARCH_HOSTS: http://elasticsearch:9200
      ELASTICSEARCH_USERNAME: kibana_system
      ELASTICSEARCH_PASSWORD: ${KIBANA_PASSWORD:?run make .env}
      TELEMETRY_OPTIN: "false"
    ports: ["127.0.0.1:5601:5601"]
    depends_on:
      kibana-password: {condition: service_completed_successfully}
    healthcheck:
      <<: *probe
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:5601/api/status"]

networks:
  edge:
    ipam:
      config:
        - subnet: ${EDGE_NET:-10.213.0}.0/29

volumes:
  nginx-logs:
  nginx-cache:
  collector:
  indexer:
  kafka:
  redis:
  elasticsearch:
