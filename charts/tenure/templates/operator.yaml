{{- $external := .Values.redis.external -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tenure.metadata" (list . "tenure-operator") | nindent 2 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "tenure.selector" "operator" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tenure.selector" "operator" | nindent 8 }}
    spec:
      serviceAccountName: tenure-operator
      {{- include "tenure.podDefaults" . | nindent 6 }}
      {{- include "tenure.spread" "operator" | nindent 6 }}
      containers:
        - name: operator
          {{- include "tenure.containerDefaults" . | nindent 10 }}
          args:
            - operator
            - --users={{ ternary "bundled" $external.users (empty $external.urls) }}
            - {{ print "--image=" (include "tenure.image" .) | quote }}
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            {{- range .Values.imagePullSecrets }}
            - {{ print "--image-pull-secret=" . | quote }}
            {{- end }}
            {{- with .Values.injected.resources }}
            - {{ print "--injected-resources=" (toJson .) | quote }}
            {{- end }}
          # As variables, so that admin verbs need no flags under `kubectl exec`.
          env:
            {{- include "tenure.redisEnv" . | nindent 12 }}
          ports:
            - {name: webhook, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.operator.resources | nindent 12 }}
          volumeMounts:
            - {name: redis, mountPath: /etc/tenure/redis}
      volumes:
        {{- if $external.urls }}
        {{- include "tenure.redisVolume" . | nindent 8 }}
        {{- else }}
        # The operator makes the bundled Redis's Secret, so it cannot wait to mount it. It writes the password here.
        - name: redis
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.metadata" (list . "tenure-operator") | nindent 2 }}
spec:
  selector:
    {{- include "tenure.selector" "operator" | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
---
{{ include "tenure.budget" (list . "operator") }}
