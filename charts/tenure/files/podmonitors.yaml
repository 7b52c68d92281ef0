# For the Prometheus Operator. Apply it in the namespace of tenure's operator.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: tenure-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/component: operator
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: tenure-candidates
spec:
  namespaceSelector:
    any: true
  selector:
    matchExpressions:
      - {key: tenure.dev/injected, operator: Exists}
  podMetricsEndpoints:
    - port: tenure
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
        # A Job needs no standby.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_controller_kind], targetLabel: controller_kind}
