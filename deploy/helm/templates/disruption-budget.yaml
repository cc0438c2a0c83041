{{- $pod := dict "root" . "component" "serve" }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "rushlane.name" . }}
  labels:
    {{- include "rushlane.labels" $pod | nindent 4 }}
spec:
  maxUnavailable: {{ toJson .Values.serve.maxUnavailable }}
  # No pod is ready while MongoDB is down, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "rushlane.selector" $pod | nindent 6 }}
