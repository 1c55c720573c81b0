# Prometheus alerting rules. The thresholds suit a game that ticks 15 to 30 times
# a second and is played on phones. `make alerts` runs alerts_test.yml.
groups:
  - name: evenstep
    rules:
      - alert: EvenstepTicksSlow
        expr: histogram_quantile(0.99, sum by (le, instance, kind) (rate(evenstep_tick_seconds_bucket[5m]))) > 0.025
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The p99 tick of {{ $labels.kind }} takes over 25 ms"
      - alert: EvenstepSchedulingSlow
        expr: histogram_quantile(0.95, sum by (le, instance) (rate(evenstep_scheduling_delay_seconds_bucket[5m]))) > 0.02
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The p95 wait for a core is over 20 ms, so an overload is near"
      - alert: EvenstepHandlersSlow
        expr: histogram_quantile(0.99, sum by (le, instance, type) (rate(evenstep_handler_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The p99 of the handler of {{ $labels.type }} is over 500 ms"
      - alert: EvenstepRoundTripsHigh
        expr: histogram_quantile(0.95, sum by (le, instance) (rate(evenstep_rtt_seconds_bucket[5m]))) > 0.4
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The p95 round trip is over 400 ms"
      - alert: EvenstepBacklogHigh
        expr: histogram_quantile(0.99, sum by (le, instance) (rate(evenstep_backlog_bytes_bucket[5m]))) > 262144
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The p99 backlog of sessions is over 256 KiB"
      - alert: EvenstepFragmentsDropped
        expr: histogram_quantile(0.95, sum by (le, instance) (rate(evenstep_fragment_drop_ratio_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "At p95 over a quarter of fragmented messages are lost"
      - alert: EvenstepCorrectionsLarge
        expr: histogram_quantile(0.95, sum by (le, instance, kind) (rate(evenstep_world_correction_bodies_bucket[5m]))) > 4
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The p95 correction in {{ $labels.kind }} is over 4 body lengths"
      - alert: EvenstepRollbacksDeep
        expr: histogram_quantile(0.95, sum by (le, instance, kind) (rate(evenstep_battle_rollback_ticks_bucket[5m]))) > 8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The p95 rollback in {{ $labels.kind }} is over 8 ticks"
      - alert: EvenstepOverloaded
        expr: min_over_time(evenstep_overload[2m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "New logins are paced or held back"
      - alert: EvenstepDescriptorsLow
        expr: process_open_fds / process_max_fds > 0.8 and on (instance) evenstep_sessions
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 80% of the file descriptors are in use"
      - alert: EvenstepLeaseInDoubt
        expr: increase(evenstep_ledger_lapses_total{stage="in_doubt"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The node has lost NATS for so long that its named rooms stood still"
      - alert: EvenstepSavesFail
        expr: increase(evenstep_save_failures_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Sessions or rooms were not saved"
      - alert: EvenstepPanics
        # A labelled counter first appears at 1, which increase() does not see.
        expr: increase(evenstep_panics_total[10m]) > 0 or (evenstep_panics_total > 0 unless evenstep_panics_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "Game code has panicked; the log has the stack"
      - alert: EvenstepDesyncs
        expr: increase(evenstep_battle_desyncs_total[10m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "Players of {{ $labels.kind }} fall out of step"
