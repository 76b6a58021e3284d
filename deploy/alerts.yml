# Prometheus alert rules. They expect a scrape job named assay.
groups:
  - name: assay
    rules:
      - alert: AssayDown
        expr: absent(assay_healthy{job="assay"})
        for: 5m
        labels: { severity: critical }
        annotations: { summary: The validator does not answer. }
      - alert: AssayCheckFailing
        expr: assay_check_failing == 1
        for: 5m
        labels: { severity: critical }
        annotations: { summary: 'The {{ $labels.check }} check fails. `assay status` says what to do.' }
      - alert: AssayWeightsLate
        expr: assay_weight_age_blocks > 1.5 * assay_weight_interval_blocks
        for: 5m
        labels: { severity: warning }
        annotations: { summary: Weights are overdue on chain. }
      - alert: AssayNothingScored
        expr: time() - assay_last_scored_timestamp_seconds > 7200
        labels: { severity: warning }
        annotations: { summary: No round has been scored for two hours. }
      - alert: AssayRoundsDropped
        expr: increase(assay_rounds_total{outcome=~"sandbox_unhealthy|grader_unready|commit_rejected|lease_expired|abandoned"}[1h]) > 0
        labels: { severity: warning }
        annotations: { summary: 'A leased round ended as {{ $labels.outcome }}.' }
      - alert: AssayDiskFilling
        expr: predict_linear(assay_disk_free_bytes[6h], 3 * 86400) < 0
        for: 1h
        labels: { severity: warning }
        annotations: { summary: The disk will be full within three days. }
