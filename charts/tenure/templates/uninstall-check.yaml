# Without the webhook, the replacement of a guarded pod would run unguarded.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tenure.metadata" (list . "tenure-uninstall-check") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: tenure-operator
      {{- include "tenure.podDefaults" . | nindent 6 }}
      containers:
        - name: check
          {{- include "tenure.containerDefaults" . | nindent 10 }}
          args: [operator, uninstall-check]
          resources:
            {{- toYaml .Values.operator.resources | nindent 12 }}
