# The operator fills in caBundle, so that rendering needs no randomness.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: tenure
  labels:
    {{- include "tenure.labels" . | nindent 4 }}
webhooks:
  - name: inject.tenure.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 10
    clientConfig:
      service: {name: tenure-operator, namespace: {{ .Release.Namespace | quote }}, path: /inject}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    # A mistyped value is sent too, and refused: it must not run unguarded.
    objectSelector:
      matchExpressions:
        - {key: tenure.dev/elect, operator: Exists}
        - {key: tenure.dev/elect, operator: NotIn, values: ["false"]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ .Release.Namespace | quote }}]}
