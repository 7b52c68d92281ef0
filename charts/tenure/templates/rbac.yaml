apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tenure.metadata" (list . "tenure-operator") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-operator
  labels:
    {{- include "tenure.labels" . | nindent 4 }}
rules:
  - {apiGroups: [tenure.dev], resources: [elections], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [tenure.dev], resources: [elections/status], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [services, namespaces], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, update]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  # To find a pod's topmost owner.
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets, deployments, statefulsets, daemonsets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get]}
  # One name only. Server-side apply puts the name in the request, so the limit holds for `create` too.
  - {apiGroups: [""], resources: [secrets], resourceNames: [tenure-credentials], verbs: [list, watch, create, patch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [tenure]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "tenure.metadata" (list . "tenure-operator") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [tenure-redis, tenure-webhook], verbs: [get, list, watch, update]}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: tenure-operator
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "tenure.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: tenure-operator}
subjects:
  - {kind: ServiceAccount, name: tenure-operator, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "get, list, watch, create, update, patch, delete" }}
---
# Joins the built-in {{ $role }} role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-{{ $role }}
  labels:
    {{- include "tenure.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - {apiGroups: [tenure.dev], resources: [elections], verbs: [{{ $verbs }}]}
{{- end }}
