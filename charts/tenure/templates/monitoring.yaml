{{- /* Wraps the plain files in files/, which are the only copy. */ -}}
{{- $monitoring := .Values.monitoring }}

{{- /* Takes the root, a name and the user's labels, which win. */ -}}
{{- define "tenure.monitoringMetadata" -}}
{{- $metadata := include "tenure.metadata" (initial .) | fromYaml }}
{{- mergeOverwrite $metadata (dict "labels" (last .)) | toYaml }}
{{- end }}

{{- if $monitoring.podMonitors }}
{{- range .Files.Get "files/podmonitors.yaml" | splitList "\n---" }}
{{- $monitor := fromYaml . }}
{{- $metadata := include "tenure.monitoringMetadata" (list $ $monitor.metadata.name $monitoring.labels) }}
---
{{ set $monitor "metadata" (fromYaml $metadata) | toYaml }}
{{- end }}
{{- end }}

{{- if $monitoring.rules }}
{{- $rules := .Files.Get "files/alerts.yaml" | fromYaml }}
{{- range $rules.groups }}
{{- range .rules }}
{{- $_ := replace "docs/runbook.md" $monitoring.runbookUrl .annotations.runbook_url | set .annotations "runbook_url" }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "tenure.monitoringMetadata" (list . "tenure" $monitoring.labels) | nindent 2 }}
spec:
  {{- toYaml $rules | nindent 2 }}
{{- end }}

{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tenure.monitoringMetadata" (list . "tenure-dashboard" $monitoring.dashboardLabels) | nindent 2 }}
data:
  tenure.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
