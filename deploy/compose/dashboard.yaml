# The dashboard of docker-compose.yml, which sets the variables.
timezone: ${TIMEZONE}
public_url: ${PUBLIC_URL}

dashboard:
  from:
    url: http://elasticsearch:9200
    user: elastic
    password: ${ELASTIC_PASSWORD}

outputs:
  # For the demo page's beacons.
  - name: broker
    to: ${BROKER_URL}
