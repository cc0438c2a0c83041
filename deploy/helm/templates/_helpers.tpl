{{- define "rushlane.name" -}}
{{- contains "rushlane" .Release.Name | ternary .Release.Name (printf "%s-rushlane" .Release.Name) -}}
{{- end }}

{{- define "rushlane.envSecret" -}}
{{- required "set secrets.env to a Secret with RUSHLANE_STORE and RUSHLANE_KEYS" .Values.secrets.env | quote -}}
{{- end }}

{{/* The templates below take a dict with root, and with component: serve, relay-NAME or consume-NAME. */}}

{{- define "rushlane.selector" -}}
app.kubernetes.io/name: rushlane
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .component }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "rushlane.labels" -}}
{{ include "rushlane.selector" . }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{- define "rushlane.podMetadata" -}}
labels:
  {{- include "rushlane.labels" . | nindent 2 }}
  {{- with .root.Values.pods.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
annotations: {{ toJson .root.Values.pods.annotations }}
{{- end }}

{{- define "rushlane.podSettings" -}}
automountServiceAccountToken: false
# A Service named rushlane would otherwise set variables that start with RUSHLANE_.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "rushlane.selector" . | nindent 8 }}
imagePullSecrets: {{ toJson .root.Values.image.pullSecrets }}
nodeSelector: {{ toJson .root.Values.pods.nodeSelector }}
tolerations: {{ toJson .root.Values.pods.tolerations }}
affinity: {{ toJson .root.Values.pods.affinity }}
{{- end }}

{{/* This also takes port, which is the port's name, and scheme. */}}
{{- define "rushlane.containerSettings" -}}
{{- $image := .root.Values.image -}}
image: "{{ required "set image.repository to an image built from the Dockerfile" $image.repository }}:{{ $image.tag | default .root.Chart.AppVersion }}"
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
# The process answers only once it has reached MongoDB.
startupProbe:
  httpGet: {path: /healthz, port: {{ .port }}, scheme: {{ .scheme }}}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 60
# This never asks the store, because a restart does not fix a slow one.
livenessProbe:
  httpGet: {path: /healthz, port: {{ .port }}, scheme: {{ .scheme }}}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
# Every pod fails this at once during a MongoDB election, so it waits longer than one takes.
readinessProbe:
  httpGet: {path: /readyz, port: {{ .port }}, scheme: {{ .scheme }}}
  periodSeconds: 5
  timeoutSeconds: 3
  failureThreshold: 12
{{- end }}
