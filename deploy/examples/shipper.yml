# Reads nginx's JSON access logs into Redis, and its own heartbeat into a daily file.
# In this folder: alogd ship --config shipper.yml
inputs:
  - from: 'heartbeat:'
    message: epoch
    interval: 60

  - from: 'file:'
    paths: ['${NGINX_LOGS:-/var/log/nginx}/*.log']
    type: web
    # With nginx in place of json, the filters are not needed, and events also get the dashboard's fields.
    codec: json

outputs:
  - name: heartbeats
    to: 'file:${HEARTBEAT_LOGS:-/tmp/logstash-log}/log-%{+YYYY.MM.dd}.log'

  - name: broker
    to: 'redis://${REDIS_ADDRESS:-127.0.0.1:6379}/0'
    key: logstash-list

routes: shipper.conf
