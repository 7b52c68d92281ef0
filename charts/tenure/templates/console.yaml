{{- if .Values.console.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tenure.metadata" (list . "tenure-console") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "tenure.selector" "console" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tenure.selector" "console" | nindent 8 }}
    spec:
      serviceAccountName: tenure-console
      {{- include "tenure.podDefaults" . | nindent 6 }}
      containers:
        - name: console
          {{- include "tenure.containerDefaults" . | nindent 10 }}
          args: [console, --auth=kubernetes, "--http=:8080"]
          env:
            {{- include "tenure.redisEnv" . | nindent 12 }}
          ports:
            - {name: http, containerPort: 8080}
          # Ready without Redis, since an outage of Redis is something to show.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.console.resources | nindent 12 }}
          volumeMounts:
            - {name: redis, mountPath: /etc/tenure/redis, readOnly: true}
      volumes:
        {{- include "tenure.redisVolume" . | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.metadata" (list . "tenure-console") | nindent 2 }}
spec:
  selector:
    {{- include "tenure.selector" "console" | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tenure.metadata" (list . "tenure-console") | nindent 2 }}
---
# The console only asks who a user is and what they may do. It reads and writes no object.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-console
  labels:
    {{- include "tenure.labels" . | nindent 4 }}
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-console
  labels:
    {{- include "tenure.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-console}
subjects:
  - {kind: ServiceAccount, name: tenure-console, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
