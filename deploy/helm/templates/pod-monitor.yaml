{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "rushlane.name" . }}
  labels:
    {{- include "rushlane.labels" (dict "root" .) | nindent 4 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "rushlane.selector" (dict "root" .) | nindent 6 }}
  # The alerts and the dashboard expect these job names.
  podMetricsEndpoints:
    - port: http
      authorization:
        credentials:
          name: {{ required "set monitoring.keySecret, because /metrics needs an API key" .Values.monitoring.keySecret | quote }}
          key: key
      {{- if .Values.secrets.tls }}
      scheme: https
      tlsConfig: {{ toJson .Values.monitoring.tlsConfig }}
      {{- end }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: rushlane}
    - port: metrics
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: rushlane-$1
{{- end }}
