{{- if .Values.networkPolicy.enabled -}}
# No selector can name the API server, so the webhook's port is open to all, as is the one for metrics.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tenure.metadata" (list . "tenure-operator") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tenure.selector" "operator" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8443}, {port: 8080}]
{{- if not .Values.redis.external.urls }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tenure.metadata" (list . "tenure-redis") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tenure.selector" "redis" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 6379}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: tenure}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [operator, console, test]}
        {{- range list "tenure.dev/injected" "tenure.dev/redis-client" }}
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - {key: {{ . }}, operator: Exists}
        {{- end }}
{{- end }}
{{- end }}
