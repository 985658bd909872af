# The image that you built from deploy/Dockerfile, such as registry.example.com/cbr:0.1.0.
image: ""
imagePullSecrets: []

# Each advisor has its own pod, store, Service and ServiceAccount, all called RELEASE-NAME.
# `namespace` confines it and its rights to one namespace, `selector` to workloads with these labels,
# and `apply: true` lets it change the count of those that opt in. `args` are further flags of `cbr watch`.
advisors:
  - name: all

# The config file, as in {cluster: production, prometheus: {url: "http://prometheus.monitoring.svc:9090"}}.
# It becomes a ConfigMap, so put credentials in `secret`.
config: {}
# A Secret whose keys become files in /etc/cbr/secret, for settings such as prometheus.token_file.
secret: ""
# Further environment variables, as in a pod's spec.
env: []

# The custom kinds of workload that may be read and, with `apply`, scaled.
customKinds:
  - {group: argoproj.io, resource: rollouts}

store:
  size: 5Gi
  # The cluster's default class when empty.
  storageClassName: ""

resources:
  requests: {cpu: 100m, memory: 256Mi}
podAnnotations: {}
# null leaves the user and group to the cluster, as OpenShift wants.
podSecurityContext: {runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch}
nodeSelector: {}
tolerations: []

monitoring:
  # These two need the Prometheus Operator's definitions.
  serviceMonitor: false
  prometheusRule: false
  # A ConfigMap labelled grafana_dashboard=1, for Grafana's sidecar.
  dashboard: false
  # Labels for all three, by which your Prometheus selects them.
  labels: {}
