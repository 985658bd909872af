# A shop for `cbr simulate agents`. Each request passes through all three services.
agents:
  sla_latency: 600ms
  max_episode_steps: 60
  interval: 2m
  first_threshold: 70
  threshold_step: 10
services:
  - name: frontend
    sla: p99=150ms
    service_time: 8ms
    startup: 30s
    mean_replicas: 6
    min: 1
    max: 30
  - name: catalogue
    sla: p99=300ms
    workers: 8
    service_time: 30ms
    cpu_request: 500m
    saturated_cpu: 50%
    startup: 45s
    mean_replicas: 4
    min: 1
    max: 20
  - name: checkout
    sla: p99=250ms
    workers: 2
    service_time: 15ms
    cpu_request: 500m
    saturated_cpu: 150%
    startup: 90s
    mean_replicas: 5
    min: 1
    max: 25
