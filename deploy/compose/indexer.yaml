# The indexer and dashboard of docker-compose.yml, which sets the variables.
timezone: ${TIMEZONE}
public_url: ${PUBLIC_URL}
trusted_proxies: []

inputs:
  - from: ${BROKER_URL}

outputs:
  - name: elasticsearch
    to: http://elasticsearch:9200
    user: elastic
    password: ${ELASTIC_PASSWORD}

curate:
  rules:
    - {action: optimize, prefix: logstash-, older_than: 2, newer_than: 7}
    # Nothing is deleted unless you add a rule such as this one:
    #- {action: delete, prefix: logstash-, older_than: 90}
