# A single-threaded service on one core. Its SLA breaks at about 82% CPU.
name: cpu-bound
sla: p99=250ms
workers: 1
service_time: 10ms
timeout: 5s
cpu_request: 1000m
idle_cpu: 4%
saturated_cpu: 100%
startup: 60s
mean_replicas: 10
