groups:
  - name: flowsieve
    rules:
      - alert: FlowsieveDown
        # Whatever the job is called: a target that served our metrics within the last day.
        expr: up == 0 and on (job, instance) last_over_time(flowsieve_build_info[1d])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: flowsieve on {{ $labels.instance }} does not answer
          description: Interfaces forward without policy. Ports bound to DPDK do not forward.

      - alert: FlowsievePortDown
        expr: flowsieve_port_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Port {{ $labels.port }} on {{ $labels.instance }} has no link

      - alert: FlowsieveLosingPackets
        expr: >
          sum by (instance) (rate(flowsieve_packets_dropped_total{reason!~"policy|rate-limit"}[5m]))
          / sum by (instance) (rate(flowsieve_packets_received_total[5m])) > 0.0001
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: flowsieve on {{ $labels.instance }} loses packets that policy did not drop
          description: Add workers, or give them cores of their own.

      - alert: FlowsieveWorkerStalled
        expr: increase(flowsieve_port_bypassed_packets_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The kernel forwarded for a stalled worker on {{ $labels.instance }}

      - alert: FlowsieveWorkerBusy
        expr: rate(flowsieve_worker_busy_seconds_total[5m]) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} on {{ $labels.instance }} is over 90% busy

      - alert: FlowsieveTableFilling
        expr: flowsieve_worker_table_use_ratio > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A flow table on {{ $labels.instance }} is over 90% full
          description: Raise flows.capacity. Flows that find no room pass unclassified.

      - alert: FlowsieveLosingEvents
        expr: rate(flowsieve_events_lost_total{reason!="subscriber"}[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The event log on {{ $labels.instance }} has gaps ({{ $labels.reason }})

      - alert: FlowsieveReloadFailed
        expr: flowsieve_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: flowsieve on {{ $labels.instance }} kept its old model and policy
          description: The journal says what is wrong. A restart may fail for the same reason.

      - alert: FlowsieveSeesOneDirection
        expr: >
          sum by (instance) (rate(flowsieve_verdict_reasons_total{reason="one-way"}[15m]))
          / sum by (instance) (rate(flowsieve_verdict_reasons_total{reason=~"one-way|match|no-match"}[15m]))
          > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: flowsieve on {{ $labels.instance }} sees many flows in one direction only
          description: Look for asymmetric routing, or a mirror of half the link.

      - alert: FlowsieveDrift
        expr: flowsieve_drift_ratio > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Traffic on {{ $labels.instance }} is unlike what the model was certified on
          description: Its limits may no longer hold. Audit the model, or train a new one.

      - alert: FlowsieveClassSuspended
        expr: flowsieve_class_suspended == 1
        labels: {severity: critical}
        annotations:
          summary: Class {{ $labels.class }} broke its limit on {{ $labels.instance }}
          description: Its action is off until a new model, or `flowsieve ctl restore`.

      - alert: FlowsieveAuditAbsent
        expr: flowsieve_audit_takers == 0 and flowsieve_audit_sampling_ratio > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Flows are sampled on {{ $labels.instance }}, and no audit takes them

      - alert: FlowsieveLimitsNotChecked
        expr: >
          count by (instance) (flowsieve_audit_limit_checked{role="active"} == 0)
          and on (instance) flowsieve_audit_sampled_flows_total > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No feedback checks {{ $value }} of the model's limits on {{ $labels.instance }}
          description: They could break unnoticed. `flowsieve ctl status` lists them.
