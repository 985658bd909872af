{{- $prometheus := .Values.config.prometheus | default dict }}
{{- $authorizes := has "authorization" (keys ($prometheus.headers | default dict) | join " " | lower | splitList " ") }}
{{- if or $prometheus.token $prometheus.password $authorizes (regexMatch "://[^/]*@" ($prometheus.url | default "")) }}
{{- fail "config becomes a ConfigMap: put the credential in `secret`, and name it with token_file or password_file" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cbr.labels" . | nindent 4 }}
data:
  cbr.json: {{ toJson .Values.config | quote }}
