# The collector of docker-compose.yml, which sets the variables.
timezone: ${TIMEZONE}
public_url: ${PUBLIC_URL}
trusted_proxies: ["${NGINX_ADDRESS}"]

inputs:
  # The beacons that nginx answered while the collector was away.
  - name: fallback
    from: file:/var/log/alog/fallback.log
    codec: nginx
    tail_files: false
  # Its delay tells the dashboard how far behind Elasticsearch is.
  - from: "heartbeat:"

outputs:
  # The name keeps the spool when Kafka is exchanged for Redis.
  - name: broker
    to: ${BROKER_URL}
