{{- range $command, $workers := dict "relay" .Values.relays "consume" .Values.consumers }}
{{- range $name, $worker := $workers }}
{{- $pod := dict "root" $ "component" (printf "%s-%s" $command $name) "port" "metrics" "scheme" "HTTP" }}
{{- $args := list $command "--metrics-listen" "0.0.0.0:8712" }}
{{- if eq $command "relay" }}
{{- $args = concat $args (list "--name" $name) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "rushlane.name" $ }}-{{ $pod.component }}
  labels:
    {{- include "rushlane.labels" $pod | nindent 4 }}
spec:
  replicas: {{ dig "replicas" $.Values.workers.replicas $worker }}
  selector:
    matchLabels:
      {{- include "rushlane.selector" $pod | nindent 6 }}
  template:
    metadata:
      {{- include "rushlane.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "rushlane.podSettings" $pod | nindent 6 }}
      terminationGracePeriodSeconds: 35
      volumes: {{ toJson $.Values.pods.volumes }}
      containers:
        - name: rushlane
          {{- include "rushlane.containerSettings" $pod | nindent 10 }}
          args: {{ concat $args ($worker.args | default list) | toJson }}
          envFrom:
            - secretRef: {name: {{ quote $worker.secret }}}
          {{- if eq $command "relay" }}
          # A relay needs the store, but not the API keys.
          env:
            - name: RUSHLANE_STORE
              valueFrom:
                secretKeyRef: {name: {{ include "rushlane.envSecret" $ }}, key: RUSHLANE_STORE}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8712}
          resources: {{ $worker.resources | default $.Values.workers.resources | toJson }}
          volumeMounts: {{ toJson $.Values.pods.volumeMounts }}
{{- end }}
{{- end }}
