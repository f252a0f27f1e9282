# Prometheus alert rules. The servers' monitor ports must be scraped by the job `deuteron`.
groups:
  - name: deuteron
    rules:
      - alert: DeuteronServerDown
        expr: up{job="deuteron"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: DeuteronDatabaseAway
        expr: deuteron_connected == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach {{ $labels.to }}. Run deuteron doctor."
      - alert: DeuteronKeysPending
        expr: max(deuteron_pending_age_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Changes are not reaching OVN. Run deuteron doctor."
      - alert: DeuteronKeysFrozen
        expr: max(deuteron_frozen_keys) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "OVN is ahead of SQL. Run deuteron sync --mode log."
      - alert: DeuteronOutboxLate
        expr: max by (peer) (deuteron_outbox_age_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Messages for {{ $labels.peer }} are not being delivered."
      - alert: DeuteronServerErrors
        expr: sum(rate(deuteron_request_seconds_count{status=~"5.."}[5m])) / sum(rate(deuteron_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More than 1% of requests fail."
      - alert: DeuteronSlowBoots
        expr: histogram_quantile(0.9, sum by (le) (rate(deuteron_boot_stage_seconds_bucket{stage="up"}[10m]))) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Bound ports take over a minute to come up. Run deuteron explain on one."
      - alert: DeuteronWritesFailing
        expr: sum by (kind) (increase(deuteron_write_failures_total[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "OVN refuses rows of the kind {{ $labels.kind }}."
      - alert: DeuteronSteadyDrift
        expr: sum by (kind) (increase(deuteron_repairs_total[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Another program keeps editing rows of the kind {{ $labels.kind }}."
      - alert: DeuteronMetadataFailing
        expr: deuteron_metadata_networks_failing > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The agent on {{ $labels.instance }} cannot set up a network."
      - alert: DeuteronMetadataCutOff
        expr: deuteron_metadata_southbound_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The agent on {{ $labels.instance }} cannot reach the Southbound database."
