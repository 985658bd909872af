{{- define "cbr.labels" -}}
app.kubernetes.io/name: cbr
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Objects outside the release's namespace carry it in their names, so that two releases cannot collide. */}}
{{- define "cbr.global" -}}
cbr:{{ .Release.Namespace }}:{{ .Release.Name }}
{{- end }}

{{/* Grants the chart's ClusterRole `role` to `advisor`: in `namespace`, or everywhere without one. */}}
{{- define "cbr.binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .namespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ include "cbr.global" .root }}:{{ .advisor }}:{{ .role }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "cbr.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ include "cbr.global" .root }}:{{ .role }}"}
subjects:
  - {kind: ServiceAccount, name: {{ .root.Release.Name }}-{{ .advisor }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}
