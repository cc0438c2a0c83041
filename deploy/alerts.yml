# Alert rules for Prometheus. docs/alerts.md explains them, and alerts.test.yml tests them.
# The name of each scrape job must start with rushlane. A rate needs two samples, so no window is
# shorter than 5m, which suits Prometheus's default of one scrape a minute.
groups:
  - name: rushlane-serve
    rules:
      # A counter appears with the first thing that it counts, and increase() misses that first value.
      # So a series that is new in the window counts in full, unless it only looks new because a
      # scrape failed at the window's start.
      - record: rushlane:outcomes:increase5m
        expr: >-
          (rushlane_outcomes_total unless rushlane_outcomes_total offset 5m
          unless on (job, instance) up offset 5m == 0)
          or increase(rushlane_outcomes_total[5m])
      - record: rushlane:http_requests:increase5m
        expr: >-
          (rushlane_http_requests_total unless rushlane_http_requests_total offset 5m
          unless on (job, instance) up offset 5m == 0)
          or increase(rushlane_http_requests_total[5m])

      - alert: RushlaneDown
        expr: up{job=~"rushlane.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape this process.
      - alert: RushlaneMissing
        expr: absent(up{job="rushlane"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The scrape job rushlane has no targets.
      - alert: RushlaneBookDamaged
        expr: sum by (job, instance) (rushlane:outcomes:increase5m{outcome="book_damaged"}) > 0
        labels: {severity: critical}
        annotations:
          summary: Requests meet a damaged book. Read the log, and run rushlane verify.
      - alert: RushlaneFault
        expr: rushlane_fault > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.book }} needs repair: {{ $labels.cause }}"
      # A batch gets 200 even if all its elements fail, so this counts outcomes and not statuses.
      - alert: RushlaneFailingRequests
        expr: >-
          sum by (job, instance) (rushlane:outcomes:increase5m{outcome=~"overloaded|store_unavailable|outcome_unknown"})
          / sum by (job, instance) (rushlane:outcomes:increase5m) > 0.01
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of claims and transfers meet an overload or an outage.
      # This sees what has no outcome: confirms, reads, streams, and batches that are refused whole.
      - alert: RushlaneServerErrors
        expr: >-
          sum by (job, instance, route) (rushlane:http_requests:increase5m{route!="service", status=~"5.."})
          / sum by (job, instance, route) (rushlane:http_requests:increase5m) > 0.05
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of {{ $labels.route }} requests get a 5xx status.
      # 429 is left out, because a rate limit is meant to refuse requests during a sale.
      - alert: RushlaneRefusedRequests
        expr: rate(rushlane_refused_total{status!="429"}[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over one request a second gets {{ $labels.status }}. Check the clients and their keys.
      - alert: RushlaneSlowClaims
        expr: >-
          histogram_quantile(0.99, rate(rushlane_http_request_seconds_bucket{route=~"attempt|batch"}[5m])) > 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The 99th percentile of claims and transfers is over half a second.
      - alert: RushlaneQueueGrowing
        expr: rushlane_queue_depth > 50000
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Over 50,000 requests wait on this instance. At 100,000, it answers 503.
      - alert: RushlanePoolWait
        expr: histogram_quantile(0.95, rate(rushlane_pool_wait_seconds_bucket[5m])) > 0.05
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Calls wait for a connection to MongoDB. See rushlane top and --pool-size.
      - alert: RushlaneCheckpointBehind
        expr: rushlane_checkpoint_lag_seconds > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The plain collections are over a minute old. Nothing is lost.
      - alert: RushlaneExpiryBehind
        expr: rushlane_expiry_lag_seconds > 10
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Holds that have run out are not back on sale.

  # The copies of a relay are judged together. On Kubernetes, namespace keeps installations apart.
  - name: rushlane-relay
    rules:
      - alert: RushlaneRelayBehind
        expr: max by (namespace, relay) (rushlane_relay_lag_seconds) > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Events wait for their receiver. See rushlane relay --status.
      - alert: RushlaneRelayIdle
        expr: max by (namespace, relay) (rushlane_relay_active) == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: No monitored copy of the relay delivers.
      # A new process can count something before its first scrape.
      - alert: RushlaneEventSetAside
        expr: >-
          sum by (namespace, relay) (
          (rushlane_relay_set_aside_total unless rushlane_relay_set_aside_total offset 15m
          unless on (job, instance) up offset 15m == 0)
          or increase(rushlane_relay_set_aside_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: An event was set aside. Fix the receiver, then run rushlane relay --resend.

  - name: rushlane-consume
    rules:
      - alert: RushlaneConsumerDisconnected
        expr: rushlane_consume_queue_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The consumer cannot reach its queue or its dead-letter queue.
      - alert: RushlaneConsumerBehind
        expr: rushlane_consume_lag_seconds > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Messages wait for over a minute. Check MongoDB, or add consumers.
      # One failure stays in the window for 5m, so only repeated ones last for 10m.
      - alert: RushlaneConsumerFailing
        expr: increase(rushlane_consume_failures_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The consumer's calls to a queue keep failing. Read its log.
      - alert: RushlaneDeadLetters
        expr: >-
          sum by (job, instance) (
          (rushlane_consume_messages_total{outcome="rejected"} unless rushlane_consume_messages_total offset 15m
          unless on (job, instance) up offset 15m == 0)
          or increase(rushlane_consume_messages_total{outcome="rejected"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages went to the dead-letter queue. Each one carries its reason.
