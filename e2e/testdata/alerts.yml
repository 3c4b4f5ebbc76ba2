# For `promtool test rules`: the series of one instance that is well, and of one that is not.
rule_files: [alerts.yml]
tests:
  - name: busy, with a short outage and a backlog that is draining
    interval: 1m
    input_series:
      - {series: 'up{job="alogd"}', values: 1x18 0 1}
      - {series: alogd_ready, values: 1x20}
      - {series: 'alogd_problems{kind="dead"}', values: 0x20}
      - {series: alogd_access_log_dropped_total, values: 7x20}
      - {series: 'alogd_input_failing{input="kafka"}', values: 0x17 1 1 1}
      - {series: 'alogd_input_lag{input="kafka"}', values: 900000-20000x20}
      - {series: 'alogd_output_configured{output="es"}', values: 1x20}
      - {series: 'alogd_output_failing{output="es"}', values: 0x17 1 1 1}
      - {series: 'alogd_output_pending_seconds{output="es"}', values: 0x17 60 120 180}
      - {series: 'alogd_output_spool_bytes{output="es"}', values: 600-10x20}
      - {series: 'alogd_output_spool_limit_bytes{output="es"}', values: 1000x20}
      - {series: 'alogd_output_dead_bytes{output="es"}', values: 0x20}
      - {series: 'alogd_output_dead_limit_bytes{output="es"}', values: 1000x20}
      - {series: 'alogd_output_heartbeat_timestamp_seconds{output="es"}', values: 0+60x20}
      - {series: 'alogd_output_configured{instance="idle", output="es"}', values: 1x20}
      - {series: 'alogd_output_heartbeat_timestamp_seconds{instance="idle", output="es"}', values: 0x20}
    promql_expr_test:
      - {eval_time: 20m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}

  - name: everything wrong
    interval: 1m
    input_series:
      - {series: 'up{job="alogd"}', values: 0x20}
      - {series: alogd_ready, values: 0x20}
      - {series: 'alogd_problems{kind="dead"}', values: 1x20}
      - {series: 'alogd_problems{kind="mixed_keys"}', values: 1x20}
      - {series: alogd_access_log_dropped_total, values: 0+1x20}
      - {series: 'alogd_input_failing{input="kafka"}', values: 1x20}
      - {series: 'alogd_input_lag{input="kafka"}', values: 20000+100x20}
      - {series: 'alogd_output_configured{output="down"}', values: 1x20}
      - {series: 'alogd_output_failing{output="down"}', values: 1x20}
      - {series: 'alogd_output_pending_seconds{output="down"}', values: 400+60x20}
      - {series: 'alogd_output_spool_bytes{output="down"}', values: 0+15x20}
      - {series: 'alogd_output_spool_limit_bytes{output="down"}', values: 1000x20}
      - {series: 'alogd_output_heartbeat_timestamp_seconds{output="down"}', values: 0x20}
      - {series: 'alogd_output_configured{output="slow"}', values: 1x20}
      - {series: 'alogd_output_failing{output="slow"}', values: 0x20}
      - {series: 'alogd_output_pending_seconds{output="slow"}', values: 400x20}
      - {series: 'alogd_output_spool_bytes{output="slow"}', values: 900x20}
      - {series: 'alogd_output_spool_limit_bytes{output="slow"}', values: 1000x20}
      - {series: 'alogd_output_dead_bytes{output="slow"}', values: 900x20}
      - {series: 'alogd_output_dead_limit_bytes{output="slow"}', values: 1000x20}
    promql_expr_test:
      - eval_time: 20m
        expr: sum by (alertname, output) (ALERTS{alertstate="firing"})
        exp_samples:
          - {value: 1, labels: '{alertname="AlogdDown"}'}
          - {value: 1, labels: '{alertname="AlogdRefusesEvents"}'}
          - {value: 1, labels: '{alertname="AlogdSpoolFilling", output="down"}'}
          - {value: 1, labels: '{alertname="AlogdSpoolFilling", output="slow"}'}
          - {value: 1, labels: '{alertname="AlogdDeadLettersFilling", output="slow"}'}
          - {value: 1, labels: '{alertname="AlogdOutputFailing", output="down"}'}
          - {value: 1, labels: '{alertname="AlogdInputFailing"}'}
          - {value: 1, labels: '{alertname="AlogdOutputBehind", output="slow"}'}
          - {value: 1, labels: '{alertname="AlogdBrokerLag"}'}
          - {value: 1, labels: '{alertname="AlogdHeartbeatLate", output="down"}'}
          - {value: 1, labels: '{alertname="AlogdEventsSetAside"}'}
          - {value: 1, labels: '{alertname="AlogdVisitorsMiscounted"}'}
          - {value: 1, labels: '{alertname="AlogdAccessLogDropping"}'}
