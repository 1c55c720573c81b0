# In each test the instance "bad" must raise the alert, and "good" must not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'evenstep_tick_seconds_bucket{instance="bad",kind="town",le="0.01664"}', values: 0+90x30}
      - {series: 'evenstep_tick_seconds_bucket{instance="bad",kind="town",le="0.06656"}', values: 0+100x30}
      - {series: 'evenstep_tick_seconds_bucket{instance="bad",kind="town",le="+Inf"}', values: 0+100x30}
      - {series: 'evenstep_tick_seconds_bucket{instance="good",kind="town",le="0.01664"}', values: 0+100x30}
      - {series: 'evenstep_tick_seconds_bucket{instance="good",kind="town",le="0.06656"}', values: 0+100x30}
      - {series: 'evenstep_tick_seconds_bucket{instance="good",kind="town",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepTicksSlow
        exp_alerts:
          - exp_labels: {instance: bad, kind: town, severity: warning}
            exp_annotations: {summary: "The p99 tick of town takes over 25 ms"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_scheduling_delay_seconds_bucket{instance="bad",le="0.008"}', values: 0+90x30}
      - {series: 'evenstep_scheduling_delay_seconds_bucket{instance="bad",le="0.064"}', values: 0+100x30}
      - {series: 'evenstep_scheduling_delay_seconds_bucket{instance="bad",le="+Inf"}', values: 0+100x30}
      - {series: 'evenstep_scheduling_delay_seconds_bucket{instance="good",le="0.008"}', values: 0+100x30}
      - {series: 'evenstep_scheduling_delay_seconds_bucket{instance="good",le="0.064"}', values: 0+100x30}
      - {series: 'evenstep_scheduling_delay_seconds_bucket{instance="good",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepSchedulingSlow
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "The p95 wait for a core is over 20 ms, so an overload is near"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_handler_seconds_bucket{instance="bad",type="BuyReq",le="0.128"}', values: 0+90x30}
      - {series: 'evenstep_handler_seconds_bucket{instance="bad",type="BuyReq",le="1.024"}', values: 0+100x30}
      - {series: 'evenstep_handler_seconds_bucket{instance="bad",type="BuyReq",le="+Inf"}', values: 0+100x30}
      - {series: 'evenstep_handler_seconds_bucket{instance="good",type="BuyReq",le="0.128"}', values: 0+100x30}
      - {series: 'evenstep_handler_seconds_bucket{instance="good",type="BuyReq",le="1.024"}', values: 0+100x30}
      - {series: 'evenstep_handler_seconds_bucket{instance="good",type="BuyReq",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepHandlersSlow
        exp_alerts:
          - exp_labels: {instance: bad, type: BuyReq, severity: warning}
            exp_annotations: {summary: "The p99 of the handler of BuyReq is over 500 ms"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_rtt_seconds_bucket{instance="bad",le="0.256"}', values: 0+90x30}
      - {series: 'evenstep_rtt_seconds_bucket{instance="bad",le="1.024"}', values: 0+100x30}
      - {series: 'evenstep_rtt_seconds_bucket{instance="bad",le="+Inf"}', values: 0+100x30}
      - {series: 'evenstep_rtt_seconds_bucket{instance="good",le="0.256"}', values: 0+100x30}
      - {series: 'evenstep_rtt_seconds_bucket{instance="good",le="1.024"}', values: 0+100x30}
      - {series: 'evenstep_rtt_seconds_bucket{instance="good",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepRoundTripsHigh
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "The p95 round trip is over 400 ms"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_backlog_bytes_bucket{instance="bad",le="65536"}', values: 0+90x30}
      - {series: 'evenstep_backlog_bytes_bucket{instance="bad",le="524288"}', values: 0+100x30}
      - {series: 'evenstep_backlog_bytes_bucket{instance="bad",le="+Inf"}', values: 0+100x30}
      - {series: 'evenstep_backlog_bytes_bucket{instance="good",le="65536"}', values: 0+100x30}
      - {series: 'evenstep_backlog_bytes_bucket{instance="good",le="524288"}', values: 0+100x30}
      - {series: 'evenstep_backlog_bytes_bucket{instance="good",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepBacklogHigh
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "The p99 backlog of sessions is over 256 KiB"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_fragment_drop_ratio_bucket{instance="bad",le="0.125"}', values: 0+90x30}
      - {series: 'evenstep_fragment_drop_ratio_bucket{instance="bad",le="0.5"}', values: 0+100x30}
      - {series: 'evenstep_fragment_drop_ratio_bucket{instance="bad",le="+Inf"}', values: 0+100x30}
      - {series: 'evenstep_fragment_drop_ratio_bucket{instance="good",le="0.125"}', values: 0+100x30}
      - {series: 'evenstep_fragment_drop_ratio_bucket{instance="good",le="0.5"}', values: 0+100x30}
      - {series: 'evenstep_fragment_drop_ratio_bucket{instance="good",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepFragmentsDropped
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "At p95 over a quarter of fragmented messages are lost"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_world_correction_bodies_bucket{instance="bad",kind="town",le="2"}', values: 0+90x30}
      - {series: 'evenstep_world_correction_bodies_bucket{instance="bad",kind="town",le="16"}', values: 0+100x30}
      - {series: 'evenstep_world_correction_bodies_bucket{instance="bad",kind="town",le="+Inf"}', values: 0+100x30}
      - {series: 'evenstep_world_correction_bodies_bucket{instance="good",kind="town",le="2"}', values: 0+100x30}
      - {series: 'evenstep_world_correction_bodies_bucket{instance="good",kind="town",le="16"}', values: 0+100x30}
      - {series: 'evenstep_world_correction_bodies_bucket{instance="good",kind="town",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepCorrectionsLarge
        exp_alerts:
          - exp_labels: {instance: bad, kind: town, severity: warning}
            exp_annotations: {summary: "The p95 correction in town is over 4 body lengths"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_battle_rollback_ticks_bucket{instance="bad",kind="fight",le="4"}', values: 0+90x30}
      - {series: 'evenstep_battle_rollback_ticks_bucket{instance="bad",kind="fight",le="16"}', values: 0+100x30}
      - {series: 'evenstep_battle_rollback_ticks_bucket{instance="bad",kind="fight",le="+Inf"}', values: 0+100x30}
      - {series: 'evenstep_battle_rollback_ticks_bucket{instance="good",kind="fight",le="4"}', values: 0+100x30}
      - {series: 'evenstep_battle_rollback_ticks_bucket{instance="good",kind="fight",le="16"}', values: 0+100x30}
      - {series: 'evenstep_battle_rollback_ticks_bucket{instance="good",kind="fight",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepRollbacksDeep
        exp_alerts:
          - exp_labels: {instance: bad, kind: fight, severity: warning}
            exp_annotations: {summary: "The p95 rollback in fight is over 8 ticks"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_overload{instance="bad"}', values: 0x9 2 1 2 1 2x20}
      - {series: 'evenstep_overload{instance="good"}', values: 0x18 2 0x10}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepOverloaded
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "New logins are paced or held back"}
  - interval: 1m
    input_series:
      - {series: 'process_open_fds{instance="bad"}', values: 900x30}
      - {series: 'process_open_fds{instance="good"}', values: 100x30}
      - {series: 'process_max_fds{instance="bad"}', values: 1000x30}
      - {series: 'process_max_fds{instance="good"}', values: 1000x30}
      - {series: 'evenstep_sessions{instance="bad"}', values: 1x30}
      - {series: 'evenstep_sessions{instance="good"}', values: 1x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepDescriptorsLow
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "Over 80% of the file descriptors are in use"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_ledger_lapses_total{instance="bad",stage="in_doubt"}', values: 0x15 1x15}
      - {series: 'evenstep_ledger_lapses_total{instance="good",stage="in_doubt"}', values: 3x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepLeaseInDoubt
        exp_alerts:
          - exp_labels: {instance: bad, stage: in_doubt, severity: critical}
            exp_annotations: {summary: "The node has lost NATS for so long that its named rooms stood still"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_save_failures_total{instance="bad"}', values: 0x15 1x15}
      - {series: 'evenstep_save_failures_total{instance="good"}', values: 3x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepSavesFail
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "Sessions or rooms were not saved"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_panics_total{instance="bad",in="room"}', values: _x15 1x15}
      - {series: 'evenstep_panics_total{instance="good",in="room"}', values: 3x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepPanics
        exp_alerts:
          - exp_labels: {instance: bad, in: room, severity: warning}
            exp_annotations: {summary: "Game code has panicked; the log has the stack"}
  - interval: 1m
    input_series:
      - {series: 'evenstep_battle_desyncs_total{instance="bad",kind="fight"}', values: 0+1x30}
      - {series: 'evenstep_battle_desyncs_total{instance="good",kind="fight"}', values: 0x15 1x15}
    alert_rule_test:
      - eval_time: 20m
        alertname: EvenstepDesyncs
        exp_alerts:
          - exp_labels: {instance: bad, kind: fight, severity: warning}
            exp_annotations: {summary: "Players of fight fall out of step"}
