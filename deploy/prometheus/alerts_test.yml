# Probe `bad` has every fault, and probe `good` comes close to each. Run with: promtool test rules
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="j", instance="bad"}', values: 1 0x30}
      - {series: 'up{job="j", instance="good"}', values: 1x30}
      - {series: 'up{job="j", instance="not-ours"}', values: 0x30}
      - {series: 'flowsieve_build_info{job="j", instance="bad"}', values: 1 stale}
      - {series: 'flowsieve_build_info{job="j", instance="good"}', values: 1x30}
      - {series: 'flowsieve_port_up{instance="bad", port="eth1"}', values: 0x30}
      - {series: 'flowsieve_port_up{instance="good", port="eth1"}', values: 1x30}
      - {series: 'flowsieve_packets_received_total{instance="bad"}', values: 0+100000x30}
      - {series: 'flowsieve_packets_received_total{instance="good"}', values: 0+100000x30}
      - {series: 'flowsieve_packets_dropped_total{instance="bad", reason="driver"}', values: 0+20x30}
      - {series: 'flowsieve_packets_dropped_total{instance="good", reason="driver"}', values: 0+5x30}
      - {series: 'flowsieve_packets_dropped_total{instance="good", reason="policy"}', values: 0+900x30}
      - {series: 'flowsieve_port_bypassed_packets_total{instance="bad"}', values: 0+1x30}
      - {series: 'flowsieve_port_bypassed_packets_total{instance="good"}', values: 7x30}
      - {series: 'flowsieve_worker_busy_seconds_total{instance="bad", worker="0"}', values: 0+57x30}
      - {series: 'flowsieve_worker_busy_seconds_total{instance="good", worker="0"}', values: 0+50x30}
      - {series: 'flowsieve_worker_table_use_ratio{instance="bad"}', values: 0.95x30}
      - {series: 'flowsieve_worker_table_use_ratio{instance="good"}', values: 0.85x30}
      - {series: 'flowsieve_events_lost_total{instance="bad", reason="log"}', values: 0+1x30}
      - {series: 'flowsieve_events_lost_total{instance="good", reason="subscriber"}', values: 0+1x30}
      - {series: 'flowsieve_last_reload_successful{instance="bad"}', values: 0x30}
      - {series: 'flowsieve_last_reload_successful{instance="good"}', values: 0 0 1x28}
      - {series: 'flowsieve_verdict_reasons_total{instance="bad", reason="one-way"}', values: 0+30x30}
      - {series: 'flowsieve_verdict_reasons_total{instance="bad", reason="match"}', values: 0+70x30}
      - {series: 'flowsieve_verdict_reasons_total{instance="good", reason="one-way"}', values: 0+10x30}
      - {series: 'flowsieve_verdict_reasons_total{instance="good", reason="match"}', values: 0+90x30}
      - {series: 'flowsieve_drift_ratio{instance="bad"}', values: 0.3x30}
      - {series: 'flowsieve_drift_ratio{instance="good"}', values: 0.2x15 0.9x14}
      - {series: 'flowsieve_class_suspended{instance="bad", class="rtp"}', values: 1x30}
      - {series: 'flowsieve_class_suspended{instance="good", class="rtp"}', values: 0x30}
      - {series: 'flowsieve_audit_takers{instance="bad"}', values: 0x30}
      - {series: 'flowsieve_audit_takers{instance="good"}', values: 0x30}
      - {series: 'flowsieve_audit_sampling_ratio{instance="bad"}', values: 0.01x30}
      - {series: 'flowsieve_audit_sampling_ratio{instance="good"}', values: 0x30}
      - {series: 'flowsieve_audit_sampled_flows_total{instance="bad"}', values: 0+9x30}
      - {series: 'flowsieve_audit_sampled_flows_total{instance="good"}', values: 0+9x30}
      - {series: 'flowsieve_audit_limit_checked{instance="bad", role="active"}', values: 0x30}
      - {series: 'flowsieve_audit_limit_checked{instance="good", role="active"}', values: 0 0 1x28}
      - {series: 'flowsieve_audit_limit_checked{instance="good", role="shadow"}', values: 0x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="FlowsieveDown", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsievePortDown", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveLosingPackets", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveWorkerStalled", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveWorkerBusy", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveTableFilling", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveLosingEvents", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveReloadFailed", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveSeesOneDirection", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveDrift", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveClassSuspended", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveAuditAbsent", instance="bad"}', value: 1}
          - {labels: '{alertname="FlowsieveLimitsNotChecked", instance="bad"}', value: 1}
