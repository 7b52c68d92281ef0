# Wins a real election on the release's Redis, and runs a command as its leader.
apiVersion: v1
kind: Pod
metadata:
  {{- include "tenure.metadata" (list . "tenure-test") | nindent 2 }}
    app.kubernetes.io/component: test
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  restartPolicy: Never
  activeDeadlineSeconds: {{ add 60 .Values.maxLeaseSeconds }}
  automountServiceAccountToken: false
  {{- include "tenure.podDefaults" . | nindent 2 }}
  containers:
    - name: test
      {{- include "tenure.containerDefaults" . | nindent 6 }}
      args: [run, --once, {{ print "--namespace=" .Release.Namespace | quote }}, --name=helm-test, --no-configmap, --, /tenure, --version]
      env:
        {{- include "tenure.redisEnv" . | nindent 8 }}
      resources:
        {{- toYaml .Values.operator.resources | nindent 8 }}
      volumeMounts:
        - {name: redis, mountPath: /etc/tenure/redis, readOnly: true}
  volumes:
    {{- include "tenure.redisVolume" . | nindent 4 }}
