# The image of the operator, and the source of the binary that is copied into guarded pods.
image:
  repository: localhost/tenure
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent

# Names of pull Secrets. Guarded pods are given the same names, so each must also exist in their namespaces.
imagePullSecrets: []

# The longest lease that a workload may ask for, and how long a Redis that has lost its data grants none.
maxLeaseSeconds: 10

logFormat: text # or json

operator:
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}

# Requests and limits of the containers that tenure adds to guarded pods. Empty: the built-in ones.
injected:
  resources: {}

redis:
  # Three independent nodes without persistence, unless external.urls is set.
  # The image needs only redis-server, redis-cli and sh.
  image:
    repository: redis
    tag: "8.2"
    pullPolicy: IfNotPresent
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}

  external:
    # One URL of any kind, or several for independent nodes. No passwords here.
    urls: []
    # Whom the operator logs in as. Empty: Redis's default user.
    user: ""
    sentinelUser: ""
    # A Secret in the release's namespace, and which of its keys hold what. Empty: not used.
    secret:
      name: ""
      passwordKey: password
      sentinelPasswordKey: ""
      tlsCaKey: ""
      tlsCertKey: ""
      tlsKeyKey: ""
    # managed: the operator makes one ACL user and one Secret for each namespace.
    # manual:  you make both.
    # shared:  every namespace gets the operator's own credentials, and can disturb the others.
    users: managed

# Where the operator, Redis and the console run. Their priority should be no lower than that of any guarded workload.
priorityClassName: ""
nodeSelector: {}
tolerations: []

networkPolicy:
  enabled: true

console:
  enabled: false
  resources:
    requests: {cpu: 20m, memory: 32Mi}
    limits: {memory: 256Mi}

# PodMonitors and rules need the Prometheus Operator's CRDs; the dashboard is a ConfigMap for Grafana's sidecar.
monitoring:
  podMonitors: false
  rules: false
  dashboard: false
  labels: {}
  runbookUrl: docs/runbook.md # where your team reads that page; alerts link to it
  dashboardLabels:
    grafana_dashboard: "1"
