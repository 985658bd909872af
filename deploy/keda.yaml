# KEDA writes the count that cbr advises for shop/checkout; see docs/deploy.md.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: checkout, namespace: shop}
spec:
  scaleTargetRef: {name: checkout}
  # cbr takes its bounds from these. Keep the lower one above 0, and set no `fallback`: an error must leave the count alone.
  minReplicaCount: 2
  maxReplicaCount: 40
  advanced:
    horizontalPodAutoscalerConfig:
      # cbr has already waited before it advises fewer.
      behavior: {scaleDown: {stabilizationWindowSeconds: 0}}
  triggers:
    - type: metrics-api
      # One replica for each unit of the metric.
      metricType: AverageValue
      metadata:
        url: http://cbr-all.cbr.svc:9227/advice/shop/checkout
        valueLocation: replicas.recommended
        targetValue: "1"
