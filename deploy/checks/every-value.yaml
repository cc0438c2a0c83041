# Values that reach every branch of the chart's templates.
image:
  tag: test
  pullSecrets: [{name: registry}]
secrets: {config: rushlane-config, tls: rushlane-tls}
serve:
  args: [--pool-min, "4"]
  memory: 1GiB
  maxUnavailable: 25%
service:
  type: LoadBalancer
  annotations: {example.com/internal: "true"}
relays:
  orders:
    secret: relay-orders
    args: [--types, claim.confirmed, "sales/*"]
  paused: {secret: relay-paused, replicas: 0}
consumers:
  votes:
    secret: consume-votes
    args: [--collection, votes, --key, candidate, --mode, count, --event-id, ballot]
    resources: {limits: {memory: 512Mi}}
pods:
  annotations: {example.com/owner: shop}
  labels: {team: shop}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{key: sale, operator: Exists}]
  volumes: [{name: ca, configMap: {name: ca}}]
  volumeMounts: [{name: ca, mountPath: /etc/ca}]
monitoring:
  enabled: true
  keySecret: rushlane-metrics
  tlsConfig: {serverName: rushlane.example}
  labels: {release: prometheus}
