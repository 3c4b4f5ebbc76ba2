# Prometheus rules for alogd's admin port, scraped as the job "alogd". On the instance, `alogd status` names the cause and the fix.
groups:
  - name: alogd
    rules:
      - alert: AlogdDown
        expr: up{job="alogd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: AlogdRefusesEvents
        expr: alogd_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses new events: a spool or the disk is full."

      - alert: AlogdSpoolFilling
        expr: >-
          alogd_output_spool_bytes > 0.8 * alogd_output_spool_limit_bytes
          or alogd_output_spool_bytes > 0.2 * alogd_output_spool_limit_bytes
          and predict_linear(alogd_output_spool_bytes[10m], 3600) > alogd_output_spool_limit_bytes
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The spool of {{ $labels.output }} on {{ $labels.instance }} is nearly full, or will be within an hour."

      - alert: AlogdDeadLettersFilling
        expr: alogd_output_dead_bytes > 0.8 * alogd_output_dead_limit_bytes
        labels: {severity: critical}
        annotations:
          summary: "The dead letters of {{ $labels.output }} on {{ $labels.instance }} are nearly full, which stops the output."

      - alert: AlogdOutputFailing
        expr: alogd_output_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Output {{ $labels.output }} on {{ $labels.instance }} is failing. Its events wait."

      - alert: AlogdInputFailing
        expr: alogd_input_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Input {{ $labels.input }} on {{ $labels.instance }} is failing."

      - alert: AlogdOutputBehind
        expr: alogd_output_pending_seconds > 300 and alogd_output_failing == 0 and alogd_output_configured == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Output {{ $labels.output }} on {{ $labels.instance }} works, but is more than five minutes behind."

      # Not the lag against this indexer's rate: several indexers share one lag.
      - alert: AlogdBrokerLag
        expr: min_over_time(alogd_input_lag[10m]) > 10000 and deriv(alogd_input_lag[10m]) >= 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The backlog of input {{ $labels.input }} on {{ $labels.instance }} is not shrinking. The broker's retention may delete it."

      # Of several indexers, only one gets each heartbeat.
      - alert: AlogdHeartbeatLate
        expr: time() - max by (job, output) (alogd_output_heartbeat_timestamp_seconds and alogd_output_configured == 1) > 600
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "No heartbeat of the last ten minutes has reached output {{ $labels.output }}."

      - alert: AlogdEventsSetAside
        expr: alogd_problems{kind=~"dead|unmatched|removed"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds events that wait for alogd replay ({{ $labels.kind }})."

      - alert: AlogdVisitorsMiscounted
        expr: alogd_problems{kind=~"mixed_keys|untrusted_proxy"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} counts visitors wrongly ({{ $labels.kind }})."

      - alert: AlogdAccessLogDropping
        expr: increase(alogd_access_log_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write its access log. The events themselves are kept."
