{{- $pod := dict "root" . "component" "serve" "port" "http" "scheme" (empty .Values.secrets.tls | ternary "HTTP" "HTTPS") }}
{{- $args := list "serve" "--listen" "0.0.0.0:8711" }}
{{- $volumes := append .Values.pods.volumes (dict "name" "tmp" "emptyDir" dict) }}
{{- $mounts := append .Values.pods.volumeMounts (dict "name" "tmp" "mountPath" "/tmp") }}
{{- with .Values.serve.memory }}
{{- $args = concat $args (list "--memory" .) }}
{{- end }}
{{- with .Values.secrets.config }}
{{- $args = concat $args (list "--config" "/etc/rushlane/config/rushlane.toml") }}
{{- $volumes = append $volumes (dict "name" "config" "secret" (dict "secretName" .)) }}
{{- $mounts = append $mounts (dict "name" "config" "mountPath" "/etc/rushlane/config" "readOnly" true) }}
{{- end }}
{{- with .Values.secrets.tls }}
{{- $args = concat $args (list "--tls-cert" "/etc/rushlane/tls/tls.crt" "--tls-key" "/etc/rushlane/tls/tls.key") }}
{{- $volumes = append $volumes (dict "name" "tls" "secret" (dict "secretName" .)) }}
{{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/etc/rushlane/tls" "readOnly" true) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "rushlane.name" . }}
  labels:
    {{- include "rushlane.labels" $pod | nindent 4 }}
spec:
  replicas: {{ .Values.serve.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "rushlane.selector" $pod | nindent 6 }}
  template:
    metadata:
      {{- include "rushlane.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "rushlane.podSettings" $pod | nindent 6 }}
      # After the drain come the requests that have begun, and up to 20 s for the final checkpoint.
      terminationGracePeriodSeconds: {{ add .Values.serve.drainSeconds 35 }}
      volumes: {{ toJson $volumes }}
      containers:
        - name: rushlane
          {{- include "rushlane.containerSettings" $pod | nindent 10 }}
          args: {{ concat $args .Values.serve.args | toJson }}
          envFrom:
            - secretRef: {name: {{ include "rushlane.envSecret" . }}}
          ports:
            - {name: http, containerPort: 8711}
          lifecycle:
            preStop:
              sleep: {seconds: {{ .Values.serve.drainSeconds }}}
          resources: {{ toJson .Values.serve.resources }}
          volumeMounts: {{ toJson $mounts }}
