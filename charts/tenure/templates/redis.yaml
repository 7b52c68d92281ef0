{{- if not .Values.redis.external.urls -}}
{{- $image := .Values.redis.image -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "tenure.metadata" (list . "tenure-redis") | nindent 2 }}
spec:
  replicas: 3
  serviceName: tenure-redis
  podManagementPolicy: Parallel
  minReadySeconds: {{ .Values.maxLeaseSeconds }}
  selector:
    matchLabels:
      {{- include "tenure.selector" "redis" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tenure.selector" "redis" | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "tenure.podDefaults" . | nindent 6 }}
      {{- include "tenure.spread" "redis" | nindent 6 }}
      containers:
        - name: redis
          image: {{ printf "%s:%s" $image.repository (toString $image.tag) | quote }}
          imagePullPolicy: {{ $image.pullPolicy }}
          {{- include "tenure.hardened" . | nindent 10 }}
          # A mounted Secret lags by a minute or so, so the operator also has each node save its users. The newer wins.
          command:
            - sh
            - -ec
            - |
              if ! [ /data/users.acl -nt /etc/tenure/users.acl ]; then
                while IFS= read -r user; do echo "$user"; done </etc/tenure/users.acl >/data/users.acl
              fi
              exec redis-server --dir /data --aclfile /data/users.acl --save '' --appendonly no
          ports:
            - {name: redis, containerPort: 6379}
          # A new node grants no lease for max-lease. Disruption budgets ignore minReadySeconds, so it is not Ready either.
          readinessProbe:
            tcpSocket: {port: redis}
            initialDelaySeconds: {{ .Values.maxLeaseSeconds }}
            periodSeconds: 2
          # Any answer will do, and without a password it is NOAUTH.
          livenessProbe:
            exec:
              command: [redis-cli, ping]
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.redis.resources | nindent 12 }}
          volumeMounts:
            - {name: users, mountPath: /etc/tenure, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: users
          secret:
            secretName: tenure-redis
            items:
              - {key: users.acl, path: users.acl}
        - name: data
          emptyDir: {medium: Memory, sizeLimit: 8Mi}
{{- range until 3 }}
---
# An address that outlives the pod: a pod's own DNS name stays cached for longer than a lease.
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.metadata" (list $ (print "tenure-redis-" .)) | nindent 2 }}
spec:
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: tenure-redis-{{ . }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
{{- end }}
---
{{ include "tenure.budget" (list . "redis") }}
{{- end }}
