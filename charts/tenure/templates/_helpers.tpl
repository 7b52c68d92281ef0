{{/* A cluster has one webhook and one CRD, so it has one release, and object names are fixed. */}}

{{- define "tenure.labels" -}}
app.kubernetes.io/name: tenure
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The labels of one component's pods. Takes the component's name. */}}
{{- define "tenure.selector" -}}
app.kubernetes.io/name: tenure
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Metadata of an object in the release's namespace. Takes the root and a name. */}}
{{- define "tenure.metadata" -}}
{{- $root := first . -}}
name: {{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "tenure.labels" $root | nindent 2 }}
{{- end }}

{{- define "tenure.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | toString | default .Chart.AppVersion }}
{{- end }}

{{- define "tenure.podDefaults" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key := list "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "tenure.hardened" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "tenure.containerDefaults" -}}
image: {{ include "tenure.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
{{ include "tenure.hardened" . }}
{{- end }}

{{/* Prefers a node, then a zone, without another pod of the component. Takes the component's name. */}}
{{- define "tenure.spread" -}}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      {{- range $key, $weight := dict "kubernetes.io/hostname" 100 "topology.kubernetes.io/zone" 50 }}
      - weight: {{ $weight }}
        podAffinityTerm:
          topologyKey: {{ $key }}
          labelSelector:
            matchLabels:
              {{- include "tenure.selector" $ | nindent 14 }}
      {{- end }}
{{- end }}

{{/* Lets one pod of a component be evicted at a time. Takes the root and the component's name. */}}
{{- define "tenure.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tenure.metadata" (list (first .) (print "tenure-" (last .))) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "tenure.selector" (last .) | nindent 6 }}
{{- end }}

{{/* The files that connection flags name, as YAML: each flag with its key in the Secret. */}}
{{- define "tenure.redisFiles" -}}
{{- $secret := .Values.redis.external.secret }}
{{- if not .Values.redis.external.urls }}
password-file: password
{{- else if $secret.name }}
{{- range $flag, $key := dict "password-file" $secret.passwordKey "sentinel-password-file" $secret.sentinelPasswordKey "tls-ca" $secret.tlsCaKey "tls-cert" $secret.tlsCertKey "tls-key" $secret.tlsKeyKey }}
{{- if $key }}
{{ $flag }}: {{ quote $key }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The variables with which any verb reaches Redis as the operator's user. */}}
{{- define "tenure.redisEnv" -}}
{{- $external := .Values.redis.external }}
{{- $urls := $external.urls }}
{{- if not $urls }}
{{- range until 3 }}
{{- $urls = append $urls (printf "redis://tenure-redis-%d.%s.svc:6379" . $.Release.Namespace) }}
{{- end }}
{{- end -}}
- {name: TENURE_REDIS, value: {{ join " " $urls | quote }}}
- {name: TENURE_MAX_LEASE, value: {{ .Values.maxLeaseSeconds }}s}
- {name: TENURE_LOG_FORMAT, value: {{ .Values.logFormat }}}
{{- with ternary "tenure-operator" $external.user (empty $external.urls) }}
- {name: TENURE_USER, value: {{ quote . }}}
{{- end }}
{{- with $external.sentinelUser }}
- {name: TENURE_SENTINEL_USER, value: {{ quote . }}}
{{- end }}
{{- range $flag, $_ := include "tenure.redisFiles" . | fromYaml }}
- {name: TENURE_{{ $flag | upper | replace "-" "_" }}, value: /etc/tenure/redis/{{ $flag }}}
{{- end }}
{{- end }}

{{/* The volume, for /etc/tenure/redis, with the files that those variables name. */}}
{{- define "tenure.redisVolume" -}}
- name: redis
  {{- with include "tenure.redisFiles" . | fromYaml }}
  secret:
    secretName: {{ ternary "tenure-redis" $.Values.redis.external.secret.name (empty $.Values.redis.external.urls) | quote }}
    items:
      {{- range $flag, $key := . }}
      - {key: {{ quote $key }}, path: {{ $flag }}}
      {{- end }}
  {{- else }}
  emptyDir: {}
  {{- end }}
{{- end }}
