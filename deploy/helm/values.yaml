image:
  # Required. No image is published, so build the repository's Dockerfile and push it.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The chart only names Secrets, so that no password is in these values or in Helm's history.
secrets:
  # Required. Its entries become the server's variables: RUSHLANE_STORE and RUSHLANE_KEYS.
  env: ""
  # A Secret with the entry rushlane.toml, for keys, streams, stocks and relays.
  config: ""
  # A Secret of the type kubernetes.io/tls. With it, the server speaks only HTTPS.
  tls: ""

serve:
  replicas: 2
  # More flags, such as [--pool-min, "4"].
  args: []
  # The size for --memory, such as 3GiB. The default is half of the limit below, and at most 1GiB.
  # Leave 512MiB between this size and the limit, for the connections and the allocator.
  memory: ""
  # There is no CPU limit, because throttling would delay every buyer in a batch.
  resources:
    requests: {cpu: "1", memory: 1536Mi}
    limits: {memory: 2Gi}
  # How long a stopping pod goes on serving, while load balancers learn that it is leaving.
  drainSeconds: 5
  # How many pods a node drain may stop at once.
  maxUnavailable: 1

service:
  type: ClusterIP
  port: 8711
  annotations: {}

# Each entry is a Deployment of `rushlane relay`, and its key is the relay's name. Its Secret holds
# RUSHLANE_TO and, for a webhook, RUSHLANE_SECRET. RUSHLANE_STORE comes from secrets.env.
relays: {}
#  orders:
#    secret: relay-orders
#    args: [--types, claim.confirmed, "sales/*"]

# Each entry is a Deployment of `rushlane consume`. Its Secret holds RUSHLANE_FROM and RUSHLANE_URI.
consumers: {}
#  votes:
#    secret: consume-votes
#    args: [--collection, votes, --key, candidate, --mode, count, --event-id, ballot]
#    replicas: 3

# The defaults of each relay and consumer. Its entry can set them too.
workers:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}

# These apply to every pod. Use the volumes for a private CA's certificate, for example.
pods:
  annotations: {}
  labels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  volumes: []
  volumeMounts: []

# These need the Prometheus Operator.
monitoring:
  # Creates a PodMonitor for the server, the relays and the consumers.
  enabled: false
  # Required if enabled. A Secret whose entry `key` is the secret of an API key with the scope read.
  keySecret: ""
  # With secrets.tls, how Prometheus verifies the server, such as {serverName: rushlane.example}.
  tlsConfig: {}
  # The labels by which your Prometheus selects monitors and rules.
  labels: {}
  # Creates a PrometheusRule. Give it as --set-file monitoring.rules=deploy/alerts.yml.
  rules: ""
