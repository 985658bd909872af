{{- $seen := dict }}
{{- range .Values.advisors }}
{{- $name := printf "%s-%s" $.Release.Name .name }}
{{- if hasKey $seen .name }}{{ fail (printf "two advisors are called %s" .name) }}{{ end }}
{{- if gt (len $name) 52 }}{{ fail (printf "%s is longer than the 52 characters of a StatefulSet's name" $name) }}{{ end }}
{{- $_ := set $seen .name true }}
{{- $labels := printf "%s\napp.kubernetes.io/component: %q" (include "cbr.labels" $) .name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports: [{name: http, port: 9227, targetPort: http}]
  # A blind advisor answers with the cause, which tells more than a refused connection.
  publishNotReadyAddresses: true
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # Under the default policy, a pod that is not ready is never replaced by the upgrade that would mend it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (toJson $.Values.config | sha256sum)) $.Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      securityContext: {{ $.Values.podSecurityContext | default dict | toJson }}
      containers:
        - name: cbr
          image: {{ required "set `image` to the one that you built from deploy/Dockerfile" $.Values.image | quote }}
          args:
            - watch
            - --listen=0.0.0.0:9227
            - {{ if .namespace }}{{ printf "--namespace=%s" .namespace | quote }}{{ else }}--all-namespaces{{ end }}
            {{- with .selector }}
            - {{ printf "--selector=%s" . | quote }}
            {{- end }}
            {{- if .apply }}
            - --apply
            {{- end }}
            {{- range .args }}
            - {{ quote . }}
            {{- end }}
          env: {{ prepend $.Values.env (dict "name" "CBR_CONFIG" "value" "/etc/cbr/config/cbr.json") | toJson }}
          ports: [{name: http, containerPort: 9227}]
          # A large store may take minutes to open after a crash.
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 300}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources: {{ toJson $.Values.resources }}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: store, mountPath: /var/lib/cbr}
            - {name: config, mountPath: /etc/cbr/config, readOnly: true}
            {{- if $.Values.secret }}
            - {name: secret, mountPath: /etc/cbr/secret, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $.Release.Name }}-config}}
        {{- with $.Values.secret }}
        - {name: secret, secret: {secretName: {{ quote . }}}}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: store}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote $.Values.store.size }}}}
        {{- with $.Values.store.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
{{- end }}
