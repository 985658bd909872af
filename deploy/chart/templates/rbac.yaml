apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cbr.global" . }}:workloads
  labels: {{- include "cbr.labels" . | nindent 4 }}
rules:
  - {apiGroups: [apps], resources: [deployments, statefulsets, replicasets], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods, services, resourcequotas, persistentvolumeclaims], verbs: [get, list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, watch]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get, list]}
  {{- range .Values.customKinds }}
  - {apiGroups: [{{ quote .group }}], resources: [{{ quote .resource }}], verbs: [get, list, watch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cbr.global" . }}:nodes
  labels: {{- include "cbr.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [get, list]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}

{{- $applies := false }}
{{- range .Values.advisors }}
{{- include "cbr.binding" (dict "root" $ "advisor" .name "role" "nodes") }}
{{- include "cbr.binding" (dict "root" $ "advisor" .name "role" "workloads" "namespace" .namespace) }}
{{- if .apply }}
{{- $applies = true }}
{{- include "cbr.binding" (dict "root" $ "advisor" .name "role" "apply" "namespace" .namespace) }}
{{- end }}
{{- end }}

{{- if $applies }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cbr.global" . }}:apply
  labels: {{- include "cbr.labels" . | nindent 4 }}
rules:
  - {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale], verbs: [patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- range .Values.customKinds }}
  - {apiGroups: [{{ quote .group }}], resources: [{{ printf "%s/scale" .resource | quote }}], verbs: [patch]}
  {{- end }}
{{- end }}
