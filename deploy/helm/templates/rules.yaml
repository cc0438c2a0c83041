{{- if .Values.monitoring.rules }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "rushlane.name" . }}
  labels:
    {{- include "rushlane.labels" (dict "root" .) | nindent 4 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- .Values.monitoring.rules | nindent 2 }}
{{- end }}
