# What an operator can type from a dashboard in half a minute. Only replicas.current is required.
workload: shop/checkout
replicas:
  current: 4
  max: 20
load:
  requests_per_second: 410
container:
  resources:
    cpu: 500m
  utilization:
    cpu: 92.5 # percent of the request
services:
  - slas:
      - kind: latency
        percentile: 99
        value: 310ms
        limit: 250ms
