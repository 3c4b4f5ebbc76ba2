# Moves events from Redis to Elasticsearch or OpenSearch, and its own heartbeat into a daily file.
# In this folder: alogd index --config indexer.yml
inputs:
  - from: 'heartbeat:'
    message: epoch
    interval: 60

  - from: 'redis://${REDIS_ADDRESS:-127.0.0.1:6379}/0'
    key: logstash-list

outputs:
  - name: heartbeats
    to: 'file:${HEARTBEAT_LOGS:-/tmp/logstash-log}/log-%{+YYYY.MM.dd}.log'

  - name: search
    to: '${SEARCH_URL:-http://127.0.0.1:9200}'
    index: '${INDEX_PREFIX:-logstash}-%{type}-%{+YYYY.MM.dd}'
    workers: 5
    flush_size: 5000
    idle_flush_time: 10
    template_overwrite: true

routes: indexer.conf
