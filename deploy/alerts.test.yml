# Run with `promtool test rules deploy/alerts.test.yml`. Samples and evaluations are a minute apart,
# as Prometheus has them by default. `_` is a scrape without that series.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: A process is down after two failed scrapes, whichever command it runs
    interval: 1m
    input_series:
      - series: 'up{job="rushlane", instance="a"}'
        values: 1 0 1 0 0 1
      - series: 'up{job="rushlane-relay", instance="b"}'
        values: 1 1 1 0 0 1
      - series: 'up{job="other", instance="c"}'
        values: 0x5
    alert_rule_test:
      - {alertname: RushlaneDown, eval_time: 1m, exp_alerts: []}
      - alertname: RushlaneDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: rushlane, instance: a}
            exp_annotations:
              summary: Prometheus cannot scrape this process.
          - exp_labels: {severity: critical, job: rushlane-relay, instance: b}
            exp_annotations:
              summary: Prometheus cannot scrape this process.
      - {alertname: RushlaneDown, eval_time: 5m, exp_alerts: []}

  - name: Every server leaves service discovery
    interval: 1m
    input_series:
      - series: 'up{job="rushlane", instance="a"}'
        values: 1 1 1 stale
    alert_rule_test:
      - {alertname: RushlaneMissing, eval_time: 4m, exp_alerts: []}
      - alertname: RushlaneMissing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: rushlane}
            exp_annotations:
              summary: The scrape job rushlane has no targets.

  - name: One request meets a damaged book, and its counter appears with the value 1
    interval: 1m
    input_series:
      - series: 'rushlane_outcomes_total{instance="a", outcome="book_damaged"}'
        values: _x10 1x20
    alert_rule_test:
      - {alertname: RushlaneBookDamaged, eval_time: 9m, exp_alerts: []}
      - alertname: RushlaneBookDamaged
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: Requests meet a damaged book. Read the log, and run rushlane verify.
      - {alertname: RushlaneBookDamaged, eval_time: 16m, exp_alerts: []}

  - name: A failed scrape does not make old damage look new
    interval: 1m
    input_series:
      - series: 'rushlane_outcomes_total{instance="a", outcome="book_damaged"}'
        values: 3x9 stale 3x10
      - series: 'up{instance="a"}'
        values: 1x9 0 1x10
    alert_rule_test:
      - {alertname: RushlaneBookDamaged, eval_time: 11m, exp_alerts: []}
      - {alertname: RushlaneBookDamaged, eval_time: 15m, exp_alerts: []}
      - {alertname: RushlaneBookDamaged, eval_time: 16m, exp_alerts: []}

  - name: A fault lasts until it is repaired
    interval: 1m
    input_series:
      - series: 'rushlane_fault{book="sales/s", kind="stopped", cause="gap"}'
        values: _ _ 1 1 stale
    alert_rule_test:
      - {alertname: RushlaneFault, eval_time: 1m, exp_alerts: []}
      - alertname: RushlaneFault
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, book: sales/s, kind: stopped, cause: gap}
            exp_annotations:
              summary: "sales/s needs repair: gap"
      - {alertname: RushlaneFault, eval_time: 4m, exp_alerts: []}

  - name: A sale is overloaded between two scrapes, and never again
    interval: 1m
    input_series:
      - series: 'rushlane_outcomes_total{instance="a", outcome="won"}'
        values: _x10 9000x20
      - series: 'rushlane_outcomes_total{instance="a", outcome="overloaded"}'
        values: _x10 1000x20
    alert_rule_test:
      - {alertname: RushlaneFailingRequests, eval_time: 9m, exp_alerts: []}
      - alertname: RushlaneFailingRequests
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: Over 1% of claims and transfers meet an overload or an outage.
      - {alertname: RushlaneFailingRequests, eval_time: 16m, exp_alerts: []}

  - name: An outage fails 2% on one instance, while sold_out and 0.5% are fine
    interval: 1m
    input_series:
      - series: 'rushlane_outcomes_total{instance="a", outcome="won"}'
        values: 0+980x20
      - series: 'rushlane_outcomes_total{instance="a", outcome="store_unavailable"}'
        values: 0+20x20
      - series: 'rushlane_outcomes_total{instance="b", outcome="won"}'
        values: 0+95x20
      - series: 'rushlane_outcomes_total{instance="b", outcome="sold_out"}'
        values: 0+900x20
      - series: 'rushlane_outcomes_total{instance="b", outcome="outcome_unknown"}'
        values: 0+5x20
    alert_rule_test:
      - alertname: RushlaneFailingRequests
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: Over 1% of claims and transfers meet an overload or an outage.

  - name: A restart does not turn old failures into new ones
    interval: 1m
    input_series:
      - series: 'rushlane_outcomes_total{instance="a", outcome="won"}'
        values: 90000+1000x9 0+1000x10
      - series: 'rushlane_outcomes_total{instance="a", outcome="overloaded"}'
        values: 5000x9 stale
    alert_rule_test:
      - {alertname: RushlaneFailingRequests, eval_time: 9m, exp_alerts: []}
      - {alertname: RushlaneFailingRequests, eval_time: 12m, exp_alerts: []}
      - {alertname: RushlaneFailingRequests, eval_time: 16m, exp_alerts: []}

  - name: Confirms fail once among many reads, and failed probes do not count
    interval: 1m
    input_series:
      - series: 'rushlane_http_requests_total{instance="a", route="settle", status="200"}'
        values: 0+100x20
      - series: 'rushlane_http_requests_total{instance="a", route="settle", status="503"}'
        values: _x10 100x10
      - series: 'rushlane_http_requests_total{instance="a", route="read", status="200"}'
        values: 0+100000x20
      - series: 'rushlane_http_requests_total{instance="a", route="read", status="503"}'
        values: 0+10x20
      - series: 'rushlane_http_requests_total{instance="a", route="service", status="503"}'
        values: 0+6x20
    alert_rule_test:
      - {alertname: RushlaneServerErrors, eval_time: 9m, exp_alerts: []}
      - alertname: RushlaneServerErrors
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, route: settle}
            exp_annotations:
              summary: Over 5% of settle requests get a 5xx status.
      - {alertname: RushlaneServerErrors, eval_time: 16m, exp_alerts: []}

  - name: A client keeps using a removed key, while rate limits and a few mistakes are fine
    interval: 1m
    input_series:
      - series: 'rushlane_refused_total{instance="a", status="401"}'
        values: 0x9 600+600x10
      - series: 'rushlane_refused_total{instance="a", status="400"}'
        values: 0+10x20
      - series: 'rushlane_refused_total{instance="a", status="429"}'
        values: 0+60000x20
    alert_rule_test:
      - {alertname: RushlaneRefusedRequests, eval_time: 12m, exp_alerts: []}
      - alertname: RushlaneRefusedRequests
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, status: "401"}
            exp_annotations:
              summary: Over one request a second gets 401. Check the clients and their keys.

  - name: Single claims become slow, while long polls always are
    interval: 1m
    input_series:
      - series: 'rushlane_http_request_seconds_bucket{instance="a", route="attempt", le="0.5"}'
        values: 0+1000x9 9900+900x10
      - series: 'rushlane_http_request_seconds_bucket{instance="a", route="attempt", le="1.0"}'
        values: 0+1000x20
      - series: 'rushlane_http_request_seconds_bucket{instance="a", route="attempt", le="+Inf"}'
        values: 0+1000x20
      - series: 'rushlane_http_request_seconds_bucket{instance="a", route="events", le="0.5"}'
        values: 0x20
      - series: 'rushlane_http_request_seconds_bucket{instance="a", route="events", le="1.0"}'
        values: 0+10x20
      - series: 'rushlane_http_request_seconds_bucket{instance="a", route="events", le="+Inf"}'
        values: 0+10x20
    alert_rule_test:
      - {alertname: RushlaneSlowClaims, eval_time: 9m, exp_alerts: []}
      - alertname: RushlaneSlowClaims
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, route: attempt}
            exp_annotations:
              summary: The 99th percentile of claims and transfers is over half a second.

  - name: Batches, which the SDKs send, are slow for one minute
    interval: 1m
    input_series:
      - series: 'rushlane_http_request_seconds_bucket{instance="a", route="batch", le="0.5"}'
        values: 0x9 50x10
      - series: 'rushlane_http_request_seconds_bucket{instance="a", route="batch", le="1.0"}'
        values: 0x9 100x10
      - series: 'rushlane_http_request_seconds_bucket{instance="a", route="batch", le="+Inf"}'
        values: 0x9 100x10
    alert_rule_test:
      - {alertname: RushlaneSlowClaims, eval_time: 9m, exp_alerts: []}
      - alertname: RushlaneSlowClaims
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, route: batch}
            exp_annotations:
              summary: The 99th percentile of claims and transfers is over half a second.
      - {alertname: RushlaneSlowClaims, eval_time: 16m, exp_alerts: []}

  - name: The queue is long at two scrapes in a row
    interval: 1m
    input_series:
      - series: 'rushlane_queue_depth{instance="a"}'
        values: 0 60000 0 60000 70000 100
    alert_rule_test:
      - {alertname: RushlaneQueueGrowing, eval_time: 1m, exp_alerts: []}
      - alertname: RushlaneQueueGrowing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Over 50,000 requests wait on this instance. At 100,000, it answers 503.
      - {alertname: RushlaneQueueGrowing, eval_time: 5m, exp_alerts: []}

  - name: Half of the calls begin to wait for a connection
    interval: 1m
    input_series:
      - series: 'rushlane_pool_wait_seconds_bucket{instance="a", le="0.05"}'
        values: 0+100x9 950+50x10
      - series: 'rushlane_pool_wait_seconds_bucket{instance="a", le="0.1"}'
        values: 0+100x20
      - series: 'rushlane_pool_wait_seconds_bucket{instance="a", le="+Inf"}'
        values: 0+100x20
    alert_rule_test:
      - {alertname: RushlanePoolWait, eval_time: 9m, exp_alerts: []}
      - alertname: RushlanePoolWait
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Calls wait for a connection to MongoDB. See rushlane top and --pool-size.

  - name: The checkpoint stops, and catches up
    interval: 1m
    input_series:
      - series: 'rushlane_checkpoint_lag_seconds{instance="a"}'
        values: 1 30 90 150 1
    alert_rule_test:
      - {alertname: RushlaneCheckpointBehind, eval_time: 2m, exp_alerts: []}
      - alertname: RushlaneCheckpointBehind
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The plain collections are over a minute old. Nothing is lost.
      - {alertname: RushlaneCheckpointBehind, eval_time: 4m, exp_alerts: []}

  - name: Expiry stops, and catches up
    interval: 1m
    input_series:
      - series: 'rushlane_expiry_lag_seconds{instance="a"}'
        values: 0.2 0.2 30 90 0.2
    alert_rule_test:
      - {alertname: RushlaneExpiryBehind, eval_time: 2m, exp_alerts: []}
      - alertname: RushlaneExpiryBehind
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Holds that have run out are not back on sale.
      - {alertname: RushlaneExpiryBehind, eval_time: 4m, exp_alerts: []}

  - name: The delivering copy falls behind, while the other stands by
    interval: 1m
    input_series:
      - series: 'rushlane_relay_lag_seconds{instance="a", relay="orders"}'
        values: 0 30 90 150 0
      - series: 'rushlane_relay_lag_seconds{instance="b", relay="orders"}'
        values: 0x4
    alert_rule_test:
      - {alertname: RushlaneRelayBehind, eval_time: 2m, exp_alerts: []}
      - alertname: RushlaneRelayBehind
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, relay: orders}
            exp_annotations:
              summary: Events wait for their receiver. See rushlane relay --status.
      - {alertname: RushlaneRelayBehind, eval_time: 4m, exp_alerts: []}

  - name: A takeover is fine, but no delivering copy is not, whatever another namespace has
    interval: 1m
    input_series:
      - series: 'rushlane_relay_active{instance="a", relay="orders", namespace="shop"}'
        values: 1 1 0 0 0 0
      - series: 'rushlane_relay_active{instance="b", relay="orders", namespace="shop"}'
        values: 0 0 1 1 0 0
      - series: 'rushlane_relay_active{instance="c", relay="orders", namespace="staging"}'
        values: 1x5
    alert_rule_test:
      - {alertname: RushlaneRelayIdle, eval_time: 3m, exp_alerts: []}
      - alertname: RushlaneRelayIdle
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, relay: orders}
            exp_annotations:
              summary: No monitored copy of the relay delivers.

  - name: A relay that has long run sets an event aside
    interval: 1m
    input_series:
      - series: 'rushlane_relay_set_aside_total{instance="a", relay="orders"}'
        values: 0x19 1x20
    alert_rule_test:
      - {alertname: RushlaneEventSetAside, eval_time: 19m, exp_alerts: []}
      - alertname: RushlaneEventSetAside
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, relay: orders}
            exp_annotations:
              summary: An event was set aside. Fix the receiver, then run rushlane relay --resend.
      - {alertname: RushlaneEventSetAside, eval_time: 36m, exp_alerts: []}

  - name: A relay sets an event aside before its first scrape, and a later scrape fails
    interval: 1m
    input_series:
      - series: 'rushlane_relay_set_aside_total{instance="a", relay="orders"}'
        values: 1x19 stale 1x20
      - series: 'up{instance="a"}'
        values: 1x19 0 1x20
    alert_rule_test:
      - alertname: RushlaneEventSetAside
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning, relay: orders}
            exp_annotations:
              summary: An event was set aside. Fix the receiver, then run rushlane relay --resend.
      - {alertname: RushlaneEventSetAside, eval_time: 16m, exp_alerts: []}
      - {alertname: RushlaneEventSetAside, eval_time: 35m, exp_alerts: []}

  - name: The queue restarts, and later stays away
    interval: 1m
    input_series:
      - series: 'rushlane_consume_queue_up{instance="a"}'
        values: 1 0 1 0 0 0 1
    alert_rule_test:
      - {alertname: RushlaneConsumerDisconnected, eval_time: 1m, exp_alerts: []}
      - alertname: RushlaneConsumerDisconnected
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The consumer cannot reach its queue or its dead-letter queue.
      - {alertname: RushlaneConsumerDisconnected, eval_time: 6m, exp_alerts: []}

  - name: A consumer falls behind, and catches up
    interval: 1m
    input_series:
      - series: 'rushlane_consume_lag_seconds{instance="a"}'
        values: 0 90 150 210 0
    alert_rule_test:
      - {alertname: RushlaneConsumerBehind, eval_time: 2m, exp_alerts: []}
      - alertname: RushlaneConsumerBehind
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Messages wait for over a minute. Check MongoDB, or add consumers.
      - {alertname: RushlaneConsumerBehind, eval_time: 4m, exp_alerts: []}

  - name: A consumer fails once, and later every minute
    interval: 1m
    input_series:
      - series: 'rushlane_consume_failures_total{instance="a"}'
        values: 0 1x18 2+1x15
    alert_rule_test:
      - {alertname: RushlaneConsumerFailing, eval_time: 3m, exp_alerts: []}
      - {alertname: RushlaneConsumerFailing, eval_time: 11m, exp_alerts: []}
      - alertname: RushlaneConsumerFailing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The consumer's calls to a queue keep failing. Read its log.

  - name: A consumer that has long run rejects a message
    interval: 1m
    input_series:
      - series: 'rushlane_consume_messages_total{instance="a", outcome="inserted"}'
        values: 0+100x40
      - series: 'rushlane_consume_messages_total{instance="a", outcome="rejected"}'
        values: 0x19 1x20
    alert_rule_test:
      - {alertname: RushlaneDeadLetters, eval_time: 19m, exp_alerts: []}
      - alertname: RushlaneDeadLetters
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Messages went to the dead-letter queue. Each one carries its reason.
      - {alertname: RushlaneDeadLetters, eval_time: 36m, exp_alerts: []}

  - name: A consumer rejects a message before its first scrape, and a later scrape fails
    interval: 1m
    input_series:
      - series: 'rushlane_consume_messages_total{instance="a", outcome="rejected"}'
        values: 1x19 stale 1x20
      - series: 'up{instance="a"}'
        values: 1x19 0 1x20
    alert_rule_test:
      - alertname: RushlaneDeadLetters
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Messages went to the dead-letter queue. Each one carries its reason.
      - {alertname: RushlaneDeadLetters, eval_time: 16m, exp_alerts: []}
      - {alertname: RushlaneDeadLetters, eval_time: 35m, exp_alerts: []}
