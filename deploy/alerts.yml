# Example rules for Prometheus. They expect the scrape job to be named rushlane.
groups:
  - name: rushlane
    rules:
      - alert: RushlaneDown
        expr: >-
          up{job="rushlane"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach the instance.
      - alert: RushlaneBookDamaged
        expr: >-
          rushlane_outcomes_total{outcome="book_damaged"} > 0
        for: 0m
        labels: {severity: critical}
        annotations:
          summary: A book has stopped. Read the log, and run rushlane verify.
      - alert: RushlaneFault
        expr: >-
          rushlane_fault > 0
        for: 0m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.book }} {{ $labels.cause }}"
      - alert: RushlaneFailingRequests
        expr: >-
          sum by (instance) (rate(rushlane_outcomes_total{outcome=~"overloaded|store_unavailable|outcome_unknown"}[1m]))
          / sum by (instance) (rate(rushlane_outcomes_total[1m])) > 0.01
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of claims and transfers meet an overload or an outage.
      - alert: RushlaneSlowClaims
        expr: >-
          histogram_quantile(0.99, sum by (instance, le) (rate(rushlane_http_request_seconds_bucket{route="attempt"}[1m]))) > 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The 99th percentile of claims and transfers is over half a second.
      - alert: RushlaneQueueGrowing
        expr: >-
          rushlane_queue_depth > 50000
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: Over 50,000 requests wait on this instance. A book with 100,000 waiting answers 503.
      - alert: RushlanePoolWait
        expr: >-
          histogram_quantile(0.95, sum by (instance, le) (rate(rushlane_pool_wait_seconds_bucket[2m]))) > 0.05
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Calls wait for a connection to MongoDB. See rushlane top and --pool-size.
      - alert: RushlaneCheckpointBehind
        expr: >-
          rushlane_checkpoint_lag_seconds > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The plain collections are over a minute old. Nothing is lost.
      - alert: RushlaneExpiryBehind
        expr: >-
          rushlane_expiry_lag_seconds > 10
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Holds that have run out are not back on sale.
      - alert: RushlaneRelayBehind
        expr: >-
          max by (relay) (rushlane_relay_lag_seconds) > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Events wait for their receiver. See rushlane relay --status.
      - alert: RushlaneRelayIdle
        expr: >-
          max by (relay) (rushlane_relay_active) == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: No monitored copy of the relay delivers.
      - alert: RushlaneEventSetAside
        expr: >-
          increase(rushlane_relay_set_aside_total[15m]) > 0
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: An event was given up. Fix the receiver, then run rushlane relay --resend.
