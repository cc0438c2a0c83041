{{- $pod := dict "root" . "component" "serve" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "rushlane.name" . }}
  labels:
    {{- include "rushlane.labels" $pod | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "rushlane.selector" $pod | nindent 4 }}
  ports:
    - name: {{ empty .Values.secrets.tls | ternary "http" "https" }}
      port: {{ .Values.service.port }}
      targetPort: http
